//go:build unix

package proc

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestLookPath(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for name, mode := range map[string]os.FileMode{"a/tool": 0o644, "b/tool/x": 0o755, "c/tool": 0o755, "local": 0o755} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, nil, mode)); err != nil {
			t.Fatal(err)
		}
	}
	path := ".::" + dir + "/a:" + dir + "/b:" + dir + "/c"
	env := []string{"PATH=/overridden", "PATH=" + path}
	for command, want := range map[string]string{"tool": "/c/tool", "../local": "/local", dir + "/local": "/local"} {
		if got, err := LookPath(command, env, dir+"/a"); got != dir+want {
			t.Errorf("LookPath(%q) = %q, %v", command, got, err)
		}
	}
	for command, searched := range map[string]string{"local": path, "sh": path, "": path, "a/tool": ""} {
		_, err := LookPath(command, env, dir)
		if missing, ok := errors.AsType[*NotFoundError](err); !ok || *missing != (NotFoundError{command, searched}) {
			t.Errorf("LookPath(%q): %v", command, err)
		}
	}
}
