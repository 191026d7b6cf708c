package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestVariables(t *testing.T) {
	home, folder := newHome(t), t.TempDir()
	for name, value := range map[string]string{"V": "process", "FILE": "process", "OWN": "process", "SELF": "outer", "EMPTY": "", "NESTED": "${V}", "TOOLRACK_INPUT_MY_ID": "typed"} {
		t.Setenv(name, value)
	}
	envFile := write(t, folder, ".env", "\uFEFF# note\r\nexport FILE=file\r\nOWN=file\r\nPASS=pa$WORD")
	write(t, folder, "token.txt", "from-file\n")
	write(t, folder, ".continue/.env", "KEPT=continue")
	for text, want := range map[string]string{
		"${V} ${env:V} {env:V} ${{ secrets.V }} $V": "process process process process process",
		"${OWN} ${FILE} ${SELF} ${PASS}":            "own file outer:more pa$WORD",
		"${UNSET:-a b} ${EMPTY:-c} ${UNSET:-${V}}":  "a b c process",
		"${UNSET:-}${EMPTY}${V:-${UNSET}}":          "process",
		"$UNSET $$V 5$ {a} ${NESTED}":               "$UNSET $$V 5$ {a} ${V}",
		"$${V} $${UNSET}":                           "${V} ${UNSET}",
		"${input:my-id} ${{ inputs.my-id }}":        "typed typed",
		"${input:port} ${{ secrets.KEPT }}":         "80 continue",
		"${file:token.txt} {file:./token.txt}":      "from-file from-file",
		"${workspaceFolder}${/}a":                   filepath.Join(folder, "a"),
		"~/a ${userHome} ~":                         home + "/a " + home + " ~",
	} {
		c := load(t, write(t, folder, ".vscode/mcp.json", `{"inputs": [{"id": "port", "default": "80"}], "servers": {"a": {"command": "x", "cwd": "sub",
			"envFile": ".env", "env": {"OWN": "own", "SELF": "${SELF}:more"}, "args": [`+strconv.Quote(text)+`]}}}`))
		a := named(t, c, "a")
		equal(t, a.Problem, nil)
		equal(t, a.Args, []string{want})
		equal(t, a.Cwd, filepath.Join(folder, "sub"))
		equal(t, a.Env, map[string]string{"OWN": "own", "SELF": "outer:more", "FILE": "file", "PASS": "pa$WORD"})
		equal(t, slices.Contains(c.Files, envFile), true)
	}
}

func TestMissingVariables(t *testing.T) {
	t.Setenv("TOOLRACK_SECRET", "hunter2hunter2")
	for text, want := range map[string]string{
		"Bearer ${UNSET} ${env:ALSO}": "UNSET, ALSO",
		"${input:remote-token}":       "TOOLRACK_INPUT_REMOTE_TOKEN",
		"${config:editor.x}":          "${config:editor.x}",
		"${file:no-such-file}":        "no-such-file",
		"${TOOLRACK_SECRET}":          "never given",
		"a${hunter2!}":                "names no variable",
		"a${hunter2":                  "names no variable",
	} {
		s := server(`{"url": "http://a.test", "headers": {"A": "` + text + `"}}`)
		told := fmt.Sprint(s.Problem, string(s.Definition))
		contains(t, told, MissingVariable)
		contains(t, told, want)
		equal(t, strings.Contains(told, "hunter2"), false)
	}
	contains(t, fmt.Sprint(server(`{"command": "x", "env": {"A": "${B}", "B": "${A}"}}`).Problem), MissingVariable)
	unset := server(`{"command": "x", "env": {"UNSET_TOKEN": "${UNSET_TOKEN}", "API_KEY": "{env:UNSET_KEY}"}}`)
	equal(t, len(unset.Secrets), 0)
	equal(t, strings.Contains(fmt.Sprint(unset.Problem), "***"), false)
	equal(t, server(`{"command": "${UNSET}", "disabled": true}`).Problem, nil)
}

func TestVariablesCannotGrowWithoutEnd(t *testing.T) {
	env := []string{`"V0": "x"`}
	for i := 1; i < 100; i++ {
		env = append(env, fmt.Sprintf(`"V%d": "${V%d}${V%[2]d}"`, i, i-1))
	}
	contains(t, fmt.Sprint(server(`{"command": "x", "env": {`+strings.Join(env, ",")+`}}`).Problem), "limit of 1 MiB")
}

func TestEnvFileValues(t *testing.T) {
	for line, want := range map[string]string{
		`A="C:\Users\me"`:          `C:\Users\me`,
		`A=C:\new\`:                `C:\new\`,
		`A='C:\new'`:               `C:\new`,
		`A="C:\\new\\"`:            `C:\new\`,
		`A="say \"hi\""`:           `say "hi"`,
		`A="1\n2 \$V $V" # note`:   "1\n2 $V $V",
		"A='1\n# 2'":               "1\n# 2",
		`A= # paste your key here`: "",
		`A=1 # see #2`:             "1",
		`A=pa#ss`:                  "pa#ss",
		`export A = #fff`:          "#fff",
		`A: it's {"b": 1}`:         `it's {"b": 1}`,
	} {
		env, err := new(sideFiles).env(write(t, t.TempDir(), ".env", "# first\n\n"+line+"\nB=\"b\""))
		must(t, err)
		equal(t, env, map[string]string{"A": want, "B": "b"})
	}
}

func TestBrokenEnvFileIsNotQuoted(t *testing.T) {
	path := write(t, t.TempDir(), ".env", "A=\"two\nlines\"\nB=\"hunter2\n")
	told := fmt.Sprint(server(`{"command": "x", "envFile": ` + strconv.Quote(path) + `}`).Problem)
	contains(t, told, path+":3:")
	equal(t, strings.Contains(told, "hunter2"), false)
}
