package registry

import (
	"cmp"
	"context"
	"sync"
)

// inFlight counts the running requests of each caller.
type inFlight struct {
	mu       sync.Mutex
	byCaller map[string]int
	draining bool
	all      sync.WaitGroup
}

func (f *inFlight) add(caller string, limit int) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.draining {
		return errClosed()
	}
	if f.byCaller[caller] >= limit {
		return errorf(codeTooManyCalls, "The limit is %d calls in flight per caller. Wait for one to finish.", limit)
	}
	if f.byCaller == nil {
		f.byCaller = map[string]int{}
	}
	f.byCaller[caller]++
	f.all.Add(1)
	return nil
}

func (f *inFlight) done(caller string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byCaller[caller]--; f.byCaller[caller] == 0 {
		delete(f.byCaller, caller)
	}
	f.all.Done()
}

// drain refuses new requests, and waits for the running ones.
func (f *inFlight) drain() {
	f.mu.Lock()
	f.draining = true
	f.mu.Unlock()
	f.all.Wait()
}

// enter admits one request of a caller. Its context also ends when the registry closes.
func (r *Registry) enter(ctx context.Context, caller Caller) (_ context.Context, leave func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, r.failure(err)
	}
	if err := r.inFlight.add(caller.name(), r.opts.Limits.CallsInFlight); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(r.life, cancel)
	return ctx, func() {
		stop()
		cancel()
		r.inFlight.done(caller.name())
	}, nil
}

func (c Caller) name() string { return cmp.Or(c.Name, "local") }
