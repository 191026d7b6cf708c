package store

import (
	"context"
	"time"
)

// ReportedCategory is the category of every reported call. No server's name has a dot.
const ReportedCategory = "agent.host"

// ReportCall records a call that an agent's host ran, and sets its ID. If the agent has reported a call with this key
// already, it records nothing, and sets the ID of that call. An empty key matches no other.
func (s *Store) ReportCall(ctx context.Context, key string, c *Call) (isNew bool, err error) {
	s.usesHistory.Store(true)
	argumentsCut, arguments := c.Arguments.columns()
	resultCut, result := c.Result.columns()
	id := rowID(c.Caller, c.Agent, key)
	unlock := func() {}
	err = s.db.write(ctx, func(t *tx) {
		unlock() // a busy database makes this function run again
		s.starting.RLock()
		unlock = s.starting.RUnlock
		now := time.Now().UnixMicro()
		if isNew = key == "" || t.exec("INSERT INTO reports (id, call_id, started_at) VALUES ($1, 0, $2) ON CONFLICT (id) DO NOTHING", id, now) > 0; !isNew {
			t.row(into(&c.ID), "SELECT call_id FROM reports WHERE id = $1", id)
			return
		}
		t.row(into(&c.ID), `INSERT INTO recent_calls (owner, started_at, tool_key, caller_key, agent_key, tool, server, kind, category, caller, agent,
			host_started_at, status, duration, error, arguments_cut, arguments, result_cut, result)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19) RETURNING id`,
			s.owner, now, nameKey(c.Tool), nameKey(c.Caller), agentKey(c.Caller, c.Agent), c.Tool, c.Server, c.Kind, ReportedCategory, c.Caller, c.Agent,
			c.StartedAt.UnixMicro(), textValue(c.Status), int64(c.Duration), truncate(c.Error, maxErrorBytes), argumentsCut, arguments, resultCut, result)
		t.exec("UPDATE reports SET call_id = $1 WHERE id = $2", c.ID, id)
	})
	unlock()
	if err == nil && isNew {
		s.recorder.Lock()
		defer s.recorder.Unlock()
		s.noteEnded(c)
	}
	return isNew, err
}
