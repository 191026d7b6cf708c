package config

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

// sideFiles reads the files that entries refer to, and remembers which. If it is nil, it reads none.
type sideFiles struct{ paths []string }

func (s *sideFiles) text(path string) (string, error) {
	if s == nil {
		return "", nil
	}
	s.paths = append(s.paths, path)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s: not a plain file", path) // reading a pipe may never end
	}
	data, err := readFile(path, maxExpansion)
	return string(decodeText(data)), err
}

var (
	// envStatement matches a comment, or a name with a value in double quotes, in single quotes, or in none.
	envStatement = regexp.MustCompile(`^(?:#.*|(?:export[\t\p{Zs}]+)?([\pL\pN_.\t\p{Zs}]*)[=:]` +
		`(?:[\t\p{Zs}]*(?:"((?s:\\.|[^"\\])*)"|'((?:\\'|[^'])*)')|(.*)))`)
	// envComment leaves the # of pa#ss and of "COLOUR = #fff" alone.
	envComment = regexp.MustCompile(`^[\t\p{Zs}]+#(?:\s.*)?$|([^\t\p{Zs}])[\t\p{Zs}]+#.*`)
	// envEscapes keeps any other backslash, as in "C:\Users".
	envEscapes = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\\`, `\`, `\"`, `"`, `\'`, `'`, `\$`, `$`, "\\`", "`", "\\\n", "\n")
)

// env reads an env file. It expands no variable, so a password such as pa$WORD stays whole.
func (s *sideFiles) env(path string) (map[string]string, error) {
	text, err := s.text(path)
	if err != nil {
		return nil, err
	}
	env := map[string]string{}
	for rest := strings.TrimSpace(text); rest != ""; {
		m := envStatement.FindStringSubmatch(rest)
		if m == nil || strings.IndexAny(strings.TrimSpace(m[4]), `"'`) == 0 {
			line := 1 + strings.Count(text[:strings.LastIndex(text, rest)], "\n")
			return nil, fmt.Errorf("%s:%d: this line is not NAME=value, or a quote is not closed", path, line)
		}
		if name := strings.TrimSpace(m[1]); name != "" {
			env[name] = envEscapes.Replace(m[2]) + m[3] + strings.TrimSpace(envComment.ReplaceAllString(m[4], "$1"))
		}
		rest = strings.TrimSpace(rest[len(m[0]):])
	}
	return env, nil
}
