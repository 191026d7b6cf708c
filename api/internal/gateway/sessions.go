package gateway

import (
	"sync"
	"time"

	"github.com/toolrack/toolrack/api/internal/auth"
	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/private"
)

const (
	maxSessions       = 4096
	maxCallerSessions = 256
	sessionIdleTime   = private.MaxSessionIdle
)

var (
	errSessionEnded  = reply.Errorf(errcode.NotFound, "The session has ended. Initialize a new one.")
	errOthersSession = reply.Errorf(errcode.Forbidden, "The session belongs to another caller.")
)

// sessions is the table of the sessions that accept requests. It bounds their number, and ends idle ones.
type sessions struct {
	mu   sync.Mutex
	byID map[string]*session
}

// usage is the table's record of one session, guarded by sessions.mu.
type usage struct {
	open         int // HTTP requests
	httpRequests sync.WaitGroup
	lastUsed     time.Time
	idle         *time.Timer // ends the session; stopped while a request is open
	ending       bool        // the session ends with its last open request
}

// add admits a session, with its first HTTP request open. Many clients never end their sessions,
// so at a limit the longest idle one is ended to make room.
func (t *sessions) add(s *session) (admitted, evicted *session, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if same := t.byID[s.id]; same != nil && same.ctx.Err() == nil {
		same.begin()
		return same, nil, nil
	}
	var all, own []*session
	for _, other := range t.byID {
		if all = append(all, other); other.account.name == s.account.name {
			own = append(own, other)
		}
	}
	if len(own) >= maxCallerSessions {
		if evicted = t.evictOneOf(own); evicted == nil {
			return nil, nil, reply.Errorf(errcode.TooManyCalls, "This caller has %d sessions in use, which is the limit.", maxCallerSessions)
		}
	} else if len(all) >= maxSessions {
		if evicted = t.evictOneOf(all); evicted == nil {
			return nil, nil, reply.Errorf(errcode.TooManyCalls, "The gateway has %d sessions in use, which is the limit.", maxSessions)
		}
	}
	s.idle = time.AfterFunc(sessionIdleTime, s.end)
	s.begin()
	t.byID[s.id] = s
	return s, evicted, nil
}

func (t *sessions) evictOneOf(candidates []*session) (oldest *session) {
	for _, s := range candidates {
		if s.open == 0 && (oldest == nil || s.lastUsed.Before(oldest.lastUsed)) {
			oldest = s
		}
	}
	if oldest != nil {
		delete(t.byID, oldest.id)
		oldest.end()
	}
	return oldest
}

// enter finds a session and counts an HTTP request as open in it. Call leave afterwards.
// It returns nil if this process does not have the session.
func (t *sessions) enter(id string, who auth.Identity) (*session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.byID[id]
	if s == nil || s.ctx.Err() != nil {
		return nil, nil
	}
	if !s.account.admits(who) {
		return nil, errOthersSession
	}
	s.begin()
	return s, nil
}

func (u *usage) begin() {
	u.open++
	u.httpRequests.Add(1)
	u.idle.Stop()
}

func (t *sessions) leave(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.lastUsed = time.Now()
	if s.open--; s.open == 0 && s.ending {
		s.end()
	} else if s.open == 0 {
		s.idle.Reset(sessionIdleTime)
	}
	s.httpRequests.Done()
}

// endOnceIdle ends a session as soon as it has no open request.
func (t *sessions) endOnceIdle(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.ending = true; s.open == 0 {
		s.end()
	}
}

func (t *sessions) remove(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID[s.id] == s { // or else it has been restored meanwhile
		delete(t.byID, s.id)
	}
}
