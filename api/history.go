package api

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry"
)

// byAgentsCalls is byAgent for a route that needs no palette. An agent's calls outlast the profile that it had.
func (h *handler) byAgentsCalls(next action) action {
	return h.ifAgentNamed(func(r request) error {
		if _, err := h.currentView(r); err != nil && !reply.HasCode(err, errcode.Forbidden) {
			return err
		}
		return next(r)
	}, next)
}

func (h *handler) listCalls(r request) error {
	p := r.params()
	query := registry.HistoryQuery{
		Tool: p.Get("tool_name"), Since: p.time("since"), Status: p.Get("status"),
		MaxResults: p.atLeast("max_results", 1), Offset: p.integer("offset"),
		Caller: p.Get("caller"), AfterID: int64(p.atLeast("after_id", 0)), BeforeID: int64(p.atLeast("before_id", 1)),
	}
	if failed := p.boolean("failed"); failed != nil {
		query.Failed = *failed
	}
	if p.err != nil {
		return p.err
	}
	list := newExportWriter(r, "calls")
	total, err := h.reg.EachRecord(r.ctx(), r.caller, query, func(record registry.Record) bool { return list.add(record) })
	return list.end(fmt.Sprintf(`,"total":%d`, total), err)
}

func (h *handler) getCall(r request) error {
	id, err := strconv.ParseInt(r.Param("id"), 10, 64)
	if err != nil {
		return reply.Errorf(errcode.NotFound, "There is no call with the id %.100q.", r.Param("id"))
	}
	record, err := h.reg.Record(r.ctx(), r.caller, id)
	if err != nil {
		return err
	}
	return sendJSON(r, http.StatusOK, record)
}

func (h *handler) stats(r request) error {
	p := r.params()
	query := registry.StatsQuery{Since: p.time("since"), Caller: p.Get("caller")}
	if p.err != nil {
		return p.err
	}
	stats, err := h.reg.QueryStats(r.ctx(), r.caller, query)
	if err != nil {
		return err
	}
	return sendJSON(r, http.StatusOK, stats)
}

func (h *handler) listChanges(r request) error {
	p := r.params()
	query := registry.ChangeQuery{
		Tool: p.Get("tool_name"), Server: p.Get("server"), Since: p.time("since"), MaxResults: p.atLeast("max_results", 1),
	}
	if p.err != nil {
		return p.err
	}
	list := newListWriter(r, "changes")
	err := h.private.EachChange(r.ctx(), r.caller, query, list.add)
	return list.end("", err)
}
