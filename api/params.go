package api

import (
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
)

// escapeOrStray matches an escape in a query, or a character that should have been escaped.
var escapeOrStray = regexp.MustCompile(`;|%([0-9A-Fa-f]{2})?`)

// keepWholeQuery makes a semicolon or a stray percent sign stand for itself. Go drops a parameter that has one, and a
// request that loses its agent= or a filter would be answered for more tools than it asked for.
func keepWholeQuery(c echo.Context) {
	query := c.Request().URL.RawQuery
	if _, err := url.QueryUnescape(query); err == nil && !strings.Contains(query, ";") {
		return
	}
	mended := c.Request().Clone(c.Request().Context())
	mended.URL.RawQuery = escapeOrStray.ReplaceAllStringFunc(query, func(match string) string {
		if len(match) > 1 {
			return match
		}
		return url.QueryEscape(match)
	})
	c.SetRequest(mended)
}

// QueryParam spares a request with no query the parsing of one.
func (r request) QueryParam(name string) string {
	if r.Request().URL.RawQuery == "" {
		return ""
	}
	return r.Context.QueryParam(name)
}

func (r request) name() string { return r.pathParam("name") }

// pathParam returns a part of the path. The router leaves it escaped if the path has a RawPath.
func (r request) pathParam(key string) string {
	name := r.Param(key)
	if unescaped, err := url.PathUnescape(name); err == nil && r.Request().URL.RawPath != "" {
		return unescaped
	}
	return name
}

// params reads typed query parameters, and keeps the first error. An empty one counts as absent.
type params struct {
	url.Values
	err error
}

func (r request) params() *params { return &params{Values: r.QueryParams()} }

func (p *params) reject(key, want string) {
	if p.err == nil {
		p.err = reply.Errorf(errcode.BadRequest, "%s is %.100q, but must be %s.", key, p.Get(key), want)
	}
}

func parseParam[T any](p *params, key, want string, parse func(string) (T, error)) (value T, given bool) {
	if p.Get(key) == "" {
		return value, false
	}
	value, err := parse(p.Get(key))
	if errors.Is(err, strconv.ErrRange) {
		p.reject(key, want+" of at most 64 bits")
	} else if err != nil {
		p.reject(key, want)
	}
	return value, err == nil
}

func (p *params) boolean(key string) *bool {
	if value, given := parseParam(p, key, "true or false", strconv.ParseBool); given {
		return new(value)
	}
	return nil
}

func (p *params) integer(key string) int {
	value, _ := parseParam(p, key, "a whole number", strconv.Atoi)
	return value
}

// atLeast reads an integer parameter that must not be below least. It returns 0 if the parameter is absent.
func (p *params) atLeast(key string, least int) int {
	value := p.integer(key)
	if p.Get(key) != "" && value < least {
		p.reject(key, strconv.Itoa(least)+" or more")
	}
	return value
}

const timeFormat = "an RFC 3339 time, such as 2026-01-31T09:00:00Z"

func (p *params) time(key string) time.Time {
	value, _ := parseParam(p, key, timeFormat, func(text string) (time.Time, error) {
		return time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+")) // a zone's + that was not escaped
	})
	return value
}

// list reads a repeatable, comma-separated parameter.
func (p *params) list(key string) (items []string) {
	for _, value := range p.Values[key] {
		items = append(items, strings.FieldsFunc(value, func(c rune) bool { return c == ',' || c == ' ' })...)
	}
	return items
}
