package api

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestSwitchIsShownAndCanBeReset(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	const list = "GET /api/v2/tools?name=fix.echo"
	r.do(r.read, list).is(200, "tools.0.switch", "null")
	for _, value := range []string{"true", "false", "null"} {
		r.do(r.admin, `PATCH /api/v2/tools/fix.echo {"enabled":`+value+`}`).is(200, "switch", value, "enabled", fmt.Sprint(value != "false"))
		r.do(r.read, list).is(200, "tools.0.switch", value)
	}
}

func TestHeldToolsHaveTheirDiffOnRequest(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	r.write("shop.json", strings.Replace(shopCatalog, `["z"]`, `["z","a"]`, 1))
	r.await(r.read, "GET /api/v2/servers/shop", "held", "1")
	diff := r.do(r.read, "GET /api/v2/tools/shop.get_order").is(200, "breaking", "true").get("diff")
	if !strings.Contains(diff, `+      "a"`) {
		t.Errorf("the diff is %q", diff)
	}
	r.do(r.read, "GET /api/v2/tools?server=shop&fields=diff,breaking").is(200, "tools.0.diff", diff, "tools.#.breaking", "[true,null]")
	r.do(r.read, "GET /api/v2/tools?server=shop").is(200).lacks(`"diff`)
	r.do(r.read, "GET /api/v2/tools/shop.refund%2F100%25").is(200).lacks(`"diff`).lacks(`"breaking`)
	r.do(r.read, "GET /api/v2/tools?server=shop&format=mcp").is(200).lacks("get_order")
}

func TestConditionalPut(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	put := func(secret string) string {
		return `PUT /api/v2/servers/mine {"command":` + r.fixture() + `,"env":{"TOKEN":"` + secret + `"}}`
	}
	r.do(r.admin, put("one"), "If-Match", "*").fails("precondition_failed", "does not exist")
	first := r.do(r.admin, put("one"), "If-None-Match", "*").is(200, "state", "connecting").Header.Get("Etag")
	r.do(r.admin, put("two"), "If-None-Match", "*").fails("precondition_failed", "already")
	r.await(r.admin, "GET /api/v2/servers/mine", "state", "connected").is(200, "etag", first).hasHeader("Etag", first)
	r.do(r.admin, put("***"), "If-Match", `"other", `+first).is(200).hasHeader("Etag", first)

	second := r.do(r.admin, put("two"), "If-Match", strings.Trim(first, `"`)).is(200).get("etag")
	r.do(r.admin, put("three"), "If-Match", first).fails("precondition_failed", "has changed")

	var saved atomic.Int32
	var admins sync.WaitGroup
	for i := range 8 {
		admins.Go(func() {
			if r.start(r.admin, put(fmt.Sprint("secret", i)), "If-Match", second).StatusCode == http.StatusOK {
				saved.Add(1)
			}
		})
	}
	admins.Wait()
	if saved.Load() != 1 {
		t.Errorf("%d edits of one version were saved", saved.Load())
	}

	last := r.do(r.admin, "GET /api/v2/servers/mine").get("etag")
	r.do(r.admin, "DELETE /api/v2/servers/mine").is(204)
	r.do(r.admin, put("***"), "If-Match", last).fails("precondition_failed", "removed")
	r.do(r.admin, "GET /api/v2/servers/mine").is(404)
}
