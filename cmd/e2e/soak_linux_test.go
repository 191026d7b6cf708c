package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

var (
	soakTime = flag.Duration("soak", 15*time.Second, "how long the soak brings on faults")
	soakSeed = flag.Uint64("seed", 1, "chooses the soak's faults")
)

// soak is a Toolrack with three servers to mistreat. The narrow profile sees only the first.
type soak struct {
	*rack
	random  *rand.Rand
	servers []string
	remote  *process // the last server, which is on HTTP
	address string
	narrow  client
	refused atomic.Int64 // calls, for want of room in the store
}

func TestSoak(t *testing.T) {
	t.Parallel()
	s := &soak{rack: newRack(t), random: rand.New(rand.NewPCG(*soakSeed, 0)), servers: []string{"open", "hidden", "hidden-remote"}}
	for _, server := range s.servers {
		s.relist(server, 0)
	}
	s.startRemote("0")
	s.serve(s.config(0))
	s.narrow = s.as(s.token("call", "--profile", "narrow", "--name", "narrow"))
	calm := s.levels()

	tr := newTraffic(t)
	s.work(tr)
	faults := []func(server string){s.kill, s.freeze, s.flap, s.change, s.reconfigure, s.restart, s.fillStore}
	for end := time.Now().Add(*soakTime); !t.Failed(); {
		for _, i := range s.random.Perm(len(faults)) {
			tr.awaitMore(20)
			faults[i](s.servers[s.random.IntN(len(s.servers))])
			s.pause()
		}
		if time.Now().After(end) {
			break
		}
	}
	tr.stop()

	s.configure(s.config(0))
	for _, server := range s.servers {
		s.relist(server, 0)
		eventually(t, server+" recovers", func() bool { return tr.echo(s.admin, server+".echo").status == 200 })
	}
	tr.audit(s.rack)
	t.Logf("seed %d: %d calls answered, %d refused by the full store", *soakSeed, tr.count(), s.refused.Load())

	// Idle connections and caches that are bounded by design may stay.
	slack := levels{goroutines: 8, descriptors: 12, heapMiB: 32}
	var now levels
	defer func() { t.Logf("before: %+v, after: %+v", calm, now) }()
	eventually(t, "everything is back at its level", func() bool {
		now = s.levels()
		return now.processes == calm.processes && now.goroutines <= calm.goroutines+slack.goroutines &&
			now.descriptors <= calm.descriptors+slack.descriptors && now.heapMiB <= calm.heapMiB+slack.heapMiB
	})
}

// work starts the readers, callers and listeners.
func (s *soak) work(tr *traffic) {
	const pause = 25 * time.Millisecond
	confined := func(what, text string) {
		if strings.Contains(text, "hidden") {
			s.t.Errorf("the narrow profile sees beyond itself in %s: %.2000s", what, text)
		}
	}
	read := func(c client, path string) answer {
		a := c.get(path)
		if a.status != 200 {
			s.t.Errorf("%s: status %d: %.500s", path, a.status, a.body)
		}
		return a
	}
	tr.repeat(pause, func() {
		tools := read(s.admin, "tools")
		equal(s.t, "the total", tools.Get("total").Int(), tools.Get("tools.#").Int())
		contains(s.t, "the palette", tools.body, `"open.echo"`, `"hidden-remote.echo"`)
	})
	for _, paths := range [][]string{{"tools", "tools?q=echo", "tools?format=openai"}, {"servers", "prompts", "resources"}} {
		tr.repeat(pause, func() {
			for _, path := range paths {
				confined(path, read(s.narrow, path).body)
			}
		})
	}
	tr.repeat(10*pause, func() {
		for _, path := range []string{"calls?offset=-20", "stats", "changes"} {
			confined(path, s.narrow.get(path).body)
		}
		equal(s.t, "the status of a call beyond the profile", s.narrow.call("hidden.echo", nil).status, 404)
	})

	for i, server := range slices.Concat(s.servers[:1], s.servers) {
		caller := s.admin
		if i == 0 {
			caller = s.narrow
		}
		tr.repeat(pause, func() {
			switch a := tr.echo(caller, server+".echo"); a.Get("code").Str {
			case "store_unavailable":
				s.refused.Add(1)
			case "tool_unavailable", "upstream_error", "timeout", "not_found":
			default:
				equal(s.t, "the status of the call that answered "+a.body, a.status, 200)
			}
		})
	}

	listen := func(c client, read func(io.Reader)) {
		tr.repeat(pause, func() {
			response, err := c.open(http.MethodGet, "events", nil)
			if err != nil {
				s.t.Errorf("listening: %v", err)
				return
			}
			defer response.Body.Close()
			defer time.AfterFunc(2*time.Second, func() { response.Body.Close() }).Stop()
			equal(s.t, "the status of the event stream", response.StatusCode, 200)
			read(response.Body)
		})
	}
	listen(s.admin, func(io.Reader) { time.Sleep(3 * time.Second) })
	listen(s.narrow, func(stream io.Reader) {
		for name, data := range readEvents(stream) {
			confined("the event "+name, data.Raw)
		}
	})
}

func (s *soak) pause() { time.Sleep(time.Duration(50+s.random.IntN(400)) * time.Millisecond) }

func (s *soak) arguments(server string) []string {
	return []string{"-builtins", "-file", s.path(server + ".json")}
}

func (s *soak) config(generation int) object {
	servers := object{"hidden-remote": object{"url": s.address + "/mcp"}, "open": s.fixture(s.arguments("open")...)}
	hidden := s.fixture(s.arguments("hidden")...)
	hidden["env"] = object{"GENERATION": generation}
	servers["hidden"] = hidden
	if generation%2 == 1 {
		servers["hidden-extra"] = s.fixture()
	}
	return object{"mcpServers": servers, "profiles": object{"narrow": object{"include": []string{"open.*"}}}}
}

func (s *soak) startRemote(port string) {
	s.remote = s.start(append([]string{goTool(s.t, "mcp-fixture"), "-transport", "http", "-port", port, "-journal", s.path("journal")}, s.arguments("hidden-remote")...)...)
	s.address = s.remote.origin()
}

// relist gives a server n tools beside its built-in ones.
func (s *soak) relist(server string, n int) {
	check(s.t, os.Rename(s.catalogue(n), s.path(server+".json")))
}

// signal reaches the server's process, if it has one at the moment.
func (s *soak) signal(server string, signal syscall.Signal) {
	for _, pid := range s.processes() {
		if command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); bytes.Contains(command, []byte(s.path(server+".json"))) {
			_ = syscall.Kill(pid, signal) // it may have just ended
		}
	}
}

func (s *soak) kill(server string) {
	s.signal(server, syscall.SIGKILL)
	if server == "hidden-remote" {
		s.remote.wait()
		s.pause()
		s.startRemote(s.address[strings.LastIndex(s.address, ":")+1:])
	}
}

// freeze is now and then long enough for the server to be taken for hung.
func (s *soak) freeze(server string) {
	s.signal(server, syscall.SIGSTOP)
	defer s.signal(server, syscall.SIGCONT)
	if s.pause(); s.random.IntN(4) == 0 {
		time.Sleep(9 * time.Second)
	}
}

func (s *soak) flap(server string) {
	for range 3 {
		s.restart(server)
		s.kill(server)
	}
}

func (s *soak) restart(server string) {
	if a := s.admin.do("POST", "servers/"+server+"/restart", nil); a.status != 200 && a.status != 503 {
		s.t.Errorf("restarting %s: status %d: %s", server, a.status, a.body)
	}
}

func (s *soak) change(server string) { s.relist(server, s.random.IntN(50)) }

func (s *soak) reconfigure(string) {
	s.configure("{broken")
	s.pause()
	s.configure(s.config(s.random.IntN(1000)))
}

// fillStore makes every write to a file fail, as on a full disk, until a call has been refused for it.
func (s *soak) fillStore(string) {
	check(s.t, setLimit(s.server.cmd.Process.Pid, unix.RLIMIT_FSIZE, 0))
	before := s.refused.Load()
	eventually(s.t, "the full store refuses a call", func() bool { return s.refused.Load() > before || s.t.Failed() })
	s.pause()
	check(s.t, setLimit(s.server.cmd.Process.Pid, unix.RLIMIT_FSIZE, unix.RLIM_INFINITY))
	for _, pid := range s.processes() {
		_ = setLimit(pid, unix.RLIMIT_FSIZE, unix.RLIM_INFINITY) // a server that started meanwhile has inherited the limit
	}
}

type levels struct{ processes, goroutines, descriptors, heapMiB int }

func (s *soak) levels() levels {
	s.http.CloseIdleConnections()
	metrics := s.admin.get("/metrics").want(200).body
	metric := func(name string) int {
		_, rest, _ := strings.Cut(metrics, "\n"+name+" ")
		text, _, _ := strings.Cut(rest, "\n")
		value, err := strconv.ParseFloat(text, 64)
		check(s.t, err)
		return int(value)
	}
	// The next collection's goal follows what was live after the last one, and so leaves garbage out.
	return levels{len(s.processes()), metric("go_goroutines"), metric("process_open_fds"), metric("go_memstats_next_gc_bytes") / mib}
}
