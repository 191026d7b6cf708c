package api

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolrack/toolrack/api/internal/auth"
	"github.com/toolrack/toolrack/registry"
)

// gptmeList is in the shape of gptme's own endpoint.
const gptmeList = `{"tools": [
	{"name":"shell","desc":"Run a command.","instructions":"Use bash.","block_types":["shell"],"is_mcp":false,"is_available":true,
	 "disabled_by_default":false,"parameters":[{"name":"command","type":"string","description":null,"required":true},{"name":"n","type":"Optional[int]"}]},
	{"name":"browser","is_available":false,"unavailable_reason":"Playwright is not installed."},
	{"name":"computer","disabled_by_default":true},
	{"name":"fix.echo","is_mcp":true,"input_schema":{"type":"object","properties":{"q":{"type":"string"}},"required":["q"]},"annotations":{"readOnlyHint":true}}
]}`

func (r *rack) explains(token, query, code string) answer {
	r.Helper()
	return r.do(token, "GET /api/v2/explain?"+query).is(200, "code", code, "usable", fmt.Sprint(code == "ok"))
}

func (r *rack) mint(token, agent, body string) string {
	r.Helper()
	return r.do(token, "POST /api/v2/agents/"+agent+"/token "+body).is(200).get("token")
}

func TestAnAgentHasItsOwnTools(t *testing.T) {
	r := newRack(t, Options{})
	plain := r.do(r.call, "GET /api/v2/tools")
	r.do(r.call, "PUT /api/v2/agents/a "+gptmeList).is(200, "caller", "ada", "via", "api", "state", "active", "listed_at", "null")

	list := r.do(r.call, "GET /api/v2/tools?agent=a").is(200,
		`tools.#(runs_in=="host")#.name`, `["browser","computer","fix.echo","shell"]`, `tools.#(name=="fix.echo")#.callable`, "[false]",
		`tools.#(name=="shell").parameters.1.type`, "Optional[int]", `tools.#(name=="fix.echo").parameters.0.name`, "q",
		`tools.#(name=="fix.echo").read_only`, "true", `tools.#(name=="fix.echo").is_mcp`, "true", `tools.#(name=="computer").enabled`, "false")
	r.do(r.call, "GET /api/v2/tools?agent=a", "If-None-Match", list.Header.Get("Etag")).is(304)
	r.do(r.call, "GET /api/v2/tools/shell?agent=a").is(200, "input_schema.required", `["command"]`)
	r.do(r.call, "GET /api/v2/tools?agent=a&q=bash").is(200, "tools.0.name", "shell")
	r.do(r.call, "GET /api/v2/tools?agent=a&format=anthropic&name=shell&name=browser&name=computer&name=fix.echo").is(200, "tools.#.name", `["fix__echo","shell"]`)
	r.do(r.call, "POST /api/v2/tools/fix.echo/call?agent=a").fails("not_callable", "its host runs it")
	r.explains(r.call, "agent=a&tool=fix__echo", "ok").is(200, "tool", "fix.echo")
	r.explains(r.call, "agent=a&tool=computer", "opt_in")
	r.explains(r.call, "agent=a&tool=browser", "unavailable").is(200, "message", "browser is unavailable. Playwright is not installed.")

	r.do(r.call, "PUT /api/v2/agents/b "+gptmeList).is(200)
	r.do(r.call, "GET /api/v2/tools?agent=b").hasHeader("Cache-Status", "toolrack; hit")
	r.do(r.call, "PUT /api/v2/agents/b "+string(plain.body)).is(200)
	r.do(r.call, "GET /api/v2/tools?agent=a").hasHeader("Cache-Status", "toolrack; hit").hasHeader("Etag", list.Header.Get("Etag"))
	r.do(r.call, "GET /api/v2/tools").hasHeader("Cache-Status", "toolrack; hit").hasHeader("Etag", plain.Header.Get("Etag"))
}

func TestAnOwnToolMayHaveMCPsShape(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	r.do(r.call, `PUT /api/v2/agents/a {"tools":[{"name":"ls","description":"List files.","inputSchema":{"type":"object","properties":{"path":{"type":"string"}}}}]}`).is(200)
	r.do(r.call, "GET /api/v2/tools/ls?agent=a").is(200, "desc", "List files.", "instructions", "List files.", "parameters.0.name", "path")
}

func TestBadAgentsAreRefusedAndChangeNothing(t *testing.T) {
	r := newRack(t, Options{})
	r.do(r.call, `PUT /api/v2/agents/a {"title":"kept","tools":[{"name":"x"}]}`).is(200)
	for body, naming := range map[string]string{
		`{"tools":{}}`:             "must be a list",
		`{"tools":[7]}`:            "tools[0], the entry",
		`{"tools":[{"desc":"d"}]}`: "tools[0], name is required",
		`{"tools":[{"name":"a"},{"name":"b","enabled":"yes"}]}`: `tools[1] ("b"), enabled`,
		`{"tools":[{"name":"a","input_schema":[]}]}`:            `("a"), input_schema`,
		`{"tools":[{"name":"a","parameters":[{"name":1}]}]}`:    `("a"), parameters.name`,
		`{"tools":[{"name":"a","parameters":[{}]}]}`:            `("a"), parameters.0.name`,
		`{"tools":[{"name":"a.b"},{"name":"a__b"}]}`:            "alias of tools[0]",
		`{"tools":[{"name":"a\nb"}]}`:                           "control character",
		`{"ttl":"soon"}`:                                        "ttl", `{"ttl":"0s"}`: "ttl", `{"ttl":"9000h"}`: "168h",
		`{"exlude":[]}`:    "exlude",
		`{"include":[""]}`: "include[0]",
	} {
		r.do(r.call, "PUT /api/v2/agents/a "+body).fails("bad_request", naming)
	}
	r.do(r.call, `PUT /api/v2/agents/a {"tools":[`+strings.Repeat(`{},`, 2000)+`{}]}`).fails("too_large", "2000")
	for _, id := range []string{"...", "a%20b", "a%2Fb", strings.Repeat("a", 129)} {
		r.do(r.call, "PUT /api/v2/agents/"+id).fails("bad_request", "id")
	}
	r.do(r.read, "PUT /api/v2/agents/a").fails("forbidden", "call")
	r.do(r.call, "GET /api/v2/agents").is(200, "agents.#.title", `["kept"]`)
	r.explains(r.call, "agent=a&tool=x", "ok")
}

func TestAParameterWithAnUnescapedCharacterStillCounts(t *testing.T) {
	r := newRack(t, Options{})
	for query, id := range map[string]string{"agent=a;b": "a;b", "agent=%zz": "%zz", "agent=%61%": "a%", "x=%&agent=a%3Bb": "a;b"} {
		r.do(r.call, "POST /api/v2/tools/fix.echo/call?"+query).fails("not_found", fmt.Sprintf("no agent %q", id))
	}
	r.do(r.read, "GET /api/v2/tools?name=shop.refund/100%").is(200, "tools.#.name", `["shop.refund/100%"]`)
}

func TestABodyOfTheWrongTypeIsToldWhatBelongs(t *testing.T) {
	r := newRack(t, Options{})
	r.do(r.call, "PUT /api/v2/agents/a").is(200)
	for line, want := range map[string]string{
		`PUT /api/v2/agents/a {"include":"x"}`:                `"include" has a JSON string where a list belongs`,
		`POST /api/v2/agents/a/calls {"key":7}`:               `"key" has a JSON number where a string belongs`,
		`POST /api/v2/agents/a/calls {"duration_ms":"5"}`:     `"duration_ms" has a JSON string where a 64-bit number belongs`,
		`POST /api/v2/tools/fix.echo/call {"repair":"yes"}`:   `"repair" has a JSON string where true or false belongs`,
		`POST /api/v2/prompts/fix.greet/get {"arguments":[]}`: `"arguments" has a JSON array where an object belongs`,
	} {
		r.do(r.call, line).fails("bad_request", want)
	}
}

func TestAnAgentsCallsOutlastItsProfile(t *testing.T) {
	r := newRack(t, Options{})
	viewer := r.token(Token{Scope: "call", Name: "ada", Profile: "viewer"})
	r.do(viewer, "PUT /api/v2/agents/a").is(200)
	r.do(viewer, `POST /api/v2/agents/a/calls {"tool":"own"}`).is(200)
	confined := r.mint(r.call, "a", `{"scope":"call"}`)
	r.write("config.json", "{}")
	r.await(r.call, "GET /api/v2/tools?agent=a", "code", "forbidden")
	for route, count := range map[string]string{"calls": "total", "calls/1": "id", "stats": "total_calls"} {
		line := "GET /api/v2/" + route + "?agent=a"
		r.do(r.call, line).is(200, count, "1")
		r.do(r.admin, line).is(200, count, "1")
		r.do(viewer, line).fails("forbidden", "viewer")
		r.do(confined, line).fails("forbidden", "viewer")
	}
}

func TestAgentsAreTheirCallersOwn(t *testing.T) {
	r := newRack(t, Options{})
	bob := r.token(Token{Scope: "call", Name: "bob"})
	r.do(r.call, `PUT /api/v2/agents/a {"include":["fix.echo"],"tools":[{"name":"adas"}]}`).is(200)
	for _, line := range []string{
		"GET /api/v2/agents/a", "GET /api/v2/agents/a?caller=ada", "DELETE /api/v2/agents/a", "GET /api/v2/agents/a/timeline", "POST /api/v2/agents/a/token",
		`POST /api/v2/agents/a/calls {"tool":"x"}`, "GET /api/v2/tools?agent=a", "GET /api/v2/calls?agent=a&caller=ada", "GET /api/v2/stats?agent=a",
		"GET /api/v2/events?agent=a", "GET /api/v2/explain?tool=x&agent=a", "POST /api/v2/tools/fix.echo/call?agent=a",
	} {
		r.do(bob, line).fails("not_found", `no agent "a"`)
	}
	r.do(bob, "GET /api/v2/agents").is(200, "agents", "[]")
	r.do(bob, "GET /api/v2/agents?caller=ada").is(200, "agents", "[]")

	r.do(r.admin, "GET /api/v2/tools?agent=a").is(200, "tools.#.name", `["adas","fix.echo"]`)
	for _, line := range []string{"POST /api/v2/tools/fix.echo/call?agent=a", "POST /api/v2/agents/a/token", `POST /api/v2/agents/a/calls {"tool":"x"}`} {
		r.do(r.admin, line).fails("forbidden", "cannot act as it")
	}
	r.do(bob, `PUT /api/v2/agents/a {"title":"bob's"}`).is(200)
	r.do(r.admin, "GET /api/v2/agents/a").fails("bad_request", "caller=")
	r.do(r.admin, "GET /api/v2/agents/a?caller=bob").is(200, "title", "bob's")
	r.do(r.admin, "DELETE /api/v2/agents/a?caller=bob").is(204)
	r.do(r.admin, "GET /api/v2/agents").is(200, "agents.#.state", `["active","gone"]`, "agents.#.caller", `["ada","bob"]`)
}

func TestProfilesNarrowAnAgentAndKeepTheirSecrets(t *testing.T) {
	r := newRack(t, Options{})
	viewer := r.token(Token{Scope: "call", Name: "ada", Profile: "viewer"})
	r.do(viewer, `PUT /api/v2/agents/narrow {"exclude":["read"],"tools":[{"name":"own"}]}`).is(200, "profile", "viewer")
	r.do(r.call, `PUT /api/v2/agents/wide {"tools":[{"name":"own"}]}`).is(200)
	r.do(r.call, "GET /api/v2/tools?agent=narrow").is(200, "tools.#.name", `["own","shop.get_order"]`)
	r.do(viewer, "GET /api/v2/tools?agent=wide").is(200, "tools.#.name", `["own","read","shop.get_order"]`)

	past := "&at=" + url.QueryEscape(time.Now().Format(time.RFC3339Nano))
	for _, at := range []string{"", past} {
		r.explains(r.call, "agent=narrow&tool=fix.echo"+at, "outside_profile")
		r.explains(viewer, "agent=narrow&tool=read"+at, "excluded")
		r.explains(viewer, "agent=narrow&tool=fix__echo"+at, "unknown_tool").lacks("fix.echo")
		r.explains(viewer, "agent=wide&tool=fix.echo"+at, "unknown_tool")
		r.explains(r.mint(r.call, "narrow", ""), "tool=read"+at, "unknown_tool")
	}
	r.explains(r.admin, "profile=viewer&tool=fix.echo", "outside_profile")
	r.explains(viewer, "tool=fix.echo", "unknown_tool")
	r.do(viewer, "GET /api/v2/agents/wide/timeline").is(200, "events.0.tools", `["own","shop.get_order"]`)
	r.do(viewer, "POST /api/v2/tools/read/call?agent=narrow").fails("not_found", `its exclude has "read"`).is(404, "reason", "excluded")
	r.do(viewer, "GET /api/v2/tools/read?agent=narrow").fails("not_found", `its exclude has "read"`)

	r.do(r.call, `POST /api/v2/tools/fix.echo/call?agent=wide {"arguments":{"text":"hi"}}`).is(200)
	r.do(viewer, `POST /api/v2/agents/wide/calls {"tool":"own"}`).is(200)
	for _, query := range []string{"", "?agent=wide"} {
		r.do(viewer, "GET /api/v2/calls"+query).is(200, "calls.#.tool", `["own"]`, "total", "1")
		r.do(viewer, "GET /api/v2/stats"+query).is(200, "total_calls", "1")
	}
}

func TestEachAgentHasItsOwnHistory(t *testing.T) {
	r := newRack(t, Options{})
	for _, id := range []string{"a", "b"} {
		r.do(r.call, "PUT /api/v2/agents/"+id).is(200)
		r.do(r.call, `POST /api/v2/tools/fix.echo/call?agent=`+id+` {"arguments":{"text":"of-`+id+`"}}`).is(200)
	}
	events := r.listen(r.call, "GET /api/v2/events?agent=a")
	r.do(r.call, `POST /api/v2/agents/b/calls {"key":"k","tool":"other"}`).is(200)
	const report = `POST /api/v2/agents/a/calls {"key":"k","tool":"shell","arguments":{"c":"hunter2-hunter2"},"result":"done",
		"started_at":"2020-01-02T03:04:05Z","duration_ms":12.5}`
	first := r.do(r.call, report).is(200, "reported", "true", "status", "ok", "result.content.0.text", "done", "duration_ms", "12.5").lacks("hunter2")
	r.do(r.call, report).is(200, "id", first.get("id"))
	if seen := events.until("shell"); strings.Contains(seen, "other") {
		t.Errorf("the stream has another agent's call: %s", seen)
	}
	r.do(r.call, `POST /api/v2/agents/a/calls {"tool":"shell","error":"no"}`).is(200, "status", "failed")

	r.do(r.call, "GET /api/v2/calls?agent=a").is(200, "total", "3", "calls.#.reported", "[false,true,true]", "calls.1.started_at", "2020-01-02T03:04:05Z")
	r.do(r.admin, "GET /api/v2/calls?agent=a&after_id=1&failed=true").is(200, "calls.#.agent", `["a"]`)
	r.do(r.call, "GET /api/v2/stats?agent=a").is(200, "total_calls", "3", "failed_calls", "1")
	r.do(r.call, "GET /api/v2/stats").is(200, "total_calls", "5")
	r.do(r.call, "POST /api/v2/tools/inspect_tool_calls/call?agent=a").is(200, "result.structuredContent.total", "3").lacks("of-b")

	for body, naming := range map[string]string{
		`{}`: "tool", `{"tool":"x","status":"running"}`: "status", `{"tool":"x","arguments":[]}`: "arguments",
		`{"tool":"x","duration_ms":-1}`: "duration_ms", `{"tool":"x","started_at":"noon"}`: "started_at", `{"tool":"x","id":1}`: `"key"`,
	} {
		r.do(r.call, "POST /api/v2/agents/a/calls "+body).fails("bad_request", naming)
	}
}

func TestAConfinedTokenStaysWithItsAgent(t *testing.T) {
	r := newRack(t, Options{})
	parent := r.token(Token{ID: "parent", Scope: "admin", Name: "root"})
	r.do(parent, `PUT /api/v2/agents/a {"include":["fix.echo"],"exclude":["fix.env"]}`).is(200)
	r.do(parent, "PUT /api/v2/agents/b").is(200)
	other := r.do(parent, `POST /api/v2/tools/fix.echo/call?agent=b {"arguments":{"text":"hi"}}`).is(200).get("id")
	r.do(parent, `POST /api/v2/agents/a/token {"scope":"admin"}`).fails("bad_request", "read or call")
	token := r.mint(parent, "a", `{"scope":"call","ttl":"9999h"}`)

	r.do(token, "GET /api/v2/me").is(200, "agent", "a", "scope", "call", "expires_at", r.do(parent, "GET /api/v2/me").get("expires_at"))
	r.do(token, "GET /api/v2/tools").is(200, "tools.#.name", `["fix.echo"]`)
	r.do(token, "GET /api/v2/agents").is(200, "agents.#.id", `["a"]`).lacks("fix.env")
	r.do(token, `POST /api/v2/tools/fix.echo/call {"arguments":{"text":"hi"}}`).is(200)
	r.do(token, "GET /api/v2/calls").is(200, "calls.#.agent", `["a"]`)
	r.do(r.mint(parent, "a", ""), "POST /api/v2/tools/fix.echo/call").fails("forbidden", "call")
	for _, line := range []string{"GET /api/v2/tools?agent=b", "GET /api/v2/agents/b", "GET /api/v2/calls/" + other, "POST /api/v2/tools/fix.env/call"} {
		r.do(token, line).is(404)
	}
	for _, line := range []string{
		"PUT /api/v2/agents/a", "PUT /api/v2/agents/new", "DELETE /api/v2/agents/a", "POST /api/v2/agents/a/token", "POST /api/v2/agents/a/calls",
		"GET /metrics", "GET /api/v2/changes", "GET /api/v2/profiles", "POST /api/v2/servers/fix/login",
	} {
		r.do(token, line).fails("forbidden", "confined")
	}

	events := r.listen(token, "GET /api/v2/events")
	r.do(parent, "DELETE /api/v2/agents/a").is(204)
	events.until("end")
	r.do(parent, "POST /api/v2/agents/a/token").fails("conflict", "gone")
	r.do(parent, "PUT /api/v2/agents/a").is(200)
	r.do(token, "GET /api/v2/tools").fails("unauthorized", "ended with its agent")

	token = r.mint(parent, "a", "")
	grants, err := registry.OpenGrants(t.Context(), registry.Options{StateDir: filepath.Join(r.dir, "state")})
	r.must(err)
	defer grants.Close()
	_, err = grants.Revoke(t.Context(), "parent")
	r.must(err)
	r.await(token, "GET /api/v2/tools", "code", "unauthorized").fails("unauthorized", "revoked")
}

func TestAServerThatIsDownRevealsNoMorePatternsThanOneThatWorks(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	r.write("config.json", `{"profiles": {"some": {"exclude": ["own.barred"]}},
		"mcpServers": {"own": {"command": FIXTURE, "connection": "per-caller", "env": {"A": "${credential:KEY}"}}}}`)
	r.await(r.call, "GET /api/v2/servers/own", "state", "needs_auth")
	limited := r.token(Token{Scope: "call", Name: "ada", Profile: "some"})
	r.do(r.call, `PUT /api/v2/agents/a {"exclude":["own.unwanted"]}`).is(200)
	r.do(limited, "PUT /api/v2/agents/b").is(200)
	for _, c := range []struct{ token, query, want string }{
		{r.call, "agent=a&tool=own.unwanted", `["excluded","needs_auth"]`},
		{r.call, "agent=b&tool=own.barred", `["outside_profile","needs_auth"]`},
		{limited, "agent=a&tool=own.unwanted", `["excluded","needs_auth"]`},
		{limited, "agent=a&tool=own.barred", `["needs_auth"]`},
		{r.mint(r.call, "a", ""), "tool=own.unwanted", `["needs_auth"]`},
		{r.mint(limited, "b", ""), "tool=own.barred", `["needs_auth"]`},
	} {
		for _, at := range []string{"", "&at=" + url.QueryEscape(time.Now().Format(time.RFC3339Nano))} {
			r.do(c.token, "GET /api/v2/explain?"+c.query+at).is(200, "reasons.#.code", c.want)
		}
	}
}

func TestALeaseLapsesAndIsRenewed(t *testing.T) {
	r := newRack(t, Options{})
	r.do(r.call, `PUT /api/v2/agents/a {"tools":[{"name":"own"}]}`).is(200)
	events := r.listen(r.call, "GET /api/v2/events?agent=a")
	r.do(r.call, `PUT /api/v2/agents/a {"tools":[{"name":"own"},{"name":"more"}],"ttl":"1s"}`).is(200)
	events.until(`"added":["more"]`)
	events.until(`"changed":["more","own"]`)
	r.do(r.call, "GET /api/v2/agents/a").is(200, "state", "gone")
	r.explains(r.call, "agent=a&tool=own", "agent_gone")
	whileGone := url.QueryEscape(time.Now().Format(time.RFC3339Nano))

	r.do(r.call, `POST /api/v2/agents/a/calls {"tool":"own"}`).is(200)
	r.do(r.call, "DELETE /api/v2/agents/a").is(204)
	r.do(r.call, `POST /api/v2/agents/a/calls {"tool":"own"}`).is(200)
	r.explains(r.call, "agent=a&tool=own&at="+whileGone, "agent_gone")
	r.do(r.call, "GET /api/v2/agents/a/timeline").is(200, "events.#.type", `["started","added","gone","back","gone"]`)
}

func TestLookingAtAListIsNotFetchingIt(t *testing.T) {
	r := newRack(t, Options{})
	r.do(r.admin, "PUT /api/v2/agents/a").is(200)
	const list = " /api/v2/tools?agent=a&format=openai"
	for _, line := range []string{"GET" + list + "&profile=viewer", "GET" + list + "&q=echo", "HEAD" + list} {
		r.do(r.admin, line).is(200)
		r.do(r.admin, "GET /api/v2/agents/a").is(200, "listed_at", "null")
	}
	r.do(r.admin, "GET"+list).is(200)
	r.do(r.admin, "GET /api/v2/agents/a").is(200).lacks(`"listed_at":null`)
}

func TestReportedCallsAreNotInTheMetrics(t *testing.T) {
	r := newRack(t, Options{})
	r.do(r.call, "PUT /api/v2/agents/a").is(200)
	r.do(r.call, `POST /api/v2/agents/a/calls {"tool":"shell","duration_ms":90000}`).is(200)
	r.do(r.read, "GET /metrics").is(200).lacks("toolrack_calls_total{")
}

func TestATokenWorksAtOnceOnAnotherReplica(t *testing.T) {
	r := newRack(t, Options{})
	other, err := registry.Open(t.Context(), registry.Options{StateDir: filepath.Join(r.dir, "state")})
	r.must(err)
	defer other.Close()
	ada := registry.Caller{Name: "ada", Agent: "a"}
	bringBack := func() time.Time {
		r.do(r.call, "DELETE /api/v2/agents/a").is(204)
		_, err := other.PutAgent(t.Context(), ada, registry.AgentSpec{})
		r.must(err)
		view, err := other.View(t.Context(), ada)
		r.must(err)
		return view.ActiveSince
	}
	r.do(r.call, "PUT /api/v2/agents/a").is(200)
	parent := auth.Identity{Name: "ada", Scope: auth.Call, Expires: time.Now().Add(time.Hour)}
	token, err := auth.Sign(secret, parent.ConfinedTo("a", bringBack(), auth.Read, time.Hour))
	r.must(err)
	r.do(token, "GET /api/v2/tools").is(200)

	bringBack()
	r.do(r.mint(r.call, "a", ""), "GET /api/v2/tools").is(200)
	r.do(token, "GET /api/v2/tools").fails("unauthorized", "ended with its agent")
}
