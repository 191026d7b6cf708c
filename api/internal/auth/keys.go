package auth

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"
)

const (
	keysFreshFor  = 5 * time.Minute // so a withdrawn key works no longer than this
	keysUsableFor = time.Hour       // while the issuer is down
	fetchEvery    = 10 * time.Second
	fetchBurst    = 3
)

// keySet is an issuer's signing keys at one moment. It never changes.
type keySet struct {
	keys    []jwkset.JWK
	fetched time.Time
}

// candidates is a [jwt.Keyfunc].
func (s *keySet) candidates(token *jwt.Token) (any, error) {
	kid, _ := token.Header["kid"].(string)
	var set jwt.VerificationKeySet
	for _, key := range s.keys {
		about := key.Marshal()
		if (kid == "" || kid == about.KID) && (about.ALG == "" || about.ALG.String() == token.Method.Alg()) {
			set.Keys = append(set.Keys, key.Key())
		}
	}
	return set, nil
}

// keySource keeps an issuer's keys. It fetches them in the requests that need
// them, and at a bounded rate, since anyone can send a token with a new key id.
type keySource struct {
	issuer  string
	client  *http.Client
	current atomic.Pointer[keySet]

	fetching sync.Mutex // guards the rest
	budget   *rate.Limiter
	failure  error // of the last fetch
}

func newKeySource(issuer string) *keySource {
	return &keySource{
		issuer: issuer,
		client: &http.Client{CheckRedirect: checkRedirect},
		budget: rate.NewLimiter(rate.Every(fetchEvery), fetchBurst),
	}
}

func (s *keySource) isFresh(keys *keySet, now time.Time) bool {
	return keys == s.current.Load() && now.Sub(keys.fetched) < keysFreshFor
}

// get returns the keys to verify with.
func (s *keySource) get(ctx context.Context) (*keySet, error) {
	keys := s.current.Load()
	if keys == nil || time.Since(keys.fetched) >= keysUsableFor {
		return s.replace(ctx, keys)
	}
	// One request renews the keys; the others do not queue behind a slow issuer.
	if !s.isFresh(keys, time.Now()) && s.fetching.TryLock() {
		defer s.fetching.Unlock()
		s.fetchAfter(ctx, keys)
	}
	return s.current.Load(), nil
}

// replace returns keys newer than old, or old again if it is too soon to ask.
func (s *keySource) replace(ctx context.Context, old *keySet) (*keySet, error) {
	s.fetching.Lock()
	defer s.fetching.Unlock()
	s.fetchAfter(ctx, old)
	if keys := s.current.Load(); keys != old || s.failure == nil {
		return keys, nil
	}
	return nil, fmt.Errorf("the token cannot be checked, because the keys of %s are unavailable: %w", s.issuer, s.failure)
}

func (s *keySource) fetchAfter(ctx context.Context, old *keySet) {
	if s.current.Load() != old || !s.budget.Allow() {
		return
	}
	// Other requests wait for this fetch, so it outlives a caller who hangs up.
	keys, err := fetchKeys(context.WithoutCancel(ctx), s.client, s.issuer)
	if s.failure = err; err == nil {
		s.current.Store(&keySet{keys: keys, fetched: time.Now()})
	}
}
