package upstream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
)

const eventStream = "text/event-stream"

// A remote is the HTTP client under both HTTP wires.
type remote struct {
	link      *link
	url       *url.URL
	transport *http.Transport
}

func newRemote(l *link) (*remote, error) {
	u, err := url.Parse(l.def.URL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, newFault(codeInvalidConfig, "Give a URL such as https://example.com/mcp.", "The url is not an HTTP address")
	}
	return &remote{l, u, &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: l.timing.stall}).DialContext,
		TLSHandshakeTimeout: l.timing.stall,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 32,
		IdleConnTimeout:     30 * time.Second,
	}}, nil
}

func (r *remote) close() { r.transport.CloseIdleConnections() }

func origin(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}

func (r *remote) isHome(u *url.URL) bool { return u == r.url || origin(u) == origin(r.url) }

// RoundTrip adds the credentials. It sees each hop of a redirect, so they go to
// the configured origin alone.
func (r *remote) RoundTrip(req *http.Request) (*http.Response, error) {
	home := r.isHome(req.URL)
	req = req.Clone(req.Context())
	req.Header.Del("Referer") // it would carry the URL's query
	req.Header.Set("User-Agent", "toolrack/"+r.link.opts.Version)
	if !home {
		req.Header.Del("Authorization")
		r.link.warn("origin", "The server sends requests on to "+origin(req.URL)+", which gets no credentials. If it is trusted, use it in the url.")
		return r.transport.RoundTrip(req)
	}
	for name, value := range r.link.def.Headers {
		switch name = http.CanonicalHeaderKey(name); name {
		case "Host":
			req.Host = value
		case "Accept", "Content-Type": // the protocol's own
		default:
			req.Header.Set(name, value)
		}
	}
	if user := r.url.User; user != nil && req.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	if token, _ := req.Context().Value(tokenKey{}).(string); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return r.transport.RoundTrip(req)
}

type tokenKey struct{}

// do makes one request, and once more if a 401 leads to a new token.
// An answer outside 2xx is an error. Losing the server ends the link.
func (r *remote) do(ctx context.Context, method string, to *url.URL, header http.Header, body []byte) (*http.Response, error) {
	authorizer := r.link.opts.Authorizer
	for retried := false; ; retried = true {
		token, err := r.token(ctx)
		if err != nil {
			return nil, err
		}
		resp, err := r.exchange(context.WithValue(ctx, tokenKey{}, token), method, to, header, body)
		if err != nil || resp.StatusCode/100 == 2 {
			return resp, err
		}
		rejected := resp.StatusCode == http.StatusUnauthorized
		again := rejected && !retried && authorizer != nil && r.isHome(resp.Request.URL) && authorizer.Rejected(ctx, token, resp)
		refusal := r.refusal(resp)
		if !rejected || ctx.Err() != nil {
			return nil, refusal
		}
		if !again {
			f := unauthorized(resp.Request.Header.Get("Authorization") != "", refusal)
			if method == http.MethodPost { // the optional stream does not speak for the server
				r.link.end(f)
			}
			return nil, unsent(f)
		}
	}
}

func (r *remote) token(ctx context.Context) (string, error) {
	if r.link.opts.Authorizer == nil {
		return "", nil
	}
	token, err := r.link.opts.Authorizer.Token(ctx)
	if err != nil {
		return "", r.lost(ctx, newFault(codeUnauthorized, "Check that the sign-in provider is reachable, and the oauth settings.",
			"No token could be had: %v", err))
	}
	if token != "" {
		r.link.log.hide(token)
	}
	return token, nil
}

// lost ends the link, unless the request only failed because it was given up.
func (r *remote) lost(ctx context.Context, f *fault) error {
	if ctx.Err() == nil {
		r.link.end(f)
	}
	return unsent(f)
}

func (r *remote) exchange(ctx context.Context, method string, to *url.URL, header http.Header, body []byte) (*http.Response, error) {
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	req, err := http.NewRequestWithContext(traced, method, "", bytes.NewReader(body))
	if err != nil {
		return nil, unsent(err)
	}
	req.URL = to
	req.Header.Set("Accept", eventStream)
	if body != nil {
		req.Header.Set("Accept", "application/json, "+eventStream)
		req.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(req.Header, header)
	resp, err := (&http.Client{Transport: r}).Do(req)
	if err == nil {
		return resp, nil
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // without the URL, which may hold a key
	}
	switch {
	case connected.Load():
		return nil, &networkError{err}
	case strings.HasPrefix(err.Error(), "net/http: invalid header"):
		return nil, unsent(newFault(codeInvalidConfig, "Remove line breaks and other control characters from the headers.", "%v", err))
	}
	return nil, r.lost(ctx, unreachable(to.Host, err))
}

// refusal reads and closes a response outside 2xx.
func (r *remote) refusal(resp *http.Response) *statusError {
	defer resp.Body.Close()
	e := &statusError{status: resp.StatusCode, detour: detour(resp)}
	if kind := mediaType(resp); kind == "text/html" || kind == eventStream {
		return e
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	e.detail = string(body)
	if rpc := gjson.Get(e.detail, "error"); rpc.IsObject() {
		remote := r.link.remoteError(rpc)
		e.remote, e.detail = remote, remote.Message
	}
	e.detail = shorten(strings.Join(strings.Fields(r.link.log.mask(e.detail)), " "), 300)
	return e
}

// detour begins a sentence about a response that came from another address than the one asked.
// It leaves out the query, which may hold a key.
func detour(resp *http.Response) string {
	redirect := resp.Request.Response
	if redirect == nil {
		return ""
	}
	to := resp.Request.URL
	text := "after a redirect to " + shorten(to.Scheme+"://"+to.Host+to.EscapedPath(), logWidth)
	if redirect.Request.Method != resp.Request.Method {
		text += ", which turns a POST into a GET"
	}
	return text + ", "
}

func mediaType(resp *http.Response) string {
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return kind
}

func notMessages(resp *http.Response) error {
	return errors.New(detour(resp) + "the server answered with " + cmp.Or(mediaType(resp), "a body") + " that holds no MCP answer")
}
