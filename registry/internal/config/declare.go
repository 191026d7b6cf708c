package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	toolKeys = map[string]reader{
		"desc": readText, "description": readText, "instructions": readProse, "optIn": readBool,
		"blockTypes": readNames, "requires": readNames, "command": readList, "inputSchema": readMap, "annotations": readMap,
	}
	profileKeys = map[string]reader{"include": readNames, "exclude": readNames, "enable": readNames, "readOnly": readBool}

	toolName = regexp.MustCompile(`^[^.\s\pC]+$`) // a counted repeat of this class takes megabytes to compile
)

func readProse(n *node) (*node, error) {
	_, err := readText(n)
	return n, err
}

// isDeclaration reports whether a top-level member is Toolrack's tools, profiles or kinds.
// Gemini CLI, Codex, opencode and Zed use the first two names for settings of their own.
func isDeclaration(m member) bool {
	some := func(test func(member) bool) bool { return slices.ContainsFunc(m.value.written(), test) }
	uses := func(keys map[string]reader) func(member) bool {
		known := slices.Collect(maps.Keys(keys))
		return func(item member) bool {
			if item.key == "sandbox" && item.value.get("command").is(textNode) { // Gemini CLI
				return false
			}
			return slices.ContainsFunc(item.value.written(), func(field member) bool {
				return field.key != "enabled" && likelyMeant(field.key, known) != ""
			})
		}
	}
	switch m.key {
	case "tools":
		return some(uses(toolKeys)) && !isEntry(m.value)
	case "profiles":
		empty := func(item member) bool {
			return item.value.absent() || item.value.is(mapNode) && item.value.members == nil
		}
		return some(uses(profileKeys)) || some(empty) && !some(func(item member) bool { return !empty(item) })
	}
	return m.key == "kinds" && !isEntry(m.value)
}

// declare takes a file's tools, profiles and kinds.
func (l *loader) declare(f *file) error {
	for _, block := range f.root.written() {
		if !isDeclaration(block) || block.value.absent() {
			continue
		}
		if _, err := readMap(block.value); err != nil {
			return f.errorAt(block.value.at, fmt.Errorf("%q %w", block.key, err))
		}
		add := map[string]func(*file, member) error{"tools": l.addTool, "profiles": l.addProfile, "kinds": l.addKind}[block.key]
		for _, m := range block.value.members {
			what := fmt.Sprintf("%s %q", strings.TrimSuffix(block.key, "s"), m.key)
			if err := add(f, m); err != nil {
				return f.errorAt(m.value.at, fmt.Errorf("%s: %w", what, err))
			}
			if earlier, twice := l.declared[what]; twice {
				l.warn(f, twiceWarning(what, earlier, f.path))
			}
			l.declared[what] = f.path
		}
	}
	return nil
}

// readFields checks a map against the keys that it may have, and returns the others apart.
func readFields(n *node, keys map[string]reader) (fields *node, unknown []string, err error) {
	if !n.absent() && !n.is(mapNode) {
		return nil, nil, errors.New("it must be a map of keys to values")
	}
	fields = newMap()
	for _, m := range n.fields() {
		if read := keys[m.key]; read == nil {
			unknown = append(unknown, m.key)
		} else if !m.value.absent() {
			value, err := read(m.value)
			if err != nil {
				return nil, nil, fmt.Errorf("%q %w", m.key, err)
			}
			if value != nil {
				fields.set(m.key, value)
			}
		}
	}
	return fields, unknown, nil
}

func (l *loader) addTool(f *file, m member) error {
	if !toolName.MatchString(m.key) || utf8.RuneCountInString(m.key) > 128 || strings.Contains(m.key, "__") {
		return errors.New(`a tool's name has 1 to 128 characters, and no space, "." or "__"`)
	}
	fields, unknown, err := readFields(m.value, toolKeys)
	if err != nil {
		return err
	}
	for _, key := range unknown {
		if meant := likelyMeant(key, slices.Collect(maps.Keys(toolKeys))); meant != "" {
			l.warn(f, fmt.Sprintf("tool %q: %s", m.key, typoWarning(key, meant)))
		}
	}
	if kind := fields.get("inputSchema", "type"); kind != nil && kind.str() != "object" {
		return errors.New(`"inputSchema" must have the type "object"`)
	}
	tool := Tool{
		Name:         m.key,
		Desc:         cmp.Or(fields.get("desc").str(), fields.get("description").str()),
		Instructions: fields.get("instructions").str(),
		BlockTypes:   fields.get("blockTypes").strs(),
		Requires:     fields.get("requires").strs(),
		Command:      fields.get("command").strs(),
		OptIn:        fields.get("optIn").isTrue(),
		InputSchema:  fields.get("inputSchema").json(),
		Annotations:  fields.get("annotations").json(),
	}
	// Only programs are expanded: braces in the arguments belong to the tool's own placeholders.
	x := newExpander(f.place, l.sideFiles, nil)
	for i, program := range tool.Requires {
		tool.Requires[i] = x.program(program)
	}
	if len(tool.Command) > 0 {
		tool.Command[0] = x.program(tool.Command[0])
	}
	if problem := x.problem(); problem != nil {
		l.warn(f, fmt.Sprintf("tool %q: %s", m.key, problem.Message))
	}
	l.tools[m.key] = tool
	return nil
}

func (l *loader) addProfile(_ *file, m member) error {
	fields, unknown, err := readFields(m.value, profileKeys)
	switch unknown = slices.DeleteFunc(unknown, func(key string) bool { return key == "desc" || key == "description" }); {
	case err != nil:
		return err
	case strings.TrimSpace(m.key) == "":
		return errors.New("a profile needs a name")
	case len(unknown) > 0:
		// To pass over a misspelt key would let the profile's callers see more than was meant.
		return fmt.Errorf("the key %q is unknown; a profile has include, exclude, enable and readOnly", unknown[0])
	}
	l.config.Profiles[m.key] = Profile{
		Include:  fields.get("include").strs(),
		Exclude:  fields.get("exclude").strs(),
		Enable:   fields.get("enable").strs(),
		ReadOnly: fields.get("readOnly").isTrue(),
	}
	return nil
}

func (l *loader) addKind(_ *file, m member) error {
	kind := fold(m.value.str())
	if !slices.Contains([]string{"search", "read", "action"}, kind) {
		return errors.New("it must be search, read or action")
	}
	l.config.Kinds[m.key] = kind
	return nil
}
