package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/registry/internal/store"
)

var statuses = []string{store.StatusRunning, store.StatusOK, store.StatusToolError, store.StatusFailed, store.StatusCancelled, store.StatusInterrupted}

// HistoryQuery selects calls. The zero value is the oldest 50.
type HistoryQuery struct {
	Tool       string    `json:"tool_name"` // a name or alias
	Since      time.Time `json:"since"`
	Status     string    `json:"status"`
	MaxResults int       `json:"max_results"` // default 50
	Offset     int       `json:"offset"`      // a negative one counts from the end
}

// History is a page of calls, oldest first.
type History struct {
	Calls []Record `json:"calls"`
	Total int64    `json:"total"` // on all pages
}

// History returns the calls that the caller may see.
func (r *Registry) History(ctx context.Context, caller Caller, q HistoryQuery) (*History, error) {
	return r.historyExcept(ctx, caller, q, 0)
}

// historyExcept leaves out the running call with the given id.
func (r *Registry) historyExcept(ctx context.Context, caller Caller, q HistoryQuery, id int64) (*History, error) {
	filter, err := r.historyOf(caller)
	if err != nil {
		return nil, err
	}
	filter.Except = id
	if q.Status != "" && !slices.Contains(statuses, q.Status) {
		return nil, errorf(codeBadRequest, "status is %.50q, but must be one of %s.", q.Status, strings.Join(statuses, ", "))
	}
	filter.Tool, filter.Since, filter.Status, filter.Offset = r.Snapshot().fullName(q.Tool), q.Since, q.Status, q.Offset
	if filter.Limit, err = pageSize(q.MaxResults, 50); err != nil {
		return nil, err
	}
	calls, total, err := r.store.Calls(ctx, filter)
	if err != nil {
		return nil, r.storeError(err)
	}
	history := &History{Calls: make([]Record, len(calls)), Total: total}
	for i := range calls {
		history.Calls[i] = newRecord(&calls[i])
	}
	return history, nil
}

// Record returns one call, if the caller may see it.
func (r *Registry) Record(ctx context.Context, caller Caller, id int64) (*Record, error) {
	filter, err := r.historyOf(caller)
	if err != nil {
		return nil, err
	}
	call, err := r.store.Call(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !shows(filter, call.Caller, call.Tool) {
		return nil, errorf(codeNotFound, "There is no call with the id %d.", id)
	}
	if err != nil {
		return nil, r.storeError(err)
	}
	return new(newRecord(&call)), nil
}

// Stats sums up the calls that the caller may see, in the shape of GET /api/v2/stats. A zero since means all.
func (r *Registry) Stats(ctx context.Context, caller Caller, since time.Time) (json.RawMessage, error) {
	filter, err := r.historyOf(caller)
	if err != nil {
		return nil, err
	}
	filter.Since = since
	stats, err := r.store.Stats(ctx, filter)
	if err != nil {
		return nil, r.storeError(err)
	}
	return encode(struct {
		store.Stats
		StartedAt time.Time `json:"started_at"`
	}{stats, r.startedAt}), nil
}

// WatchCalls calls f as each of this registry's calls that the caller may see starts and ends, until stop is called.
// It runs inside the call, so it must not block, call a tool or call stop. Once stop returns, f is not running.
func (r *Registry) WatchCalls(caller Caller, f func(Record)) (stop func()) {
	return r.callWatchers.add(func(record Record) {
		if filter, err := r.historyOf(caller); err == nil && shows(filter, record.Caller, record.Tool) {
			f(record)
		}
	})
}

// historyOf is the part of the history that a caller may see.
func (r *Registry) historyOf(caller Caller) (store.Filter, error) {
	view, err := r.Snapshot().For(caller.Profile)
	if err != nil {
		return store.Filter{}, err
	}
	filter := store.Filter{Visible: view.visible()}
	if !caller.Admin {
		filter.Caller = caller.name()
	}
	return filter, nil
}

func shows(filter store.Filter, madeBy, tool string) bool {
	return (filter.Caller == "" || filter.Caller == madeBy) && (filter.Visible == nil || filter.Visible(tool))
}

// fullName resolves an alias. A tool that is gone is known by its name alone.
func (s *Snapshot) fullName(tool string) string {
	if t := s.byName[tool]; t != nil {
		return t.Name
	}
	return tool
}

func pageSize(asked, usual int) (int, error) {
	if asked < 0 || asked > store.MaxPage {
		return 0, errorf(codeBadRequest, "max_results is %d, but must be from 1 to %d.", asked, store.MaxPage)
	}
	return cmp.Or(asked, usual), nil
}
