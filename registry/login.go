package registry

import (
	"context"
	"net/url"

	"github.com/toolrack/toolrack/registry/internal/oauth"
)

// BeginLogin starts an OAuth sign-in to a server, and returns the address to open in a browser.
// The provider then sends the browser to redirectURL, with the query that FinishLogin takes.
func (r *Registry) BeginLogin(ctx context.Context, server, redirectURL string) (string, error) {
	client, err := r.oauthClient(server)
	if err != nil {
		return "", err
	}
	address, err := client.Begin(ctx, redirectURL)
	if err != nil {
		return "", errorf(codeUpstream, "The sign-in to %q could not start: %s", server, r.secrets.mask(err.Error()))
	}
	return address, nil
}

// FinishLogin completes a sign-in, and returns the server's name. The server then connects by itself.
func (r *Registry) FinishLogin(ctx context.Context, callback url.Values) (string, error) {
	server := oauth.ServerOf(callback.Get("state"))
	client, err := r.oauthClient(server)
	if err != nil {
		return "", errorf(codeBadRequest, "This sign-in is unknown or has expired. Start it again.")
	}
	if err := client.Finish(ctx, callback); err != nil {
		return "", errorf(codeBadRequest, "The sign-in failed: %s", r.secrets.mask(err.Error()))
	}
	return server, r.stored(ctx, r.store.MarkLogin(ctx, server))
}

// Logout forgets a server's OAuth tokens.
func (r *Registry) Logout(ctx context.Context, server string) error {
	client, err := r.oauthClient(server)
	if err != nil {
		return err
	}
	if err := client.SignOut(ctx); err != nil {
		return r.storeError(err)
	}
	return r.stored(ctx, r.store.MarkLogin(ctx, listedName(server)))
}

func (r *Registry) oauthClient(name string) (*oauth.Client, error) {
	server, err := r.Snapshot().Server(name)
	if err != nil {
		return nil, err
	}
	if !server.OAuth {
		return nil, errorf(codeConflict, "Server %q cannot be signed in to: that takes a valid config with a url, and no Authorization header, client credentials or oauth: false.", name)
	}
	return server.running.oauth, nil
}
