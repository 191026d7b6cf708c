package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/toolrack/toolrack/registry/internal/schema"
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
}

// ChangeQuery selects changes. The zero value is the newest 100.
type ChangeQuery struct {
	Tool       string // a name or alias
	Server     string
	Since      time.Time
	MaxResults int // default 100
}

// Changes returns the recorded changes to the tools that the caller may see, newest first.
func (r *Registry) Changes(ctx context.Context, caller Caller, q ChangeQuery) ([]Change, error) {
	view, err := r.Snapshot().For(caller.Profile)
	if err != nil {
		return nil, err
	}
	filter := store.ChangeFilter{Tool: view.fullName(q.Tool), Server: listedName(q.Server), Since: q.Since, Visible: view.visible()}
	if filter.Limit, err = pageSize(q.MaxResults, 100); err != nil {
		return nil, err
	}
	stored, err := r.store.Changes(ctx, filter)
	changes := make([]Change, len(stored))
	for i, change := range stored {
		changes[i] = Change(change)
	}
	return changes, r.storeError(err)
}

// compareTools lists the changes between two lists of one server's tool definitions, by name.
func compareTools(server string, before, after []json.RawMessage) []store.Change {
	type versions struct{ before, after json.RawMessage }
	tools := map[string]versions{}
	for _, raw := range before {
		tools[text(raw, "name")] = versions{before: raw}
	}
	for _, raw := range after {
		name := text(raw, "name")
		tools[name] = versions{tools[name].before, raw}
	}
	var changes []store.Change
	now := time.Now().UTC()
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		v := tools[name]
		change := store.Change{Tool: server + "." + name, Server: server, At: now}
		switch {
		case v.after == nil:
			change.Type = "removed"
		case v.before == nil:
			change.Type, change.Digest = "added", schema.Digest(v.after)
		case bytes.Equal(v.before, v.after) || schema.Digest(v.before) == schema.Digest(v.after):
			continue
		default:
			change.Type, change.Digest = "changed", schema.Digest(v.after)
		}
		difference := schema.Difference{Summary: "tool added"}
		if len(before) > 0 { // diffs of a first catalogue would only be a second copy of it
			difference = schema.Compare(v.before, v.after)
		}
		change.Breaking, change.Summary, change.Diff = difference.Breaking, difference.Summary, difference.Diff
		changes = append(changes, change)
	}
	return changes
}
