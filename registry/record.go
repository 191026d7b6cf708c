package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/registry/internal/builtin"
	"github.com/toolrack/toolrack/registry/internal/store"
)

// Record is a call in the history, with secrets masked.
type Record struct {
	ID         int64     `json:"id"`
	Tool       string    `json:"tool"`
	Server     string    `json:"server"`
	Kind       string    `json:"kind"`
	Caller     string    `json:"caller"`
	StartedAt  time.Time `json:"started_at"`
	DurationMS *float64  `json:"duration_ms"` // nil while running
	// Status is running, ok, tool_error, failed, cancelled or interrupted.
	Status    string          `json:"status"`
	Collapsed bool            `json:"collapsed"`
	Arguments json.RawMessage `json:"arguments"`
	Result    json.RawMessage `json:"result"`
	Error     *string         `json:"error"`
	// Truncated holds the beginning of "arguments" or "result" if that was too long to keep.
	Truncated map[string]string `json:"truncated"`
}

func newRecord(c *store.Call) Record {
	record := Record{
		ID: c.ID, Tool: c.Tool, Server: c.Server, Kind: c.Kind, Caller: c.Caller, StartedAt: c.StartedAt.UTC(),
		Status: c.Status, Collapsed: c.Status == store.StatusOK && c.Kind != "action",
		Arguments: c.Arguments.JSON, Result: c.Result.JSON,
	}
	if c.Status != store.StatusRunning {
		record.DurationMS = new(float64(c.Duration.Microseconds()) / 1000)
	}
	if c.Error != "" {
		record.Error = new(c.Error)
	}
	if c.Arguments.Cut != "" {
		record.Truncated = map[string]string{"arguments": c.Arguments.Cut}
	}
	if c.Result.Cut != "" {
		if record.Truncated == nil {
			record.Truncated = map[string]string{}
		}
		record.Truncated["result"] = c.Result.Cut
	}
	return record
}

func (r *Registry) beginRecord(ctx context.Context, tool *Tool, call Call) (*store.Call, error) {
	entry := &store.Call{
		Tool: tool.Name, Server: tool.Server, Kind: tool.Kind, Category: tool.Server, Caller: call.Caller.name(),
		Status: store.StatusRunning, StartedAt: time.Now(), Arguments: r.payload(call.Arguments),
	}
	if !tool.IsMCP {
		entry.Category = tool.def.builtin.Category
	}
	if err := r.store.BeginCall(ctx, entry); err != nil {
		return nil, r.storeError(err)
	}
	r.callWatchers.tell(newRecord(entry))
	return entry, nil
}

func (r *Registry) endRecord(ctx context.Context, entry *store.Call, result json.RawMessage, err error) Record {
	entry.Duration = time.Since(entry.StartedAt)
	switch {
	case err == nil && gjson.GetBytes(result, "isError").Type == gjson.True:
		entry.Status = store.StatusToolError
	case err == nil:
		entry.Status = store.StatusOK
	case r.life.Err() != nil:
		entry.Status = store.StatusInterrupted
	case errors.Is(err, context.Canceled):
		entry.Status = store.StatusCancelled
	default:
		entry.Status = store.StatusFailed
	}
	if err != nil {
		entry.Error = r.secrets.mask(err.Error())
	}
	if entry.Status == store.StatusOK && entry.Category == introspection && (entry.Tool == inspectCalls || entry.Tool == inspectStats) {
		// Kept whole, each look at the history would hold all the earlier ones.
		result = builtin.Text(fmt.Sprintf("[%d bytes about the history itself, not kept]", len(result)))
	}
	entry.Result = r.payload(result)

	// The tool has run, so its answer goes out even if this fails; the store writes the outcome when it can.
	if err := r.store.EndCall(context.WithoutCancel(ctx), entry); err != nil {
		r.opts.Logger.Error("a call's outcome is not stored yet", "call", entry.ID, "error", err)
	}
	record := newRecord(entry)
	r.callWatchers.tell(record)
	return record
}

// payload masks before it cuts, so that no half of a secret is left at the end.
func (r *Registry) payload(value json.RawMessage) store.Payload {
	value = r.secrets.masker.Load().JSON(value)
	if limit := r.opts.Limits.HistoryBytes; len(value) > limit {
		return store.Payload{Cut: strings.ToValidUTF8(string(value[:limit]), "")}
	}
	return store.Payload{JSON: value}
}
