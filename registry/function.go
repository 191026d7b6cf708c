package registry

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry/internal/builtin"
	"github.com/toolrack/toolrack/registry/internal/failure"
	"github.com/toolrack/toolrack/registry/internal/source"
)

// Builtin describes a Go function that is offered as a tool.
type Builtin struct {
	Name         string   // letters, digits, - and _, with no "__"
	Desc         string   // one line
	Instructions string   // the full text that the agent sees; default: Desc
	BlockTypes   []string // the code-block tags that it handles
	OptIn        bool     // off until enabled
	ReadOnly     bool     // it changes nothing, so read-only profiles may have it
	Destructive  bool     // it may delete or overwrite
	// Available, if set, says why the tool cannot run now. It is asked at once, and then
	// about once a second, so it should be quick.
	Available func() error
}

// Register adds a function to the registry as a built-in tool.
//
// The input schema comes from In, a struct: fields are named by their json tags, described by their
// jsonschema tags, and required unless omitempty or omitzero. A string result is sent as text, any other as JSON.
// An error or a panic in run is that call's tool error. Calls may overlap, and run must return soon
// after its context ends. It can pass its context to [CallerFrom] and [ReportProgress].
// The tool is listed once Register returns, and stays until Close.
func Register[In, Out any](r *Registry, b Builtin, run func(context.Context, In) (Out, error)) error {
	if run == nil {
		return publicError(failure.New(errcode.BadRequest, "The function of %q is nil.", b.Name))
	}
	tool, err := builtin.FromFunction(builtin.Tool{
		Name: b.Name, Desc: b.Desc, Instructions: b.Instructions, BlockTypes: b.BlockTypes, OptIn: b.OptIn,
		Annotations: b.annotations(), Unavailable: b.unavailable,
	}, run)
	if err == nil {
		err = r.builtins.Add(tool)
	}
	if err != nil {
		return publicError(err)
	}
	r.palette.Publish()
	return r.errorUnlessClosing(r.life.Err()) // after Close, nothing is published
}

// CallerFrom returns who called the registered function that was given ctx. It reports false for any other context.
func CallerFrom(ctx context.Context) (Caller, bool) {
	if call := builtin.CallFrom(ctx); call != nil {
		return Caller(call.Caller), true
	}
	return Caller{}, false
}

// ReportProgress sends a report to whoever called the registered function that was given ctx. Any goroutine
// may call it. It does nothing if the caller did not ask for progress, or once the function has returned.
func ReportProgress(ctx context.Context, progress Progress) {
	builtin.ReportProgress(ctx, source.Progress(progress))
}

// annotations are nil unless the program gave a hint, because a function without one may still be harmful.
func (b Builtin) annotations() json.RawMessage {
	if !b.ReadOnly && !b.Destructive {
		return nil
	}
	return fmt.Appendf(nil, `{"destructiveHint":%t,"readOnlyHint":%t}`, b.Destructive, !b.Destructive)
}

func (b Builtin) unavailable() (reason string) {
	defer func() {
		if cause := recover(); cause != nil {
			reason = fmt.Sprintf("Its availability check panicked: %v", cause)
		}
	}()
	if b.Available != nil {
		if err := b.Available(); err != nil {
			return err.Error()
		}
	}
	return ""
}
