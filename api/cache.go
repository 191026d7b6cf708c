package api

import (
	"crypto/sha256"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"
)

// The discovery cache has two shelves, so that a flood of queries cannot push out the palettes that UIs poll.
// The large one is for the full list, and for other palettes from their second rendering on.
const (
	paletteEntries, paletteBytes = 64, 64 << 20
	searchEntries, searchBytes   = 1024, 4 << 20
)

type discoveryCache struct {
	palettes, searches *shelf
	renderedBefore     *lru.Cache[[sha256.Size]byte, struct{}] // the queries of palettes, at any revision
	rendering          singleflight.Group
}

type cacheKey struct{ revision, profile, query string }

// rendered is a response body in each encoding.
type rendered struct {
	etag    string
	body    []byte
	gzipped func() []byte // made on first use
}

func newDiscoveryCache() *discoveryCache {
	c := &discoveryCache{palettes: newShelf(paletteEntries, paletteBytes), searches: newShelf(searchEntries, searchBytes)}
	c.renderedBefore, _ = lru.New[[sha256.Size]byte, struct{}](searchEntries) // fails only for a size below 1
	return c
}

// get renders on a miss, once for all who are waiting.
func (c *discoveryCache) get(key cacheKey, isSearch bool, render func() (*rendered, error)) (_ *rendered, hit bool, _ error) {
	if found, ok := c.find(key); ok {
		return found, true, nil
	}
	made, err, _ := c.rendering.Do(key.revision+key.query+key.profile, func() (any, error) {
		if found, ok := c.find(key); ok {
			return found, nil
		}
		made, err := render()
		if err == nil {
			c.shelfFor(key, isSearch).put(key, made)
		}
		return made, err
	})
	return made.(*rendered), false, err
}

func (c *discoveryCache) find(key cacheKey) (*rendered, bool) {
	if found, ok := c.palettes.get(key); ok {
		return found, true
	}
	return c.searches.get(key)
}

func (c *discoveryCache) shelfFor(key cacheKey, isSearch bool) *shelf {
	if isSearch {
		return c.searches
	}
	if again, _ := c.renderedBefore.ContainsOrAdd(sha256.Sum256([]byte(key.query)), struct{}{}); again || key.query == "" {
		return c.palettes
	}
	return c.searches
}

func newRendered(etag string, body []byte) *rendered {
	return &rendered{etag: etag, body: body, gzipped: sync.OnceValue(func() []byte { return compress(body) })}
}

// A shelf is an LRU cache that is bounded in entries and in bytes.
type shelf struct {
	mu              sync.Mutex
	lru             *simplelru.LRU[cacheKey, *rendered]
	bytes, maxBytes int
	latest          map[string]string // each profile's revision
}

func newShelf(maxEntries, maxBytes int) *shelf {
	s := &shelf{maxBytes: maxBytes, latest: map[string]string{}}
	s.lru, _ = simplelru.NewLRU(maxEntries, func(key cacheKey, r *rendered) { s.bytes -= weight(key, r) }) // fails only for a size below 1
	return s
}

// weight counts the body twice, to leave room for its compressed form.
func weight(key cacheKey, r *rendered) int { return len(key.query) + 2*cap(r.body) }

func (s *shelf) get(key cacheKey) (*rendered, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lru.Get(key)
}

func (s *shelf) put(key cacheKey, r *rendered) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest[key.profile] != key.revision {
		// Nobody will ask for the older revision again.
		s.latest[key.profile] = key.revision
		for _, old := range s.lru.Keys() {
			if old.profile == key.profile {
				s.lru.Remove(old)
			}
		}
	}
	if weight(key, r) > s.maxBytes || s.lru.Contains(key) {
		return
	}
	s.bytes += weight(key, r)
	s.lru.Add(key, r)
	for s.bytes > s.maxBytes {
		s.lru.RemoveOldest()
	}
}

func (s *shelf) size() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bytes
}
