package gateway

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"
)

const (
	// headStart lets a quick answer go out in one piece. That saves writes, and Go's reverse proxy
	// sometimes drops a stream that begins the moment that it has sent the request's body.
	headStart    = 50 * time.Millisecond
	heartbeat    = 15 * time.Second
	writeTimeout = time.Minute
	eventStream  = "text/event-stream"
	retryField   = "retry: 1000\n" // milliseconds before a client reconnects
)

// A stream is a response that sends comments while the SDK is silent, so that proxies and clients
// keep waiting, and that gives up on a client that has stopped reading.
type stream struct {
	header    http.Header   // the SDK's, which it changes without the lock
	flushed   chan struct{} // closed once the SDK has flushed something
	signal    func()
	resumable bool

	mu       sync.Mutex
	w        http.ResponseWriter // nil once closed
	started  bool                // the status is sent
	events   bool                // the response is an event stream, or may become one
	held     bool                // flushes wait
	unframed bool                // the SDK writes a bare error, too late for a status of its own
}

func newStream(w http.ResponseWriter, resumable bool) *stream {
	s := &stream{w: w, resumable: resumable, header: http.Header{}, flushed: make(chan struct{})}
	s.signal = sync.OnceFunc(func() { close(s.flushed) })
	return s
}

func (s *stream) Header() http.Header { return s.header }

func (s *stream) WriteHeader(status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unframed = s.started && s.events && status != http.StatusOK
	s.start(status, s.header)
}

func (s *stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.start(http.StatusOK, s.header)
	if s.unframed {
		return len(data), s.write(fmt.Appendf(nil, "event: message\ndata: %s\n\n", data))
	}
	return len(data), s.write(data)
}

func (s *stream) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.start(http.StatusOK, s.header)
	s.send()
	s.signal()
}

// send flushes what has been written, unless that is held.
func (s *stream) send() {
	if s.w != nil && s.started && !s.held {
		_ = http.NewResponseController(s.w).Flush()
	}
}

// hold puts off flushing for the head start. The caller stops the timer.
func (s *stream) hold() *time.Timer {
	s.held = true
	return time.AfterFunc(headStart, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.held = false
		s.send()
	})
}

func (s *stream) start(status int, header http.Header) {
	if s.started || s.w == nil {
		return
	}
	s.started, s.events = true, header.Get("Content-Type") == eventStream
	maps.Copy(s.w.Header(), header)
	if s.events {
		s.w.Header().Set("X-Accel-Buffering", "no")
	}
	s.w.WriteHeader(status)
	if s.events && s.resumable {
		_ = s.write([]byte(retryField))
	}
}

func (s *stream) write(data []byte) error {
	if s.w == nil {
		return http.ErrAbortHandler
	}
	_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(writeTimeout))
	_, err := s.w.Write(data)
	return err
}

// expectEvents lets a heartbeat begin the response: the request has been read and accepted.
func (s *stream) expectEvents() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = s.events || !s.started
}

func (s *stream) keepAlive(ctx context.Context) {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.beat()
		}
	}
}

func (s *stream) beat() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.events {
		return
	}
	s.start(http.StatusOK, http.Header{"Content-Type": {eventStream}, "Cache-Control": {"no-cache, no-transform"}})
	_ = s.write([]byte(": keep-alive\n\n"))
	s.send()
}

// close keeps late writes from a response that its handler has left.
func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.w = nil
}
