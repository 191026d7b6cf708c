package gateway

import (
	"cmp"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/toolrack/toolrack/api/internal/budget"
	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/mcpwire"
)

const (
	// flushDelay lets a quick answer go out in one piece. That saves writes, and Go's reverse proxy
	// sometimes drops a stream that begins the moment that it has sent the request's body.
	flushDelay = 50 * time.Millisecond
	// retryField tells a client how many milliseconds to wait before it reconnects.
	retryField = "retry: 1000\n"
)

var streamHeader = http.Header{
	"Content-Type":      {mcpwire.EventStream},
	"Cache-Control":     {"no-cache, no-transform"},
	"Connection":        {"keep-alive"},
	"X-Accel-Buffering": {"no"},
}

// An output writes messages to one HTTP response. Call close before the HTTP handler returns.
type output interface {
	send(mcpwire.Message) // any message but a response
	respond(r response, last bool)
	close()
}

// A stream is an output of server-sent events. It sends heartbeats, so that proxies and clients keep waiting.
// It writes no status until it must, so that a modern request can still fail with its own.
type stream struct {
	mu       sync.Mutex
	w        http.ResponseWriter // nil once closed
	nextID   *eventID            // nil for a modern client, whose events have no ids
	timer    *time.Timer         // for the first flush, and then for heartbeats
	pending  budget.Body         // what waits to be written
	started  bool                // the status is written
	primed   bool                // there is something to send at the first flush
	flushing bool                // flushDelay is over
}

func newStream(w http.ResponseWriter, firstID *eventID, resumable bool) *stream {
	s := &stream{w: w, nextID: firstID}
	s.mu.Lock()
	defer s.mu.Unlock()
	if resumable {
		s.pending.AddString(retryField)
	}
	s.timer = time.AfterFunc(flushDelay, s.tick)
	return s
}

func (s *stream) send(m mcpwire.Message) {
	data := budget.BodyOf(reply.OneLine(m.Encode()))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addEvent("event: message\n", data)
	s.write()
}

func (s *stream) respond(r response, last bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.status != 0 && s.nextID == nil && !s.started && s.w != nil {
		writeJSON(s.w, r.status, r.text)
		s.w = nil
		return
	}
	if r.failed && s.nextID != nil {
		s.nextID.afterError = true
	}
	s.addEvent("event: message\n", r.text)
	if last && !s.started && s.w != nil { // which spares a large answer the chunked encoding
		s.w.Header().Set("Content-Length", strconv.Itoa(s.pending.Len()))
	}
	if s.write(); last {
		s.w = nil
	}
}

// nextIndex returns the index of the next event in a session's stream.
func (s *stream) nextIndex() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.nextID.index
}

// prime sends an event with no data, whose id lets the client resume even if nothing else arrives.
func (s *stream) prime() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addEvent("", budget.Body{}) // the Python SDK logs a warning for any other name than message
	s.primed = true
}

// open sends the status at once, for a client that waits for it before it goes on.
func (s *stream) open() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flushing = true
	s.pending.AddString(": ok\n\n")
	s.write()
	s.timer.Reset(mcpwire.HeartbeatInterval)
}

func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer.Stop()
	if s.primed && !s.started {
		s.write()
	}
	s.w = nil
}

func (s *stream) tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.w == nil {
		return
	}
	if s.flushing {
		s.pending.AddString(mcpwire.Heartbeat)
		s.write()
	} else if s.flushing = true; s.started || s.primed {
		s.write()
	}
	s.timer.Reset(mcpwire.HeartbeatInterval)
}

// addEvent takes the event's first line, which may be empty, and data that is on one line.
func (s *stream) addEvent(name string, data budget.Body) {
	s.pending.AddString(name)
	if s.nextID != nil {
		s.pending.AddString("id: " + s.nextID.String() + "\n")
		s.nextID.index++
	}
	s.pending.AddString("data: ")
	s.pending.AddBody(data)
	s.pending.AddString("\n\n")
}

// write sends what is pending. It ignores errors: after one, the HTTP server cancels the request's context, which ends the handler.
func (s *stream) write() {
	body := s.pending
	if s.pending = (budget.Body{}); s.w == nil {
		return
	}
	if !s.started {
		s.started = true
		maps.Copy(s.w.Header(), streamHeader)
		s.w.WriteHeader(http.StatusOK)
	}
	_ = budget.ResponseOf(s.w).WriteBody(body)
	if s.flushing {
		_ = http.NewResponseController(s.w).Flush()
	}
}

// A jsonOutput is an output for a client that does not accept events. It sends the responses as one JSON body,
// and drops every other message.
type jsonOutput struct {
	w             http.ResponseWriter
	response      *budget.Response
	batch, modern bool
	status        int
	body          budget.Body
	releases      []func() // of the responses, from the budget
}

func (*jsonOutput) send(mcpwire.Message) {}

func (o *jsonOutput) respond(r response, _ bool) {
	if o.modern {
		o.status = r.status
	}
	if o.batch {
		r.text.Shared = nil // the body has other responses too
		if o.releases == nil {
			o.body.AddString("[")
		} else {
			o.body.AddString(",")
		}
	}
	o.body.AddBody(r.text)
	o.releases = append(o.releases, o.response.HoldBody(r.text))
}

func (o *jsonOutput) close() {
	if o.releases == nil {
		return
	}
	body := o.body
	if o.body = (budget.Body{}); o.batch {
		body.AddString("]")
	}
	for _, release := range o.releases {
		release() // the write counts them from here on
	}
	writeJSON(o.w, cmp.Or(o.status, http.StatusOK), body)
}

func writeJSON(w http.ResponseWriter, status int, body budget.Body) {
	w.Header().Set("Content-Type", jsonType)
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	w.WriteHeader(status)
	_ = budget.ResponseOf(w).WriteBody(body)
}
