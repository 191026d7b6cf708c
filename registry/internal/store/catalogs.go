package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"slices"
	"strings"
)

// Catalog is what a server last listed. Identity is the config.Server.Identity that it had at the time.
type Catalog struct {
	Server, Identity string
	Body             []byte
	Caller           string // set if it was listed with this caller's account
}

// Catalogs returns every remembered catalogue, by server name.
func (s *Store) Catalogs(ctx context.Context) (all []Catalog, err error) {
	err = s.db.read(ctx, func(t *tx) {
		var c Catalog
		for range t.rows(into(&c.Server, &c.Identity, &c.Body), "SELECT server, identity, body FROM catalogs") {
			c.Server, c.Caller, _ = strings.Cut(c.Server, callerSeparator)
			all = append(all, c)
		}
	})
	slices.SortFunc(all, func(a, b Catalog) int { return strings.Compare(a.Server, b.Server) })
	return all, err
}

// Catalog returns a server's catalogue, or with a caller, the one that was listed with its account.
// Its Body is nil if there is none.
func (s *Store) Catalog(ctx context.Context, server, caller string) (Catalog, error) {
	c := Catalog{Server: server, Caller: caller}
	err := s.db.read(ctx, func(t *tx) {
		t.row(into(&c.Identity, &c.Body), "SELECT identity, body FROM catalogs WHERE id = $1", rowID(ofCaller(server, caller)))
	})
	return c, err
}

// SwapCatalog is a compare-and-swap: it stores next and records the changes only if the stored body is still
// old.Body. When several processes see the same change, only one records it. An empty Body means no catalogue.
func (s *Store) SwapCatalog(ctx context.Context, old, next Catalog, changes []Change) (swapped bool, err error) {
	s.usesHistory.Store(true)
	server := ofCaller(cmp.Or(next.Server, old.Server), cmp.Or(next.Caller, old.Caller))
	id, before, after := rowID(server), sha256.Sum256(old.Body), sha256.Sum256(next.Body)
	err = s.db.write(ctx, func(t *tx) {
		switch {
		case len(old.Body) == 0 && len(next.Body) == 0:
			swapped = !t.row(into(new(int)), "SELECT 1 FROM catalogs WHERE id = $1", id)
		case len(old.Body) == 0:
			swapped = t.exec("INSERT INTO catalogs (id, digest, server, identity, body) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO NOTHING",
				id, after[:], server, next.Identity, next.Body) > 0
		case len(next.Body) == 0:
			swapped = t.exec("DELETE FROM catalogs WHERE id = $1 AND digest = $2", id, before[:]) > 0
		default:
			swapped = t.exec("UPDATE catalogs SET digest = $1, identity = $2, body = $3 WHERE id = $4 AND digest = $5",
				after[:], next.Identity, next.Body, id, before[:]) > 0
		}
		if swapped && len(changes) > 0 {
			addChanges(t, changes)
		}
	})
	return swapped && err == nil, err
}
