package upstream

import (
	"context"
	"errors"
	"fmt"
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

type request struct {
	method  string
	params  []byte      // members, without braces
	header  http.Header // for a modern HTTP server
	timeout time.Duration
	work    bool              // the server may be busy with it for long, and may report progress
	quiet   bool              // not logged
	onEvent func(json string) // gets the params of each notification about it, on the caller's goroutine
}

type pending struct {
	request
	done     chan answer
	events   chan string
	timer    *time.Timer
	deadline time.Time
	refused  atomic.Bool // the server asked for input meanwhile
}

type answer struct {
	result string // unchecked JSON
	err    error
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

// call sends a request, once, and returns its unchecked result.
func (l *link) call(ctx context.Context, r request) (string, error) {
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	p := &pending{request: r, done: make(chan answer, 1)}
	if r.onEvent != nil {
		p.events = make(chan string, 256)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if r.timeout > 0 {
		p.deadline = time.Now().Add(callTimeoutCap * r.timeout)
		p.timer = time.AfterFunc(r.timeout, func() { cancel(ErrTimeout) })
		defer p.timer.Stop()
	}
	id := l.register(p)
	defer l.take(id)

	a := answer{err: l.send(ctx, outgoing{id, r.method, l.encode(id, r), r.header}, r.quiet)}
	if a.err == nil {
		a = l.await(ctx, p)
	}
	if a.err != nil && ctx.Err() != nil {
		if !errors.Is(a.err, ErrUnavailable) {
			l.abandon(id, r)
		}
		a.err = p.interrupted(ctx)
	}
	if a.err != nil && p.refused.Load() {
		a.err = fmt.Errorf("%s; then %w", inputRefused, a.err)
	}
	return a.result, a.err
}

func (l *link) await(ctx context.Context, p *pending) answer {
	var a answer
	for waiting := true; waiting; {
		select {
		case event := <-p.events:
			p.onEvent(event)
		case a = <-p.done:
			waiting = false
		case <-ctx.Done():
			return answer{err: ctx.Err()}
		case <-l.ctx.Done():
			if len(p.done) == 0 {
				return answer{err: context.Cause(l.ctx)}
			}
		}
	}
	for len(p.events) > 0 {
		p.onEvent(<-p.events)
	}
	return a
}

func (p *pending) interrupted(ctx context.Context) error {
	switch {
	case !errors.Is(context.Cause(ctx), ErrTimeout):
		return ctx.Err()
	case time.Now().Before(p.deadline) || !p.work:
		return reword(ErrTimeout, fmt.Sprintf("the server did not answer within %v", p.timeout))
	}
	return reword(ErrTimeout, fmt.Sprintf("the server reported progress but did not finish within %v (%d times callTimeout)",
		callTimeoutCap*p.timeout, callTimeoutCap))
}

// abandon tells the server to stop work on a request.
func (l *link) abandon(id int64, r request) {
	if _, overHTTP := l.wire.(*streamable); overHTTP && l.modern() || !r.work && r.method != methodListen {
		return // hanging up has told it, or there is nothing to stop
	}
	l.spawn(func() {
		ctx, cancel := context.WithTimeout(l.ctx, l.timing.stall)
		defer cancel()
		const method = "notifications/cancelled"
		body := l.encode(0, request{method: method, params: fmt.Appendf(nil, `"requestId":%d`, id)})
		_ = l.send(ctx, outgoing{method: method, body: body}, false) // a server that misses it only does needless work
	})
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

func (l *link) register(p *pending) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastID++
	l.pending[l.lastID] = p
	return l.lastID
}

// waiting returns the request with this id, or nil once it is answered or given up.
func (l *link) waiting(id int64) *pending {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.pending[id]
}

func (l *link) take(id int64) *pending {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.pending[id]
	delete(l.pending, id)
	return p
}

// reject fails a request, unless it has been answered.
func (l *link) reject(id int64, err error) {
	if p := l.take(id); p != nil {
		p.done <- answer{err: err}
	}
}

// working returns the ids of the calls in flight.
func (l *link) working() (ids []int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, p := range l.pending {
		if p.work {
			ids = append(ids, id)
		}
	}
	return ids
}

// blame prefers the reason why the link ended to an error that only follows from it.
func (l *link) blame(err error) error {
	if l.ctx.Err() == nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	return context.Cause(l.ctx)
}
