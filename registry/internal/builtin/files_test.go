package builtin

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestRead(t *testing.T) {
	r := newRig(t, map[string]string{
		"a.txt": "one\r\ntwo\nthree", "empty": "", "blob": "a\x00b", "dir/x": "",
		"wide": strings.Repeat("€", maxOutput) + "\nnext", "i.png": "\x89PNG\r\n\x1a\n\x00",
	})
	r.gives("read", args{"path": "a.txt"}, "one\r\ntwo\nthree")
	r.gives("read", args{"path": r.path("a.txt"), "start_line": 2, "end_line": 2}, "two\n")
	r.gives("read", args{"path": "dir/../a.txt", "start_line": 3, "end_line": 1e30}, "three")
	r.gives("read", args{"path": "empty"}, "")
	r.gives("read", args{"path": "wide"}, strings.Repeat("€", maxOutput/3)+"\n[Output truncated at 128 KiB, within line 1. The next line is start_line=2.]")
	r.gives("read", args{"path": "wide", "start_line": 2}, "next")
	r.refuses("read", args{"path": "a.txt", "start_line": 4}, "past the end")
	r.refuses("read", args{"path": "a.txt", "start_line": 3, "end_line": 2}, "before start_line")
	r.refuses("read", args{"path": "blob"}, "binary")
	r.refuses("read", args{"path": "dir"}, "list_files")
	r.refuses("read", args{"path": "absent"}, "absent: ")
	r.refuses("read", args{"path": strings.Repeat("a/", maxPathBytes)}, "longer than")
	r.refuses("read", args{"path": 3}, "invalid arguments")

	image, _ := r.tools["read"].Run(t.Context(), encode(args{"path": "i.png"}))
	if got := gjson.GetBytes(image, "content.0").Raw; got != `{"type":"image","data":"iVBORw0KGgoA","mimeType":"image/png"}` {
		t.Errorf("image: %s", got)
	}
}

func TestReadContinuesWhereItWasCut(t *testing.T) {
	var want, got strings.Builder
	for i := range 40_000 {
		fmt.Fprintln(&want, "line", i)
	}
	r := newRig(t, map[string]string{"long": want.String()})
	for line, calls := 1, 0; calls < 10; calls++ {
		text, note, cut := strings.Cut(r.ok("read", args{"path": "long", "start_line": line}), "[")
		if len(text) > maxOutput {
			t.Fatalf("%d bytes in one answer", len(text))
		}
		if got.WriteString(text); !cut {
			break
		}
		_, err := fmt.Sscanf(note, "Output truncated at 128 KiB. Continue with start_line=%d.]", &line)
		r.check(err)
	}
	if got.String() != want.String() {
		t.Error("the pieces do not add up to the file")
	}
}

func TestListAndGrep(t *testing.T) {
	r := newRig(t, map[string]string{
		"main.go": "package main\n// TODO a.b\n", "src/domain.go": "todo\r\n", "src/main.go": "",
		".git/HEAD": "TODO", "blob": "TODO\x00", "wide": strings.Repeat("é", 5000) + "needle" + strings.Repeat("é", maxOutput),
	})
	r.gives("list_files", args{}, ".git/\nblob\nmain.go\nsrc/\nwide\n")
	r.gives("list_files", args{"path": "src"}, "src/domain.go\nsrc/main.go\n")
	r.gives("list_files", args{"recursive": true, "glob": "**/main.go"}, "main.go\nsrc/main.go\n")
	r.gives("list_files", args{"recursive": true, "glob": "HEAD"}, "[No files.]")
	r.gives("grep", args{"pattern": "TODO"}, "main.go:2:// TODO a.b\n")
	r.gives("grep", args{"pattern": "TODO$", "ignore_case": true, "glob": "*.go"}, "src/domain.go:1:todo\n")
	r.gives("grep", args{"pattern": "TODO", "path": ".git"}, ".git/HEAD:1:TODO\n")
	r.gives("grep", args{"pattern": "p.ckage", "path": "main.go", "literal": true}, "[No matches.]")
	r.refuses("grep", args{"pattern": "("}, "invalid pattern")
	if got := r.ok("grep", args{"pattern": "needle"}); !regexp.MustCompile(`^wide:1:…é{50}needleé{100,200}…\n$`).MatchString(got) {
		t.Errorf("a long line: %q", got)
	}

	r.write("many", strings.Repeat("match\n", maxOutput), 0o644)
	if got := r.ok("grep", args{"pattern": "match"}); len(got) > maxOutput+100 || !strings.Contains(got, "[Output truncated") {
		t.Errorf("%d bytes, ending in %q", len(got), got[len(got)-80:])
	}
}

func TestEdits(t *testing.T) {
	r := newRig(t, map[string]string{"dos": "a\r\nb\r\n", "aaa": "aaa"})
	r.ok("save", args{"path": "new/deep/f", "content": "x y x"})
	r.ok("append", args{"path": "new/deep/f", "content": " z"})
	r.refuses("patch", args{"path": "new/deep/f", "old_text": "x", "new_text": "w"}, "more than once")
	r.refuses("patch", args{"path": "new/deep/f", "old_text": "q", "new_text": "w"}, "not found")
	r.ok("patch", args{"path": "new/deep/f", "old_text": " y", "new_text": ""})
	r.ok("patch", args{"path": "new/deep/f", "old_text": "x", "new_text": "w", "replace_all": true})
	r.gives("read", args{"path": "new/deep/f"}, "w w z")
	r.gives("list_files", args{"path": "new/deep"}, "new/deep/f\n")

	r.ok("patch", args{"path": "dos", "old_text": "a\nb", "new_text": "c\nd"})
	r.gives("read", args{"path": "dos"}, "c\r\nd\r\n")
	r.refuses("patch", args{"path": "aaa", "old_text": "aa", "new_text": "b"}, "more than once")
	r.refuses("patch", args{"path": "absent/f", "old_text": "a", "new_text": "b"}, "use save")
	r.refuses("save", args{"path": "new", "content": ""}, "folder")

	r.write("locked", "keep", 0o444)
	r.refuses("save", args{"path": "locked", "content": ""}, "read-only")
	r.write("grows", strings.Repeat("a", 1<<16), 0o644)
	r.refuses("patch", args{"path": "grows", "old_text": "a", "new_text": strings.Repeat("b", 1<<16), "replace_all": true}, "32 MiB")
	r.check(os.Truncate(r.path("grows"), maxEditBytes))
	r.refuses("append", args{"path": "grows", "content": "x"}, "32 MiB")
}
