package registry

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

// hangingUpProvider is an OAuth provider that calls the next function of hangUps as it issues or revokes a token.
func hangingUpProvider(t *testing.T, hangUps <-chan context.CancelFunc) string {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		self := "http://" + r.Host
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Path {
		case "/.well-known/oauth-authorization-server":
			_, _ = w.Write(encode(object{
				"issuer": self, "authorization_endpoint": self + "/authorize", "token_endpoint": self + "/token",
				"revocation_endpoint": self + "/revoke", "code_challenge_methods_supported": []string{"S256"},
			}))
		case "/token", "/revoke":
			(<-hangUps)()
			_, _ = w.Write(encode(object{"access_token": "token-of-ada", "token_type": "Bearer"}))
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(web.Close)
	return web.URL
}

func TestSigningInAndOutIsCompletedIfTheCallerHangsUp(t *testing.T) {
	t.Parallel()
	for _, connection := range []string{"shared", "per-caller"} {
		t.Run(connection, func(t *testing.T) {
			hangUps := make(chan context.CancelFunc, 1)
			endsAtTheProvider := func() context.Context {
				ctx, cancel := context.WithCancel(t.Context())
				hangUps <- cancel
				return ctx
			}
			entry := object{"url": hangingUpProvider(t, hangUps) + "/mcp", "connection": connection, "oauth": object{"clientId": "rack"}}
			r, admin := start(t, Options{StateDir: t.TempDir()}), Caller{Name: "ada", Admin: true}
			must(r.PutServer(t.Context(), "fx", encode(entry)))
			link := must(url.Parse(must(r.BeginLoginAs(t.Context(), admin, "fx", "http://127.0.0.1/oauth/callback"))))

			ctx := endsAtTheProvider()
			login, err := r.ReceiveLogin(ctx, url.Values{"state": link.Query()["state"], "code": {"granted"}})
			if check(t, err); login.Code != "" {
				check(t, r.ConfirmLogin(ctx, admin, "fx", login.Code))
			}
			check(t, r.LogoutAs(endsAtTheProvider(), admin, "fx"))
			equal(t, r.own(admin).SignedIn, false)
			equal(t, must(r.Accounts("fx")), []Account{})
		})
	}
}
