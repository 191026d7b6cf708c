package api

import (
	"strings"
	"testing"
)

func TestServers(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	r.do(r.read, "GET /api/v2/servers").is(200, "servers.#.state", `["connected","connected"]`, "servers.#.definition", "[null,null]",
		"servers.0.capabilities.prompts", "1", "config_error", "null")
	r.do(r.admin, "GET /api/v2/servers/fix").is(200, "definition.env.API_KEY", "***", "editable", "false")
	r.do(r.admin, `PUT /api/v2/servers/fix {"command":"other"}`).fails("conflict", "config.json")
	r.do(r.admin, "DELETE /api/v2/servers/fix").fails("conflict", "config.json")
	r.do(r.admin, "POST /api/v2/servers/fix/login").fails("conflict", "url")
	r.do(r.admin, "POST /api/v2/servers/nothing/restart").fails("not_found", "nothing")
	r.do(r.admin, "GET /api/v2/servers/fix/logs?after=1").is(200, "logs.0.seq", "2")
}

func TestStoredServers(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	r.do(r.admin, `PUT /api/v2/servers/mine {"args":[]}`).fails("bad_request", "command")
	put := r.do(r.admin, `PUT /api/v2/servers/my%20own {"command":`+r.fixture()+`,"env":{"TOKEN":"swordfish-swordfish"}}`).
		is(200, "name", "my own", "editable", "true").lacks("swordfish")
	r.do(r.admin, "PUT /api/v2/servers/my%20own "+put.get("definition")).is(200)
	r.await(r.read, "GET /api/v2/servers/my%20own", "state", "connected")
	if env := r.do(r.call, "POST /api/v2/tools/my%20own.env/call").is(200).get("result"); !strings.Contains(env, "swordfish-swordfish") {
		t.Errorf("the masked value was not kept: %s", env)
	}
	r.do(r.admin, "DELETE /api/v2/servers/my%20own").is(204)
	r.do(r.read, "GET /api/v2/tools?server=my+own").is(200, "total", "0")

	const pasted = `{"mcpServers": {"ghost": {"command": "no-such-program",},}} // from a README`
	r.do(r.admin, "POST /api/v2/servers "+pasted).is(201, "servers.#.name", `["ghost"]`)
	r.do(r.admin, "POST /api/v2/servers "+pasted).fails("conflict", "ghost")
	r.do(r.admin, "POST /api/v2/servers/ghost/restart").is(200, "state", "failed", "diagnosis.code", "command_not_found")
	r.do(r.read, "GET /api/v2/tools/ghost.boo").fails("not_found", "no-such-program").is(404, "details.0.diagnosis.code", "command_not_found")
}

func TestReadiness(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	slow := `PUT /api/v2/servers/slow {"command":` + r.fixture() + `,"args":["-start-delay","1h"]}`
	r.do(r.admin, slow).is(200, "state", "connecting")
	r.do("", "GET /readyz").is(503)
	r.do(r.admin, `PUT /api/v2/servers/slow {"command":"no-such-program"}`).is(200)
	r.await("", "GET /readyz", "status", "ok")
	r.do(r.admin, slow).is(200)
	r.do("", "GET /readyz").is(200)
}

func TestEvents(t *testing.T) {
	t.Parallel()
	stopping := make(chan struct{})
	r := newRack(t, Options{Stopping: stopping})
	events, reader := r.listen(r.call, "GET /api/v2/events"), r.listen(r.read, "GET /api/v2/events")
	if got, want := events.next(), `hello {"revision":"`+r.do(r.read, "GET /api/v2/tools").get("revision")+`"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	r.write("shop.json", strings.Replace(shopCatalog, "get_order", "get_orders", 1))
	events.until(`"added":["shop.get_orders"],"changed":[],"removed":["shop.get_order"]`)

	r.do(r.admin, "POST /api/v2/tools/fix.echo/call").is(200)
	r.do(r.call, "POST /api/v2/tools/fix.echo/call").is(200)
	if seen := events.until(`call {"id":2,"tool":"fix.echo","status":"ok"}`); strings.Contains(seen, `"id":1`) {
		t.Errorf("another caller's call:\n%s", seen)
	}

	r.write("config.json", "{\n oops")
	events.until(`server {"name":"","state":"config"}`)
	if list := r.do(r.read, "GET /api/v2/servers").is(200, "servers.#", "2"); !strings.Contains(list.get("config_error"), "config.json:2:") {
		t.Errorf("config_error is %s", list.get("config_error"))
	}
	r.write("config.json", `{"mcpServers":{}}`)
	events.until(`server {"name":"fix","state":"removed"}`)

	close(stopping)
	if seen := reader.until("end"); strings.Contains(seen, "call {") {
		t.Errorf("calls in a reader's stream:\n%s", seen)
	}
}
