package gateway

import (
	"context"
	"iter"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/tidwall/gjson"
)

const (
	maxKeptStreams = 1024
	maxKeptBytes   = 8 << 20
)

// keptAnswers is an [mcp.EventStore] of the latest answers in sessions, for clients whose connection broke.
// It keeps only results. Progress goes stale, notices wait for a stream by themselves,
// and the TypeScript SDK resumes after every error that it has received.
type keptAnswers struct {
	mu       sync.Mutex
	byStream *simplelru.LRU[streamID, [][]byte]
	bytes    int
}

type streamID struct{ session, stream string }

func newKeptAnswers() *keptAnswers {
	k := &keptAnswers{}
	k.byStream, _ = simplelru.NewLRU(maxKeptStreams, func(_ streamID, answers [][]byte) { // fails only for a size below 1
		for _, answer := range answers {
			k.bytes -= len(answer)
		}
	})
	return k
}

func (*keptAnswers) Open(context.Context, string, string) error { return nil }

func (k *keptAnswers) Append(_ context.Context, session, stream string, message []byte) error {
	if len(message) > maxKeptBytes || !gjson.GetBytes(message, "result").Exists() {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	earlier, _ := k.byStream.Peek(streamID{session, stream}) // of a batch
	k.byStream.Add(streamID{session, stream}, append(earlier, message))
	for k.bytes += len(message); k.bytes > maxKeptBytes; {
		k.byStream.RemoveOldest()
	}
	return nil
}

func (k *keptAnswers) After(_ context.Context, session, stream string, _ int) iter.Seq2[[]byte, error] {
	k.mu.Lock()
	defer k.mu.Unlock()
	answers, _ := k.byStream.Peek(streamID{session, stream})
	return func(yield func([]byte, error) bool) {
		for _, answer := range answers {
			if !yield(answer, nil) {
				return
			}
		}
	}
}

func (k *keptAnswers) SessionClosed(_ context.Context, session string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, id := range k.byStream.Keys() {
		if id.session == session {
			k.byStream.Remove(id)
		}
	}
	return nil
}
