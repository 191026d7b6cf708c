package api

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/toolrack/toolrack/api/internal/budget"
	"github.com/toolrack/toolrack/api/internal/gateway"
	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/accept"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry"
)

func (h *handler) listTools(r request) error {
	if r.Request().URL.RawQuery == "" {
		return h.sendTools(r, selection{})
	}
	selection, err := parseSelection(r.params())
	if err != nil {
		return err
	}
	return h.sendTools(r, selection)
}

func (h *handler) queryTools(r request) error {
	selection, err := parseSelection(r.params())
	if err != nil {
		return err
	}
	var body struct {
		Filters []filter `json:"filters"`
		Fields  []string `json:"fields"`
	}
	text, err := h.readBody(r)
	if err != nil {
		return err
	}
	if bytes.Count(text, []byte(",")) >= maxQueryValues {
		return reply.Errorf(errcode.TooLarge, "The query has more than %d comma-separated values, which is the limit.", maxQueryValues)
	}
	if err := decodeJSON(text, &body); err != nil {
		return err
	}
	selection.Filters = body.Filters
	selection.Fields = sortedSet(append(selection.Fields, body.Fields...))
	return h.sendTools(r, selection)
}

// sendTools answers from the discovery cache.
func (h *handler) sendTools(r request, s selection) error {
	key := h.cacheKey(r.caller.Profile, r.view.Snapshot, s.key())
	answer, hit, err := h.cache.get(key, s.isSearch(), func() (*rendered, error) { return h.renderTools(r, s, key) })
	if err != nil {
		return err
	}
	h.metrics.countCache(hit)
	if r.isFromAgent() && s.isWholeForModels() { // only a list in a vendor's format reaches a model
		if err := h.reg.NoteListed(r.Request().Context(), r.caller, registry.Listing{From: r.view.Snapshot, Server: s.Server}); err != nil {
			h.opts.Logger.Warn("what an agent has listed is not recorded", "error", err)
		}
	}

	requestHeader, header := r.Request().Header, r.Response().Header()
	setListHeaders(header, answer, hit)
	if hasETag(requestHeader["If-None-Match"], answer.etag[0]) {
		return r.NoContent(http.StatusNotModified)
	}
	body := budget.BodyOf(answer.body)
	if accept.Gzip(firstValue(requestHeader, echo.HeaderAcceptEncoding)) {
		header.Set(echo.HeaderContentEncoding, "gzip")
		body = budget.BodyOf(answer.gzipped())
	}
	body.Shared = answer.shared
	budget.ResponseOf(r.Response()).LiftQueueLimit(r.Request().Context())
	return sendBody(r.Response(), body)
}

func (h *handler) renderTools(r request, s selection, key cacheKey) (*rendered, error) {
	var ranking registry.Ranking
	// Other requests may share this rendering, so it outlasts its own.
	s.Query, ranking = h.reg.WithMeaning(context.WithoutCancel(r.Request().Context()), r.view.Snapshot, s.Query)
	body, err := s.render(r.view.Snapshot, ranking)
	identity := []byte(h.version + key.revision + key.query)
	if ranking.By != "" { // then the answer also depends on the model
		identity = append(append(identity, ranking.By...), body...)
	}
	// The ETag is weak, because the plain and gzipped bodies share it.
	answer := newRendered(fmt.Sprintf(`W/"%.12x"`, sha256.Sum256(identity)), body)
	answer.ranking = ranking
	return answer, err
}

// mcpToolList lends the discovery cache to the gateway.
func (h *handler) mcpToolList(list gateway.ToolList) ([]byte, *budget.Shared) {
	key := h.cacheKey(list.Profile, list.View, mcpQuery+list.Variant)
	key.revision += list.Digest // which also covers the tools of servers that are starting
	answer, hit, _ := h.cache.get(key, false, func() (*rendered, error) {
		return &rendered{body: list.Render(), shared: new(budget.Shared)}, nil
	})
	h.metrics.countCache(hit)
	return answer.body, answer.shared
}

func (h *handler) cacheKey(profile string, view *registry.Snapshot, query string) cacheKey {
	key := cacheKey{group: profile, generation: view.Revision(), revision: view.Revision(), query: query}
	whole := h.reg.Snapshot()
	if ofProfile, _ := whole.For(profile); view != ofProfile { // an agent's or a caller's own
		key.group, key.generation = agentsGroup, whole.Revision()
	}
	return key
}

func hasETag(ifNoneMatch []string, etag string) bool {
	for _, line := range ifNoneMatch {
		if line == "*" || strings.Contains(line, strings.TrimPrefix(etag, "W/")) {
			return true
		}
	}
	return false
}
