package api

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/toolrack/toolrack/api/internal/budget"
	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/mcpwire"
	"github.com/toolrack/toolrack/internal/presence"
	"github.com/toolrack/toolrack/registry"
)

func (h *handler) callTool(r request) error {
	if err := prepareMessage(r); err != nil {
		return err
	}
	var body struct {
		Arguments   json.RawMessage `json:"arguments"`
		Repair      bool            `json:"repair,omitzero"`
		Interactive bool            `json:"interactive,omitzero"`
	}
	if err := h.readJSON(r, &body); err != nil {
		return err
	}
	call := registry.Call{Tool: r.name(), Arguments: body.Arguments, Repair: body.Repair, Interactive: body.Interactive, Caller: r.caller}
	if strings.Contains(r.Request().Header.Get(echo.HeaderAccept), mcpwire.EventStream) {
		return h.streamCall(r, call)
	}
	answer, err := h.reg.Call(h.callContext(r), call)
	if err != nil {
		return err
	}
	return sendAnswer(r, answer)
}

// sendAnswer sends a large result from where it is, since encoding would scan it and copy it.
func sendAnswer(r request, answer *registry.Answer) error {
	if !budget.IsLarge(answer.Result) {
		return sendJSON(r, http.StatusOK, answerBody(r, answer))
	}
	var body budget.Body
	body.AddObject(answerFields(r, answer))
	body.AddString("\n")
	r.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return sendBody(r.Response(), body)
}

// answerFields is answerBody with no copy of the result, and no line break.
func answerFields(r request, answer *registry.Answer) jsontree.Fields {
	rest := *answer
	rest.Result = nil
	message, _ := toolMessage(r, answer, nil) // prepareMessage has checked the parameters
	return jsontree.MustMarshal(rest).Fields().Set("result", reply.OneLine(answer.Result)).Set("message", reply.OneLine(message))
}

// callContext is the request's context, with what a call must know while it waits for confirmation.
func (h *handler) callContext(r request) context.Context {
	ctx := r.ctx()
	return presence.With(ctx, presence.Client{Lapse: func() string { return r.id.Lapse(ctx, h.reg) }, Stopping: h.opts.Stopping})
}

// streamCall sends progress and questions, and then the outcome. A failure before the first event is an ordinary error response.
func (h *handler) streamCall(r request, call registry.Call) error {
	ctx, cancel := context.WithCancel(h.callContext(r))
	defer cancel()
	response := budget.ResponseOf(r.Response())
	progress := response.NewProgress()
	call.Progress = progress.Add
	questions := make(chan event)
	call.Question = func(q registry.Question, open bool) {
		select {
		case questions <- questionEvent(q, open):
		case <-ctx.Done():
		}
	}
	var answer *registry.Answer
	var failure error
	release := func() {}
	go func() {
		defer progress.Close()
		if answer, failure = h.reg.Call(ctx, call); failure == nil {
			release = response.Hold(len(answer.Result)) // it waits behind the reports
		}
	}()

	out := stream{r.Response()}
	heartbeat := time.NewTicker(mcpwire.HeartbeatInterval)
	defer heartbeat.Stop()
	for running := true; running; {
		var err error
		var report budget.Report
		select {
		case report, running = <-progress.Reports():
			if running {
				err = out.event("progress", report.Take())
			}
		case e := <-questions:
			err = out.event(e.name, e.data)
		case <-heartbeat.C:
			err = out.heartbeat()
		}
		if err != nil {
			cancel()
		}
	}
	release()
	switch {
	case failure == nil && budget.IsLarge(answer.Result):
		return out.object("result", answerFields(r, answer))
	case failure == nil:
		return out.event("result", answerBody(r, answer))
	case r.Response().Committed:
		return out.event("error", errorBody(r, h.publicError(r, r.id.ExplainCancellation(failure, h.reg.Snapshot()))))
	default:
		return failure
	}
}
