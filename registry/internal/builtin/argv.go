package builtin

import (
	"encoding/json"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxArgvBytes is about the most that any system takes.
const maxArgvBytes = 2 << 20

var placeholder = regexp.MustCompile(`\{[^{}]+\}`)

// An argvTemplate is a declared tool's arguments. In them {name} stands for the
// value of that property of the schema; any other braces are plain text.
type argvTemplate struct {
	words      []string
	properties map[string]gjson.Result
}

func newArgvTemplate(words []string, schema json.RawMessage) argvTemplate {
	return argvTemplate{words, gjson.GetBytes(schema, "properties").Map()}
}

func (t argvTemplate) fill(arguments map[string]json.RawMessage) (argv []string, err error) {
	size := 0
	for i, word := range t.words {
		rows, err := t.valuesFor(word, arguments)
		if err != nil {
			return nil, err
		}
		optionsEnded := slices.Contains(t.words[:i], "--")
		for values := range rows {
			filled, err := t.fillWord(word, values, optionsEnded)
			if err != nil {
				return nil, err
			}
			if size += len(filled) + 1; size > maxArgvBytes {
				return nil, fmt.Errorf("the command line is too long: %w", tooLarge(maxArgvBytes))
			}
			argv = append(argv, filled)
		}
	}
	return argv, nil
}

// valuesFor yields the values for each copy of word: none if a value is absent,
// one for each item if a value is an array, and otherwise one.
func (t argvTemplate) valuesFor(word string, arguments map[string]json.RawMessage) (iter.Seq[map[string]gjson.Result], error) {
	values, array, absent := map[string]gjson.Result{}, "", false
	for _, braced := range placeholder.FindAllString(word, -1) {
		name := strings.Trim(braced, "{}")
		property, ok := t.properties[name]
		if !ok {
			continue
		}
		value := gjson.ParseBytes(arguments[name])
		if !value.Exists() {
			value = property.Get("default")
		}
		if value.IsArray() {
			if array != "" && array != name {
				return nil, fmt.Errorf("%s and %s are both arrays, so they cannot share the argument %q", array, name, word)
			}
			array = name
		}
		values[name], absent = value, absent || value.Type == gjson.Null
	}
	return func(yield func(map[string]gjson.Result) bool) {
		switch {
		case absent:
		case array == "":
			yield(values)
		default:
			values[array].ForEach(func(_, item gjson.Result) bool {
				values[array] = item
				return item.Type == gjson.Null || yield(values)
			})
		}
	}, nil
}

// fillWord replaces in one pass, so braces in a value are never expanded.
func (t argvTemplate) fillWord(word string, values map[string]gjson.Result, optionsEnded bool) (string, error) {
	freeText := "" // the first value that could spell any option
	filled := placeholder.ReplaceAllStringFunc(word, func(braced string) string {
		name := strings.Trim(braced, "{}")
		value, ok := values[name]
		switch {
		case !ok:
			return braced
		case value.Type != gjson.String:
			return gjson.Get(value.Raw, "@ugly").Raw
		case freeText == "" && !t.offers(name, value.Str):
			freeText = name
		}
		return value.Str
	})
	if freeText != "" && !optionsEnded && strings.HasPrefix(filled, "-") && !strings.HasPrefix(word, "-") {
		return "", fmt.Errorf("%s: %.100q starts with a dash, so the command would read it as an option", freeText, filled)
	}
	return filled, nil
}

// offers reports whether the schema itself spells out this value of a property.
func (t argvTemplate) offers(name, value string) bool {
	for _, path := range []string{"enum", "const", "default", "items.enum"} {
		if slices.ContainsFunc(t.properties[name].Get(path).Array(), func(option gjson.Result) bool {
			return option.Type == gjson.String && option.Str == value
		}) {
			return true
		}
	}
	return false
}
