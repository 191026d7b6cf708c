package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"strings"
	"unicode/utf8"

	"github.com/toolrack/toolrack/registry/internal/builtin"
	"github.com/toolrack/toolrack/registry/internal/store"
	"github.com/toolrack/toolrack/registry/internal/upstream"
)

// Call asks for a tool to be run.
type Call struct {
	Tool      string          // a name or alias
	Arguments json.RawMessage // a JSON object; nil means {}
	Caller    Caller
	// Progress, if set, gets the tool's progress reports until the call returns. It must not block.
	Progress func(Progress)
}

// Progress is a report from a running tool. Total is 0 if unknown.
type Progress struct {
	Progress float64 `json:"progress"`
	Total    float64 `json:"total,omitempty"`
	Message  string  `json:"message,omitempty"`
}

// Answer is what a tool answered.
type Answer struct {
	ID         int64           `json:"id"` // in the history
	Tool       string          `json:"tool"`
	Kind       string          `json:"kind"`
	Collapsed  bool            `json:"collapsed"` // a UI should show it folded
	DurationMS float64         `json:"duration_ms"`
	Result     json.RawMessage `json:"result"` // an MCP tool result, as the tool sent it
	IsError    bool            `json:"-"`      // the tool ran, and reports a failure in Result
}

// Call checks that the caller may run the tool with these arguments, records the call, runs it once, and
// records the outcome. A refused call never reaches the tool. Cancelling ctx cancels only this call.
func (r *Registry) Call(ctx context.Context, call Call) (*Answer, error) {
	ctx, leave, err := r.enter(ctx, call.Caller)
	if err != nil {
		return nil, err
	}
	defer leave()

	tool, server, err := r.admit(&call)
	if err != nil {
		return nil, err
	}
	if server != nil {
		supervisor := server.running.supervisor
		release, err := supervisor.Hold(ctx)
		if err != nil {
			return nil, upstreamError(err)
		}
		defer release()
		if supervisor.Report().Catalog != server.running.offer.catalog {
			// It listed something new on waking, which has to pass the same checks.
			r.publish()
			if tool, _, err = r.admit(&call); err != nil {
				return nil, err
			}
		}
	}

	entry, err := r.beginRecord(ctx, tool, call)
	if err != nil {
		return nil, err
	}
	result, err := r.invoke(ctx, tool, server, call)
	if err != nil && r.life.Err() != nil {
		err = errorf(codeToolUnavailable, "Toolrack shut down while %s was running.", tool.Name)
	}
	record := r.endRecord(ctx, entry, result, err)
	if err != nil {
		return nil, upstreamError(err)
	}
	return &Answer{
		ID: record.ID, Tool: record.Tool, Kind: record.Kind, Collapsed: record.Collapsed,
		DurationMS: *record.DurationMS, Result: result, IsError: record.Status == store.StatusToolError,
	}, nil
}

// admit decides whether a call may go ahead, and normalises its arguments. The server is nil for a built-in.
func (r *Registry) admit(call *Call) (tool *Tool, server *Server, err error) {
	view, err := r.Snapshot().For(call.Caller.Profile)
	if err != nil {
		return nil, nil, err
	}
	if tool, err = view.Tool(call.Tool); err != nil {
		return nil, nil, err
	}
	if err := tool.refusal(); err != nil {
		return nil, nil, err
	}
	if call.Arguments, err = r.checkArguments(tool, call.Arguments); err != nil {
		return nil, nil, err
	}
	if tool.IsMCP {
		server, err = view.Server(tool.Server)
	}
	return tool, server, err
}

// refusal says why a tool is not callable, or is nil.
func (t *Tool) refusal() error {
	switch {
	case t.Callable:
		return nil
	case !t.Enabled:
		return errorf(codeToolDisabled, "%s is switched off. An admin, --enable or a profile's enable can switch it on.", t.Name)
	case !t.IsMCP && t.def.builtin.Run == nil:
		return errorf(codeNotCallable, "%s is declared with no command: its host runs it, not Toolrack.", t.Name)
	default:
		return errorf(codeToolUnavailable, "%s is unavailable. %s", t.Name, t.UnavailableReason)
	}
}

func (r *Registry) checkArguments(tool *Tool, arguments json.RawMessage) (json.RawMessage, error) {
	if limit := r.opts.Limits.JSONDepth; nestsDeeper(arguments, limit) {
		return nil, errorf(codeTooLarge, "The arguments nest deeper than the limit of %d levels.", limit)
	}
	if arguments = bytes.TrimSpace(arguments); len(arguments) == 0 || string(arguments) == "null" {
		arguments = json.RawMessage(`{}`)
	}
	var compact bytes.Buffer
	if json.Compact(&compact, arguments) != nil || arguments[0] != '{' || !utf8.Valid(arguments) {
		return nil, invalidArguments(tool.Name, []Detail{{Message: "the arguments must be a JSON object, in UTF-8"}})
	}
	known := tool.def.uncompilable.Load()
	validator, err := tool.def.validator()
	if err != nil {
		if !known {
			r.opts.Logger.Warn(err.Error())
			r.dirty.raise() // the server gains a warning
		}
		return compact.Bytes(), nil
	}
	var details []Detail
	for _, problem := range validator.Validate(arguments) {
		details = append(details, Detail{Path: problem.Path, Message: problem.Message})
	}
	if details != nil {
		return nil, invalidArguments(tool.Name, details)
	}
	return compact.Bytes(), nil
}

func invalidArguments(name string, details []Detail) error {
	const maxInMessage = 5
	var problems []string
	for _, d := range details[:min(len(details), maxInMessage)] {
		problems = append(problems, strings.TrimPrefix(d.Path+": "+d.Message, ": "))
	}
	err := errorf(codeInvalidArguments, "Invalid arguments for %s: %s", name, strings.Join(problems, "; "))
	err.Details = details
	return err
}

type callerKey struct{}

func (r *Registry) invoke(ctx context.Context, tool *Tool, server *Server, call Call) (result json.RawMessage, err error) {
	if server != nil {
		var progress func(upstream.Progress)
		if call.Progress != nil {
			progress = func(p upstream.Progress) { call.Progress(Progress(p)) }
		}
		return server.running.supervisor.CallTool(ctx, tool.def.ownName, call.Arguments, progress)
	}
	defer func() {
		if cause := recover(); cause != nil {
			masker := r.secrets.masker.Load()
			r.opts.Logger.Error("a tool panicked", "tool", tool.Name, "panic", masker.Text(fmt.Sprint(cause)), "stack", string(debug.Stack()))
			result, err = builtin.Failure(fmt.Errorf("%s panicked: %v", tool.Name, cause)), nil
		}
	}()
	return tool.def.builtin.Run(context.WithValue(ctx, callerKey{}, call.Caller), call.Arguments)
}
