package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/api"
	"github.com/toolrack/toolrack/internal/mcpwire"
	"github.com/toolrack/toolrack/internal/private"
)

// localTokenTTL is the lifetime of the token that is signed for each request. It is long because a streamed call ends
// when its token expires.
const localTokenTTL = 12 * time.Hour

// localCaller is the name in the tokens that a command signs for itself.
const localCaller = "cli"

// clientFlags say which running server to talk to.
type clientFlags struct {
	folder      string // goes in the tokens that it signs
	environment string // goes in a header of each request, if set
	state       stateFlags
	url, token  string
}

func (c *clientFlags) register(cmd *cobra.Command) {
	c.state.registerDir(cmd, "use the server that runs on the state folder `DIR`")
	cmd.Flags().StringVar(&c.url, "url", "", "use the server at `URL` instead; needs --token")
	cmd.Flags().StringVar(&c.token, "token", "", "sign in with this `JWT` instead of the state folder's secret")
}

// connect finds the server, and returns an HTTP client that authenticates to it. Without --token it signs its own
// tokens with this scope and profile, and sends them only to a server that runs on the state folder.
func (c *clientFlags) connect(scope, profile string) (baseURL string, client *http.Client, err error) {
	if c.token != "" && profile != "" {
		return "", nil, usagef("--profile cannot narrow a --token: make one with `toolrack token --profile %s`", profile)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if c.url != "" {
		baseURL, err = c.remote()
	} else {
		baseURL, err = c.local(transport)
	}
	if err != nil {
		return "", nil, err
	}
	token := func() (string, error) { return strings.TrimSpace(c.token), nil }
	if c.token == "" {
		secret, _, err := c.state.secret()
		if err != nil {
			return "", nil, err
		}
		token = func() (string, error) {
			return private.SignWithFolder(api.Token{Name: localCaller, Scope: scope, Profile: profile, TTL: localTokenTTL}, c.folder, secret)
		}
	}
	return strings.TrimRight(baseURL, "/"), &http.Client{
		Transport: bearerTransport{transport, token, c.environment},
		// A redirect would carry the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

func (c *clientFlags) remote() (string, error) {
	address, err := url.Parse(c.url)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return "", usagef("--url must be like http://127.0.0.1:5710 or https://example.com/toolrack")
	}
	if c.token == "" {
		return "", usagef("--url needs --token: make one with `toolrack token` where that server runs")
	}
	address.RawQuery, address.Fragment = "", ""
	return address.String(), nil
}

// local returns the URL of the newest server on the state folder. It configures transport to connect only while that
// server is still running.
func (c *clientFlags) local(transport *http.Transport) (string, error) {
	noServer := fmt.Errorf("no server is running on %s: start one with `toolrack serve`, or name one with --state or --url", c.state.dir)
	live := c.state.announcements()
	if len(live) == 0 {
		return "", noServer
	}
	address := live[len(live)-1].URL
	announced := func(match func(announcement) bool) bool {
		return slices.ContainsFunc(c.state.announcements(), func(a announcement) bool { return a.URL == address && match(a) })
	}

	// The client may outlive the server, and anyone may then take its port.
	dial := transport.DialContext
	transport.Proxy = nil
	transport.DialContext = func(ctx context.Context, network, host string) (net.Conn, error) {
		conn, err := dial(ctx, network, host)
		if announced(func(announcement) bool { return true }) {
			return conn, err
		}
		if err == nil {
			conn.Close()
		}
		return nil, noServer
	}
	// The certificate is pinned, as it need not name the address that the server listens on.
	transport.TLSClientConfig = &tls.Config{
		InsecureSkipVerify: true,
		VerifyConnection: func(peer tls.ConnectionState) error {
			if !announced(func(a announcement) bool { return bytes.Equal(a.Certificate, peer.PeerCertificates[0].Raw) }) {
				return errors.New("the server's certificate is not the one that it announced")
			}
			return nil
		},
	}
	return address, nil
}

// bearerTransport adds a token to every request, and any variables.
type bearerTransport struct {
	*http.Transport
	token       func() (string, error)
	environment string
}

func (b bearerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	token, err := b.token()
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+token)
	if b.environment != "" {
		req.Header.Set(mcpwire.HeaderEnvironment, b.environment)
	}
	return b.Transport.RoundTrip(req)
}
