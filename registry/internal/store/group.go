package store

import (
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	sqlitedriver "modernc.org/sqlite"
)

// This file is group commit. A commit costs several times as much as a call's row, so whoever gets the writer also
// writes for the calls that are waiting for it. Each of them still returns only when its own write is committed.

// maxGroup keeps a transaction short.
const maxGroup = 32

// A callWrite records the start of a call with insertCallSQL, or its end with updateCallSQL.
type callWrite struct {
	start bool
	args  []any
	stamp func() // if set, it runs just before the write, under Store.starting

	done    chan struct{} // closed when the fields below are set
	result  int64         // the id of a start's row, or the number of rows that an end changed
	grouped bool
	err     error
}

// writeQueue has the writes that nobody has begun yet, oldest first.
type writeQueue struct {
	sync.Mutex
	waiting []*callWrite
}

func (q *writeQueue) add(w *callWrite) {
	q.Lock()
	defer q.Unlock()
	q.waiting = append(q.waiting, w)
}

// take removes a group that has w, and the oldest of the others. It returns nil if w is in another group already.
func (q *writeQueue) take(w *callWrite, others int) []*callWrite {
	q.Lock()
	defer q.Unlock()
	at := slices.Index(q.waiting, w)
	if at < 0 {
		return nil
	}
	q.waiting = slices.Delete(q.waiting, at, at+1)
	others = min(others, len(q.waiting))
	group := append(append(make([]*callWrite, 0, 1+others), w), q.waiting[:others]...)
	q.waiting = slices.Delete(q.waiting, 0, others)
	return group
}

// writeCall returns the result of w when it is committed.
func (s *Store) writeCall(w *callWrite) (int64, error) {
	s.writeWithOthers(w)
	if w.grouped && isRefusal(w.err) { // another write of the group may be at fault, so try alone
		if err := s.db.acquireWriter(); err != nil {
			return 0, err
		}
		defer s.db.releaseWriter()
		w.done = make(chan struct{})
		s.commit([]*callWrite{w})
	}
	return w.result, w.err
}

// writeWithOthers waits until w is done, and writes a group itself if it gets the writer first.
func (s *Store) writeWithOthers(w *callWrite) {
	w.done = make(chan struct{})
	s.writes.add(w)
	if s.recorder.openCalls() > 1 {
		runtime.Gosched() // lets the calls that are ready to run join this group
	}
	switch acquired, err := s.db.acquireWriterUnless(w.done); {
	case acquired:
		s.lead(w)
	case err != nil && s.writes.take(w, 0) != nil:
		w.err = err
		return
	}
	<-w.done
}

// lead writes the group of w, and releases the writer.
func (s *Store) lead(w *callWrite) {
	defer s.db.releaseWriter()
	if group := s.writes.take(w, maxGroup-1); group != nil {
		s.commit(group)
	}
}

// commit writes all of a group or none of it. The caller holds a writer slot.
func (s *Store) commit(group []*callWrite) {
	err := ErrUnavailable // what the others get if this goroutine panics
	defer func() {
		for _, w := range group {
			w.err, w.grouped = err, len(group) > 1
			close(w.done)
		}
	}()
	s.starting.RLock()
	defer s.starting.RUnlock()
	for _, w := range group {
		if w.stamp != nil {
			w.stamp()
		}
	}
	err = s.db.checkedWrite(func() error { return unavailable(s.db.writeCalls(group)) })
}

// isRefusal reports whether the database answered, and rolled the transaction back. After any other failure a second
// try would only wait again, and might record a call twice.
func isRefusal(err error) bool {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.SeverityUnlocalized == "ERROR"
	}
	_, fromSQLite := errors.AsType[*sqlitedriver.Error](err)
	return fromSQLite && !isBusy(err)
}
