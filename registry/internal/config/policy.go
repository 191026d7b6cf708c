package config

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolrack/toolrack/internal/jsontree"
)

// A policy applies to one server the settings with which hosts limit it from outside its entry.
type policy struct {
	*entry
	name string // as the file has it
}

// A toolRule allows or denies the tools of one server that match a glob over their own names.
type toolRule struct {
	pattern string
	allow   bool
}

// applyPolicy applies layers of settings, of which the most general comes first.
func (e *entry) applyPolicy(name string, layers []*jsontree.Node) {
	p := policy{e, name}
	if slices.ContainsFunc(layers, p.switchesOff) {
		e.put("disabled", jsontree.NewBool(true))
	}
	for _, read := range toolPolicies {
		var rules []toolRule
		for _, settings := range layers {
			rules = append(rules, read(p, settings)...)
		}
		p.apply(rules)
	}
}

// apply turns rules, of which the last that matches decides, into the entry's filters.
func (p policy) apply(rules []toolRule) {
	var allOff bool
	var on, off []string
	for _, r := range rules {
		overridden := func(pattern string) bool { return Match(r.pattern, pattern) }
		on, off = slices.DeleteFunc(on, overridden), slices.DeleteFunc(off, overridden)
		switch {
		case r.pattern == "*":
			allOff = !r.allow
		case r.allow:
			on = append(on, r.pattern)
		default:
			off = append(off, r.pattern)
		}
		if r.allow && matchAny(off, r.pattern) {
			p.lostException = true
			p.warn("The host allows %.200q as an exception to a wider rule. Toolrack cannot, so it stays off until you enable it.", r.pattern)
		}
	}
	if allOff && len(on) == 0 {
		off = []string{"*"}
	} else if allOff {
		p.allowOnly(distinct(on))
	}
	p.exclude(off...)
}

// An effect is what a host's rule does to the tools that it matches.
type effect int

const (
	allow     effect = iota
	deny             // the tools are off
	ask              // the tools are on, but the host asks the user first
	sometimes        // the host asks or denies, depending on something that Toolrack cannot test
)

// effectOf reads the hosts' words for an effect. A word that it does not know is taken to mean ask.
func effectOf(word *jsontree.Node) effect {
	switch strings.ToLower(str(word)) {
	case "allow", "true":
		return allow
	case "deny", "reject", "false":
		return deny
	}
	return ask
}

// rules returns the rules for the globs that a host's rule has for this server. written names that rule in a warning.
func (p policy) rules(written string, does effect, patterns []string) (rules []toolRule) {
	if len(patterns) > 0 && (does == ask || does == sometimes) {
		p.notApplied(written)
	}
	for _, pattern := range patterns {
		if does != sometimes {
			rules = append(rules, toolRule{pattern, does != deny})
		}
	}
	return rules
}

// rulesIf is rules for a host's rule that may have a condition. With one, it is not trusted to allow anything.
func (p policy) rulesIf(conditional bool, written string, does effect, patterns []string) []toolRule {
	switch {
	case !conditional:
		return p.rules(written, does, patterns)
	case does == allow:
		return nil
	}
	return p.rules(written, sometimes, patterns)
}

var notInToolName = regexp.MustCompile(`[^\w-]`)

// tools turns a host's glob over full names into globs over this server's own names. Each prefix is what the host puts
// before a tool's name, with SERVER for the server's name.
func (p policy) tools(pattern string, prefixes ...string) (patterns []string) {
	for _, prefix := range prefixes {
		for _, name := range distinct([]string{p.name, notInToolName.ReplaceAllString(p.name, "_")}) {
			prefix := strings.Replace(prefix, "SERVER", name, 1)
			found := remainders(pattern, prefix)
			if !strings.HasPrefix(pattern, prefix) {
				p.sharedPatterns = append(p.sharedPatterns, found...)
			}
			patterns = append(patterns, found...)
		}
	}
	if slices.Contains(patterns, "*") {
		return []string{"*"}
	}
	return distinct(patterns)
}

// toolsOrServer is tools for a host in which the server's name alone, as in mcp__git, means all its tools.
func (p policy) toolsOrServer(pattern, prefix, separator string) []string {
	if !strings.Contains(strings.TrimPrefix(pattern, prefix), separator) && strings.HasPrefix(pattern, prefix) {
		pattern += separator + "*"
	} else if pattern == prefix+p.name { // the name itself holds the separator
		return []string{"*"}
	}
	return p.tools(pattern, prefix+"SERVER"+separator)
}

// anyServersTools is tools for a list that also takes a tool's own name, whichever server has it.
func (p policy) anyServersTools(pattern string, prefixes ...string) []string {
	patterns := p.tools(pattern, prefixes...)
	if len(patterns) == 0 && pattern != "" && !strings.Contains(pattern, "__") && !strings.ContainsAny(pattern, "(:") {
		p.sharedPatterns = append(p.sharedPatterns, pattern)
		return []string{pattern}
	}
	return patterns
}

// remainders returns the globs that a name has to match for prefix+name to match pattern.
func remainders(pattern, prefix string) (rest []string) {
	for i := 1; i <= len(pattern); i++ {
		switch {
		case i < len(pattern) && !utf8.RuneStart(pattern[i]):
		case !Match(pattern[:i]+"*", prefix):
			return rest
		case !Match(pattern[:i], prefix):
		case pattern[i-1] == '*':
			rest = append(rest, pattern[i-1:])
		case i < len(pattern):
			rest = append(rest, pattern[i:])
		}
	}
	return rest
}

// switchesOff reports whether settings disable the whole server.
func (p policy) switchesOff(settings *jsontree.Node) bool {
	mcp := settings.Get("mcp")
	listedIn := func(list *jsontree.Node) bool { return matchAny(textOrList(list), p.name) }
	notAllowedBy := func(list *jsontree.Node) bool { return len(list.Elements()) > 0 && !listedIn(list) }
	allowed, override := settings.Get("allowedMcpServers"), mcp.Get(p.name)
	return listedIn(settings.Get("disabledMcpjsonServers")) || listedIn(settings.Get("disabledMcpServers")) || // Claude Code, Copilot CLI
		slices.ContainsFunc(settings.Get("deniedMcpServers").Elements(), p.isServer) || isList(allowed) && !p.isAllowedServer(allowed) ||
		listedIn(mcp.Get("excluded")) || listedIn(settings.Get("excludeMCPServers")) || // Gemini CLI, Qwen Code
		notAllowedBy(mcp.Get("allowed")) || notAllowedBy(settings.Get("allowMCPServers")) ||
		isFalse(mcp.Get("enabled")) || // gptme
		isFalse(override.Get("enabled")) && !hasAddress(override) || // opencode
		str(settings.Get("chat.mcp.access")) == "none" || isFalse(settings.Get("chat.mcp.enabled")) || // VS Code
		p.isRejectedByAmp(settings.Get("amp.mcpPermissions")) ||
		slices.ContainsFunc(settings.Get("amp.mcpTrustedServers").Elements(), func(m *jsontree.Node) bool { return p.isServer(m) && isFalse(m.Get("allow")) })
}

func (p policy) commandLine() []string {
	return append([]string{str(p.own.Get("command"))}, strs(p.own.Get("args"))...)
}

// isServer reports whether an item of Claude Code's lists of servers means this one.
func (p policy) isServer(item *jsontree.Node) bool {
	return str(item) == p.name || str(item.Get("serverName")) == p.name ||
		hasAny(p.own, "url") && Match(str(item.Get("serverUrl")), str(p.own.Get("url"))) ||
		hasAny(p.own, "command") && slices.Equal(strs(item.Get("serverCommand")), p.commandLine())
}

// isAllowedServer reads Claude Code's allow list. Once that has a command or a URL, a name does not admit a server of
// the same kind.
func (p policy) isAllowedServer(list *jsontree.Node) bool {
	key := "serverCommand"
	if hasAny(p.own, "url") {
		key = "serverUrl"
	}
	items := slices.DeleteFunc(slices.Clone(list.Elements()), func(item *jsontree.Node) bool { return !hasAny(item, key) })
	if len(items) == 0 {
		items = list.Elements()
	}
	return slices.ContainsFunc(items, p.isServer)
}

// isRejectedByAmp applies the first of Amp's rules that matches the server's command or URL.
func (p policy) isRejectedByAmp(rules *jsontree.Node) bool {
	line := p.commandLine()
	values := map[string][]string{"url": {str(p.own.Get("url"))}}
	if !hasAny(p.own, "url") {
		values = map[string][]string{"command": {line[0], strings.Join(line, " ")}, "args": {strings.Join(line[1:], " ")}}
	}
	for _, rule := range rules.Elements() {
		conditions := rule.Get("matches").Members()
		unknown := func(m *jsontree.Node) bool {
			return !slices.Contains([]string{"url", "command", "args"}, m.Key) || strings.HasPrefix(str(m), "/") && strings.HasSuffix(str(m), "/")
		}
		fails := func(m *jsontree.Node) bool {
			return !slices.ContainsFunc(values[m.Key], func(value string) bool { return matchAny(textOrList(m), value) })
		}
		switch does := effectOf(rule.Get("action")); {
		case len(conditions) == 0 || slices.ContainsFunc(conditions, unknown):
			p.rulesIf(true, "amp.mcpPermissions", does, []string{"*"})
		case !slices.ContainsFunc(conditions, fails):
			return does != allow
		}
	}
	return false
}

// textOrList returns a list's items, or a single text as one item, without surrounding white space.
func textOrList(n *jsontree.Node) []string {
	texts := strs(n)
	if isText(n) {
		texts = []string{n.Str()}
	}
	for i, text := range texts {
		texts[i] = strings.TrimSpace(text)
	}
	return texts
}

// withInputDefaults writes the defaults of VS Code's inputs into the placeholders that use them.
func withInputDefaults(written, settings *jsontree.Node) *jsontree.Node {
	var pairs []string
	for _, input := range slices.Concat(settings.Get("inputs").Elements(), settings.Get("mcp").Get("inputs").Elements()) {
		if open := "${input:" + str(input.Get("id")); str(input.Get("default")) != "" {
			pairs = append(pairs, open+"}", open+":-"+str(input.Get("default"))+"}")
		}
	}
	if pairs == nil {
		return written
	}
	return mapText(written, strings.NewReplacer(pairs...).Replace)
}
