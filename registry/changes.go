package registry

import (
	"context"
	"time"

	"github.com/toolrack/toolrack/registry/internal/history"
	"github.com/toolrack/toolrack/registry/internal/source"
	"github.com/toolrack/toolrack/registry/internal/store"
)

// Change is an MCP tool's definition appearing, changing or disappearing.
type Change struct {
	ID          int64     `json:"id"`
	Tool        string    `json:"tool"`
	Server      string    `json:"server"`
	Type        string    `json:"type"`   // added, changed or removed
	Digest      string    `json:"digest"` // of the new definition
	Summary     string    `json:"summary"`
	Diff        string    `json:"diff"` // unified; "" for a server's first tools
	At          time.Time `json:"at"`
	Breaking    bool      `json:"breaking"`     // a call that was valid may now be refused
	BrokenCalls int       `json:"broken_calls"` // how many of the tool's last 100 recorded calls this change breaks
	// Caller is set for a change to the list that one caller's account has. Only that caller and admins see it.
	Caller string `json:"caller,omitempty"`
}

// ChangeQuery selects changes. The zero value is the newest 100.
type ChangeQuery struct {
	Tool       string // a name or alias
	Server     string
	Since      time.Time
	MaxResults int // default 100
}

// Changes returns the recorded changes to the tools that the caller may see, newest first.
// A Confined caller may see none.
func (r *Registry) Changes(ctx context.Context, caller Caller, q ChangeQuery) ([]Change, error) {
	changes := []Change{}
	if err := r.eachChange(ctx, caller, q, func(change Change) bool {
		changes = append(changes, change)
		return true
	}); err != nil {
		return nil, err
	}
	return changes, nil
}

func (r *Registry) eachChange(ctx context.Context, caller Caller, q ChangeQuery, yield func(Change) bool) error {
	err := r.history.EachChange(ctx, source.Caller(caller), history.ChangeQuery(q), func(change store.Change) bool { return yield(publicChange(change)) })
	return r.errorUnlessClosing(err)
}

// Lock returns the MCP tools' definitions as the content of a lock file, for ChangesSince.
func (s *Snapshot) Lock() []byte { return history.LockFile(s.inner) }

// ChangesSince compares the MCP tools' definitions with a lock file's. The changes have no ID and no BrokenCalls.
func (s *Snapshot) ChangesSince(lock []byte) ([]Change, error) {
	changes, err := history.ChangesSince(lock, s.inner)
	if err != nil {
		return nil, publicError(err)
	}
	return convert(changes, publicChange), nil
}

func publicChange(change store.Change) Change { return Change(change) }
