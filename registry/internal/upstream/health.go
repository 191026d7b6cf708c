package upstream

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"
)

// Counted in health checks that go unanswered in a row.
const (
	missesToReport = 2
	missesToEnd    = 5
)

// watchHealth checks on a server that has been silent, and ends the session if
// it stays so. report gets nil when the server answers again.
func (s *session) watchHealth(report func(*fault)) {
	// The cheap check comes first. The other is a second opinion, for a server that ignores it.
	methods := []string{"ping", tools.spec().method}
	if s.modern() {
		methods[0] = methodDiscover
	}
	for {
		silence := time.Since(s.born) - time.Duration(s.heard.Load())
		if silence >= s.timing.quiet {
			s.examine(methods, report)
		} else {
			pause(s.ctx, s.timing.quiet-silence)
		}
		if s.ctx.Err() != nil {
			return
		}
	}
}

// examine returns once the server has been heard from, or the session has ended.
func (s *session) examine(methods []string, report func(*fault)) {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	// Later calls are no excuse: a server that works in order answers the check before them.
	excuses, heard := s.working(), s.heard.Load()
	answered := make(chan string, 1)
	for misses := 0; ; {
		method := methods[misses%2]
		s.spawn(func() { s.check(ctx, method, answered) })
		busy := s.busyWith(excuses)
		select {
		case <-ctx.Done():
			return
		case by := <-answered:
			if by != methods[0] {
				slices.Reverse(methods)
			}
		case <-time.After(s.timing.answer):
		}
		switch {
		case s.heard.Load() != heard:
			if misses >= missesToReport {
				report(nil)
			}
			return
		case busy:
			continue
		}
		switch misses++; misses {
		case missesToReport:
			report(hung(missesToReport * s.timing.answer))
		case missesToEnd:
			s.end(hung(missesToReport * s.timing.answer))
		}
	}
}

// check counts any answer as life, even an error, unless it may be a proxy's.
func (s *session) check(ctx context.Context, method string, answered chan<- string) {
	_, err := s.call(ctx, request{method: method, timeout: missesToEnd * s.timing.answer, quiet: true})
	_, remote := errors.AsType[*RemoteError](err)
	status := httpStatus(err)
	if err == nil || remote && status <= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusBadRequest {
		s.hear()
		select {
		case answered <- method:
		default:
		}
	}
}

// busyWith reports whether the server may be too busy with one of these calls to answer.
func (s *session) busyWith(calls []int64) bool {
	if !slices.ContainsFunc(calls, func(id int64) bool { return s.waiting(id) != nil }) {
		return false
	}
	c, local := s.wire.(*child)
	return !local || !suspended(c.pid)
}
