package store

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"
)

var writeSample = flag.String("write-sample", "", "write the sample store, in the current schema, to this new `file`")

func sampleCalls() []Call {
	calls := []Call{
		{Status: StatusOK, Duration: 5 * time.Millisecond, Result: Payload{JSON: []byte(`{"content":[]}`)}},
		{Status: StatusToolError, Duration: time.Second, Result: Payload{Cut: `{"isError":tr`}},
		{Status: StatusFailed, Duration: time.Minute, Error: "timed out"},
	}
	for i := range calls {
		c := &calls[i]
		c.ID, c.StartedAt, c.Arguments = int64(i+1), fromMicros(17e14+int64(i)*1e6), Payload{JSON: []byte(`{"n":9007199254740993}`)}
		c.Tool, c.Server, c.Kind, c.Category, c.Caller = "s.t", "s", "read", "mail", "agent"
	}
	return calls
}

// TestReleasedStoresOpenWhole guards the stored formats. The files in testdata must never be written again.
func TestReleasedStoresOpenWhole(t *testing.T) {
	ctx, calls := t.Context(), sampleCalls()
	grant := Grant{ID: "id", Name: "ci", Scope: "call", Profile: "p", IssuedAt: fromMicros(17e14), ExpiresAt: fromMicros(18e14), Revoked: true}
	catalog := Catalog{Server: "s", Identity: "identity", Body: []byte(`{"tools":[]}`)}
	change := Change{ID: 1, Tool: "s.t", Server: "s", Type: "changed", Digest: "d", Summary: "x", Diff: "y", At: fromMicros(17e14), Breaking: true, BrokenCalls: 2}
	if *writeSample != "" {
		s := openStill(t, sqliteOptions(t))
		check(t, errors.Join(s.PutServer(ctx, "s", []byte("entry")), s.SetSwitch(ctx, "s.t", new(false)), s.Approve(ctx, "s", "s.t", "d"),
			s.AddGrant(ctx, grant), s.UpdateCredential(ctx, "s", replaceWith("token"))))
		must(s.Revoke(ctx, grant.ID))
		must(s.SwapCatalog(ctx, Catalog{}, catalog, []Change{change}))
		for _, c := range calls { // the last stays among the recent calls
			must(s.archiveBatch(ctx))
			record(t, s, c)
		}
		must(s.db.writer.Exec("VACUUM INTO $1", *writeSample))
	}

	files := must(filepath.Glob("testdata/*.sqlite"))
	if len(files) == 0 {
		t.Fatal("no sample stores")
	}
	for _, file := range files {
		opts := sqliteOptions(t)
		check(t, os.WriteFile(filepath.Join(opts.Dir, sqliteFile), must(os.ReadFile(file)), 0o600))
		s := openStill(t, opts)
		equal(t, must(s.Settings(ctx)), Settings{
			Servers: map[string][]byte{"s": []byte("entry")}, Switches: map[string]bool{"s.t": false},
			Approvals: map[string]map[string]string{"s": {"s.t": "d"}}, Revoked: map[string]bool{"id": true}, Logins: map[string]int64{},
		})
		equal(t, must(s.Grants(ctx)), []Grant{grant})
		equal(t, must(s.Credential(ctx, "s")), []byte("token"))
		equal(t, must(s.Catalog(ctx, "s", "")), catalog)
		equal(t, must(s.Changes(ctx, ChangeFilter{})), []Change{change})
		stored, _, err := s.Calls(ctx, Filter{Caller: "agent", Tool: "s.t"})
		check(t, err)
		equal(t, stored, calls)
		compareStats(t, must(s.Stats(ctx, Filter{})), calls)
		equal(t, record(t, s, Call{Status: StatusOK}).ID, 4)
	}
}
