package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/jsontree"
)

// containers are the keys under which hosts keep their servers, in a map or a list.
var containers = []struct {
	path    []string
	dialect dialect // if only one host has this key
	shared  bool    // the key may also hold settings that are not servers
}{
	{path: []string{"mcpServers"}},
	{path: []string{"mcp_servers"}, dialect: codex},
	{path: []string{"servers"}},        // VS Code
	{path: []string{"mcp", "servers"}}, // VS Code's settings, opencode 2, gptme
	{path: []string{"mcp.servers"}},    // VS Code's settings, flat
	{path: []string{"amp.mcpServers"}, dialect: amp},
	{path: []string{"context_servers"}, dialect: zed},
	{path: []string{"mcp"}, shared: true}, // opencode 1, Crush
	{path: []string{"extensions"}, dialect: goose, shared: true},
}

// dialectOf tells which host wrote a container of servers. byKey is the dialect that its key implies, if any.
func (d *document) dialectOf(container *jsontree.Node, byKey dialect) dialect {
	found, schema := byKey, str(d.root.Get("$schema"))
	if found.host == "" {
		found = dialectOfPath(d.path)
	}
	isOpencodes := func(m *jsontree.Node) bool { return isList(m.Get("command")) || str(m.Get("type")) == "remote" }
	switch inMCP := container.Key == "mcp"; {
	case inMCP && (found.host == crush.host || strings.Contains(schema, "crush")):
		found = crush
	case inMCP && (found.host == opencode.host || slices.ContainsFunc(container.Members(), isOpencodes)):
		found = opencode
	case inMCP && hasAny(d.root, "lsp", "options", "providers"):
		found = crush
	case inMCP:
		found = dialect{timeouts: timeouts{isStartup: true}}
	case found.host != "":
	case isList(container) && container == d.root.Get("mcp").Get("servers"):
		found = gptme
	case isList(container) && hasAny(d.root, "schema"):
		found = continueDev
	case isList(d.root.Get("tools")): // an agent of Amazon Q or Kiro
		found.timeouts = inMilliseconds
	}
	if slices.Contains(OwnPaths(), d.path) || strings.HasPrefix(filepath.Base(d.path), "toolrack.") {
		return dialect{timeouts: found.timeouts} // another host's block, pasted into Toolrack's own file
	}
	return found
}

// refinedBy improves the reading of "timeout" from keys in the entry that only one host uses.
func (d dialect) refinedBy(entry *jsontree.Node) dialect {
	switch kind := str(entry.Get("type")); {
	case kind == "local" && isList(entry.Get("command")), kind == "remote":
		d.timeouts = opencode.timeouts
	case d.unit != unknownUnit:
	case hasAny(entry, "trust", "httpUrl"), kind == "local" && isList(entry.Get("tools")):
		d.unit = time.Millisecond
	case hasAny(entry, "autoApprove", "alwaysAllow", "cmd", "uri"):
		d.unit = time.Second
	}
	return d
}

// policySettings are top-level keys with which a file that has no servers can limit those of other files.
var policySettings = []string{"*abledMcpjsonServers", "*edMcpServers", "permission", "permissions", "mcp", "amp.*", "rule"}

// hostSettings are top-level keys that mark a host's file, whether or not it has servers.
var hostSettings = []string{
	"mcp", "inputs", "projects", "permissions", "hooks", "statusLine", "env", "numStartups", "preferences", "globalShortcut",
	"enabledMcpjsonServers", "disabledMcpjsonServers", "enableAllProjectMcpServers", "enabledPlugins", "extensions",
	"model", "models", "model_provider", "approval_policy", "sandbox_mode", "provider", "agent", "prompt",
	"theme", "ui", "general", "security", "selectedAuthType", "vim_mode", "base_keymap", "tools", "profiles", "kinds",
	"editor.*", "workbench.*", "files.*", "terminal.*", "chat.*", "*_font_size", "GOOSE_*",
	"amp.*", "*edMcpServers", "permission", "lsp", "providers", "allowedTools", "excludeTools", "rule",
}

// A rawEntry is a server's entry as written in its file, before it is normalised.
type rawEntry struct {
	name    string
	written *jsontree.Node
	dialect dialect
}

// findServers returns the server entries in a document of any dialect. It fails if the document does not look like an
// MCP config.
func (d *document) findServers() (servers []rawEntry, warnings []string, err error) {
	recognised := false
	for _, c := range containers {
		for _, container := range valuesAt(d.root, c.path...) {
			if isEntry(container) && slices.ContainsFunc(container.Members(), func(m *jsontree.Node) bool { return !isMap(m) }) {
				continue // a server that happens to have a container's name
			}
			if !c.shared && isScalar(container) {
				return nil, nil, d.errorAt(d.positionOf(container), fmt.Errorf("%q must be a map of names to servers", strings.Join(c.path, ".")))
			}
			recognised = recognised || !c.shared
			dialect := d.dialectOf(container, c.dialect)
			for _, m := range namedEntries(container) {
				if !c.shared || isEntry(m.written) || hasAddress(m.written) {
					servers = append(servers, rawEntry{m.name, m.written, dialect})
				}
			}
		}
	}
	misspelt := d.misspeltKeys()
	for _, m := range misspelt {
		warnings = append(warnings, typoWarning(m.written, m.meant))
	}
	if !recognised && len(servers) == 0 && !d.isHostSettings() {
		if servers = d.bareServers(); servers == nil {
			return nil, nil, d.notConfig(misspelt)
		}
	}
	servers = slices.DeleteFunc(servers, func(f rawEntry) bool {
		// Zed's extensions and Continue's hub blocks have no command or URL that Toolrack could use.
		hosted := hasAny(f.written, "settings", "uses") && !isEntry(f.written)
		if hosted {
			warnings = append(warnings, fmt.Sprintf("%q is left out: only its host knows how to start it.", cmp.Or(str(f.written.Get("uses")), f.name)))
		}
		return hosted
	})
	return servers, warnings, nil
}

// namedEntries returns the entries of a map keyed by name, or of a list whose items have a "name".
func namedEntries(container *jsontree.Node) []rawEntry {
	var entries []rawEntry
	for _, m := range container.Members() {
		entries = append(entries, rawEntry{name: m.Key, written: m})
	}
	for i, item := range container.Elements() {
		entries = append(entries, rawEntry{name: cmp.Or(str(item.Get("name")), fmt.Sprintf("server-%d", i+1)), written: item})
	}
	return entries
}

// isEntry reports whether a value looks like a server's entry. It is used where servers are mixed with other
// settings.
func isEntry(n *jsontree.Node) bool {
	if kind := str(n.Get("type")); kind != "" {
		_, known := transports[fold(kind)]
		return known || kind == "ws"
	}
	return hasAddress(n) || isText(n.Get("command").Get("path")) || isText(n.Get("transport").Get("type"))
}

// hasAddress reports whether a value has a command or a URL.
func hasAddress(n *jsontree.Node) bool {
	return isList(n.Get("command")) ||
		slices.ContainsFunc([]string{"command", "cmd", "url", "serverUrl", "httpUrl", "uri"}, func(key string) bool { return isText(n.Get(key)) })
}

// isHostSettings reports whether the document is a valid config or settings file that has no list of servers.
func (d *document) isHostSettings() bool {
	if !isMap(d.root) || isEntry(d.root) {
		return false
	}
	schema := str(d.root.Get("$schema"))
	foreign := func(m *jsontree.Node) bool { return matchAny(hostSettings, m.Key) && !isEntry(m) && !isDeclaration(m) }
	ours := len(d.root.Members()) == 0 || slices.ContainsFunc(d.root.Members(), isDeclaration)
	return ours && d.bareServers() == nil || slices.ContainsFunc(d.root.Members(), foreign) ||
		matchAny([]string{"*opencode*", "*claude*", "*gemini*", "*crush*", "*ampcode*"}, schema)
}

// bareServers returns the entries of a file that has no container key: a plain map or list of servers, or a single
// server with a "name".
func (d *document) bareServers() []rawEntry {
	entries := namedEntries(d.root)
	if name := str(d.root.Get("name")); name != "" && isEntry(d.root) {
		entries = []rawEntry{{name: name, written: d.root}}
	}
	entries = slices.DeleteFunc(entries, func(f rawEntry) bool { return f.name == "$schema" || isDeclaration(f.written.As(f.name)) })
	// Many unrelated files have a "url" somewhere, so a URL alone is not enough evidence.
	some := slices.ContainsFunc(entries, func(f rawEntry) bool { return isEntry(f.written) })
	sure := slices.ContainsFunc(entries, func(f rawEntry) bool { return isEntry(f.written) && hasAny(f.written, "command", "type") })
	allMaps := !slices.ContainsFunc(entries, func(f rawEntry) bool { return !isMap(f.written) })
	var servers []rawEntry
	if sure || some && allMaps {
		dialect := dialectOfPath(d.path)
		for _, f := range entries {
			servers = append(servers, rawEntry{f.name, f.written, dialect})
		}
	}
	return servers
}

// A misspelling is an unknown key, and the known key that it resembles.
type misspelling struct{ written, meant string }

// misspeltKeys returns the top-level keys that look like misspellings of Toolrack's keys.
func (d *document) misspeltKeys() []misspelling {
	known := []string{"mcpServers", "mcp_servers", "context_servers", "amp.mcpServers", "tools", "profiles", "kinds"}
	var misspelt []misspelling
	for _, m := range uniqueMembers(d.root) {
		if meant := closestKey(m.Key, known); meant != "" && !slices.Contains(known, m.Key) && !isScalar(m) && !isEntry(m) {
			misspelt = append(misspelt, misspelling{m.Key, meant})
		}
	}
	return misspelt
}

// notConfig returns the error for a document in which no servers were found, with a hint if there is one.
func (d *document) notConfig(misspelt []misspelling) error {
	cause := `this is not an MCP config: it has no "mcpServers", nor any other host's list of servers`
	if len(misspelt) > 0 {
		cause += fmt.Sprintf("; is %q meant to be %q?", misspelt[0].written, misspelt[0].meant)
	} else if isEntry(d.root) {
		cause = `this server has no name; put it inside {"mcpServers": {"NAME": ...}}`
	}
	return d.errorAt(d.positionOf(d.root), errors.New(cause))
}
