package api

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func newAskingRack(t *testing.T) *rack {
	r := newRack(t, Options{})
	r.write("config.json", `{"mcpServers": {"fx": {"command": FIXTURE, "interactive": true}}}`)
	r.await(r.read, "GET /api/v2/servers/fx", "state", "connected")
	return r
}

// questionID returns the id in the next question event.
func (l listener) questionID() string {
	l.t.Helper()
	_, data, _ := strings.Cut(l.until("question {"), "question ")
	return gjson.Get(data, "id").Str
}

func TestAStreamedCallAsksAndIsAnswered(t *testing.T) {
	t.Parallel()
	r := newAskingRack(t)
	events := r.listen(r.call, "GET /api/v2/events")
	r.do(r.call, "POST /api/v2/tools/fx.ask/call {}").fails("upstream_error", "asked for input")
	call := r.listen(r.call, `POST /api/v2/tools/fx.ask/call {"interactive":true}`)
	id := call.questionID()
	for _, stream := range []listener{events, r.listen(r.call, "GET /api/v2/events")} { // a later stream has it too
		if got := stream.questionID(); got != id {
			t.Errorf("the event has the question %q, want %q", got, id)
		}
	}
	r.do(r.call, "GET /api/v2/questions").is(200, "questions.#.id", `["`+id+`"]`, "questions.0.request.message", "Your name?", "questions.0.arguments", "{}")

	answer := "POST /api/v2/questions/" + id + "/answer "
	r.do(r.call, answer).fails("bad_request", "action")
	r.do(r.call, answer+`{"action":"accept","content":{"name":7}}`).fails("invalid_arguments", "requested schema").is(400, "details.0.path", "/name")
	r.do(r.call, answer+`{"action":"accept","content":{"name":"Ada"}}`).is(200, "id", id)
	r.do(r.call, answer+`{"action":"decline"}`).fails("conflict", "no longer open")
	closed := `question_closed {"id":"` + id + `"}`
	events.until(closed)
	call.until(closed)
	call.until(`"structuredContent":{"action":"accept","content":{"name":"Ada"}}`)
}

func TestAnAgentsQuestionIsForItsOwnerAndItsToken(t *testing.T) {
	t.Parallel()
	r := newAskingRack(t)
	tokenOf := func(agent string) string {
		r.do(r.call, "PUT /api/v2/agents/"+agent).is(200)
		return r.do(r.call, "POST /api/v2/agents/"+agent+`/token {"scope":"call"}`).is(200).get("token")
	}
	own, sibling := tokenOf("chat"), tokenOf("other")
	const page = `{"mode":"url","message":"Sign in.","url":"https://example.com/a"}`
	call := r.listen(r.call, `POST /api/v2/tools/fx.ask/call?agent=chat {"interactive":true,"arguments":{"params":`+page+`}}`)
	answer := "POST /api/v2/questions/" + call.questionID() + "/answer"
	const accept = ` {"action":"accept","content":{}}`
	for _, token := range []string{sibling, r.admin} {
		r.do(token, "GET /api/v2/questions").is(200, "questions", "[]")
		r.do(token, answer+accept).fails("not_found", "no question")
	}
	r.do(r.admin, "GET /api/v2/questions?agent=chat").is(200, "questions", "[]")
	r.do(r.admin, answer+"?agent=chat"+accept).is(403)

	r.listen(own, "GET /api/v2/events").questionID()
	watching := r.listen(r.admin, "GET /api/v2/events?agent=chat")
	r.do(own, "GET /api/v2/questions").is(200, "questions.0.agent", "chat", "questions.0.request", page, "questions.0.form", "null")
	r.do(own, answer+accept).is(200)
	call.until(`"structuredContent":{"action":"accept"}`)
	if seen := watching.until(`"status":"ok"`); strings.Contains(seen, "question") {
		t.Errorf("an admin was told of another's question:\n%s", seen)
	}
}

func TestAnAdminAnswersAConfirmationWithTheParametersThatListedIt(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	r.write("config.json", `{"mcpServers": {"fix": {"command": FIXTURE, "env": {"API_KEY": "hunter2-hunter2"}}}, "profiles": {"wary": {"confirm": ["fix.echo"]}}}`)
	r.await(r.admin, "GET /api/v2/profiles", "profiles.#.name", `["wary"]`)
	r.do(r.token(Token{Scope: "call", Name: "ada", Profile: "wary"}), "PUT /api/v2/agents/chat").is(200)
	call := r.listen(r.call, "POST /api/v2/tools/fix.echo/call?agent=chat")
	const about = "?agent=chat&caller=ada"
	id := r.await(r.admin, "GET /api/v2/questions"+about, "questions.#", "1").get("questions.0.id")
	answer := "POST /api/v2/questions/" + id + "/answer" + about + ` {"action":"accept"}`
	r.do(r.call, answer).fails("forbidden", "Only an admin")
	r.do(r.admin, answer).is(200)
	r.do(r.admin, answer).fails("conflict", "no longer open")
	call.until(`result {"id":1`)
}

func TestHangingUpClosesAQuestion(t *testing.T) {
	t.Parallel()
	r := newAskingRack(t)
	resp := r.start(r.call, `POST /api/v2/tools/fx.ask/call {"interactive":true}`, "Accept", "text/event-stream")
	r.do(r.call, "GET /api/v2/questions").is(200, "questions.#", "1")
	r.must(resp.Body.Close())
	r.await(r.call, "GET /api/v2/questions", "questions.#", "0")
	r.await(r.call, "GET /api/v2/calls", "calls.0.status", "cancelled")
}
