// Package meaning gets the vectors of tools and queries from an embeddings model, so that search can rank by meaning.
//
// A tool's vector is kept on its definition. So it lives as long as that does, and a search meets only the vectors
// of the tools in its own view.
package meaning

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/toolrack/toolrack/registry/internal/definition"
	"github.com/toolrack/toolrack/registry/internal/mask"
	"github.com/toolrack/toolrack/registry/internal/palette"
	"github.com/toolrack/toolrack/registry/internal/search"
	"github.com/toolrack/toolrack/registry/internal/store"
)

// maxText is how many bytes of a text are sent. Small models read little more.
const maxText = 1000

// Options are all required.
type Options struct {
	API     API // valid, and not empty
	Store   *store.Store
	Palette *palette.Publisher
	Secrets *mask.Secrets
	Log     *slog.Logger
}

// A Model is safe for concurrent use. A nil one leaves search to words.
type Model struct {
	opts     Options
	client   *client
	wanted   chan []*definition.Tool // tools that a search or an agent has without vectors
	asked    chan question
	queries  *lru.Cache[string, *search.Vector]
	inFlight singleflight.Group
	failing  atomic.Bool // the latest batch failed

	modelWarnings, storeWarnings rate.Sometimes
}

// New returns a Model, which does nothing until Run is called.
func New(opts Options) *Model {
	m := &Model{
		opts: opts, client: newClient(opts.API), wanted: make(chan []*definition.Tool, maxWanted), asked: make(chan question),
		modelWarnings: rate.Sometimes{Interval: time.Minute}, storeWarnings: rate.Sometimes{Interval: time.Minute},
	}
	m.queries, _ = lru.New[string, *search.Vector](maxQueries) // fails only for a size below 1
	return m
}

// Run makes vectors until life ends.
func (m *Model) Run(life context.Context) {
	var workers sync.WaitGroup
	for range maxQueriesInFlight {
		workers.Go(func() { m.answerQuestions(life) })
	}
	m.followTools(life)
	workers.Wait()
	m.client.http.CloseIdleConnections()
}

// prepare makes a text fit to be sent. Masking comes first, since a secret that is cut short would not be recognised.
func (m *Model) prepare(text string) string { return search.Clip(m.opts.Secrets.Text(text), maxText) }

// dimensions is the length of the model's latest vector, or 0 before the first.
func (m *Model) dimensions() int { return int(m.client.dimensions.Load()) }

func fits(v *search.Vector, dimensions int) bool {
	return v != nil && (dimensions == 0 || dimensions == len(v.Bytes()))
}

func (m *Model) warn(life context.Context, err error) {
	if life.Err() == nil {
		m.modelWarnings.Do(func() {
			m.opts.Log.Warn("the embeddings model gives no vectors, so search falls back to words", "model", m.opts.API.Model, "error", err)
		})
	}
}
