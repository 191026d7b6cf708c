package store

import (
	"bytes"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func TestStartingTogetherMigratesOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, opts Options) {
		var group errgroup.Group
		for range 6 {
			group.Go(func() error {
				s, err := Open(t.Context(), opts)
				if err != nil {
					return err
				}
				return s.Close()
			})
		}
		check(t, group.Wait())
		var applied int
		check(t, openStill(t, opts).db.reader.QueryRow("SELECT count(*) FROM "+versionTable+" WHERE version_id = 1").Scan(&applied))
		equal(t, applied, 1)
	})
}

func TestNewerStoreIsRefusedUntouched(t *testing.T) {
	onBoth(t, func(t *testing.T, opts Options) {
		s := openStill(t, opts)
		record(t, s, Call{Status: StatusRunning})
		run(t, s.db.writer, "INSERT INTO "+versionTable+" (version_id, is_applied) VALUES (999, TRUE)")
		check(t, s.Close())
		before, _ := os.ReadFile(filepath.Join(opts.Dir, sqliteFile))

		if _, err := Open(t.Context(), opts); err == nil || !strings.Contains(err.Error(), "newer Toolrack") {
			t.Fatalf("got %v", err)
		}
		after, _ := os.ReadFile(filepath.Join(opts.Dir, sqliteFile))
		equal(t, after, before)
	})
}

func TestFileThatIsNoDatabaseIsRefusedUntouched(t *testing.T) {
	opts, text := sqliteOptions(t), bytes.Repeat([]byte("not a database "), 100)
	path := filepath.Join(opts.Dir, sqliteFile)
	check(t, os.WriteFile(path, text, 0o600))
	_, err := Open(t.Context(), opts)
	wantError(t, err, ErrUnavailable)
	equal(t, must(os.ReadFile(path)), text)
}

func TestFilesArePrivateInAnyFolder(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix file modes")
	}
	root, name := t.TempDir(), "my state?mode=ro&x=%20 #é%"
	s := openLive(t, Options{Dir: filepath.Join(root, name), Key: testKey})
	check(t, s.PutServer(t.Context(), "a", []byte("hidden-value")))
	check(t, s.UpdateCredential(t.Context(), "a", replaceWith("hidden-value")))
	equal(t, len(must(os.ReadDir(root))), 1)
	must(os.Stat(filepath.Join(root, name, sqliteFile+"-wal")))
	check(t, filepath.WalkDir(filepath.Join(root, name), func(path string, file fs.DirEntry, _ error) error {
		if mode := must(file.Info()).Mode(); mode.Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, mode)
		}
		if !file.IsDir() && bytes.Contains(must(os.ReadFile(path)), []byte("hidden-value")) {
			t.Errorf("%s holds a secret in the clear", path)
		}
		return nil
	}))
}

func TestErrorsHoldNoPassword(t *testing.T) {
	t.Parallel()
	_, place, _ := strings.Cut(postgresOptions(t).URL, "@")
	for _, address := range []string{
		"postgres://toolrack:hunter2@" + place,
		"postgres://toolrack@" + place + "&password=hunter2",
		"postgres://toolrack:hunter2@" + place + "&connect_timeout=soon",
		"postgres://toolrack@" + place + "&password=hunter2&target_session_attrs=x",
		"postgres://toolrack:hunter2%zz@" + place,
		"postgres://toolrack:a hunter2@" + place,
		"postgres://toolrack:a@hunter2@" + place,
		"postgres://toolrack:12/hunter2@" + place,
		"postgres://toolrack:12?hunter2@" + place,
		"postgres://toolrack:12#hunter2@" + place,
		"mysql://toolrack:hunter2@" + place,
		"password=hunter2",
	} {
		if _, err := Open(t.Context(), Options{URL: address}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestAnyTextIsKept(t *testing.T) {
	var long strings.Builder
	for range 400 { // too long for a PostgreSQL index, even compressed
		long.WriteString(rand.Text())
	}
	onBoth(t, func(t *testing.T, opts Options) {
		s, ctx, at := openStill(t, opts), t.Context(), fromMicros(time.Now().UnixMicro())
		for _, x := range []string{"a\x00b", "\xff\xfe", `'); DROP TABLE usage; -- $1 ? \x41`, "日本語", long.String()} {
			check(t, s.PutServer(ctx, x, []byte(x)))
			check(t, s.SetSwitch(ctx, x, new(true)))
			check(t, s.Trust(ctx, x, map[string]string{x: x}))
			check(t, s.AddGrant(ctx, Grant{ID: x, Name: x, Scope: x, Profile: x}))
			if !must(s.Revoke(ctx, x)) {
				t.Fatalf("Revoke did not find the grant %.40q", x)
			}
			all := must(s.Settings(ctx))
			equal(t, []any{all.Servers[x], all.Switches[x], all.Approvals[x][x], all.Revoked[x]}, []any{[]byte(x), true, x, true})

			check(t, s.UpdateCredential(ctx, x, replaceWith(x)))
			equal(t, must(s.Credential(ctx, x)), []byte(x))

			catalog, change := Catalog{Server: x, Identity: x, Body: []byte(x)}, Change{Tool: x, Server: x, Type: x, Digest: x, Summary: x, Diff: x, At: at}
			must(s.SwapCatalog(ctx, Catalog{}, catalog, []Change{change}))
			equal(t, must(s.Catalog(ctx, x, "")), catalog)
			changes := must(s.Changes(ctx, ChangeFilter{Tool: x, Server: x}))
			change.ID = changes[0].ID
			equal(t, changes, []Change{change})

			c := record(t, s, Call{
				Tool: x, Server: x, Kind: x, Category: x, Caller: x, Status: StatusFailed, Error: x, StartedAt: at,
				Duration: 1234567, Arguments: Payload{JSON: []byte(x)}, Result: Payload{Cut: x},
			})
			for range 2 { // recent, then archived
				equal(t, must(s.Call(ctx, c.ID)), c)
				calls, _, err := s.Calls(ctx, Filter{Tool: x, Caller: x})
				check(t, err)
				equal(t, calls, []Call{c})
				equal(t, must(s.Stats(ctx, Filter{Caller: x})).ByKind, map[string]int64{x: 1})
				drain(t, s)
			}
			_, total, err := s.Calls(ctx, Filter{Status: x})
			check(t, err)
			equal(t, total, 0)
		}
	})
}
