package e2e

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience bounds every wait. It is generous because only a failure uses it up.
const patience = 90 * time.Second

var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "toolrack-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

// raced reports whether the tests, and so the binary, have the race detector.
func raced() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

var build = sync.OnceValue(func() error {
	// Go reuses a test's result until a folder that the test itself read changes.
	for _, sources := range []string{"..", "../../api", "../../registry"} {
		err := filepath.WalkDir(sources, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "node_modules" {
				return fs.SkipDir
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	output, err := exec.Command("go", "build", fmt.Sprint("-race=", raced()), "-o", binDir, "../toolrack").CombinedOutput()
	if err != nil {
		return fmt.Errorf("building toolrack: %w\n%s", err, output)
	}
	return nil
})

// toolrack returns the path of the binary under test.
func toolrack(t testing.TB) string {
	t.Helper()
	check(t, build())
	return filepath.Join(binDir, "toolrack")
}

var goTools sync.Map // name -> func() ([]byte, error)

// goTool returns the path of mcp-fixture, pg-fixture or oauth-fixture.
func goTool(t testing.TB, name string) string {
	t.Helper()
	find, _ := goTools.LoadOrStore(name, sync.OnceValues(exec.Command("go", "tool", "-n", name).Output))
	path, err := find.(func() ([]byte, error))()
	check(t, err)
	return strings.TrimSpace(string(path))
}

// npm returns the path of a file under node_modules/@modelcontextprotocol, or skips the test.
func npm(t testing.TB, file string) string {
	t.Helper()
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("needs Node")
	}
	path, err := filepath.Abs(filepath.Join("node_modules/@modelcontextprotocol", file))
	check(t, err)
	if _, err := os.Stat(path); err != nil {
		t.Skip("needs `npm ci` in cmd/e2e")
	}
	return path
}

// output collects what a running process prints.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// process is a program that a test started. It is stopped when the test ends.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr output
	done           chan struct{}
}

// start runs argv with exactly the environment env.
func start(t testing.TB, env []string, argv ...string) *process {
	t.Helper()
	p := &process{t: t, cmd: exec.Command(argv[0], argv[1:]...), done: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = env, &p.stdout, &p.stderr
	p.cmd.WaitDelay = time.Second // an orphan may hold the pipes
	var err error
	p.stdin, err = p.cmd.StdinPipe()
	check(t, cmp.Or(err, p.cmd.Start()))
	go func() {
		defer close(p.done)
		_ = p.cmd.Wait() // the outcome is in ProcessState
	}()
	t.Cleanup(func() {
		p.stop(syscall.SIGTERM)
		log := p.stderr.String()
		if crash := regexp.MustCompile(`(?m)^(WARNING: DATA RACE|panic: |fatal error: )`).FindStringIndex(log); crash != nil {
			t.Errorf("%s crashed:\n%.8000s", p.cmd, log[crash[0]:])
		} else if t.Failed() && log != "" {
			t.Logf("the end of the stderr of %.200s:\n%s", p.cmd, log[max(0, len(log)-2000):])
		}
	})
	return p
}

func (p *process) signal(signal os.Signal) {
	if err := p.cmd.Process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		_ = p.cmd.Process.Kill() // Windows has no other signal
	}
}

// stop sends the signal, and returns the exit status.
func (p *process) stop(signal os.Signal) int {
	p.t.Helper()
	p.signal(signal)
	return p.wait()
}

// wait returns the exit status.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience):
		p.t.Errorf("%.200s did not end", p.cmd)
		p.signal(os.Kill)
		<-p.done
	}
	return p.cmd.ProcessState.ExitCode()
}

// expect waits until stdout matches the pattern, and returns the match.
func (p *process) expect(pattern string) (match string) {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	eventually(p.t, fmt.Sprintf("%.200s prints %s", p.cmd, pattern), func() bool {
		select {
		case <-p.done:
			if !re.MatchString(p.stdout.String()) {
				p.t.Fatalf("%s ended without printing %s:\n%s%s", p.cmd, pattern, &p.stdout, &p.stderr)
			}
		default:
		}
		match = re.FindString(p.stdout.String())
		return match != ""
	})
	return match
}

// origin waits for the first loopback URL on stdout, and returns it without its path.
func (p *process) origin() string {
	p.t.Helper()
	return p.expect(`https?://127\.0\.0\.1:\d+`)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %.2000s\nwant %.2000s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func contains(t testing.TB, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q: %.2000s", what, part, text)
		}
	}
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
