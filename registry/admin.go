package registry

import (
	"context"
	"encoding/json"
	"net/url"

	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry/internal/admin"
	"github.com/toolrack/toolrack/registry/internal/config"
	"github.com/toolrack/toolrack/registry/internal/failure"
	"github.com/toolrack/toolrack/registry/internal/oauth"
)

// Reload reads the config files again now, and restarts only the servers that changed.
// A registry does this by itself soon after a file changes.
// If a file is broken the last good config stays, and [Snapshot.ConfigError] reports the error too.
func (r *Registry) Reload() error { return r.settings.ReloadFiles() }

// SetEnabled stores a tool's switch, which overrides the config, Options.Enable and profiles. Nil removes it.
func (r *Registry) SetEnabled(ctx context.Context, tool string, enabled *bool) error {
	action := "tool.reset"
	if enabled != nil && *enabled {
		action = "tool.enable"
	} else if enabled != nil {
		action = "tool.disable"
	}
	return r.audited(ctx, AuditEntry{Action: action, Target: r.fullName(tool)}, r.admin.SetEnabled(ctx, tool, enabled))
}

// Approve releases a held tool of a pinned server, if its definition still has that digest.
func (r *Registry) Approve(ctx context.Context, tool, digest string) error {
	return r.audited(ctx, AuditEntry{Action: "tool.approve", Target: r.fullName(tool), Detail: digest}, r.admin.Approve(ctx, tool, digest))
}

// ApproveInstructions releases the held instructions of a pinned server, if they still have that digest.
func (r *Registry) ApproveInstructions(ctx context.Context, server, digest string) error {
	return r.audited(ctx, AuditEntry{Action: "server.approve", Target: server, Detail: digest}, r.admin.ApproveInstructions(ctx, server, digest))
}

// PutServer stores a server, given as one mcpServers entry, and starts it without waiting for it to connect.
// It replaces a stored server of that name; values that are sent back masked keep what was stored.
// A server that a file or Options.Servers defines is a conflict.
func (r *Registry) PutServer(ctx context.Context, name string, entry json.RawMessage) (*Server, error) {
	return r.PutServerIf(ctx, name, entry, Precondition{})
}

// Precondition says what a stored server must be for PutServerIf to go ahead. Each list has values of [Server.ETag],
// or "*" for any. An empty list asks for nothing.
type Precondition struct {
	IfMatch     []string // it must exist, and have one of these
	IfNoneMatch []string // it must have none of these, so with "*" it must not exist
}

// PutServerIf is PutServer that fails with precondition_failed unless the condition holds.
// No other write, on any replica, can come between the check and this one.
func (r *Registry) PutServerIf(ctx context.Context, name string, entry json.RawMessage, condition Precondition) (*Server, error) {
	server, err := r.admin.PutServer(ctx, name, entry, admin.Precondition(condition))
	if err := r.audited(ctx, AuditEntry{Action: "server.put", Target: name}, err); err != nil {
		return nil, err
	}
	return publicServer(server), nil
}

// ImportServers stores and starts the servers in config text of any host's format.
// If one is invalid or its name is taken, none is added.
func (r *Registry) ImportServers(ctx context.Context, text []byte) ([]*Server, error) {
	added, err := r.admin.ImportServers(ctx, text)
	for _, server := range added {
		r.RecordAudit(ctx, AuditEntry{Action: "server.import", Target: server.Name})
	}
	if err != nil {
		return nil, r.audited(ctx, AuditEntry{Action: "server.import"}, err)
	}
	return convert(added, publicServer), nil
}

// DeleteServer stops a server that PutServer stored, signs out of it, and removes it.
// Its switches and approvals stay, and apply if it is added again.
func (r *Registry) DeleteServer(ctx context.Context, name string) error {
	return r.audited(ctx, AuditEntry{Action: "server.delete", Target: name}, r.admin.DeleteServer(ctx, name))
}

// RefreshServer lists a server's tools again now, waking it if it sleeps. On return, Snapshot has the outcome.
func (r *Registry) RefreshServer(ctx context.Context, name string) error {
	return r.errorUnlessClosing(r.admin.RefreshServer(ctx, name))
}

// RestartServer reconnects a server now, and waits for that attempt. On return, Snapshot has the outcome.
func (r *Registry) RestartServer(ctx context.Context, name string) error {
	return r.audited(ctx, AuditEntry{Action: "server.restart", Target: name}, r.admin.RestartServer(ctx, name))
}

// BeginLogin starts an OAuth sign-in to a shared server, and returns the address to open in a browser.
// The provider then sends the browser to redirectURL, with the query that FinishLogin takes.
// On any other server each caller signs in as itself, with [Registry.BeginLoginAs].
func (r *Registry) BeginLogin(ctx context.Context, server, redirectURL string) (string, error) {
	if err := r.checkShared(server); err != nil {
		return "", err
	}
	return r.BeginLoginAs(ctx, Caller{Admin: true}, server, redirectURL)
}

// FinishLogin completes a sign-in to a shared server, and returns the server's name. The server then connects by itself.
func (r *Registry) FinishLogin(ctx context.Context, callback url.Values) (string, error) {
	if err := r.checkShared(oauth.ServerOf(callback.Get("state"))); err != nil {
		return "", err
	}
	login, err := r.ReceiveLogin(ctx, callback)
	return login.Server, err
}

// Logout forgets a shared server's OAuth tokens.
func (r *Registry) Logout(ctx context.Context, server string) error {
	if err := r.checkShared(server); err != nil {
		return err
	}
	return r.LogoutAs(ctx, Caller{Admin: true}, server)
}

func (r *Registry) checkShared(name string) error {
	if server, err := r.Snapshot().Server(name); err == nil && server.Connection != config.Shared {
		return publicError(failure.New(errcode.Conflict,
			"Server %q is not shared, so each caller signs in as itself: use BeginLoginAs, ReceiveLogin and LogoutAs.", server.Name))
	}
	return nil
}
