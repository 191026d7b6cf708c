package upstream

import (
	"context"
	"sync"
	"time"
)

// A lister keeps one list current. Each list has its own, so that a slow one holds up no other.
type lister struct {
	asked signal
	mu    sync.Mutex
	next  *flight // the listing that has not begun yet
}

// request asks for a listing that begins after now.
func (l *lister) request() *flight {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.asked.raise()
	return l.next
}

func (l *lister) begin() *flight {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-l.asked:
	default:
	}
	begun := l.next
	l.next = newFlight()
	return begun
}

// listAll makes the first listing. A list that failed is nil, but the tools must not.
func (s *session) listAll(ctx context.Context) (lists [kindCount]*listing, err error) {
	if lists[tools], err = s.list(ctx, tools, 0); err != nil {
		return lists, listFailed(err)
	}
	var others sync.WaitGroup
	for k := range kindCount {
		if k != tools && !s.has(k.spec().capability) {
			lists[k] = &listing{listSpec: k.spec()}
			continue
		}
		s.listers[k] = &lister{asked: newSignal(), next: newFlight()}
		if k != tools {
			others.Go(func() { lists[k], _ = s.list(ctx, k, 0) }) // its failure is a warning
		}
	}
	others.Wait()
	return lists, context.Cause(s.ctx)
}

// refresh lists the given kinds again, and returns how the first went.
func (s *session) refresh(ctx context.Context, kinds ...kind) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	var flights []*flight
	for _, k := range kinds {
		if l := s.listers[k]; l != nil {
			flights = append(flights, l.request())
		}
	}
	for _, f := range flights[1:] {
		_ = f.wait(ctx) // its failure is a warning
	}
	if err := flights[0].wait(ctx); err != nil {
		return s.blame(err)
	}
	return nil
}

// keepListed lists again on request, on a notification, and now and then.
// publish gets nil for a failed listing, and reports whether anything changed.
func (s *session) keepListed(k kind, failed bool, publish func(*listing) bool) {
	l := s.listers[k]
	var (
		rest     time.Duration // notifications wait this long, so that a flood of them costs little
		idle     int           // listings in quick succession that changed nothing
		failures int
	)
	for {
		poll := s.timing.poll
		if failed {
			poll = doubled(s.timing.backoff, failures, poll)
			failures++
		} else {
			failures = 0
		}
		since := time.Now()
		if !s.awaitCause(k, rest, jitter(poll)) {
			return
		}
		if time.Since(since) > rest+100*time.Millisecond {
			idle = 0
		}
		begun := l.begin()
		g, err := s.list(s.ctx, k, s.timing.list)
		if failed, idle = err != nil, idle+1; publish(g) {
			idle = 0
		}
		begun.finish(err)
		rest = doubled(5*time.Millisecond, idle, s.timing.backoff)
	}
}

// awaitCause waits for a reason to list, and reports false if the session ends first.
func (s *session) awaitCause(k kind, rest, poll time.Duration) bool {
	var hinted signal
	rested, due, deaf := time.After(rest), time.After(poll), time.Tick(s.timing.deafPoll)
	for {
		select {
		case <-rested:
			hinted = s.hints[k]
			continue
		case <-deaf:
			if !s.deaf.Load() {
				continue
			}
		case <-hinted:
		case <-due:
		case <-s.listers[k].asked:
		case <-s.ctx.Done():
		}
		return s.ctx.Err() == nil
	}
}

func (l *link) hintAll() {
	for _, hint := range l.hints {
		hint.raise()
	}
}
