package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry/internal/agents"
	"github.com/toolrack/toolrack/registry/internal/failure"
	"github.com/toolrack/toolrack/registry/internal/source"
	"github.com/toolrack/toolrack/registry/internal/store"
)

// AuditEntry says who changed something, answered a question or was refused. It holds no secret and no argument.
type AuditEntry struct {
	ID      int64     `json:"id"`
	At      time.Time `json:"at"`
	Caller  string    `json:"caller"`  // "local" for a Go program's own actions
	Action  string    `json:"action"`  // such as tool.enable or server.put
	Target  string    `json:"target"`  // a tool, a server or a token's id
	Outcome string    `json:"outcome"` // ok, or the code of the [Error]
	// Detail says more, such as the digest that was approved, or the [Error.Reason] of a refused call.
	Detail    string `json:"detail"`
	RequestID string `json:"request_id"` // of the HTTP request, if there was one
}

// AuditQuery selects entries. The zero value is the oldest 1,000.
type AuditQuery struct {
	AfterID, BeforeID int64  // only entries after, or before, the one with this id
	Caller            string // only this caller's entries
	Refused           *bool  // whether the outcome is other than ok
	Latest            bool   // the last page of those that match, not the first
	MaxResults        int    // default 1,000
}

// Audit returns a page of the audit log, oldest first. It has everyone's entries, so show it only to admins.
func (r *Registry) Audit(ctx context.Context, q AuditQuery) ([]AuditEntry, error) {
	entries, err := r.history.Audit(ctx, store.AuditFilter(q))
	return convert(entries, func(e store.AuditEntry) AuditEntry { return AuditEntry(e) }), r.errorUnlessClosing(err)
}

// RecordAudit adds an entry for what the registry does not see, such as a request that its host has refused.
// The registry sets ID, At and RequestID, and masks the secrets that it knows. Outcome defaults to ok.
func (r *Registry) RecordAudit(ctx context.Context, entry AuditEntry) {
	entry.Outcome = cmp.Or(entry.Outcome, store.OutcomeOK)
	r.history.RecordAudit(ctx, r.masked(entry))
}

// audited records an action that has ended with err, and returns err for the public.
// It keeps the error's code but not its message, which may quote what the caller sent.
func (r *Registry) audited(ctx context.Context, entry AuditEntry, err error) error {
	if err == nil { // so it names only what exists, and needs no masking
		entry.Outcome = store.OutcomeOK
		r.history.RecordAudit(ctx, store.AuditEntry(entry))
		return nil
	}
	err = r.errorUnlessClosing(err)
	refusal := r.masked(entry)
	refusal.Outcome = errcode.Internal
	if coded, ok := errors.AsType[*Error](err); ok {
		refusal.Outcome, refusal.Detail = coded.Code, cmp.Or(refusal.Detail, coded.Reason)
	} else if errors.Is(err, context.Canceled) {
		refusal.Outcome = store.StatusCancelled
	}
	if r.life.Err() == nil {
		r.history.RecordAudit(ctx, refusal)
	}
	return err
}

// refusedCall is the entry of a call that did not run because of err.
func (r *Registry) refusedCall(ctx context.Context, call *source.Call, err error) AuditEntry {
	caller := call.Caller
	entry := AuditEntry{Caller: caller.RecordedName(), Action: "tool.call", Target: r.fullName(call.Name)}
	if call.ID != 0 { // the history says more
		entry.Detail = fmt.Sprintf("call %d", call.ID)
	} else if refusal, ok := errors.AsType[*failure.Error](err); ok && refusal.Reason == errcode.ReasonUnknownTool && (caller.Profile != "" || caller.Confined) {
		// The caller is not told of a tool that it may not see, but the admins are.
		unlimited := source.Caller{Name: caller.Name, Agent: caller.Agent}
		if _, reasons, err := r.agents.Explain(ctx, unlimited, agents.ExplainQuery{Tool: call.Name, Profile: caller.Profile}); err == nil {
			entry.Detail = reasons[0].Code
		}
	}
	return entry
}

// masked hides the secrets in an entry, but not in the name of a tool or server, which every list shows.
// A password may equal such a name, as "postgres" often does.
func (r *Registry) masked(entry AuditEntry) store.AuditEntry {
	if target := r.admin.Secrets.Text(entry.Target); target != entry.Target && !r.isListed(entry.Target) {
		entry.Target = target
	}
	entry.Detail = r.admin.Secrets.Text(entry.Detail)
	return store.AuditEntry(entry)
}

func (r *Registry) isListed(name string) bool {
	snapshot := r.palette.Snapshot()
	_, noServer := snapshot.Server(name)
	return noServer == nil || snapshot.FindAny(name, "") != nil
}

// fullName returns the name of a tool that may be given by its alias, so that the log has one name for it.
func (r *Registry) fullName(tool string) string {
	if found := r.palette.Snapshot().FindAny(tool, ""); found != nil {
		return found.Def.Name
	}
	return tool
}
