package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func TestSettingsReachOtherProcesses(t *testing.T) {
	onBoth(t, func(t *testing.T, opts Options) {
		a, b, ctx := openStill(t, opts), openLive(t, opts), t.Context()
		check(t, a.PutServer(ctx, "kept", []byte("old")))
		eventually(t, "the other store hears of it", fired(b))
		check(t, errors.Join(
			a.PutServer(ctx, "kept", []byte("new")), a.PutServer(ctx, "gone", []byte("x")), a.DeleteServer(ctx, "gone"),
			a.SetSwitch(ctx, "on", new(true)), a.SetSwitch(ctx, "off", new(true)), a.SetSwitch(ctx, "off", new(false)),
			a.SetSwitch(ctx, "reset", new(true)), a.SetSwitch(ctx, "reset", nil),
			a.Trust(ctx, "empty", nil), a.Trust(ctx, "s", map[string]string{"s.a": "1", "s.b": "1"}), a.Approve(ctx, "s", "s.b", "2"),
		))
		if !fired(a)() {
			t.Fatal("the store did not announce its own changes")
		}
		check(t, a.Trust(ctx, "empty", map[string]string{"empty.late": "1"}))
		if fired(a)() {
			t.Fatal("the store announced a change when a trusted server was trusted again")
		}
		equal(t, must(b.Settings(ctx)), Settings{
			Servers:   map[string][]byte{"kept": []byte("new")},
			Switches:  map[string]bool{"on": true, "off": false},
			Approvals: map[string]map[string]string{"empty": {}, "s": {"s.a": "1", "s.b": "2"}},
			Revoked:   map[string]bool{}, Logins: map[string]int64{},
		})

		seen := map[int64]bool{0: true}
		for range 2 {
			check(t, a.MarkLogin(ctx, "s"))
			seen[must(b.Settings(ctx)).Logins["s"]] = true
		}
		equal(t, len(seen), 3)
	})
}

func TestGrants(t *testing.T) {
	onBoth(t, func(t *testing.T, opts Options) {
		s, ctx := openStill(t, opts), t.Context()
		first := Grant{ID: "z", Name: "ci", Scope: "call", Profile: "p", IssuedAt: fromMicros(1e15), ExpiresAt: fromMicros(2e15)}
		forever := Grant{ID: "a", IssuedAt: fromMicros(1e15 + 1)}
		check(t, errors.Join(s.AddGrant(ctx, forever), s.AddGrant(ctx, first)))
		equal(t, []bool{must(s.Revoke(ctx, "z")), must(s.Revoke(ctx, "z")), must(s.Revoke(ctx, "foreign"))}, []bool{true, true, false})
		first.Revoked = true
		equal(t, must(s.Grants(ctx)), []Grant{first, forever})
		equal(t, must(s.Settings(ctx)).Revoked, map[string]bool{"z": true, "foreign": true})
	})
}

func replaceWith(value string) func([]byte) ([]byte, error) {
	return func([]byte) ([]byte, error) { return []byte(value), nil }
}

func TestWrongKeyLosesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, opts Options) {
		right, ctx := openStill(t, opts), t.Context()
		check(t, errors.Join(right.PutServer(ctx, "s", []byte("entry")), right.UpdateCredential(ctx, "k", replaceWith("first"))))

		opts.Key = []byte("another key")
		wrong := openStill(t, opts)
		equal(t, must(wrong.Settings(ctx)).Unreadable, []string{"s"})
		_, err := wrong.Credential(ctx, "k")
		wantError(t, err, ErrWrongKey)
		check(t, wrong.UpdateCredential(ctx, "k", replaceWith("second")))
		equal(t, must(wrong.Credential(ctx, "k")), []byte("second"))

		opts.Key = nil
		keyless := openStill(t, opts)
		equal(t, must(keyless.Settings(ctx)).Unreadable, []string{"s"})
		wantError(t, keyless.PutServer(ctx, "s", nil), errNoKey)
		wantError(t, keyless.UpdateCredential(ctx, "k", replaceWith("third")), errNoKey)

		equal(t, must(right.Settings(ctx)).Servers["s"], []byte("entry"))
		equal(t, must(right.Credential(ctx, "k")), []byte("first"))
	})
}

func TestCredentialUpdatesTakeTurns(t *testing.T) {
	onBoth(t, func(t *testing.T, opts Options) {
		stores, ctx := []*Store{openStill(t, opts), openStill(t, opts)}, t.Context()
		var group errgroup.Group
		for i := range 20 {
			group.Go(func() error {
				return stores[i%2].UpdateCredential(ctx, "k", func(old []byte) ([]byte, error) {
					time.Sleep(time.Millisecond)
					return append(old, '.'), nil
				})
			})
		}
		check(t, group.Wait())
		s := stores[0]
		equal(t, len(must(s.Credential(ctx, "k"))), 20)

		// Other writes go on during an update, and its result is kept though the caller has left.
		leaving, leave := context.WithCancel(ctx)
		check(t, s.UpdateCredential(leaving, "k", func([]byte) ([]byte, error) {
			leave()
			return []byte("rotated"), errors.Join(s.SetSwitch(ctx, "t", new(true)), s.UpdateCredential(ctx, "other", replaceWith("x")))
		}))
		refusal := errors.New("refused")
		equal(t, s.UpdateCredential(ctx, "k", func([]byte) ([]byte, error) { return nil, refusal }), refusal)
		equal(t, must(s.Credential(ctx, "k")), []byte("rotated"))
		check(t, s.UpdateCredential(ctx, "k", func([]byte) ([]byte, error) { return nil, nil }))
		equal(t, must(s.Credential(ctx, "k")), nil)
	})
}

func TestChangeIsRecordedOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, opts Options) {
		stores, ctx := []*Store{openStill(t, opts), openStill(t, opts), openStill(t, opts)}, t.Context()
		old := must(stores[0].Catalog(ctx, "s", ""))
		for i, next := range []Catalog{{Server: "s", Identity: "x", Body: []byte("one")}, {Server: "s", Identity: "y", Body: []byte("two")}, {Server: "s"}} {
			var group errgroup.Group
			var winners atomic.Int64
			for _, s := range stores {
				group.Go(func() error {
					swapped, err := s.SwapCatalog(ctx, old, next, []Change{{Tool: "s.t", Breaking: true, BrokenCalls: i}})
					if swapped {
						winners.Add(1)
					}
					return err
				})
			}
			check(t, group.Wait())
			equal(t, winners.Load(), 1)
			equal(t, must(stores[0].Catalog(ctx, "s", "")), next)
			equal(t, len(must(stores[0].Catalogs(ctx))), min(len(next.Body), 1))
			changes := must(stores[0].Changes(ctx, ChangeFilter{}))
			equal(t, []any{len(changes), changes[0].BrokenCalls, changes[0].Breaking}, []any{i + 1, i, true})
			old = next
		}
	})
}

func TestChangeFilters(t *testing.T) {
	onBoth(t, func(t *testing.T, opts Options) {
		s, start := openStill(t, opts), time.Now()
		var all []Change
		for i := range 500 {
			all = append(all, Change{Tool: fmt.Sprint("t", i), Server: fmt.Sprint("s", i%2), At: start.Add(time.Duration(i) * time.Second)})
		}
		must(s.SwapCatalog(t.Context(), Catalog{}, Catalog{Server: "s", Body: []byte("x")}, all))
		tools := func(f ChangeFilter) (names []string) {
			for _, c := range must(s.Changes(t.Context(), f)) {
				names = append(names, c.Tool)
			}
			return names
		}
		equal(t, len(tools(ChangeFilter{})), 100)
		equal(t, tools(ChangeFilter{Server: "s0", Limit: 2}), []string{"t498", "t496"})
		equal(t, tools(ChangeFilter{Tool: "t7"}), []string{"t7"})
		equal(t, tools(ChangeFilter{Since: all[498].At}), []string{"t499", "t498"})
		equal(t, tools(ChangeFilter{Limit: 2, Visible: func(tool string) bool { return len(tool) == 2 }}), []string{"t9", "t8"})
	})
}
