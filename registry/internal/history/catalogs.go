package history

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/registry/internal/definition"
	"github.com/toolrack/toolrack/registry/internal/palette"
	"github.com/toolrack/toolrack/registry/internal/settings"
	"github.com/toolrack/toolrack/registry/internal/store"
)

const (
	minSaveBackoff, maxSaveBackoff = time.Second, 15 * time.Second
	lastSaveTimeout                = 2 * time.Second
	// changeBatch is how many of a first catalogue's changes go in one transaction. Calls are recorded in between,
	// and a larger one could pass the store's time limit on a slow machine, at every try.
	changeBatch = 200
)

// A catalogSaver writes the servers' catalogues to the store, and records how they changed.
type catalogSaver struct {
	*History
	settings *settings.Loader
	// saved has an entry for each catalogue in the store: what this process wrote, or nil.
	saved map[CatalogKey]*definition.Lists
	// backlog has the changes of a large first catalogue that are still to be written, before any others.
	backlog []store.Change
}

// A CatalogKey names a stored catalogue. Caller is "" unless it was listed with that caller's account.
type CatalogKey struct{ Server, Caller string }

// SaveCatalogs keeps the store up to date with each new snapshot until ctx ends, and then saves once more.
// It runs in the background so that no snapshot waits for the store. stored names the catalogues that the store has now.
func (h *History) SaveCatalogs(ctx context.Context, loader *settings.Loader, stored []CatalogKey) {
	c := &catalogSaver{History: h, settings: loader, saved: map[CatalogKey]*definition.Lists{}}
	for _, key := range stored {
		c.saved[key] = nil
	}
	for backoff := time.Duration(0); ctx.Err() == nil; {
		snapshot := h.opts.Palette.Snapshot()
		changed, retry := snapshot.Superseded, (<-chan time.Time)(nil)
		if err := c.save(ctx, snapshot); err == nil {
			backoff = 0
		} else if ctx.Err() == nil {
			if backoff == 0 {
				h.opts.Log.Warn("the latest tools are not remembered yet", "error", err)
			}
			// New snapshots do not cut the wait short, because a large write holds up the recording of calls.
			backoff = min(max(2*backoff, minSaveBackoff), maxSaveBackoff)
			changed, retry = nil, time.After(backoff)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-retry:
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSaveTimeout)
	defer cancel()
	if err := c.save(ctx, h.opts.Palette.Snapshot()); err != nil {
		h.opts.Log.Warn("the latest tools are not remembered", "error", err)
	}
}

func (c *catalogSaver) save(ctx context.Context, snapshot *palette.Snapshot) error {
	for _, server := range snapshot.Servers {
		if err := c.settings.KeepDefinitions(ctx, server.UnsavedDefinitions); err != nil {
			return err
		}
		if err := c.settings.TrustInstructions(ctx, server.Name, server.Instructions.First); err != nil {
			return err
		}
		if err := c.settings.Trust(ctx, server.Name, server.FirstDigests); err != nil {
			return err
		}
	}
	if err := c.writeBacklog(ctx); err != nil {
		return err
	}
	for _, server := range snapshot.Servers {
		if err := c.saveOne(ctx, snapshot, "", server); err != nil {
			return err
		}
	}
	for caller, server := range snapshot.Accounts() {
		if err := c.saveOne(ctx, snapshot, caller, server); err != nil {
			return err
		}
	}
	accounts := c.settings.Current().Stored.Accounts
	for key := range c.saved {
		_, hasAccount := accounts[key.Server][key.Caller]
		if _, err := snapshot.Server(key.Server); err != nil || key.Caller != "" && !hasAccount {
			if err := c.swap(ctx, snapshot, store.Catalog{Server: key.Server, Caller: key.Caller}, nil); err != nil {
				return err
			}
			delete(c.saved, key)
		}
	}
	return nil
}

func (c *catalogSaver) saveOne(ctx context.Context, snapshot *palette.Snapshot, caller string, server *palette.Server) error {
	key, lists := CatalogKey{server.Name, caller}, server.Catalog.Lists
	if !server.Listed || c.saved[key] == lists {
		return nil
	}
	next := store.Catalog{Server: server.Name, Caller: caller, Identity: server.Identity, Body: jsontree.MustMarshal(lists)}
	if err := c.swap(ctx, snapshot, next, lists.Tools); err != nil {
		return err
	}
	c.saved[key] = lists
	return nil
}

// swap compares with what the store has, not with what this process saw last.
// So a change is recorded once, whichever replica sees it first, and across restarts too.
func (c *catalogSaver) swap(ctx context.Context, snapshot *palette.Snapshot, next store.Catalog, tools []json.RawMessage) error {
	old, err := c.opts.Store.Catalog(ctx, next.Server, next.Caller)
	if err != nil || old.Identity == next.Identity && bytes.Equal(old.Body, next.Body) {
		return err
	}
	before := definition.DecodeLists(old.Body).Tools
	if next.Caller != "" && (old.Body == nil || next.Body == nil) { // an account that comes or goes changes no tool
		before = tools
	}
	changes := compareTools(next.Server, before, tools)
	if err := c.countBrokenCalls(ctx, snapshot, next.Caller, before, changes); err != nil {
		return err
	}
	secrets := c.opts.Secrets.Of(next.Caller)
	for i, change := range changes {
		changes[i].Caller = next.Caller
		changes[i].Summary, changes[i].Diff = secrets.Text(change.Summary), secrets.Text(change.Diff)
	}
	var later []store.Change
	if len(old.Body) == 0 && len(changes) > changeBatch { // they only list every tool as added, so they need not be atomic
		changes, later = changes[:changeBatch], changes[changeBatch:]
	}
	swapped, err := c.opts.Store.SwapCatalog(ctx, old, next, changes)
	if err != nil {
		return err
	}
	if !swapped {
		return c.swap(ctx, snapshot, next, tools) // another replica was first
	}
	c.backlog = later
	return c.writeBacklog(ctx)
}

func (c *catalogSaver) writeBacklog(ctx context.Context) error {
	for batch := range slices.Chunk(c.backlog, changeBatch) {
		if err := c.opts.Store.AddChanges(ctx, batch); err != nil {
			return err
		}
		c.backlog = c.backlog[len(batch):]
	}
	c.backlog = nil
	return nil
}
