package store

import "testing"

func TestVectors(t *testing.T) {
	onBoth(t, func(t *testing.T, opts Options) {
		s, ctx := openStill(t, opts), t.Context()
		s.maxVectors = 3
		save := func(text, vector string) { check(t, s.SaveVectors(ctx, "m", map[string][]byte{text: []byte(vector)})) }
		stored := func(model string, texts ...string) (all []string) {
			for _, vector := range must(s.Vectors(ctx, model, texts)) {
				all = append(all, string(vector))
			}
			return all
		}
		save("used", "old")
		save("used", "\x00\xff")
		save("idle", "i")
		equal(t, stored("m", "idle", "unknown", "used", "idle"), []string{"i", "", "\x00\xff", "i"})
		equal(t, stored("another", "used"), []string{""})

		check(t, s.db.write(ctx, func(t *tx) { t.exec("UPDATE vectors SET used_at = used_at - $1", (2 * day).Microseconds()) }))
		stored("m", "used")
		save("third", "3")
		check(t, s.TrimVectors(ctx))
		save("fourth", "4")
		check(t, s.TrimVectors(ctx))
		equal(t, stored("m", "used", "idle", "third", "fourth"), []string{"\x00\xff", "", "3", "4"})
	})
}
