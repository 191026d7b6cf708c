package api

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/toolrack/toolrack/api/internal/auth"
	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry"
)

// redacted returns the server without its definition, unless the caller is an admin.
func (r request) redacted(server *registry.Server) *registry.Server {
	if r.caller.Admin || r.id.Scope == auth.Admin && r.caller.Agent == "" {
		return server
	}
	return server.Redacted()
}

func (h *handler) listServers(r request) error {
	servers := []*registry.Server{}
	for _, server := range r.view.Servers() {
		servers = append(servers, r.redacted(server))
	}
	list := struct {
		Servers     []*registry.Server `json:"servers"`
		ConfigError *string            `json:"config_error"`
		StoreError  *string            `json:"store_error"`
		Warnings    []string           `json:"warnings"`
	}{Servers: servers, Warnings: orEmpty(r.view.Warnings())}
	if text := r.view.ConfigError(); text != "" {
		list.ConfigError = &text
	}
	if text := r.view.StoreError(r.caller); text != "" {
		list.StoreError = &text
	}
	return sendJSON(r, http.StatusOK, list)
}

func (h *handler) getServer(r request) error {
	server, err := r.view.Server(r.name())
	if err != nil {
		return err
	}
	return sendServer(r, server)
}

func (h *handler) putServer(r request) error {
	entry, err := h.readBody(r)
	if err != nil {
		return err
	}
	server, err := h.reg.PutServerIf(r.ctx(), r.name(), entry, registry.Precondition{IfMatch: etags(r, "If-Match"), IfNoneMatch: etags(r, "If-None-Match")})
	if err != nil {
		return err
	}
	return sendServer(r, server)
}

func (h *handler) patchServer(r request) error {
	var body struct {
		Approved *string `json:"approved"`
	}
	if err := h.readJSON(r, &body); err != nil {
		return err
	}
	if body.Approved == nil {
		return reply.Errorf(errcode.BadRequest, `The body must be {"approved": "<digest>"}, with the digest of the server's held_instructions.`)
	}
	if err := h.reg.ApproveInstructions(r.ctx(), r.name(), *body.Approved); err != nil {
		return err
	}
	return h.getServerNow(r)
}

// getServerNow answers with the server as it is after a change, which the request's view does not show.
func (h *handler) getServerNow(r request) (err error) {
	if r.view, err = h.currentView(r); err != nil {
		return err
	}
	return h.getServer(r)
}

func sendServer(r request, server *registry.Server) error {
	r.Response().Header().Set("Etag", server.ETag)
	return sendJSON(r, http.StatusOK, r.redacted(server))
}

// etags lists the tags in a request's header. It ignores W/, which a proxy adds when it compresses an answer, and
// puts back the quotes that a shell has taken.
func etags(r request, header string) (tags []string) {
	for _, line := range r.Request().Header.Values(header) {
		for tag := range strings.SplitSeq(line, ",") {
			if tag = strings.TrimPrefix(strings.TrimSpace(tag), "W/"); tag != "*" && !strings.HasPrefix(tag, `"`) {
				tag = `"` + tag + `"`
			}
			tags = append(tags, tag)
		}
	}
	return tags
}

func (h *handler) importServers(r request) error {
	text, err := h.readBody(r)
	if err != nil {
		return err
	}
	servers, err := h.reg.ImportServers(r.ctx(), text)
	if err != nil {
		return err
	}
	return sendJSON(r, http.StatusCreated, map[string]any{"servers": servers})
}

func (h *handler) deleteServer(r request) error {
	if err := h.reg.DeleteServer(r.ctx(), r.name()); err != nil {
		return err
	}
	return r.NoContent(http.StatusNoContent)
}

// controlServer runs a refresh or restart, and responds with the server. A failure is not an HTTP error: it shows in
// the server's state and diagnosis.
func (h *handler) controlServer(control func(context.Context, string) error) action {
	return func(r request) error {
		if err := control(r.ctx(), r.name()); errors.Is(err, context.Canceled) {
			return err
		}
		return h.getServerNow(r)
	}
}

func (h *handler) serverLogs(r request) error {
	p := r.params()
	after := p.atLeast("after", 0)
	if p.err != nil {
		return p.err
	}
	server, err := r.view.Server(r.name())
	if err != nil {
		return err
	}
	return sendJSON(r, http.StatusOK, map[string]any{"logs": server.Logs(int64(after))})
}
