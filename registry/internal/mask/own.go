package mask

import (
	"slices"
	"sync"
)

// A caller chooses its own credentials. If they were masked for everyone, it could blank out any words in what others
// see, and test guesses at their secrets. So they are masked only in what is that caller's.

// keptOfCaller bounds a caller's former credentials for one server, and its tokens. A call that is still running may echo one.
const keptOfCaller = 16

// ownSecrets are one caller's.
type ownSecrets struct {
	mu       sync.Mutex
	byServer map[string]accountSecrets
	// masker has these secrets and those of shared. It is nil until it is needed.
	masker, shared *Masker
}

type accountSecrets struct{ credentials, former, tokens []string }

// SetCredentials gives the values that a caller now has for a server.
func (s *Secrets) SetCredentials(caller, server string, values []string) {
	s.changeOwn(caller, server, func(a *accountSecrets) {
		a.credentials, a.former = values, keepLatest(a.former, a.credentials, len(a.credentials)+keptOfCaller)
	})
}

// AddOwnToken adds an OAuth token of a caller's own sign-in to a server.
func (s *Secrets) AddOwnToken(caller, server, token string) {
	s.changeOwn(caller, server, func(a *accountSecrets) { a.tokens = keepLatest(a.tokens, []string{token}, keptOfCaller) })
}

func keepLatest(known, added []string, limit int) []string {
	all := append(slices.DeleteFunc(known, func(value string) bool { return slices.Contains(added, value) }), added...)
	return all[max(0, len(all)-limit):]
}

func (s *Secrets) changeOwn(caller, server string, change func(*accountSecrets)) {
	entry, _ := s.own.LoadOrStore(caller, &ownSecrets{byServer: map[string]accountSecrets{}})
	own := entry.(*ownSecrets)
	own.mu.Lock()
	defer own.mu.Unlock()
	account := own.byServer[server]
	change(&account)
	own.byServer[server], own.masker = account, nil
}

// Of returns a Masker for what is one caller's, such as its calls. It has that caller's secrets beside everyone's.
func (s *Secrets) Of(caller string) *Masker {
	return s.withOwn(caller, func(own *ownSecrets, shared *Masker) *Masker {
		if own.masker == nil || own.shared != shared {
			var all []string
			for _, a := range own.byServer {
				all = slices.Concat(all, a.credentials, a.former, a.tokens)
			}
			own.masker, own.shared = shared.with(all), shared
		}
		return own.masker
	})
}

// InUse is [Secrets.Of] with only the secrets that a call to one server runs with. It is for arguments that an admin
// confirms, where a caller could otherwise hide any words by setting them as a credential that the call does not need.
func (s *Secrets) InUse(caller, server string) *Masker {
	return s.withOwn(caller, func(own *ownSecrets, shared *Masker) *Masker {
		return shared.with(slices.Concat(own.byServer[server].credentials, own.byServer[server].tokens))
	})
}

// withOwn returns everyone's Masker, or for a caller who has secrets, what join makes of the two under their lock.
func (s *Secrets) withOwn(caller string, join func(own *ownSecrets, shared *Masker) *Masker) *Masker {
	entry, found := s.own.Load(caller)
	if !found {
		return s.masker.Load()
	}
	own := entry.(*ownSecrets)
	own.mu.Lock()
	defer own.mu.Unlock()
	return join(own, s.masker.Load())
}

// with returns one Masker for m's secrets and more. If two were applied in turn, the first could break up a secret of the second.
func (m *Masker) with(more []string) *Masker {
	joined := New(more)
	if m != nil {
		joined.forms = append(joined.forms, m.forms...)
	}
	return joined
}
