package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/toolrack/toolrack/registry/internal/config"
)

// retryInterval is how soon background work that the store refused is tried again.
const retryInterval = time.Second

// settingsLoop follows the changes that other processes make in the store.
func (r *Registry) settingsLoop() {
	var retry <-chan time.Time
	for {
		select {
		case <-r.life.Done():
			return
		case <-r.store.Changed():
		case <-retry:
		}
		if retry = nil; r.loadSettings(r.life) != nil {
			retry = time.After(retryInterval)
		}
	}
}

func (r *Registry) loadSettings(ctx context.Context) error {
	r.loading.settings.Lock()
	defer r.loading.settings.Unlock()
	settings, err := r.store.Settings(ctx)
	if err != nil {
		return err
	}
	r.update(func() {
		previous := r.settings
		r.settings = settings
		if !maps.EqualFunc(previous.Servers, settings.Servers, bytes.Equal) || !maps.Equal(previous.Logins, settings.Logins) ||
			!slices.Equal(previous.Unreadable, settings.Unreadable) {
			r.reconcile(nil)
		}
	})
	return nil
}

// stored finishes a write to the store: if it worked, the next snapshot shows it.
func (r *Registry) stored(ctx context.Context, err error) error {
	if err == nil {
		err = r.loadSettings(ctx)
	}
	return r.storeError(err)
}

// SetEnabled stores a tool's switch, which overrides the config, Options.Enable and profiles. Nil removes it.
func (r *Registry) SetEnabled(ctx context.Context, tool string, enabled *bool) error {
	t, err := r.Snapshot().Tool(tool)
	if err != nil {
		return err
	}
	if t.RunsCommands && enabled != nil && *enabled {
		r.opts.Logger.Warn("a tool that runs commands is switched on for every caller", "tool", t.Name)
	}
	return r.stored(ctx, r.store.SetSwitch(ctx, t.Name, enabled))
}

// Approve releases a held tool of a pinned server, if its definition still has that digest.
func (r *Registry) Approve(ctx context.Context, tool, digest string) error {
	snapshot := r.Snapshot()
	t, err := snapshot.Tool(tool)
	if err != nil {
		return err
	}
	server, err := snapshot.Server(t.Server)
	if err != nil || !server.Pinned {
		return errorf(codeBadRequest, "%s is not on a pinned server, so it needs no approval.", t.Name)
	}
	if digest != t.Digest {
		return errorf(codeConflict, "The definition of %s now has the digest %s. Review it, and approve that.", t.Name, t.Digest)
	}
	if err := r.trust(ctx, server); err != nil {
		return r.storeError(err)
	}
	return r.stored(ctx, r.store.Approve(ctx, t.Server, t.Name, digest))
}

// PutServer stores a server, given as one mcpServers entry, and starts it without waiting for it to connect.
// It replaces a stored server of that name; values that are sent back masked keep what was stored.
// A server that a file or Options.Servers defines is a conflict.
func (r *Registry) PutServer(ctx context.Context, name string, entry json.RawMessage) (*Server, error) {
	name, entry, err := r.checkServer(name, entry)
	if err != nil {
		return nil, err
	}
	if err := r.stored(ctx, r.store.PutServer(ctx, name, entry)); err != nil {
		return nil, err
	}
	return r.Snapshot().Server(name)
}

// ImportServers stores and starts the servers in config text of any host's format.
// If one is invalid or its name is taken, none is added.
func (r *Registry) ImportServers(ctx context.Context, text []byte) ([]*Server, error) {
	entries, err := config.Entries(text)
	if err != nil {
		return nil, errorf(codeBadRequest, "%v", err)
	}
	checked := map[string]json.RawMessage{}
	for name, entry := range entries {
		if name, entry, err = r.checkServer(name, entry); err != nil {
			return nil, err
		}
		if _, err := r.Snapshot().Server(name); err == nil || checked[name] != nil {
			return nil, errorf(codeConflict, "There is already a server named %q.", name)
		}
		checked[name] = entry
	}
	var servers []*Server
	for _, name := range slices.Sorted(maps.Keys(checked)) {
		server, err := r.PutServer(ctx, name, checked[name])
		if err != nil {
			return nil, err
		}
		servers = append(servers, server)
	}
	return servers, nil
}

// checkServer returns the name and entry to store.
func (r *Registry) checkServer(name string, entry json.RawMessage) (string, json.RawMessage, error) {
	name, err := config.ServerName(name)
	if err != nil {
		return "", nil, errorf(codeBadRequest, "%v", err)
	}
	if server, err := r.Snapshot().Server(name); err == nil && !server.Editable {
		return "", nil, errNotEditable(server)
	}
	r.mu.Lock()
	stored := r.settings.Servers[name]
	r.mu.Unlock()
	if entry, err = config.KeepMasked(entry, stored); err != nil {
		return "", nil, errorf(codeBadRequest, "Server %q: %v", name, err)
	}
	// A missing variable is no reason to refuse: the server shows it, and another replica may have it.
	if problem := config.ParseServer(name, sourceAPI, entry).Problem; problem != nil && problem.Code == config.InvalidConfig {
		return "", nil, errorf(codeBadRequest, "%s %s", problem.Message, problem.Hint)
	}
	return name, entry, nil
}

// DeleteServer stops a server that PutServer stored, signs out of it, and removes it.
// Its switches and approvals stay, and apply if it is added again.
func (r *Registry) DeleteServer(ctx context.Context, name string) error {
	server, err := r.Snapshot().Server(name)
	if err != nil {
		return err
	}
	if !server.Editable {
		return errNotEditable(server)
	}
	if client := server.running.oauth; client != nil {
		if err := client.SignOut(ctx); err != nil {
			return r.storeError(err)
		}
	}
	return r.stored(ctx, r.store.DeleteServer(ctx, server.Name))
}

func errNotEditable(server *Server) error {
	if server.Source == sourceProgram {
		return errorf(codeConflict, "Server %q is defined by the program itself.", server.Name)
	}
	return errorf(codeConflict, "Server %q is defined in %s. Change it there.", server.Name, server.Source)
}
