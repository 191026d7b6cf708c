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

// resultResponse refers to the result's large members instead of copying them.
func (r *request) resultResponse(result jsontree.Fields) response {
	answer := response{id: r.id, ran: errcode.RanYes}
	if ran := result.Get("_meta").Get("ran").Str(); (ran == errcode.RanNo || ran == errcode.RanMaybe) && result.Get("isError").IsTrue() {
		answer.ran = ran
	}
	text := &answer.text
	if r.shared == nil {
		for i := range result {
			result[i].Value = reply.OneLine(result[i].Value)
		}
	} else if len(r.id) <= maxKeptIDBytes { // a longer id is not the cache's, and must count against the budget
		text.Shared, result = r.shared, append(result[1:], result[0]) // the list goes last, so that afterList follows it
	}
	text.AddString(`{"jsonrpc":"2.0","id":`)
	text.Add(r.id)
	text.AddString(`,"result":`)
	text.AddObject(result)
	text.AddString("}")
	if text.Len() < r.upstreamBytes/2 { // or what was left out would stay in memory too, and the budget would not count it
		text.CopyParts()
	}
	return answer
}
