package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/registry/internal/store"
	"github.com/toolrack/toolrack/registry/internal/upstream"
)

// rememberLoop writes catalogues and their changes to the store, away from the path to a snapshot.
// saved has an entry for each catalogue in the store: what this process wrote, or nil.
func (r *Registry) rememberLoop(saved map[string]*upstream.Catalog) {
	// After a failure only time brings a new try, and ever later: a large write holds up the recording of calls.
	var backoff time.Duration
	for {
		news, retry := r.unsaved, (<-chan time.Time)(nil)
		if backoff > 0 {
			news, retry = nil, time.After(backoff)
		}
		select {
		case <-r.life.Done():
			ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
			defer cancel()
			if err := r.remember(ctx, saved); err != nil {
				r.opts.Logger.Warn("the latest tools are not remembered", "error", err)
			}
			return
		case <-news:
		case <-retry:
		}
		err := r.remember(r.life, saved)
		switch {
		case err == nil || r.life.Err() != nil:
			backoff = 0
		case backoff == 0:
			backoff = retryInterval
			r.opts.Logger.Warn("the latest tools are not remembered yet", "error", err)
		default:
			backoff = min(2*backoff, 15*retryInterval)
		}
	}
}

// remember brings the store up to the current snapshot.
func (r *Registry) remember(ctx context.Context, saved map[string]*upstream.Catalog) error {
	snapshot := r.Snapshot()
	for _, server := range snapshot.servers {
		if err := r.trust(ctx, server); err != nil {
			return err
		}
	}
	for _, server := range snapshot.servers {
		if catalog := server.running.offer.catalog; server.listed && saved[server.Name] != catalog {
			next := store.Catalog{Server: server.Name, Identity: server.running.def.Identity(), Body: encode(catalog)}
			if err := r.saveCatalog(ctx, snapshot, next, catalog.Tools); err != nil {
				return err
			}
			saved[server.Name] = catalog
		}
	}
	for name := range saved {
		if _, err := snapshot.Server(name); err != nil {
			if err := r.saveCatalog(ctx, snapshot, store.Catalog{Server: name}, nil); err != nil {
				return err
			}
			delete(saved, name)
		}
	}
	return nil
}

// trust stores a pinned server's first catalogue as approved, unless that is done.
func (r *Registry) trust(ctx context.Context, server *Server) error {
	if server.running.firstDigests == nil {
		return nil
	}
	if err := r.store.Trust(ctx, server.Name, server.running.firstDigests); err != nil {
		return err
	}
	return r.loadSettings(ctx)
}

// saveCatalog compares with what the store has, not with what this process saw last.
// So a change is recorded once, whichever replica sees it first, and across restarts too.
func (r *Registry) saveCatalog(ctx context.Context, snapshot *Snapshot, next store.Catalog, tools []json.RawMessage) error {
	old, err := r.store.Catalog(ctx, next.Server)
	if err != nil || old.Identity == next.Identity && bytes.Equal(old.Body, next.Body) {
		return err
	}
	before := decodeCatalog(old.Body) // with none, every tool is new
	changes := compareTools(next.Server, before.Tools, tools)
	if err := r.countBroken(ctx, snapshot, before.Tools, changes); err != nil {
		return err
	}
	for i, change := range changes {
		changes[i].Summary, changes[i].Diff = r.secrets.mask(change.Summary), r.secrets.mask(change.Diff)
	}
	swapped, err := r.store.SwapCatalog(ctx, old, next, changes)
	if err == nil && !swapped {
		return r.saveCatalog(ctx, snapshot, next, tools) // another replica was first
	}
	return err
}

// decodeCatalog takes a fraction of json.Unmarshal's time, and start-up waits for it.
func decodeCatalog(body []byte) *upstream.Catalog {
	var c upstream.Catalog
	lists := map[string]*[]json.RawMessage{"tools": &c.Tools, "prompts": &c.Prompts, "resources": &c.Resources, "templates": &c.Templates}
	for key, entries := range gjson.ParseBytes(body).ForEach {
		if list := lists[key.Str]; list != nil {
			for _, entry := range entries.Array() {
				*list = append(*list, json.RawMessage(entry.Raw))
			}
		}
	}
	return &c
}
