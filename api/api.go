// Package api serves a registry over HTTP: the REST API under /api/v2, the MCP endpoint at /mcp, and
// health and metrics. GET /openapi.yaml describes every route. Requests need a bearer token: see [Token].
package api

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/labstack/echo/v4"

	"github.com/toolrack/toolrack/api/internal/auth"
	"github.com/toolrack/toolrack/api/internal/budget"
	"github.com/toolrack/toolrack/api/internal/gateway"
	"github.com/toolrack/toolrack/internal/private"
	"github.com/toolrack/toolrack/registry"
)

// Options configure the handler. Only Secret is required.
type Options struct {
	// Secret signs and verifies tokens, and has 32 bytes or more.
	Secret []byte
	// OIDC also accepts the tokens of an OpenID Connect issuer.
	OIDC OIDC
	// OIDCAudiences are accepted as well as OIDC.Audience.
	OIDCAudiences []string
	// Panel, usually panel.Handler(), answers the paths that are not the API's.
	Panel http.Handler
	// CORSOrigins are the other web origins that may use the API, such as "https://ui.example.com", or "*".
	CORSOrigins []string
	// PublicURL is where clients reach the handler, with any path prefix. Default: taken from each request.
	PublicURL string
	// Locked refuses changes to servers, switches and approvals.
	Locked bool
	// MaxBodyBytes bounds a request's body. Default: 8 MiB.
	MaxBodyBytes int64
	// MaxBufferedBytes bounds the memory that holds answers which clients have not read yet, and bodies which they
	// have not finished sending. Callers share it fairly. Default: 256 MiB.
	MaxBufferedBytes int64
	// Stopping ends all event streams when it is closed, so that http.Server.Shutdown need not wait for them.
	Stopping <-chan struct{}
	// Logger gets a line for each request at the debug level, and failures. Default: discard.
	Logger *slog.Logger
}

// OIDC says which OpenID Connect issuer to trust. A claim's name may be a dotted path.
type OIDC struct {
	Issuer       string // exactly as in its tokens; "" trusts none
	Audience     string // required with Issuer; the handler's own URL, and that of its /mcp, are accepted too
	ScopeClaim   string // default "scope"
	ScopePrefix  string // default "toolrack:", so that "toolrack:call" grants call
	ProfileClaim string // default "toolrack_profile"
	// ClientID gives the panel a sign-in button. It names a public client whose redirect URI is the panel's URL.
	ClientID string
	// RequestScope has the OAuth scopes that clients ask the issuer for, separated by spaces.
	// Default: the names that ScopePrefix gives, or "openid" if ScopeClaim holds roles.
	RequestScope string
}

// Validate reports the mistakes that would make New panic.
func (o Options) Validate() error {
	_, err := o.verifier()
	return err
}

func (o Options) verifier() (*auth.Verifier, error) {
	if o.MaxBodyBytes < 0 {
		return nil, fmt.Errorf("MaxBodyBytes is %d, and cannot be negative", o.MaxBodyBytes)
	}
	if o.MaxBufferedBytes < 0 {
		return nil, fmt.Errorf("MaxBufferedBytes is %d, and cannot be negative", o.MaxBufferedBytes)
	}
	for _, origin := range o.CORSOrigins {
		if u, err := url.Parse(origin); origin != "*" && (err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host) {
			return nil, fmt.Errorf("the CORS origin %q must be a scheme and host alone, like https://ui.example.com", origin)
		}
	}
	if u, err := url.Parse(o.PublicURL); o.PublicURL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return nil, fmt.Errorf("the public URL %q must be like https://tools.example.com", o.PublicURL)
	}
	return auth.NewVerifier(o.Secret, auth.OIDC{
		Issuer: o.OIDC.Issuer, Audiences: append([]string{o.OIDC.Audience}, o.OIDCAudiences...), ClientID: o.OIDC.ClientID,
		ScopeClaim: o.OIDC.ScopeClaim, ScopePrefix: o.OIDC.ScopePrefix, RequestScope: o.OIDC.RequestScope, ProfileClaim: o.OIDC.ProfileClaim,
	})
}

// maxCallerStreams bounds one caller's event streams and MCP listening streams together.
const maxCallerStreams = 4096

type handler struct {
	*echo.Echo
	reg      *registry.Registry
	private  private.Registry
	opts     Options
	version  string
	verifier *auth.Verifier
	signIn   *auth.SignIn // nil if the panel has no company sign-in
	people   *people
	tokens   *auth.Watcher
	budget   *budget.Budget
	streams  *budget.Quota
	changes  changeCache
	cache    *discoveryCache
	metrics  *metrics
	gateway  *gateway.Gateway
	wasReady atomic.Bool
}

// New returns the handler, which needs no closing. To mount it under a prefix, use http.StripPrefix.
// It panics if the options are not valid.
func New(reg *registry.Registry, opts Options) http.Handler {
	verifier, err := opts.verifier()
	if err != nil {
		panic("api.New: " + err.Error())
	}
	opts.MaxBodyBytes = cmp.Or(opts.MaxBodyBytes, 8<<20)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	opts.PublicURL = strings.TrimSuffix(opts.PublicURL, "/")

	h := &handler{Echo: echo.New(), reg: reg, private: private.Of(reg), opts: opts, version: registry.Version(), verifier: verifier, tokens: auth.NewWatcher(reg)}
	h.budget, h.streams = budget.New(cmp.Or(opts.MaxBufferedBytes, 256<<20)), budget.NewQuota(maxCallerStreams, "streams open")
	h.signIn, h.people = auth.NewSignIn(verifier), newPeople(h.private, opts.Logger)
	h.cache = newDiscoveryCache(h.budget)
	h.metrics = newMetrics(reg, h.cache, h.budget)
	h.gateway = gateway.New(reg, gateway.Options{
		Origins: opts.CORSOrigins, PublicURL: opts.PublicURL, MaxBodyBytes: opts.MaxBodyBytes, Stopping: opts.Stopping, Logger: opts.Logger,
		Tokens: h.tokens, Budget: h.budget, Streams: h.streams, AskForScope: h.askForScope, CachedList: h.mcpToolList,
	})
	h.HTTPErrorHandler = h.sendError
	h.Use(h.observe)
	if len(opts.CORSOrigins) > 0 {
		h.Use(h.cors)
	}
	h.route()
	return h
}
