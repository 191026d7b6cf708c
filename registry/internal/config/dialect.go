package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A dialect is what an entry cannot say for itself: how its host reads the key "timeout".
type dialect struct {
	timeoutUnit      time.Duration
	timeoutIsStartup bool
}

var (
	inSeconds      = dialect{timeoutUnit: time.Second}
	inMilliseconds = dialect{timeoutUnit: time.Millisecond}
	opencode       = dialect{timeoutUnit: time.Millisecond, timeoutIsStartup: true}
)

// containers are the keys under which hosts keep their servers, in a map or a list.
var containers = []struct {
	path    []string
	dialect dialect
	shared  bool // other settings live there too, in this host or another
}{
	{path: []string{"mcpServers"}},
	{path: []string{"mcp_servers"}},                                  // Codex
	{path: []string{"servers"}},                                      // VS Code
	{path: []string{"mcp", "servers"}},                               // VS Code's settings, opencode 2, gptme
	{path: []string{"mcp.servers"}},                                  // VS Code's settings, flat
	{path: []string{"context_servers"}, dialect: inSeconds},          // Zed
	{path: []string{"mcp"}, dialect: opencode, shared: true},         // opencode 1
	{path: []string{"extensions"}, dialect: inSeconds, shared: true}, // Goose
}

// dialectOfPath tells apart the hosts that share "mcpServers", where a file's name can.
func dialectOfPath(path string) dialect {
	name := strings.ToLower(filepath.Base(filepath.Dir(path)) + "/" + filepath.Base(path))
	switch {
	case matchAny([]string{"*/.mcp.json", "*.claude.json", "*/managed-mcp.json", "*gemini*settings.json"}, name):
		return inMilliseconds
	case matchAny([]string{"*mcp_settings.json", ".roo/*", ".cline/*"}, name):
		return inSeconds
	}
	return dialect{}
}

// refinedBy looks for keys that only one host writes.
func (d dialect) refinedBy(entry *node) dialect {
	switch kind := entry.get("type").str(); {
	case kind == "local" && entry.get("command").is(listNode), kind == "remote":
		return opencode
	case d.timeoutUnit != unknownUnit:
	case entry.has("trust", "httpUrl"):
		return inMilliseconds
	case entry.has("autoApprove", "alwaysAllow", "cmd", "uri"):
		return inSeconds
	}
	return d
}

// hostSettings are top-level keys that mark a host's file, whether or not it has servers.
var hostSettings = []string{
	"mcp", "inputs", "projects", "permissions", "hooks", "statusLine", "env", "numStartups", "preferences", "globalShortcut",
	"enabledMcpjsonServers", "disabledMcpjsonServers", "enableAllProjectMcpServers", "enabledPlugins", "extensions",
	"model", "models", "model_provider", "approval_policy", "sandbox_mode", "provider", "agent", "prompt",
	"theme", "ui", "general", "security", "selectedAuthType", "vim_mode", "base_keymap", "tools", "profiles", "kinds",
	"editor.*", "workbench.*", "files.*", "terminal.*", "chat.*", "*_font_size", "GOOSE_*",
}

// A found is a server's entry as its file has it.
type found struct {
	name    string
	written *node
	dialect dialect
}

// findServers finds a document's entries by shape. It is an error if the document is no config at all.
func (d *document) findServers() (servers []found, warnings []string, err error) {
	recognised := false
	for _, c := range containers {
		for _, container := range d.root.all(c.path...) {
			if isEntry(container) && slices.ContainsFunc(container.members, func(m member) bool { return !m.value.is(mapNode) }) {
				continue // a server that happens to have a container's name
			}
			if !c.shared && container.scalar() {
				return nil, nil, d.errorAt(container.at, fmt.Errorf("%q must be a map of names to servers", strings.Join(c.path, ".")))
			}
			recognised = recognised || !c.shared
			for _, m := range namedEntries(container) {
				if !c.shared || isEntry(m.value) || hasAddress(m.value) {
					servers = append(servers, found{m.key, m.value, cmp.Or(c.dialect, dialectOfPath(d.path))})
				}
			}
		}
	}
	misspelt := d.misspeltKeys()
	for _, m := range misspelt {
		warnings = append(warnings, typoWarning(m.key, m.value.text))
	}
	if !recognised && len(servers) == 0 && !d.isHostSettings() {
		if servers = d.bareServers(); servers == nil {
			return nil, nil, d.notConfig(misspelt)
		}
	}
	servers = slices.DeleteFunc(servers, func(f found) bool {
		// Zed's extensions and Continue's hub blocks.
		hosted := f.written.has("settings", "uses") && !isEntry(f.written)
		if hosted {
			warnings = append(warnings, fmt.Sprintf("%q is left out: only its host knows how to start it.", cmp.Or(f.written.get("uses").str(), f.name)))
		}
		return hosted
	})
	return servers, warnings, nil
}

// namedEntries reads a map of entries, or a list of entries that hold their names.
func namedEntries(container *node) []member {
	entries := slices.Clone(container.written())
	for i, item := range container.elements() {
		entries = append(entries, member{cmp.Or(item.get("name").str(), fmt.Sprintf("server-%d", i+1)), item})
	}
	return entries
}

// isEntry reports whether a value, found where other things live too, is a server.
func isEntry(n *node) bool {
	if kind := n.get("type").str(); kind != "" {
		_, known := transports[fold(kind)]
		return known || kind == "ws"
	}
	return hasAddress(n) || n.get("command", "path").is(textNode) || n.get("transport", "type").is(textNode)
}

// hasAddress reports whether a value has a command or a URL.
func hasAddress(n *node) bool {
	return n.get("command").is(listNode) ||
		slices.ContainsFunc([]string{"command", "cmd", "url", "serverUrl", "httpUrl", "uri"}, func(key string) bool { return n.get(key).is(textNode) })
}

func (d *document) isHostSettings() bool {
	if !d.root.is(mapNode) || isEntry(d.root) {
		return false
	}
	schema := d.root.get("$schema").str()
	foreign := func(m member) bool { return matchAny(hostSettings, m.key) && !isEntry(m.value) && !isDeclaration(m) }
	ours := len(d.root.members) == 0 || slices.ContainsFunc(d.root.members, isDeclaration)
	return ours && d.bareServers() == nil || slices.ContainsFunc(d.root.members, foreign) ||
		matchAny([]string{"*opencode*", "*claude*", "*gemini*"}, schema)
}

// bareServers reads a file that is only a map or list of servers, or one server that holds its name.
func (d *document) bareServers() []found {
	entries := namedEntries(d.root)
	if name := d.root.get("name").str(); name != "" && isEntry(d.root) {
		entries = []member{{name, d.root}}
	}
	entries = slices.DeleteFunc(entries, func(m member) bool { return m.key == "$schema" || isDeclaration(m) })
	// Many files that are no config have a "url" somewhere, so that alone is not enough.
	some := slices.ContainsFunc(entries, func(m member) bool { return isEntry(m.value) })
	sure := slices.ContainsFunc(entries, func(m member) bool { return isEntry(m.value) && m.value.has("command", "type") })
	allMaps := !slices.ContainsFunc(entries, func(m member) bool { return !m.value.is(mapNode) })
	var servers []found
	if sure || some && allMaps {
		for _, m := range entries {
			servers = append(servers, found{m.key, m.value, dialectOfPath(d.path)})
		}
	}
	return servers
}

// misspeltKeys pairs each top-level key that is nearly one of Toolrack's with that one.
func (d *document) misspeltKeys() []member {
	known := []string{"mcpServers", "mcp_servers", "context_servers", "tools", "profiles", "kinds"}
	var misspelt []member
	for _, m := range d.root.fields() {
		if meant := likelyMeant(m.key, known); meant != "" && !slices.Contains(known, m.key) && !m.value.scalar() && !isEntry(m.value) {
			misspelt = append(misspelt, member{m.key, newText(meant)})
		}
	}
	return misspelt
}

func (d *document) notConfig(misspelt []member) error {
	cause := `this is not an MCP config: it has no "mcpServers", nor any other host's list of servers`
	if len(misspelt) > 0 {
		cause += fmt.Sprintf("; is %q meant to be %q?", misspelt[0].key, misspelt[0].value.text)
	} else if isEntry(d.root) {
		cause = `this server has no name; put it inside {"mcpServers": {"NAME": ...}}`
	}
	return d.errorAt(d.root.at, errors.New(cause))
}
