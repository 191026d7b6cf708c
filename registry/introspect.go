package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/toolrack/toolrack/registry/internal/builtin"
)

const (
	introspection = "introspection" // the category
	inspectCalls  = "inspect_tool_calls"
	inspectStats  = "inspect_usage_stats"
)

// introspectionTools are the built-ins that answer from the registry itself, as their caller sees it.
func (r *Registry) introspectionTools() []builtin.Tool {
	tools := []builtin.Tool{{
		Name: inspectCalls,
		Kind: "read",
		Desc: "Look up your earlier tool calls, with their arguments and results.",
		Instructions: "Look up your earlier tool calls, with their arguments and results.\n\n" +
			"Use it to recover context instead of running a tool again. Calls come oldest first; an `offset` of -20 gives the last twenty.",
		InputSchema: json.RawMessage(`{"type":"object","properties":{
			"tool_name":{"type":"string","description":"Only calls of this tool."},
			"since":{"type":"string","format":"date-time","description":"Only calls from this time on (RFC 3339)."},
			"status":{"type":"string","enum":` + string(encode(statuses)) + `,"description":"Only calls with this outcome."},
			"max_results":{"type":"integer","minimum":1,"default":50,"description":"How many calls at most."},
			"offset":{"type":"integer","default":0,"description":"Calls to skip. A negative number counts from the end."}
			},"additionalProperties":false}`),
		Run: invoked(func(ctx context.Context, own invocation, q HistoryQuery) (*History, error) {
			return r.historyExcept(ctx, own.caller, q, own.id)
		}),
	}, {
		Name: inspectStats,
		Kind: "read",
		Desc: "Sum up your tool calls: totals, success rate, latency, and the most used tools.",
		InputSchema: json.RawMessage(`{"type":"object","properties":{
			"since":{"type":"string","format":"date-time","description":"Only calls from this time on (RFC 3339)."}
			},"additionalProperties":false}`),
		Run: invoked(func(ctx context.Context, own invocation, in struct{ Since time.Time }) (json.RawMessage, error) {
			return r.Stats(ctx, own.caller, in.Since)
		}),
	}, {
		Name: "search_tools",
		Kind: "search",
		Desc: "Find the tools that can do a task, best first.",
		Instructions: "Find the tools that can do a task, best first.\n\n" +
			"Describe the task in a few words. A match that is not `callable` says why.",
		InputSchema: json.RawMessage(`{"type":"object","properties":{
			"query":{"type":"string","minLength":1,"description":"The task, or a part of a tool's name."},
			"limit":{"type":"integer","minimum":1,"maximum":100,"default":10,"description":"How many tools at most."}
			},"required":["query"],"additionalProperties":false}`),
		Run: invoked(r.searchTools),
	}}
	for i := range tools {
		tools[i].Category = introspection
		tools[i].BlockTypes = []string{tools[i].Name}
		tools[i].Annotations = json.RawMessage(`{"readOnlyHint":true,"openWorldHint":false}`)
	}
	return tools
}

func invoked[In, Out any](f func(context.Context, invocation, In) (Out, error)) runFunc {
	return typed(func(ctx context.Context, in In) (Out, error) {
		return f(ctx, ctx.Value(invocationKey{}).(invocation), in)
	})
}

type searchInput struct {
	Query string
	Limit int
}

type searchMatch struct {
	Name       string      `json:"name"`
	Alias      string      `json:"alias"`
	Desc       string      `json:"desc"`
	Parameters []Parameter `json:"parameters"`
	Callable   bool        `json:"callable"`
	Reason     string      `json:"reason,omitempty"`
}

func (r *Registry) searchTools(_ context.Context, own invocation, in searchInput) (map[string]any, error) {
	view, err := r.Snapshot().For(own.caller.Profile)
	if err != nil {
		return nil, err
	}
	tools := view.Tools(Query{Text: in.Query})
	matches := make([]searchMatch, min(len(tools), cmp.Or(in.Limit, 10)))
	for i := range matches {
		t := tools[i]
		matches[i] = searchMatch{Name: t.Name, Alias: t.Alias, Desc: t.Desc, Parameters: t.Parameters, Callable: t.Callable}
		if t.Held { // text that no admin has approved must not reach an agent
			matches[i].Desc, matches[i].Parameters = "", []Parameter{}
		}
		if err := t.refusal(); err != nil {
			matches[i].Reason = err.Error()
		}
	}
	return map[string]any{"tools": matches, "total": len(tools)}, nil
}
