package api

import (
	"strings"
	"testing"
)

func TestCall(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	const result = `{"z":1,"content":[{"type":"hologram","n":9007199254740993,"text":"<a>"}]}`
	r.do(r.call, `POST /api/v2/tools/fix__raw/call {"arguments":{"result":`+result+`}}`).is(200, "tool", "fix.raw", "result", result)
	r.do(r.call, `POST /api/v2/tools/fix.echo/call`).is(200, "collapsed", "true")
	r.do(r.call, `POST /api/v2/tools/fix.fail/call {"arguments":{"message":"no"}}`).is(200, "result.isError", "true", "collapsed", "false")
	r.do(r.call, `POST /api/v2/tools/fix.error/call {"arguments":{"code":-32000,"message":"broken"}}`).fails("upstream_error", "broken")
	r.do(r.call, `POST /api/v2/tools/shop.get_order/call {"arguments":{"z":9007199254740994}}`).
		fails("invalid_arguments", "/z").is(400, "details.#.path", `["/z"]`)
	r.do(r.call, `POST /api/v2/tools/shell/call`).fails("tool_disabled", "shell")
	r.do(r.call, `POST /api/v2/tools/lint/call`).fails("not_callable", "lint")
	r.do(r.call, `POST /api/v2/tools/read/call`).fails("tool_unavailable", "workspace")
	r.do(r.call, `POST /api/v2/tools/fix.echo/call {"arguments":[]}`).fails("invalid_arguments", "object")
	for body, naming := range map[string]string{`{"z":1}`: `"z". This route takes {"arguments": ...}`, `{} {}`: "after", `[]`: "object", `{"arguments":`: "EOF"} {
		r.do(r.call, "POST /api/v2/tools/fix.echo/call "+body).fails("bad_request", naming)
	}
	r.do(r.call, "GET /api/v2/calls").is(200, "calls.#.status", `["ok","ok","tool_error","failed"]`, "calls.0.result", result)
}

func TestBodyLimits(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{MaxBodyBytes: 50_000})
	call := func(value string) answer {
		return r.do(r.call, `POST /api/v2/tools/fix.echo/call {"arguments":{"a":`+value+`}}`)
	}
	const frame = len(`{"arguments":{"a":""}}`)
	call(`"` + strings.Repeat("x", 50_000-frame) + `"`).is(200)
	call(`"`+strings.Repeat("x", 50_001-frame)+`"`).fails("too_large", "50000")
	for _, depth := range []int{256, 20_000} {
		call(strings.Repeat("[", depth)+strings.Repeat("]", depth)).fails("too_large", "nest")
	}
}

func TestStreamedCall(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	seen := r.listen(r.call, `POST /api/v2/tools/fix.sleep/call {"arguments":{"ms":200,"steps":2}}`).until("end")
	if !strings.HasPrefix(seen, `progress {"progress":1,"total":2`) || !strings.Contains(seen, "\n"+`result {"id":1,"tool":"fix.sleep"`) {
		t.Errorf("events:\n%s", seen)
	}
	r.do(r.call, "POST /api/v2/tools/shell/call", "Accept", "text/event-stream").fails("tool_disabled", "shell")

	hungUp := r.start(r.call, `POST /api/v2/tools/fix.sleep/call {"arguments":{"ms":600000,"steps":6000}}`, "Accept", "text/event-stream")
	r.do(r.call, "GET /api/v2/calls/2").is(200, "status", "running", "duration_ms", "null")
	hungUp.Body.Close()
	r.await(r.call, "GET /api/v2/calls/2", "status", "cancelled")
}

func TestAStreamedResultIsTheSameAsAPlainOne(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	for _, size := range []string{"5", "300000"} {
		line := `POST /api/v2/tools/fix.big/call?format=openai&tool_call_id=c {"arguments":{"bytes":` + size + `}}`
		events := r.listen(r.call, line)
		events.Buffer(nil, 1<<20)
		streamed := answer{body: []byte(strings.TrimPrefix(events.next(), "result "))}
		r.do(r.call, line).is(200, "[tool,result,message]", streamed.get("[tool,result,message]"))
	}
}

func TestHistoryAndStats(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	r.do(r.call, "GET /api/v2/stats").is(200, "total_calls", "0", "first_call", "null")
	r.do(r.call, `POST /api/v2/tools/fix.echo/call {"arguments":{"key":"hunter2-hunter2"}}`).is(200, "result.structuredContent.key", "hunter2-hunter2")
	r.do(r.call, `POST /api/v2/tools/fix.big/call {"arguments":{"bytes":300000}}`).is(200)
	r.do(r.admin, `POST /api/v2/tools/fix.fail/call {"arguments":{"message":"no"}}`).is(200)

	r.do(r.call, "GET /api/v2/calls").is(200, "calls.#.caller", `["ada","ada"]`, "calls.1.result", "null", "calls.1.truncated.@keys", `["result"]`).lacks("hunter2")
	r.do(r.call, "GET /api/v2/calls/3").fails("not_found", "3")
	for query, want := range map[string]string{
		"": "[1,2,3]", "offset=-2&max_results=1": "[2]", "tool_name=fix__big": "[2]", "status=tool_error": "[3]",
		"since=2999-01-01T00:00:00+01:00": "[]",
	} {
		r.do(r.admin, "GET /api/v2/calls?"+query).is(200, "calls.#.id", want)
	}
	for _, key := range []string{"since", "status", "max_results", "offset"} {
		r.do(r.admin, "GET /api/v2/calls?"+key+"=x").fails("bad_request", key)
	}
	r.do(r.admin, "GET /api/v2/calls?after_id=18446744073709551617").fails("bad_request", "at most 64 bits")
	r.do(r.call, "GET /api/v2/stats").is(200, "total_calls", "2", "success_rate", "1")
	r.do(r.admin, "GET /api/v2/stats?since=2020-01-01T00:00:00Z").is(200, "failed_calls", "1", "by_category", `{"fix":3}`, "callers.#", "2")
}

func TestPromptsAndResources(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	r.do(r.read, "GET /api/v2/prompts").is(200, "prompts.#.name", `["fix.greet"]`, "prompts.0.arguments.0.required", "true")
	r.do(r.call, "POST /api/v2/prompts/fix.greet/get").fails("invalid_arguments", "/name")
	r.do(r.call, `POST /api/v2/prompts/fix.greet/get {"arguments":{"name":1}}`).fails("bad_request", `"arguments" has a JSON number where a string belongs`)
	r.do(r.call, `POST /api/v2/prompts/fix__greet/get {"arguments":{"name":"Ada"}}`).is(200, "result.messages.#", "1")
	r.do(r.read, "GET /api/v2/resources").is(200, "resources.0.[server,uri]", `["fix","fixture://readme"]`, "templates.0.server", "fix")
	r.do(r.call, `POST /api/v2/resources/read {"server":"fix","uri":"fixture://notes/7"}`).is(200, "result.contents.0.uri", "fixture://notes/7")
	r.do(r.call, `POST /api/v2/resources/read {"server":"fix"}`).fails("bad_request", "uri")
}

func TestCallRepairsOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	const call = `POST /api/v2/tools/fix.sleep/call {"arguments":{"ms":"1"}`
	r.do(r.call, call+`}`).fails("invalid_arguments", "/ms")
	r.do(r.call, call+`,"repair":false}`).fails("invalid_arguments", "/ms")
	r.do(r.call, call+`,"mend":true}`).fails("bad_request", `optionally "repair"`)
	r.do(r.call, call+`,"repair":true}`).is(200, "tool", "fix.sleep")
	r.do(r.call, "GET /api/v2/calls").is(200, "calls.#.arguments", `[{"ms":1}]`)
}
