//go:build unix

package builtin

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// refusesAll tries every file tool on path.
func (r *rig) refusesAll(path, cause string) {
	r.Helper()
	for _, tool := range []string{"read", "list_files", "grep", "save", "append", "patch"} {
		r.refuses(tool, args{"path": path, "pattern": ".", "content": "x", "old_text": "secret", "new_text": "x"}, cause)
	}
}

func (r *rig) link(links map[string]string) {
	for name, target := range links {
		r.check(os.Symlink(target, r.path(name)))
	}
}

func TestFileToolsStayInTheWorkspace(t *testing.T) {
	r := newRig(t, map[string]string{"../outside": "secret", "../work2/f": "secret", "real/f": "inside"})
	r.link(map[string]string{
		"up": "..", "out": r.path("../outside"), "dangling": "../new", "loop": "loop",
		"relative": "real/f", "absolute": r.path("real"), "../alias": "work",
	})
	for _, path := range []string{"..", "../outside", r.path("../outside"), r.path("../work2/f"), "real/../../outside", "up/outside", "up/new", "out", "dangling"} {
		r.refusesAll(path, "outside the workspace")
	}
	r.refusesAll("loop/x", "symbolic links")
	r.gives("grep", args{"pattern": "secret"}, "[No matches.]")

	r.gives("read", args{"path": "absolute/f"}, "inside")
	r.ok("save", args{"path": "relative", "content": "through"})
	if target, _ := os.Readlink(r.path("relative")); target != "real/f" || r.content("real/f") != "through" {
		t.Errorf("link to %q, target holds %q", target, r.content("real/f"))
	}

	r.tools = byName(Host{Workspace: r.path("../alias")})
	r.gives("read", args{"path": r.path("../alias/real/f")}, "through")
	r.gives("read", args{"path": realPath(r.path("real/f"))}, "through")
}

func TestProtectedFilesAreOutOfReach(t *testing.T) {
	r := newRig(t, map[string]string{"state/keys/key": "secret", "real.json": "secret", "statement": "open", "sub/deep/f": ""})
	r.link(map[string]string{
		"mcp.json": "real.json", "to-state": "state", "to-config": r.path("mcp.json"), "to-env": "conf/.env",
		"to-conf": "conf", "down": "sub/deep", "twisted": "down/../../conf/.env",
	})
	r.check(os.Link(r.path("real.json"), r.path("hard-config")))
	r.check(os.Link(r.path("state/keys/key"), r.path("hard-key")))

	for _, path := range []string{
		"state", "state/keys/key", "state/new/file", r.path("state/keys/key"), "sub/../state/keys", "STATE/new",
		"mcp.json", "real.json", "Real.JSON", "real.json. ", "conf/.env", "CONF/.Env", "conf/.env/x", "cafe\u0301.env",
		"to-state/keys/key", "to-state/new", "to-config", "to-env", "to-conf/.env", "twisted", "hard-config", "hard-key",
	} {
		r.refusesAll(path, "protected")
	}
	r.gives("list_files", args{"recursive": true}, "down\nstatement\nsub/\nsub/deep/\nsub/deep/f\nto-conf\n")
	r.gives("grep", args{"pattern": "secret|open"}, "statement:1:open\n")
	r.ok("save", args{"path": "conf/.env.example", "content": ""})
}

func TestTheDefaultConfigIsProtectedBeforeItExists(t *testing.T) {
	r := newRig(t, nil)
	t.Setenv("HOME", r.host.Workspace)
	t.Setenv("XDG_CONFIG_HOME", "")
	folder, err := os.UserConfigDir()
	r.check(err)
	r.refusesAll(folder+"/toolrack/config.yaml", "protected")
	r.refusesAll(folder+"/toolrack/config.toml", "protected")
	r.ok("save", args{"path": folder + "/toolrack/notes.txt", "content": ""})
}

func TestPipesDoNotHang(t *testing.T) {
	r := newRig(t, map[string]string{"two\nlines": "x"})
	r.check(syscall.Mkfifo(r.path("pipe"), 0o644))
	r.refusesAll("pipe", "not a regular file")
	r.refusesAll("pipe/below", "not a directory")
	r.gives("grep", args{"pattern": "x"}, `"two\nlines":1:x`+"\n")
}

func TestEditsKeepTheMode(t *testing.T) {
	r := newRig(t, map[string]string{"f": "a"})
	for _, mode := range []os.FileMode{0o600, 0o777} {
		r.check(os.Chmod(r.path("f"), mode))
		r.ok("save", args{"path": "f", "content": "b"})
		if info, _ := os.Stat(r.path("f")); info.Mode() != mode {
			t.Errorf("mode %v, want %v", info.Mode(), mode)
		}
	}
}

func TestConcurrentEditsLoseNothing(t *testing.T) {
	const writers = 16
	r := newRig(t, map[string]string{"f": "head\n"})
	r.link(map[string]string{"alias": "f"})
	// Separate sets of tools share only what separate Toolracks would.
	other := &rig{T: t, tools: byName(r.host)}
	var wg sync.WaitGroup
	for i := range writers {
		wg.Go(func() {
			r.ok("append", args{"path": "f", "content": fmt.Sprintf("<%d>\n", i)})
			other.ok("patch", args{"path": "alias", "old_text": fmt.Sprintf("<%d>", i), "new_text": "done"})
			if got := r.ok("read", args{"path": "f"}); !strings.HasPrefix(got, "head\n") || !strings.HasSuffix(got, "\n") {
				t.Errorf("a partial file: %q", got)
			}
		})
	}
	wg.Wait()
	r.gives("read", args{"path": "f"}, "head\n"+strings.Repeat("done\n", writers))
}
