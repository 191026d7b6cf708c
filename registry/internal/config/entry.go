package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// ownKeys is Toolrack's own shape of an entry, in the order in which it is shown.
var ownKeys = []string{
	"type", "command", "args", "cwd", "env", "envFile", "inheritEnv", "url", "headers", "oauth",
	"disabled", "optIn", "pinned", "includeTools", "excludeTools", "startupTimeout", "callTimeout", "idleTimeout",
}

var (
	headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
	envName    = regexp.MustCompile(`^[^=:\s\x00]+$`)
	shellWord  = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\$\{\{.*?\}\}|\S)+`)
	shellQuote = regexp.MustCompile(`"([^"]*)"|'([^']*)'`)
)

// An entry is one server's config in Toolrack's own keys, with its variables not yet expanded.
type entry struct {
	own      *node
	rest     []member // what is unknown, unsupported or wrong, as it was written
	dialect  dialect
	warnings []string
	err      error // the first fault
}

// normalise reads an entry of any dialect. Normalising its own output changes nothing.
func normalise(written *node, d dialect) *entry {
	e := &entry{own: newMap(), dialect: d.refinedBy(written)}
	if !written.is(mapNode) {
		e.err = errors.New(`the entry must be a map with a "command" or a "url"`)
		return e
	}
	e.read(flatten(written))
	e.splitCommand()
	e.err = cmp.Or(e.err, e.checkTransport())
	return e
}

func (e *entry) warn(format string, args ...any) {
	e.warnings = append(e.warnings, fmt.Sprintf(format, args...))
}

// read applies the rule for each key of a map.
func (e *entry) read(written *node) {
	fields, repeated := lastOfEach(written.members)
	for _, key := range repeated {
		if _, known := rules[key]; known {
			e.warn("The key %q is given twice; the last one counts.", key)
		}
	}
	// Toolrack's own keys go last, and so win over a host's word for the same thing.
	slices.SortStableFunc(fields, func(a, b member) int { return precedence(a.key) - precedence(b.key) })
	for _, m := range fields {
		r, known := rules[m.key]
		switch {
		case m.value.absent():
		case !known:
			e.rest = append(e.rest, m)
			if meant := likelyMeant(m.key, slices.Collect(maps.Keys(rules))); meant != "" && rules[meant] != nil {
				e.warn("%s", typoWarning(m.key, meant))
			}
		case r != nil:
			if err := r(e, m); err != nil {
				e.rest = append(e.rest, m)
				e.err = cmp.Or(e.err, fmt.Errorf("%q %w", m.key, err))
			}
		}
	}
}

func precedence(key string) int {
	if key == "httpUrl" { // in Gemini CLI it beats url and type
		return len(ownKeys)
	}
	return slices.Index(ownKeys, key)
}

// put sets an own key. Lists and maps add to what is there, since several keys can feed one.
func (e *entry) put(key string, value *node) {
	old := e.own.get(key)
	switch {
	case value == nil:
		return
	case old.is(listNode) && value.is(listNode):
		value = &node{kind: listNode, items: slices.Concat(old.items, value.items)}
	case old.is(mapNode) && value.is(mapNode):
		value = newMap(slices.Concat(old.members, value.members)...)
	}
	if value.is(mapNode) {
		value = newMap(value.fields()...)
	}
	if value.scalar() || len(value.items)+len(value.members) > 0 {
		e.own.set(key, value)
	}
}

// splitCommand takes "npx -y server" with no args for a command line, as Cursor does.
func (e *entry) splitCommand() {
	words := shellWord.FindAllString(e.own.get("command").str(), -1)
	if len(words) < 2 || e.own.has("args") || strings.ContainsAny(words[0], `/\${~"'`) {
		return
	}
	for i, word := range words {
		words[i] = shellQuote.ReplaceAllString(word, "$1$2")
	}
	e.put("command", newText(words[0]))
	e.put("args", newList(words[1:]...))
}

func (e *entry) checkTransport() error {
	transport, command, url := e.own.get("type").str(), e.own.has("command"), e.own.has("url")
	switch {
	case !command && !url:
		return errors.New(`the entry has neither a "command" nor a "url"`)
	case transport == "" && command && url:
		return errors.New(`the entry has both a "command" and a "url"; remove one, or choose with "type"`)
	case transport == "stdio" && !command:
		return errors.New(`the type is stdio, but there is no "command"`)
	case transport != "stdio" && transport != "" && !url:
		return fmt.Errorf(`the type is %s, but there is no "url"`, transport)
	case command && transport == "stdio":
		e.own.remove("url")
	case command && transport != "":
		e.own.remove("command", "args")
	}
	if command && url {
		e.warn(`The entry has both a "command" and a "url"; its type, %s, decides.`, transport)
	}
	return nil
}

// ordered is the entry's own keys in their usual order.
func (e *entry) ordered() *node {
	members := slices.Clone(e.own.members)
	slices.SortFunc(members, func(a, b member) int { return precedence(a.key) - precedence(b.key) })
	return newMap(members...)
}

// portable is an entry that means the same with no file around it, faults and all.
func (e *entry) portable() *node {
	return newMap(slices.Concat(e.ordered().members, e.rest)...)
}

// timeout reads one of the entry's own time-outs.
func (e *entry) timeout(key string, fallback time.Duration) time.Duration {
	d, _ := time.ParseDuration(e.own.get(key).str()) // it is absent or was checked
	return cmp.Or(d, fallback)
}
