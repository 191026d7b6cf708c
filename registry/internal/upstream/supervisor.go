package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/toolrack/toolrack/registry/internal/config"
)

// A Supervisor keeps one server connected until it is closed.
// Its errors are masked sentences.
type Supervisor struct {
	*target
	stop    context.CancelFunc
	running sync.WaitGroup

	mu        sync.Mutex
	report    Report
	session   *session           // while connected or unresponsive
	try       *flight            // ends with the next verdict; nil if there will be none
	interrupt context.CancelFunc // ends the present round, and so begins the next
	resting   bool               // between tries: asleep, or backing off
	holds     int
	released  time.Time

	subscribing sync.Mutex
	subscribers map[string]int // by URI
}

// Start begins to supervise a server, and returns at once. One that is disabled
// or has a problem in its definition is only reported.
func Start(def config.Server, opts Options) *Supervisor { return start(def, opts, defaultTiming()) }

func start(def config.Server, opts Options, timing timing) *Supervisor {
	def.StartupTimeout = cmp.Or(def.StartupTimeout, time.Minute)
	def.CallTimeout = cmp.Or(def.CallTimeout, 5*time.Minute)
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	opts.Version = cmp.Or(opts.Version, "dev")
	opts.MaxMessageBytes = cmp.Or(opts.MaxMessageBytes, 32<<20)
	opts.MaxTools = cmp.Or(opts.MaxTools, 50_000)
	opts.MaxDepth = cmp.Or(opts.MaxDepth, defaultDepth)
	opts.MaxPages = cmp.Or(opts.MaxPages, 5_000)
	report := Report{State: Connecting, Transport: def.Transport, Catalog: cmp.Or(opts.Remembered, &Catalog{}), Stale: opts.Remembered != nil}
	opts.Remembered = nil // so that it can be freed once replaced

	ctx, stop := context.WithCancel(context.Background())
	s := &Supervisor{
		target: &target{def: def, opts: opts, timing: timing, log: newTrafficLog(def.Secrets)},
		stop:   stop, report: report, interrupt: func() {}, subscribers: map[string]int{},
	}
	s.log.others = opts.Mask
	s.warned = func() { s.update(func() {}) }
	switch p := def.Problem; {
	case def.Disabled:
		s.report.State, s.report.Tried = Disabled, true
	case p != nil:
		s.report.State, s.report.Tried = Failed, true
		s.report.Diagnosis = &Diagnosis{p.Code, s.log.mask(p.Message), s.log.mask(p.Hint)}
	default:
		s.try = newFlight()
		s.running.Go(func() { s.run(ctx) })
	}
	return s
}

// Report returns what is known now.
func (s *Supervisor) Report() Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.report
}

// Logs returns the recent log entries with a sequence number above after.
func (s *Supervisor) Logs(after int64) []LogEntry { return s.log.entries(after) }

// Close ends the connection and the server's processes, and waits until they are gone.
func (s *Supervisor) Close() {
	s.stop()
	s.running.Wait()
}

// Restart reconnects now, and returns how that try went.
func (s *Supervisor) Restart(ctx context.Context) error {
	var try *flight
	s.update(func() {
		s.interrupt()
		if try = s.try; s.session != nil {
			s.session = nil
			if s.report.State == Connected {
				s.report.State = Connecting
			}
		}
	})
	if try == nil {
		return s.Report().unavailable()
	}
	return s.outward(try.wait(ctx))
}

// Refresh lists again now. It wakes a sleeper, and cuts a failed server's backoff short.
func (s *Supervisor) Refresh(ctx context.Context) error {
	s.mu.Lock()
	try := s.try
	retry := s.resting && s.report.State != Sleeping && try != nil
	listsAnyway := s.resting && s.report.State == Sleeping
	if retry {
		s.resume()
	}
	s.mu.Unlock()
	if retry {
		if within(s.timing.grace, try.done) && try.err == nil {
			return nil
		}
		return s.Report().unavailable()
	}
	session, err := s.acquire(ctx)
	if err != nil {
		return s.outward(err)
	}
	defer s.release()
	if listsAnyway {
		return nil
	}
	return s.outward(session.refresh(ctx, tools, prompts, resources, templates))
}

// Hold wakes a sleeping server, which lists first, and keeps it awake until
// release is called. It never waits for a server that has failed.
func (s *Supervisor) Hold(ctx context.Context) (release func(), err error) {
	if _, err := s.acquire(ctx); err != nil {
		return nil, s.outward(err)
	}
	return sync.OnceFunc(s.release), nil
}

func (s *Supervisor) acquire(ctx context.Context) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holds++
	if try := s.try; s.report.State == Sleeping && try != nil {
		s.resume()
		s.mu.Unlock()
		err := try.wait(ctx)
		s.mu.Lock()
		if err != nil {
			s.holds--
			return nil, err
		}
	}
	if s.session == nil || s.report.State != Connected {
		s.holds--
		return nil, s.report.unavailable()
	}
	return s.session, nil
}

func (s *Supervisor) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holds--
	s.released = time.Now()
}

// resume ends a rest, and leaves a try that is under way alone. The caller holds mu.
func (s *Supervisor) resume() {
	if s.resting {
		s.resting = false
		s.interrupt()
	}
}

func (r Report) unavailable() error {
	switch {
	case r.Diagnosis != nil:
		return unsent(errors.New(r.Diagnosis.Message))
	case r.State == Connected, r.State == Sleeping:
		return unsent(errClosed)
	}
	return unsent(fmt.Errorf("the server is %s", r.State))
}

// update runs change under the lock, and then announces what it did to the report.
func (s *Supervisor) update(change func()) {
	s.mu.Lock()
	before := s.report
	change()
	if s.session != nil {
		s.report.Warnings = s.session.currentWarnings()
	}
	after := s.report
	s.mu.Unlock()
	if before.Catalog == after.Catalog && reflect.DeepEqual(before, after) {
		return
	}
	s.record(before, after)
	if s.opts.Changed != nil {
		s.opts.Changed()
	}
}

// record logs a change of state, but not the same failure twice.
func (s *Supervisor) record(before, after Report) {
	if before.State != after.State {
		s.log.note("The state is now " + after.State + ".")
	}
	switch d := after.Diagnosis; {
	case d != nil && (before.Diagnosis == nil || before.Diagnosis.Code != d.Code):
		s.opts.Log.Warn("server "+after.State, "server", s.def.Name, "code", d.Code, "message", d.Message)
	case d == nil && before.Diagnosis != nil:
		s.opts.Log.Info("server recovered", "server", s.def.Name)
	case before.State != after.State:
		s.opts.Log.Debug("server "+after.State, "server", s.def.Name, "tools", len(after.Catalog.Tools))
	}
}
