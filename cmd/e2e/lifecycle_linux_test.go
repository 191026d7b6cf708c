package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// processes lists the live processes that stem from the rack, which all have its HOME.
func (r *rack) processes() (pids []int) {
	environments, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range environments {
		if env, _ := os.ReadFile(file); bytes.Contains(env, []byte("HOME="+r.home+"\x00")) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// pid calls a fixture's env or spawn, which both answer with a process id.
func (r *rack) pid(tool string) int {
	r.t.Helper()
	return int(r.admin.call(tool, nil).want(200).Get("result.structuredContent.pid").Int())
}

func TestKillLosesNoAnsweredCall(t *testing.T) {
	t.Parallel()
	r := newRack(t)
	// While the gate is shut, this server starts but never answers.
	gated := object{"command": "sh", "args": []string{"-c", `while [ -e "$HOME/gate" ]; do sleep 0.1; done; exec "$0" -journal "$HOME/journal"`, goTool(t, "mcp-fixture")}}
	r.serve(object{"mcpServers": object{"fx": gated}})
	const definitions = "tools?server=fx&fields=name,digest,input_schema"
	before := r.admin.get(definitions).want(200).Get("tools").Raw
	eventually(t, "the catalogue is stored", func() bool { return r.admin.get("changes").Get("changes.#").Int() > 0 })

	grandchild := r.pid("fx.spawn")
	inFlight := r.admin.background("fx.sleep", object{"ms": 600_000})
	r.awaitSleeps(1)
	tr := newTraffic(t)
	for range 8 {
		tr.repeat(time.Millisecond, func() { tr.echo(r.admin, "fx.echo") })
	}
	tr.awaitMore(200)
	r.server.stop(syscall.SIGKILL)
	tr.stop()
	inFlight().want(0)
	leftovers := r.processes()
	if !slices.Contains(leftovers, grandchild) {
		t.Fatalf("the grandchild %d is not among the leftovers %v, so there is nothing to clear", grandchild, leftovers)
	}

	r.write("gate", "")
	r.resume()
	for _, pid := range r.processes() {
		if slices.Contains(leftovers, pid) {
			t.Errorf("process %d survived the next start", pid)
		}
	}
	equal(t, "the remembered tools", r.admin.get(definitions).want(200).Get("tools").Raw, before)
	const flags = "[stale,is_available]"
	equal(t, "a remembered tool", r.admin.get("tools/fx.echo").want(200).Get(flags).Raw, "[true,false]")
	r.as("").get("/readyz").want(503)
	equal(t, "the call in flight", r.admin.get("calls?tool_name=fx.sleep").want(200).Get("calls.#.status").Raw, `["interrupted"]`)
	tr.audit(r)

	check(t, os.Remove(r.path("gate")))
	r.await("/readyz")
	equal(t, "a confirmed tool", r.admin.get("tools/fx.echo").want(200).Get(flags).Raw, "[false,true]")
}

func TestStoppingLeavesNoProcess(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			r := newRack(t)
			r.launch(object{"mcpServers": object{"fx": r.fixture(), "frozen": r.fixture(), "starting": r.fixture("-start-delay", "1h")}},
				"--workspace", t.TempDir(), "--enable", "shell")
			r.awaitState("fx", "connected")
			r.awaitState("frozen", "connected")
			r.admin.events()
			r.admin.events()
			r.pid("fx.spawn")
			check(t, syscall.Kill(r.pid("frozen.env"), syscall.SIGSTOP))
			calls := []func() answer{
				r.admin.background("fx.sleep", object{"ms": 600_000}),
				r.admin.background("shell", object{"command": `sleep 600 & touch "$HOME/begun"; wait`}),
			}
			r.awaitSleeps(1)
			eventually(t, "the command has begun", func() bool { _, err := os.Stat(r.path("begun")); return err == nil })
			if pids := r.processes(); len(pids) < 7 {
				t.Fatalf("only %v are running", pids)
			}

			equal(t, "the exit status", r.server.stop(signal), 0)
			equal(t, "processes left", fmt.Sprint(r.processes()), "[]")
			for _, call := range calls {
				call().refused(503, "tool_unavailable", "shut down")
			}
			r.resume()
			equal(t, "interrupted calls", r.admin.get("calls?status=interrupted").want(200).Get("total").Int(), 2)
		})
	}
}

func TestReloadTouchesOnlyChangedServers(t *testing.T) {
	t.Parallel()
	r := newRack(t)
	r.serve(object{"mcpServers": object{"kept": r.fixture(), "changed": r.fixture(), "removed": r.fixture()}})
	kept, obsolete := r.pid("kept.env"), []int{r.pid("changed.env"), r.pid("removed.env"), r.pid("removed.spawn")}
	events := r.admin.events()

	r.configure(object{"mcpServers": object{"kept": r.fixture(), "changed": r.fixture("-page-size", "2"), "added": r.fixture()}})
	r.awaitState("added", "connected")
	r.awaitState("changed", "connected")
	eventually(t, "the obsolete processes are gone", func() bool {
		return !slices.ContainsFunc(r.processes(), func(pid int) bool { return slices.Contains(obsolete, pid) })
	})
	eventually(t, "listeners are told", func() bool {
		return strings.Contains(events.String(), `"added.echo"`) && strings.Contains(events.String(), `"removed.echo"`)
	})

	r.configure("{\"mcpServers\": {\n  oops")
	eventually(t, "the broken edit is shown", func() bool {
		return strings.Contains(r.admin.get("servers").Get("config_error").Str, "config.json:2:")
	})
	equal(t, "the servers", r.admin.get("servers").want(200).Get("servers.#.name").Raw, `["added","changed","kept"]`)
	equal(t, "the kept server's process", r.pid("kept.env"), kept)
}

func TestHangUpReloads(t *testing.T) {
	t.Parallel()
	r := newRack(t)
	// The edit keeps the file's identity, size and time, so that only the signal can bring it in.
	file, longAgo := r.path("config.json"), time.Unix(1e9, 0)
	define := func(server string) {
		check(t, os.WriteFile(file, encode(object{"mcpServers": object{server: r.fixture()}}), 0o600))
		check(t, os.Chtimes(file, longAgo, longAgo))
	}
	define("one")
	r.serve(nil, "--config", file)
	define("two")

	r.server.signal(syscall.SIGHUP)
	r.awaitState("two", "connected")
	r.admin.get("servers/one").refused(404, "not_found")
}

func TestKilledServerShowsAndRecovers(t *testing.T) {
	t.Parallel()
	r := newRack(t)
	r.serve(object{"mcpServers": object{"fx": r.fixture()}})
	first, events := r.pid("fx.env"), r.admin.events()
	check(t, syscall.Kill(first, syscall.SIGKILL))
	eventually(t, "listeners are told", func() bool { return strings.Contains(events.String(), "event: server") })
	eventually(t, "it is back", func() bool { return r.admin.get("servers/fx").Get("[state,restarts]").Raw == `["connected",1]` })
	if r.pid("fx.env") == first {
		t.Error("the killed process answered")
	}
}
