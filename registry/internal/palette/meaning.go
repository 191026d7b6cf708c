package palette

import (
	"iter"
	"slices"

	"github.com/toolrack/toolrack/registry/internal/definition"
	"github.com/toolrack/toolrack/registry/internal/search"
)

// Approved yields the definitions that an embeddings model may read. Text that no admin has approved must not reach any model.
func (s *Snapshot) Approved() iter.Seq[*definition.Tool] {
	return func(yield func(*definition.Tool) bool) {
		for _, t := range s.tools {
			if !t.Held && !yield(t.Def) {
				return
			}
		}
	}
}

// ApprovedForAnyOwner is Approved with the definitions that only some callers or agents are offered.
func (s *Snapshot) ApprovedForAnyOwner() []*definition.Tool {
	definitions := slices.Collect(s.Approved())
	for def, tools := range s.variantTools() {
		listed := s.byName[def.Name]
		if (listed == nil || listed.Def != def) && slices.ContainsFunc(tools, func(t *Tool) bool { return !t.Held }) {
			definitions = append(definitions, def)
		}
	}
	return definitions
}

// meaning has the vectors of the tools that a search accepts, so that no other tool takes a place among the nearest.
func (s *Snapshot) meaning(query *search.Vector, accepts func(*Tool) bool) search.Meaning {
	if query == nil {
		return search.Meaning{}
	}
	vectors := make([]*search.Vector, len(s.tools))
	for i, t := range s.tools {
		if v := t.Def.Vector.Load(); v != nil && len(v.Bytes()) == len(query.Bytes()) && !t.Held && accepts(t) {
			vectors[i] = v
		}
	}
	return search.Meaning{Query: query, Documents: vectors}
}
