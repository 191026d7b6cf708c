package registry

import (
	"context"
	"errors"
	"fmt"

	"github.com/toolrack/toolrack/registry/internal/upstream"
)

// Error is an expected failure, in the shape that the HTTP API sends.
type Error struct {
	// Message is a sentence for people.
	Message string `json:"error"`
	// Code is stable: bad_request, invalid_arguments, forbidden, tool_disabled, not_found, not_callable,
	// conflict, too_large, too_many_calls, upstream_error, tool_unavailable, store_unavailable or timeout.
	Code    string   `json:"code"`
	Details []Detail `json:"details"`
	// UpstreamCode is the JSON-RPC code, if an upstream_error is a server's own answer.
	UpstreamCode int64 `json:"upstream_code,omitempty"`
}

// Detail is one wrong argument, or one clue to a missing tool.
type Detail struct {
	Path       string     `json:"path"` // a JSON Pointer into the arguments
	Message    string     `json:"message"`
	Suggestion string     `json:"suggestion,omitempty"` // a tool with a similar name
	Diagnosis  *Diagnosis `json:"diagnosis,omitempty"`  // of the server that should have had the tool
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

const (
	codeBadRequest       = "bad_request"
	codeInvalidArguments = "invalid_arguments"
	codeForbidden        = "forbidden"
	codeToolDisabled     = "tool_disabled"
	codeNotFound         = "not_found"
	codeNotCallable      = "not_callable"
	codeConflict         = "conflict"
	codeTooLarge         = "too_large"
	codeTooManyCalls     = "too_many_calls"
	codeUpstream         = "upstream_error"
	codeToolUnavailable  = "tool_unavailable"
	codeStoreUnavailable = "store_unavailable"
	codeTimeout          = "timeout"
)

func errorf(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Details: []Detail{}}
}

// failure gives a code to the error of a server or built-in. The caller's own cancellation stays what it is.
func (r *Registry) failure(err error) error {
	switch {
	case err == nil:
		return nil
	case r.life.Err() != nil:
		return errClosed()
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, upstream.ErrUnavailable):
		return errorf(codeToolUnavailable, "%v", err)
	case errors.Is(err, upstream.ErrTimeout), errors.Is(err, context.DeadlineExceeded):
		return errorf(codeTimeout, "%v", err)
	}
	failed := errorf(codeUpstream, "%v", err)
	if remote, ok := errors.AsType[*upstream.RemoteError](err); ok {
		failed.UpstreamCode = remote.Code
	}
	return failed
}

// storeError logs the cause, which may name hosts and files, and tells the caller only what follows from it.
func (r *Registry) storeError(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if r.life.Err() != nil {
		return errClosed()
	}
	r.opts.Logger.Error("the store failed", "error", err)
	return errorf(codeStoreUnavailable, "The store cannot be used right now. Toolrack's log has the cause.")
}
