package api

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/toolrack/toolrack/api/internal/auth"
	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry"
)

func (h *handler) listAgents(r request) error {
	p := r.params()
	query := registry.AgentQuery{Caller: p.Get("caller"), State: p.Get("state"), MaxResults: p.atLeast("max_results", 1)}
	if p.err != nil {
		return p.err
	}
	agents, err := h.reg.Agents(r.ctx(), r.id.Caller(), query)
	list := newListWriter(r, "agents")
	for _, agent := range agents {
		if !list.add(agent) {
			break
		}
	}
	return list.end("", err)
}

// inPath makes the request one for the agent that its path names.
func (h *handler) inPath(next action) action {
	return func(r request) (err error) {
		if r.caller, err = h.private.AsAgent(r.Request().Context(), r.caller, r.pathParam("id"), r.QueryParam("caller")); err != nil {
			return err
		}
		return next(r)
	}
}

// isOwn is false for an admin who has named another caller's agent.
func (r request) isOwn() bool { return r.caller.Name == r.id.Name }

// asOwner refuses an admin who has named another caller's agent.
func asOwner(next action) action {
	return func(r request) error {
		if !r.isOwn() {
			return reply.OthersAgent(r.caller)
		}
		return next(r)
	}
}

func (h *handler) getAgent(r request) error {
	agents, err := h.reg.Agents(r.ctx(), r.caller, registry.AgentQuery{ID: r.caller.Agent, Caller: r.caller.Name})
	if err != nil {
		return err
	}
	if len(agents) == 0 {
		_, err := h.reg.View(r.ctx(), r.caller) // for its error, which all routes give for an unknown agent
		return cmp.Or(err, error(reply.Errorf(errcode.NotFound, "The agent is no longer kept.")))
	}
	return sendJSON(r, http.StatusOK, agents[0])
}

func (h *handler) putAgent(r request) error {
	var body struct {
		Host    string          `json:"host"`
		Title   string          `json:"title"`
		Tools   json.RawMessage `json:"tools"`
		Include []string        `json:"include"`
		Exclude []string        `json:"exclude"`
		TTL     string          `json:"ttl"`
		// The rest of a list of tools is ignored, so that one can be sent back whole.
		Total, Revision json.RawMessage
	}
	if err := h.readJSON(r, &body); err != nil {
		return err
	}
	ttl, err := parseTTL(body.TTL)
	if err != nil {
		return err
	}
	r.caller.Agent = r.pathParam("id")
	agent, err := h.reg.PutAgent(r.ctx(), r.caller, registry.AgentSpec{
		Host: body.Host, Title: body.Title, Tools: body.Tools, Include: body.Include, Exclude: body.Exclude, TTL: ttl,
	})
	if err != nil {
		return err
	}
	return sendJSON(r, http.StatusOK, agent)
}

// parseTTL returns 0 for "".
func parseTTL(text string) (time.Duration, error) {
	ttl, err := time.ParseDuration(text)
	if text != "" && (err != nil || ttl <= 0) {
		return 0, reply.Errorf(errcode.BadRequest, `ttl is %.50q, but must be a length of time, such as "90s", "5m" or "2h".`, text)
	}
	return ttl, nil
}

func (h *handler) endAgent(r request) error {
	if err := h.reg.EndAgent(r.ctx(), r.caller); err != nil {
		return err
	}
	if !r.isOwn() { // that also ends the agent's tokens
		h.reg.RecordAudit(r.ctx(), registry.AuditEntry{Action: "agent.end", Target: r.caller.Agent, Detail: r.caller.Name})
	}
	return r.NoContent(http.StatusNoContent)
}

func (h *handler) reportCall(r request) error {
	var body struct {
		Key        string          `json:"key"`
		Tool       string          `json:"tool"`
		Arguments  json.RawMessage `json:"arguments"`
		Result     json.RawMessage `json:"result"`
		Status     string          `json:"status"`
		Error      string          `json:"error"`
		StartedAt  string          `json:"started_at"` // as text, so that a wrong one is named
		DurationMS float64         `json:"duration_ms"`
	}
	if err := h.readJSON(r, &body); err != nil {
		return err
	}
	report := registry.Report{
		Key: body.Key, Tool: body.Tool, Arguments: body.Arguments, Result: body.Result, Status: body.Status, Error: body.Error, DurationMS: body.DurationMS,
	}
	if body.StartedAt != "" && report.StartedAt.UnmarshalText([]byte(body.StartedAt)) != nil {
		return reply.Errorf(errcode.BadRequest, "started_at is %.100q, but must be %s.", body.StartedAt, timeFormat)
	}
	record, err := h.reg.ReportCall(r.ctx(), r.caller, report)
	if err != nil {
		return err
	}
	return sendJSON(r, http.StatusOK, record)
}

// mintToken signs a token that is confined to one agent. It can do nothing that the asking token cannot.
func (h *handler) mintToken(r request) error {
	var body struct {
		Scope string `json:"scope"`
		TTL   string `json:"ttl"`
	}
	if err := h.readJSON(r, &body); err != nil {
		return err
	}
	scope, err := auth.ParseScope(cmp.Or(body.Scope, "read"))
	if err != nil || scope > auth.Call {
		return reply.Errorf(errcode.BadRequest, "scope is %.50q, but must be read or call.", body.Scope)
	}
	ttl, err := parseTTL(body.TTL)
	if err != nil {
		return err
	}
	view, err := auth.StoredView(r.ctx(), h.reg, r.caller)
	if err != nil {
		return err
	}
	if view.ActiveSince.IsZero() {
		return reply.Errorf(errcode.Conflict, "The agent %q is gone, and its tokens end with it. Register it again first.", r.caller.Agent)
	}
	id := r.id.ConfinedTo(r.caller.Agent, view.ActiveSince, scope, cmp.Or(ttl, time.Hour))
	id.ID = rand.Text()
	token, err := auth.Sign(h.opts.Secret, id)
	if err != nil {
		return err
	}
	h.reg.RecordAudit(r.ctx(), registry.AuditEntry{Action: "token.issue", Target: id.ID, Detail: fmt.Sprintf("agent %s, scope %s", id.Agent, id.Scope)})
	return sendJSON(r, http.StatusOK, map[string]string{"token": token})
}

func (h *handler) agentTimeline(r request) error {
	events, err := h.reg.Timeline(r.ctx(), r.caller)
	if err != nil {
		return err
	}
	return sendJSON(r, http.StatusOK, map[string]any{"events": events})
}

func (h *handler) explain(r request) error {
	p := r.params()
	query := registry.ExplainQuery{Tool: p.Get("tool"), Profile: r.caller.Profile, At: p.time("at")}
	if p.err != nil {
		return p.err
	}
	r.caller.Profile = r.id.Profile // an admin who previews a profile may still know of every tool
	explanation, err := h.reg.Explain(r.ctx(), r.caller, query)
	if err != nil {
		return err
	}
	return sendJSON(r, http.StatusOK, explanation)
}

// isFromAgent reports whether the agent's own host is fetching. One who adds caller= or previews a profile only looks.
func (r request) isFromAgent() bool {
	return r.caller.Agent != "" && r.caller.Name == r.id.Name && r.caller.Profile == r.id.Profile &&
		r.QueryParam("caller") == "" && r.Request().Method != http.MethodHead
}
