package registry

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry/internal/concurrent"
)

func journalling(t *testing.T, limits Limits, flags ...string) (r rack, journal string) {
	journal = filepath.Join(t.TempDir(), "journal")
	opts := oneServer(t, fixture(append(flags, "-journal", journal)...))
	opts.Limits = limits
	return ready(t, opts), journal
}

// sleeping starts a call that never ends by itself, and returns once the server has it.
func sleeping(ctx context.Context, r rack, journal string, caller Caller) <-chan error {
	before, done := journalled(journal, `"sleep"`), make(chan error, 1)
	go func() {
		done <- errorOf(r.Call(ctx, Call{Tool: "fx.sleep", Arguments: json.RawMessage(`{"ms":600000}`), Caller: caller}))
	}()
	eventually(r.t, "the call arrives", func() bool { return len(done) > 0 || journalled(journal, `"sleep"`) > before })
	if len(done) > 0 {
		r.t.Fatal("the call ended early:", <-done)
	}
	return done
}

func TestCallOutcomes(t *testing.T) {
	t.Parallel()
	r := ready(t, oneServer(t, fixture()))
	const result = `{"z":9007199254740993,"content":[{"type":"hologram","x":"<&>"}],"a":1.50}`
	answer := r.call("fx__raw", ` {"result": `+result+"}\n")
	equal(t, string(answer.Result), result)
	record := must(r.Record(t.Context(), Caller{}, answer.ID))
	equal(t, []string{answer.Tool, record.Status, record.Caller, record.Server, string(record.Arguments), string(record.Result)},
		[]string{"fx.raw", "ok", "local", "fx", `{"result":` + result + `}`, result})

	equal(t, r.call("fx.echo", "null").Collapsed, true)
	failed := r.call("fx.fail", "")
	equal(t, []any{failed.IsError, failed.Collapsed, r.last().Status}, []any{true, false, "tool_error"})

	r.refuses("fx.error", `{"message":"no luck"}`, errcode.Upstream, "no luck")
	equal(t, r.last().Status, "failed")
	contains(t, *r.last().Error, "no luck")
}

func TestRefusedCallsReachNoServerAndNoHistory(t *testing.T) {
	t.Parallel()
	r, journal := journalling(t, Limits{JSONDepth: 8})
	check(t, r.SetEnabled(t.Context(), "fx.big", new(false)))

	r.refuses("fx.big", `{"bytes":1}`, errcode.ToolDisabled)
	equal(t, r.refuses("fx.ecoh", "", errcode.NotFound, "fx.echo").Details[0].Suggestion, "fx.echo")
	equal(t, r.refuses("fx.sleep", `{"ms":"1"}`, errcode.InvalidArguments, "/ms").Details[0].Path, "/ms")
	equal(t, r.refuses("fx.sleep", "", errcode.InvalidArguments).Details[0].Path, "/ms")
	for _, arguments := range []string{`[]`, `"x"`, `{`, `{} {}`, "{\"a\":\"\xff\"}", `{"text":1,"text":"a"}`} {
		r.refuses("fx.echo", arguments, errcode.InvalidArguments)
	}
	r.refuses("fx.echo", strings.Repeat(`{"a":`, 9)+"1"+strings.Repeat("}", 9), errcode.TooLarge, "8 levels")
	r.refuses("read", `{"path":"a"}`, errcode.ToolUnavailable, "workspace")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	equal(t, errors.Is(errorOf(r.Call(ended, Call{Tool: "fx.echo"})), context.Canceled), true)

	equal(t, []int{journalled(journal, "\n"), len(r.history())}, []int{0, 0})
}

func TestMetaMustBeAnObject(t *testing.T) {
	t.Parallel()
	r := start(t, Options{})
	for _, meta := range []string{`{"a":`, `[1]`, `"text"`} {
		_, err := r.Call(t.Context(), Call{Tool: "inspect_usage_stats", Meta: []byte(meta)})
		equal(t, refused(t, err, errcode.BadRequest, "_meta").Ran, "no")
	}
	equal(t, len(r.history()), 0)
}

func TestDepthLimitAppliesToServersToo(t *testing.T) {
	t.Parallel()
	nested := func(levels int) string { return strings.Repeat(`{"a":`, levels) + "1" + strings.Repeat("}", levels) }
	low, _ := journalling(t, Limits{JSONDepth: 8})
	low.refuses("fx.raw", fmt.Sprintf(`{"text":%q}`, nested(9)), errcode.Upstream, "8 levels")
	high, _ := journalling(t, Limits{JSONDepth: 400})
	equal(t, high.call("fx.echo", nested(399)).get("structuredContent").Raw, nested(399))
}

func TestSchemaThatDoesNotCompileWarnsAndDoesNotBlock(t *testing.T) {
	t.Parallel()
	tools := file(t, "tools.json", catalog(`{"name":"odd","inputSchema":{"$ref":"other.json"}}`, `{"name":"bare"}`))
	r := ready(t, oneServer(t, fixture("-file", tools)))
	contains(t, r.tool("fx.odd").SchemaError().Error(), "other.json")
	equal(t, r.call("fx.odd", `{"a":1}`).text(), `{"a":1}`)
	equal(t, r.call("fx.bare", `{"a":1}`).text(), `{"a":1}`)
	eventually(t, "the server has a warning", func() bool { return strings.Contains(fmt.Sprint(r.server("fx").Warnings), "other.json") })
}

func TestProgress(t *testing.T) {
	t.Parallel()
	r := ready(t, oneServer(t, fixture()))
	var reports []Progress
	call := Call{Tool: "fx.sleep", Arguments: json.RawMessage(`{"ms":20,"steps":2}`), Progress: func(p Progress) { reports = append(reports, p) }}
	must(r.Call(t.Context(), call))
	equal(t, reports, []Progress{{1, 2, "step 1"}, {2, 2, "step 2"}})

	defer func() { equal(t, []any{recover(), r.last().Status}, []any{"the caller's own", "failed"}) }()
	call.Progress = func(Progress) { panic("the caller's own") }
	must(r.Call(t.Context(), call))
}

func TestCancellingEndsOnlyThatCall(t *testing.T) {
	t.Parallel()
	r, journal := journalling(t, Limits{CallsInFlight: 1})
	pid := r.pid("fx")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := sleeping(ctx, r, journal, Caller{Name: "busy"})
	equal(t, []any{r.last().Status, r.last().DurationMS == nil}, []any{"running", true})
	refused(t, errorOf(r.try(Caller{Name: "busy"}, "fx.echo", "")), errcode.TooManyCalls, "1 calls")
	must(r.try(Caller{Name: "other"}, "fx.echo", ""))

	cancel()
	equal(t, errors.Is(<-done, context.Canceled), true)
	equal(t, r.history()[1].Status, "cancelled")
	eventually(t, "the server is told", func() bool { return journalled(journal, "cancelled") == 1 })
	must(r.try(Caller{Name: "busy"}, "fx.echo", ""))
	equal(t, r.pid("fx"), pid)
}

func TestTimeouts(t *testing.T) {
	t.Parallel()
	r := ready(t, Options{Servers: map[string]ServerConfig{
		"short": {Command: mcpFixture(), CallTimeout: 50 * time.Millisecond},
		"long":  {Command: mcpFixture()},
	}})
	r.refuses("short.sleep", `{"ms":600000}`, errcode.Timeout)
	equal(t, r.last().Status, "failed")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	refused(t, errorOf(r.Call(ctx, Call{Tool: "long.sleep", Arguments: json.RawMessage(`{"ms":600000}`)})), errcode.Timeout)
}

func TestErrorsUnwrapToTheirCause(t *testing.T) {
	t.Parallel()
	r := ready(t, oneServer(t, fixture()))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	err := errorOf(r.Call(ctx, Call{Tool: "fx.sleep", Arguments: json.RawMessage(`{"ms":600000}`)}))
	refused(t, err, errcode.Timeout)
	equal(t, errors.Is(err, context.DeadlineExceeded), true)
	equal(t, errors.Unwrap(errorOf(r.try(Caller{}, "absent", ""))), nil)
}

func TestCallThatKillsItsServerIsNotRepeated(t *testing.T) {
	t.Parallel()
	r, journal := journalling(t, Limits{})
	r.refuses("fx.exit", `{"code":3}`, errcode.Upstream)
	eventually(t, "it is back", func() bool { return r.server("fx").Restarts == 1 })
	r.call("fx.echo", "")
	equal(t, journalled(journal, `"exit"`), 1)
}

func TestCloseInterruptsCalls(t *testing.T) {
	t.Parallel()
	r, journal := journalling(t, Limits{})
	began, inFunction := make(chan struct{}), make(chan error, 1)
	check(t, Register(r.Registry, Builtin{Name: "wait"}, func(ctx context.Context, _ struct{}) (string, error) {
		close(began)
		<-ctx.Done()
		return "", ctx.Err()
	}))
	go func() { inFunction <- errorOf(r.try(Caller{}, "wait", "")) }()
	<-began
	inServer := sleeping(t.Context(), r, journal, Caller{})

	check(t, r.Close())
	refused(t, <-inServer, errcode.ToolUnavailable, "while fx.sleep was running")
	refused(t, <-inFunction, errcode.ToolUnavailable, "while wait was running")
	for _, err := range []error{
		errorOf(r.try(Caller{}, "fx.echo", "")),
		errorOf(r.History(t.Context(), asAdmin, HistoryQuery{})),
		errorOf(r.ReadResource(t.Context(), asAdmin, "fx", "fixture://readme")),
		errorOf(r.PutServer(t.Context(), "late", encode(fixture()))),
		r.SetEnabled(t.Context(), "shell", new(true)),
		r.RestartServer(t.Context(), "fx"),
		Register(r.Registry, Builtin{Name: "late"}, greet),
	} {
		refused(t, err, errcode.ToolUnavailable, "shutting down")
	}
	history := start(t, Options{StateDir: r.opts.StateDir}).history()
	equal(t, []string{history[0].Status, history[1].Status}, []string{"interrupted", "interrupted"})
}

func TestStoreThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	tools := file(t, "tools.json", catalog(described("a", "First.")))
	r, journal := journalling(t, Limits{}, "-file", tools)
	r.awaitChanges(1)
	db := must(sql.Open("sqlite", filepath.Join(r.opts.StateDir, "toolrack.db")+"?_pragma=busy_timeout(30000)"))
	defer db.Close()
	tables := []string{"recent_calls", "settings", "changes"}
	for _, table := range tables {
		must(db.Exec(fmt.Sprintf("CREATE TRIGGER full_%s BEFORE INSERT ON %[1]s BEGIN SELECT RAISE(FAIL, 'the disk is full'); END", table)))
	}

	lacks(t, r.refuses("fx.a", "", errcode.StoreUnavailable).Message, "disk")
	equal(t, journalled(journal, "\n"), 0)
	refused(t, r.SetEnabled(t.Context(), "fx.a", new(false)), errcode.StoreUnavailable)
	write(t, tools, catalog(described("a", "Second.")))
	r.awaitTool("fx.a", func(tool *Tool) bool { return tool.Desc == "Second." && tool.Callable })

	for _, table := range tables {
		must(db.Exec("DROP TRIGGER full_" + table))
	}
	r.call("fx.a", "")
	equal(t, r.awaitChanges(2)[0].Type, "changed")
}

// Whatever happens around them, answered calls are in the history, and each ran once.
func TestEverythingAtOnce(t *testing.T) {
	t.Parallel()
	journal := filepath.Join(t.TempDir(), "journal")
	config := func(n int) object {
		return object{"profiles": object{"p": object{"include": []string{"fx.*"}}}, "mcpServers": object{
			"fx": with(with(fixture("-journal", journal), "idleTimeout", "5ms"), "env", object{"N": fmt.Sprint(n / 4)}),
		}}
	}
	opts := configured(t, config(0))
	r, ctx := ready(t, opts), t.Context()
	var workers sync.WaitGroup
	var answered sync.Map
	repeat := func(work func(n int)) {
		workers.Go(func() {
			for n := 0; r.life.Err() == nil; n++ {
				work(n)
				time.Sleep(time.Duration(n%8) * time.Millisecond)
			}
		})
	}
	enough := make(chan struct{}, 40)
	for worker := range 3 {
		repeat(func(n int) {
			text := fmt.Sprintf(`"%d-%d"`, worker, n)
			answer, err := r.try(Caller{Profile: "p"}, "fx.echo", `{"text":`+text+`}`)
			if _, coded := errors.AsType[*Error](err); err == nil {
				answered.Store(answer.ID, text)
				concurrent.Signal(enough).Raise()
			} else if !coded {
				t.Errorf("an error with no code: %v", err)
			}
		})
	}
	repeat(func(n int) { _ = r.SetEnabled(ctx, "fx.big", new(n%2 == 0)) })
	repeat(func(n int) { _ = Register(r.Registry, Builtin{Name: fmt.Sprint("f", n%20)}, greet) })
	repeat(func(int) { _ = r.RefreshServer(ctx, "fx") })
	repeat(func(int) { r.WatchCalls(asAdmin, func(Record) {})(); r.Snapshot().Tools(Query{Text: "echo"}) })
	for n := range 16 {
		write(t, opts.ConfigFiles[0], config(n))
		check(t, r.Reload())
		eventually(t, "calls are answered", func() bool { return len(enough) >= 2*n })
	}
	check(t, r.Close())
	workers.Wait()

	again := start(t, Options{StateDir: opts.StateDir})
	for id, text := range answered.Range {
		equal(t, must(again.Record(ctx, asAdmin, id.(int64))).Status, "ok")
		equal(t, journalled(journal, text.(string)), 1)
	}
}
