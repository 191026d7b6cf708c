package gateway

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/api/internal/auth"
	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/registry"
)

const (
	maxSavedBytes = 64 << 10
	// refreshTimeout bounds the check that each request makes, so that a store that hangs does not hold up lists.
	refreshTimeout = time.Second
	// trustTime is how long a reading of the store serves a session's next POSTs. Whoever changes what they depend on
	// waits as long before it answers, so a client never meets the old state on another replica.
	trustTime = 50 * time.Millisecond
)

// A savedSession is what the store keeps of a session, so that any process can serve it. The tags must not change.
type savedSession struct {
	Edits int `json:"edits"` // tells the newer of two copies

	Caller     string `json:"caller"`
	Profile    string `json:"profile,omitempty"`
	Scope      string `json:"scope"`
	ConfinedTo string `json:"confined_to,omitempty"`

	Version      string          `json:"version,omitempty"`
	Capabilities json.RawMessage `json:"capabilities,omitempty"`
	Server       string          `json:"server,omitempty"`
	Search       bool            `json:"search,omitempty"`
	MaxName      int             `json:"max_name,omitempty"`
	Agent        savedAgent      `json:"agent"`

	Listed        digests  `json:"listed"` // the lists as the client last fetched them, or as they were when it arrived
	LogLevel      string   `json:"log_level,omitempty"`
	Subscriptions []string `json:"subscriptions,omitempty"`
	RootsChange   string   `json:"roots_change,omitempty"`
}

type savedAgent struct {
	ID      string        `json:"id"`
	Owner   string        `json:"owner"`
	Named   bool          `json:"named,omitempty"`
	Host    string        `json:"host,omitempty"`
	Title   string        `json:"title,omitempty"`
	Include []string      `json:"include,omitempty"`
	TTL     time.Duration `json:"ttl,omitempty"`
}

func (s *savedSession) account() account {
	scope, err := auth.ParseScope(s.Scope)
	if err != nil {
		scope = auth.Admin + 1 // a scope of a later version, which no token here has
	}
	return account{s.Caller, s.Profile, scope, s.ConfinedTo}
}

// saving is a session's copy of what the store has of it.
type saving struct {
	// movedHere is set when another process has served the session, until a stream of notifications opens here.
	movedHere atomic.Bool
	// unannounced is set when the session is restored, until the client has been told whether its lists have changed.
	unannounced atomic.Bool

	mu       sync.Mutex
	saved    *savedSession // nil before initialize; replaced, never modified
	stored   bool          // false while the store has not taken it
	readAt   time.Time     // when the last reading that found it began
	renewing bool          // a POST has begun a new reading
}

// needsReading reports whether a POST must read the store. Once half of trustTime has passed, one POST renews the
// reading while the others still use the old one.
func (s *saving) needsReading() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if age := time.Since(s.readAt); age < trustTime/2 || age < trustTime && s.renewing {
		return false
	}
	s.renewing = true
	return true
}

func (s *saving) current() (saved *savedSession, stored bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.saved, s.stored
}

var errSessionStore = reply.Errorf(errcode.StoreUnavailable, "The store, which keeps the sessions, is unavailable. Try again.")

// storeWorks reports whether it is worth using the store for something that a session can do without.
func (g *Gateway) storeWorks() bool {
	return g.registry.Snapshot().StoreError(registry.Caller{}) == ""
}

// save stores a session that has just been initialized. If that fails, the session lives in this process until it succeeds.
func (s *session) save(ctx context.Context, capabilities jsontree.Raw, lists digests) {
	a := s.agent
	saved := &savedSession{
		Caller: s.account.name, Profile: s.account.profile, Scope: s.account.scope.String(), ConfinedTo: s.account.confinedTo,
		Version: s.fixedVersion(), Capabilities: slices.Clone(json.RawMessage(capabilities)), Listed: lists,
		Server: s.selection.server, Search: s.selection.search, MaxName: s.selection.maxName,
		Agent: savedAgent{a.owner.Agent, a.owner.Name, a.named, a.spec.Host, a.spec.Title, a.spec.Include, a.spec.TTL},
	}
	if len(jsontree.MustMarshal(saved)) > maxSavedBytes {
		return
	}
	s.saving.mu.Lock()
	s.saving.saved = saved
	s.saving.mu.Unlock()
	s.refresh(ctx)
}

// load returns nil if the store has no such session.
func (g *Gateway) load(ctx context.Context, id string) (saved *savedSession, err error) {
	state, err := g.store.UseSession(ctx, id)
	if err != nil {
		return nil, errSessionStore
	}
	if state != nil {
		err = json.Unmarshal(state, &saved)
	}
	return saved, err
}

// refresh brings the session and the store into step, as far as the store works. It ends a session that another replica has ended.
func (s *session) refresh(ctx context.Context) {
	saved, stored := s.saving.current()
	if saved == nil || !s.gateway.storeWorks() {
		return
	}
	if !stored {
		s.saving.mu.Lock()
		defer s.saving.mu.Unlock()
		s.saving.stored = s.saving.stored || s.gateway.store.AddSession(ctx, s.id, jsontree.MustMarshal(s.saving.saved)) == nil
		return
	}
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	began := time.Now()
	latest, err := s.gateway.load(ctx, s.id)
	if latest == nil {
		if err == nil {
			s.end()
		}
		return
	}
	if s.adopt(latest) {
		s.saving.movedHere.Store(true)
	}
	s.saving.mu.Lock()
	defer s.saving.mu.Unlock()
	s.saving.readAt, s.saving.renewing = began, false
}

// adopt takes a copy from the store, and reports whether it was newer than the session's.
func (s *session) adopt(latest *savedSession) bool {
	s.saving.mu.Lock()
	before := s.saving.saved
	newer := latest.Edits > before.Edits
	if newer {
		s.saving.saved = latest
		if latest.LogLevel != before.LogLevel {
			s.logLevel.Store(latest.LogLevel)
		}
		if latest.RootsChange != before.RootsChange {
			s.rootsChange.Store(latest.RootsChange)
		}
	}
	s.saving.mu.Unlock()
	for _, uri := range before.Subscriptions {
		if newer && !slices.Contains(latest.Subscriptions, uri) {
			s.subscriptions.remove(uri)
		}
	}
	return newer
}

// edit changes what is saved of a client's session. If the store fails or the session outgrows its limit, the change
// lasts only in this process.
func (c *client) edit(ctx context.Context, change func(*savedSession)) {
	if c.modern() || !c.gateway.storeWorks() {
		return
	}
	if _, stored := c.session.saving.current(); !stored {
		return
	}
	var edited *savedSession
	err := c.gateway.store.EditSession(ctx, c.session.id, func(state []byte) []byte {
		var saved savedSession
		if json.Unmarshal(state, &saved) != nil {
			return state
		}
		saved.Edits++
		change(&saved)
		if next := jsontree.MustMarshal(saved); len(next) <= maxSavedBytes {
			edited, state = &saved, next
		}
		return state
	})
	if err == nil && edited != nil {
		c.session.adopt(edited)
	}
}

// editEverywhere is edit for what the client's next call depends on, whichever replica takes it.
func (c *client) editEverywhere(ctx context.Context, change func(*savedSession)) {
	c.edit(ctx, change)
	time.Sleep(trustTime)
}

// saveSubscription notes whether the client is subscribed to a resource.
func (c *client) saveSubscription(ctx context.Context, uri string, subscribed bool) {
	c.edit(ctx, func(saved *savedSession) {
		saved.Subscriptions = slices.DeleteFunc(saved.Subscriptions, func(other string) bool { return other == uri })
		if subscribed {
			saved.Subscriptions = append(saved.Subscriptions, uri)
		}
	})
}

// saveListed notes the digest of a list that the client has fetched.
func (c *client) saveListed(ctx context.Context, method string, now digests) {
	if c.modern() {
		return
	}
	if saved, _ := c.session.saving.current(); saved != nil && *saved.Listed.of(method) != *now.of(method) {
		c.edit(ctx, func(saved *savedSession) { *saved.Listed.of(method) = *now.of(method) })
	}
}

// delete ends a session for good, on every replica.
func (s *session) delete(ctx context.Context) error {
	if _, stored := s.saving.current(); stored && s.gateway.store.DeleteSession(ctx, s.id, time.Time{}) != nil {
		return errSessionStore
	}
	s.end()
	_ = s.gateway.mail.send(ctx, s.endAddress(), nil, messageLife) // without it, calls elsewhere run to their end
	time.Sleep(trustTime)
	return nil
}

// deleteIfUnused ends a session that this process has dropped to make room, unless its client listens on another replica.
// That is left to the process that opened it, as only the others mark their streams. If the store fails, it expires.
func (s *session) deleteIfUnused(ctx context.Context) {
	if s.restored {
		return
	}
	if listens, err := s.gateway.mail.deliver(ctx, s.listeningAddress(), nil); err == nil && !listens {
		_ = s.gateway.store.DeleteSession(ctx, s.id, s.lastUsed)
	}
}

// listeningAddress is open while a restored session has its stream of notifications.
func (s *session) listeningAddress() address { return addressOf("listening", s.id) }

// endAddress has a message once the session is deleted, for the replicas on which it has calls running.
func (s *session) endAddress() address { return addressOf("end", s.id) }
