package meaning

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/toolrack/toolrack/registry/internal/definition"
	"github.com/toolrack/toolrack/registry/internal/palette"
	"github.com/toolrack/toolrack/registry/internal/search"
)

const (
	batchSize    = 32 // the most that some servers take by default
	batchTimeout = 2 * time.Minute
	maxWanted    = 16  // lists of tools
	minText      = 100 // bytes, below which a text is not refused for its length

	firstRetry, lastRetry = 250 * time.Millisecond, 15 * time.Second
)

// unreadable is the vector of a tool whose text the model refuses. That tool is ranked by words, and not tried again.
var unreadable = search.NewVector(nil)

func (m *Model) lackingVectors(tools []*definition.Tool) (missing []*definition.Tool) {
	for _, def := range tools {
		if v := def.Vector.Load(); v != unreadable && !m.isCurrent(v) {
			missing = append(missing, def)
		}
	}
	return missing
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

// followTools gives vectors to the tools of each snapshot, and to those that searches want, such as an agent's own.
func (m *Model) followTools(life context.Context) {
	var wanted []*definition.Tool
	for delay := firstRetry; life.Err() == nil; {
		s := m.opts.Palette.Snapshot()
		err := m.fill(life, s.ApprovedForAnyOwner())
		if err == nil {
			err = m.fill(life, wanted)
		}
		if err != nil {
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
	for batch := range slices.Chunk(m.lackingVectors(tools), batchSize) {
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
		if v := search.VectorFromBytes(parts); parts != nil && m.isCurrent(v) {
			tools[i].Vector.Store(v)
		}
	}
	return err
}

func (m *Model) create(life context.Context, tools []*definition.Tool) error {
	if len(tools) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(life, batchTimeout)
	defer cancel()
	texts := m.texts(tools)
	distinct := slices.Compact(slices.Sorted(slices.Values(texts))) // callers' own lists often have the same tools
	vectors, err := m.client.embed(ctx, distinct...)
	if errors.Is(err, errRefused) {
		vectors, err = m.embedSingly(ctx, distinct)
	}
	if err != nil {
		return err
	}
	byText := map[string][]byte{}
	for i, v := range vectors {
		if v != unreadable {
			byText[distinct[i]] = v.Bytes()
		}
	}
	if err := m.opts.Store.SaveVectors(life, m.opts.API.Model, byText); err != nil {
		m.warnOfStore(life, err)
	}
	for i, def := range tools {
		v := vectors[slices.Index(distinct, texts[i])]
		if v == unreadable {
			m.opts.Log.Warn("the embeddings model refuses a tool's text, so only words find it", "tool", def.Name)
		}
		def.Vector.Store(v)
	}
	return nil
}

// embedSingly keeps one text that the model refuses from holding up the rest. It shortens such a text until it fits.
func (m *Model) embedSingly(ctx context.Context, texts []string) ([]*search.Vector, error) {
	var vectors []*search.Vector
	for _, text := range texts {
		one, err := m.client.embed(ctx, text)
		for errors.Is(err, errRefused) {
			if _, err := m.client.embed(ctx, "tool"); err != nil { // then the text is not the cause
				return nil, err
			}
			if len(text) <= minText {
				one, err = []*search.Vector{unreadable}, nil
			} else {
				text = search.Clip(text, len(text)/2)
				one, err = m.client.embed(ctx, text)
			}
		}
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, one[0])
	}
	return vectors, nil
}

func (m *Model) warnOfStore(life context.Context, err error) {
	if life.Err() == nil {
		m.storeWarnings.Do(func() { m.opts.Log.Warn("vectors are not stored, so the next start makes them again", "error", err) })
	}
}
