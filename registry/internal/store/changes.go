package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"
)

// The changes of all servers together are limited in number, and to a share of the history's limit in bytes.
const (
	maxChanges                         = 100_000
	changeBytesDivisor, minChangeBytes = 8, 1 << 20
)

// Change is a tool's definition appearing, disappearing or changing.
type Change struct {
	ID                                        int64
	Tool, Server, Type, Digest, Summary, Diff string
	At                                        time.Time // default: now
	Breaking                                  bool
	BrokenCalls                               int
	Caller                                    string // set if the change is to this caller's own list
}

// ChangeFilter selects changes. Its zero value selects the latest 100.
type ChangeFilter struct {
	Tool, Server string
	Since        time.Time
	Limit        int                    // at most MaxPage
	Visible      func(tool string) bool // nil is all
	Caller       string                 // if set, the changes to other callers' own lists are left out
}

// AddChanges records changes whose catalogue is stored already.
func (s *Store) AddChanges(ctx context.Context, changes []Change) error {
	return s.db.write(ctx, func(t *tx) { addChanges(t, changes) })
}

func addChanges(t *tx, changes []Change) {
	rows, now := make([][]any, len(changes)), time.Now()
	for i, c := range changes {
		rows[i] = []any{cmp.Or(c.At, now).UnixMicro(), c.Tool, ofCaller(c.Server, c.Caller), c.Type, c.Digest, c.Breaking, c.BrokenCalls, c.Summary, c.Diff}
	}
	t.insert("changes (at, tool, server, type, digest, breaking, broken_calls, summary, diff)", rows, "")
}

// EachChange passes changes to yield, newest first, until that returns false or has had pageBytes of text. Like
// EachCall, it holds no connection while yield runs.
func (s *Store) EachChange(ctx context.Context, f ChangeFilter, yield func(Change) bool) error {
	limit, budget := pageSize(f.Limit, 100), pageBytes
	for before, more := int64(endOfTime), true; more; {
		var chunk []Change
		if err := s.db.readHistory(ctx, func(t *tx) { chunk = loadChanges(t, f, before) }); err != nil {
			return err
		}
		more = len(chunk) > 0
		for _, c := range chunk {
			if before = c.ID; f.Visible != nil && !f.Visible(c.Tool) || f.Caller != "" && c.Caller != "" && c.Caller != f.Caller {
				continue
			}
			limit, budget = limit-1, budget-c.size()
			if !yield(c) || limit == 0 || budget <= 0 {
				return nil
			}
		}
	}
	return nil
}

func (c *Change) size() int { return len(c.Tool) + len(c.Summary) + len(c.Diff) }

// loadChanges returns a chunk of the changes before an id. It does not apply Visible or Caller.
func loadChanges(t *tx, f ChangeFilter, before int64) (chunk []Change) {
	const matching = " FROM changes WHERE id < $1 AND at >= $2 AND ($3 OR tool = $4) AND ($5 OR server >= $6 AND server < $7) ORDER BY id DESC LIMIT $8"
	var ids []int64
	var id, size, total int64
	for range t.rows(into(&id, &size), "SELECT id, "+changeSizeSQL+matching,
		before, sinceMicros(f.Since), f.Tool == "", f.Tool, f.Server == "", f.Server, f.Server+"\x01", chunkRows) { // the range has its callers' own lists too
		if total += size; total > chunkBytes && len(ids) > 0 {
			break
		}
		ids = append(ids, id)
	}
	var c Change
	var at int64
	for range t.rows(into(&c.ID, &at, &c.Tool, &c.Server, &c.Type, &c.Digest, &c.Breaking, &c.BrokenCalls, &c.Summary, &c.Diff),
		"SELECT id, at, tool, server, type, digest, breaking, broken_calls, summary, diff FROM changes WHERE id IN "+list(ids)+" ORDER BY id DESC") {
		c.At = fromMicros(at)
		c.Server, c.Caller, _ = strings.Cut(c.Server, callerSeparator)
		chunk = append(chunk, c)
	}
	return chunk
}

const changeSizeSQL = "length(tool) + length(summary) + length(diff)"

// pruneChanges enforces the limits on changes, if any were added since it last did. The servers that have the most
// lose their oldest, so a busy server cannot push out the changes of a quiet one.
func (s *Store) pruneChanges(ctx context.Context) error {
	var newest int64
	var excess []int64
	if err := s.db.readHistory(ctx, func(t *tx) {
		if t.row(into(&newest), "SELECT coalesce(max(id), 0) FROM changes"); newest != s.changesPrunedAt {
			excess = excessChanges(t, s.maxChanges, max(s.byteLimit()/changeBytesDivisor, minChangeBytes))
		}
	}); err != nil {
		return err
	}
	for ids := range slices.Chunk(excess, batchCalls) {
		if err := cmp.Or(ctx.Err(), s.db.write(ctx, func(t *tx) { t.exec("DELETE FROM changes WHERE id IN " + list(ids)) })); err != nil {
			return err
		}
	}
	s.changesPrunedAt = newest
	return nil
}

// excessChanges returns the ids of the changes to delete. Each server keeps at least its latest.
func excessChanges(t *tx, maxRows, maxBytes int64) (ids []int64) {
	var totalRows, totalBytes int64
	t.row(into(&totalRows, &totalBytes), "SELECT count(*), coalesce(sum("+changeSizeSQL+"), 0) FROM changes")
	if totalRows <= maxRows && totalBytes <= maxBytes {
		return nil
	}
	rows, bytes := map[string]int64{}, map[string]int64{}
	var id, size int64
	var server string
	const all = "SELECT id, server, " + changeSizeSQL + " FROM changes ORDER BY id"
	for range t.rows(into(&id, &server, &size), all) {
		rows[server]++
		bytes[server] += size
	}
	rowShare, byteShare := fairShare(rows, maxRows), fairShare(bytes, maxBytes)
	for range t.rows(into(&id, &server, &size), all) {
		if rows[server] > 1 && (rows[server] > rowShare || bytes[server] > byteShare) {
			ids = append(ids, id)
			rows[server]--
			bytes[server] -= size
		}
	}
	return ids
}

// fairShare returns the most that any one user of a limit may keep, if those who use less keep all that they have.
func fairShare[User comparable](used map[User]int64, limit int64) int64 {
	amounts, left := slices.Sorted(maps.Values(used)), limit
	for i, amount := range amounts {
		if share := left / int64(len(amounts)-i); amount > share {
			return share
		}
		left -= amount
	}
	return limit
}
