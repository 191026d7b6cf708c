package store

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"
)

// maxTakenMessages keeps a take short, however much is waiting.
const maxTakenMessages = 32

// OpenMailbox implements [private.SessionStore]. It also drops the mailboxes that have expired.
func (s *Store) OpenMailbox(ctx context.Context, address string, lasts time.Duration) error {
	now := time.Now()
	return s.db.write(ctx, func(t *tx) {
		t.exec("DELETE FROM mailboxes WHERE expires_at < $1", now.UnixMicro())
		t.exec("INSERT INTO mailboxes (address, expires_at) VALUES ($1, $2) ON CONFLICT (address) DO NOTHING", address, now.Add(lasts).UnixMicro())
	})
}

// CloseMailbox implements [private.SessionStore].
func (s *Store) CloseMailbox(ctx context.Context, address string) (bodies [][]byte, err error) {
	err = s.db.write(ctx, func(t *tx) {
		t.exec("DELETE FROM mailboxes WHERE address = $1", address)
		bodies = takeMessages(t, address, math.MaxInt32)
	})
	return bodies, err
}

// AddMessage implements [private.SessionStore]. It also drops the messages that have expired.
func (s *Store) AddMessage(ctx context.Context, address string, body []byte, lasts time.Duration, onlyToMailbox bool) (added bool, err error) {
	now := time.Now()
	err = s.db.write(ctx, func(t *tx) {
		// The update locks the row, so that the mailbox cannot close without this message.
		added = !onlyToMailbox || t.exec("UPDATE mailboxes SET expires_at = expires_at WHERE address = $1 AND expires_at >= $2", address, now.UnixMicro()) == 1
		if added {
			t.exec("DELETE FROM messages WHERE expires_at < $1", now.UnixMicro())
			t.exec("INSERT INTO messages (address, expires_at, body) VALUES ($1, $2, $3)", address, now.Add(lasts).UnixMicro(), body)
		}
	})
	return added, err
}

// AddressesWithMessages implements [private.SessionStore].
func (s *Store) AddressesWithMessages(ctx context.Context) (addresses []string, err error) {
	if !s.db.migrated.Load() {
		return nil, nil
	}
	err = s.db.read(ctx, func(t *tx) {
		var address string
		for range t.rows(into(&address), "SELECT DISTINCT address FROM messages WHERE expires_at >= $1", time.Now().UnixMicro()) {
			addresses = append(addresses, address)
		}
	})
	return addresses, err
}

// TakeMessages implements [private.SessionStore].
func (s *Store) TakeMessages(ctx context.Context, address string) (bodies [][]byte, err error) {
	err = s.db.write(ctx, func(t *tx) { bodies = takeMessages(t, address, maxTakenMessages) })
	return bodies, err
}

func takeMessages(t *tx, address string, limit int) (bodies [][]byte) {
	var id int64
	var body []byte
	byID := map[int64][]byte{} // RETURNING has no order
	const oldest = "SELECT id FROM messages WHERE address = $1 AND expires_at >= $2 ORDER BY id LIMIT $3"
	for range t.rows(into(&id, &body), "DELETE FROM messages WHERE id IN ("+oldest+") RETURNING id, body", address, time.Now().UnixMicro(), limit) {
		byID[id] = body
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		bodies = append(bodies, byID[id])
	}
	return bodies
}
