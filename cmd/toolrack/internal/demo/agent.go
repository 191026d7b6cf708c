package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/registry"
)

// The example agent's id, and the caller that it belongs to.
const (
	AgentID     = "example"
	AgentCaller = "demo"
)

// ownTools are what the example host offers beside the registry's tools. textTools has the ones that work.
const ownTools = `[
	{"name": "count_words", "desc": "Count the words in a text.", "annotations": {"readOnlyHint": true},
	 "parameters": [{"name": "text", "type": "string", "required": true}]},
	{"name": "list_todos", "desc": "List the lines of a text that say TODO.", "annotations": {"readOnlyHint": true},
	 "parameters": [{"name": "text", "type": "string", "required": true}]},
	{"name": "browser", "desc": "Open a web page.", "is_available": false, "unavailable_reason": "The example host has no browser."}]`

var textTools = []struct {
	name string
	run  func(text string) string
}{
	{"count_words", func(text string) string { return fmt.Sprint(len(strings.Fields(text))) }},
	{"list_todos", func(text string) string {
		return strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return !strings.Contains(line, "TODO") }), "\n")
	}},
}

// An Agent is the example agent. It is a fixed script with no model, but its calls really run.
type Agent struct {
	reg    *registry.Registry
	caller registry.Caller
}

// StartAgent registers the example agent, and keeps it active until the registry is closed.
func StartAgent(ctx context.Context, reg *registry.Registry) (*Agent, error) {
	a := &Agent{reg, registry.Caller{Name: AgentCaller, Agent: AgentID}}
	spec := registry.AgentSpec{
		Host: "toolrack-demo", Title: "An example: a fixed script, with no model",
		Tools: json.RawMessage(ownTools), Exclude: []string{"demo.delete_note"}, TTL: 20 * time.Second,
	}
	if _, err := reg.PutAgent(ctx, a.caller, spec); err != nil {
		return nil, err
	}
	_, err := reg.ConnectAgent(ctx, a.caller, spec)
	return a, err
}

// List fetches the agent's tools, once the servers have been tried. Like many hosts it does so only once,
// so a tool that is switched on later shows as missed.
func (a *Agent) List(ctx context.Context) error {
	if _, err := a.reg.WaitReady(ctx); err != nil {
		return err
	}
	view, err := a.reg.View(ctx, a.caller)
	if err != nil {
		return err
	}
	return a.reg.NoteListed(ctx, a.caller, registry.Listing{From: view.Snapshot})
}

// Work calls two of the demo server's tools through the registry. It then runs its own tools, and reports them.
// None of them changes anything.
func (a *Agent) Work(ctx context.Context) error {
	var failures []error
	for _, call := range [][2]string{{"demo.get_time", `{"timezone": "Asia/Tokyo"}`}, {"demo.calculate", `{"expression": "12 * 3.5"}`}} {
		_, err := a.reg.Call(ctx, registry.Call{Tool: call[0], Arguments: json.RawMessage(call[1]), Caller: a.caller})
		failures = append(failures, err)
	}
	const text = "We open on Friday.\nTODO: print the menu"
	for _, tool := range textTools {
		began := time.Now()
		result := tool.run(text)
		_, err := a.reg.ReportCall(ctx, a.caller, registry.Report{
			Tool: tool.name, StartedAt: began, DurationMS: time.Since(began).Seconds() * 1000,
			Arguments: json.RawMessage(jsontree.MustMarshal(map[string]string{"text": text})), Result: json.RawMessage(jsontree.MustMarshal(result)),
		})
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
