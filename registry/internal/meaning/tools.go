package meaning

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/toolrack/toolrack/registry/internal/definition"
	"github.com/toolrack/toolrack/registry/internal/palette"
	"github.com/toolrack/toolrack/registry/internal/search"
)

const (
	batchSize    = 32 // the most that some servers take by default
	batchTimeout = 2 * time.Minute
	maxWanted    = 16 // lists of tools

	firstRetry, lastRetry = 250 * time.Millisecond, 15 * time.Second
)

// lacksVector takes the model's number of dimensions, or 0 if that is not known yet. A vector of another length is
// from a model that had the same name before.
func lacksVector(def *definition.Tool, dimensions int) bool {
	v := def.Vector.Load()
	return v != search.Unreadable && !fits(v, dimensions)
}

func lacking(tools iter.Seq[*definition.Tool], dimensions int) (missing []*definition.Tool) {
	for def := range tools {
		if lacksVector(def, dimensions) {
			missing = append(missing, def)
		}
	}
	return missing
}

func (m *Model) lackingVectors(tools []*definition.Tool) []*definition.Tool {
	return lacking(slices.Values(tools), m.dimensions())
}

// Expect has vectors made for an agent's own tools, which no snapshot has, ahead of its first search. It never blocks.
func (m *Model) Expect(own *palette.OwnTools) {
	if m == nil {
		return
	}
	tools := make([]*definition.Tool, len(own.Tools))
	for i, t := range own.Tools {
		tools[i] = t.Def
	}
	m.want(m.lackingVectors(tools))
}

// want never blocks. What finds no room is wanted again by the next search.
func (m *Model) want(tools []*definition.Tool) {
	if len(tools) > 0 {
		select {
		case m.wanted <- tools:
		default:
		}
	}
}

// followTools gives vectors to the tools of each snapshot, and to those that are wanted besides, such as an agent's own.
func (m *Model) followTools(life context.Context) {
	var wanted []*definition.Tool
	for delay := firstRetry; life.Err() == nil; {
		s := m.opts.Palette.Snapshot()
		err := m.fill(life, s.ApprovedForAnyOwner())
		if err == nil {
			err = m.fill(life, wanted)
		}
		if m.failing.Store(err != nil); err != nil {
			m.warn(life, err)
			select {
			case <-time.After(delay):
			case <-life.Done():
			}
			delay = min(2*delay, lastRetry)
			continue
		}
		wanted, delay = nil, firstRetry
		select {
		case wanted = <-m.wanted:
		case <-s.Superseded:
		case <-life.Done():
		}
	}
}

// fill reads all that the store has before it asks the model, which may be slow or down.
func (m *Model) fill(life context.Context, tools []*definition.Tool) error {
	for batch := range slices.Chunk(m.lackingVectors(tools), batchSize) {
		if err := m.load(life, batch); err != nil {
			m.warnOfStore(life, err)
			break
		}
	}
	if tools = m.lackingVectors(tools); len(tools) > 0 {
		defer func() { m.warnOfStore(life, m.opts.Store.TrimVectors(life)) }()
	}
	for batch := range slices.Chunk(tools, batchSize) {
		// Another replica, or an earlier batch, may have made some meanwhile. The store's failure is reported above.
		_ = m.load(life, batch)
		if err := m.create(life, m.lackingVectors(batch)); err != nil {
			return err
		}
	}
	return nil
}

func (m *Model) texts(tools []*definition.Tool) []string {
	texts := make([]string, len(tools))
	for i, def := range tools {
		texts[i] = m.prepare(def.SearchText())
	}
	return texts
}

func (m *Model) load(life context.Context, tools []*definition.Tool) error {
	stored, err := m.opts.Store.Vectors(life, m.opts.API.Model, m.texts(tools))
	for i, parts := range stored {
		if v := search.VectorFromBytes(parts); parts != nil && fits(v, m.dimensions()) {
			tools[i].Vector.Store(v)
		}
	}
	return err
}

// create makes and stores vectors. It halves a batch that the model refuses, whether for its size or for one text,
// and stores each half by itself, so that a later failure loses nothing.
func (m *Model) create(life context.Context, tools []*definition.Tool) error {
	if len(tools) == 0 {
		return nil
	}
	texts := m.texts(tools)
	distinct := slices.Compact(slices.Sorted(slices.Values(texts))) // callers' own lists often have the same tools
	vectors, err := m.embedBatch(life, distinct)
	if errors.Is(err, errRefused) && len(distinct) > 1 {
		if err := m.create(life, tools[:len(tools)/2]); err != nil {
			return err
		}
		return m.create(life, tools[len(tools)/2:])
	}
	if err != nil {
		return err
	}
	m.failing.Store(false)
	byText := map[string][]byte{}
	for i, v := range vectors {
		if v != search.Unreadable {
			byText[distinct[i]] = v.Bytes()
		}
	}
	m.warnOfStore(life, m.opts.Store.SaveVectors(life, m.opts.API.Model, byText))
	for i, def := range tools {
		v := vectors[slices.Index(distinct, texts[i])]
		if v == search.Unreadable {
			m.opts.Log.Warn("the embeddings model refuses a tool's text, so only words find it", "tool", def.Name)
		}
		def.Vector.Store(v)
	}
	return nil
}

func (m *Model) embedBatch(life context.Context, texts []string) ([]*search.Vector, error) {
	ctx, cancel := context.WithTimeout(life, batchTimeout)
	defer cancel()
	if len(texts) > 1 {
		return m.client.embed(ctx, texts...)
	}
	vector, err := m.client.embedOne(ctx, texts[0])
	return []*search.Vector{vector}, err
}

func (m *Model) warnOfStore(life context.Context, err error) {
	if err != nil && life.Err() == nil {
		m.storeWarnings.Do(func() { m.opts.Log.Warn("vectors are not stored, so the next start makes them again", "error", err) })
	}
}
