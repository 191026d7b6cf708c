package registry

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/toolrack/toolrack/internal/chain"
	"github.com/toolrack/toolrack/registry/internal/admin"
	"github.com/toolrack/toolrack/registry/internal/agents"
	"github.com/toolrack/toolrack/registry/internal/builtin"
	"github.com/toolrack/toolrack/registry/internal/calls"
	"github.com/toolrack/toolrack/registry/internal/config"
	"github.com/toolrack/toolrack/registry/internal/failure"
	"github.com/toolrack/toolrack/registry/internal/history"
	"github.com/toolrack/toolrack/registry/internal/introspect"
	"github.com/toolrack/toolrack/registry/internal/mask"
	"github.com/toolrack/toolrack/registry/internal/meaning"
	"github.com/toolrack/toolrack/registry/internal/palette"
	"github.com/toolrack/toolrack/registry/internal/proc"
	"github.com/toolrack/toolrack/registry/internal/questions"
	"github.com/toolrack/toolrack/registry/internal/servers"
	"github.com/toolrack/toolrack/registry/internal/settings"
	"github.com/toolrack/toolrack/registry/internal/source"
	"github.com/toolrack/toolrack/registry/internal/store"
	"github.com/toolrack/toolrack/registry/internal/upstream"
)

// serverStartDelay lets remembered tools be listed before starting servers take every core. It counts from the first
// snapshot, since a slow machine would spend all of it on parsing them.
const serverStartDelay = 40 * time.Millisecond

const unboundedWarning = "The history has no limit in bytes, because its store was made by an earlier version. " +
	"Set --max-history-total-bytes (Limits.HistoryTotalBytes in Go), for example to 2147483648. The oldest arguments and results are then dropped."

// Registry is a live set of built-in and MCP tools. Its methods are safe for concurrent use.
type Registry struct {
	opts          Options
	storeWarnings []string
	chain         *chain.Chain

	// The parts, each with its own lock. docs/architecture.md shows how they fit together.
	settings  *settings.Loader
	builtins  *builtin.Set
	servers   *servers.Set
	palette   *palette.Publisher
	agents    *agents.Directory
	calls     *calls.Runner
	questions *questions.Board
	history   *history.History
	admin     *admin.Admin
	meaning   *meaning.Model // nil without Options.Embeddings

	life    context.Context // ends when Close begins
	workers sync.WaitGroup
	cleanUp []func() error // run in reverse by Close
	close   func() error
}

// Open starts a registry and returns at once, with the tools that it remembers. Servers connect in the
// background: see [Registry.WaitReady]. The context bounds only the opening. Call Close when done.
func Open(ctx context.Context, opts Options) (*Registry, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(context.Background())
	r := &Registry{opts: opts, chain: chain.New(), life: life}
	r.close = sync.OnceValue(func() (err error) {
		end()
		for _, step := range slices.Backward(r.cleanUp) {
			err = errors.Join(err, step())
		}
		return err
	})
	state, err := r.openState(ctx)
	if err == nil {
		err = r.start(state)
	}
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	return r, nil
}

// savedState is what a registry reads from disk and from its store before it starts.
type savedState struct {
	files      *config.Config
	store      *store.Store
	stored     store.Settings
	remembered []store.Catalog
	ledger     *proc.Ledger
}

func (r *Registry) openState(ctx context.Context) (s savedState, err error) {
	if s.files, err = config.Load(r.opts.ConfigFiles, r.opts.Limits.ConfigBytes); err != nil {
		return s, err
	}
	if r.opts.StateDir == "" {
		if r.opts.StateDir, err = os.MkdirTemp(absolute(os.TempDir()), "toolrack"); err != nil {
			return s, err
		}
		r.cleanUp = append(r.cleanUp, func() error { return os.RemoveAll(r.opts.StateDir) })
	}
	if s.store, err = openStore(ctx, r.opts); err != nil {
		return s, err
	}
	r.cleanUp = append(r.cleanUp, s.store.Close)
	if !r.opts.Passive {
		s.store.PrepareToServe(ctx)
		if s.store.Unbounded() {
			r.opts.Logger.Warn(unboundedWarning)
			r.storeWarnings = []string{unboundedWarning}
		}
	}
	if s.ledger, err = proc.OpenLedger(filepath.Join(r.opts.StateDir, "processes")); err != nil {
		return s, err
	}
	// Catalogues come first, so that a server which another replica adds meanwhile is not taken for a removed one.
	if s.remembered, err = s.store.Catalogs(ctx); err == nil {
		s.stored, err = s.store.Settings(ctx)
	}
	if err != nil {
		return s, fmt.Errorf("reading the store: %w", err)
	}
	if !r.opts.Passive {
		if s.stored, err = settings.AdoptDefinitions(ctx, s.store, s.stored, s.remembered); err != nil {
			r.opts.Logger.Warn("the approved definitions are not stored yet", "error", err)
		}
	}
	return s, nil
}

// start builds the parts, publishes the first snapshot, and starts the background work.
func (r *Registry) start(state savedState) error {
	opts, limits, log, secrets := r.opts, r.opts.Limits, r.opts.Logger, new(mask.Secrets)
	storeError := failure.ForStore(r.life, log)
	host := builtin.Host{Workspace: opts.Workspace, Ledger: state.ledger, Protected: r.protectedPaths}
	serverOpts := servers.Options{
		Program: opts.programServers, Remembered: state.remembered, Store: state.store, Secrets: secrets, PanelURL: opts.PanelURL, Passive: opts.Passive,
		Owner: func(caller source.Caller) source.Owner { return r.agents.ConnectionOwner(caller) },
		Upstream: upstream.Options{
			Log: log, Ledger: state.ledger, Version: Version(), Chain: r.chain, Changed: func() { r.palette.Invalidate() },
			MaxDepth: limits.JSONDepth, MaxMessageBytes: limits.MessageBytes, MaxTools: limits.Tools, MaxPages: limits.Pages,
		},
	}
	if len(state.remembered) > 0 && !opts.Passive {
		listed := make(chan struct{})
		serverOpts.FirstStart = listed
		defer func() { time.AfterFunc(serverStartDelay, func() { close(listed) }) }()
	}

	r.palette = palette.NewPublisher(r.life, r.reconcile)
	r.settings = settings.NewLoader(settings.Options{
		Files: opts.ConfigFiles, MaxFileBytes: limits.ConfigBytes, Store: state.store, Log: log, Changed: r.palette.Publish,
	}, state.files, state.stored)
	r.builtins = builtin.NewSet(builtin.SetOptions{Host: host, Secrets: secrets, Log: log})
	r.servers = servers.NewSet(serverOpts)
	r.history = history.New(history.Options{
		Store: state.store, Palette: r.palette, Secrets: secrets, MaxPayloadBytes: limits.HistoryBytes, Log: log, StoreError: storeError,
	})
	r.agents = agents.New(agents.Options{
		Store: state.store, Palette: r.palette, Secrets: secrets, MaxDepth: limits.JSONDepth, Log: log, StoreError: storeError,
		OwnToolsSeen: func(own *palette.OwnTools) { r.meaning.Expect(own) },
		ClientSeen: func(client source.Client) {
			if r.servers.AddClient(client) {
				r.palette.Publish()
			}
		},
	})
	r.questions = questions.New(questions.Options{
		Store: state.store, Palette: r.palette, Secrets: secrets, Timeout: opts.QuestionTimeout,
		MaxArgumentBytes: limits.HistoryBytes, MaxDepth: limits.JSONDepth, StoreError: storeError,
	})
	r.calls = calls.NewRunner(r.life, calls.Options{
		Palette: r.palette, Agents: r.agents, History: r.history, MaxInFlight: limits.CallsInFlight, MaxDepth: limits.JSONDepth, Log: log,
		Questions: r.questions, ReloadSettings: func(ctx context.Context) error { return storeError(r.settings.ReloadStored(ctx)) },
	})
	r.admin = &admin.Admin{Store: state.store, Settings: r.settings, Palette: r.palette, Secrets: secrets, Log: log, StoreError: storeError}
	if opts.Embeddings.URL != "" && !opts.Passive {
		r.meaning = meaning.New(meaning.Options{API: meaning.API(opts.Embeddings), Store: state.store, Palette: r.palette, Secrets: secrets, Log: log})
	}
	if err := r.builtins.Add(slices.Concat(host.Standard(), introspect.Tools(r.palette, r.agents, r.history, r.meaning))...); err != nil {
		return err
	}
	r.palette.Publish()

	r.settings.Watch()
	r.cleanUp = append(r.cleanUp, func() error {
		r.settings.Close()
		r.palette.Publish() // makes nothing now, but waits for a snapshot that is being made
		r.calls.Drain()
		r.servers.Close()
		r.workers.Wait()
		return nil
	})
	r.workers.Go(r.palette.Run)
	r.workers.Go(func() { r.questions.Run(r.life) })
	r.workers.Go(func() { r.builtins.WatchAvailability(r.life, r.palette.Invalidate) })
	if r.meaning != nil {
		r.workers.Go(func() { r.meaning.Run(r.life) })
	}
	if !opts.Passive {
		remembered := convert(state.remembered, func(c store.Catalog) history.CatalogKey {
			return history.CatalogKey{Server: c.Server, Caller: c.Caller}
		})
		r.workers.Go(func() { r.history.SaveCatalogs(r.life, r.settings, remembered) })
		r.workers.Go(r.palette.PrebuildIndexes)
		r.workers.Go(func() { r.agents.Run(r.life) })
	}
	return nil
}

// reconcile brings the sources up to date with the settings, and returns both for the next snapshot.
// Doing so for each snapshot means that none pairs new servers with old profiles.
func (r *Registry) reconcile() palette.Inputs {
	now := r.settings.Current()
	builtins, replaced := r.builtins.Reconcile(now.Config.Tools)
	mcpServers, hidden := r.servers.Reconcile(now)
	return palette.Inputs{
		Sources: slices.Concat(builtins, mcpServers), Warnings: slices.Concat(hidden, replaced, r.storeWarnings), StoreFault: now.StoreFault,
		Config: now.Config, ConfigError: now.ConfigError, Stored: now.Stored, Enable: r.opts.Enable, Secrets: r.admin.Secrets,
	}
}

// protectedPaths are what file tools must not touch, even inside the workspace.
func (r *Registry) protectedPaths() []string {
	snapshot := r.palette.Snapshot()
	paths := append([]string{r.opts.StateDir}, snapshot.Config.Files...)
	for _, server := range snapshot.Servers {
		paths = append(paths, server.Files...)
	}
	return paths
}

// Close interrupts running calls, stops every server, and returns when all is gone. It waits for
// registered functions to return, so it must not be called from one. Calling it again does nothing.
func (r *Registry) Close() error { return r.close() }

// Snapshot returns the current state of everything. It never waits. After Close it returns the last one.
func (r *Registry) Snapshot() *Snapshot { return publicSnapshot(r.palette.Snapshot()) }

// WaitReady returns the first snapshot in which each server's first attempt to connect is over, whatever came of it.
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
			return nil, publicError(failure.ShuttingDown())
		}
	}
}

// convert maps a list of internal values to public ones. The result is never nil, so it encodes as [].
func convert[In, Out any](items []In, public func(In) Out) []Out {
	converted := make([]Out, len(items))
	for i, item := range items {
		converted[i] = public(item)
	}
	return converted
}
