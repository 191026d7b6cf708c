package registry

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolrack/toolrack/registry/internal/builtin"
	"github.com/toolrack/toolrack/registry/internal/config"
	"github.com/toolrack/toolrack/registry/internal/proc"
	"github.com/toolrack/toolrack/registry/internal/store"
	"github.com/toolrack/toolrack/registry/internal/upstream"
)

// headStart is how long remembered tools have the processor to themselves, before servers start and take it all.
const headStart = 40 * time.Millisecond

// Registry is a live set of built-in and MCP tools. Its methods are safe for concurrent use.
type Registry struct {
	opts      Options
	startedAt time.Time
	store     *store.Store
	ledger    *proc.Ledger
	watcher   *config.Watcher
	host      builtin.Host

	snapshot        atomic.Pointer[Snapshot]
	secrets         secrets
	inFlight        inFlight
	denseArguments  sync.Mutex // held while checking arguments of very many values
	callWatchers    watchers[Record]
	resourceUpdates watchers[resourceID]

	launch  chan struct{}   // closed when servers may start
	life    context.Context // ends when Close begins
	workers sync.WaitGroup
	cleanUp []func() error // run in reverse by Close
	close   func() error
	dirty   signal // a supervisor has news
	unsaved signal // a snapshot may hold catalogues that the store lacks

	// loading orders the loads of files and settings, so that an older one never overwrites a newer.
	loading struct{ files, settings sync.Mutex }

	mu          sync.Mutex // guards what snapshots are made from
	config      *config.Config
	configError string
	settings    store.Settings
	native      []*definition // the standard built-ins and registered functions
	declared    []*definition // built-ins from config files
	servers     map[string]*server
	conflicts   []string // definitions that lost to another of the same name
}

// Open starts a registry and returns at once, with the tools that it remembers. Servers connect in the
// background: see [Registry.WaitReady]. The context bounds the opening alone. Call Close when done.
func Open(ctx context.Context, opts Options) (*Registry, error) {
	opts, err := opts.settled()
	if err != nil {
		return nil, err
	}
	r := &Registry{
		opts:      opts,
		startedAt: time.Now().UTC(),
		launch:    make(chan struct{}),
		dirty:     newSignal(),
		unsaved:   newSignal(),
	}
	life, end := context.WithCancel(context.Background())
	r.life = life
	r.close = sync.OnceValue(func() error {
		end()
		return r.shutDown()
	})
	if err := r.open(ctx); err != nil {
		return nil, errors.Join(err, r.close())
	}
	return r, nil
}

func (r *Registry) open(ctx context.Context) error {
	files, err := config.Load(r.opts.ConfigFiles, r.opts.Limits.ConfigBytes)
	if err != nil {
		return err
	}
	if err := r.openState(ctx); err != nil {
		return err
	}
	// In this order, a server that another replica adds meanwhile is not taken for a removed one.
	remembered, err := r.store.Catalogs(ctx)
	if err != nil {
		return fmt.Errorf("reading the store: %w", err)
	}
	settings, err := r.store.Settings(ctx)
	if err != nil {
		return fmt.Errorf("reading the store: %w", err)
	}
	r.host = builtin.Host{Workspace: r.opts.Workspace, Ledger: r.ledger, Protected: r.protectedPaths}

	r.update(func() {
		for _, tool := range slices.Concat(r.host.Standard(), r.introspectionTools()) {
			r.native = append(r.native, defineBuiltin(tool))
		}
		r.settings = settings
		r.useConfig(files)
		r.reconcile(remembered)
	})
	if len(remembered) > 0 && !r.opts.Passive {
		time.AfterFunc(headStart, func() { close(r.launch) })
	} else {
		close(r.launch)
	}
	r.workers.Go(r.publishLoop)
	r.workers.Go(r.settingsLoop)
	r.workers.Go(r.availabilityLoop)
	if !r.opts.Passive {
		saved := map[string]*upstream.Catalog{}
		for _, catalog := range remembered {
			saved[catalog.Server] = nil
		}
		r.workers.Go(func() { r.rememberLoop(saved) })
		r.workers.Go(r.warmLoop)
	}
	if len(files.Files) > 0 {
		r.watcher = config.Watch(func() { _ = r.Reload() }) // it reports its own failures
		r.watcher.Set(files.Files)
	}
	return nil
}

func (r *Registry) openState(ctx context.Context) (err error) {
	if r.opts.StateDir == "" {
		if r.opts.StateDir, err = os.MkdirTemp(absolute(os.TempDir()), "toolrack"); err != nil {
			return err
		}
		r.cleanUp = append(r.cleanUp, func() error { return os.RemoveAll(r.opts.StateDir) })
	}
	if r.store, err = openStore(ctx, r.opts); err != nil {
		return err
	}
	r.cleanUp = append(r.cleanUp, r.store.Close)
	r.ledger, err = proc.OpenLedger(filepath.Join(r.opts.StateDir, "processes"))
	return err
}

func openStore(ctx context.Context, opts Options) (_ *store.Store, err error) {
	key := opts.StoreKey
	if len(key) == 0 {
		if key, err = StateKey(opts.StateDir, "store.key"); err != nil {
			return nil, err
		}
	}
	if len(key) < minKeyBytes {
		return nil, fmt.Errorf("the store key has %d bytes, and needs %d or more", len(key), minKeyBytes)
	}
	return store.Open(ctx, store.Options{
		Dir: opts.StateDir, URL: opts.Database, Key: key, Log: opts.Logger,
		MaxAge: opts.Limits.HistoryAge, MaxCalls: opts.Limits.HistoryCalls,
	})
}

// protectedPaths are what file tools must not touch, even inside the workspace.
func (r *Registry) protectedPaths() []string {
	paths := []string{r.opts.StateDir}
	if s := r.Snapshot(); s != nil {
		paths = append(paths, s.config.Files...)
		for _, server := range s.servers {
			paths = append(paths, server.running.def.Files...)
		}
	}
	return paths
}

// Close interrupts running calls, stops every server, and returns when all is gone. It waits for
// registered functions to return, so it must not be called from one. Calling it again does nothing.
func (r *Registry) Close() error { return r.close() }

func (r *Registry) shutDown() error {
	if r.watcher != nil {
		r.watcher.Close()
	}
	r.inFlight.drain()
	r.mu.Lock()
	for _, s := range r.servers {
		r.workers.Go(s.supervisor.Close)
	}
	r.mu.Unlock()
	r.workers.Wait()

	var err error
	for _, step := range slices.Backward(r.cleanUp) {
		err = errors.Join(err, step())
	}
	return err
}

// Snapshot returns the current state of everything. It never waits. After Close it returns the last one.
func (r *Registry) Snapshot() *Snapshot { return r.snapshot.Load() }

// WaitReady returns the first snapshot in which every server has had its first try, whatever came of it.
func (r *Registry) WaitReady(ctx context.Context) (*Snapshot, error) {
	for {
		s := r.Snapshot()
		if s.Ready() {
			return s, nil
		}
		select {
		case <-s.Superseded():
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-r.life.Done():
			return nil, errClosed()
		}
	}
}

func errClosed() error { return errorf(codeToolUnavailable, "Toolrack is shutting down.") }
