package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
)

var (
	// ErrUnavailable marks a request that the server never acted on.
	ErrUnavailable = errors.New("the server is unavailable")
	// ErrTimeout marks a request that was sent, and not answered in time.
	ErrTimeout = errors.New("the server did not answer in time")

	errClosed = errors.New("the connection was closed, as the server was stopped or restarted")
)

// A RemoteError is a JSON-RPC error from the server.
type RemoteError struct {
	Code    int64
	Message string
}

func (e *RemoteError) Error() string {
	if e.Code == 0 {
		return "the server answered with an error: " + e.Message
	}
	return fmt.Sprintf("the server answered with error %d: %s", e.Code, e.Message)
}

func hasCode(err error, code int64) bool {
	remote, ok := errors.AsType[*RemoteError](err)
	return ok && remote.Code == code
}

// A sentence is an error with its own wording that still matches its causes.
type sentence struct {
	text   string
	causes []error
}

func (e *sentence) Error() string   { return e.text }
func (e *sentence) Unwrap() []error { return e.causes }

func reword(err error, text string) error { return &sentence{text, []error{err}} }

// unsent marks err as having kept a request from running.
func unsent(err error) error { return &sentence{err.Error(), []error{ErrUnavailable, err}} }

// A statusError is an HTTP answer outside 2xx.
type statusError struct {
	status int
	detour string // the redirect that led to it, if any
	detail string // the start of the body
	remote error  // the JSON-RPC error in the body, if any
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("%sthe server answered HTTP %d %s", e.detour, e.status, http.StatusText(e.status))
	if e.detail != "" {
		text += ": " + e.detail
	}
	return text
}

func (e *statusError) Unwrap() error { return e.remote }

func httpStatus(err error) int {
	if e, ok := errors.AsType[*statusError](err); ok {
		return e.status
	}
	return 0
}

// outward prepares an error to leave the package.
func (t *target) outward(err error) error {
	if err == nil {
		return nil
	}
	text := t.log.mask(err.Error())
	if errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, ErrUnavailable) {
		return &sentence{text, []error{ErrTimeout, err}}
	}
	return reword(err, text)
}
