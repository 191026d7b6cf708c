package store

import (
	"bufio"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

// sharedCluster serves the tests that never stop the database.
var sharedCluster struct {
	sync.Once
	*cluster
	err error
}

func TestMain(m *testing.M) {
	if options := os.Getenv(victimVariable); options != "" {
		runVictim(options)
	}
	status := m.Run()
	if sharedCluster.cluster != nil {
		sharedCluster.close()
	}
	if err := goleak.Find(); err != nil && status == 0 {
		fmt.Println(err)
		status = 1
	}
	os.Exit(status)
}

type cluster struct {
	url    string
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Scanner
}

func startCluster() (*cluster, error) {
	path, err := exec.Command("go", "tool", "-n", "pg-fixture").Output()
	if err != nil {
		return nil, fmt.Errorf("building pg-fixture: %w", err)
	}
	c := &cluster{cmd: exec.Command(strings.TrimSpace(string(path)))}
	c.cmd.Stderr = os.Stderr
	c.input, _ = c.cmd.StdinPipe()
	output, _ := c.cmd.StdoutPipe()
	if err := c.cmd.Start(); err != nil {
		return nil, err
	}
	if c.output = bufio.NewScanner(output); !c.output.Scan() {
		return nil, c.cmd.Wait()
	}
	c.url = c.output.Text()
	return c, nil
}

func (c *cluster) tell(t *testing.T, command string) {
	t.Helper()
	fmt.Fprintln(c.input, command)
	c.output.Scan()
	equal(t, c.output.Text(), "ok")
}

func (c *cluster) close() {
	c.input.Close()
	_ = c.cmd.Wait()
}

func needCluster(t testing.TB, err error) {
	t.Helper()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 3 {
		t.Skip("needs PostgreSQL")
	}
	check(t, err)
}

var testKey = []byte("a key that only these tests use.")

func sqliteOptions(t testing.TB) Options { return Options{Dir: t.TempDir(), Key: testKey} }

func postgresOptions(t testing.TB) Options {
	sharedCluster.Do(func() { sharedCluster.cluster, sharedCluster.err = startCluster() })
	needCluster(t, sharedCluster.err)
	admin, err := sql.Open("pgx", sharedCluster.url)
	check(t, err)
	defer admin.Close()
	schema := "s" + strings.ToLower(rand.Text())
	run(t, admin, "CREATE SCHEMA "+schema)
	return Options{URL: sharedCluster.url + "&search_path=" + schema, Key: testKey}
}

// onBoth runs test on an empty store of each kind.
func onBoth(t *testing.T, test func(*testing.T, Options)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, sqliteOptions(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, postgresOptions(t)) })
}

func openLive(t testing.TB, opts Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), opts)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// openStill leaves the background work to the test.
func openStill(t testing.TB, opts Options) *Store {
	t.Helper()
	s, err := open(t.Context(), opts)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// record begins c and ends it, unless its status is running.
func record(t testing.TB, s *Store, c Call) Call {
	t.Helper()
	status := c.Status
	check(t, s.BeginCall(t.Context(), &c))
	if c.Status = status; status != StatusRunning {
		check(t, s.EndCall(t.Context(), &c))
	}
	return c
}

func drain(t testing.TB, s *Store) {
	t.Helper()
	for must(s.archiveBatch(t.Context())) {
	}
	for must(s.trimBatch(t.Context())) {
	}
}

// PutServer adds or replaces a server's entry.
func (s *Store) PutServer(ctx context.Context, name string, entry []byte) error {
	return s.UpdateServer(ctx, name, func([]byte, bool) ([]byte, error) { return entry, nil })
}

// Changes collects what EachChange yields.
func (s *Store) Changes(ctx context.Context, f ChangeFilter) (changes []Change, err error) {
	err = s.EachChange(ctx, f, func(c Change) bool {
		changes = append(changes, c)
		return true
	})
	return changes, err
}

func statusOf(t testing.TB, s *Store, id int64) string {
	c, err := s.Call(t.Context(), id)
	if err != nil {
		return err.Error()
	}
	return c.Status
}

func run(t testing.TB, db *sql.DB, statement string) {
	t.Helper()
	_, err := db.Exec(statement)
	check(t, err)
}

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t failer, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %.1500s\nwant %.1500s", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func wantError(t failer, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func fired(s *Store) func() bool {
	return func() bool {
		select {
		case <-s.Changed():
			return true
		default:
			return false
		}
	}
}
