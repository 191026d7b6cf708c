package registry

import (
	"cmp"
	"context"
	"net/url"
	"time"

	"github.com/toolrack/toolrack/internal/requestinfo"
	"github.com/toolrack/toolrack/registry/internal/admin"
	"github.com/toolrack/toolrack/registry/internal/source"
)

// SetCredentials stores a caller's own values for a server's ${credential:NAME}, by name. Names that are left out keep
// their values. Nothing reads them back. A change closes the caller's connections, and waits up to ten seconds for the
// server to list the caller's tools.
func (r *Registry) SetCredentials(ctx context.Context, caller Caller, server string, values map[string]string) error {
	return r.audited(ctx, accountEntry(ctx, "credentials.set", caller, server), r.admin.SetCredentials(ctx, source.Caller(caller), server, values))
}

// DeleteCredentials removes a caller's own values for a server, and closes the connections that used them.
func (r *Registry) DeleteCredentials(ctx context.Context, caller Caller, server string) error {
	return r.audited(ctx, accountEntry(ctx, "credentials.delete", caller, server), r.admin.DeleteCredentials(ctx, source.Caller(caller), server))
}

// BeginLoginAs starts a caller's own OAuth sign-in to a server that is not shared. For a shared server it is
// BeginLogin, and the caller must be an admin. The provider sends the browser to redirectURL, with the query for ReceiveLogin.
func (r *Registry) BeginLoginAs(ctx context.Context, caller Caller, server, redirectURL string) (string, error) {
	address, err := r.admin.BeginLogin(ctx, source.Caller(caller), server, redirectURL)
	if err != nil || r.checkShared(server) == nil { // the callback of a shared server's sign-in names nobody
		err = r.audited(ctx, accountEntry(ctx, "server.login", caller, server), err)
	}
	return address, err
}

// Login is a sign-in that has come back from its provider.
type Login struct {
	Server string
	// These are "" for a shared server, whose sign-in is complete.
	Caller string // who began it, which need not be who is at the browser: a link can be sent on
	Code   string // for ConfirmLogin. Only the person at the browser may see it
}

// ReceiveLogin takes the query with which a provider has sent the browser back.
func (r *Registry) ReceiveLogin(ctx context.Context, callback url.Values) (Login, error) {
	login, err := r.admin.ReceiveLogin(ctx, callback)
	return Login(login), r.errorUnlessClosing(err)
}

// ConfirmLogin completes a caller's own sign-in with [Login.Code]. It fails unless this caller began it. Pass the caller
// whom you have authenticated, never Login.Caller unchecked. It closes and waits as SetCredentials does.
func (r *Registry) ConfirmLogin(ctx context.Context, caller Caller, server, code string) error {
	return r.audited(ctx, accountEntry(ctx, "server.login", caller, server), r.admin.ConfirmLogin(ctx, source.Caller(caller), server, code))
}

// LogoutAs ends a caller's own sign-in to a server that is not shared. For a shared server it is Logout, and the
// caller must be an admin.
func (r *Registry) LogoutAs(ctx context.Context, caller Caller, server string) error {
	return r.audited(ctx, accountEntry(ctx, "server.logout", caller, server), r.admin.Logout(ctx, source.Caller(caller), server))
}

// accountEntry names whose account is meant, if someone else made the request.
func accountEntry(ctx context.Context, action string, owner Caller, server string) AuditEntry {
	entry := AuditEntry{Caller: cmp.Or(requestinfo.From(ctx).Caller, owner.Name), Action: action, Target: server}
	if entry.Caller != owner.Name {
		entry.Detail = owner.Name
	}
	return entry
}

// Account is what one caller has set up for a server that is not shared. It holds no secret.
type Account struct {
	Caller      string    `json:"caller"`
	SignedIn    bool      `json:"signed_in"`
	Credentials []string  `json:"credentials"` // the names of those that it has set
	ChangedAt   time.Time `json:"changed_at"`
	// The server as this caller has it in this process.
	State   string `json:"state"`
	Problem string `json:"problem"` // why it is not working, for admins; or ""
	Tools   int    `json:"tools"`   // how many it lists
	Held    int    `json:"held"`    // how many of those wait for approval
}

// Accounts lists the callers who have signed in to a server or set credentials for it, by name.
func (r *Registry) Accounts(server string) ([]Account, error) {
	accounts, err := r.admin.Accounts(server)
	return convert(accounts, func(a admin.Account) Account { return Account(a) }), publicError(err)
}
