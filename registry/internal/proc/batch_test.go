package proc

import (
	"strings"
	"testing"
)

func TestWindowsSuffixes(t *testing.T) {
	for _, c := range [][3]string{
		{"npx", "", ".com .exe .bat .cmd"},
		{"python3.12", ".CMD;.JS;.EXE;", ".cmd .exe"},
		{"npx.CMD", ".EXE", ""},
	} {
		if got := strings.Join(windowsSuffixes(c[0], c[1]), " "); got != c[2] {
			t.Errorf("windowsSuffixes(%q, %q) = %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestIsBatchFile(t *testing.T) {
	for path, want := range map[string]bool{"npx.cmd": true, "A.BAT .": true, "cmd.exe": false} {
		if isBatchFile(path) != want {
			t.Errorf("isBatchFile(%q) = %t", path, !want)
		}
	}
}

func TestBatchCommandLine(t *testing.T) {
	for arg, want := range map[string]string{
		"@scope/pkg": `@scope/pkg`, "": `""`, "a&b": `"a&b"`, "a=b": `"a=b"`, `" & x`: `""" & x"`,
		`C:\a b\`: `"C:\a b\\"`, `a\"b`: `"a\\""b"`, "%PATH%": `"%%cd:~,%PATH%%cd:~,%"`,
	} {
		got, err := batchCommandLine(`C:\Program Files\npx.cmd`, []string{arg})
		if want = `cmd.exe /d /e:on /v:off /s /c ""C:\Program Files\npx.cmd" ` + want + `"`; got != want {
			t.Errorf("%q: got %s, %v; want %s", arg, got, err, want)
		}
	}
	if _, err := batchCommandLine("npx.cmd", []string{"a\nb"}); err == nil {
		t.Error("a line break was accepted")
	}
}
