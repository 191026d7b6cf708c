package history

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry/internal/failure"
	"github.com/toolrack/toolrack/registry/internal/palette"
	"github.com/toolrack/toolrack/registry/internal/source"
	"github.com/toolrack/toolrack/registry/internal/store"
)

// Statuses are those that a call can have.
var Statuses = slices.Concat([]string{store.StatusRunning}, store.Outcomes(), []string{store.StatusPending})

// Query selects calls. It has the fields of registry.HistoryQuery, which documents them.
type Query struct {
	Tool       string    `json:"tool_name"`
	Since      time.Time `json:"since"`
	Status     string    `json:"status"`
	MaxResults int       `json:"max_results"`
	Offset     int       `json:"offset"`
	Caller     string    `json:"caller"`
	Failed     bool      `json:"failed"`
	AfterID    int64     `json:"after_id"`
	BeforeID   int64     `json:"before_id"`
}

// Calls returns a page of the calls that the caller may see, oldest first. A very large page has its last payloads cut.
func (h *History) Calls(ctx context.Context, caller source.Caller, q Query) (records []Record, total int64, err error) {
	filter, err := h.filterFor(caller, q)
	if err != nil {
		return nil, 0, err
	}
	calls, total, err := h.opts.Store.Calls(ctx, filter)
	for i := range calls {
		records = append(records, newRecord(&calls[i]))
	}
	return records, total, h.opts.StoreError(err)
}

// EachCall passes the calls of that page to yield, all whole, until it returns false. It leaves out the running call
// with the id except, unless that is 0.
func (h *History) EachCall(ctx context.Context, caller source.Caller, q Query, except int64, yield func(Record) bool) (total int64, err error) {
	filter, err := h.filterFor(caller, q)
	if err != nil {
		return 0, err
	}
	filter.Except = except
	total, err = h.opts.Store.EachCall(ctx, filter, func(c store.Call) bool { return yield(newRecord(&c)) })
	return total, h.opts.StoreError(err)
}

// filterFor checks a query, and narrows it to what the caller may see.
func (h *History) filterFor(caller source.Caller, q Query) (store.Filter, error) {
	filter, err := h.callsOf(q.Caller, caller)
	if err != nil {
		return filter, err
	}
	if q.Status != "" && !slices.Contains(Statuses, q.Status) {
		return filter, failure.New(errcode.BadRequest, "status is %.50q, but must be one of %s.", q.Status, strings.Join(Statuses, ", "))
	}
	if min(q.AfterID, q.BeforeID) < 0 {
		return filter, failure.New(errcode.BadRequest, "after_id and before_id take the id of a call, which cannot be negative.")
	}
	filter.Tool, filter.Since, filter.Status = h.snapshotOf(caller).FullName(q.Tool), q.Since, q.Status
	filter.Failed, filter.AfterID, filter.BeforeID, filter.Offset = q.Failed, q.AfterID, q.BeforeID, q.Offset
	filter.Limit, err = pageSize(q.MaxResults, 50)
	return filter, err
}

// Call returns one call, if the caller may see it.
func (h *History) Call(ctx context.Context, caller source.Caller, id int64) (*Record, error) {
	filter, err := h.visibleTo(caller)
	if err != nil {
		return nil, err
	}
	call, err := h.opts.Store.Call(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !passes(filter, newRecord(&call)) {
		return nil, failure.New(errcode.NotFound, "There is no call with the id %d.", id)
	}
	if err != nil {
		return nil, h.opts.StoreError(err)
	}
	return new(newRecord(&call)), nil
}

// StatsQuery selects the calls to sum up. It has the fields of registry.StatsQuery, which documents them.
type StatsQuery struct {
	Since  time.Time
	Caller string
}

// Stats is the body of GET /api/v2/stats.
type Stats struct {
	store.Stats
	StartedAt time.Time `json:"started_at"`
}

// Stats sums up the calls that the caller may see.
func (h *History) Stats(ctx context.Context, caller source.Caller, q StatsQuery) (*Stats, error) {
	filter, err := h.callsOf(q.Caller, caller)
	if err != nil {
		return nil, err
	}
	filter.Since = q.Since
	stats, err := h.opts.Store.Stats(ctx, filter)
	if err != nil {
		return nil, h.opts.StoreError(err)
	}
	return &Stats{stats, h.startedAt}, nil
}

// Watch calls f as each call that the caller may see starts and ends in this process, until stop is called.
func (h *History) Watch(caller source.Caller, f func(Record)) (stop func()) {
	return h.watchers.Add(func(record Record) {
		if filter, err := h.visibleTo(caller); err == nil && passes(filter, record) {
			f(record)
		}
	})
}

// ChangeQuery selects changes. It has the fields of registry.ChangeQuery, which documents them.
type ChangeQuery struct {
	Tool       string
	Server     string
	Since      time.Time
	MaxResults int
}

// EachChange passes the recorded changes to the tools that the caller may see to yield, newest first.
func (h *History) EachChange(ctx context.Context, caller source.Caller, q ChangeQuery, yield func(store.Change) bool) error {
	if caller.Confined {
		return failure.New(errcode.Forbidden, "A caller that is confined to an agent cannot read changes, which go beyond its palette.")
	}
	view, err := h.snapshotOf(caller).For(caller.Profile)
	if err != nil {
		return err
	}
	filter := store.ChangeFilter{Tool: view.FullName(q.Tool), Server: palette.ListedName(q.Server), Since: q.Since, Visible: view.VisibleInHistory()}
	if !caller.Admin {
		filter.Caller = caller.RecordedName()
	}
	if filter.Limit, err = pageSize(q.MaxResults, 100); err != nil {
		return err
	}
	return h.opts.StoreError(h.opts.Store.EachChange(ctx, filter, yield))
}

// snapshotOf has the tools of a caller's own lists too, since those decide which of them its profile allows.
func (h *History) snapshotOf(caller source.Caller) *palette.Snapshot {
	return h.opts.Palette.Snapshot().ForOwner(source.Owner{Caller: caller.RecordedName(), Agent: caller.Agent, Oversees: caller.Admin})
}

// visibleTo selects the calls that a caller may see: those of its profile's tools, and only its own unless it is an admin.
// With an agent, it sees only that one's.
func (h *History) visibleTo(caller source.Caller) (store.Filter, error) {
	view, err := h.snapshotOf(caller).For(caller.Profile)
	if err != nil {
		return store.Filter{}, err
	}
	filter := store.Filter{Visible: view.VisibleInHistory()}
	if caller.Agent != "" && (caller.Confined || !caller.AllCalls) {
		filter.Agent = caller.Agent
	}
	if !caller.Admin || filter.Agent != "" {
		filter.Caller = caller.RecordedName()
	}
	return filter, nil
}

// callsOf narrows visibleTo to the calls of the named caller, unless the name is "".
func (h *History) callsOf(name string, caller source.Caller) (store.Filter, error) {
	filter, err := h.visibleTo(caller)
	filter.Caller = cmp.Or(filter.Caller, name)
	filter.Nothing = name != "" && name != filter.Caller
	return filter, err
}

func passes(filter store.Filter, call Record) bool {
	return (filter.Caller == "" || filter.Caller == call.Caller) && (filter.Agent == "" || filter.Agent == call.Agent) &&
		(filter.Visible == nil || call.Reported || filter.Visible(call.Tool))
}

func pageSize(asked, fallback int) (int, error) {
	if asked < 0 || asked > store.MaxPage {
		return 0, failure.New(errcode.BadRequest, "max_results is %d, but must be from 1 to %d.", asked, store.MaxPage)
	}
	return cmp.Or(asked, fallback), nil
}
