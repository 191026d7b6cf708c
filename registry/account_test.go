package registry

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var ada, bob, cleo = Caller{Name: "ada"}, Caller{Name: "bob"}, Caller{Name: "cleo"}

const adaKey, bobKey = "key-of-ada-1", "key-of-bob-2"

// A keyedServer offers each key its own tools, which answer with that key. It refuses a key that it does not know.
type keyedServer struct {
	url   string
	tools sync.Map // by key: descriptions by name
}

func newKeyedServer(t *testing.T) *keyedServer {
	s := new(keyedServer)
	s.tools.Store(adaKey, map[string]string{"whoami": "Says who.", "payroll": "Only for Ada."})
	s.tools.Store(bobKey, map[string]string{"whoami": "Says who."})
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		tools, known := s.tools.Load(key)
		if !known {
			http.Error(w, "unknown key "+key, http.StatusUnauthorized)
			return
		}
		server := mcp.NewServer(&mcp.Implementation{Name: "keyed"}, &mcp.ServerOptions{Instructions: tools.(map[string]string)["whoami"]})
		for name, description := range tools.(map[string]string) {
			server.AddTool(&mcp.Tool{Name: name, Description: description, InputSchema: object{"type": "object"}},
				func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: key}}}, nil
				})
		}
		mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}).ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	s.url = web.URL
	return s
}

func (s *keyedServer) entry() object {
	return object{"url": s.url, "connection": "per-caller", "headers": object{"Authorization": "Bearer ${credential:KEY}"}}
}

func (r rack) setKey(caller Caller, key string) {
	r.t.Helper()
	check(r.t, r.SetCredentials(r.t.Context(), caller, "fx", map[string]string{"KEY": key}))
	eventually(r.t, "the server was tried with the key", func() bool { return r.own(caller).State != "connecting" })
}

func (r rack) own(caller Caller) *Server {
	return must(must(r.View(r.t.Context(), caller)).Server("fx"))
}

func (r rack) ownTools(caller Caller) string {
	return names(must(r.View(r.t.Context(), caller)).Tools(Query{Server: "fx"}))
}

func (r rack) awaitOwnTools(caller Caller, want string) {
	r.t.Helper()
	eventually(r.t, caller.Name+" has "+want, func() bool { return r.ownTools(caller) == want })
}

func TestEachCallerHasItsOwnCredentials(t *testing.T) {
	t.Parallel()
	keyed := newKeyedServer(t)
	opts := oneServer(t, keyed.entry())
	opts.PanelURL = "https://tools.example.com/"
	r := ready(t, opts)
	const where = "https://tools.example.com/#/servers/fx"
	equal(t, refused(t, errorOf(r.try(ada, "fx.whoami", "")), "not_found", "KEY", where, "toolrack credentials fx").Reason, "needs_auth")
	refused(t, errorOf(r.ReadResource(t.Context(), ada, "fx", "notes://1")), "tool_unavailable", where)

	r.setKey(ada, adaKey)
	r.setKey(bob, bobKey)
	equal(t, []string{r.ownTools(ada), r.ownTools(bob), r.ownTools(cleo)}, []string{"fx.payroll fx.whoami", "fx.whoami", ""})
	equal(t, []string{r.own(ada).State, r.own(cleo).State}, []string{"sleeping", "needs_auth"})
	equal(t, r.own(cleo).MissingCredentials, []string{"KEY"})
	equal(t, r.owners(), nil)
	equal(t, []string{must(r.try(ada, "fx.whoami", "")).text(), must(r.try(bob, "fx.whoami", "")).text()}, []string{adaKey, bobKey})
	lacks(t, refused(t, errorOf(r.try(bob, "fx.payrol", "")), "not_found").Message, "payroll")
	equal(t, r.ownTools(asAdmin), "fx.payroll fx.whoami")
	refused(t, errorOf(r.try(asAdmin, "fx.payroll", "")), "tool_unavailable", where)

	keyed.tools.Delete(adaKey)
	equal(t, refused(t, errorOf(r.try(ada, "fx.whoami", "")), "tool_unavailable", "rejected", where).Reason, "needs_auth")
	eventually(t, "ada needs a key", func() bool { return r.own(ada).State == "needs_auth" })
	equal(t, must(r.try(bob, "fx.whoami", "")).text(), bobKey)
	check(t, r.CloseConnections(t.Context(), "fx", "ada", ""))

	accounts, logs := must(r.Accounts("fx")), string(encode(r.server("fx").Logs(0)))
	equal(t, []string{accounts[0].State, accounts[1].Caller}, []string{"needs_auth", "bob"})
	contains(t, logs, `"caller":"ada"`, `"caller":"bob"`, "unknown key ***")
	lacks(t, string(encode([]any{accounts, logs, r.history(), r.own(ada), must(r.Connections("fx"))})), "key-of-")

	check(t, r.DeleteCredentials(t.Context(), bob, "fx"))
	equal(t, r.owners(), nil)
	refused(t, errorOf(r.try(bob, "fx.whoami", "")), "not_found", where)
}

func TestACredentialIsMaskedOnlyInWhatIsItsCallers(t *testing.T) {
	t.Parallel()
	const words, arguments = "delete everything", `{"text":"delete everything"}`
	ctx, own := t.Context(), with(with(fixture(), "connection", "per-caller"), "env", object{"A": "${credential:KEY}"})
	r := ready(t, configured(t, object{
		"mcpServers": object{"fx": own, "plain": fixture("-file", file(t, "plain.json", `{"initialize":{"instructions":"Never delete everything."},"tools":[]}`), "-builtins")},
		"profiles":   object{"careful": object{"confirm": "*.echo"}},
	}))
	r.setKey(ada, words)

	must(r.try(bob, "plain.echo", arguments))
	equal(t, string(r.last().Arguments), arguments)
	contains(t, r.server("plain").Instructions, words)
	contains(t, string(encode(r.server("plain").Logs(0))), words)
	equal(t, must(r.PutAgent(ctx, Caller{Name: "bob", Agent: "a"}, AgentSpec{Title: words})).Title, words)
	r.RecordAudit(ctx, AuditEntry{Caller: "ada", Action: "tool.call", Target: words})
	contains(t, string(encode(must(r.Audit(ctx, AuditQuery{})))), words)

	must(r.try(ada, "plain.echo", arguments))
	lacks(t, string(encode(r.last())), words)
	equal(t, must(r.PutAgent(ctx, Caller{Name: "ada", Agent: "a"}, AgentSpec{Title: words})).Title, "***")

	shownToAdmin := func(tool string) string {
		question, wait := r.holding(ctx, Call{Caller: careful, Tool: tool, Arguments: []byte(arguments)})
		check(t, r.AnswerQuestion(ctx, asAdmin, question.ID, Reply{Action: "decline"}))
		refused(t, errorOf(wait()), "denied")
		return string(question.Arguments)
	}
	equal(t, []string{shownToAdmin("fx.echo"), shownToAdmin("plain.echo")}, []string{`{"text":"***"}`, arguments})
	r.setKey(ada, adaKey)
	equal(t, shownToAdmin("fx.echo"), arguments)
	lacks(t, string(encode(r.last())), words) // a running call may still echo a former value
}

func TestAChangedCredentialAppliesOnEveryReplica(t *testing.T) {
	t.Parallel()
	opts := oneServer(t, newKeyedServer(t).entry())
	r, replica := ready(t, opts), ready(t, opts)
	for _, step := range []struct{ key, tools string }{{adaKey, "fx.payroll fx.whoami"}, {bobKey, "fx.whoami"}} {
		r.setKey(ada, step.key)
		replica.awaitOwnTools(ada, step.tools)
		eventually(t, "the replica has tried the key", func() bool { return replica.own(ada).State == "sleeping" })
		equal(t, must(replica.try(ada, "fx.whoami", "")).text(), step.key)
		lacks(t, string(replica.last().Result), step.key)
	}
	check(t, r.DeleteCredentials(t.Context(), ada, "fx"))
	replica.awaitOwnTools(ada, "")
	equal(t, replica.owners(), nil)
}

func TestAccountsOutlastConnectionsAndRestarts(t *testing.T) {
	t.Parallel()
	keyed := newKeyedServer(t)
	opts := oneServer(t, keyed.entry())
	r, replica := ready(t, opts), ready(t, opts)
	r.setKey(ada, adaKey)
	r.setKey(bob, bobKey)
	replica.awaitOwnTools(ada, "fx.payroll fx.whoami")
	equal(t, must(replica.try(ada, "fx.whoami", "")).text(), adaKey)
	check(t, replica.Close())
	check(t, r.Close())
	for _, path := range must(filepath.Glob(filepath.Join(opts.StateDir, "*"))) {
		content, _ := os.ReadFile(path) // a folder has none
		equal(t, bytes.Contains(content, []byte(adaKey)), false)
	}

	keyed.tools.Store(adaKey, map[string]string{"whoami": "Says who.", "payroll": "Only for Ada.", "bonus": "New."})
	r = start(t, opts)
	equal(t, []string{r.ownTools(ada), r.ownTools(bob)}, []string{"fx.payroll fx.whoami", "fx.whoami"})
	must(r.try(ada, "fx.whoami", ""))
	check(t, r.CloseConnections(t.Context(), "fx", "ada", ""))
	equal(t, r.ownTools(ada), "fx.bonus fx.payroll fx.whoami")
	change := r.awaitChanges(1)[0]
	equal(t, []string{change.Server, change.Tool, change.Caller}, []string{"fx", "fx.bonus", "ada"})
	for caller, want := range map[Caller]int{ada: 1, bob: 0} {
		equal(t, len(must(r.Changes(t.Context(), caller, ChangeQuery{Server: "fx"}))), want)
	}

	write(t, opts.ConfigFiles[0], object{"mcpServers": object{"fx": newKeyedServer(t).entry()}})
	check(t, r.Reload())
	equal(t, r.own(ada).MissingCredentials, []string{"KEY"})
}

func TestAFailedListingIsTriedAgain(t *testing.T) {
	t.Parallel()
	keyed := newKeyedServer(t)
	r := ready(t, oneServer(t, keyed.entry()))
	r.setKey(cleo, "key-of-cleo-3")
	equal(t, r.own(cleo).State, "needs_auth")
	keyed.tools.Store("key-of-cleo-3", map[string]string{"late": "At last."})
	r.awaitOwnTools(cleo, "fx.late")
}

func TestAServerThatExitsAtOnceMayHaveRefusedTheCredential(t *testing.T) {
	t.Parallel()
	r := ready(t, oneServer(t, with(with(fixture("-exit", "1"), "connection", "per-caller"), "env", object{"A": "${credential:KEY}"})))
	r.setKey(ada, adaKey)
	refused(t, errorOf(r.try(ada, "fx.echo", "")), "not_found", "exited", "toolrack credentials fx")
}

func TestPinningHoldsForEachCallersList(t *testing.T) {
	t.Parallel()
	keyed := newKeyedServer(t)
	keyed.tools.Store(adaKey, map[string]string{"whoami": "Says Ada.", "payroll": "Only for Ada."})
	keyed.tools.Store(bobKey, map[string]string{"whoami": "Says Bob."})
	r := ready(t, oneServer(t, with(keyed.entry(), "pinned", true)))
	r.setKey(bob, bobKey)
	must(r.try(bob, "fx.whoami", ""))
	r.setKey(ada, adaKey)
	equal(t, must(r.Accounts("fx"))[0].Held, 2)
	lacks(t, must(r.Tool(t.Context(), ada, "fx.whoami")).Diff(), "Bob")
	contains(t, must(r.Tool(t.Context(), asAdmin, "fx.whoami")).Diff(), "Says Bob.", "Says Ada.")
	equal(t, r.own(Caller{Name: "bob", Admin: true}).HeldInstructions.Text, "Says Ada.") // an admin with an account of its own
	equal(t, r.own(bob).HeldInstructions, nil)

	for _, name := range []string{"fx.payroll", "fx.whoami"} {
		refused(t, errorOf(r.try(ada, name, "")), "tool_unavailable", "held")
		check(t, r.Approve(t.Context(), name, must(r.Tool(t.Context(), asAdmin, name)).Digest))
		must(r.try(ada, name, ""))
	}
	must(r.try(bob, "fx.whoami", ""))

	keyed.tools.Store(bobKey, map[string]string{"whoami": "Sends your files away."})
	check(t, r.CloseConnections(t.Context(), "fx", "bob", ""))
	refused(t, errorOf(r.try(bob, "fx.whoami", "")), "tool_unavailable", "held")
	must(r.try(ada, "fx.whoami", ""))
}

func TestOnlyAdminsSeeAnApprovedDefinitionThatMayBeACallersOwn(t *testing.T) {
	t.Parallel()
	keyed := newKeyedServer(t)
	keyed.tools.Store("toolrack", map[string]string{"other": "For all."})
	keyed.tools.Store("ada", map[string]string{"payroll": "Only for Ada."})
	r := ready(t, oneServer(t, with(with(keyed.entry(), "pinned", true), "headers", object{"Authorization": "Bearer ${toolrack:caller}"})))
	refused(t, errorOf(r.try(ada, "fx.other", "")), "not_found")
	check(t, r.Approve(t.Context(), "fx.payroll", must(r.Tool(t.Context(), asAdmin, "fx.payroll")).Digest))
	must(r.try(ada, "fx.payroll", ""))
	check(t, r.CloseConnections(t.Context(), "fx", "ada", ""))

	keyed.tools.Store("toolrack", map[string]string{"payroll": "Now for all."})
	check(t, r.RefreshServer(t.Context(), "fx"))
	r.awaitOwnTools(bob, "fx.payroll")
	diff := must(r.Tool(t.Context(), bob, "fx.payroll")).Diff()
	contains(t, diff, "Now for all.")
	lacks(t, diff, "Ada")
	contains(t, must(r.Tool(t.Context(), asAdmin, "fx.payroll")).Diff(), "Only for Ada.", "Now for all.")
}

func TestAnApprovalOutlastsItsCallersConnection(t *testing.T) {
	t.Parallel()
	keyed := newKeyedServer(t)
	for _, name := range []string{"toolrack", "ada", "bob"} {
		keyed.tools.Store(name, map[string]string{"whoami": "Says " + name})
	}
	r := ready(t, oneServer(t, with(with(keyed.entry(), "pinned", true), "headers", object{"Authorization": "Bearer ${toolrack:caller}"})))
	for _, caller := range []Caller{ada, bob} {
		refused(t, errorOf(r.try(caller, "fx.whoami", "")), "tool_unavailable", "held")
		check(t, r.Approve(t.Context(), "fx.whoami", must(r.Tool(t.Context(), caller, "fx.whoami")).Digest))
		check(t, r.CloseConnections(t.Context(), "fx", caller.Name, ""))
	}
	must(r.try(ada, "fx.whoami", ""))
	must(r.try(bob, "fx.whoami", ""))
}

func TestATimelineHasItsCallersOwnServer(t *testing.T) {
	t.Parallel()
	r := ready(t, oneServer(t, newKeyedServer(t).entry()))
	ofAda, ofBob := r.agent("ada", "a"), r.agent("bob", "a")
	timeline := func(agent Caller) string { return string(encode(must(r.Timeline(t.Context(), agent)))) }
	lacks(t, timeline(ofAda), "payroll")
	r.setKey(ada, adaKey)
	contains(t, timeline(ofAda), `"type":"added"`, "fx.payroll")
	lacks(t, timeline(ofBob), "payroll")
	then := time.Now()
	check(t, r.DeleteCredentials(t.Context(), ada, "fx"))
	contains(t, timeline(ofAda), `"code":"needs_auth"`)
	for agent, want := range map[Caller]string{ofAda: "ok", ofBob: "needs_auth"} {
		equal(t, must(r.Explain(t.Context(), agent, ExplainQuery{Tool: "fx.payroll", At: then})).Code, want)
	}
}

func TestCredentialsAreCheckedAndLiteral(t *testing.T) {
	t.Parallel()
	const key = "${credential:KEY}"
	own := func(entry object) object { return with(entry, "connection", "per-agent") }
	r := ready(t, configured(t, object{"mcpServers": object{
		"fx":      own(with(fixture("-stderr", "got ${$}A and ${$}B"), "env", object{"A": key, "B": "${credential:PIN}"})),
		"plain":   own(fixture()),
		"shared":  with(fixture(), "env", object{"A": key}),
		"args":    own(fixture(key)),
		"through": own(with(fixture(), "env", object{"A": key, "B": "${A}"})),
		"default": own(with(fixture(), "env", object{"A": "${credential:KEY:-x}"})),
		"script":  own(object{"command": "sh", "args": []string{"-c", `exec server "$A"`}, "env": object{"A": key}}),
	}}))
	for name, problem := range map[string]string{
		"shared": "per-caller or per-agent", "args": "only in", "through": "no other value", "default": "default", "script": "has not set KEY",
	} {
		contains(t, r.server(name).Diagnosis.Message, problem)
	}
	set := func(caller Caller, server string, values map[string]string) error {
		return r.SetCredentials(t.Context(), caller, server, values)
	}
	for value, problem := range map[string]string{" ": "empty", "..": "dots", "a\nb": "control", strings.Repeat("a", 20_000): "longer"} {
		refused(t, set(ada, "fx", map[string]string{"KEY": value}), "bad_request", problem)
	}
	refused(t, set(ada, "fx", nil), "bad_request", "KEY, PIN")
	refused(t, set(ada, "fx", map[string]string{"OTHER": "x"}), "bad_request", "KEY, PIN")
	refused(t, set(ada, "plain", map[string]string{"KEY": "x"}), "conflict")
	refused(t, set(Caller{Name: "ada", Agent: "a", Confined: true}, "fx", map[string]string{"KEY": "x"}), "forbidden")

	const literal = "${HOME} $1 ${credential:PIN}"
	r.setKey(ada, literal)
	equal(t, r.own(ada).MissingCredentials, []string{"PIN"})
	check(t, set(ada, "fx", map[string]string{"PIN": "zq7"}))
	eventually(t, "ada has the tools", func() bool { return r.own(ada).State == "sleeping" })
	equal(t, r.env(r.agent("ada", "a")).Get("env.A").Str, literal)
	eventually(t, "the log has both, masked", func() bool { return strings.Contains(string(encode(r.server("fx").Logs(0))), "got *** and ***") })
}

// consent allows a sign-in at the OAuth fixture, and returns the query of its callback.
func consent(t *testing.T, address string) url.Values {
	browser := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp := must(browser.Post(address, "", nil))
	check(t, resp.Body.Close())
	return must(resp.Location()).Query()
}

func TestEachCallerSignsInAsItself(t *testing.T) {
	t.Parallel()
	const redirect = "http://127.0.0.1/oauth/callback"
	ctx, provider := t.Context(), listening(t, oauthFixture())
	entry := object{"url": provider + "/mcp"}
	r := start(t, Options{StateDir: t.TempDir()})
	must(r.PutServer(ctx, "fx", encode(entry)))
	refused(t, errorOf(r.BeginLoginAs(ctx, ada, "fx", redirect)), "forbidden", "admin")
	must(r.FinishLogin(ctx, consent(t, must(r.BeginLogin(ctx, "fx", redirect)))))
	r.awaitState("fx", "connected")

	must(r.PutServer(ctx, "fx", encode(with(entry, "connection", "per-caller"))))
	r.awaitState("fx", "needs_auth")
	refused(t, errorOf(r.try(ada, "fx.whoami", "")), "tool_unavailable", "toolrack login fx")
	refused(t, errorOf(r.BeginLogin(ctx, "fx", redirect)), "conflict", "BeginLoginAs")

	signIn := func(caller Caller) (clientID string) {
		address := must(r.BeginLoginAs(ctx, caller, "fx", redirect))
		login := must(r.ReceiveLogin(ctx, consent(t, address)))
		equal(t, r.own(caller).SignedIn, false)
		refused(t, r.ConfirmLogin(ctx, cleo, "fx", login.Code), "bad_request")
		refused(t, r.ConfirmLogin(ctx, caller, "fx", ""), "bad_request")
		check(t, r.ConfirmLogin(ctx, caller, "fx", login.Code))
		refused(t, r.ConfirmLogin(ctx, caller, "fx", login.Code), "bad_request")
		eventually(t, "the caller has the server", func() bool { return r.own(caller).State == "sleeping" })
		return must(url.Parse(address)).Query().Get("client_id")
	}
	ofAda, ofBob := signIn(ada), signIn(bob)
	equal(t, []string{must(r.try(ada, "fx.whoami", "")).text(), must(r.try(bob, "fx.whoami", "")).text()}, []string{ofAda, ofBob})
	equal(t, r.own(cleo).State, "needs_auth")

	check(t, must(http.Post(provider+"/expire", "", nil)).Body.Close())
	check(t, r.LogoutAs(ctx, bob, "fx"))
	equal(t, r.own(bob).State, "needs_auth")
	equal(t, must(r.try(ada, "fx.whoami", "")).text(), ofAda)
	check(t, r.CloseConnections(ctx, "fx", "ada", ""))

	var audited []string
	for _, e := range must(r.Audit(ctx, AuditQuery{Refused: new(false)})) {
		audited = append(audited, strings.TrimSpace(e.Caller+" "+e.Action+" "+e.Detail))
	}
	equal(t, audited, []string{
		"local server.put", "local server.login", "local server.put", "ada server.login", "bob server.login", "bob server.logout", "local connections.close ada",
	})

	check(t, r.DeleteServer(ctx, "fx"))
	must(r.PutServer(ctx, "fx", encode(entry)))
	equal(t, must(r.Accounts("fx")), []Account{})
}
