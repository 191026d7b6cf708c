package budget

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// chunkBytes is how much a client must take, or send, to show that it has not stalled.
	chunkBytes = 64 << 10
	// smallBytes is the size up to which bytes are not counted. The connection's own buffers are as large.
	smallBytes = 8 << 10
	// writeTimeout is how long a client may stall before it loses its connection, however much room there is.
	writeTimeout = time.Minute
)

// A pace is the least that a client must take: one chunk within the stall time and the grace.
type pace struct {
	chunkBytes int
	grace      time.Duration
}

var errDropped = errors.New("the client stalled while its caller was over its share of --max-buffered-bytes")

// A Response is an http.ResponseWriter that counts the bytes which wait for its client. To drop them, the budget
// breaks the connection.
type Response struct {
	http.ResponseWriter
	budget     *Budget
	control    *http.ResponseController
	hold       hold
	connection context.Context // leads to the socket, for sendqueue
	written    int64

	mu           sync.Mutex
	waitingSince time.Time // zero unless a read or write is in progress; a grace puts it in the future
	dropped      bool
}

// Wrap returns w as a Response. Until SetCaller, it belongs to the caller with no name.
func (b *Budget) Wrap(w http.ResponseWriter) *Response {
	r := &Response{ResponseWriter: w, budget: b, control: http.NewResponseController(w), connection: context.Background()}
	r.hold.drop = r.dropIfStalled
	return r
}

// ResponseOf returns the Response that w is or wraps. It panics if there is none.
func ResponseOf(w http.ResponseWriter) *Response {
	for {
		if r, ok := w.(*Response); ok {
			return r
		}
		w = w.(interface{ Unwrap() http.ResponseWriter }).Unwrap()
	}
}

// SetCaller says whose response this is. Call it before any other method.
func (r *Response) SetCaller(caller string) { r.hold.caller = caller }

// LiftQueueLimit lets WriteBody have the kernel queue all of a cached body, which is cheaper. It takes the request's context.
func (r *Response) LiftQueueLimit(ctx context.Context) { r.connection = ctx }

// Written returns how many bytes of the body were written.
func (r *Response) Written() int64 { return r.written }

// Caller returns what SetCaller was given.
func (r *Response) Caller() string { return r.hold.caller }

// Unwrap serves http.ResponseController.
func (r *Response) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// Hold counts n bytes that wait for their turn to be written. Any goroutine may call it.
func (r *Response) Hold(n int) (release func()) {
	if n <= smallBytes {
		return func() {}
	}
	r.budget.add(&r.hold, int64(n))
	return func() { r.budget.add(&r.hold, -int64(n)) }
}

func (r *Response) Write(data []byte) (int, error) {
	defer r.Hold(len(data))()
	return r.writeChunks(data, pace{chunkBytes: chunkBytes})
}

func (r *Response) writeChunks(data []byte, p pace) (written int, err error) {
	for chunk := range slices.Chunk(data, p.chunkBytes) {
		if err := r.beginWrite(p.grace); err != nil {
			return written, err
		}
		n, err := r.ResponseWriter.Write(chunk)
		r.endWait()
		r.written += int64(n)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// FlushError serves http.ResponseController.
func (r *Response) FlushError() error {
	if err := r.beginWrite(0); err != nil {
		return err
	}
	defer r.endWait()
	return r.control.Flush()
}

// ReadBody reads the body of the request, and counts it meanwhile. A large one waits for room first.
// One of more than limit bytes fails with an [http.MaxBytesError].
func (r *Response) ReadBody(request *http.Request, limit int64) ([]byte, error) {
	body, length := http.MaxBytesReader(r.ResponseWriter, request.Body, limit), min(request.ContentLength, limit)
	if 0 <= length && length <= smallBytes {
		return io.ReadAll(body)
	}
	if err := r.budget.Admit(request.Context(), r.hold.caller); err != nil {
		return nil, err
	}
	var read bytes.Buffer
	var held int64
	defer func() { r.budget.add(&r.hold, -held) }()
	for {
		needed := max(length, int64(read.Len()))
		r.budget.add(&r.hold, needed-held)
		held = needed
		if err := r.beginWait(0); err != nil {
			return nil, err
		}
		_, err := io.CopyN(&read, body, chunkBytes)
		r.endWait()
		if errors.Is(err, io.EOF) {
			return read.Bytes(), nil
		} else if err != nil {
			return nil, err
		}
	}
}

func (r *Response) beginWrite(grace time.Duration) error {
	// First, so that it cannot undo the deadline of a drop. Not every writer has deadlines.
	_ = r.control.SetWriteDeadline(time.Now().Add(writeTimeout))
	return r.beginWait(grace)
}

func (r *Response) beginWait(grace time.Duration) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dropped {
		r.breakConnection()
		return errDropped
	}
	r.waitingSince = time.Now().Add(grace)
	return nil
}

func (r *Response) endWait() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waitingSince = time.Time{}
}

// dropIfStalled acts only during a read or write. At other times the connection may already serve another request.
func (r *Response) dropIfStalled(stall time.Duration) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.waitingSince.IsZero() && time.Since(r.waitingSince) >= stall {
		r.dropped = r.breakConnection()
	}
	return r.dropped
}

func (r *Response) breakConnection() (ok bool) {
	past := time.Unix(1, 0)
	_ = r.control.SetReadDeadline(past)
	return r.control.SetWriteDeadline(past) == nil
}
