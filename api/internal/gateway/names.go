package gateway

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/toolrack/toolrack/registry"
)

const (
	// leastMaxName leaves a shortened name as much text as hash.
	leastMaxName  = 24
	minServerPart = 8
)

// toolName returns the name by which the client knows a tool. One that is too long for the client loses the end of its
// server's name, and then of its own. It ends in a hash, as a changed alias does, so no other tool has it as its alias.
func (s selection) toolName(tool *registry.Tool) string {
	name := s.clientName(tool.Name, tool.Alias)
	if s.maxName == 0 || len(name) <= s.maxName {
		return name
	}
	hash := fmt.Sprintf("_-%.5x", sha256.Sum256([]byte(name)))
	room := s.maxName - len(hash)
	if end := strings.Index(name, "__"); end > minServerPart {
		name = name[:max(minServerPart, end-(len(name)-room))] + name[end:]
	}
	return strings.ToValidUTF8(name[:min(len(name), room)], "") + hash
}

// registryTool turns a tool's name from the client into one that the registry knows.
func (l *sharedLists) registryTool(name string) string {
	if l.maxName > 0 {
		if full, ok := l.shortened()[name]; ok {
			return full
		}
	}
	return l.registryName(name)
}

// shortenedNames maps each name that was shortened to the registry's.
func (l *sharedLists) shortenedNames() map[string]string {
	names := map[string]string{}
	for _, tool := range l.view.Tools(registry.Query{Server: l.server}) {
		if len(l.clientName(tool.Name, tool.Alias)) > l.maxName {
			names[l.toolName(tool)] = tool.Name
		}
	}
	return names
}
