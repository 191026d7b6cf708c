package upstream

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// callAsTask runs a call as a task of 2025-11-25, and waits for its result, so that the caller sees a plain call.
func (s *session) callAsTask(ctx context.Context, r request) (string, error) {
	r.params = append(r.params, `,"task":{}`...)
	created, err := s.call(ctx, r)
	id := gjson.Get(created, "task.taskId")
	if err != nil || id.Type != gjson.String {
		return created, err
	}
	task := member("taskId", id.Str)
	result, err := s.call(ctx, request{method: "tasks/result", params: task, timeout: r.timeout, work: true})
	if err != nil && s.has("tasks.cancel") {
		s.spawn(func() {
			_, _ = s.call(s.ctx, request{method: "tasks/cancel", params: task, timeout: s.timing.stall}) // it may have ended already
		})
	}
	if errors.Is(err, ErrUnavailable) { // which would say that the tool never ran
		return "", fmt.Errorf("the task was started, but its result cannot be fetched: %s", err.Error())
	}
	return result, err
}
