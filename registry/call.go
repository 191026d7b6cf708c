package registry

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry/internal/source"
	"github.com/toolrack/toolrack/registry/internal/store"
)

// Caller is who makes a request. The registry trusts it, so the host must authenticate callers.
// The zero value may use every tool.
type Caller struct {
	// Name is who the caller is in the history. Default: "local".
	Name string
	// Profile, if set, decides which tools exist for the caller.
	Profile string
	// Admin sees everyone's calls and agents, not only its own. It also answers confirmations, and signs in to shared servers.
	Admin bool
	// Agent, if set, is the id of one of the caller's agents. The caller then has that agent's palette, its calls are
	// recorded as that agent's, and the history has only those for it.
	Agent string
	// Confined keeps a caller with an Agent from changing it, from signing in or setting credentials, and from
	// learning of anything outside its palette.
	Confined bool
	// AllCalls lets a caller with an Agent see all of its calls, not only that agent's. Confined overrides it.
	AllCalls bool
}

// Call asks for a tool to be run.
type Call struct {
	Tool      string          // a name or alias
	Arguments json.RawMessage // a JSON object; nil means {}
	Caller    Caller
	// Repair mends arguments that would be refused, such as "7" for an integer, if only one reading fits the schema.
	Repair bool
	// ReadOnly refuses the call, as bad_request, unless the tool is marked read-only when it is about to run.
	ReadOnly bool
	// Progress, if set, gets the tool's progress reports, one at a time and never after Call returns. It must not block.
	// A server's reports arrive on the caller's goroutine, and a Go function's on the one that calls [ReportProgress].
	Progress func(Progress)
	// Meta is the request's _meta, a JSON object, for the server.
	Meta json.RawMessage
	// Log, if set, gets the params of the server's log messages during the call, on the caller's goroutine.
	Log func(params json.RawMessage)
	// Ask, if set, answers a server's request for input with an MCP result, on the caller's goroutine.
	// Its context ends after [Options.QuestionTimeout]. Without it or Interactive, such requests are refused.
	Ask func(context.Context, InputRequest) (result json.RawMessage, err error)
	// Capabilities are the MCP client capabilities that Ask can serve. Default: elicitation, by form and by URL.
	Capabilities json.RawMessage
	// Interactive, in a call with no Ask, turns the server's elicitations into questions, which wait for
	// [Registry.AnswerQuestion] on any registry that shares the store.
	Interactive bool
	// Question, if set, is told when each of those opens and closes, on the caller's goroutine. It may answer.
	Question func(q Question, open bool)
}

const elicitationOnly = `{"elicitation":{"form":{},"url":{}}}`

// InputRequest is a server's request to the caller during a call.
type InputRequest struct {
	Method string          // elicitation/create, sampling/createMessage or roots/list
	Params json.RawMessage // as the server sent them
}

// Progress is a report from a running tool. Total is 0 if unknown.
type Progress struct {
	Progress float64 `json:"progress"`
	Total    float64 `json:"total,omitempty"`
	Message  string  `json:"message,omitempty"`
}

// Answer is the outcome of a call that ran.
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
// records the outcome. A refused call never reaches the tool. A tool that reports a failure of its own
// still answers: see [Answer.IsError]. Cancelling ctx cancels only this call, whose tool may have run by then.
// Any other failure says whether it did: see [Error.Ran]. If the tool needs confirmation, Call first waits
// until an admin accepts its [Question].
func (r *Registry) Call(ctx context.Context, call Call) (*Answer, error) {
	inner := &source.Call{Name: call.Tool, Arguments: call.Arguments, Repair: call.Repair, Caller: source.Caller(call.Caller)}
	inner.Meta, inner.Log, inner.ReadOnly = call.Meta, call.Log, call.ReadOnly
	if call.Ask != nil {
		inner.Ask = r.questions.WithTimeout(func(ctx context.Context, q source.Question) (json.RawMessage, error) {
			result, err := call.Ask(ctx, InputRequest(q))
			if err == nil {
				r.auditOwnAnswer(ctx, inner, q, result)
			}
			return result, err
		})
		if inner.Capabilities = call.Capabilities; len(call.Capabilities) == 0 {
			inner.Capabilities = json.RawMessage(elicitationOnly)
		}
	} else if call.Interactive {
		inner.Ask, inner.Capabilities = r.questions.Asker(inner, questionListener(call.Question)), json.RawMessage(elicitationOnly)
	}
	if call.Progress != nil {
		inner.Progress = func(p source.Progress) { call.Progress(Progress(p)) }
	}
	answer, err := r.calls.Call(ctx, inner)
	if err != nil && inner.Ran == errcode.RanNo && ctx.Err() == nil && !errors.Is(err, context.Canceled) {
		return nil, withRan(r.audited(ctx, r.refusedCall(ctx, inner, err), err), inner.Ran)
	} else if err != nil {
		return nil, withRan(r.errorUnlessClosing(err), inner.Ran)
	}
	record := answer.Record
	return &Answer{
		ID: record.ID, Tool: record.Tool, Kind: record.Kind, Collapsed: record.Collapsed,
		DurationMS: *record.DurationMS, Result: answer.Result, IsError: record.Status == store.StatusToolError,
	}, nil
}

func withRan(err error, ran string) error {
	if coded, ok := errors.AsType[*Error](err); ok {
		if coded.Ran = ran; ran != errcode.RanNo {
			coded.Message = errcode.WithRanAdvice(coded.Message, ran)
		}
	}
	return err
}
