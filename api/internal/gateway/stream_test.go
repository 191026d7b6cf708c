package gateway

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func TestAQuickAnswerGoesInOnePiece(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := httptest.NewRecorder()
		s := newStream(w, true)
		s.hold()
		s.Flush()
		synctest.Wait()
		s.mu.Lock()
		if w.Flushed {
			t.Error("flushed at once")
		}
		s.mu.Unlock()
		time.Sleep(headStart)
		synctest.Wait()
		if !w.Flushed {
			t.Error("not flushed after the head start")
		}
	})
}

func TestHeartbeats(t *testing.T) {
	const beat = ": keep-alive\n\n"
	refuseLate := func(s *stream) {
		s.Header().Set("Content-Type", "application/json")
		s.WriteHeader(http.StatusBadRequest)
		_, _ = s.Write([]byte("{}"))
	}
	for name, c := range map[string]struct {
		steps  []func(*stream)
		status int
		body   string
	}{
		"none before the request is accepted": {[]func(*stream){(*stream).beat, refuseLate}, 400, "{}"},
		"none in a JSON answer":               {[]func(*stream){(*stream).expectEvents, refuseLate, (*stream).beat}, 400, "{}"},
		"none after the end":                  {[]func(*stream){(*stream).expectEvents, (*stream).beat, (*stream).close, (*stream).beat}, 200, beat},
		"a late error becomes an event":       {[]func(*stream){(*stream).expectEvents, (*stream).beat, refuseLate}, 200, beat + "event: message\ndata: {}\n\n"},
	} {
		w := httptest.NewRecorder()
		s := newStream(w, false)
		for _, step := range c.steps {
			step(s)
		}
		if w.Code != c.status || w.Body.String() != c.body {
			t.Errorf("%s: got %d %q", name, w.Code, w.Body)
		}
	}
}
