package classify

import (
	"slices"
	"strings"

	"github.com/toolrack/toolrack/registry/internal/words"
)

// knownTools holds tools of major providers whose names mislead. The key is the name's words.
var knownTools = map[string]struct{ provider, kind string }{
	"kubectl get": {"kubectl", search}, // lists unless it is given a name
}

// known looks a tool up. Its provider must be named by the server's name or its own.
func known(server string, name []string) (kind string, ok bool) {
	tool, ok := knownTools[strings.Join(name, " ")]
	if !ok {
		return "", false
	}
	server = strings.Join(slices.Collect(words.Split(server)), "")
	return tool.kind, slices.Contains(name, tool.provider) || strings.Contains(server, tool.provider)
}
