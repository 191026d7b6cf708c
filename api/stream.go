package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/toolrack/toolrack/api/internal/budget"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/mcpwire"
)

// A stream sends server-sent events. The response begins with the first of them.
type stream struct{ w *echo.Response }

// An event waits to be sent.
type event struct {
	name string
	data any
}

func (s stream) event(name string, data any) error {
	encoded, err := jsontree.Marshal(data)
	if err != nil {
		return err
	}
	return s.send(mcpwire.Event{Name: name, Data: encoded}.Append(nil))
}

func (s stream) heartbeat() error { return s.send([]byte(mcpwire.Heartbeat)) }

func (s stream) send(text []byte) error {
	s.begin()
	if err := write(s.w, text); err != nil {
		return err
	}
	return s.flush()
}

// object sends an event without copying its large members, which must have no line break.
func (s stream) object(name string, members jsontree.Fields) error {
	var body budget.Body
	body.AddString("event: " + name + "\ndata: ")
	body.AddObject(members)
	body.AddString("\n\n")
	return s.sendBody(body)
}

// sendShared sends events that other streams send too.
func (s stream) sendShared(owner *budget.Shared, text []byte) error {
	if len(text) == 0 {
		return nil
	}
	body := budget.BodyOf(text)
	body.Shared = owner
	return s.sendBody(body)
}

func (s stream) sendBody(body budget.Body) error {
	s.begin()
	if err := budget.ResponseOf(s.w).WriteBody(body); err != nil {
		return err
	}
	return s.flush()
}

func (s stream) begin() {
	if !s.w.Committed {
		s.w.Header().Set(echo.HeaderContentType, mcpwire.EventStream)
		s.w.Header().Set(echo.HeaderCacheControl, "no-store")
		s.w.Header().Set("X-Accel-Buffering", "no")
		s.w.WriteHeader(http.StatusOK)
	}
}

func (s stream) flush() error { return http.NewResponseController(s.w.Writer).Flush() }
