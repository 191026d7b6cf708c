package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
)

func (h *handler) cors(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		asked, answer := c.Request().Header, c.Response().Header()
		answer.Add(echo.HeaderVary, echo.HeaderOrigin)
		origin := asked.Get(echo.HeaderOrigin)
		allows := func(allowed string) bool { return allowed == "*" || strings.EqualFold(allowed, origin) }
		if origin == "" || !slices.ContainsFunc(h.opts.CORSOrigins, allows) {
			return next(c)
		}
		answer.Set(echo.HeaderAccessControlAllowOrigin, origin)
		if c.Request().Method != http.MethodOptions {
			answer.Set(echo.HeaderAccessControlExposeHeaders, "ETag, Cache-Status, X-Request-Id, WWW-Authenticate, Mcp-Session-Id")
			return next(c)
		}
		answer.Set(echo.HeaderAccessControlAllowMethods, "GET, HEAD, QUERY, POST, PUT, PATCH, DELETE")
		answer.Set(echo.HeaderAccessControlAllowHeaders, asked.Get(echo.HeaderAccessControlRequestHeaders))
		answer.Set(echo.HeaderAccessControlMaxAge, "600")
		answer.Set("Access-Control-Allow-Private-Network", "true") // a hosted UI that reaches loopback
		return c.NoContent(http.StatusNoContent)
	}
}
