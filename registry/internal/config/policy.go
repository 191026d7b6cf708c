package config

import (
	"slices"
	"strings"
)

// applyPolicy applies to an entry the switches and filters that hosts keep outside it, in settings.
func (e *entry) applyPolicy(name string, settings *node) {
	lists := func(path ...string) bool { return slices.Contains(settings.get(path...).strs(), name) }
	switch {
	case lists("disabledMcpjsonServers"), lists("disabledMcpServers"), // Claude Code
		lists("mcp", "excluded"), lists("excludeMCPServers"), // Gemini CLI
		len(settings.get("mcp", "allowed").elements()) > 0 && !lists("mcp", "allowed"),
		len(settings.get("allowMCPServers").elements()) > 0 && !lists("allowMCPServers"),
		settings.get("mcp", "enabled").isFalse(): // gptme
		e.put("disabled", newBool(true))
	}

	for _, denied := range settings.get("permissions", "deny").strs() { // Claude Code
		if denied == "mcp__"+name {
			denied += "__*"
		}
		if tool, ok := toolPattern(denied, "mcp__"+name+"__"); ok {
			e.put("excludeTools", newList(tool))
		}
	}

	profile := settings.get("agent", "profiles", settings.get("agent", "default_profile").str()) // Zed
	for _, m := range profile.get("context_servers", name, "tools").fields() {
		if m.value.isFalse() {
			e.put("excludeTools", newList(m.key))
		}
	}

	e.applyToolSwitches(name, settings.get("tools"))
}

// applyToolSwitches reads opencode's map of globs over server_tool, in which later keys override earlier ones.
func (e *entry) applyToolSwitches(name string, switches *node) {
	var allOff bool
	var on, off []string
	for _, m := range switches.written() {
		switch tool, ok := toolPattern(m.key, name+"_"); {
		case !ok || !m.value.is(boolNode):
		case tool == "*":
			allOff, on, off = m.value.isFalse(), nil, nil
		case m.value.isTrue():
			on = append(on, tool)
		default:
			off = append(off, tool)
		}
	}
	if allOff && len(on) == 0 {
		off = []string{"*"}
	} else if allOff {
		e.put("includeTools", newList(on...))
	}
	e.put("excludeTools", newList(off...))
}

// toolPattern turns a host's glob over prefixed names into one over a server's own names.
func toolPattern(pattern, prefix string) (string, bool) {
	if strings.HasSuffix(pattern, "*") && Match(pattern, prefix) {
		return "*", true
	}
	return strings.CutPrefix(pattern, prefix)
}

// withInputDefaults writes the defaults of VS Code's inputs into the placeholders that use them.
func withInputDefaults(written, settings *node) *node {
	var pairs []string
	for _, input := range slices.Concat(settings.get("inputs").elements(), settings.get("mcp", "inputs").elements()) {
		if open := "${input:" + input.get("id").str(); input.get("default").str() != "" {
			pairs = append(pairs, open+"}", open+":-"+input.get("default").str()+"}")
		}
	}
	if pairs == nil {
		return written
	}
	return written.mapText(strings.NewReplacer(pairs...).Replace)
}
