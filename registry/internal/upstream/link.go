package upstream

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// A wire moves messages. It hands those that arrive to its link's receive, and
// ends the link when it breaks.
type wire interface {
	// send returns an ErrUnavailable if the server cannot have acted on the message.
	send(ctx context.Context, m outgoing) error
	close()
}

type outgoing struct {
	id     int64 // 0 if no answer is due
	method string
	body   []byte
	header http.Header
}

// A link is one JSON-RPC connection. It owns every goroutine that serves it.
type link struct {
	*target
	ctx  context.Context // ends with the link; the cause says why
	end  context.CancelCauseFunc
	wire wire

	version  atomic.Value           // string: the protocol version in force
	meta     atomic.Pointer[string] // members of _meta that a modern request carries
	born     time.Time
	heard    atomic.Int64 // when the server last answered anything, since born
	stray    atomic.Bool  // an answer came after its request was given up
	requests chan message // from the server, for the SDK to answer
	hints    [kindCount]signal
	renewed  signal // the server forgot the session, and a new one was made

	mu       sync.Mutex
	lastID   int64
	pending  map[int64]*pending
	warnings map[string]string // by topic
	closing  bool
	tasks    sync.WaitGroup
}

func newLink(t *target) *link {
	l := &link{
		target: t, born: time.Now(), requests: make(chan message, 64), renewed: newSignal(),
		pending: map[int64]*pending{}, warnings: map[string]string{},
	}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	l.version.Store("")
	for k := range l.hints {
		l.hints[k] = newSignal()
	}
	return l
}

func (l *link) protocol() string { return l.version.Load().(string) }
func (l *link) modern() bool     { return l.protocol() >= firstModernVersion }

// spawn runs f in the background, unless the link is closing.
func (l *link) spawn(f func()) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closing {
		l.tasks.Go(f)
	}
	return !l.closing
}

func (l *link) close() {
	l.end(errClosed)
	l.mu.Lock()
	l.closing = true
	l.mu.Unlock()
	if l.wire != nil {
		l.wire.close()
	}
	l.tasks.Wait()
}

// warn sets the warning on a topic, or clears it if text is "".
func (l *link) warn(topic, text string) {
	l.mu.Lock()
	changed := l.warnings[topic] != text
	l.warnings[topic] = text
	l.mu.Unlock()
	if changed {
		l.warned()
	}
}

func (l *link) currentWarnings() (texts []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, topic := range slices.Sorted(maps.Keys(l.warnings)) {
		if text := l.warnings[topic]; text != "" {
			texts = append(texts, l.log.mask(text))
		}
	}
	return texts
}

func (l *link) send(ctx context.Context, m outgoing, quiet bool) error {
	if l.ctx.Err() != nil {
		return unsent(context.Cause(l.ctx))
	}
	if !quiet {
		l.log.add(streamSent, m.body)
	}
	return l.wire.send(ctx, m)
}

// encode writes a request, or a notification if id is 0.
func (l *link) encode(id int64, r request) []byte {
	var meta []byte
	if modern := l.meta.Load(); modern != nil {
		meta = []byte(*modern)
	}
	b := append(make([]byte, 0, len(r.params)+len(meta)+160), `{"jsonrpc":"2.0",`...)
	if id != 0 {
		b = append(strconv.AppendInt(append(b, `"id":`...), id, 10), ',')
	}
	b = append(append(append(b, `"method":"`...), r.method...), `","params":{`...)
	b = append(b, r.params...)
	if r.work { // always asked for, since progress puts off the time-out
		meta = strconv.AppendInt(append(separate(meta), `"progressToken":`...), id, 10)
	}
	if meta != nil {
		b = append(append(append(separate(b), `"_meta":{`...), meta...), '}')
	}
	return append(b, "}}"...)
}

// separate adds a comma, unless the next member is an object's first.
func separate(b []byte) []byte {
	if len(b) == 0 || b[len(b)-1] == '{' {
		return b
	}
	return append(b, ',')
}

// blame prefers the reason why the link ended to an error that only follows from it.
func (l *link) blame(err error) error {
	if l.ctx.Err() == nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	return context.Cause(l.ctx)
}
