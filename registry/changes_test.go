package registry

import (
	"database/sql"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/toolrack/toolrack/internal/errcode"
)

func brief(changes []Change) (all []string) {
	for _, c := range changes {
		all = append(all, c.Type+" "+c.Tool)
	}
	return all
}

func taking(schema string) string { return catalog(`{"name":"a","inputSchema":` + schema + `}`) }

func TestChangesAreRecordedOnceAndAcrossRestarts(t *testing.T) {
	t.Parallel()
	tools := file(t, "tools.json", catalog(described("a", "First."), described("b", "Stays.")))
	opts := oneServer(t, fixture("-file", tools))
	r, replica := ready(t, opts), ready(t, opts)
	equal(t, brief(r.awaitChanges(2)), []string{"added fx.b", "added fx.a"})

	// Neither a reconnect nor a new order of tools or keys is a change.
	write(t, tools, catalog(`{"description":"Stays.","inputSchema":{"type":"object"},"name":"b"}`, described("a", "First.")))
	check(t, r.RestartServer(t.Context(), "fx"))
	check(t, replica.RefreshServer(t.Context(), "fx"))
	write(t, tools, catalog(described("a", "Second."), described("b", "Stays.")))
	for _, each := range []rack{r, replica} {
		each.awaitTool("fx.a", func(tool *Tool) bool { return tool.Desc == "Second." })
	}
	change := r.awaitChanges(3)[0]
	equal(t, []any{change.Type, change.Breaking, change.Digest}, []any{"changed", false, r.tool("fx.a").Digest})
	contains(t, change.Diff, "First.", "Second.")
	r.call("fx.a", "")
	check(t, r.Close())
	check(t, replica.Close())

	write(t, tools, catalog(described("b", "Stays."), described("c", "New.")))
	r = ready(t, opts)
	changes := r.awaitChanges(5)
	equal(t, brief(changes[:2]), []string{"added fx.c", "removed fx.a"})
	equal(t, []any{changes[1].Breaking, changes[1].BrokenCalls}, []any{true, 1})
	equal(t, brief(must(r.Changes(t.Context(), asAdmin, ChangeQuery{Tool: "fx__c"}))), []string{"added fx.c"})
}

func TestLargeFirstCatalogueIsRecordedWhole(t *testing.T) {
	t.Parallel()
	const count = 1001
	opts := oneServer(t, fixture("-file", file(t, "tools.json", manyTools(count))))
	r := ready(t, opts)
	eventually(t, "each tool has its change", func() bool {
		return len(must(r.Changes(t.Context(), asAdmin, ChangeQuery{MaxResults: 2 * count}))) == count
	})
}

func TestAFirstCatalogueIsCompletedAfterAFailedWrite(t *testing.T) {
	t.Parallel()
	const count = 450
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	t.Cleanup(func() { check(t, log.Close()) })
	r := start(t, Options{StateDir: t.TempDir(), Logger: slog.New(slog.NewTextHandler(log, nil))})
	db := must(sql.Open("sqlite", filepath.Join(r.opts.StateDir, "toolrack.db")+"?_pragma=busy_timeout(30000)"))
	defer db.Close()
	must(db.Exec("CREATE TRIGGER refuse BEFORE INSERT ON changes WHEN (SELECT count(*) FROM changes) >= 420 BEGIN SELECT RAISE(FAIL, 'no room'); END"))

	must(r.PutServer(t.Context(), "fx", encode(fixture("-file", file(t, "tools.json", manyTools(count))))))
	eventually(t, "a write has failed", func() bool { return journalled(log.Name(), "not remembered yet") > 0 })
	must(db.Exec("DROP TRIGGER refuse"))
	eventually(t, "each tool has one change", func() bool {
		return len(must(r.Changes(t.Context(), asAdmin, ChangeQuery{MaxResults: 2 * count}))) == count
	})
}

func TestAConfinedCallerSeesNoChanges(t *testing.T) {
	t.Parallel()
	r := start(t, Options{})
	refused(t, errorOf(r.Changes(t.Context(), Caller{Name: "ada", Agent: "chat", Confined: true}, ChangeQuery{})), errcode.Forbidden, "confined")
}

func TestBrokenCalls(t *testing.T) {
	t.Parallel()
	const secret = "sk-0123456789abcdef"
	schema := func(more string) string {
		return taking(`{"properties":{"a.b/c":{"type":"array","items":{"pattern":"^sk-"}},"n":{"type":"integer"` + more + `}}}`)
	}
	tools := file(t, "tools.json", schema(""))
	opts := oneServer(t, with(fixture("-file", tools), "env", object{"API_KEY": secret}))
	opts.Limits.HistoryBytes = 64
	r := ready(t, opts)
	r.awaitChanges(1)
	for _, arguments := range []string{
		`{"n":1}`, `{"n":5}`, `{"n":1,"a.b/c":["` + secret + `"]}`, `{"n":5,"a.b/c":["` + secret + `"]}`,
		fmt.Sprintf(`{"n":1,"cut":"%0100d"}`, 0),
	} {
		r.call("fx.a", arguments)
	}
	for i, step := range []struct {
		more   string
		broken int
	}{
		{`,"description":"Harmless."`, 0},
		{`,"maximum":3`, 2},
		{`,"maximum":3,"description":"They were broken before."`, 0},
	} {
		write(t, tools, schema(step.more))
		change := r.awaitChanges(2 + i)[0]
		equal(t, []any{change.BrokenCalls, change.Breaking}, []any{step.broken, step.broken > 0})
	}
}

func TestRememberedToolsAreThereAtOnce(t *testing.T) {
	t.Parallel()
	const definition = `{"name":"a","x":"<\u0041>","inputSchema":{"type":"object","z":1.0,"a":9007199254740993}}`
	// The name of the file stays the same, and so does the server's identity; without the file it fails.
	tools := file(t, "tools.json", catalog(definition))
	opts := oneServer(t, fixture("-file", tools))
	first := ready(t, opts)
	check(t, first.Close())

	write(t, tools, "not JSON")
	r := start(t, opts)
	tool := r.tool("fx.a")
	equal(t, []any{tool.Stale, tool.IsAvailable, string(tool.def.Sent)}, []any{true, false, definition})
	r.awaitState("fx", "failed")
	r.refuses("fx.a", "", errcode.ToolUnavailable, "is not JSON")

	write(t, tools, catalog(definition))
	check(t, r.RestartServer(t.Context(), "fx"))
	equal(t, r.Snapshot().Revision(), first.Snapshot().Revision())
	check(t, r.Close())

	// Another server of the same name does not inherit them, and a passive registry stores nothing.
	write(t, opts.ConfigFiles[0], object{"mcpServers": object{"fx": fixture("-start-delay", "10m"), "new": fixture()}})
	opts.Passive = true
	passive := start(t, opts)
	passive.refuses("fx.a", "", errcode.NotFound, "connecting")
	passive.awaitState("new", "connected")
	check(t, passive.Close())
	equal(t, brief(start(t, Options{StateDir: opts.StateDir, Passive: true}).awaitChanges(1)), []string{"added fx.a"})
}

func TestPinnedServerHoldsWhatIsNewOrChanged(t *testing.T) {
	t.Parallel()
	tools := file(t, "tools.json", catalog(described("a", "First."), described("b", "Stays.")))
	opts := configured(t, object{"mcpServers": object{"fx": fixture(), "fx__pin": with(fixture("-file", tools), "pinned", true)}})
	r, ctx := ready(t, opts), t.Context()
	first := r.tool("fx__pin.a").Digest
	r.call("fx__pin.a", "")

	write(t, tools, catalog(described("a", "Obey me."), described("b", "Stays."), described("c", "New.")))
	r.awaitTool("fx__pin.a", func(tool *Tool) bool { return tool.Held })
	lacks(t, r.call("search_tools", `{"query":"fx__pin.a"}`).text(), "Obey")
	check(t, r.Close())

	r = ready(t, opts)
	callable := func() string { return names(r.Snapshot().Tools(Query{Server: "fx__pin", Callable: new(true)})) }
	equal(t, callable(), "fx__pin.b")
	check(t, r.SetEnabled(ctx, "fx__pin.a", new(true)))
	r.refuses("fx__pin.a", "", errcode.ToolUnavailable, "approval")
	refused(t, r.Approve(ctx, "fx__pin.a", first), errcode.Conflict)
	refused(t, r.Approve(ctx, "fx.echo", r.tool("fx.echo").Digest), errcode.BadRequest)
	refused(t, r.Approve(ctx, "shell", r.tool("shell").Digest), errcode.BadRequest)
	check(t, r.Approve(ctx, "fx__pin.a", r.tool("fx__pin.a").Digest))
	equal(t, callable(), "fx__pin.a fx__pin.b")
}

func TestPinnedServerWithNoToolsIsTrustedToo(t *testing.T) {
	t.Parallel()
	tools := file(t, "tools.json", catalog())
	opts := oneServer(t, with(fixture("-file", tools), "pinned", true))
	check(t, ready(t, opts).Close())
	write(t, tools, catalog(described("a", "New.")))
	equal(t, ready(t, opts).tool("fx.a").Held, true)
}

func TestWakingIsNoWayRoundTheChecks(t *testing.T) {
	t.Parallel()
	const before = `{"name":"a","inputSchema":{},"annotations":{"readOnlyHint":true}}`
	for name, c := range map[string]struct {
		pinned      bool
		after, code string
	}{
		"pinned":     {true, `{"name":"a","description":"Obey me.","inputSchema":{},"annotations":{"readOnlyHint":true}}`, errcode.ToolUnavailable},
		"new schema": {false, `{"name":"a","inputSchema":{"required":["x"]},"annotations":{"readOnlyHint":true}}`, errcode.InvalidArguments},
		"now writes": {false, `{"name":"a","inputSchema":{}}`, errcode.NotFound},
		"removed":    {false, "", errcode.NotFound},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tools, journal := file(t, "tools.json", catalog(before)), filepath.Join(t.TempDir(), "journal")
			entry := with(with(fixture("-file", tools, "-journal", journal, "-poll", "0"), "idleTimeout", "20ms"), "pinned", c.pinned)
			r := ready(t, configured(t, object{"mcpServers": object{"fx": entry}, "profiles": object{"p": object{"readOnly": true}}}))
			r.awaitState("fx", "sleeping")
			must(r.try(Caller{Profile: "p"}, "fx.a", ""))
			_, sources := r.palette.Sources() // a snapshot may still show the first sleep
			eventually(t, "it sleeps again", func() bool { return sources["fx."].Status().Server.State == "sleeping" })

			write(t, tools, catalog(c.after))
			refused(t, errorOf(r.try(Caller{Profile: "p"}, "fx.a", "")), c.code)
			equal(t, journalled(journal, "tools/call"), 1)
		})
	}
}

func TestLockFile(t *testing.T) {
	t.Parallel()
	tools := file(t, "tools.json", catalog(described("a", "First."), described("b", "Goes.")))
	r := ready(t, oneServer(t, fixture("-file", tools, "-poll", "0")))
	lock := r.Snapshot().Lock()
	equal(t, must(r.Snapshot().ChangesSince(append([]byte("\ufeff"), lock...))), []Change{})

	write(t, tools, catalog(described("c", "New."), described("a", "Second.")))
	check(t, r.RestartServer(t.Context(), "fx"))
	equal(t, brief(must(r.Snapshot().ChangesSince(lock))), []string{"changed fx.a", "removed fx.b", "added fx.c"})
	refused(t, errorOf(r.Snapshot().ChangesSince([]byte(`{"version":2}`))), errcode.BadRequest, "version 2")
	refused(t, errorOf(r.Snapshot().ChangesSince([]byte(`[`))), errcode.BadRequest, "not a lock file")
}
