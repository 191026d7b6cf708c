package registry

import (
	"fmt"
	"slices"
	"strings"
)

// Query selects tools. Its conditions are ANDed, and the zero value selects all.
type Query struct {
	Text        string   // ranks the tools by how well they match, and leaves out those that do not
	Names       []string // names or aliases
	Server      string
	Kind        string // search, read or action
	BlockType   string
	IsMCP       *bool
	IsAvailable *bool
	Enabled     *bool
	Callable    *bool
}

// Tools returns the tools that match: built-ins first and then by name, or best first if the query has Text.
func (s *Snapshot) Tools(q Query) []*Tool {
	q.Server = listedName(q.Server)
	var tools []*Tool
	if strings.TrimSpace(q.Text) == "" {
		tools = slices.Clone(s.tools)
	} else {
		for _, i := range s.finder.index().Search(q.Text) {
			tools = append(tools, s.tools[i])
		}
	}
	named := make(map[*Tool]bool, len(q.Names))
	for _, name := range q.Names {
		named[s.byName[name]] = true
	}
	return slices.DeleteFunc(tools, func(t *Tool) bool { return len(named) > 0 && !named[t] || !q.accepts(t) })
}

func (q Query) accepts(t *Tool) bool {
	is := func(want *bool, got bool) bool { return want == nil || *want == got }
	return (q.Server == "" || q.Server == t.Server) &&
		(q.Kind == "" || q.Kind == t.Kind) &&
		(q.BlockType == "" || slices.Contains(t.BlockTypes, q.BlockType)) &&
		is(q.IsMCP, t.IsMCP) && is(q.IsAvailable, t.IsAvailable) && is(q.Enabled, t.Enabled) && is(q.Callable, t.Callable)
}

// Tool finds a tool by name or alias. If there is none, the error names near matches,
// and says what is wrong with the server that should have had it.
func (s *Snapshot) Tool(name string) (*Tool, error) {
	if t := s.byName[name]; t != nil {
		return t, nil
	}
	err := errorf(codeNotFound, "There is no tool named %.200q.", name)
	if server := s.serverOf(name); server != nil && server.unavailable != "" {
		err.Message += " " + server.unavailable
		err.Details = append(err.Details, Detail{Message: server.unavailable, Diagnosis: server.Diagnosis})
	}
	const maxSuggestions = 3
	near := s.finder.names().Near(name)
	var names []string
	for _, i := range near[:min(len(near), maxSuggestions)] {
		suggestion := s.tools[i].Name
		names = append(names, suggestion)
		err.Details = append(err.Details, Detail{Message: fmt.Sprintf("Did you mean %s?", suggestion), Suggestion: suggestion})
	}
	if len(names) > 0 {
		err.Message += fmt.Sprintf(" Did you mean %s?", strings.Join(names, " or "))
	}
	return nil, err
}

// serverOf finds the server that a name or alias points to, whether or not it has such a tool.
func (s *Snapshot) serverOf(name string) (found *Server) {
	separator := "__"
	if strings.Contains(name, ".") {
		separator = "."
	}
	for _, server := range s.servers {
		if strings.HasPrefix(name, server.Name+separator) {
			found = server // of a and a__b, the later is the closer fit
		}
	}
	return found
}
