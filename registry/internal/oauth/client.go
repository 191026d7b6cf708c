// Package oauth signs in to MCP servers and keeps their tokens fresh.
package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/toolrack/toolrack/registry/internal/config"
)

const (
	retryAfter      = time.Second      // a renewal that failed
	vaultRetryAfter = 30 * time.Second // the vault, for a server that has asked for no token
)

// Client holds the sign-in to one server. It is safe for concurrent use.
type Client struct {
	def     config.Server
	applies bool
	vault   Vault
	secret  func(string)
	http    *http.Client

	challenge atomic.Pointer[oauthex.Challenge] // of the server's last 401
	current   atomic.Pointer[standing]

	renewing chan struct{} // a lock whose waiters can give up; guards unsaved
	unsaved  *unsavedSession
}

// standing is what Token answers for now. It never changes.
type standing struct {
	token   string
	expires time.Time // zero: never
	review  time.Time // when to renew or try again; zero: after a 401
	failure error     // why there is no newer token
}

func (s *standing) usable() bool { return s.token != "" && !passed(s.expires) }

func (s *standing) answer() (string, error) {
	if s.usable() {
		return s.token, nil
	}
	return "", s.failure
}

func passed(t time.Time) bool { return !t.IsZero() && time.Until(t) <= 0 }

// New does no I/O. It tells secret each token and client secret that it meets,
// so that they can be masked.
func New(def config.Server, vault Vault, secret func(string)) *Client {
	c := &Client{
		def:      def,
		applies:  checkApplies(def) == nil,
		vault:    vault,
		secret:   secret,
		http:     newHTTPClient(def),
		renewing: make(chan struct{}, 1),
	}
	c.current.Store(&standing{review: time.Now()})
	return c
}

// checkApplies says why OAuth leaves a server alone.
func checkApplies(def config.Server) error {
	switch {
	case def.Problem != nil:
		return fmt.Errorf("this server's config has to be mended first: %s", def.Problem.Message)
	case def.URL == "":
		return errors.New("only a server with a url can be signed in to")
	case def.OAuth.Off:
		return errors.New("this server has oauth: false in its config")
	}
	for name := range def.Headers {
		if strings.EqualFold(name, "Authorization") {
			return errors.New("this server has an Authorization header of its own: remove it to sign in with OAuth")
		}
	}
	return nil
}

// Token returns the bearer token for the next request, or "" if nobody is
// signed in. It fails only when a token is needed and cannot be had for now.
func (c *Client) Token(ctx context.Context) (string, error) {
	if !c.applies {
		return "", nil
	}
	seen := c.current.Load()
	if !passed(seen.review) {
		return seen.answer()
	}
	if !c.lock(ctx, !seen.usable()) {
		if seen.usable() {
			return seen.token, nil
		}
		return "", ctx.Err()
	}
	defer c.unlock()
	if c.current.Load() == seen {
		c.renew(ctx, false)
	}
	return c.current.Load().answer()
}

// Rejected takes the server's 401 to a request that carried token. False means
// that someone has to sign in. True means that Token should be asked again: it
// has a new token, or says what outage stands in the way of one.
func (c *Client) Rejected(ctx context.Context, token string, resp *http.Response) bool {
	if !c.applies {
		return false
	}
	c.challenge.Store(bearerChallenge(resp))
	if !c.lock(ctx, true) {
		return false
	}
	defer c.unlock()
	if held := c.current.Load(); held.token == token || !held.usable() {
		c.renew(ctx, true)
	}
	next, err := c.current.Load().answer()
	return err != nil || next != "" && next != token
}

func (c *Client) lock(ctx context.Context, wait bool) bool {
	select {
	case c.renewing <- struct{}{}:
		return true
	default:
		if !wait {
			return false
		}
	}
	select {
	case c.renewing <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *Client) unlock() { <-c.renewing }

// renew replaces the standing. A token that the server has rejected counts as
// expired, whatever its issuer said.
func (c *Client) renew(ctx context.Context, rejected bool) {
	held := *c.current.Load()
	if rejected {
		held.expires = time.Now()
	}
	obtain := c.restore
	if c.def.OAuth.ClientCredentials {
		obtain = c.grantClientCredentials
	}
	s, err := obtain(ctx, held)
	next := standing{token: s.AccessToken, expires: s.Expires, review: s.RenewAt}
	switch {
	case err == nil:
	case s.AccessToken != "": // it serves while the outage lasts
		next.review = time.Now().Add(retryAfter)
	case ctx.Err() != nil: // the next request tries for itself
		next = held
		next.review = time.Now()
	case errors.Is(err, errVault) && held.token == "" && c.challenge.Load() == nil:
		next.review = time.Now().Add(vaultRetryAfter)
	default:
		next = held
		next.review = time.Now().Add(retryAfter)
		next.failure = c.safe(fmt.Errorf("cannot get an OAuth token: %w", err))
	}
	c.current.Store(&next)
}
