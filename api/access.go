package api

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/toolrack/toolrack/api/internal/auth"
	"github.com/toolrack/toolrack/api/internal/budget"
	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/requestinfo"
	"github.com/toolrack/toolrack/registry"
)

// A request is an authenticated HTTP request, together with the caller's view of the registry.
type request struct {
	echo.Context
	id auth.Identity
	// caller is whose palette and calls the request is about: the token's own, unless it names an agent or previews a profile.
	caller registry.Caller
	view   registry.View
	life   *lifetime
}

type action func(request) error

// A lifetime is a request's context. It is made on first use, so that a request which never waits is not watched.
type lifetime struct {
	tokens *auth.Watcher
	once   sync.Once
	ctx    context.Context
	stop   context.CancelFunc
}

func (l *lifetime) end() {
	if l.stop != nil {
		l.stop()
	}
}

// ctx ends when the client hangs up, or its token is no longer valid.
func (r request) ctx() context.Context {
	l := r.life
	l.once.Do(func() { l.ctx, l.stop = l.tokens.WhileValid(r.withInfo(r.Request().Context()), r.id) })
	return l.ctx
}

// withInfo lets the registry name the request in its records.
func (r request) withInfo(ctx context.Context) context.Context {
	return requestinfo.With(ctx, requestinfo.Info{ID: firstValue(r.Response().Header(), echo.HeaderXRequestID), Caller: r.id.Name, Trace: traceOf(r.Request())})
}

// currentView returns what the request sees now, which may be newer than its view.
func (h *handler) currentView(r request) (registry.View, error) {
	return r.id.View(r.Request().Context(), h.reg, r.caller)
}

// An audience says whether a route takes tokens that are confined to an agent.
type audience bool

const unconfined, confinedToo audience = false, true

// require returns middleware that authenticates a request and checks that its token has at least this scope.
func (h *handler) require(scope auth.Scope, who audience) func(action) echo.HandlerFunc {
	return func(next action) echo.HandlerFunc {
		return func(c echo.Context) error {
			id, err := h.authenticate(c)
			if err != nil {
				return err
			}
			budget.ResponseOf(c.Response()).SetCaller(id.Name)
			keepWholeQuery(c)
			r := request{Context: c, id: id, caller: id.Caller(), life: &lifetime{tokens: h.tokens}}
			if id.Agent != "" && who != confinedToo {
				return h.refuse(r, reply.Errorf(errcode.Forbidden, "This token is confined to the agent %q. It can only list and call that agent's tools, and see its calls and questions.", id.Agent))
			}
			if id.Scope < scope {
				return h.refuse(r, h.scopeError(c, id, scope))
			}
			if r.view, err = h.currentView(r); err != nil {
				return err
			}
			defer r.life.end()
			return id.ExplainCancellation(next(r), h.reg.Snapshot())
		}
	}
}

// admitted is like require, but the request also waits while its caller is over its share of the budget.
func (h *handler) admitted(scope auth.Scope, who audience) func(action) echo.HandlerFunc {
	return func(next action) echo.HandlerFunc {
		return h.require(scope, who)(func(r request) (err error) {
			if h.budget.Overdrawn() {
				if err := h.budget.Admit(r.ctx(), r.id.Name); err != nil {
					return err
				}
				if r.view, err = h.currentView(r); err != nil {
					return err
				}
			}
			return next(r)
		})
	}
}

func (h *handler) authenticate(c echo.Context) (auth.Identity, error) {
	const remedy = "Run `toolrack token` to get one, and send it with: curl -H 'Authorization: Bearer TOKEN'"
	scheme, token, _ := strings.Cut(firstValue(c.Request().Header, echo.HeaderAuthorization), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return auth.Identity{}, reply.Errorf(errcode.Unauthorized, "The request has no bearer token. %s", remedy)
	}
	id, err := h.verifier.Verify(c.Request().Context(), token, h.ownResources(c.Request())...)
	if errors.Is(err, auth.ErrNoScope) && c.Path() == "/mcp" { // after a 401, an MCP client would renew the same token
		h.askForScope(c.Response(), c.Request(), auth.Call)
		return id, reply.Errorf(errcode.Forbidden, "%s", sentence(err.Error()))
	}
	if errors.Is(err, auth.ErrUnchecked) {
		c.Response().Header().Set(echo.HeaderRetryAfter, "10")
		return id, reply.Errorf(errcode.Unauthorized, "%s Try again when the issuer is back.", sentence(err.Error()))
	}
	if err != nil {
		return id, reply.Errorf(errcode.Unauthorized, "%s %s", sentence(err.Error()), remedy)
	}
	if h.people.due(id) {
		go h.people.remember(id)
	}
	return id, nil
}

// previewable lets an admin add ?profile= to see a route as a token of that profile would, and ?caller= to see it
// as that caller would.
func (h *handler) previewable(next action) action {
	return h.byCaller(func(r request) (err error) {
		profile := r.QueryParam("profile")
		if profile == "" || profile == r.caller.Profile {
			return next(r)
		}
		if r.id.Scope != auth.Admin {
			return reply.Errorf(errcode.Forbidden, "Previewing a profile needs the admin scope.")
		}
		if _, err := h.reg.Snapshot().For(profile); err != nil {
			return reply.Errorf(errcode.NotFound, "The config has no profile named %.200q.", profile)
		}
		r.caller.Profile = profile
		if r.view, err = h.currentView(r); err != nil {
			return err
		}
		return next(r)
	})
}

// byAgent lets a request add ?agent= to be about that agent. An admin can add caller= to say whose it is.
func (h *handler) byAgent(next action) action {
	return h.ifAgentNamed(func(r request) (err error) {
		if r.view, err = h.currentView(r); err != nil {
			return err
		}
		return next(r)
	}, next)
}

// ifAgentNamed passes a request with ?agent= to named, with that agent as its caller. Any other goes to otherwise.
func (h *handler) ifAgentNamed(named, otherwise action) action {
	return func(r request) (err error) {
		id := r.QueryParam("agent")
		if id == "" {
			return otherwise(r)
		}
		if r.caller, err = h.private.AsAgent(r.Request().Context(), r.caller, id, r.QueryParam("caller")); err != nil {
			return err
		}
		return named(r)
	}
}

// unlessLocked refuses the action when Options.Locked is set.
func (h *handler) unlessLocked(next action) action {
	if h.opts.Locked {
		return func(r request) error {
			return h.refuse(r, reply.Errorf(errcode.Locked, "This Toolrack is locked, so it accepts no changes through the API. Change its config file instead."))
		}
	}
	return next
}

func (h *handler) me(r request) error {
	return sendJSON(r, http.StatusOK, map[string]any{
		"name": r.id.Name, "scope": r.id.Scope.String(), "profile": r.id.Profile, "agent": r.id.Agent, "expires_at": r.id.Expires.UTC(),
		"locked": h.opts.Locked, "version": h.version, "person": h.people.of(r.Request().Context(), r.id),
	})
}

func (h *handler) listProfiles(r request) error {
	visible := []registry.Profile{}
	for _, profile := range h.reg.Snapshot().Profiles() {
		if r.id.Scope == auth.Admin || profile.Name == r.id.Profile {
			visible = append(visible, profile)
		}
	}
	return sendJSON(r, http.StatusOK, map[string]any{"profiles": visible})
}

func (h *handler) serveMCP(r request) error {
	h.gateway.Serve(r.Response(), r.Request().WithContext(r.withInfo(r.Request().Context())), r.id)
	return nil
}
