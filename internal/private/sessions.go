package private

import (
	"context"
	"time"
)

// MaxSessionIdle is how long a session lasts without being used.
const MaxSessionIdle = 24 * time.Hour

// A SessionStore keeps the state of each MCP session, and messages between replicas.
type SessionStore interface {
	AddSession(ctx context.Context, id string, state []byte) error
	// UseSession notes that a session is in use, and returns its state, or nil if there is no such session.
	UseSession(ctx context.Context, id string) ([]byte, error)
	// EditSession replaces a session's state, with no other writer in between. It does nothing if there is no such session.
	EditSession(ctx context.Context, id string, edit func(state []byte) []byte) error
	// DeleteSession ends a session, unless it was used after a time that is not zero.
	DeleteSession(ctx context.Context, id string, unlessUsedAfter time.Time) error

	// OpenMailbox notes that a process waits for messages at an address.
	OpenMailbox(ctx context.Context, address string, lasts time.Duration) error
	// CloseMailbox undoes that, and takes the messages that have come until then.
	CloseMailbox(ctx context.Context, address string) (bodies [][]byte, err error)
	AddMessage(ctx context.Context, address string, body []byte, lasts time.Duration, onlyToMailbox bool) (added bool, err error)
	AddressesWithMessages(ctx context.Context) ([]string, error)
	// TakeMessages removes the oldest few messages at an address, and returns them in order.
	TakeMessages(ctx context.Context, address string) (bodies [][]byte, err error)
}
