package store

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxVectors = 100_000
	// vectorUsePrecision is how far a vector's used_at may lag, so that few starts write it.
	vectorUsePrecision = day
)

// Vectors returns what a model has made of each text, or nil where there is nothing. Give it a few dozen at a time.
func (s *Store) Vectors(ctx context.Context, model string, texts []string) ([][]byte, error) {
	vectors := make([][]byte, len(texts))
	if !s.db.migrated.Load() || len(texts) == 0 {
		return vectors, nil
	}
	ids, marks := make([]any, len(texts)), make([]string, len(texts))
	for i, text := range texts {
		ids[i], marks[i] = rowID(model, text), "$"+strconv.Itoa(i+1)
	}
	now, where := time.Now(), " WHERE id IN ("+strings.Join(marks, ",")+")"
	oldest := now.UnixMicro()
	err := s.db.read(ctx, func(t *tx) {
		var id, vector []byte
		var used int64
		for range t.rows(into(&id, &used, &vector), "SELECT id, used_at, vector FROM vectors"+where, ids...) {
			oldest = min(oldest, used)
			for i := range ids { // a text may be there twice
				if bytes.Equal(ids[i].([]byte), id) {
					vectors[i] = vector
				}
			}
		}
	})
	if err == nil && now.Sub(fromMicros(oldest)) > vectorUsePrecision {
		// If this fails, the next use tries again.
		_ = s.db.write(ctx, func(t *tx) {
			t.exec("UPDATE vectors SET used_at = $"+strconv.Itoa(len(ids)+1)+where, append(ids, now.UnixMicro())...)
		})
	}
	return vectors, err
}

// SaveVectors stores what a model has made of some texts. Call TrimVectors after a series of these.
func (s *Store) SaveVectors(ctx context.Context, model string, byText map[string][]byte) error {
	var rows [][]any
	for text, vector := range byText {
		rows = append(rows, []any{rowID(model, text), time.Now().UnixMicro(), vector})
	}
	// In one order, so that replicas which save the same rows cannot deadlock.
	slices.SortFunc(rows, func(a, b []any) int { return bytes.Compare(a[0].([]byte), b[0].([]byte)) })
	return s.db.write(ctx, func(t *tx) {
		t.insert("vectors (id, used_at, vector)", rows, "ON CONFLICT (id) DO UPDATE SET used_at = excluded.used_at, vector = excluded.vector")
	})
}

// TrimVectors drops the longest unused vectors that are over the limit.
func (s *Store) TrimVectors(ctx context.Context) error {
	var count int
	if err := s.db.read(ctx, func(t *tx) { t.row(into(&count), "SELECT count(*) FROM vectors") }); err != nil || count <= s.maxVectors {
		return err
	}
	return s.db.write(ctx, func(t *tx) {
		t.exec("DELETE FROM vectors WHERE id IN (SELECT id FROM vectors ORDER BY used_at LIMIT $1)", count-s.maxVectors)
	})
}
