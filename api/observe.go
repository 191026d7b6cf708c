package api

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
)

// observe gives each request an id, a line in the log and a place in the metrics, and survives its panic.
func (h *handler) observe(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		start, r, w := time.Now(), c.Request(), c.Response()
		id := requestID(r)
		w.Header().Set(echo.HeaderXRequestID, id)
		if err := h.recovering(next, c); err != nil {
			h.sendError(err, c)
		}
		took := time.Since(start)
		h.metrics.countRequest(r.Method, c.Path(), w.Status, took)
		if h.opts.Logger.Enabled(r.Context(), slog.LevelDebug) {
			// Not the query, which may hold an OAuth code.
			h.opts.Logger.Debug("request", "request_id", id, "method", r.Method, "path", r.URL.Path,
				"status", w.Status, "bytes", w.Size, "duration_ms", float64(took.Microseconds())/1000)
		}
		return nil
	}
}

// requestID keeps a proxy's id, if it is plain enough to log and send back.
func requestID(r *http.Request) string {
	id := r.Header.Get(echo.HeaderXRequestID)
	if id == "" || len(id) > 64 || strings.ContainsFunc(id, func(c rune) bool { return c < '-' || c > 'z' }) {
		return strconv.FormatUint(rand.Uint64(), 36)
	}
	return id
}

// recovering logs a panic at once, since the response may be too far along to take an error.
func (h *handler) recovering(next echo.HandlerFunc, c echo.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = h.expected(c, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	return next(c)
}
