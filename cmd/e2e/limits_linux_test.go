package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// setLimit sets a process's soft limit on a resource.
func setLimit(pid, resource int, value uint64) error {
	var limit unix.Rlimit
	if err := unix.Prlimit(pid, resource, nil, &limit); err != nil {
		return err
	}
	limit.Cur = min(value, limit.Max)
	return unix.Prlimit(pid, resource, &limit, nil)
}

// capped starts a Toolrack with no servers, which crashes if it takes more memory than the cap. It is built
// without the race detector, whose own memory would count.
func capped(t *testing.T, memory uint64, flags ...string) *rack {
	t.Helper()
	t.Parallel()
	r := newRack(t)
	r.binary = built(t, false)
	// Garbage and the stacks of threads count too, so both are kept down.
	r.env = append(r.env, fmt.Sprint("GOMEMLIMIT=", memory/2), "GOMAXPROCS=2", "MALLOC_ARENA_MAX=1")
	r.serve(object{"mcpServers": object{}}, flags...)
	check(t, setLimit(r.server.cmd.Process.Pid, unix.RLIMIT_DATA, memory))
	t.Cleanup(func() {
		if r.server.ended() {
			t.Error("Toolrack did not survive")
		}
	})
	return r
}

// add stores a server, and returns it once it is connected.
func (r *rack) add(name string, entry object) answer {
	r.t.Helper()
	r.admin.do("PUT", "servers/"+name, entry).want(200)
	return r.awaitState(name, "connected")
}

// pad fills the %s in a pattern, to make a text of exactly that size.
func pad(pattern, filler string, size int) string {
	return fmt.Sprintf(pattern, strings.Repeat(filler, size-len(pattern)+len("%s")))
}

func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
}

// catalogue is a file for mcp-fixture with n tools.
func (r *rack) catalogue(n int) string {
	tools := make([]string, n)
	for i := range tools {
		tools[i] = fmt.Sprintf(`{"name":"t%d","inputSchema":{"type":"object"}}`, i)
	}
	return r.write(fmt.Sprint("tools-", n), `{"tools":[`+strings.Join(tools, ",")+`]}`)
}

func TestLimitOnRequestBody(t *testing.T) {
	r := capped(t, 512*mib)
	r.add("fx", r.fixture())
	const body = `{"arguments":{"text":"%s"}}`
	r.admin.do("POST", "tools/fx.echo/call", pad(body, "x", 8*mib)).want(200)
	r.admin.do("POST", "tools/fx.echo/call", pad(body, "x", 8*mib+1)).refused(413, "too_large", "8 MiB")
	equal(t, "calls that ran", len(r.journal()), 1)
}

func TestLimitOnNesting(t *testing.T) {
	r := capped(t, 512*mib)
	r.add("fx", r.fixture())
	r.admin.call("fx.fail", nested(256)).want(200)
	r.admin.call("fx.fail", nested(257)).refused(413, "too_large", "256")
	for _, route := range []string{"POST tools/fx.fail/call", "QUERY tools", "PATCH tools/fx.fail", "PUT servers/deep", "POST servers", "POST prompts/fx.greet/get"} {
		method, path, _ := strings.Cut(route, " ")
		a := r.admin.do(method, path, `{"arguments":`+nested(mib)+`}`)
		if a.status != 400 && a.status != 413 {
			t.Errorf("%s with a million levels: status %d: %.200s", route, a.status, a.body)
		}
	}
	equal(t, "calls that ran", len(r.journal()), 1)

	equal(t, "a deep result", r.admin.call("fx.raw", object{"text": nested(256)}).want(200).Get("result").Raw, nested(256))
	for _, depth := range []int{257, 500_000} {
		r.admin.call("fx.raw", object{"text": nested(depth)}).refused(502, "upstream_error", "256")
	}
	r.admin.get("calls").want(200)
}

func TestLimitOnMessages(t *testing.T) {
	for _, transport := range []string{"stdio", "http", "sse"} {
		t.Run(transport, func(t *testing.T) {
			r := capped(t, 768*mib)
			entry := r.fixture()
			if transport != "stdio" {
				entry = object{"type": transport, "url": r.start(goTool(t, "mcp-fixture"), "-transport", transport).expect(`http\S+`)}
			}
			r.add("fx", entry)
			const envelope = 128 // at most
			text := r.admin.call("fx.big", object{"bytes": 32*mib - envelope}).want(200).Get("result.content.0.text").Str
			equal(t, "the size of the text", len(text), 32*mib-envelope)
			r.admin.call("fx.big", object{"bytes": 32 * mib}).refused(502, "upstream_error", fmt.Sprint(32*mib))
			r.admin.call("fx.echo", nil).want(200)
		})
	}
}

func TestLimitOnToolsAndPages(t *testing.T) {
	for noun, c := range map[string]struct{ limit, pageSize int }{"tools": {50_000, 10_000}, "pages": {5_000, 1}} {
		t.Run(noun, func(t *testing.T) {
			r := capped(t, 768*mib)
			file := r.catalogue(c.limit)
			equal(t, "warnings at the limit", r.add("fx", r.fixture("-file", file, "-page-size", fmt.Sprint(c.pageSize))).Get("warnings").Raw, "[]")
			equal(t, "tools listed", int(r.admin.get("tools?server=fx").want(200).Get("tools.#").Int()), c.limit)

			check(t, os.Rename(r.catalogue(c.limit+1), file))
			var server answer
			eventually(t, "there is a warning", func() bool {
				server = r.admin.get("servers/fx").want(200)
				return server.Get("warnings.0").Exists()
			})
			contains(t, "the warning", server.Get("warnings.0").Str, fmt.Sprint(c.limit), "limit")
			equal(t, "tools kept", int(server.Get("capabilities.tools").Int()), c.limit)
			r.admin.call(fmt.Sprint("fx.t", c.limit-1), nil).want(200)
		})
	}
}

func TestLimitOnConfigSize(t *testing.T) {
	r := capped(t, 768*mib)
	config := `{"mcpServers":{"fx":` + string(encode(r.fixture())) + `}%s}`
	r.configure(pad(config, " ", 64*mib))
	r.awaitState("fx", "connected")
	file := r.configure(pad(config, " ", 64*mib+1))
	eventually(t, "the file is refused", func() bool {
		return strings.Contains(r.admin.get("servers").Get("config_error").Str, fmt.Sprint(64*mib))
	})
	r.admin.call("fx.echo", nil).want(200)

	fresh := r.start(r.binary, "serve", "--listen", "127.0.0.1:0", "--state", t.TempDir(), "--config", file)
	equal(t, "the exit status", fresh.wait(), 1)
	contains(t, "the refusal at start", fresh.stderr.String(), file, fmt.Sprint(64*mib))
}

func TestLimitOnCallsInFlight(t *testing.T) {
	r := capped(t, 512*mib)
	r.add("fx", r.fixture())
	busy := r.as(r.token("call", "--name", "busy"))
	var calls []func() answer
	for range 256 {
		calls = append(calls, busy.background("fx.sleep", object{"ms": 600_000}))
	}
	r.awaitSleeps(256)
	busy.call("fx.echo", nil).refused(429, "too_many_calls", "256")
	busy.get("tools").want(200)

	// Another caller is not held up, and ends the calls by ending their server.
	r.admin.call("fx.exit", nil).want(502)
	for _, call := range calls {
		call().refused(502, "upstream_error")
	}
	r.awaitState("fx", "connected")
	busy.call("fx.echo", nil).want(200)
}

func TestLimitOnWhatHistoryKeeps(t *testing.T) {
	r := capped(t, 512*mib)
	r.add("fx", r.fixture())
	recorded := func(tool string, arguments any) answer {
		return r.admin.get("calls/" + r.admin.call(tool, arguments).want(200).Get("id").Raw).want(200)
	}
	const arguments, result = `{"text":"%s"}`, `{"content":[{"type":"text","text":"%s"}]}`
	for field, call := range map[string]struct {
		pattern string
		record  func(string) answer
	}{
		"arguments": {arguments, func(value string) answer { return recorded("fx.fail", value) }},
		"result":    {result, func(value string) answer { return recorded("fx.raw", object{"text": value}) }},
	} {
		whole, cut := pad(call.pattern, "x", 256*kib), pad(call.pattern, "x", 256*kib+1)
		equal(t, field+" at the limit", call.record(whole).Get(field).Raw, whole)
		past := call.record(cut)
		equal(t, field+" past the limit", past.Get(field).Raw, "null")
		equal(t, "the beginning of the "+field, past.Get("truncated."+field).Str, cut[:256*kib])
	}
}

func TestLimitOnRetention(t *testing.T) {
	for flag, c := range map[string]struct{ value, kept string }{
		"--max-history-calls": {"3", "[3,4,5]"},
		"--max-history-age":   {"2s", "[]"},
	} {
		t.Run(flag, func(t *testing.T) {
			r := capped(t, 512*mib, flag, c.value)
			r.add("fx", r.fixture())
			for i := range 5 {
				r.admin.call("fx.echo", object{"n": i + 1}).want(200)
			}
			eventually(t, "the history holds "+c.kept, func() bool { return r.admin.get("calls").Get("calls.#.arguments.n").Raw == c.kept })
			equal(t, "the total", r.admin.get("stats").want(200).Get("total_calls").Int(), 5)
		})
	}
}

func TestReferencesThatMultiply(t *testing.T) {
	r := capped(t, 512*mib)
	const levels = 64 // each uses the next one twice
	var tools []object
	for name, level := range map[string]string{
		"properties": `{"type":"object","properties":{"a":%[1]s,"b":%[1]s}}`,
		"all":        `{"allOf":[%[1]s,%[1]s]}`,
		"any":        `{"anyOf":[%[1]s,%[1]s]}`,
		"items":      `{"oneOf":[{"type":"array","items":%[1]s},{"type":"array","items":%[1]s}]}`,
	} {
		ref := func(i int) string { return fmt.Sprintf(`{"$ref":"#/$defs/%d"}`, i) }
		definitions := object{fmt.Sprint(levels): object{"type": "string"}}
		for i := range levels {
			definitions[fmt.Sprint(i)] = json.RawMessage(fmt.Sprintf(level, ref(i+1)))
		}
		tools = append(tools, object{"name": name, "inputSchema": object{"type": "object", "properties": object{"a": json.RawMessage(ref(0))}, "$defs": definitions}})
	}
	r.add("fx", r.fixture("-file", r.write("tools.json", object{"tools": tools})))

	for _, path := range []string{
		"tools", "tools?q=any", "tools/fx.properties", "tools/fx.all", "tools/fx.any", "tools/fx.items",
		"tools?format=openai", "tools?format=anthropic", "tools?format=gemini", "tools?format=mcp",
	} {
		if size := len(r.admin.get(path).want(200).body); size > 2*mib {
			t.Errorf("%s has %d bytes", path, size)
		}
	}
	r.admin.call("fx.properties", `{"a":{"b":{"a":{}}}}`).want(200)
	r.admin.call("fx.properties", `{"a":{"b":{"a":1}}}`).refused(400, "invalid_arguments", "/a/b/a")
	r.admin.call("fx.any", `{"a":"the first branch fits"}`).want(200)
	r.admin.call("fx.any", `{"a":1}`).refused(400, "invalid_arguments")
	r.admin.call("fx.all", `{"a":1}`).refused(400, "invalid_arguments")
	r.admin.call("fx.items", `{"a":`+strings.Repeat("[", levels)+"1"+strings.Repeat("]", levels)+"}").refused(400, "invalid_arguments")

	// Comparing two versions walks the references too.
	r.write("tools.json", strings.ReplaceAll(string(encode(object{"tools": tools})), `"string"`, `"integer"`))
	eventually(t, "the changes are recorded", func() bool { return r.admin.get("changes").Get(`changes.#(type=="changed")#|#`).Int() == 4 })
}

// Text of many tiny values is within every limit on size, and takes a hundred times that size once parsed.
func TestDenseJSON(t *testing.T) {
	r := capped(t, 768*mib)
	zeros := func(size int) string { return "[" + strings.Repeat("0,", size/2) + "0]" }
	tools := r.write("tools.json", `{"tools":[{"name":"dense","inputSchema":{"enum":`+zeros(16*mib)+`}}]}`)
	contains(t, "the warnings", r.add("fx", r.fixture("-builtins", "-file", tools)).Get("warnings").Raw, "dense", "limit")
	r.admin.do("QUERY", "tools", `{"filters":[`+strings.Repeat("{},", 2*mib)+`{}]}`).refused(413, "too_large", "limit")

	var calls []func() answer
	for range 8 {
		calls = append(calls, r.admin.background("fx.fail", `{"a":`+zeros(2*mib)+`}`))
	}
	for _, call := range calls {
		call().want(200)
	}

	r.configure(`{"history":` + zeros(60*mib) + `}`)
	eventually(t, "the file is refused", func() bool { return strings.Contains(r.admin.get("servers").Get("config_error").Str, "limit") })
}

func TestFloods(t *testing.T) {
	r := capped(t, 512*mib)
	r.add("fx", r.fixture())
	r.add("calm", r.fixture())
	events, tr := r.admin.events(), newTraffic(t)
	tr.repeat(20*time.Millisecond, func() { tr.echo(r.admin, "calm.echo") })

	r.admin.call("fx.flood", object{"stderr": 500_000, "notifications": 200_000}).want(200)
	r.admin.call("fx.sleep", object{"ms": 0, "steps": 100_000}, "Accept", "text/event-stream").want(200)
	// One line of stderr that is longer than the cap.
	r.add("endless", object{"command": "sh", "args": []string{"-c", `head -c 600M /dev/zero >&2; exec "$0"`, goTool(t, "mcp-fixture")}})

	tr.audit(r)
	equal(t, "restarts", r.awaitState("fx", "connected").Get("restarts").Int(), 0)
	equal(t, "changes announced", strings.Count(events.String(), `"fx.echo"`), 0)
	for where, text := range map[string]string{
		"the flooder's log": r.admin.get("servers/fx/logs").want(200).body,
		"the endless log":   r.admin.get("servers/endless/logs").want(200).body,
		"Toolrack's log":    r.server.stderr.String(),
	} {
		if len(text) > mib {
			t.Errorf("%s has %d bytes", where, len(text))
		}
	}
}
