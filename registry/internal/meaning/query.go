package meaning

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/toolrack/toolrack/registry/internal/palette"
	"github.com/toolrack/toolrack/registry/internal/search"
)

const (
	// patience is how long a search waits for the model. It leaves time to answer by words within a second.
	patience = 700 * time.Millisecond
	// queryTimeout is how long the request goes on after that. A model that is still loading then serves the next search.
	queryTimeout = 15 * time.Second

	maxQueries, maxQueriesInFlight = 1024, 8
)

// Ranking says how a search is ranked. It has the fields of registry.Ranking, which documents them.
type Ranking struct {
	By, Notice string
}

var (
	byMeaning = Ranking{By: "meaning"}
	inPart    = Ranking{"partial", "Some tools are ranked by words alone, because their vectors are not made yet."}
	notReady  = Ranking{"words", "Ranked by words alone, because the embeddings model has not made the tools' vectors yet."}
	noAnswer  = Ranking{"words", "Ranked by words alone, because the embeddings model is slow or down."}
	refused   = Ranking{"words", "Ranked by words alone, because the embeddings model refuses this text."}
)

// ForQuery returns the vector with which to search a view, or nil, and says what ranking will come of it.
// It has any vectors that the view lacks made for later searches.
func (m *Model) ForQuery(ctx context.Context, view *palette.Snapshot, text string) (*search.Vector, Ranking) {
	if text = strings.TrimSpace(text); m == nil || text == "" {
		return nil, Ranking{}
	}
	if !hasVectors(view, m.dimensions()) { // then the query's is of no use
		m.want(lacking(view.Approved(), m.dimensions()))
		if m.failing.Load() {
			return nil, noAnswer
		}
		return nil, notReady
	}
	vector := m.queryVector(ctx, m.prepare(text))
	switch vector {
	case nil:
		return nil, noAnswer
	case search.Unreadable:
		return nil, refused
	}
	dimensions := len(vector.Bytes()) // which may show that the model is another one
	_, missing := view.Vectors(dimensions)
	m.want(missing)
	switch {
	case len(missing) == 0:
		return vector, byMeaning
	case hasVectors(view, dimensions):
		return vector, inPart
	}
	return nil, notReady
}

// hasVectors is false if a view has tools, and all of them lack a vector.
func hasVectors(view *palette.Snapshot, dimensions int) bool {
	empty := true
	for def := range view.Approved() {
		if !lacksVector(def, dimensions) {
			return true
		}
		empty = false
	}
	return empty
}

// A question asks for the vector of a query. answer has room for it, and gets nil if there is none.
type question struct {
	text   string
	answer chan *search.Vector
}

func (m *Model) queryVector(ctx context.Context, text string) *search.Vector {
	if vector, _ := m.queries.Get(text); fits(vector, m.dimensions()) {
		return vector
	}
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	q := question{text, make(chan *search.Vector, 1)}
	for asked := m.asked; ; asked = nil {
		select {
		case asked <- q:
		case vector := <-q.answer:
			return vector
		case <-timeout.C:
			m.warn(ctx, fmt.Errorf("no answer to a search within %v", patience))
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

func (m *Model) answerQuestions(life context.Context) {
	for {
		select {
		case q := <-m.asked:
			vector, _, _ := m.inFlight.Do(q.text, func() (any, error) { return m.embedQuery(life, q.text), nil })
			q.answer <- vector.(*search.Vector)
		case <-life.Done():
			return
		}
	}
}

func (m *Model) embedQuery(life context.Context, text string) *search.Vector {
	if vector, _ := m.queries.Get(text); fits(vector, m.dimensions()) { // made while this question waited for its turn
		return vector
	}
	ctx, cancel := context.WithTimeout(life, queryTimeout)
	defer cancel()
	vector, err := m.client.embedOne(ctx, text)
	if err != nil {
		m.warn(life, err)
	} else if vector != search.Unreadable {
		m.queries.Add(strings.Clone(text), vector) // text may be the start of a much longer one
	}
	return vector
}
