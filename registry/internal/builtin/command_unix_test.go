//go:build unix

package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolrack/toolrack/registry/internal/config"
)

func TestShell(t *testing.T) {
	t.Setenv("TOOLRACK_SECRET", "hidden")
	t.Setenv("API_KEY", "hidden")
	r := newRig(t, map[string]string{"f": "here\n"})
	r.gives("shell", args{"command": "cat f; echo two >&2; echo three; cat"}, "here\ntwo\nthree\n")
	r.gives("shell", args{"command": `echo "[$TOOLRACK_SECRET$API_KEY]"`}, "[]\n")
	r.refuses("shell", args{"command": "echo oops; exit 3"}, "oops\n[exit status 3]")
	r.refuses("shell", args{"command": "--version"}, "exit status 127")
	r.refuses("shell", args{"command": "a\x00b"}, "NUL")

	got := r.ok("shell", args{"command": "seq 500000"})
	if len(got) > maxOutput+100 {
		t.Errorf("the output has %d bytes, want at most %d", len(got), maxOutput+100)
	}
	if !strings.HasPrefix(got, "1\n2\n") {
		t.Errorf("the output begins with %.20q", got)
	}
	if !strings.HasSuffix(got, "\n500000\n") {
		t.Errorf("the output ends with %q", got[max(0, len(got)-20):])
	}
	if !strings.Contains(got, "3257823 bytes left out") {
		t.Errorf("the middle of the output is %.100q", got[min(len(got), maxOutput/2):])
	}
}

func TestCommandsLeaveNothingRunning(t *testing.T) {
	// The background process inherits an open pipe, which has no reader once it is gone.
	const holder = "exec 3<>pipe; sleep 60 & touch started; "
	r := newRig(t, nil)
	r.check(syscall.Mkfifo(r.path("pipe"), 0o600))
	checkGone := func() {
		t.Helper()
		if _, err := os.OpenFile(r.path("pipe"), os.O_WRONLY|syscall.O_NONBLOCK, 0); !errors.Is(err, syscall.ENXIO) {
			t.Errorf("the background process lives on: %v", err)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for _, err := os.Stat(r.path("started")); err != nil && ctx.Err() == nil; _, err = os.Stat(r.path("started")) {
			time.Sleep(time.Millisecond)
		}
	}()
	if _, err := r.tools["shell"].Run(ctx, encode(args{"command": holder + "wait"})); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	checkGone()

	_, err := r.tools["shell"].Run(t.Context(), encode(args{"command": holder + "yes", "timeout_seconds": 0.2}))
	if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "time limit of 200ms") || strings.Contains(err.Error(), "context") {
		t.Errorf("timed out: %v", err)
	}
	checkGone()

	r.gives("shell", args{"command": holder + "echo done"}, "done\n")
	checkGone()
}

func TestPython(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("needs python3")
	}
	r := newRig(t, map[string]string{"local.py": "word = 'é'"})
	r.gives("python", args{"code": "import local\nprint(local.word)\n#" + strings.Repeat("x", 1<<18)}, "é\n")
	r.refuses("python", args{"code": "1/0"}, "ZeroDivisionError")
}

const printArguments = "#!/bin/sh\nprintf '<%s>' \"$@\"\n"

func TestProgramInstalledLaterIsNoticed(t *testing.T) {
	r := newRig(t, nil)
	t.Setenv("PATH", r.path("../bin"))
	hosted := r.host.Declared(config.Tool{Name: "hosted", Requires: []string{"gh"}})
	declared := r.host.Declared(config.Tool{Name: "declared", Command: []string{"gh"}})
	if hosted.Run != nil {
		t.Error("a tool with no command can run")
	}
	if hosted.RunsCommands {
		t.Error("a tool with no command is marked as running commands")
	}
	tools := []Tool{r.tools["gh"], hosted, declared}
	for _, tool := range tools {
		if got := tool.Unavailable(); !strings.Contains(got, "program gh is not installed") {
			t.Errorf("%s: reason %q", tool.Name, got)
		}
	}
	r.write("../bin/gh", printArguments, 0o755)
	for _, tool := range tools {
		if got := tool.Unavailable(); got != "" {
			t.Errorf("%s: reason %q after the install", tool.Name, got)
		}
	}
	r.gives("gh", args{"args": []string{"issue", "a b; $HOME"}}, "<issue><a b; $HOME>")
}

func TestDeclaredToolsRunAsArgv(t *testing.T) {
	r := newRig(t, nil)
	r.write("show", printArguments, 0o755)
	declare := func(words string) {
		r.tools["t"] = r.host.Declared(config.Tool{
			Command: append([]string{"./show", "go"}, strings.Fields(words)...),
			InputSchema: json.RawMessage(`{"properties": {"a": {}, "b": {}, "odd.name": {},
				"mode": {"enum": ["-l", "-s"]}, "n": {"default": 10}}}`),
		})
	}
	for _, c := range []struct{ words, arguments, want string }{
		{"{a}", `{"a": "x y; $(id) * {b}", "b": "no"}`, "<x y; $(id) * {b}>"},
		{"{a} --b={b} {a}:{b}", `{"a": ""}`, "<>"},
		{"{a} -n{n}", `{"a": null}`, "<-n10>"},
		{"-n{n}", `{"n": null}`, ""},
		{"{a} {b}", `{"a": 9007199254740993, "b": -1.50}`, "<9007199254740993><-1.50>"},
		{"{a} {b}", `{"a": false, "b": {"z": 1, "y": [2]}}`, `<false><{"z":1,"y":[2]}>`},
		{"--{b}={a} {a}", `{"a": ["x", null, 2], "b": "tag"}`, "<--tag=x><--tag=2><x><2>"},
		{"{a}", `{"a": []}`, ""},
		{"{} {print} {{a}} {odd.name}", `{"a": 1, "print": "no", "odd.name": "yes"}`, "<{}><{print}><{1}><yes>"},
		{"{mode} --x={a} ./{a} -- {a}", `{"a": "-rf", "mode": "-l"}`, "<-l><--x=-rf><./-rf><--><-rf>"},
		{"{a}", `{"a": "first", "a": "last"}`, "<last>"},
	} {
		declare(c.words)
		r.gives("t", json.RawMessage(c.arguments), "<go>"+c.want)
	}
	for _, c := range []struct{ words, arguments, cause string }{
		{"{a} --", `{"a": "--help"}`, "as an option"},
		{"{a}", `{"a": ["ok", "-x"]}`, "as an option"},
		{"{b} {a}", `{"a": "-x", "b": "--"}`, "as an option"},
		{"{a}{b}.txt", `{"a": "", "b": "-x"}`, "as an option"},
		{"{a}-{b}", `{"a": "", "b": "x"}`, "as an option"},
		{"{a}{b}", `{"a": -1, "b": "x"}`, "as an option"},
		{"{a}{b}", `{"a": [1], "b": [2]}`, "both arrays"},
		{"{a}", `{"a": "x\u0000"}`, "NUL"},
		{"{a}{b}", `{"a": [` + strings.Repeat("1,", 3000) + `1], "b": "` + strings.Repeat("x", 1000) + `"}`, "too long"},
	} {
		declare(c.words)
		r.refuses("t", json.RawMessage(c.arguments), c.cause)
	}

	r.tools["t"] = Host{}.Declared(config.Tool{Command: []string{"echo", "no workspace"}})
	r.gives("t", nil, "no workspace\n")
}
