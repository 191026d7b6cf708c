package api

import "net/http"

func (h *handler) listPrompts(r request) error {
	return sendJSON(r, http.StatusOK, map[string]any{"prompts": r.view.Prompts()})
}

func (h *handler) getPrompt(r request) error {
	var body struct {
		Arguments map[string]string `json:"arguments"`
	}
	if err := h.readJSON(r, &body); err != nil {
		return err
	}
	result, err := h.reg.GetPrompt(r.ctx(), r.caller(), r.name(), body.Arguments)
	if err != nil {
		return err
	}
	return sendJSON(r, http.StatusOK, map[string]any{"result": result})
}
