package gateway

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolrack/toolrack/api/internal/budget"
	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/mcpwire"
)

// A request is one JSON-RPC request that is being answered.
type request struct {
	*client
	id       jsontree.Raw
	method   string
	params   jsontree.Fields
	exchange *exchange
	readOnly bool           // it may run only a tool that is marked so
	shared   *budget.Shared // set if the result's first member is a large list from the discovery cache
	// upstreamBytes is the size of the server's result, whose memory the response refers to.
	upstreamBytes int
	// beforeResponse wait until the client has been sent what must not follow the response.
	beforeResponse []func()
}

// send passes a message to the client ahead of the response. It blocks while the client is slow to read.
func (r *request) send(m mcpwire.Message) { r.exchange.send(m) }

// A handler returns the members of a request's result.
type handler func(r *request, ctx context.Context, c *clientLists) (jsontree.Fields, error)

// An era is a group of revisions.
type era int

const (
	bothEras era = iota
	legacyOnly
	modernOnly
)

// A method says how to check and answer one kind of message.
type method struct {
	handle           handler // nil for a notification
	era              era
	beforeInitialize bool // it works without an initialized session
	needsParams      bool
	stringParams     []string // the params that must be strings, if present
	nameParam        string   // the param that a modern client repeats in the Mcp-Name header
	cacheScope       string   // for a modern result that carries cache hints
}

var methods = map[string]method{
	mcpwire.MethodInitialize:  {handle: (*request).initialize, era: legacyOnly, beforeInitialize: true, needsParams: true},
	mcpwire.MethodDiscover:    {handle: (*request).discover, era: modernOnly, cacheScope: "private"},
	mcpwire.MethodPing:        {handle: (*request).emptyResult, era: legacyOnly, beforeInitialize: true},
	mcpwire.MethodSetLogLevel: {handle: (*request).setLogLevel, era: legacyOnly, beforeInitialize: true, needsParams: true, stringParams: []string{"level"}},

	mcpwire.MethodListTools:     listMethod("tools", (*request).toolList),
	mcpwire.MethodListPrompts:   listMethod("prompts", func(_ *request, c *clientLists) jsontree.Raw { return c.promptList }),
	mcpwire.MethodListResources: listMethod("resources", func(_ *request, c *clientLists) jsontree.Raw { return c.resourceList }),
	mcpwire.MethodListTemplates: listMethod("resourceTemplates", func(_ *request, c *clientLists) jsontree.Raw { return c.templateList }),

	mcpwire.MethodCallTool:     {handle: (*request).callTool, needsParams: true, stringParams: []string{"name"}, nameParam: "name"},
	mcpwire.MethodGetPrompt:    {handle: (*request).getPrompt, needsParams: true, stringParams: []string{"name"}, nameParam: "name"},
	mcpwire.MethodReadResource: {handle: (*request).readResource, needsParams: true, stringParams: []string{"uri"}, nameParam: "uri", cacheScope: "private"},
	mcpwire.MethodComplete:     {handle: (*request).complete, needsParams: true},

	mcpwire.MethodListen:      {handle: (*request).listen, era: modernOnly, needsParams: true},
	mcpwire.MethodSubscribe:   {handle: (*request).subscribe, era: legacyOnly, needsParams: true, stringParams: []string{"uri"}},
	mcpwire.MethodUnsubscribe: {handle: (*request).unsubscribe, era: legacyOnly, needsParams: true, stringParams: []string{"uri"}},

	mcpwire.NotifyInitialized:  {},
	mcpwire.NotifyCancelled:    {},
	mcpwire.NotifyRootsChanged: {},
	mcpwire.NotifyProgress:     {needsParams: true},
}

func (*request) emptyResult(context.Context, *clientLists) (jsontree.Fields, error) { return nil, nil }

// listMethod answers with one page, since many hosts never ask for a second.
func listMethod(key string, entries func(*request, *clientLists) jsontree.Raw) method {
	handle := func(r *request, ctx context.Context, c *clientLists) (jsontree.Fields, error) {
		if r.params.Get("cursor").Str() != "" {
			return nil, reply.Errorf(errcode.BadRequest, "The cursor is not one of this server's: its lists have one page.")
		}
		if !c.search || r.method != mcpwire.MethodListTools { // search mode always has the same tools
			var err error
			if c, err = r.awaitFirstLists(ctx, c); err != nil {
				return nil, err
			}
		}
		if r.method == mcpwire.MethodListTools {
			r.noteListed(ctx, c)
		}
		r.saveListed(ctx, r.method, c.digests)
		return jsontree.Fields{{Key: key, Value: entries(r, c)}}, nil
	}
	return method{handle: handle, stringParams: []string{"cursor"}, cacheScope: "private"}
}

// respond runs a request and returns its response.
func (c *client) respond(ctx context.Context, m mcpwire.Message, x *exchange) (answer response) {
	r := &request{client: c, id: m.ID, method: m.Method, params: m.Params.Fields(), exchange: x}
	defer func() {
		defer x.response.HoldBody(answer.text)()
		for _, wait := range r.beforeResponse {
			wait()
		}
	}()
	defer func() {
		// This is not the HTTP server's goroutine, so a panic would end the process.
		if cause := recover(); cause != nil {
			c.gateway.logPanic(m.Method, cause)
			answer = errorResponse(m.ID, rpcErrorf(jsonrpc.CodeInternalError, "Toolrack failed. Its log has the cause.").OfCall(m.Method, errcode.RanMaybe))
		}
	}()
	entry := methods[m.Method]
	if fault := r.check(entry, m.Params.Kind()); fault != nil {
		return errorResponse(m.ID, fault.OfCall(m.Method, ranIfRefused(r.params.Get("requestState"))))
	}
	result, err := r.run(ctx, entry)
	if direct, ok := r.directResponse(err); ok {
		return direct
	}
	if m.Method == mcpwire.MethodCallTool {
		result, err = r.toolResult(result, err)
	}
	if err != nil {
		return errorResponse(m.ID, r.rpcError(err))
	}
	if c.modern() {
		result = c.gateway.withModernMembers(result, entry.cacheScope)
	}
	return r.resultResponse(result)
}

// run waits while the caller is over its share of the budget, and then calls the method's handler.
func (r *request) run(ctx context.Context, entry method) (result jsontree.Fields, err error) {
	if !entry.beforeInitialize { // those answers are tiny, and a client takes a failed ping for a dead server
		err = r.gateway.opts.Budget.Admit(ctx, r.account.name)
	}
	if err == nil && r.continues(entry) {
		result, err = r.continueJob(ctx)
	} else if err == nil {
		result, err = r.retryDuringStartup(ctx, entry.handle)
		r.announceMissedChanges(ctx)
	}
	return result, r.exchange.identity.ExplainCancellation(err, r.gateway.registry.Snapshot())
}

// check applies the rules in a method's table entry.
func (r *request) check(entry method, params jsontree.Kind) *mcpwire.Error {
	switch meta := r.params.Get("_meta"); {
	case entry.handle == nil:
		return unknownMethod(r.method)
	case entry.era == legacyOnly && r.modern():
		return rpcErrorf(jsonrpc.CodeMethodNotFound, "Revision %s removed the method %s.", mcpwire.FirstModernVersion, r.method)
	case entry.era == modernOnly && !r.modern():
		return rpcErrorf(jsonrpc.CodeMethodNotFound, "The method %s needs revision %s or later.", r.method, mcpwire.FirstModernVersion)
	case !r.modern() && !entry.beforeInitialize && !r.session.isInitialized():
		return rpcErrorf(jsonrpc.CodeInvalidRequest, "%s needs a session. Begin with initialization, and then send its %s header.", r.method, mcpwire.HeaderSession)
	case params == jsontree.Null && entry.needsParams:
		return rpcErrorf(jsonrpc.CodeInvalidRequest, `%s needs "params".`, r.method)
	case params != jsontree.Object && params != jsontree.Null && params != jsontree.Absent:
		return rpcErrorf(jsonrpc.CodeInvalidParams, `"params" must be an object.`)
	case !isAbsent(meta) && meta.Kind() != jsontree.Object:
		return rpcErrorf(jsonrpc.CodeInvalidParams, `"_meta" must be an object.`)
	}
	for _, key := range entry.stringParams {
		if value := r.params.Get(key); !isAbsent(value) && value.Kind() != jsontree.String {
			return rpcErrorf(jsonrpc.CodeInvalidParams, "%q must be a string.", key)
		}
	}
	return nil
}

// isAbsent treats null as a member that was left out, since many clients send one for the other.
func isAbsent(value jsontree.Raw) bool {
	return value.Kind() == jsontree.Absent || value.Kind() == jsontree.Null
}

// decode reads params, or a part of them, into a Go value. An absent one leaves it as it is.
func (r *request) decode(value jsontree.Raw, into any) error {
	if value == nil {
		return nil
	}
	if err := json.Unmarshal(value, into); err != nil {
		return rpcErrorf(jsonrpc.CodeInvalidParams, "The params of %s are invalid: %.300v.", r.method, err)
	}
	return nil
}
