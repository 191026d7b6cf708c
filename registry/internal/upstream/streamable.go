package upstream

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	sessionHeader = "Mcp-Session-Id"
	maxResumes    = 5 // in a row that bring no event
)

// streamable is the streamable HTTP wire. Each request has an exchange of its
// own, so one that fails or is given up leaves the others alone.
type streamable struct {
	*remote
	renewing chan struct{} // a lock that can be given up on

	mu        sync.Mutex
	session   string
	greeting  []byte             // the members of initialize's params, for a renewal
	endStream context.CancelFunc // ends the notification stream
}

func newStreamable(r *remote) *streamable {
	return &streamable{remote: r, renewing: make(chan struct{}, 1), endStream: func() {}}
}

// headers returns those of a request within the present session.
func (w *streamable) headers(m outgoing) http.Header {
	header := http.Header{}
	if m.method == methodInitialize {
		return header
	}
	if version := w.link.protocol(); version != "" {
		header.Set("Mcp-Protocol-Version", version)
	}
	if w.link.modern() && m.method != "" {
		header.Set("Mcp-Method", m.method)
		maps.Copy(header, m.header)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.session != "" {
		header.Set(sessionHeader, w.session)
	}
	return header
}

func (w *streamable) send(ctx context.Context, m outgoing) error {
	if len(w.renewing) > 0 && m.id != 0 && m.method != methodInitialize {
		if err := w.renew(ctx, ""); err != nil { // only waits for the renewal under way
			return unsent(err)
		}
	}
	header := w.headers(m)
	err := w.post(ctx, m, header)
	if session := header.Get(sessionHeader); session != "" && m.id != 0 && expired(err) {
		if err := w.renew(ctx, session); err != nil {
			return unsent(err)
		}
		err = w.post(ctx, m, w.headers(m))
	}
	if err != nil {
		return w.link.blame(err)
	}
	return nil
}

var unknownSession = regexp.MustCompile(`(?i)session|not initialized`)

// expired spots the refusal of an unknown session, which comes before anything is run.
func expired(err error) bool {
	e, ok := errors.AsType[*statusError](err)
	if !ok {
		return false
	}
	named := unknownSession.MatchString(e.detail)
	switch {
	case hasCode(err, jsonrpc.CodeInvalidParams), hasCode(err, jsonrpc.CodeInternalError):
		return false // the request was looked at, so it may have run
	case e.status == http.StatusNotFound:
		return named || !hasCode(err, jsonrpc.CodeMethodNotFound)
	}
	return e.status == http.StatusBadRequest && named
}

// renew replaces the session old, unless another request already has.
// Calls that are still being answered in the old one carry on.
func (w *streamable) renew(ctx context.Context, old string) error {
	select {
	case w.renewing <- struct{}{}:
		defer func() { <-w.renewing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	w.mu.Lock()
	stale, greeting, endStream := old != "" && w.session == old, w.greeting, w.endStream
	w.mu.Unlock()
	if !stale {
		return nil
	}
	l := w.link
	ctx, cancel := context.WithTimeout(l.ctx, l.timing.stall) // half a handshake would fail everyone
	defer cancel()
	_, err := l.call(ctx, request{method: methodInitialize, params: greeting})
	if err == nil {
		const method = "notifications/initialized"
		err = l.send(ctx, outgoing{method: method, body: l.encode(0, request{method: method})}, false)
	}
	if err != nil {
		l.end(err)
		return err
	}
	l.log.note("The server had forgotten the session, so a new one was started.")
	endStream()
	l.renewed.raise()
	return nil
}

// post sends a message, and leaves a goroutine to read the response.
func (w *streamable) post(ctx context.Context, m outgoing, header http.Header) error {
	l := w.link
	exchange, hangUp := context.WithCancel(l.ctx)
	detach := context.AfterFunc(ctx, hangUp)
	resp, err := w.do(exchange, http.MethodPost, w.url, header, m.body)
	if err != nil {
		detach()
		hangUp()
		return err
	}
	if m.method == methodInitialize {
		w.mu.Lock()
		w.session, w.greeting = resp.Header.Get(sessionHeader), members([]byte(parseMessage(string(m.body)).params.Raw))
		w.mu.Unlock()
	}
	// From here the exchange outlives the request a little. Its body ends just
	// after the answer, and hanging up before that would waste the connection.
	detach()
	context.AfterFunc(ctx, func() { time.AfterFunc(drainTime, hangUp) })
	if !l.spawn(func() { defer hangUp(); w.collect(exchange, m.id, resp) }) {
		return resp.Body.Close()
	}
	return nil
}

// collect reads the response to a request, and fails the request if it holds no answer.
func (w *streamable) collect(ctx context.Context, id int64, resp *http.Response) {
	l := w.link
	if mediaType(resp) == eventStream {
		l.reject(id, l.blame(w.follow(ctx, id, resp)))
		return
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, l.opts.MaxMessageBytes+1))
	switch {
	case id == 0:
	case err != nil:
		l.reject(id, l.blame(&networkError{err}))
	case int64(len(body)) > l.opts.MaxMessageBytes:
		l.receive(frame{body, head}, id)
	case resp.StatusCode == http.StatusAccepted && len(body) == 0 && l.protocol() != "" && !l.modern():
		// The answer can only come on the notification stream.
	default:
		l.receive(frame{data: body}, id)
		l.reject(id, notMessages(resp))
	}
}

// follow reads an event stream, and resumes it if it breaks off before the
// answer. Resuming asks for the missed events; the request is not sent again.
func (w *streamable) follow(ctx context.Context, id int64, resp *http.Response) error {
	events := eventReader{limit: int(w.link.opts.MaxMessageBytes)}
	for fruitless := 0; ; fruitless++ {
		before := events.lastID
		if err := w.read(&events, resp, id); err != nil {
			return err
		}
		if events.lastID != before {
			fruitless = 0
		}
		err := error(&networkError{errors.New("the response ended without an answer")})
		if events.lastID == "" || fruitless == maxResumes || w.link.waiting(id) == nil ||
			!pause(ctx, cmp.Or(events.retry, w.link.timing.backoff)) {
			return err
		}
		header := w.headers(outgoing{})
		header.Set("Last-Event-ID", events.lastID)
		if resp, _ = w.do(ctx, http.MethodGet, w.url, header, nil); resp == nil {
			return err // not the error of the GET, which would claim that nothing was sent
		}
	}
}

// read delivers the events of one response, and closes it.
func (w *streamable) read(events *eventReader, resp *http.Response, id int64) (err error) {
	defer resp.Body.Close()
	_ = events.read(resp.Body, func(name string, f frame) bool { // a broken stream is an ended one
		switch name {
		case "", "message":
			w.link.receive(f, id)
		case "endpoint":
			err = errors.New("the server speaks the older SSE transport")
		}
		return err == nil
	})
	return err
}

// listen holds the notification stream of a legacy session open, until it ends.
func (w *streamable) listen(ctx context.Context, opened func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w.mu.Lock()
	w.endStream = cancel
	w.mu.Unlock()
	resp, err := w.do(ctx, http.MethodGet, w.url, w.headers(outgoing{}), nil)
	if err != nil {
		return err
	}
	if mediaType(resp) != eventStream {
		_ = resp.Body.Close()
		return notMessages(resp)
	}
	opened()
	return w.read(&eventReader{limit: int(w.link.opts.MaxMessageBytes)}, resp, 0)
}

// close ends the session, if the server is there to be told.
func (w *streamable) close() {
	header := w.headers(outgoing{})
	if header.Get(sessionHeader) != "" && errors.Is(context.Cause(w.link.ctx), errClosed) {
		ctx, cancel := context.WithTimeout(context.Background(), w.link.timing.grace)
		defer cancel()
		if resp, err := w.do(ctx, http.MethodDelete, w.url, header, nil); err == nil {
			_ = resp.Body.Close()
		}
	}
	w.link.tasks.Wait() // their connections are idle only afterwards
	w.remote.close()
}
