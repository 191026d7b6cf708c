// Package bridge joins an MCP client on stdio to the gateway's HTTP endpoint.
// Messages pass as they are, and the client does not notice when the server restarts.
package bridge

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"
)

const maxLineBytes = 64 << 20

// Options are all required.
type Options struct {
	In  io.Reader
	Out io.Writer
	// Note tells a person about the connection.
	Note func(string)
	// Find returns the endpoint's URL, and a client that signs in to it. It is asked again when the server is lost.
	Find func() (string, *http.Client, error)
}

type bridge struct {
	Options
	requests, listeners sync.WaitGroup
	listening           context.Context // ends with the input
	running             sync.Map        // of context.CancelFunc, by request id
	subscriptions       sync.Map        // of the resources/subscribe message, by URI
	writing             sync.Mutex

	mu   sync.Mutex // held while the link is renewed
	link *link
}

// Run bridges until the input ends and its requests are answered, or until ctx ends.
// It fails at once if there is no server.
func Run(ctx context.Context, opts Options) error {
	b := &bridge{Options: opts}
	var err error
	if b.link, err = b.dial(ctx); err != nil {
		return err
	}
	defer func() { b.current().close(ctx) }()
	defer b.listeners.Wait()
	var stopListening context.CancelFunc
	b.listening, stopListening = context.WithCancel(ctx)
	defer stopListening()
	defer b.requests.Wait()

	// A read of stdin cannot be interrupted, so on a signal this goroutine is left to the process's exit.
	lines, scanner := make(chan string), bufio.NewScanner(opts.In)
	scanner.Buffer(nil, maxLineBytes)
	go func() {
		defer close(lines)
		for scanner.Scan() {
			select {
			case lines <- scanner.Text():
			case <-ctx.Done():
				return
			}
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return nil
		case line, more := <-lines:
			switch {
			case more:
				b.dispatch(ctx, line)
			case errors.Is(scanner.Err(), bufio.ErrTooLong):
				return fmt.Errorf("a message on stdin is longer than the limit of %d bytes", maxLineBytes)
			default:
				return scanner.Err()
			}
		}
	}
}

// A message is one line of JSON-RPC.
type message struct{ gjson.Result }

func parse(text string) message { return message{gjson.Parse(text)} }

func (m message) method() string { return m.Get("method").Str }
func (m message) id() string     { return m.Get("id").Raw }

// version is set in the requests of revisions that have no sessions.
func (m message) version() string {
	return m.Get(`params._meta.io\.modelcontextprotocol/protocolVersion`).Str
}

func (b *bridge) dispatch(ctx context.Context, line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	if !json.Valid([]byte(line)) {
		b.fail("null", &refusal{code: jsonrpc.CodeParseError, text: "the line is not JSON"})
		return
	}
	m := parse(line)
	switch method := m.method(); {
	case method == "initialize":
		b.initialize(ctx, m)
	case method == "notifications/cancelled":
		// Hanging up cancels a request in every revision, and cannot overtake it.
		if cancel, ok := b.running.Load(m.Get("params.requestId").Raw); ok {
			cancel.(context.CancelFunc)()
		}
	case method == "subscriptions/listen":
		b.start(b.listening, &b.listeners, m, b.listen)
	case m.IsArray() || method != "" && m.id() != "":
		b.start(ctx, &b.requests, m, b.request)
	case !m.IsObject() || method == "" && !m.Get("result").Exists() && !m.Get("error").Exists():
		b.fail("null", &refusal{code: jsonrpc.CodeInvalidRequest, text: "the line is not a JSON-RPC message"})
	default:
		// The gateway asks nothing, and needs no other notification.
	}
}

// start works on a request until it is answered or cancelled.
func (b *bridge) start(ctx context.Context, group *sync.WaitGroup, m message, work func(context.Context, message) error) {
	ctx, cancel := context.WithCancel(ctx)
	b.running.Store(m.id(), cancel)
	group.Go(func() {
		defer cancel()
		defer b.running.Delete(m.id())
		if err := work(ctx, m); err != nil && ctx.Err() == nil {
			b.fail(m.id(), err)
		}
	})
}

func (b *bridge) request(ctx context.Context, m message) error {
	return b.persist(ctx, func(l *link) error {
		return l.ask(ctx, m, func(reply message) {
			switch uri := m.Get("params.uri").Str; {
			case m.method() == "resources/subscribe" && reply.Get("result").Exists():
				b.subscriptions.Store(uri, m)
			case m.method() == "resources/unsubscribe":
				b.subscriptions.Delete(uri)
			}
			b.emit(reply)
		})
	})
}

func (b *bridge) emit(m message) {
	b.writing.Lock()
	defer b.writing.Unlock()
	_, _ = io.WriteString(b.Out, m.Raw+"\n") // a client that is gone has closed the input too
}

// fail answers a request that the gateway did not.
func (b *bridge) fail(id string, err error) {
	code := jsonrpc.CodeInternalError
	if refused, ok := errors.AsType[*refusal](err); ok && refused.code != 0 {
		code = refused.code
	}
	if id == "" {
		id = "null"
	}
	b.emit(parse(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, id, code, gjson.AppendJSONString(nil, "Toolrack: "+err.Error()))))
}
