package store

import (
	"context"
	"time"
)

// A batch holds SQLite's write lock, so it is kept to a few milliseconds.
const (
	batchCalls = 256
	batchBytes = 2 << 20
)

// brief is what the roll-ups need of a call.
type brief struct {
	series
	id, startedAt, duration int64
	caller, status          string
	size                    int
}

const sizeSQL = "coalesce(length(arguments), 0) + coalesce(length(result), 0)"

func briefs(t *tx, from string, args ...any) (all []brief) {
	var b brief
	for range t.rows(into(&b.id, &b.startedAt, &b.duration, &b.tool, &b.kind, &b.category, &b.caller, &b.status, &b.size),
		"SELECT id, started_at, duration, tool, kind, category, caller, status, "+sizeSQL+" FROM "+from, args...) {
		all = append(all, b)
	}
	return all
}

// lockArchive makes the processes that change archived_calls or usage take turns.
func lockArchive(t *tx) (stored, horizon int64) {
	t.row(into(&stored, &horizon), "UPDATE archive SET stored = stored RETURNING stored, horizon")
	return stored, horizon
}

// archiveBatch moves ended calls to the archive and counts them, in one transaction. Each is therefore
// counted once, in whatever order ids were committed.
func (s *Store) archiveBatch(ctx context.Context) (more bool, err error) {
	const ended = "recent_calls WHERE status <> 'running' ORDER BY id LIMIT $1"
	if err := s.db.read(ctx, func(t *tx) { more = t.row(into(new(int)), "SELECT 1 FROM "+ended, 1) }); err != nil || !more {
		return false, err
	}
	err = s.db.write(ctx, func(t *tx) {
		lockArchive(t)
		calls := briefs(t, ended, 2*batchCalls)
		var ids []int64
		size := 0
		for _, c := range calls {
			ids = append(ids, c.id)
			if size += c.size; size >= 2*batchBytes {
				break
			}
		}
		more = len(ids) >= batchCalls || size >= batchBytes
		t.exec("INSERT INTO archived_calls SELECT * FROM recent_calls WHERE id IN " + list(ids))
		t.exec("DELETE FROM recent_calls WHERE id IN " + list(ids))
		t.exec("UPDATE archive SET stored = stored + $1", len(ids))
		addUsage(t, calls[:len(ids)], nil)
	})
	return more, err
}

// pruneBatch deletes the oldest calls that are past a limit. It always moves the horizon past them, so that
// the stored calls are exactly those since the horizon and the roll-ups can count them.
func (s *Store) pruneBatch(ctx context.Context) (more bool, err error) {
	now := time.Now()
	var stored, horizon int64
	// due finds the start of the batch's last call.
	due := func(t *tx, limit int) (last int64, found bool) {
		var startedAt, size, bytes int64
		for range t.rows(into(&startedAt, &size), "SELECT started_at, "+sizeSQL+" FROM archived_calls ORDER BY started_at LIMIT $1", limit) {
			expired := startedAt < max(horizon, now.Add(-s.maxAge).UnixMicro())
			if bytes >= batchBytes || (stored <= s.maxCalls && !expired) {
				break
			}
			last, found, stored, bytes = startedAt, true, stored-1, bytes+size
		}
		return last, found
	}
	if err := s.db.read(ctx, func(t *tx) {
		t.row(into(&stored, &horizon), "SELECT stored, horizon FROM archive")
		_, more = due(t, 1)
	}); err != nil || !more {
		return false, err
	}
	err = s.db.write(ctx, func(t *tx) {
		stored, horizon = lockArchive(t)
		var last int64
		if last, more = due(t, batchCalls); !more {
			return
		}
		horizon = max(horizon, last+1)
		deleted := t.exec("DELETE FROM archived_calls WHERE started_at <= $1", last)
		t.exec("UPDATE archive SET stored = stored - $1, horizon = $2", deleted, horizon)
		pruneUsage(t, horizon, now)
	})
	return more, err
}
