package provider

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/registry/internal/schema"
	"github.com/toolrack/toolrack/registry/internal/schema/jsontree"
)

// repairForMCP removes what would make a strict client drop the tool, or refuse the whole list.
func repairForMCP(definition, input *node) {
	definition.DeleteFunc(func(member *node) bool {
		switch member.Key {
		case "title", "description":
			return member.Kind() != jsontree.String
		case "annotations":
			member.DeleteFunc(isBadAnnotation)
			return !isObject(member)
		case "icons":
			member.DeleteFunc(isBadIcon)
			return member.Kind() != jsontree.Array
		case "_meta":
			return !isObject(member)
		case "inputSchema":
			return member != input
		case "outputSchema":
			return !isUsableOutputSchema(member)
		}
		return member.Key == "execution" // it offers tasks, which the gateway does not
	})
	input.DeleteFunc(func(keyword *node) bool {
		switch keyword.Key {
		case "properties":
			replaceMembers(keyword, isObject)
		case "required":
			keepNames(keyword)
		case "$schema":
		default:
			return false
		}
		return !isWellFormed(keyword)
	})
	dropMisusedHeaderMarks(input)
}

func isBadAnnotation(member *node) bool {
	switch member.Key {
	case "title":
		return member.Kind() != jsontree.String
	case "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint":
		return member.Kind() != jsontree.Boolean
	}
	return false
}

func isBadIcon(icon *node) bool {
	return icon.Get("src") == nil || slices.ContainsFunc(icon.Members(), func(member *node) bool {
		switch member.Key {
		case "src", "mimeType":
			return member.Kind() != jsontree.String
		case "sizes":
			return !isNameList(member)
		case "theme":
			return member.Str() != "light" && member.Str() != "dark"
		}
		return false
	})
}

// isUsableOutputSchema reports whether clients can compile a schema, as the TypeScript SDK does while
// it lists. Clients hold results to it, so a faulty one is dropped and not repaired by guesswork.
func isUsableOutputSchema(root *node) bool {
	usable := root.Get("type").Str() == "object" && every(root.Get("properties").Members(), isObject)
	document := schema.NewDocument(root)
	schema.Walk(root, func(s *node) {
		usable = usable && !hasDanglingRef(document, s) && every(s.Members(), func(keyword *node) bool {
			switch keyword.Key {
			case "id":
				return false
			case "$id": // a client keeps one table of them for all tools
				return s == root && isWellFormed(keyword)
			case "nullable":
				return keyword.Kind() == jsontree.Boolean && s.Get("type") != nil && (keyword.Text() == "true" || !allowsType(s, "null"))
			case "enum":
				return len(keyword.Elements()) > 0
			case "items":
				return isSchema(keyword) || keyword.Kind() == jsontree.Array && every(keyword.Elements(), isSchema)
			case "pattern":
				return isWellFormed(keyword) && isJavaScriptPattern(keyword.Str())
			case "patternProperties":
				return isWellFormed(keyword) && every(keyword.Members(), func(m *node) bool { return isJavaScriptPattern(m.Key) })
			}
			return isWellFormed(keyword)
		})
	})
	return usable
}

const jsEscape = `\\(?:[dDwWsSbfnrtv^$\\.*+?()[\]{}|/]|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|[pP]\{[A-Z][a-z]?\})`

var (
	// jsPieces matches what is made only of pieces that JavaScript allows under its u flag.
	jsPieces = regexp.MustCompile(`^(?:` + jsEscape + `|\[(?:` + jsEscape + `|\\-|[^\\\]])*\]|\(\?(?::|<?[=!])|\{\d+(?:,\d*)?\}|[^\\[\]{}])*$`)
	// jsRefused matches inline flags and Python's groups, and a range that starts at a class.
	jsRefused = regexp.MustCompile(`\(\?[a-zA-Z-]|\[[^\]]*\\[dDwWsS]-[^\]]`)
)

// isJavaScriptPattern errs towards no. Go's parser checks the structure, once what it lacks is replaced.
func isJavaScriptPattern(pattern string) bool {
	inGo := strings.NewReplacer(`\\`, `\\`, "(?=", "(", "(?!", "(", "(?<=", "(", "(?<!", "(", `\u`, `\x`).Replace(pattern)
	_, err := syntax.Parse(inGo, syntax.Perl)
	return err == nil && jsPieces.MatchString(pattern) && !jsRefused.MatchString(pattern)
}

const headerMark = "x-mcp-header"

var headerName = regexp.MustCompile("^[a-zA-Z0-9!#$%&'*+.^_`|~-]+$")

// dropMisusedHeaderMarks keeps a mark only if it gives a distinct, valid header name to a string,
// integer or boolean that is reached through "properties" alone.
func dropMisusedHeaderMarks(root *node) {
	reachable, taken := map[*node]bool{root: true}, map[string]bool{}
	schema.Walk(root, func(s *node) {
		for _, property := range s.Get("properties").Members() {
			reachable[property] = reachable[s]
		}
		name := strings.ToLower(s.Get(headerMark).Str())
		primitive := slices.Contains([]string{"string", "integer", "boolean"}, s.Get("type").Str())
		if reachable[s] && primitive && headerName.MatchString(s.Get(headerMark).Str()) && !taken[name] {
			taken[name] = true
		} else {
			s.Delete(headerMark)
		}
	})
}
