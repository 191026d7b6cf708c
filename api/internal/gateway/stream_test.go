package gateway

import (
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolrack/toolrack/api/internal/budget"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/mcpwire"
)

func textOf(r response) string {
	w := httptest.NewRecorder()
	_ = budget.New(1 << 30).Wrap(w).WriteBody(r.text) // a recorder does not fail
	return w.Body.String()
}

func TestAQuickAnswerGoesInOnePiece(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := httptest.NewRecorder()
		s := newStream(budget.New(1).Wrap(w), &eventID{}, true)
		defer s.close()
		s.prime()
		synctest.Wait()
		s.mu.Lock()
		if w.Flushed {
			t.Error("flushed at once")
		}
		s.mu.Unlock()
		time.Sleep(flushDelay)
		synctest.Wait()
		if !w.Flushed {
			t.Error("not flushed after the delay")
		}
	})
}

func TestHeartbeats(t *testing.T) {
	const beat = ": keep-alive\n\n"
	refusal := errorResponse(jsontree.Int(1), rpcErrorf(jsonrpc.CodeInvalidParams, "No."))
	text := textOf(refusal)
	refuse := func(s *stream) { s.respond(refusal, true) }
	wait := func(*stream) {
		time.Sleep(flushDelay + mcpwire.HeartbeatInterval)
		synctest.Wait()
	}
	for name, c := range map[string]struct {
		steps  []func(*stream)
		status int
		body   string
	}{
		"one in each interval":          {[]func(*stream){wait, wait}, 200, beat + beat},
		"none in a JSON answer":         {[]func(*stream){refuse, wait}, 400, text},
		"none after the end":            {[]func(*stream){wait, (*stream).close, wait}, 200, beat},
		"a late error becomes an event": {[]func(*stream){wait, refuse}, 200, beat + "event: message\ndata: " + text + "\n\n"},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := httptest.NewRecorder()
			s := newStream(budget.New(1).Wrap(w), nil, false)
			for _, step := range c.steps {
				step(s)
			}
			s.close()
			if w.Code != c.status || w.Body.String() != c.body {
				t.Errorf("%s: got %d %q", name, w.Code, w.Body)
			}
		})
	}
}

func TestAnIndentedResultGoesOnOneLine(t *testing.T) {
	result := jsontree.Raw("{\r\n \"a\": [\n\"b\\n c\"\r]\n}").Fields()
	want(t, textOf((&request{id: jsontree.Int(1)}).resultResponse(result)), `{"jsonrpc":"2.0","id":1,"result":{"a":["b\n c"]}}`)
}

func TestAResponseRefersToAResultOnlyIfItSendsMostOfIt(t *testing.T) {
	large := strings.Repeat("x", 100_000)
	larger := `"` + large + large + `"`
	for name, c := range map[string]struct {
		rest   string
		copied bool
	}{
		"all of it is sent":        {`"other":` + larger, false},
		"a list for an old client": {`"structuredContent":[` + larger + `]`, true},
		"reserved _meta":           {`"_meta":{"` + mcpwire.MetaPrefix + `x":` + larger + `}`, true},
		"a duplicate key":          {`"other":` + larger + `,"other":1`, true},
		"indentation":              {`"other":[` + strings.Repeat("\n ", 100_000) + `]`, true},
	} {
		body := []byte(`{"content":["` + large + `"],` + c.rest + `}`)
		r := &request{id: jsontree.Int(1)}
		result, _ := r.upstreamResult(body, nil) // fails only if it is given an error
		answer := r.resultResponse(repairToolResult(result, false))
		clear(body)
		if copied := strings.Contains(textOf(answer), large); copied != c.copied {
			t.Errorf("%s: copied is %t", name, copied)
		}
	}
}
