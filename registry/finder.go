package registry

import (
	"sync"
	"time"

	"github.com/toolrack/toolrack/registry/internal/search"
)

const (
	// From warmFrom tools on, a first search would keep its caller waiting, so the index is built ahead of it.
	// A smaller palette spends no memory on one until someone searches.
	warmFrom = 2000
	// warmAfter is how long the palette has to be still, so that start-up and bursts of changes come first.
	warmAfter = time.Second
)

// A finder has the indexes over a list of definitions, each built on first use. A change of state keeps it.
type finder struct {
	index func() *search.Index
	names func() search.Names
}

func newFinder(tools []*Tool) *finder {
	definitions := make([]*definition, len(tools))
	for i, t := range tools {
		definitions[i] = t.def
	}
	return &finder{
		index: sync.OnceValue(func() *search.Index { return indexOf(definitions) }),
		names: sync.OnceValue(func() search.Names {
			names := make([]string, len(definitions))
			for i, def := range definitions {
				names[i] = def.base.Name
			}
			return search.NewNames(names)
		}),
	}
}

func indexOf(definitions []*definition) *search.Index {
	return search.NewIndex(mapInParallel(definitions, func(def *definition) *search.Document { return def.document() }))
}

func (r *Registry) warmLoop() {
	for {
		s := r.Snapshot()
		var still <-chan time.Time
		if len(s.tools) >= warmFrom {
			still = time.After(warmAfter)
		}
		select {
		case <-still:
			r.warm(s)
		case <-s.superseded:
		case <-r.life.Done():
		}
		select {
		case <-s.superseded:
		case <-r.life.Done():
			return
		}
	}
}

// warm uses one core, and gives way to Close.
func (r *Registry) warm(s *Snapshot) {
	for _, t := range s.tools {
		if r.life.Err() != nil {
			return
		}
		t.def.document()
	}
	s.finder.index()
}
