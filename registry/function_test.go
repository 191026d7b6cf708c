package registry

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/toolrack/toolrack/internal/errcode"
)

type greeting struct {
	Name  string `json:"name" jsonschema:"Whom to greet."`
	Count int64  `json:"count,omitempty"`
}

func greet(_ context.Context, in greeting) (string, error) { return "Hello, " + in.Name, nil }

func TestRegisterDerivesTheTool(t *testing.T) {
	t.Parallel()
	r := start(t, Options{})
	check(t, Register(r.Registry, Builtin{Name: "greet", Desc: "Greet", Instructions: "Greet someone by name.", BlockTypes: []string{"hi"}}, greet))
	tool := r.tool("greet")
	equal(t, tool.Parameters, []Parameter{{"name", "string", "Whom to greet.", true}, {"count", "integer", "", false}})
	equal(t, []any{tool.Desc, tool.Instructions, tool.BlockTypes, tool.Callable, tool.ReadOnly == nil},
		[]any{"Greet", "Greet someone by name.", []string{"hi"}, true, true})
	equal(t, r.call("greet", `{"name":"<Ada>"}`).text(), "Hello, <Ada>")
	r.refuses("greet", `{}`, errcode.InvalidArguments, "/name")
	r.refuses("greet", `{"name":"a","NAME":"b"}`, errcode.InvalidArguments, "NAME")
}

func TestRegisterRefuses(t *testing.T) {
	t.Parallel()
	r := start(t, Options{}).Registry
	for _, name := range []string{"", "a.b", "a__b", "a b"} {
		refused(t, Register(r, Builtin{Name: name}, greet), errcode.BadRequest)
	}
	refused(t, Register[struct{}, int](r, Builtin{Name: "a"}, nil), errcode.BadRequest, "nil")
	refused(t, Register(r, Builtin{Name: "shell"}, greet), errcode.Conflict)
	refused(t, Register(r, Builtin{Name: "a"}, func(context.Context, int) (int, error) { return 0, nil }), errcode.BadRequest, "struct")
	refused(t, Register(r, Builtin{Name: "a"}, func(context.Context, struct{ C chan int }) (int, error) { return 0, nil }), errcode.BadRequest, "no schema")
}

func TestFunctionResults(t *testing.T) {
	t.Parallel()
	r := start(t, Options{})
	type input struct {
		Do    string          `json:"do"`
		Raw   json.RawMessage `json:"raw,omitempty"`
		Bytes []byte          `json:"bytes,omitempty"`
	}
	check(t, Register(r.Registry, Builtin{Name: "f"}, func(_ context.Context, in input) (any, error) {
		switch in.Do {
		case "panic":
			panic("boom")
		case "fail":
			return nil, errors.New("no luck")
		case "list":
			return []int{1, 2}, nil
		case "channel":
			return make(chan int), nil
		}
		return in, nil
	}))
	for do, want := range map[string]string{"panic": "f panicked: boom", "fail": "no luck", "channel": "unsupported type"} {
		answer := r.call("f", `{"do":"`+do+`"}`)
		contains(t, answer.text(), want)
		equal(t, []any{answer.IsError, r.last().Status}, []any{true, "tool_error"})
	}
	equal(t, string(r.call("f", `{"do":"list"}`).Result), `{"content":[{"type":"text","text":"[1,2]"}]}`)
	const echoed = `{"do":"echo","raw":{"z":9007199254740993,"a":[]},"bytes":"aGk="}`
	equal(t, r.call("f", echoed).get("structuredContent").Raw, echoed)
}

func TestFunctionSeesItsCallerAndReportsProgress(t *testing.T) {
	t.Parallel()
	r := start(t, Options{})
	var kept context.Context
	check(t, Register(r.Registry, Builtin{Name: "who"}, func(ctx context.Context, _ struct{}) (Caller, error) {
		kept = ctx
		ReportProgress(ctx, Progress{Progress: 1, Total: 2, Message: "half"})
		caller, _ := CallerFrom(ctx)
		return caller, nil
	}))
	var reports []Progress
	answer := must(r.Call(t.Context(), Call{Tool: "who", Caller: Caller{Name: "ada", Admin: true}, Progress: func(p Progress) { reports = append(reports, p) }}))
	equal(t, answer.text(), `{"Name":"ada","Profile":"","Admin":true,"Agent":"","Confined":false,"AllCalls":false}`)
	ReportProgress(kept, Progress{Message: "too late"})
	equal(t, reports, []Progress{{1, 2, "half"}})

	equal(t, r.call("who", "").IsError, false) // nobody asked for progress
	_, inCall := CallerFrom(t.Context())
	equal(t, inCall, false)
}

func TestAvailabilityIsFollowed(t *testing.T) {
	t.Parallel()
	r := start(t, Options{})
	var asked atomic.Int32
	stuck := make(chan struct{})
	check(t, Register(r.Registry, Builtin{Name: "greet", Available: func() error {
		switch asked.Add(1) {
		case 1:
			panic("not yet")
		case 2:
			<-stuck
		}
		return nil
	}}, greet))
	r.refuses("greet", `{"name":"a"}`, errcode.ToolUnavailable, "not yet")

	eventually(t, "it is asked again", func() bool { return asked.Load() == 2 })
	must(r.PutServer(t.Context(), "fx", encode(fixture())))
	r.awaitState("fx", "connected") // a slow check holds up nothing else
	close(stuck)
	r.awaitTool("greet", func(tool *Tool) bool { return tool.Callable })
}

func TestTwoRegistriesShareNothing(t *testing.T) {
	t.Parallel()
	opts := Options{Servers: map[string]ServerConfig{"fx": {Command: mcpFixture()}}}
	a, b := ready(t, opts), ready(t, opts)
	equal(t, a.Snapshot().Revision(), b.Snapshot().Revision())
	defer b.WatchCalls(asAdmin, func(record Record) { equal(t, record.Tool, "fx.env") })()

	check(t, Register(a.Registry, Builtin{Name: "greet"}, greet))
	check(t, a.SetEnabled(t.Context(), "fx.env", new(true)))
	a.call("greet", `{"name":"a"}`)
	pid := a.pid("fx")
	check(t, a.SetEnabled(t.Context(), "fx.env", new(false)))
	check(t, a.Close())

	b.refuses("greet", "", errcode.NotFound)
	equal(t, len(b.history()), 0)
	equal(t, b.pid("fx") != pid, true)
}
