package budget

import (
	"slices"
	"time"
)

// sharedPace has large chunks, because sending a cached tool list must be cheap. A client needs longer for each.
var sharedPace = pace{chunkBytes: 4 << 20, grace: 15 * time.Second}

// Shared accounts for bytes that many responses send without copying them. They count once, against the response that
// began first, and not at all while a cache has them anyway. The zero value is ready to use.
type Shared struct {
	// Budget.mu guards these.
	cached  bool
	bytes   int64
	readers []*hold
	payer   *hold
}

// SetCached says whether a cache has the bytes.
func (b *Budget) SetCached(s *Shared, cached bool) {
	b.change(s, func() { s.cached = cached })
}

// holdShared counts a response among the readers of s.
func (r *Response) holdShared(s *Shared, size int) (release func()) {
	r.budget.change(s, func() { s.bytes, s.readers = max(s.bytes, int64(size)), append(s.readers, &r.hold) })
	return func() {
		r.budget.change(s, func() {
			i := slices.Index(s.readers, &r.hold)
			s.readers = slices.Delete(s.readers, i, i+1)
		})
	}
}

// change applies an edit, and moves the charge to whoever must now bear it.
func (b *Budget) change(s *Shared, edit func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	oldPayer, oldBytes := s.payer, s.bytes
	edit()
	if s.payer = nil; !s.cached && len(s.readers) > 0 {
		s.payer = s.readers[0]
		b.addLocked(s.payer, s.bytes)
	}
	if oldPayer != nil {
		b.addLocked(oldPayer, -oldBytes)
	}
}
