package registry

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/internal/corpus"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry/internal/definition"
	"github.com/toolrack/toolrack/registry/internal/palette"
)

func TestOpenRefuses(t *testing.T) {
	t.Parallel()
	for want, opts := range map[string]Options{
		"absent.json":    {ConfigFiles: []string{filepath.Join(t.TempDir(), "absent.json")}},
		"broken.json:1:": {ConfigFiles: []string{file(t, "broken.json", "{]")}},
		"state folder":   {StateDir: filepath.Join(file(t, "plain", ""), "state")},
		"needs 32":       {StoreKey: []byte("short")},
		"negative":       {Limits: Limits{HistoryBytes: -1}},
		"more than 1000": {Limits: Limits{JSONDepth: 1001}},
	} {
		contains(t, fmt.Sprint(errorOf(Open(t.Context(), opts))), want)
	}
}

func TestZeroOptionsKeepNothing(t *testing.T) {
	t.Parallel()
	r := start(t, Options{})
	equal(t, names(r.Snapshot().Tools(Query{Callable: new(true)})), "inspect_tool_calls inspect_usage_stats search_tools")
	check(t, r.Close())
	equal(t, errors.Is(errorOf(os.Stat(r.opts.StateDir)), os.ErrNotExist), true)
}

func TestOptionsMayBeReusedAfterOpen(t *testing.T) {
	t.Parallel()
	local := ServerConfig{Command: "local", Args: []string{"first"}, Env: map[string]string{"A": "first"}}
	remote := ServerConfig{URL: "http://127.0.0.1/mcp", Headers: map[string]string{"A": "first"}}
	opts := must(Options{Servers: map[string]ServerConfig{"local": local, "remote": remote}}.withDefaults())
	before := opts.programServers()
	local.Args[0], local.Env["A"], remote.Headers["A"] = "second", "second", "second"
	for i, server := range opts.programServers() {
		equal(t, server.EntryHash, before[i].EntryHash)
	}
}

func TestNobodyWaitsForASlowServer(t *testing.T) {
	t.Parallel()
	r := start(t, configured(t, object{"mcpServers": object{"slow": fixture("-start-delay", "10m"), "fx": fixture()}}))
	r.awaitState("fx", "connected")
	r.call("fx.echo", "")
	equal(t, r.Snapshot().Ready(), false)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	equal(t, errorOf(r.WaitReady(ended)), context.Canceled)
	check(t, r.Close())
	refused(t, errorOf(r.WaitReady(t.Context())), errcode.ToolUnavailable)
}

func TestCorpusComesThroughUnchanged(t *testing.T) {
	t.Parallel()
	captures, servers := corpus.ServerFiles(t), object{}
	for i, capture := range captures {
		servers[fmt.Sprint("s", i)] = fixture("-file", capture, "-poll", "0")
	}
	r, count := ready(t, configured(t, object{"mcpServers": servers})), 0
	for i, capture := range captures {
		for _, sent := range gjson.GetBytes(must(os.ReadFile(capture)), "tools|@ugly").Array() {
			tool := r.tool(fmt.Sprint("s", i, ".", sent.Get("name").Str))
			equal(t, []string{string(tool.InputSchema), string(tool.OutputSchema), string(tool.Annotations), tool.Instructions},
				[]string{sent.Get("inputSchema").Raw, sent.Get("outputSchema").Raw, sent.Get("annotations").Raw, sent.Get("description").Str})
			count++
		}
	}
	equal(t, count, len(corpus.Tools(t)))
	equal(t, len(r.Snapshot().Tools(Query{IsMCP: new(true), Callable: new(true)})), count)
}

func parsedTool(sent string) *Tool {
	return publicTool(&palette.Tool{Def: definition.ParseTool("s", []byte(sent))})
}

func TestHints(t *testing.T) {
	t.Parallel()
	for annotations, want := range map[string]string{
		`null`:                                         "[null,null]",
		`{"title":"T"}`:                                "[null,null]",
		`{"readOnlyHint":"true"}`:                      "[null,null]",
		`{"readOnlyHint":true}`:                        "[true,false]",
		`{"readOnlyHint":false}`:                       "[false,true]",
		`{"openWorldHint":false}`:                      "[false,true]",
		`{"destructiveHint":false}`:                    "[false,false]",
		`{"readOnlyHint":true,"destructiveHint":true}`: "[true,false]",
	} {
		tool := parsedTool(`{"name":"a","annotations":` + annotations + `}`)
		equal(t, annotations+gjson.GetBytes(tool.JSON(), "[read_only,destructive]").Raw, annotations+want)
	}
}

func TestToolFields(t *testing.T) {
	t.Parallel()
	fields := func(sent string) string {
		tool := parsedTool(sent)
		return gjson.GetBytes(tool.JSON(), "[name,desc,instructions,block_types,parameters,title,alias]").Raw
	}
	equal(t, fields(`{"name":"a","description":7}`), `["s.a","","",["s.a"],[],"","s__a"]`)
	equal(t, fields(`{"name":"a","annotations":{"title":"T"}}`), `["s.a","T","",["s.a"],[],"T","s__a"]`)
	equal(t, fields(`{"name":"a","description":"\n<One> \r\nTwo"}`), `["s.a","<One>","\n<One> \r\nTwo",["s.a"],[],"","s__a"]`)
}

func TestQueries(t *testing.T) {
	t.Parallel()
	tools := file(t, "tools.json", catalog(described("send_payment", "Pay someone."), described("list_cards", "List cards for a payment.")))
	r := ready(t, configured(t, object{
		"mcpServers": object{"a": fixture("-file", tools), "a-b": fixture("-file", tools)},
		"kinds":      object{"a.list_cards": "action"},
		"tools":      object{"lint": object{"desc": "Lint.", "blockTypes": []string{"ruff"}}},
	}))
	s := r.Snapshot()
	for want, q := range map[string]Query{
		"a-b.list_cards a-b.send_payment a.list_cards a.send_payment": {IsMCP: new(true)},
		"a.send_payment a.list_cards":                                 {Text: "paymnet", Server: "a"},
		"a.list_cards a.send_payment":                                 {Kind: "action", Server: "a"},
		"a-b.send_payment":                                            {Kind: "action", Server: "a-b"},
		"lint":                                                        {BlockType: "ruff", IsAvailable: new(true), Callable: new(false)},
		"shell a.list_cards":                                          {Names: []string{"a__list_cards", "shell", "absent"}},
		"":                                                            {Names: []string{"absent"}},
	} {
		equal(t, names(s.Tools(q)), want)
	}
	r.refuses("lint", "", errcode.NotCallable)
	body := must(Format("anthropic", s.Tools(Query{Server: "a"})))
	equal(t, gjson.GetBytes(body, "tools.#.name").Raw, `["a__list_cards","a__send_payment"]`)
	refused(t, errorOf(Format("morse", nil)), errcode.BadRequest, "openai")
}

func TestSnapshotsAreImmutableAndComparable(t *testing.T) {
	t.Parallel()
	tools := file(t, "tools.json", catalog(described("a", "First."), described("b", "Goes."), described("c", "Stays.")))
	r := ready(t, oneServer(t, fixture("-file", tools)))
	older := r.Snapshot()
	check(t, r.SetEnabled(t.Context(), "shell", new(true)))
	<-older.Superseded()

	write(t, tools, catalog(described("a", "Second."), described("c", "Stays."), described("d", "Quokka.")))
	r.awaitTool("fx.d", func(*Tool) bool { return true })
	equal(t, fmt.Sprint(r.Snapshot().Diff(older)), "[fx.d] [shell fx.a] [fx.b]")
	equal(t, names(r.Snapshot().Tools(Query{Text: "quokka"})), "fx.d")
	equal(t, []any{must(older.Tool("fx.a")).Desc, must(older.Tool("fx.c")) == r.tool("fx.c")}, []any{"First.", true})
}

func TestFileToolsKeepOffStateAndConfig(t *testing.T) {
	t.Parallel()
	workspace := t.TempDir()
	in := func(name string) string { return filepath.Join(workspace, name) }
	for _, name := range []string{"notes.txt", "file.env", "stored.env"} {
		write(t, in(name), "A=1")
	}
	config := write(t, in("toolrack.json"), object{"mcpServers": object{"fx": with(fixture(), "envFile", in("file.env"))}})
	r := start(t, Options{Workspace: workspace, StateDir: in("state"), ConfigFiles: []string{config}})
	must(r.PutServer(t.Context(), "stored", encode(with(fixture(), "envFile", in("stored.env")))))

	contains(t, r.call("read", `{"path":"notes.txt"}`).text(), "A=1")
	for _, path := range []string{"toolrack.json", "file.env", "stored.env", "state/store.key"} {
		equal(t, fmt.Sprint(path, r.call("read", `{"path":"`+path+`"}`).IsError), path+"true")
	}
}

func TestRevocationReachesARunningRegistry(t *testing.T) {
	t.Parallel()
	opts, ctx := Options{StateDir: t.TempDir()}, t.Context()
	r, grants := start(t, opts), must(OpenGrants(ctx, opts))
	defer grants.Close()
	check(t, grants.Add(ctx, Grant{ID: "one", Name: "ada", IssuedAt: time.Now(), ExpiresAt: time.Now().AddDate(0, 0, 1)}))
	equal(t, []bool{must(grants.Revoke(ctx, "one")), must(grants.Revoke(ctx, "two"))}, []bool{true, false})
	eventually(t, "both are revoked", func() bool { return r.Snapshot().Revoked("one") && r.Snapshot().Revoked("two") })
	equal(t, r.Snapshot().Revoked("three"), false)
	equal(t, must(grants.List(ctx))[0].Revoked, true)
}

func TestStateKeyIsMadeOnce(t *testing.T) {
	t.Parallel()
	dir, keys := filepath.Join(t.TempDir(), "state"), make(chan []byte)
	for range 4 {
		go func() { keys <- must(StateKey(dir, "key")) }()
	}
	first := <-keys
	equal(t, [][]byte{<-keys, <-keys, <-keys}, [][]byte{first, first, first})
	write(t, filepath.Join(dir, "key"), "short")
	contains(t, fmt.Sprint(errorOf(StateKey(dir, "key"))), "5 bytes")
}
