package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

const (
	methodDiscover   = "server/discover"
	methodInitialize = "initialize"
	methodListen     = "subscriptions/listen"

	firstModernVersion = "2026-07-28"
	lastLegacyVersion  = "2025-11-25"

	inputRefused = "the server asked for input during the call (elicitation or sampling), which Toolrack does not provide"
)

func asksForInput(method string) bool {
	return method == "elicitation/create" || method == "sampling/createMessage"
}

// A bridge is the transport of the SDK's client. It shares a link with the raw
// requests, and carries the handshake, subscriptions and the server's requests.
type bridge struct {
	link    *link
	probe   probing
	answers chan jsonrpc.Message
	turn    chan struct{} // held from reading a server's request until it is answered
	closed  context.Context
	close   context.CancelFunc

	// What the handshake showed.
	capabilities gjson.Result
	probeIgnored bool
	refusal      error // of initialize
}

// handshake negotiates a protocol version. The bridge is returned on failure too.
func handshake(ctx context.Context, l *link, probe probing) (*mcp.ClientSession, *bridge, error) {
	b := &bridge{link: l, probe: probe, answers: make(chan jsonrpc.Message, 1), turn: make(chan struct{}, 1)}
	b.closed, b.close = context.WithCancel(l.ctx)
	client := mcp.NewClient(&mcp.Implementation{Name: "toolrack", Version: l.opts.Version},
		&mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	client.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if asksForInput(method) {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: inputRefused}
			}
			return next(ctx, method, req)
		}
	})
	var opts mcp.ClientSessionOptions
	if probe == noProbe {
		opts.ProtocolVersion = lastLegacyVersion
	}
	session, err := client.Connect(ctx, b, &opts)
	if err != nil && b.refusal != nil {
		err = b.refusal // the same, without the SDK's wrapping
	}
	return session, b, err
}

func (b *bridge) Connect(context.Context) (mcp.Connection, error) { return b, nil }
func (b *bridge) SessionID() string                               { return "" }

func (b *bridge) Close() error {
	b.close()
	return nil
}

// Read hands over the server's requests one at a time, as the SDK would queue a flood without bound.
func (b *bridge) Read(context.Context) (jsonrpc.Message, error) {
	turn, requests := b.turn, (chan message)(nil)
	for {
		select {
		case turn <- struct{}{}:
			turn, requests = nil, b.link.requests
		case m := <-requests:
			if id, err := jsonrpc.MakeID(m.id.Value()); err == nil && id.IsValid() {
				return &jsonrpc.Request{ID: id, Method: m.method, Params: json.RawMessage(cmp.Or(m.params.Raw, "{}"))}, nil
			}
		case answer := <-b.answers:
			if turn == nil {
				<-b.turn
			}
			return answer, nil
		case <-b.closed.Done():
			return nil, io.EOF
		}
	}
}

// Write fails only when the link has ended, since the SDK closes on any error.
func (b *bridge) Write(ctx context.Context, msg jsonrpc.Message) error {
	req, isRequest := msg.(*jsonrpc.Request)
	switch {
	case !isRequest:
		b.tell(msg, "")
		<-b.turn
	case req.IsCall():
		result, err := b.call(ctx, req)
		select {
		case b.answers <- &jsonrpc.Response{ID: req.ID, Result: json.RawMessage(result), Error: err}:
		case <-b.closed.Done():
		}
	case req.Method != "notifications/cancelled": // the SDK's ids are not the link's
		b.tell(msg, req.Method)
	}
	return context.Cause(b.link.ctx)
}

// tell sends a message that has no answer. If it is lost, what follows fails with a better reason.
func (b *bridge) tell(msg jsonrpc.Message, method string) {
	ctx, cancel := context.WithTimeout(b.closed, b.link.timing.stall)
	defer cancel()
	if body, err := jsonrpc.EncodeMessage(msg); err == nil {
		_ = b.link.send(ctx, outgoing{method: method, body: body}, false)
	}
}

// call gives the SDK only the members that it needs, so that an odd one elsewhere costs nothing.
func (b *bridge) call(ctx context.Context, req *jsonrpc.Request) (string, error) {
	r := request{method: req.Method, params: members(req.Params)}
	switch req.Method {
	case methodDiscover:
		return b.discover(ctx, r, gjson.GetBytes(req.Params, "_meta"))
	case methodInitialize:
		return b.initialize(ctx, r)
	}
	_, err := b.link.call(ctx, r)
	return "{}", err
}

func (b *bridge) discover(ctx context.Context, r request, meta gjson.Result) (string, error) {
	l := b.link
	l.version.Store(meta.Get(gjson.Escape(mcp.MetaKeyProtocolVersion)).Str)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if b.probe == briefProbe {
		l.spawn(func() {
			if l.awaitReader(ctx) && pause(ctx, l.timing.probe) {
				cancel(ErrTimeout)
			}
		})
	}
	result, err := l.call(ctx, r)
	b.probeIgnored = errors.Is(err, ErrTimeout)
	if err != nil {
		return "", err
	}
	l.meta.Store(new(string(members([]byte(meta.Raw)))))
	b.capabilities = gjson.Get(result, "capabilities")
	return gjson.Get(result, "{supportedVersions}").Raw, nil
}

func (b *bridge) initialize(ctx context.Context, r request) (string, error) {
	l := b.link
	l.version.Store("")
	l.meta.Store(nil)
	if c, ok := l.wire.(*child); ok && b.probeIgnored {
		if reading, known := c.reading(); reading && known {
			r.timeout = l.timing.wedge
		}
	}
	result, err := l.call(ctx, r)
	if b.refusal = err; err != nil {
		return "", err
	}
	l.version.Store(gjson.Get(result, "protocolVersion").Str)
	b.capabilities = gjson.Get(result, "capabilities")
	return gjson.Get(result, "{protocolVersion}").Raw, nil
}

// awaitReader waits until a child is reading its input, and reports false if ctx ends first.
func (l *link) awaitReader(ctx context.Context) bool {
	for !l.mayHaveRead() {
		if !pause(ctx, 50*time.Millisecond) {
			return false
		}
	}
	return true
}

func (l *link) mayHaveRead() bool {
	c, ok := l.wire.(*child)
	if !ok {
		return true
	}
	reading, known := c.reading()
	return reading || !known
}
