package gateway

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/mcpwire"
)

func TestFailedCallsSayWhetherTheyRan(t *testing.T) {
	inBothEras(t, "{}", func(r *rig, version string) {
		w := r.wire(version, "")
		want(r, w.call("fx__sleep", `{}`), `"isError":true`, `"_meta":{"ran":"no"`, "did not run")
		want(r, w.call("fx__absent", `{}`), `"error":{`, `"ran":"no"`)
		want(r, r.wire(version, "scope=read").call("fx__echo", `{}`), `"error":{`, `"ran":"no"`)
		want(r, w.call("fx__error", `{}`), `"_meta":{"ran":"maybe"`, "may have run")
		want(r, w.call("fx__raw", `{"text":"7"}`), `"_meta":{"ran":"yes"`, "did run")
		want(r, w.call("fx__fail", `{}`), `"isError":true`, `!"ran"`)
		want(r, w.ask("prompts/get", `{"name":"absent"}`), `"error":{`, `!"ran"`)
	})
}

func TestCallsThatBreakTheProtocolSayWhetherTheyRan(t *testing.T) {
	w := newRig(t, "{}").declaring(modern, "", takesForms)
	want(t, w.call("fx__echo", `{}`, mcpwire.HeaderName, "other"), "-32020", `"ran":"no"`, "did not run")
	want(t, w.ask("tools/call", `{"name":"fx__echo","inputResponses":7}`), "400 ", `"code":"bad_request"`, `"ran":"no"`)
	want(t, w.ask("tools/call", `{"name":"fx__echo","requestState":"used"}`), "400 ", `"code":"bad_request"`, `"ran":"maybe"`, "may have run")
	want(t, w.ask("prompts/get", `{"name":"absent","requestState":"used"}`), "400 ", `"code":"bad_request"`, `!"ran"`)
}

func TestACancellationMayArriveBeforeItsCall(t *testing.T) {
	r := newRig(t, "{}")
	w := r.wire(legacy, "")
	cancel := func(id int) {
		want(t, drain(w.open(http.MethodPost, fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id))), "202 ")
	}
	cancel(1)
	want(t, w.call("fx__sleep", `{"ms":600000}`), `"isError":true`, "cancelled")
	if journal, _ := os.ReadFile(filepath.Join(r.dir, "journal")); strings.Contains(string(journal), "sleep") {
		t.Errorf("the call reached the server: %s", journal)
	}
	cancel(1) // late, so it is not for the next request with this id
	want(t, w.call("fx__echo", `{"n":1}`), `"structuredContent"`)
}

// A client that is told that its session has ended gives up the calls that it still has running.
func TestAtAShutdownASessionLastsAsLongAsItsCalls(t *testing.T) {
	r := newRig(t, "{}")
	busy, idle := r.wire(legacy, ""), r.wire(legacy, "")
	gate := filepath.Join(r.dir, "gate")
	call := busy.open(http.MethodPost, fmt.Sprintf(`{"jsonrpc":"2.0","id":"held","method":"tools/call",`+
		`"params":{"name":"fx__sleep","arguments":{"ms":0,"steps":1,"until":%q},"_meta":{"progressToken":1}}}`, gate))
	r.stop()
	hasEnded := func(w wire) bool { // in this process; the store keeps it for the next
		r.sessions.mu.Lock()
		defer r.sessions.mu.Unlock()
		return r.sessions.byID[w.session] == nil
	}
	r.eventually("the idle session ends", func() bool { return hasEnded(idle) })
	want(t, busy.ask("ping", "{}"), `"result":{}`)
	want(t, idle.ask("ping", "{}"), `"result":{}`)
	must(t, os.WriteFile(gate, nil, 0o600))
	want(t, drain(call), "slept")
	r.eventually("the busy session ends", func() bool { return hasEnded(busy) })
}
