package palette

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry/internal/failure"
	"github.com/toolrack/toolrack/registry/internal/schema"
	"github.com/toolrack/toolrack/registry/internal/search"
)

// Query selects tools. It has the fields of registry.Query, which documents them.
type Query struct {
	Text        string
	Names       []string
	Server      string
	Kind        string
	BlockType   string
	IsMCP       *bool
	IsAvailable *bool
	Enabled     *bool
	Callable    *bool
	Vector      *search.Vector // of Text, or nil to rank by words alone

	forModels bool // leaves out the tools that are only for apps
}

// Tools returns the tools that match: built-ins first and then by name, or best first if the query has Text.
func (s *Snapshot) Tools(q Query) []*Tool {
	q.Server = ListedName(q.Server)
	named := make(map[*Tool]bool, len(q.Names))
	for _, name := range q.Names {
		named[s.byName[name]] = true
	}
	accepts := func(t *Tool) bool { return (len(named) == 0 || named[t]) && q.accepts(t) }
	var tools []*Tool
	if strings.TrimSpace(q.Text) == "" {
		tools = slices.Clone(s.tools)
	} else {
		found := s.indexes.words().Search(q.Text, s.meaning(q.Vector, accepts))
		tools = make([]*Tool, len(found))
		for i, position := range found {
			tools[i] = s.tools[position]
		}
	}
	return slices.DeleteFunc(tools, func(t *Tool) bool { return !accepts(t) })
}

func (q *Query) accepts(t *Tool) bool {
	is := func(want *bool, got bool) bool { return want == nil || *want == got }
	return (!q.forModels || !t.Def.AppOnly) &&
		(q.Server == "" || q.Server == t.Def.Server) &&
		(q.Kind == "" || q.Kind == t.Kind) &&
		(q.BlockType == "" || slices.Contains(t.Def.BlockTypes, q.BlockType)) &&
		is(q.IsMCP, t.Def.IsMCP) && is(q.IsAvailable, t.Available()) && is(q.Enabled, t.Enabled) && is(q.Callable, t.Callable())
}

// Match is a search result that is safe to show to a model.
type Match struct {
	Name       string             `json:"name"`
	Alias      string             `json:"alias"`
	Desc       string             `json:"desc"`
	Parameters []schema.Parameter `json:"parameters"`
	Callable   bool               `json:"callable"`
	Reason     string             `json:"reason,omitempty"`
}

// Search returns the first matches of a query, and how many there are in all. It leaves out tools that are not for models.
func (s *Snapshot) Search(q Query, limit int) (matches []Match, total int) {
	q.forModels = true
	tools := s.Tools(q)
	matches = make([]Match, max(0, min(len(tools), limit)))
	for i := range matches {
		t := tools[i]
		matches[i] = Match{Name: t.Def.Name, Alias: t.Def.Alias, Parameters: []schema.Parameter{}, Callable: t.Callable()}
		if !t.Held { // text that no admin has approved must not reach a model
			matches[i].Desc, matches[i].Parameters = t.Def.Desc, t.Def.Parameters
		}
		if err := s.Refusal(t); err != nil {
			matches[i].Reason = err.Error()
		}
	}
	return matches, len(tools)
}

// Tool finds a tool by name or alias. If there is none, the error names near matches,
// and says what is wrong with the server that should have had it.
func (s *Snapshot) Tool(name string) (*Tool, error) {
	if t := s.byName[name]; t != nil {
		return t, nil
	}
	return nil, s.notFound(name)
}

func (s *Snapshot) notFound(name string) *failure.Error {
	err := failure.New(errcode.NotFound, "There is no tool named %.200q.", name)
	err.Reason = errcode.ReasonUnknownTool
	if server := s.serverOf(name); server != nil && server.Unavailable != "" {
		reason := serverUnavailable(name, server)
		err.Reason, err.Message = reason.Code, withHint(err.Message+" "+server.Unavailable, reason.Hint)
		err.Details = append(err.Details, failure.Detail{Message: server.Unavailable, Diagnosis: server.Diagnosis})
	}
	const maxSuggestions = 3
	near := s.indexes.names().Near(name)
	var names []string
	for _, i := range near[:min(len(near), maxSuggestions)] {
		suggestion := s.tools[i].Def.Name
		names = append(names, suggestion)
		err.Details = append(err.Details, failure.Detail{Message: fmt.Sprintf("Did you mean %s?", suggestion), Suggestion: suggestion})
	}
	if len(names) > 0 {
		err.Message += fmt.Sprintf(" Did you mean %s?", strings.Join(names, " or "))
	}
	return err
}

// serverOf finds the server that a name or alias points to, whether or not it has such a tool.
func (s *Snapshot) serverOf(name string) (found *Server) {
	if t := s.byName[name]; t != nil {
		name = t.Def.Name
	}
	separator := "__"
	if strings.Contains(name, ".") {
		separator = "."
	}
	for _, server := range s.Servers {
		if strings.HasPrefix(name, server.Name+separator) {
			found = server // of the servers a and a__b, the later is the closer fit
		}
	}
	return found
}
