package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/api/internal/budget"
	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/mcpwire"
	"github.com/toolrack/toolrack/registry"
)

// A ToolList is a request to the discovery cache.
type ToolList struct {
	Profile string
	View    *registry.Snapshot
	Digest  string // of the tools that are listed
	Variant string // of their names; "" for the usual ones
	Render  func() []byte
}

// afterList ends the result, the message and the event. It is cached right behind the list, where
// [budget.Body.AddString] finds it, so that one write sends both.
const afterList = "}}\n\n"

// toolList returns the client's tools as a JSON array.
func (r *request) toolList(c *clientLists) jsontree.Raw {
	if c.search {
		return jsontree.Raw(searchModeTools)
	}
	list := ToolList{Profile: c.profile, View: c.view, Digest: string(c.digests.Tools[:])}
	if c.server != "" || c.maxName != 0 {
		list.Variant = fmt.Sprint(c.maxName, " ", c.server)
	}
	list.Render = func() []byte { return slices.Concat(reply.OneLine(listTools(c.tools, c.selection)), []byte(afterList)) }
	text, shared := r.gateway.opts.CachedList(list)
	if budget.IsLarge(text) {
		r.shared = shared
	}
	return text[:len(text)-len(afterList)]
}

func listTools(tools []*registry.Tool, sel selection) jsontree.Raw {
	renamed := make([]*registry.Tool, len(tools))
	for i, tool := range tools {
		renamed[i] = new(*tool)
		renamed[i].Alias = sel.toolName(tool)
	}
	list, _ := registry.Format("mcp", renamed) // fails only for an unknown format
	return jsontree.Raw(list).Get("tools")
}

// definitionOf returns a tool's entry in the list.
func definitionOf(tool *registry.Tool, sel selection) jsontree.Raw {
	if entries := listTools([]*registry.Tool{tool}, sel).Elements(); len(entries) > 0 {
		return entries[0]
	}
	return nil
}

func (r *request) callTool(ctx context.Context, c *clientLists) (jsontree.Fields, error) {
	name, arguments := r.params.Get("name").Str(), r.params.Get("arguments")
	if c.search {
		return r.callInSearchMode(ctx, c, name, arguments)
	}
	return r.runTool(ctx, c, name, json.RawMessage(arguments))
}

// runTool calls a tool through the registry, which checks and records the call.
func (r *request) runTool(ctx context.Context, c *clientLists, name string, arguments json.RawMessage) (jsontree.Fields, error) {
	if err := r.mayCall(); err != nil {
		r.gateway.registry.RecordAudit(ctx, registry.AuditEntry{Action: "tool.call", Target: c.registryTool(name), Outcome: withCode(err).Code})
		return nil, err
	}
	c, err := r.awaitTool(ctx, c, name)
	if err != nil {
		return nil, err
	}
	call := registry.Call{Tool: c.registryTool(name), Arguments: arguments, Repair: true, Caller: r.caller()}
	call.ReadOnly = r.readOnly
	return r.relay(ctx, func(ctx context.Context, back callbacks) (json.RawMessage, error) {
		back.setOn(&call)
		answer, err := r.gateway.registry.Call(ctx, call)
		if err != nil {
			return nil, err
		}
		return answer.Result, nil
	})
}

// metaForServer returns the request's _meta without its progress token, which belongs to the client's connection.
func (r *request) metaForServer() json.RawMessage {
	if meta := r.params.Get("_meta").Fields().Delete("progressToken"); len(meta) > 0 {
		return json.RawMessage(meta.JSON())
	}
	return nil
}

// forwardProgress returns a function that sends a report to the client without blocking.
func (r *request) forwardProgress(token jsontree.Raw) func(registry.Progress) {
	queue := r.exchange.response.NewProgress()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		for report := range queue.Reports() {
			p := report.Take()
			params, err := jsontree.Marshal(&mcp.ProgressNotificationParams{ProgressToken: token, Progress: p.Progress, Total: p.Total, Message: p.Message})
			if err == nil { // JSON has no NaN or infinity
				r.send(mcpwire.Message{Method: mcpwire.NotifyProgress, Params: jsontree.Raw(params)})
			}
		}
	}()
	r.beforeResponse = append(r.beforeResponse, func() {
		queue.Close()
		<-sent
	})
	return queue.Add
}
