package reply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/toolrack/toolrack/registry"
)

var statusOf = map[string]int{
	"bad_request":       http.StatusBadRequest,
	"invalid_arguments": http.StatusBadRequest,
	"unauthorized":      http.StatusUnauthorized,
	"forbidden":         http.StatusForbidden,
	"tool_disabled":     http.StatusForbidden,
	"locked":            http.StatusForbidden,
	"not_found":         http.StatusNotFound,
	"not_callable":      http.StatusConflict,
	"conflict":          http.StatusConflict,
	"too_large":         http.StatusRequestEntityTooLarge,
	"too_many_calls":    http.StatusTooManyRequests,
	"internal":          http.StatusInternalServerError,
	"upstream_error":    http.StatusBadGateway,
	"tool_unavailable":  http.StatusServiceUnavailable,
	"store_unavailable": http.StatusServiceUnavailable,
	"timeout":           http.StatusGatewayTimeout,
}

// Status is the HTTP status of an error code.
func Status(code string) int { return cmp.Or(statusOf[code], http.StatusInternalServerError) }

// Errorf makes an error with one of the stable codes.
func Errorf(code, format string, args ...any) *registry.Error {
	return &registry.Error{Code: code, Message: fmt.Sprintf(format, args...), Details: []registry.Detail{}}
}

// Expected returns an error in the form that is fit to send, or nil if nobody foresaw it.
func Expected(err error) *registry.Error {
	if coded, ok := errors.AsType[*registry.Error](err); ok {
		return coded
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return Errorf("timeout", "The request was cancelled: by its client, by a shutdown, or because its token is no longer valid.")
	}
	return nil
}
