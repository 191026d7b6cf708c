package registry

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

var chat = Caller{Name: "ada", Agent: "chat"}

func (r rack) explain(tool string, at time.Time) string {
	return must(r.Explain(r.t.Context(), chat, ExplainQuery{Tool: tool, At: at})).Code
}

func TestExplainAnswersForThePastAfterARestart(t *testing.T) {
	t.Parallel()
	opts := oneServer(t, fixture())
	r := ready(t, opts)
	must(r.PutAgent(t.Context(), chat, AgentSpec{Tools: json.RawMessage(`[{"name":"own"}]`)}))
	type question struct {
		tool string
		at   time.Time
	}
	answers := map[question]string{}
	expect := func(tool, code string) {
		t.Helper()
		equal(t, r.explain(tool, time.Time{}), code)
		must(r.Timeline(t.Context(), chat)) // so that a state which lasts only a moment is written
		answers[question{tool, time.Now()}] = code
	}
	configure := func(entry object) {
		write(t, opts.ConfigFiles[0], object{"mcpServers": entry})
		check(t, r.Reload())
	}
	expect("fx.echo", "ok")
	expect("own", "ok")
	check(t, r.SetEnabled(t.Context(), "fx.echo", new(false)))
	expect("fx__echo", "switched_off")
	must(r.PutAgent(t.Context(), chat, AgentSpec{Exclude: []string{"fx.echo"}, Tools: json.RawMessage(`[{"name":"own","unavailable_reason":"No key."}]`)}))
	expect("fx.echo", "excluded")
	expect("own", "unavailable")
	configure(object{"fx": with(fixture(), "disabled", true)})
	expect("fx.env", "server_disabled")
	configure(object{"fx": object{"command": "no-such-program"}})
	r.awaitState("fx", "failed")
	expect("fx.env", "server_down")
	configure(object{})
	expect("fx.env", "unknown_tool")

	check(t, r.Close())
	r = ready(t, opts)
	for q, code := range answers {
		equal(t, q.tool+" "+r.explain(q.tool, q.at), q.tool+" "+code)
	}
	var steps []string
	for _, e := range must(r.Timeline(t.Context(), chat)) {
		steps = append(steps, strings.TrimSpace(fmt.Sprint(e.Type, " ", e.Server, " ", e.Code)))
	}
	equal(t, steps, []string{"started", "removed fx switched_off", "removed  unavailable", "removed fx server_disabled"})
	refused(t, errorOf(r.Explain(t.Context(), chat, ExplainQuery{Tool: "own", At: time.Now().Add(-time.Hour)})), "bad_request", "began at")
	refused(t, errorOf(r.Explain(t.Context(), Caller{}, ExplainQuery{Tool: "own", At: time.Now()})), "bad_request", "needs an agent")
}

func TestReplicasShareAgents(t *testing.T) {
	t.Parallel()
	opts := Options{StateDir: t.TempDir()}
	a, b := start(t, opts), start(t, opts)
	must(a.PutAgent(t.Context(), chat, AgentSpec{Tools: json.RawMessage(`[{"name":"one"}]`)}))
	view := must(b.View(t.Context(), chat))
	equal(t, view.Revision(), must(a.View(t.Context(), chat)).Revision())

	must(a.PutAgent(t.Context(), chat, AgentSpec{Tools: json.RawMessage(`[{"name":"two"}]`)}))
	<-view.AgentChanged
	equal(t, b.explain("two", time.Time{}), "ok")
	equal(t, must(a.ReportCall(t.Context(), chat, Report{Key: "k", Tool: "two"})).ID, must(b.ReportCall(t.Context(), chat, Report{Key: "k", Tool: "two"})).ID)

	view = must(a.View(t.Context(), chat))
	check(t, b.EndAgent(t.Context(), chat))
	<-view.AgentChanged
	equal(t, a.explain("two", time.Time{}), "agent_gone")
}

func TestAListingNeedsItsSnapshot(t *testing.T) {
	t.Parallel()
	r := start(t, Options{})
	must(r.PutAgent(t.Context(), chat, AgentSpec{}))
	refused(t, r.NoteListed(t.Context(), chat, Listing{}), "bad_request", "From")
}

func TestAConnectionHoldsTheLease(t *testing.T) {
	t.Parallel()
	opts := Options{StateDir: t.TempDir()}
	a, b := start(t, opts), start(t, opts)
	agent := func(r rack) Agent { return must(r.Agents(t.Context(), chat, AgentQuery{}))[0] }
	release := must(a.ConnectAgent(t.Context(), chat, AgentSpec{TTL: time.Second}))
	eventually(t, "the other replica sees it outlast its first lease", func() bool {
		seen := agent(b)
		return seen.State == "active" && seen.LastSeen.Sub(seen.StartedAt) > time.Second
	})
	release()
	eventually(t, "it is gone", func() bool { return agent(a).State == "gone" && agent(b).State == "gone" })
}

func TestAHeldLeaseIsActiveHoweverShort(t *testing.T) {
	t.Parallel()
	r := start(t, Options{StateDir: t.TempDir()})
	count := func(state string) int { return len(must(r.Agents(t.Context(), chat, AgentQuery{State: state}))) }
	must(r.PutAgent(t.Context(), chat, AgentSpec{TTL: 100 * time.Millisecond}))
	eventually(t, "it is gone", func() bool { return count("gone") == 1 })
	defer must(r.ConnectAgent(t.Context(), chat, AgentSpec{}))()
	since := must(r.View(t.Context(), chat)).ActiveSince
	eventually(t, "it has outlasted several leases", func() bool {
		equal(t, count("gone"), 0)
		agents := must(r.Agents(t.Context(), chat, AgentQuery{State: "active"}))
		return len(agents) == 1 && agents[0].LastSeen.Sub(since) > 500*time.Millisecond
	})
	equal(t, must(r.View(t.Context(), chat)).ActiveSince, since)
}

func TestARequestersProfileGainsNoOptInTool(t *testing.T) {
	t.Parallel()
	opts := oneServer(t, fixture())
	write(t, opts.ConfigFiles[0], object{
		"mcpServers": object{"fx": with(fixture(), "optIn", true)},
		"profiles":   object{"trusted": object{"enable": []string{"fx.*"}}, "plain": object{"enable": []string{"fx.echo"}}},
	})
	r := ready(t, opts)
	as := func(profile string) Caller { return Caller{Name: "ada", Agent: "chat", Profile: profile} }
	must(r.PutAgent(t.Context(), as("trusted"), AgentSpec{}))
	for profile, codes := range map[string][]string{"": {"ok", "ok"}, "trusted": {"ok", "ok"}, "plain": {"ok", "opt_in"}} {
		for i, tool := range []string{"fx.echo", "fx.env"} {
			equal(t, profile+" "+must(r.Explain(t.Context(), as(profile), ExplainQuery{Tool: tool})).Code, profile+" "+codes[i])
		}
	}
	refused(t, errorOf(r.Call(t.Context(), Call{Tool: "fx.env", Caller: as("plain")})), "tool_disabled", "opt-in")
}

func TestAnExcludedToolIsNotBlamedOnItsServer(t *testing.T) {
	t.Parallel()
	r := ready(t, oneServer(t, object{"command": "no-such-program"}))
	must(r.PutAgent(t.Context(), chat, AgentSpec{Exclude: []string{"fx.delete_*"}}))
	for tool, code := range map[string]string{"fx.delete_all": "excluded", "fx__delete_all": "excluded", "fx.echo": "server_down"} {
		equal(t, tool+" "+r.explain(tool, time.Time{}), tool+" "+code)
	}
}
