package registry

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/internal/private"
)

func (r rack) agent(name, id string) Caller {
	caller := Caller{Name: name, Agent: id}
	must(r.PutAgent(r.t.Context(), caller, AgentSpec{}))
	return caller
}

func (r rack) env(caller Caller) gjson.Result {
	r.t.Helper()
	answer, err := r.try(caller, "fx.env", "")
	check(r.t, err)
	return answer.get("structuredContent")
}

func (r rack) owners() (owners []string) {
	for _, c := range must(r.Connections("fx")) {
		owners = append(owners, c.Caller+"/"+c.Agent)
	}
	return owners
}

func TestEachAgentHasItsOwnProcess(t *testing.T) {
	t.Parallel()
	entry := with(with(fixture(), "connection", "per-agent"), "env", object{"WHO": "${toolrack:caller}/${toolrack:agent}"})
	r := ready(t, oneServer(t, entry))
	r.awaitState("fx", "sleeping")
	equal(t, r.tool("fx.env").Callable, true)

	a, b := r.agent("ada l/", "a"), r.agent("ada l/", "b:1")
	first := r.env(a)
	equal(t, []string{first.Get("env.WHO").Str, r.env(b).Get("env.WHO").Str, r.env(Caller{}).Get("env.WHO").Str}, []string{"ada%20l%2F/a", "ada%20l%2F/b%3A1", "local/"})
	equal(t, r.env(a).Get("pid").Int(), first.Get("pid").Int())
	equal(t, r.owners(), []string{"ada l//a", "ada l//b:1", "local/"})
	refused(t, errorOf(r.try(Caller{Name: ".."}, "fx.env", "")), "forbidden", "only dots")

	refused(t, errorOf(r.try(b, "fx.exit", `{"code":1}`)), "upstream_error")
	equal(t, r.env(a).Get("pid").Int(), first.Get("pid").Int())
	equal(t, r.server("fx").State, "sleeping")

	check(t, r.EndAgent(t.Context(), b))
	eventually(t, "the ended agent's connection is closed", func() bool { return len(r.owners()) == 2 })
	refused(t, r.CloseConnections(t.Context(), "fx", "", ""), "bad_request")
	check(t, r.CloseConnections(t.Context(), "fx", "", "a"))
	equal(t, r.owners(), []string{"local/"})
}

func TestConnectionsAreCapped(t *testing.T) {
	t.Parallel()
	r := ready(t, oneServer(t, with(with(fixture(), "connection", "per-caller"), "maxConnections", 1)))
	equal(t, r.env(r.agent("ada", "a")).Get("pid").Int(), r.env(r.agent("ada", "b")).Get("pid").Int())
	r.env(Caller{Name: "bob"})
	equal(t, r.owners(), []string{"bob/"})

	ctx, cancel := context.WithCancel(t.Context())
	running, ended := make(chan struct{}, 10_000), make(chan error)
	go func() {
		ended <- errorOf(r.Call(ctx, Call{
			Tool: "fx.sleep", Arguments: json.RawMessage(`{"ms":600000,"steps":6000}`), Caller: Caller{Name: "bob"}, Progress: func(Progress) { running <- struct{}{} },
		}))
	}()
	<-running
	equal(t, refused(t, errorOf(r.try(Caller{Name: "ada"}, "fx.env", "")), "too_many_calls", "maxConnections").Ran, "no")
	cancel()
	<-ended
}

func TestAnOwnersOwnListIsItsAlone(t *testing.T) {
	t.Parallel()
	path := file(t, "tools.json", catalog(described("old", "Old.")))
	r := ready(t, oneServer(t, with(with(fixture("-file", path), "connection", "per-caller"), "pinned", true)))
	r.awaitState("fx", "sleeping")
	ada := Caller{Name: "ada"}
	must(r.try(ada, "fx.old", ""))
	write(t, path, catalog(described("old", "Old."), described("new", "New.")))
	eventually(t, "ada has the new tool", func() bool { return errorOf(r.Tool(t.Context(), ada, "fx.new")) == nil })
	refused(t, errorOf(r.Tool(t.Context(), Caller{Name: "bob"}, "fx.new")), "not_found")

	refused(t, errorOf(r.try(ada, "fx.new", "")), "tool_unavailable", "held")
	check(t, r.Approve(t.Context(), "fx.new", must(r.Tool(t.Context(), ada, "fx.new")).Digest))
	must(r.try(ada, "fx.new", ""))
}

func TestAClientsFolderIsItsServersToo(t *testing.T) {
	t.Parallel()
	folder := must(filepath.EvalSymlinks(t.TempDir()))
	r := ready(t, oneServer(t, with(fixture(), "connection", "per-agent")))
	defer must(private.Of(r.Registry).ConnectClient(t.Context(), chat, AgentSpec{}, private.Client{Capabilities: json.RawMessage(`{}`), Folder: folder}))()
	equal(t, r.env(chat).Get("cwd").Str, folder)

	check(t, os.Remove(folder))
	check(t, r.CloseConnections(t.Context(), "fx", chat.Name, chat.Agent))
	refused(t, errorOf(r.try(chat, "fx.env", "")), "tool_unavailable", "does not exist")
	eventually(t, "explain knows", func() bool { return r.explain("fx.env", time.Time{}) == "server_down" })
	equal(t, r.tool("fx.env").Callable, true)
}

func TestOwnerVariablesAreRefusedElsewhere(t *testing.T) {
	t.Parallel()
	const caller = "${toolrack:caller}"
	own := func(entry object) object { return with(entry, "connection", "per-caller") }
	r := ready(t, configured(t, object{"mcpServers": object{
		"shared":  with(fixture(), "env", object{"A": caller}),
		"args":    own(fixture(caller)),
		"url":     own(object{"url": "http://127.0.0.1:1/" + caller}),
		"through": own(with(fixture(), "env", object{"A": caller, "B": "${A}"})),
		"other":   with(with(fixture(), "connection", object{"host": "db"}), "roots", true),
	}}))
	for name, problem := range map[string]string{"shared": "per-caller or per-agent", "args": "only in", "url": "only in", "through": "no other value"} {
		contains(t, r.server(name).Diagnosis.Message, problem)
	}
	equal(t, r.server("other").State, "connected")
	contains(t, r.server("other").Warnings[0], `"connection" is ignored`)
}
