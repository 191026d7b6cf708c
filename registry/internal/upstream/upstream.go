// Package upstream supervises one MCP server: it starts or dials it, keeps its
// catalogue and health current, says why it fails, and carries calls to it.
//
// From the bottom up: a wire moves messages (stdio, streamable HTTP or legacy
// SSE); a link matches answers to requests; a session is a link on which the
// SDK's client has negotiated a protocol; and the Supervisor replaces sessions
// as they fail. Lists and results never pass through the SDK's types, which
// would lose key order, digits and unknown fields.
package upstream

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"time"

	"github.com/toolrack/toolrack/registry/internal/proc"
)

// Options configures a Supervisor. The zero value works.
type Options struct {
	Log        *slog.Logger
	Ledger     *proc.Ledger
	Version    string     // Toolrack's, as told to the server
	Remembered *Catalog   // reported, stale, until the server lists
	Authorizer Authorizer // nil: none
	// Mask, if set, hides secrets besides the server's own in logs, diagnoses and errors.
	Mask func(string) string
	// After, if set, holds the first try back until it is closed, as when a replaced server still has its ports and lock files.
	After <-chan struct{}

	MaxMessageBytes int64 // 32 MiB
	MaxTools        int   // 50,000; it bounds the other lists too
	MaxDepth        int   // levels of JSON nesting; 256
	MaxPages        int   // 5,000

	// Changed is called when Report has changed, and ResourceUpdated when a
	// subscribed resource has. Neither may block.
	Changed         func()
	ResourceUpdated func(uri string)
}

// An Authorizer supplies bearer tokens for an HTTP server.
type Authorizer interface {
	// Token returns "" if there is none.
	Token(ctx context.Context) (string, error)
	// Rejected is told of a 401, and reports whether to send once more.
	Rejected(ctx context.Context, token string, resp *http.Response) bool
}

// The states of a server.
const (
	Connecting   = "connecting"
	Connected    = "connected"
	Sleeping     = "sleeping"
	Unresponsive = "unresponsive"
	Failed       = "failed"
	NeedsAuth    = "needs_auth"
	Disabled     = "disabled"
)

// A Report is all that is known of a server at one moment. Do not modify it.
type Report struct {
	State, Transport, ProtocolVersion string

	Diagnosis *Diagnosis
	Warnings  []string // about the connection; the definition's own are not repeated
	Catalog   *Catalog // never nil; the same pointer until its content changes
	Listed    bool     // the catalogue came from the server in this process
	Stale     bool     // it is remembered, or the latest attempt to list failed
	Partial   bool     // the latest listing of tools failed or broke off
	Tried     bool     // the first try is over
	Restarts  int      // connections made after the first, not counting wakes
}

// A Catalog holds a server's entries as sent, compact and in valid UTF-8.
// Each tool and prompt is an object with a unique, non-empty name.
type Catalog struct {
	Tools     []json.RawMessage `json:"tools"`
	Prompts   []json.RawMessage `json:"prompts"`
	Resources []json.RawMessage `json:"resources"`
	Templates []json.RawMessage `json:"templates"`
}

// Progress is one progress notification.
type Progress struct {
	Progress, Total float64
	Message         string
}

const (
	defaultDepth = 256
	maxListBytes = 256 << 20
	// One message has room for 16 million values, and a definition of that many takes gigabytes to read.
	maxEntryValues = 500_000
	// Progress restarts a call's time-out, up to this many time-outs in all.
	callTimeoutCap = 10
)

// timing holds every delay that is not configured, so that tests can shorten them.
type timing struct {
	probe      time.Duration // for an answer to the version probe, once the server has read it
	wedge      time.Duration // for an answer to initialize, after an unanswered probe
	late       time.Duration // how long past its time-out a first start may still succeed
	stall      time.Duration // for anything that the tools must not be held up by
	list       time.Duration // for the first page of tools, once connected
	stream     time.Duration // for the notification stream to open before the first listing
	quiet      time.Duration // silence after which health is checked
	answer     time.Duration // for an answer to a health check
	backoff    time.Duration // before the first retry
	maxBackoff time.Duration
	stable     time.Duration // a connection that lasts this long resets the backoff
	poll       time.Duration // between listings, in case a notification was lost
	deafPoll   time.Duration // the same while there is no notification stream
	grace      time.Duration // for each stage of closing
}

func defaultTiming() timing {
	return timing{
		probe: 3 * time.Second, wedge: 4 * time.Second, late: 20 * time.Second,
		stall: 8 * time.Second, list: 30 * time.Second, stream: 500 * time.Millisecond,
		quiet: 4 * time.Second, answer: 4 * time.Second,
		backoff: time.Second, maxBackoff: 30 * time.Second, stable: 10 * time.Second,
		poll: 5 * time.Minute, deafPoll: 30 * time.Second, grace: time.Second,
	}
}
