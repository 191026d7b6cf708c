package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry"
)

// refreshTimeout keeps a request for a current definition from waiting on a slow server.
const refreshTimeout = 5 * time.Second

type toolDetail struct {
	registry.Tool
	InputSchema      json.RawMessage `json:"input_schema"`
	OutputSchema     json.RawMessage `json:"output_schema"`
	Annotations      json.RawMessage `json:"annotations"`
	Form             json.RawMessage `json:"form"`
	InstructionsHTML string          `json:"instructions_html"`
	Diff             string          `json:"diff,omitempty"`
	DiffSummary      string          `json:"diff_summary,omitempty"`
	Breaking         *bool           `json:"breaking,omitempty"`
	Warning          string          `json:"warning,omitempty"`
	RefreshError     string          `json:"refresh_error,omitempty"`
}

func (h *handler) getTool(r request) error {
	p := r.params()
	refresh := p.boolean("refresh")
	if p.err != nil {
		return p.err
	}
	if refresh == nil || !*refresh {
		return h.sendTool(r, nil)
	}
	tool, err := h.reg.Tool(r.Request().Context(), r.caller, r.name())
	if err != nil {
		return err
	}
	if tool.Server != "" {
		return h.sendTool(r, h.refresh(r, tool.Server))
	}
	return h.sendTool(r, nil)
}

func (h *handler) refresh(r request, name string) error {
	server, err := r.view.Server(name)
	switch {
	case err != nil:
		return err
	case server.State == "sleeping":
		return errors.New("the server is sleeping, and only a call wakes it")
	case server.Connection != "shared" && !r.caller.Admin:
		return errors.New("the server is not shared, and only an admin can make its connections list again early")
	case server.State != "connected" && !r.caller.Admin:
		return errors.New("the server is not connected, and only an admin can make Toolrack try it again early")
	}
	refresh := h.private.RelistServer // it cannot cut a backoff short, even if the server has failed since the view was made
	if r.caller.Admin {
		refresh = h.reg.RefreshServer
	}
	ctx, cancel := context.WithTimeout(r.ctx(), refreshTimeout)
	defer cancel()
	err = refresh(ctx, name)
	if err != nil && ctx.Err() != nil {
		return errors.New("the server did not list its tools within " + refreshTimeout.String())
	}
	return err
}

// sendTool answers with the tool as it is now, which may be newer than the request's view.
func (h *handler) sendTool(r request, refreshError error) error {
	tool, err := h.reg.Tool(r.Request().Context(), r.caller, r.name())
	if err != nil {
		return err
	}
	detail := toolDetail{
		Tool: *tool, InputSchema: tool.InputSchema, OutputSchema: tool.OutputSchema, Annotations: tool.Annotations,
		Form: tool.Form(), InstructionsHTML: renderMarkdown(tool.Instructions),
	}
	if tool.Held {
		detail.Diff, detail.DiffSummary, detail.Breaking = tool.Diff(), tool.DiffSummary(), new(tool.Breaking())
	}
	if err := tool.SchemaError(); err != nil {
		detail.Warning = sentence(err.Error())
	}
	if refreshError != nil {
		detail.Stale, detail.RefreshError = true, sentence(refreshError.Error())
	}
	return sendJSON(r, http.StatusOK, detail)
}

func (h *handler) patchTool(r request) error {
	var body struct {
		Enabled  json.RawMessage `json:"enabled"` // raw, since null differs from absent
		Approved *string         `json:"approved"`
	}
	if err := h.readJSON(r, &body); err != nil {
		return err
	}
	var enabled *bool
	if body.Enabled == nil && body.Approved == nil || body.Enabled != nil && json.Unmarshal(body.Enabled, &enabled) != nil {
		return reply.Errorf(errcode.BadRequest, `The body must be {"enabled": true, false or null} or {"approved": "<digest>"}.`)
	}
	if body.Approved != nil {
		if err := h.reg.Approve(r.ctx(), r.name(), *body.Approved); err != nil {
			return err
		}
	}
	if body.Enabled != nil {
		if err := h.reg.SetEnabled(r.ctx(), r.name(), enabled); err != nil {
			return err
		}
	}
	return h.sendTool(r, nil)
}
