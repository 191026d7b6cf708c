package upstream

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"
)

// run goes round until ctx ends. A round is one try, the session that it may
// yield, and the rest that follows.
func (s *Supervisor) run(ctx context.Context) {
	if s.opts.After != nil {
		<-s.opts.After
	}
	var past history
	for ctx.Err() == nil {
		round, interrupt := context.WithCancel(ctx)
		s.mu.Lock()
		s.interrupt, s.resting = interrupt, false
		s.mu.Unlock()
		s.round(round, &past)
		interrupt()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.try.finish(unsent(errClosed))
	s.try, s.session = nil, nil
}

// history counts what has gone wrong in a row.
type history struct{ failures, timeouts int }

func (s *Supervisor) round(ctx context.Context, past *history) {
	session, err := s.attempt(ctx, past)
	if err == nil {
		past.timeouts = 0
		began := time.Now()
		if err = s.serve(ctx, session); time.Since(began) > s.timing.stable || err == nil {
			past.failures = 0
		}
	}
	backoff := time.After(jitter(doubled(s.timing.backoff, past.failures, s.timing.maxBackoff)))
	if err != nil {
		past.failures++
		s.fail(ctx, diagnose(err), true) // before closing, which takes a while
	} else {
		backoff = nil // asleep
	}
	if session != nil {
		session.close()
	}
	select {
	case <-backoff:
	case <-ctx.Done():
	}
}

// attempt connects and lists. Past the start-up time-out the server is reported
// as failed, but the attempt goes on for a while, and longer each time, so that
// a slow server still gets in. A session that is returned must be closed.
func (s *Supervisor) attempt(round context.Context, past *history) (*session, error) {
	logged := s.log.last()
	tooSlow := func() *fault { return slowStart(s.def.StartupTimeout, s.log.tellingOutput(logged)) }
	ctx, cancel := context.WithTimeout(round, s.def.StartupTimeout+doubled(s.timing.late, past.timeouts, 30*s.timing.late))
	defer cancel()
	reported := make(chan struct{})
	timer := time.AfterFunc(s.def.StartupTimeout, func() {
		defer close(reported)
		s.fail(round, tooSlow(), false)
	})

	var lists [kindCount]*listing
	session, err := s.connect(ctx)
	if err == nil {
		session.watchLists()
		lists, err = session.listAll(ctx)
	}
	if !timer.Stop() {
		<-reported
	}
	if err != nil && ctx.Err() != nil {
		past.timeouts++
		err = tooSlow()
	}
	if err == nil {
		s.adopt(round, session, lists)
	}
	return session, err
}

// settle gives a verdict to those who wait for one, unless the round has been
// interrupted: they then wait for the next.
func (s *Supervisor) settle(round context.Context, err error, change func()) {
	var try *flight
	s.update(func() {
		if round.Err() == nil {
			change()
			s.report.Tried = true
			try, s.try = s.try, newFlight()
		}
	})
	if try != nil {
		try.finish(err)
	}
}

func (s *Supervisor) fail(round context.Context, f *fault, over bool) {
	s.settle(round, unsent(f), func() {
		s.log.note(f.Message)
		s.session, s.resting = nil, over
		s.report.State, s.report.Diagnosis = f.state, s.masked(f)
	})
}

func (s *Supervisor) masked(f *fault) *Diagnosis {
	return &Diagnosis{f.Code, s.log.mask(f.Message), f.Hint}
}

// adopt makes a session the present one, and sets it to keep the report current.
func (s *Supervisor) adopt(round context.Context, session *session, lists [kindCount]*listing) {
	s.settle(round, nil, func() {
		r := &s.report
		if r.Listed && r.State != Sleeping {
			r.Restarts++
		}
		for k, g := range lists {
			r.Catalog = r.Catalog.with(kind(k), g)
		}
		r.State, r.Diagnosis, r.Listed, r.Stale = Connected, nil, true, false
		r.Partial = lists[tools].stopped != nil
		r.Transport, r.ProtocolVersion = session.transport, session.protocol()
		s.session, s.released = session, time.Now()
	})
	for k := range kindCount {
		if failed := lists[k] == nil; session.listers[k] != nil {
			session.spawn(func() { session.keepListed(k, failed, func(g *listing) bool { return s.relisted(session, k, g) }) })
		}
	}
	session.spawn(func() { session.watchHealth(func(f *fault) { s.examined(session, f) }) })
	session.spawn(func() { s.keepSubscribed(session) })
}

func (s *Supervisor) relisted(session *session, k kind, g *listing) (changed bool) {
	s.update(func() {
		if s.session != session || session.ctx.Err() != nil {
			return
		}
		next := s.report.Catalog.with(k, g)
		s.report.Catalog, changed = next, next != s.report.Catalog
		if k == tools {
			s.report.Stale, s.report.Partial = g == nil, g == nil || g.stopped != nil
		}
	})
	return changed
}

func (s *Supervisor) examined(session *session, f *fault) {
	s.update(func() {
		switch {
		case s.session != session:
		case f != nil:
			s.report.State, s.report.Diagnosis = f.state, s.masked(f)
		default:
			s.report.State, s.report.Diagnosis = Connected, nil
			session.hintAll()
		}
	})
}

// with returns the catalogue with one list replaced: c itself, if that changes nothing.
func (c *Catalog) with(k kind, g *listing) *Catalog {
	same := func(entries []json.RawMessage) bool {
		return slices.EqualFunc(*c.list(k), entries, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
	}
	if g == nil || same(g.entries) {
		return c
	}
	next := *c
	if *next.list(k) = g.over(*c.list(k)); same(*next.list(k)) {
		return c
	}
	return &next
}

// serve waits until the session fails or the round ends. It returns nil if the server was put to sleep.
func (s *Supervisor) serve(round context.Context, session *session) error {
	for wait := s.def.IdleTimeout; ; {
		var idle <-chan time.Time
		if s.def.IdleTimeout > 0 {
			idle = time.After(wait)
		}
		select {
		case <-round.Done():
			return nil
		case <-session.ctx.Done():
			return context.Cause(session.ctx)
		case <-idle:
		}
		s.update(func() {
			if wait = s.def.IdleTimeout; s.holds > 0 || s.session != session || s.report.State != Connected {
				return
			}
			if wait -= time.Since(s.released); wait <= 0 {
				s.session, s.resting, s.report.State = nil, true, Sleeping
			}
		})
		if wait <= 0 {
			return nil
		}
	}
}
