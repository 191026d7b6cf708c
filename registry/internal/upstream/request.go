package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"
)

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
