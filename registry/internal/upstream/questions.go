package upstream

// A legacy server asks its client by a request of its own, which names no call. This file finds the caller that
// such a question is for, and sends the answer back. rounds.go does the same for a modern server.

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/mcpwire"
	"github.com/toolrack/toolrack/internal/relay"
	"github.com/toolrack/toolrack/registry/internal/config"
	"github.com/toolrack/toolrack/registry/internal/source"
)

const (
	inputRefused = "the server asked for input during the call (elicitation or sampling), which Toolrack does not provide " +
		`unless the server's entry has "interactive": true and the caller can answer`
	// maxOpenQuestions bounds a connection's questions that wait for an answer. Later ones are refused.
	maxOpenQuestions = 1024
)

var (
	errCallEnded = errors.New("the call ended before the question was answered")
	errWhoseCall = errors.New("the question was shown to nobody, because Toolrack cannot tell whose call it belongs to")
)

func asksForInput(method string) bool {
	return method == mcpwire.MethodElicit || method == mcpwire.MethodSample
}

// interactive reports whether the config lets the server's questions reach callers.
func (e *endpoint) interactive() bool {
	return e.def.Interactive || e.def.Connection == config.PerAgent || e.opts.Capabilities.Get("elicitation") != nil || e.opts.Capabilities.Get("sampling") != nil
}

// mayAsk reports whether a question may be put to the caller of a call, which may be nil.
func (e *endpoint) mayAsk(call *source.Call, method string, params jsontree.Raw) bool {
	return e.interactive() && call != nil && call.Ask != nil && relay.CanAnswer(jsontree.Raw(call.Capabilities), method, params)
}

func (e *endpoint) askCaller(ctx context.Context, call *source.Call, method string, params jsontree.Raw) (jsontree.Raw, error) {
	if params == nil {
		params = jsontree.Raw("{}")
	}
	if err := checkJSON(params, e.opts.MaxDepth); err != nil {
		return nil, err
	}
	answer, err := call.Ask(ctx, source.Question{Method: method, Params: validUTF8(params)})
	if err != nil {
		return nil, err
	}
	return e.compactObject(answer)
}

// A cancelledCall is one that its caller has given up, and that the server may not have stopped.
type cancelledCall struct {
	caller *source.Caller // nil if it is not known
	until  time.Time
}

// noteCancelled keeps a cancelled call's questions and logs from being taken for another caller's.
// Most servers never confirm that they have stopped, so this lasts for one time-out. A call that was
// only waiting for an answer is told at once that none comes, so it needs less.
func (c *conn) noteCancelled(id int64, p *pending) {
	lasts := p.timeout
	if p.leftQuestion.Load() {
		lasts = c.timing.grace
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forgetOldCancelled()
	c.cancelled[id] = cancelledCall{p.caller(), time.Now().Add(lasts)}
}

// forgetOldCancelled is called with mu held.
func (c *conn) forgetOldCancelled() {
	now := time.Now()
	maps.DeleteFunc(c.cancelled, func(_ int64, call cancelledCall) bool { return now.After(call.until) })
}

// caller returns nil for any request but a call of a tool.
func (p *pending) caller() *source.Caller {
	if p.call == nil || p.call.Tool == nil {
		return nil
	}
	return new(p.call.Caller)
}

// relatedCalls finds the calls that a message with no id of ours may belong to, the latest first: the one on
// whose HTTP response it came, or else all that are running. certain reports that they are one call, or one agent's.
func (c *conn) relatedCalls(origin int64) (calls []*pending, certain bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(c.pending))) {
		if p := c.pending[id]; p.forCaller && (origin == 0 || id == origin) {
			calls = append(calls, p)
		}
	}
	if len(calls) == 0 || origin != 0 {
		return calls, len(calls) == 1
	}
	first := calls[0].caller()
	for _, p := range calls[1:] {
		if other := p.caller(); first == nil || other == nil || first.Agent == "" || *other != *first {
			return calls, false
		}
	}
	c.forgetOldCancelled()
	for _, call := range c.cancelled {
		if first == nil || call.caller == nil || call.caller.Name != first.Name || call.caller.Profile != first.Profile {
			return calls, false
		}
	}
	return calls, true
}

// receiveQuestion reports false if the question is to be refused.
func (c *conn) receiveQuestion(m mcpwire.Message, origin int64) bool {
	calls, certain := c.relatedCalls(origin)
	able := slices.DeleteFunc(slices.Clone(calls), func(p *pending) bool { return !c.mayAsk(p.call, m.Method, m.Params) })
	if len(able) == 0 {
		if certain && len(calls) == 1 {
			calls[0].refusedQuestion.Store(true)
		}
		return false
	}
	ctx, closeQuestion := c.openQuestion(m.ID)
	if ctx == nil {
		return false
	}
	return c.spawn(func() {
		defer closeQuestion()
		var answer jsontree.Raw
		var err error
		if certain {
			answer, err = askAny(ctx, able, func(ctx context.Context, p *pending) (jsontree.Raw, error) {
				c.expectCompletion(ctx, p, m.Params)
				return c.askCaller(ctx, p.call, m.Method, m.Params)
			})
		} else {
			c.log.note(`A question was declined, because several callers' calls were running. Set "connection" to per-agent to give each its own.`)
			if answer = jsontree.Raw(relay.Declined(m.Method)); answer == nil {
				err = errWhoseCall
			}
		}
		if ctx.Err() == nil { // a withdrawn question needs no response
			c.respondToQuestion(m.ID, answer, err)
		}
	})
}

// openQuestion returns a context that ends if the server withdraws the question, or nil if there is no room for it.
func (c *conn) openQuestion(id jsontree.Raw) (_ context.Context, closeQuestion func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.questions) >= maxOpenQuestions {
		return nil, nil
	}
	ctx, withdraw := context.WithCancel(c.ctx)
	q := &openQuestion{string(id), withdraw}
	c.questions[q] = true
	c.markAlive()
	return ctx, func() {
		withdraw()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.questions, q)
		c.markAlive() // its silence while it waited says nothing
	}
}

// An openQuestion is a server's request that has no response yet. Its id may repeat: each new session counts from the start.
type openQuestion struct {
	id       string
	withdraw context.CancelFunc
}

func (c *conn) withdrawQuestion(id jsontree.Raw) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for q := range c.questions {
		if q.id == string(id) {
			q.withdraw()
		}
	}
}

func (c *conn) waitsForAnswer() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.questions) > 0
}

func (c *conn) respondToQuestion(id, answer jsontree.Raw, err error) {
	response := mcpwire.Message{ID: id, Result: answer}
	if err != nil {
		refusal, fromClient := errors.AsType[*mcpwire.Error](err)
		if !fromClient {
			refusal = &mcpwire.Error{Code: jsonrpc.CodeInvalidRequest, Message: err.Error()}
		}
		response = mcpwire.ErrorResponse(id, refusal)
	}
	_ = c.sendOneWay(c.ctx, response) // if it is lost, the call fails with a better reason
}

// askAny asks through one of an agent's calls, and through the next if that one ends first. Any of them
// may be the one that waits, so all their time-outs stand still.
func askAny(ctx context.Context, calls []*pending, ask func(context.Context, *pending) (jsontree.Raw, error)) (answer jsontree.Raw, err error) {
	for _, p := range calls {
		defer p.clock.pause()()
	}
	for _, p := range calls {
		done := make(chan struct{})
		task := func(callCtx context.Context) {
			defer close(done)
			askCtx, cancel := context.WithCancel(callCtx)
			defer cancel()
			defer context.AfterFunc(ctx, cancel)()
			defer context.AfterFunc(p.open, cancel)()
			if answer, err = ask(askCtx, p); err != nil && cmp.Or(callCtx.Err(), p.open.Err()) != nil {
				p.leftQuestion.Store(true)
				err = errCallEnded
			}
		}
		select {
		case p.tasks <- task:
			if <-done; !errors.Is(err, errCallEnded) {
				return answer, err
			}
		case <-p.open.Done():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, errCallEnded
}
