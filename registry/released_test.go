package registry

import (
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var writeSample = flag.String("write-sample", "", "write the sample store, in the current schema, to this new `file`")

const sampleDatabase = "toolrack.db"

var sampleAgent = Caller{Name: "ada", Agent: "chat", Profile: "narrow"}

// sampleOptions has a pinned server that lists the tool, and a server that takes each caller's own key.
func sampleOptions(t *testing.T, tool string, profile object) Options {
	opts := configured(t, object{
		"mcpServers": object{
			"fx":    with(fixture("-file", file(t, "tools.json", catalog(tool, described("b", "B."), described("c", "C.")))), "pinned", true),
			"keyed": object{"command": "no-such-program", "connection": "per-caller", "env": object{"KEY": "${credential:KEY}"}},
		},
		"profiles": object{"narrow": profile},
	})
	opts.StoreKey, opts.Limits.HistoryAge = []byte(strings.Repeat("k", 32)), 100*365*24*time.Hour
	return opts
}

func fillSample(t *testing.T, path string) {
	opts, ctx := sampleOptions(t, approvedTool, object{"include": []string{"fx.*"}, "exclude": []string{"fx.b"}}), t.Context()
	r := ready(t, opts)
	must(r.PutAgent(ctx, sampleAgent, AgentSpec{
		Host: "editor", Exclude: []string{"fx.c"}, Tools: json.RawMessage(`[{"name":"own"},{"name":"broken","unavailable_reason":"No key."}]`),
	}))
	check(t, r.NoteListed(ctx, sampleAgent, Listing{From: must(r.View(ctx, sampleAgent)).Snapshot}))
	must(r.ReportCall(ctx, sampleAgent, Report{Key: "k", Tool: "own", StartedAt: time.Unix(17e8, 0)}))
	check(t, r.SetEnabled(ctx, "fx.a", new(false)))
	must(r.Timeline(ctx, sampleAgent)) // so that the switch is in it
	check(t, r.EndAgent(ctx, sampleAgent))
	check(t, r.SetCredentials(ctx, Caller{Name: "ada"}, "keyed", map[string]string{"KEY": "sample-value"}))
	check(t, r.Close())

	db := must(sql.Open("sqlite", filepath.Join(opts.StateDir, sampleDatabase)))
	defer db.Close()
	// The agent's life moves back a few years, so that it is over by any machine's clock.
	shift := time.Since(time.Unix(17e8, 0)).Microseconds()
	must(db.Exec("UPDATE timeline SET at = at - $1", shift))
	must(db.Exec(`UPDATE agents SET started_at = started_at - $1, active_since = active_since - $1, last_seen = last_seen - $1,
		expires_at = expires_at - $1, listed_at = listed_at - $1`, shift))
	must(db.Exec("VACUUM INTO $1", path))
}

// TestReleasedStoresOpenWhole guards the stored formats of agents, timelines, reports, accounts, approved definitions
// and the audit log. The files in testdata must never be written again.
func TestReleasedStoresOpenWhole(t *testing.T) {
	t.Parallel()
	if *writeSample != "" {
		fillSample(t, *writeSample)
	}
	files := must(filepath.Glob("testdata/*.sqlite"))
	if len(files) == 0 {
		t.Fatal("no sample stores")
	}
	for _, sample := range files {
		// The tool and the profile have changed since, so what they were can only come from the store.
		opts, ctx := sampleOptions(t, breakingTool, object{}), t.Context()
		check(t, os.WriteFile(filepath.Join(opts.StateDir, sampleDatabase), must(os.ReadFile(sample)), 0o600))
		r := ready(t, opts)

		a := must(r.Agents(ctx, asAdmin, AgentQuery{}))[0]
		equal(t, []any{a.ID, a.Caller, a.Host, a.Profile, a.Exclude, a.Via, a.State}, []any{"chat", "ada", "editor", "narrow", []string{"fx.c"}, "api", "gone"})
		equal(t, must(r.Tool(ctx, sampleAgent, "own")).RunsIn, "host")
		var steps []string
		for _, e := range must(r.Timeline(ctx, sampleAgent)) {
			steps = append(steps, fmt.Sprint(e.Type, e.Tools, e.Code))
		}
		equal(t, steps, []string{"started[fx.a own]", "listed[fx.a]", "removed[fx.a]switched_off", "gone[]"})
		overseer := Caller{Name: "ada", Agent: "chat", Admin: true}
		for tool, code := range map[string]string{"fx.a": "ok", "fx.b": "outside_profile", "fx.c": "excluded", "broken": "unavailable"} {
			equal(t, tool+" "+must(r.Explain(ctx, overseer, ExplainQuery{Tool: tool, At: *a.ListedAt})).Code, tool+" "+code)
		}

		call := r.last()
		equal(t, []any{call.Tool, call.Agent, call.Reported, call.StartedAt.Unix()}, []any{"own", "chat", true, int64(17e8)})
		equal(t, must(r.ReportCall(ctx, sampleAgent, Report{Key: "k", Tool: "own"})).ID, call.ID)
		equal(t, must(r.Accounts("keyed"))[0].Credentials, []string{"KEY"})
		equal(t, r.awaitHeld(breakingTool).Breaking(), true)
		entry := must(r.Audit(ctx, AuditQuery{}))[0]
		equal(t, []string{entry.Action, entry.Target, entry.Outcome}, []string{"tool.disable", "fx.a", "ok"})
	}
}
