package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/mcpwire"
	"github.com/toolrack/toolrack/internal/relay"
	"github.com/toolrack/toolrack/registry"
)

// logLevels are in order of severity.
var logLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

var (
	errNotDeclared = errors.New("the client has not declared the capability for this request")
	errUnanswered  = errors.New("the client did not answer in time")
	errStopping    = errors.New("the question cannot be answered, because Toolrack is shutting down")
)

// callbacks lead from a running request back to its client. Those that the client has no use for are nil.
type callbacks struct {
	relay.Client
	progress func(registry.Progress)
}

// A job is a request to the registry, during which a server may report and ask.
type job func(context.Context, callbacks) (json.RawMessage, error)

// setOn gives the callbacks to a call of a tool.
func (c callbacks) setOn(call *registry.Call) {
	call.Progress, call.Log, call.Capabilities, call.Meta = c.progress, c.Log, c.Capabilities, c.Meta
	if c.Ask != nil {
		call.Ask = func(ctx context.Context, q registry.InputRequest) (json.RawMessage, error) {
			return c.Ask(ctx, q.Method, q.Params)
		}
	}
}

// relay runs a job, and passes what its server sends meanwhile to the client, in the client's revision.
func (r *request) relay(ctx context.Context, run job) (jsontree.Fields, error) {
	back, capabilities := r.notifications(), r.clientCapabilities()
	back.Meta = r.metaForServer()
	if !r.modern() {
		ctx = relay.WithSession(ctx, relay.Session{
			RootsVersion: r.session.rootsVersion(), Notify: r.session.notifier(r.exchange.name), Log: r.sendLog, LogAside: r.session.logAside,
		})
	}
	if len(capabilities) > 0 {
		back.Capabilities = json.RawMessage(capabilities.JSON())
	}
	switch {
	case back.Capabilities == nil:
	case r.modern():
		return r.runInRounds(ctx, run, back)
	case r.exchange.events:
		back.Ask = r.askInSession
	}
	return r.upstreamResult(run(ctx, back))
}

// answerable keeps those of a client's capabilities that let a server ask it something.
func answerable(capabilities jsontree.Raw) jsontree.Fields {
	return slices.DeleteFunc(capabilities.Select(nil, "elicitation", "sampling", "roots"), func(f jsontree.Field) bool {
		return f.Value.Kind() != jsontree.Object
	})
}

func (r *request) clientCapabilities() jsontree.Fields {
	if r.modern() {
		return answerable(r.params.Get("_meta").Get(mcp.MetaKeyClientCapabilities))
	}
	return answerable(r.session.questions.declared())
}

// notifications returns the callbacks for the progress and log messages that the client has asked for.
func (r *request) notifications() (back callbacks) {
	if token := r.params.Get("_meta").Get("progressToken"); !isAbsent(token) && r.method == mcpwire.MethodCallTool {
		back.progress = r.forwardProgress(token)
	}
	if r.logLevel() != "" {
		back.Log = r.sendLog
	}
	return back
}

func (r *request) sendLog(params json.RawMessage) {
	if reaches(params, r.logLevel()) {
		r.send(mcpwire.Message{Method: mcpwire.NotifyLog, Params: jsontree.Raw(params)})
	}
}

// reaches reports whether a log message is of a level or above. Every message reaches "".
func reaches(params json.RawMessage, level string) bool {
	return slices.Index(logLevels, jsontree.Raw(params).Get("level").Str()) >= slices.Index(logLevels, level)
}

// logLevel returns the lowest level that the client wants, or "" if it has asked for no log messages.
func (r *request) logLevel() string {
	if !r.modern() {
		level, _ := r.session.logLevel.Load().(string)
		return level
	}
	if level := r.params.Get("_meta").Get(mcpwire.MetaLogLevel).Str(); slices.Contains(logLevels, level) {
		return level
	}
	return ""
}

func (r *request) setLogLevel(ctx context.Context, _ *clientLists) (jsontree.Fields, error) {
	level := r.params.Get("level").Str()
	if !slices.Contains(logLevels, level) {
		return nil, reply.Errorf(errcode.BadRequest, "There is no log level %.50q. Use one of %s.", level, strings.Join(logLevels, ", "))
	}
	r.session.logLevel.Store(level)
	r.editEverywhere(ctx, func(saved *savedSession) { saved.LogLevel = level })
	return nil, nil
}

// rootsTimeout is how long a client has to name its roots.
const rootsTimeout = 5 * time.Minute

// answerDeadline is when the client's time for a question ends. The registry sets that as ctx's deadline.
// Its deadline for roots is only how long it waits before it goes on without them.
func answerDeadline(ctx context.Context, method string) time.Time {
	if deadline, set := ctx.Deadline(); set && method != mcpwire.MethodListRoots {
		return deadline
	}
	return time.Now().Add(rootsTimeout)
}

// unanswered is the outcome of a question whose time has run out.
func unanswered(method string) (json.RawMessage, error) {
	if declined := relay.Declined(method); declined != nil {
		return declined, nil
	}
	return nil, errUnanswered
}

// directResponse returns the response for an outcome that is for the client's own program, and not for its model.
func (r *request) directResponse(err error) (_ response, direct bool) {
	if asked, ok := errors.AsType[*inputRequired](err); ok {
		result := r.gateway.withModernMembers(asked.result, "").Set("resultType", jsontree.Quote("input_required"))
		return r.resultResponse(result), true
	}
	if refused, ok := errors.AsType[*stateError](err); ok {
		fault := r.rpcError(reply.Errorf(errcode.BadRequest, "%s", refused.text))
		return errorResponse(r.id, fault.OfCall(r.method, ranIfRefused(r.params.Get("requestState")))), true
	}
	// Of the two codes, modern revisions have only that of a missing capability, and legacy ones only that of a URL to open.
	if sent, ok := errors.AsType[*relay.ClientError](err); ok && r.modern() == (sent.Code == mcp.CodeMissingRequiredClientCapabilities) {
		return errorResponse(r.id, &mcpwire.Error{Code: sent.Code, Message: withCode(err).Message, Data: sent.Data}), true
	}
	return response{}, false
}
