package api

import (
	"net/http"

	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry"
)

func (h *handler) listQuestions(r request) error {
	open, err := h.reg.Questions(r.ctx(), r.caller)
	list := newListWriter(r, "questions")
	for _, question := range open {
		if r.maySee(question) && !list.add(question) {
			break
		}
	}
	return list.end("", err)
}

// maySee keeps a server's questions from an admin who has named another caller's agent.
func (r request) maySee(q registry.Question) bool { return r.isOwn() || q.Type == "confirm" }

func (h *handler) answerQuestion(r request) error {
	var body registry.Reply
	if err := h.readJSON(r, &body); err != nil {
		return err
	}
	id := r.pathParam("id")
	if err := h.answerAs(r, id, body); err != nil {
		return err
	}
	return sendJSON(r, http.StatusOK, map[string]string{"id": id, "action": body.Action})
}

// answerAs lets an admin who has named another caller's agent answer as itself: a confirmation, but no server's question.
func (h *handler) answerAs(r request, id string, answer registry.Reply) error {
	if r.isOwn() {
		return h.reg.AnswerQuestion(r.ctx(), r.caller, id, answer)
	}
	err := h.reg.AnswerQuestion(r.ctx(), r.id.Caller(), id, answer)
	if refusal := reply.Expected(err); refusal != nil && refusal.Code == errcode.NotFound {
		return reply.OthersAgent(r.caller)
	}
	return err
}

func questionEvent(q registry.Question, open bool) event {
	if open {
		return event{"question", q}
	}
	return event{"question_closed", map[string]string{"id": q.ID}}
}
