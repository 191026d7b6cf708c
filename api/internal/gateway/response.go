package gateway

import (
	"cmp"

	"github.com/toolrack/toolrack/api/internal/budget"
	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/mcpwire"
)

// A response is a JSON-RPC response, ready to send. Its text is on one line, even if a server indented its result:
// simple clients, and the first release of `toolrack stdio`, read only one line of an event.
type response struct {
	id     jsontree.Raw
	text   budget.Body
	failed bool   // it has an error, not a result
	status int    // the HTTP status that a modern client gets with that error, or 0
	ran    string // if it answers a tool call: no, maybe or yes
}

func errorResponse(id jsontree.Raw, err *mcpwire.Error) response {
	m := mcpwire.ErrorResponse(id, err)
	return response{
		id: id, text: budget.BodyOf(m.Encode()), failed: true, status: modernErrorStatus(m),
		ran: cmp.Or(err.Data.Get("ran").Str(), errcode.RanMaybe),
	}
}

// resultResponse copies no large member. shared is set if the result's first member is a large list from the discovery cache.
func resultResponse(id jsontree.Raw, result jsontree.Fields, shared *budget.Shared) response {
	r := response{id: id, ran: errcode.RanYes}
	if ran := result.Get("_meta").Get("ran").Str(); (ran == errcode.RanNo || ran == errcode.RanMaybe) && result.Get("isError").IsTrue() {
		r.ran = ran
	}
	if shared == nil {
		for i := range result {
			result[i].Value = reply.OneLine(result[i].Value)
		}
	} else if len(id) <= maxKeptIDBytes { // a longer one must count against the budget
		r.text.Shared, result = shared, append(result[1:], result[0]) // the list goes last, so that afterList follows it
	}
	r.text.AddString(`{"jsonrpc":"2.0","id":`)
	r.text.Add(id)
	r.text.AddString(`,"result":`)
	r.text.AddObject(result)
	r.text.AddString("}")
	return r
}
