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

// completeVectors are those of a list of tools that lacks none. Keeping them saves each search a walk over the definitions.
type completeVectors struct {
	dimensions int
	ofTools    []*search.Vector
}

// Vectors returns each tool's vector of one length, or nil, and the definitions that wait for one.
// A held tool has none and waits for none, and nor does one whose text the model refuses. Do not modify the result.
func (s *Snapshot) Vectors(dimensions int) (vectors []*search.Vector, missing []*definition.Tool) {
	if complete := s.vectors.Load(); complete != nil && complete.dimensions == dimensions {
		return complete.ofTools, nil
	}
	vectors = make([]*search.Vector, len(s.tools))
	for i, t := range s.tools {
		switch v := t.Def.Vector.Load(); {
		case t.Held || v == search.Unreadable:
		case v == nil || len(v.Bytes()) != dimensions:
			missing = append(missing, t.Def)
		default:
			vectors[i] = v
		}
	}
	if missing == nil {
		s.vectors.Store(&completeVectors{dimensions, vectors})
	}
	return vectors, missing
}

func (s *Snapshot) meaning(query *search.Vector, accepts func(*Tool) bool) search.Meaning {
	if query == nil {
		return search.Meaning{}
	}
	vectors, _ := s.Vectors(len(query.Bytes()))
	return search.Meaning{Query: query, Documents: vectors, Excludes: func(i int) bool { return !accepts(s.tools[i]) }}
}
