package admin

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry/internal/config"
	"github.com/toolrack/toolrack/registry/internal/failure"
	"github.com/toolrack/toolrack/registry/internal/oauth"
	"github.com/toolrack/toolrack/registry/internal/source"
	"github.com/toolrack/toolrack/registry/internal/store"
)

// A signIn is the one sign-in to a shared server, or a caller's own to any other.
type signIn struct {
	*oauth.Client
	def    config.Server
	caller string // "" for a shared server
}

func (a *Admin) signInOf(caller source.Caller, name string) (signIn, error) {
	running, err := a.serverOf(caller, name)
	if err != nil {
		return signIn{}, err
	}
	switch def := running.Definition(); {
	case (def.Connection == config.Shared || def.Connection == "") && !caller.Admin:
		return signIn{}, failure.New(errcode.Forbidden, "Server %q is shared, so its sign-in is everyone's, and needs the admin scope.", def.Name)
	case !oauth.CanSignIn(def):
		return signIn{}, failure.New(errcode.Conflict,
			"Server %q cannot be signed in to. That needs a valid config with a url, and with no Authorization header, client credentials or oauth: false.", name)
	case oauth.SignInIsOwn(def):
		return signIn{running.OAuthFor(caller.RecordedName()), def, caller.RecordedName()}, nil
	default:
		return signIn{running.OAuth, def, ""}, nil
	}
}

// BeginLogin starts an OAuth sign-in to a server, and returns the address to open in a browser.
func (a *Admin) BeginLogin(ctx context.Context, caller source.Caller, server, redirectURL string) (string, error) {
	s, err := a.signInOf(caller, server)
	if err != nil {
		return "", err
	}
	address, err := s.Begin(ctx, redirectURL)
	if err != nil {
		return "", failure.New(errcode.Upstream, "The sign-in to %q could not start: %s", server, a.Secrets.Of(s.caller).Text(err.Error()))
	}
	return address, nil
}

// Login is a sign-in that has come back from its provider. It has the fields of registry.Login, which documents them.
type Login struct{ Server, Caller, Code string }

// ReceiveLogin takes a provider's callback. That completes the sign-in to a shared server.
func (a *Admin) ReceiveLogin(ctx context.Context, callback url.Values) (Login, error) {
	state := callback.Get("state")
	login := Login{Server: oauth.ServerOf(state), Caller: oauth.CallerOf(state)}
	s, err := a.signInOf(source.Caller{Name: login.Caller, Admin: true}, login.Server)
	if err != nil || s.caller != login.Caller {
		return Login{}, failure.New(errcode.BadRequest, "This sign-in is unknown or has expired. Start it again.")
	}
	if login.Code, err = s.Receive(ctx, callback); err != nil {
		return Login{}, failure.New(errcode.BadRequest, "The sign-in failed: %s", a.Secrets.Of(s.caller).Text(err.Error()))
	}
	if s.caller != "" {
		return login, nil
	}
	// The tokens are stored, so the server must connect with them even if the browser has left.
	return login, a.afterWrite(ctx, a.Store.MarkLogin(context.WithoutCancel(ctx), s.def.Name))
}

// ConfirmLogin completes a caller's own sign-in.
func (a *Admin) ConfirmLogin(ctx context.Context, caller source.Caller, server, code string) error {
	s, err := a.signInOf(caller, server)
	if err != nil {
		return err
	}
	if err := s.Confirm(ctx, code); errors.Is(err, oauth.ErrUnconfirmed) {
		return failure.New(errcode.BadRequest, "The sign-in failed: %v.", err)
	} else if err != nil {
		return a.StoreError(err)
	}
	// The code is spent, so the account must be written even if the caller hangs up.
	return a.changeAccount(context.WithoutCancel(ctx), s.def.Name, s.caller, func(account *store.Account) {
		account.SignedInTo, account.ChangedAt = oauth.Target(s.def), time.Now().UTC()
	})
}

// Logout forgets the OAuth tokens of a shared server, or a caller's own for any other.
func (a *Admin) Logout(ctx context.Context, caller source.Caller, server string) error {
	s, err := a.signInOf(caller, server)
	if err != nil {
		return err
	}
	if err := s.SignOut(ctx); err != nil {
		return a.StoreError(err)
	}
	// The tokens are gone, so their connections must close even if the caller hangs up.
	ctx = context.WithoutCancel(ctx)
	if s.caller == "" {
		return a.afterWrite(ctx, a.Store.MarkLogin(ctx, s.def.Name))
	}
	return a.changeAccount(ctx, s.def.Name, s.caller, func(account *store.Account) {
		if account.SignedInTo != "" {
			account.SignedInTo, account.ChangedAt = "", time.Now().UTC()
		}
	})
}
