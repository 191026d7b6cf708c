package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const renewAhead = time.Minute // or a quarter of a token's life, if that is less

// session is one sign-in: the tokens, and all that renewing them takes.
// It is stored, so its JSON names must not change.
type session struct {
	TokenURL      string `json:"token_url"`
	RevocationURL string `json:"revocation_url,omitempty"`
	Resource      string `json:"resource"`
	ClientID      string `json:"client_id"`
	ClientSecret  string `json:"client_secret,omitempty"` // of a dynamic client; a configured one is not copied
	BasicAuth     bool   `json:"basic_auth,omitempty"`    // the secret goes in a header, not in the form

	AccessToken  string    `json:"access_token,omitempty"`
	RefreshToken string    `json:"refresh_token,omitempty"`
	Expires      time.Time `json:"expires,omitzero"`
	RenewAt      time.Time `json:"renew_at,omitzero"`
}

// unsavedSession was refreshed, and then the vault failed. Its refresh token
// may be the only one that still works.
type unsavedSession struct {
	session
	replaces string // the stored access token
}

// restore returns the stored session, refreshed if need be. The zero session
// means that someone has to sign in. During an outage it returns the error,
// and the session too if that still works.
func (c *Client) restore(ctx context.Context, held standing) (session, error) {
	dead := func(s session) bool {
		return passed(s.Expires) || s.AccessToken == held.token && !held.usable()
	}
	due := func(s session) bool { return s.RefreshToken != "" && (dead(s) || passed(s.RenewAt)) }

	s, err := load[session](ctx, c.vault, c.key(sessionKind))
	if err != nil {
		return session{}, err
	}
	s = c.newest(s)
	renewable := s.RefreshToken != ""
	if c.unsaved != nil || due(s) {
		s, err = c.refresh(ctx, s, due)
		if err != nil && !isRefusal(err) {
			if dead(s) {
				s = session{}
			}
			return s, err
		}
		renewable = s.RefreshToken != "" && err == nil
	}
	if renewable {
		return s, nil
	}
	if dead(s) {
		return session{}, nil
	}
	s.RenewAt = s.Expires
	return s, nil
}

// refresh works under the vault's lock, because a refresh token may be good
// for one use only: of several replicas, the first refreshes and the rest find
// its result. For the same reason it does not stop when ctx is cancelled.
// Even with an error it returns the newest session that it knows.
func (c *Client) refresh(ctx context.Context, s session, due func(session) bool) (_ session, refreshErr error) {
	ctx, cancel := detach(ctx)
	defer cancel()
	err := update(ctx, c.vault, c.key(sessionKind), func(stored *session) {
		s = c.newest(*stored)
		if due(s) {
			refreshErr = c.redeem(ctx, &s, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {s.RefreshToken}})
			if refreshErr == nil {
				c.unsaved = &unsavedSession{s, stored.AccessToken}
			} else if refused, ok := errors.AsType[tokenError](refreshErr); ok && refused.code == "invalid_grant" {
				s.RefreshToken = ""
			}
		}
		*stored = s
	})
	if err != nil {
		return s, err
	}
	c.unsaved = nil
	return s, refreshErr
}

// newest prefers an unsaved session, unless someone has signed in or out since.
func (c *Client) newest(stored session) session {
	if c.unsaved != nil && c.unsaved.replaces == stored.AccessToken {
		return c.unsaved.session
	}
	c.unsaved = nil
	c.conceal(stored)
	return stored
}

// grantClientCredentials stores nothing: each replica can get its own token at
// any time, even while the vault is down.
func (c *Client) grantClientCredentials(ctx context.Context, _ standing) (session, error) {
	if c.def.OAuth.ClientID == "" || c.def.OAuth.ClientSecret == "" {
		return session{}, errors.New("the client_credentials grant needs oauth.clientId and oauth.clientSecret")
	}
	found, err := c.discover(ctx)
	if err != nil {
		return session{}, err
	}
	s := found.session(c.def.OAuth.ClientID)
	err = c.redeem(ctx, &s, nil, found.scopes...)
	return s, err
}

// redeem trades a grant for tokens, which it puts in s. No grant stands for
// client credentials.
func (c *Client) redeem(ctx context.Context, s *session, grant url.Values, scopes ...string) error {
	// Of x/oauth2's flows only this one takes any parameters, the grant type
	// among them, and a refresh needs the resource too.
	request := clientcredentials.Config{
		ClientID:       s.ClientID,
		ClientSecret:   c.clientSecret(*s),
		TokenURL:       s.TokenURL,
		Scopes:         scopes,
		EndpointParams: url.Values{"resource": {s.Resource}},
		AuthStyle:      oauth2.AuthStyleInParams,
	}
	maps.Copy(request.EndpointParams, grant)
	if s.BasicAuth && request.ClientSecret != "" {
		request.AuthStyle = oauth2.AuthStyleInHeader
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, c.http))
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return tokenError{answer.Response.StatusCode, answer.ErrorCode, answer.ErrorDescription}
	}
	if err != nil {
		return fmt.Errorf("the token request failed: %w", err)
	}
	s.AccessToken, s.RefreshToken = token.AccessToken, token.RefreshToken
	s.Expires, s.RenewAt = token.Expiry, time.Time{}
	if !s.Expires.IsZero() {
		s.RenewAt = s.Expires.Add(-min(renewAhead, time.Until(s.Expires)/4))
	}
	c.conceal(*s)
	return nil
}

func (c *Client) clientSecret(s session) string {
	return cmp.Or(s.ClientSecret, c.def.OAuth.ClientSecret)
}

func (c *Client) conceal(s session) {
	for _, value := range []string{s.AccessToken, s.RefreshToken, s.ClientSecret} {
		if value != "" {
			c.secret(value)
		}
	}
}

// tokenError is the token endpoint's answer to a request that it did not grant.
type tokenError struct {
	status            int
	code, description string
}

func (e tokenError) Error() string {
	if e.code == "" {
		return fmt.Sprintf("the authorization server answered the token request with HTTP %d", e.status)
	}
	return "the authorization server refused the token request: " + reason(e.code, e.description)
}

// isRefusal tells a grant that is no good from an outage.
func isRefusal(err error) bool {
	e, ok := errors.AsType[tokenError](err)
	switch {
	case !ok, e.status >= http.StatusInternalServerError, e.status == http.StatusTooManyRequests,
		e.code == "temporarily_unavailable", e.code == "server_error":
		return false
	}
	return e.code != "" || e.status == http.StatusBadRequest || e.status == http.StatusUnauthorized
}

func reason(code, description string) string {
	if description == "" {
		return code
	}
	return fmt.Sprintf("%s (%s)", code, description)
}
