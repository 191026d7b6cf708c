// Package agents knows the running conversations of hosts: who they are, what each one's palette is, and what it was.
//
// The store has every agent. A [Directory] keeps the active ones in memory, so that listing and calling need no
// query, and polls the store for what other replicas write.
package agents

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry/internal/concurrent"
	"github.com/toolrack/toolrack/registry/internal/failure"
	"github.com/toolrack/toolrack/registry/internal/mask"
	"github.com/toolrack/toolrack/registry/internal/palette"
	"github.com/toolrack/toolrack/registry/internal/source"
	"github.com/toolrack/toolrack/registry/internal/store"
)

// How an agent was registered.
const (
	ViaAPI = "api"
	ViaMCP = "mcp"
)

// Options are required, unless they say otherwise.
type Options struct {
	Store      *store.Store
	Palette    *palette.Publisher
	Secrets    *mask.Secrets
	MaxDepth   int // of own tools' schemas
	Log        *slog.Logger
	StoreError func(error) error // from failure.ForStore
	// ClientSeen is called for an active agent's MCP client, before the agent can be asked for. It may be called again.
	ClientSeen func(source.Client)
	// OwnToolsSeen, if set, is called with an active agent's own tools. It may be called again, and must not block.
	OwnToolsSeen func(*palette.OwnTools)
}

// A Directory is safe for concurrent use.
type Directory struct {
	opts     Options
	recorder recorder
	// Agents of one host mostly have the same tools and listing, so these are parsed once. The keys are digests.
	ownTools concurrent.Shared[string, ownTools]
	listings concurrent.Shared[string, listing]

	mu      sync.Mutex
	entries map[key]*entry
}

type key struct{ caller, id string }

func keyOf(caller source.Caller) key { return key{caller.RecordedName(), caller.Agent} }

// New returns the directory of the agents in a store. Call Run to keep it up to date.
func New(opts Options) *Directory {
	return &Directory{opts: opts, entries: map[key]*entry{}, recorder: recorder{store: opts.Store}}
}

// Agent is an agent at one moment.
type Agent struct {
	store.Agent
	settings
	// Changed is closed when its palette or its state has changed. It is nil in a list of agents.
	Changed <-chan struct{}

	own     *ownTools // nil if it has none
	listing *listing  // nil if it has never listed
}

// settings are what an agent's host says of it. They are stored as JSON.
type settings struct {
	palette.Agent
	Host   string        `json:"host,omitempty"`
	Title  string        `json:"title,omitempty"`
	Via    string        `json:"via"`
	TTL    time.Duration `json:"ttl"`
	Client source.Client `json:"client,omitzero"`
}

// An entry is an agent in memory. Directory.mu guards it.
type entry struct {
	Agent   // its times may be ahead of the store's
	changed chan struct{}
	holds   int       // the calls and streams that keep its lease from lapsing
	savedAt time.Time // the LastSeen that the store has
	unsaved bool      // a time has moved since
	goneAt  time.Time // when this process found it gone
	noted   noted
}

func (e *entry) notify() {
	if e.changed != nil {
		close(e.changed)
	}
	e.changed = make(chan struct{})
	e.Changed = e.changed
}

// Get returns the caller's agent. It reads the store only for one that is not in memory.
func (d *Directory) Get(ctx context.Context, caller source.Caller) (Agent, error) {
	k := keyOf(caller)
	if a, found := d.inMemory(k); found {
		return a, nil
	}
	if CheckID(k.id) != nil {
		return Agent{}, notFound(k.id)
	}
	rows, err := d.opts.Store.Agents(ctx, store.AgentFilter{Caller: k.caller, ID: k.id})
	if err != nil {
		return Agent{}, d.opts.StoreError(err)
	}
	if len(rows) == 0 {
		return Agent{}, notFound(k.id)
	}
	return d.adopt(ctx, rows[0])
}

func notFound(id string) error {
	return failure.New(errcode.NotFound, "There is no agent %.200q. GET /api/v2/agents lists those that this token can see.", id)
}

func (d *Directory) inMemory(k key) (Agent, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	e := d.entries[k]
	if e == nil {
		return Agent{}, false
	}
	e.advance(time.Now())
	return e.Agent, true
}

// decode reads a row, and the blobs that it refers to.
func (d *Directory) decode(ctx context.Context, row store.Agent) (a Agent, err error) {
	if a, err = decodeSettings(row); err != nil {
		return a, err
	}
	if a.own, err = loadShared(ctx, d, &d.ownTools, row.Tools, parseOwnTools); err != nil {
		return a, err
	}
	if a.own != nil {
		a.Own = &a.own.OwnTools
	}
	a.listing, err = loadShared(ctx, d, &d.listings, row.Listing, parseListing)
	return a, err
}

func decodeSettings(row store.Agent) (Agent, error) {
	a := Agent{Agent: row}
	err := json.Unmarshal([]byte(row.Settings), &a.settings)
	a.Gone = !time.Now().Before(row.ExpiresAt)
	return a, err
}

// loadShared returns the parsed form of a blob, or nil for the digest "".
func loadShared[T any](ctx context.Context, d *Directory, shared *concurrent.Shared[string, T], digest string, parse func([]byte) (*T, error)) (*T, error) {
	if digest == "" {
		return nil, nil
	}
	return shared.Get(digest, func() (*T, error) {
		body, err := d.opts.Store.Blob(ctx, digest)
		if err != nil {
			return nil, d.opts.StoreError(err)
		}
		return parse(body)
	})
}

// adopt puts a row in memory, unless a newer one is there, and returns the agent as it then is.
func (d *Directory) adopt(ctx context.Context, row store.Agent) (Agent, error) {
	a, err := d.decode(ctx, row)
	if err != nil {
		return Agent{}, err
	}
	if !a.Gone && a.Client.Capabilities != "" {
		d.opts.ClientSeen(a.Client)
	}
	if !a.Gone && a.Own != nil && d.opts.OwnToolsSeen != nil {
		d.opts.OwnToolsSeen(a.Own)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	k, now := key{row.Caller, row.ID}, time.Now()
	e := d.entries[k]
	if e == nil {
		e = &entry{}
		d.entries[k] = e
	}
	if before := e.Agent; row.Revision > before.Revision {
		a.Agent = withLaterTimes(row, before.Agent)
		back := !row.ActiveSince.Equal(before.ActiveSince)
		a.Changed, a.Gone = before.Changed, before.Gone && !back // advance works out whether it is gone now
		e.Agent, e.savedAt = a, row.LastSeen
		if row.Listing != before.Listing {
			e.noted = noted{}
		}
		if row.Settings != before.Settings || row.Tools != before.Tools || back {
			e.notify()
		}
	}
	e.advance(now)
	return e.Agent, nil
}

// ConnectionOwner returns whose connections serve a caller. An agent that is not in memory counts as gone.
func (d *Directory) ConnectionOwner(caller source.Caller) source.Owner {
	a, found := d.inMemory(keyOf(caller))
	owner := ownerOf(caller, a)
	owner.Gone = caller.Agent != "" && (!found || a.Gone)
	return owner
}

func ownerOf(caller source.Caller, a Agent) source.Owner {
	return source.Owner{Caller: caller.RecordedName(), Agent: caller.Agent, Client: a.Client, Oversees: caller.Admin && caller.Agent == ""}
}

// View returns the palette of a caller, or of its agent if it has one. That agent is the zero value if not.
func (d *Directory) View(ctx context.Context, whole *palette.Snapshot, caller source.Caller) (*palette.Snapshot, Agent, error) {
	if caller.Agent == "" {
		view, err := whole.ForOwner(ownerOf(caller, Agent{})).For(caller.Profile)
		return view, Agent{}, err
	}
	a, err := d.Get(ctx, caller)
	if err != nil {
		return nil, a, err
	}
	view, err := whole.ForOwner(ownerOf(caller, a)).ForAgent(a.settings.Agent, caller.Profile)
	return view, a, err
}
