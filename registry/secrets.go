package registry

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolrack/toolrack/registry/internal/mask"
)

// keptTokens bounds the OAuth tokens to mask, since each refresh brings new ones.
const keptTokens = 256

// secrets are the values to keep out of the history, logs and diagnoses. A configured one is never forgotten:
// a call that began before its server was removed may still echo it.
type secrets struct {
	mu         sync.Mutex
	configured []string
	tokens     []string
	masker     atomic.Pointer[mask.Masker]
}

func (s *secrets) addConfigured(values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := len(s.configured)
	s.configured = slices.Compact(slices.Sorted(slices.Values(append(s.configured, values...))))
	if len(s.configured) > known {
		s.rebuild()
	}
}

func (s *secrets) addToken(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.tokens, token) {
		s.tokens = append(s.tokens[max(0, len(s.tokens)-keptTokens):], token)
		s.rebuild()
	}
}

func (s *secrets) mask(text string) string { return s.masker.Load().Text(text) }

func (s *secrets) rebuild() { s.masker.Store(mask.New(slices.Concat(s.configured, s.tokens))) }
