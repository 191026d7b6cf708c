package store

import (
	"context"
	"time"

	"github.com/toolrack/toolrack/internal/private"
)

// sessionUsePrecision is how far a session's used_at may lag, so that few requests write it.
const sessionUsePrecision = 10 * time.Minute

func sessionCutoff(now time.Time) int64 {
	return now.Add(-private.MaxSessionIdle - sessionUsePrecision).UnixMicro()
}

// AddSession implements [private.SessionStore]. It also drops the sessions that have been idle for too long.
func (s *Store) AddSession(ctx context.Context, id string, state []byte) error {
	now := time.Now()
	return s.db.write(ctx, func(t *tx) {
		t.exec("DELETE FROM sessions WHERE used_at < $1", sessionCutoff(now))
		t.exec("INSERT INTO sessions (id, used_at, state) VALUES ($1, $2, $3) ON CONFLICT (id) DO NOTHING", rowID(id), now.UnixMicro(), state)
	})
}

// UseSession implements [private.SessionStore].
func (s *Store) UseSession(ctx context.Context, id string) (state []byte, err error) {
	if !s.db.migrated.Load() {
		return nil, nil
	}
	now, used := time.Now(), int64(0)
	err = s.db.read(ctx, func(t *tx) {
		t.row(into(&state, &used), "SELECT state, used_at FROM sessions WHERE id = $1 AND used_at >= $2", rowID(id), sessionCutoff(now))
	})
	if err == nil && state != nil && now.Sub(fromMicros(used)) > sessionUsePrecision {
		// If this fails, the next use tries again.
		_ = s.db.write(ctx, func(t *tx) { t.exec("UPDATE sessions SET used_at = $1 WHERE id = $2", now.UnixMicro(), rowID(id)) })
	}
	return state, err
}

// EditSession implements [private.SessionStore].
func (s *Store) EditSession(ctx context.Context, id string, edit func(state []byte) []byte) error {
	return s.db.write(ctx, func(t *tx) {
		var state []byte
		if t.row(into(&state), "UPDATE sessions SET used_at = used_at WHERE id = $1 RETURNING state", rowID(id)) { // which locks the row
			t.exec("UPDATE sessions SET state = $1 WHERE id = $2", edit(state), rowID(id))
		}
	})
}

// DeleteSession implements [private.SessionStore].
func (s *Store) DeleteSession(ctx context.Context, id string, unlessUsedAfter time.Time) error {
	return s.db.write(ctx, func(t *tx) {
		t.exec("DELETE FROM sessions WHERE id = $1 AND ($2 OR used_at <= $3)", rowID(id), unlessUsedAfter.IsZero(), unlessUsedAfter.UnixMicro())
	})
}
