package budget

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/jsontree"
)

func TestABodyKeepsItsOrderAndCopiesNoLargePart(t *testing.T) {
	large := jsontree.Quote(strings.Repeat("x", chunkBytes))
	members := jsontree.Fields{{Key: "absent"}, {Key: `"a"`, Value: large}, {Key: "b", Value: jsontree.Int(1)}, {Key: "c", Value: large}}
	var inner, outer Body
	inner.AddObject(members)
	outer.AddString("[")
	outer.AddBody(inner)
	outer.AddString("]")
	large[1] = 'y' // which a copy would miss

	w, b := httptest.NewRecorder(), New(mib)
	r := b.Wrap(w)
	equal(t, r.WriteBody(outer), nil)
	equal(t, w.Body.String() == string(jsontree.List(members.JSON())), true)
	equal(t, outer.Len(), w.Body.Len())
	equal(t, r.Written(), int64(w.Body.Len()))
	equal(t, b.Used(), 0)
}

func TestACachedPartIsExtendedOnlyByWhatFollowsIt(t *testing.T) {
	large := strings.Repeat("x", chunkBytes+1)
	cached := []byte(large + "}}")
	for ending, wantTail := range map[string]string{"}": "", "}}": "", "}]": "]", "]}": "]}", "}}}": "}"} {
		body := Body{Shared: new(Shared)}
		body.Add(cached[:len(large):len(cached)])
		for _, c := range ending {
			body.AddString(string(c))
		}
		w := httptest.NewRecorder()
		equal(t, New(mib).Wrap(w).WriteBody(body), nil)
		equal(t, w.Body.String() == large+ending, true)
		equal(t, string(body.tail), wantTail)
	}
}

func TestACachedBodyCountsOnlyOnceItIsEvicted(t *testing.T) {
	b, body := New(mib), Body{Shared: new(Shared), tail: make([]byte, mib)}
	r := b.Wrap(httptest.NewRecorder())
	b.SetCached(body.Shared, true)
	first, second := r.HoldBody(body), r.HoldBody(body)
	equal(t, b.Used(), 0)
	b.SetCached(body.Shared, false)
	first()
	equal(t, b.Used(), mib)
	second()
	equal(t, b.Used(), 0)
}
