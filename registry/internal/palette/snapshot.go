// Package palette knows which tools exist right now, who sees them, and why one cannot be used.
//
// A [Publisher] merges the status of every source with the config and the admins' settings into
// an immutable [Snapshot]. A profile's or an agent's view is a narrower Snapshot, so no other package filters tools.
package palette

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry/internal/config"
	"github.com/toolrack/toolrack/registry/internal/definition"
	"github.com/toolrack/toolrack/registry/internal/failure"
	"github.com/toolrack/toolrack/registry/internal/source"
	"github.com/toolrack/toolrack/registry/internal/store"
)

// Snapshot is the registry at one moment, whole or as one profile or agent sees it. Do not modify it.
type Snapshot struct {
	*toolList
	Servers    []*Server // in the order of their tools
	At         time.Time // when it was made
	Revoked    map[string]bool
	StoreFault store.Fault
	Superseded chan struct{} // closed when there is a newer snapshot
	Public     Memo

	// A view has none of these.
	Config      *config.Config
	ConfigError string
	Warnings    []string
	views       map[string]func() *Snapshot // by profile
	agentViews  func() *agentViews

	// Only the registry's own snapshot has these.
	variants []serverVariants
	ofOwners sync.Map // the results of ForOwner, by the variants that they have

	unfiltered *Snapshot       // itself, unless it is a view
	profile    *config.Profile // nil unless it is a view
}

// Server is an MCP server in a snapshot.
type Server struct {
	source.ServerStatus
	SourceID     string
	Catalog      *definition.Catalog
	Unavailable  string
	Tools        []*Tool // those that the snapshot has
	Instructions Instructions
	// HasPromptsAndResources is false in a view whose profile includes only some of the server's tools.
	HasPromptsAndResources bool
	// FirstDigests are a pinned server's first tools, which count as approved. They are nil once the store has them.
	FirstDigests map[string]string
	// UnsavedDefinitions are approved definitions that were seen, and that the store does not have yet.
	UnsavedDefinitions []store.Definition
	Public             Memo
}

// A toolList is a list of tools with its indexes. Snapshots share it for as long as no tool changes.
type toolList struct {
	Revision string
	tools    []*Tool          // built-ins first, then by name
	byName   map[string]*Tool // and by alias
	indexes  *indexes
	vectors  atomic.Pointer[completeVectors]
}

func newToolList(tools []*Tool, previous *toolList) *toolList {
	if slices.Equal(tools, previous.tools) && previous.indexes != nil {
		return previous
	}
	l := &toolList{tools: tools, byName: make(map[string]*Tool, 2*len(tools))}
	hash := sha256.New()
	for _, t := range tools {
		hash.Write(t.hash[:])
		l.byName[t.Def.Name], l.byName[t.Def.Alias] = t, t
	}
	l.Revision = hex.EncodeToString(hash.Sum(nil)[:12])
	if l.indexes = previous.indexes; l.indexes == nil || !slices.EqualFunc(tools, previous.tools, func(a, b *Tool) bool { return a.Def == b.Def }) {
		l.indexes = newIndexes(tools)
	}
	return l
}

// Find returns a tool by name or alias, or nil.
func (s *Snapshot) Find(name string) *Tool { return s.byName[name] }

// FullName resolves an alias. It returns any other name as it is, since the history knows tools that are gone.
func (s *Snapshot) FullName(tool string) string {
	if t := s.byName[tool]; t != nil {
		return t.Def.Name
	}
	return tool
}

// Server finds a server by the name that it is listed or defined under.
func (s *Snapshot) Server(name string) (*Server, error) {
	listed := ListedName(name)
	for _, server := range s.Servers {
		if server.Name == listed {
			return server, nil
		}
	}
	return nil, failure.New(errcode.NotFound, "There is no server named %.200q.", name)
}

// ListedName is the name under which a server is listed: the dots in its name are replaced.
func ListedName(server string) string { return strings.ReplaceAll(server, ".", "_") }

// Ready reports whether the first attempt to connect to each server is over, whatever came of it.
func (s *Snapshot) Ready() bool {
	return !slices.ContainsFunc(s.Servers, func(server *Server) bool { return !server.Tried })
}

// Prompts lists the prompts of the servers that the snapshot has whole.
func (s *Snapshot) Prompts() (prompts []definition.Prompt) {
	for _, server := range s.Servers {
		if server.HasPromptsAndResources {
			prompts = append(prompts, server.Catalog.Prompts...)
		}
	}
	return prompts
}

// Resources lists the resources and templates of the servers that the snapshot has whole.
func (s *Snapshot) Resources() (resources, templates []definition.Resource) {
	for _, server := range s.Servers {
		if server.HasPromptsAndResources {
			resources, templates = append(resources, server.Catalog.Resources...), append(templates, server.Catalog.Templates...)
		}
	}
	return resources, templates
}

// Diff names the tools that were added, changed in definition or state, or removed since an older snapshot.
func (s *Snapshot) Diff(older *Snapshot) (added, changed, removed []string) {
	for _, t := range s.tools {
		if was := older.byName[t.Def.Name]; was == nil {
			added = append(added, t.Def.Name)
		} else if was.hash != t.hash {
			changed = append(changed, t.Def.Name)
		}
	}
	for _, t := range older.tools {
		if s.byName[t.Def.Name] == nil {
			removed = append(removed, t.Def.Name)
		}
	}
	return added, changed, removed
}

// Tokens estimates what the tools cost in a model's context.
func Tokens(tools []*Tool) (total int) {
	for _, t := range tools {
		total += t.Def.Tokens
	}
	return total
}
