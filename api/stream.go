package api

import (
	"fmt"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/toolrack/toolrack/api/internal/reply"
)

// heartbeatInterval keeps proxies from closing a quiet stream.
const heartbeatInterval = 15 * time.Second

// A stream sends server-sent events. The response begins with the first of them.
type stream struct{ w *echo.Response }

func (s stream) event(name string, data any) error {
	line, err := reply.Line(data)
	if err != nil {
		return err
	}
	return s.send(fmt.Appendf(nil, "event: %s\ndata: %s\n", name, line))
}

func (s stream) heartbeat() error { return s.send([]byte(":\n\n")) }

func (s stream) send(text []byte) error {
	if !s.w.Committed {
		s.w.Header().Set(echo.HeaderContentType, "text/event-stream")
		s.w.Header().Set(echo.HeaderCacheControl, "no-store")
		s.w.Header().Set("X-Accel-Buffering", "no")
	}
	if err := write(s.w, text); err != nil {
		return err
	}
	return http.NewResponseController(s.w.Writer).Flush()
}
