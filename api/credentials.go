package api

import (
	"encoding/json"
	"net/http"

	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
)

// checkNamed refuses a token that has only its id for a name. What it set up would be lost with the token.
// An issuer's token always has a name, which also serves as its id if it has no jti.
func (r request) checkNamed() error {
	if r.id.Name == r.id.ID && !r.id.FromIssuer {
		return reply.Errorf(errcode.Forbidden, "A sign-in and credentials belong to a caller's name, and this token has none. Get one with: toolrack token --scope call --name NAME")
	}
	return nil
}

func (h *handler) putCredentials(r request) error {
	if _, err := r.view.Server(r.name()); err != nil {
		return err
	}
	if err := r.checkNamed(); err != nil {
		return err
	}
	body, err := h.readBody(r)
	if err != nil {
		return err
	}
	var values map[string]string
	if json.Unmarshal(body, &values) != nil { // its error may quote a secret
		return reply.Errorf(errcode.BadRequest, `The body must be a JSON object of strings, such as {"TOKEN": "value"}.`)
	}
	if err := h.reg.SetCredentials(r.ctx(), r.caller, r.name(), values); err != nil {
		return err
	}
	return r.NoContent(http.StatusNoContent)
}

func (h *handler) deleteCredentials(r request) error {
	if err := h.reg.DeleteCredentials(r.ctx(), r.caller, r.name()); err != nil {
		return err
	}
	return r.NoContent(http.StatusNoContent)
}

// byCaller lets an admin add ?caller= to make a request about that caller. It goes inside byAgent, where caller= says
// whose the agent is.
func (h *handler) byCaller(next action) action {
	return func(r request) (err error) {
		name := r.QueryParam("caller")
		if name == "" || r.caller.Agent != "" || name == r.id.Name && !r.caller.Admin {
			return next(r)
		}
		if !r.caller.Admin {
			return reply.Errorf(errcode.Forbidden, "Naming another caller needs the admin scope.")
		}
		r.caller.Name, r.caller.Admin = name, false // so it has exactly that caller's tools
		if r.view, err = h.currentView(r); err != nil {
			return err
		}
		return next(r)
	}
}

// forOneself refuses a caller= that names another, since the request would set things up for the token's own caller.
func forOneself(next action) action {
	return func(r request) error {
		if name := r.QueryParam("caller"); name != "" && name != r.id.Name {
			return reply.Errorf(errcode.Forbidden, "Each caller does this for itself, so caller= cannot name another here. Use a token of %.200q.", name)
		}
		return next(r)
	}
}
