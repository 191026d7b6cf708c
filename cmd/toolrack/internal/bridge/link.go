package bridge

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"
)

const goodbyeTimeout = 2 * time.Second

// A link is one run of the server, and the client's session there if it has one. It does not change once shared.
type link struct {
	endpoint string
	client   *http.Client

	greeting         message // the initialize request
	session, version string
}

// lostError means that the server or session is gone and that nothing was done, so a request may be sent again.
type lostError struct{ error }

// A refusal is an answer that is not JSON-RPC.
type refusal struct {
	status, code int // of HTTP, and of JSON-RPC if one fits
	text         string
}

func (r *refusal) Error() string { return r.text }

// send makes an HTTP request. The caller closes the response, which is a success or a JSON-RPC error.
func (l *link) send(ctx context.Context, verb string, m message) (*http.Response, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	req, err := http.NewRequestWithContext(ctx, verb, l.endpoint, strings.NewReader(m.Raw))
	if err != nil {
		return nil, err
	}
	l.address(req.Header, m)
	resp, err := l.client.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if !connected.Load() {
			return nil, lostError{fmt.Errorf("cannot reach %s: %w", req.URL.Host, failed.Err)}
		}
		return nil, interrupted(failed.Err)
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp, nil
	}

	const maxErrorBytes = 1 << 20
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
	resp.Body.Close()
	if gjson.GetBytes(body, "jsonrpc").Exists() {
		resp.Body = io.NopCloser(strings.NewReader(string(body)))
		return resp, nil
	}
	refused := &refusal{status: resp.StatusCode, text: cmp.Or(gjson.GetBytes(body, "error").Str, fmt.Sprintf("HTTP %s: %.200s", resp.Status, strings.TrimSpace(string(body))))}
	switch {
	case resp.StatusCode == http.StatusNotFound && req.Header.Get("Mcp-Session-Id") != "":
		return nil, lostError{refused}
	case resp.StatusCode == http.StatusBadRequest && strings.Contains(refused.text, "not handled"):
		refused.code = jsonrpc.CodeMethodNotFound // the SDK's words for it
	case resp.StatusCode == http.StatusBadRequest:
		refused.code = jsonrpc.CodeInvalidRequest
	}
	return nil, refused
}

func interrupted(cause error) error {
	return fmt.Errorf("the connection broke before the answer, and the request may have run: %w", cause)
}

// address sets the headers that HTTP needs and stdio lacks.
func (l *link) address(header http.Header, m message) {
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, text/event-stream")
	host, _ := os.Hostname()
	header.Set("Toolrack-Bridge", fmt.Sprintf("%d@%s", os.Getppid(), url.PathEscape(host))) // who started it
	if version := m.version(); version != "" {
		header.Set("Mcp-Protocol-Version", version)
		header.Set("Mcp-Method", m.method())
		if name := cmp.Or(m.Get("params.name").Str, m.Get("params.uri").Str); name != "" {
			header.Set("Mcp-Name", name)
		}
	} else if l.session != "" {
		header.Set("Mcp-Protocol-Version", l.version)
		header.Set("Mcp-Session-Id", l.session)
	}
}

// ask sends a request, and passes on all that comes back.
func (l *link) ask(ctx context.Context, m message, receive func(message)) error {
	resp, err := l.send(ctx, http.MethodPost, m)
	if err != nil {
		return err
	}
	answered := resp.StatusCode == http.StatusAccepted
	err = read(resp, func(reply message) {
		answered = answered || reply.method() == ""
		receive(reply)
	})
	if !answered {
		return interrupted(err)
	}
	return nil
}

// read passes on a response's messages, closes it, and says why it ended.
func read(resp *http.Response, receive func(message)) error {
	defer resp.Body.Close()
	events := strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream")
	lines := bufio.NewReader(resp.Body)
	for {
		// The gateway writes each message on one line.
		line, err := lines.ReadString('\n')
		text, isData := strings.CutPrefix(line, "data:")
		if text = strings.TrimSpace(text); isData == events && gjson.Valid(text) {
			receive(parse(text))
		}
		if err != nil {
			return err
		}
	}
}

// greet returns a link like l with a new session, unless the reply is an error.
func (l *link) greet(ctx context.Context, greeting message) (_ *link, reply message, err error) {
	next := &link{endpoint: l.endpoint, client: l.client}
	resp, err := next.send(ctx, http.MethodPost, greeting)
	if err != nil {
		return nil, reply, err
	}
	if err := read(resp, func(m message) { reply = m }); !reply.Exists() {
		return nil, reply, interrupted(err)
	}
	if next.version = reply.Get("result.protocolVersion").Str; next.version == "" {
		return nil, reply, errors.New(reply.Get("error.message").Str)
	}
	next.greeting, next.session = greeting, resp.Header.Get("Mcp-Session-Id")
	return next, reply, next.ask(ctx, parse(`{"jsonrpc":"2.0","method":"notifications/initialized"}`), func(message) {})
}

// close ends the session, even if ctx has ended.
func (l *link) close(ctx context.Context) {
	if l.session == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), goodbyeTimeout)
	defer cancel()
	if resp, err := l.send(ctx, http.MethodDelete, message{}); err == nil {
		resp.Body.Close()
	}
}
