//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLifecycle(t *testing.T) {
	if _, err := findPrograms(debianPrograms); err != nil {
		t.Skip("needs PostgreSQL")
	}
	for _, name := range []string{"as the caller", "unprivileged"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, err := os.MkdirTemp("", "pg-fixture-test-") // other users cannot enter t.TempDir
			check(t, err)
			defer os.RemoveAll(dir)
			cmd := exec.Command(filepath.Join(dir, "fixture"))
			check(t, exec.Command("go", "build", "-buildvcs=false", "-o", cmd.Path).Run())
			var account *syscall.SysProcAttr
			if account, err = unprivileged(dir, cmd.Path); name == "unprivileged" {
				cmd.SysProcAttr = account
			}
			check(t, err)
			cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "TMPDIR="+dir), os.Stderr
			input, _ := cmd.StdinPipe()
			pipe, _ := cmd.StdoutPipe()
			check(t, cmd.Start())
			defer input.Close()
			output := bufio.NewScanner(pipe)
			if !output.Scan() {
				t.Fatal("no URL")
			}
			url := output.Text()
			wantUp := func(want bool) {
				t.Helper()
				conn, err := pgx.Connect(t.Context(), url)
				if err == nil {
					check(t, conn.Close(t.Context()))
				}
				if (err == nil) != want {
					t.Fatalf("want up: %v, got %v", want, err)
				}
			}
			wantUp(true)
			for _, command := range []string{"stop", "stop", "start", "start"} {
				if fmt.Fprintln(input, command); !output.Scan() || output.Text() != "ok" {
					t.Fatalf("%s: got %q", command, output.Text())
				}
				wantUp(command == "start")
			}
			check(t, errors.Join(input.Close(), cmd.Wait()))
			if left, _ := os.ReadDir(dir); len(left) != 1 {
				t.Errorf("left %v", left)
			}
		})
	}
}

func TestFindPrograms(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	t.Setenv("PATH", root)
	pattern := filepath.Join(root, "*", "bin", "initdb")
	if _, err := findPrograms(pattern); !errors.Is(err, errNotInstalled) {
		t.Fatalf("got %v", err)
	}
	for _, version := range []string{"9.6", "15"} {
		check(t, os.MkdirAll(filepath.Join(root, version, "bin", "initdb"), 0o700))
	}
	if got, err := findPrograms(pattern); got != filepath.Join(root, "15", "bin") {
		t.Errorf("got %q, %v", got, err)
	}
}
