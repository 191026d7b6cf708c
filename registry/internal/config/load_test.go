package config

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const entry = `{"command": "x", "args": [8080], "env": {"N": 1.10, "B": true, "Z": null}}`
	const clean = "{\n\"mcpServers\": {\"文件 1.0\": " + entry + "}\n}"
	utf16Of := func(text string, order binary.AppendByteOrder) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune(text)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
	for name, text := range map[string]string{
		"clean":     clean,
		"BOM":       "\uFEFF" + clean,
		"UTF-16":    utf16Of("\uFEFF"+clean, binary.LittleEndian),
		"UTF-16 BE": utf16Of(clean, binary.BigEndian),
		"CRLF":      strings.ReplaceAll(clean, "\n", "\r\n"),
		"comments":  "/* [ */ " + strings.Replace(clean, "}\n", "}, // \"\n", 1) + "// end",
		"web page":  strings.ReplaceAll(clean, ": ", ":\u00a0"),
		"fenced":    "```json\n" + clean + "\n```\n",
		"bare map":  `{"文件 1.0": ` + entry + `}`,
		"fragment":  `"文件 1.0": ` + entry + `,`,
		"YAML":      "x: &base {command: x}\nmcpServers:\n  文件 1.0:\n    <<: *base\n    args: [8080]\n    env: {N: 1.10, B: True, Z: }\n---\n",
		"TOML":      "# hi\n[mcpServers.\"文件 1.0\"]\ncommand = 'x'\nargs = [8080]\nenv.N = 1.10\nenv.B = true",
	} {
		t.Run(name, func(t *testing.T) {
			s := named(t, loadText(t, "config", text), "文件 1_0")
			equal(t, s.Problem, nil)
			equal(t, s.Args, []string{"8080"})
			equal(t, s.Env, map[string]string{"N": "1.10", "B": "true"})
		})
	}
}

func TestFileErrors(t *testing.T) {
	bomb := []byte("a0: &a0 [x, x]\n")
	for i := 1; i < 60; i++ {
		bomb = fmt.Appendf(bomb, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	deep := strings.Repeat("[", 1<<20)
	for _, c := range []struct{ name, text, want string }{
		{"a.json", "{\n  \"é\": 1 \"b\": 2}", ":2:10: invalid character"},
		{"a.json", `{"a": hunter2hunter2}`, ":1:7: this is not a JSON value"},
		{"a.json", `{"a": "C:\hunter2"}`, `:1:7: this string has`},
		{"a.json", `{“a”: 1}`, ":1:2: JSON needs straight"},
		{"a.json", `{"mcpServers": {`, "ends too soon"},
		{"a.json", "{\"a\": \"\xe9\"}", ":1:8: this is not UTF-8"},
		{"a.yaml", "a: 1\nb: c: hunter2", ":2:5: mapping values"},
		{"a.yaml", "a:\n\tb: 1", "not tabs"},
		{"a.toml", "a =\u00a01", "line 1 has a no-break space"},
		{"a.yaml", "a: *hunter2", ":1:4: unknown anchor"},
		{"a.yaml", "a: !hunter2", ":1:4: YAML tags"},
		{"a.toml", "a = 1\nb = hunter2", ":2:5: "},
		{"a.toml", "[mcp_servers.a]\n[mcp_servers.a]", ":2:"},
		{"a.json", "", "nothing in it"},
		{"a.yaml", "# mcpServers:\n\n", "nothing in it"},
		{"a.yaml", "---\n", "nothing in it"},
		{"a.json", `{"name": "pkg", "bugs": {"url": "https://a.test"}}`, "not an MCP config"},
		{"a.txt", "Dear reader", "not an MCP config"},
		{"a.json", `[1]`, "not an MCP config"},
		{"a.json", `{"mcpServer": {"a": {"command": "x"}}}`, `meant to be "mcpServers"`},
		{"a.json", `{"command": "x", "env": {}}`, "has no name"},
		{"a.json", `{"mcpServers": 3}`, ":1:16: \"mcpServers\" must be a map"},
		{"a.json", `{"a.b": {"command": "x"}, "a_b": {"command": "x"}}`, `"a.b" and "a_b" would both be named`},
		{"a.json", deep, "nested more than 256"},
		{"a.json", "[" + strings.Repeat("0,", maxJSONValues) + "0]", "more than 4000000 values"},
		{"a.yaml", deep, "nested more than 256"},
		{"a.yaml", deep[:257] + strings.Repeat("]", 257), "nested more than 256"},
		{"a.yaml", "a: &a [*a]", "nested more than 256"},
		{"a.toml", "a = " + deep, "nested more than 256"},
		{"a.toml", strings.Repeat("a.", 1000) + "a = 1", "nested more than 256"},
		{"a.yaml", string(bomb), "aliases expand"},
		{"a.yaml", "tools:\n  a.b: {desc: x}", `:2:8: tool "a.b"`},
		{"a.yaml", "tools: {a: {command: ruff check}}", `"command" must be a list`},
		{"a.yaml", "profiles: {p: {exlude: [a]}}", `"exlude" is unknown`},
		{"a.yaml", "kinds: {a: write}", "search, read or action"},
	} {
		path := write(t, t.TempDir(), c.name, c.text)
		_, err := Load([]string{path}, 0)
		text := fmt.Sprint(err)
		if !strings.HasPrefix(text, path+":") || !strings.Contains(text, c.want) || strings.Contains(text, "hunter2") || strings.Contains(text, "\n") {
			t.Errorf("%s %.40q: got %q, want %q", c.name, c.text, text, c.want)
		}
	}

	path := write(t, t.TempDir(), "a.json", `{"mcpServers": {}}`)
	_, err := Load([]string{path}, 17)
	contains(t, fmt.Sprint(err), "limit of 17 bytes")
	_, err = Load([]string{path}, 18)
	must(t, err)
}

func TestSettingsWithNoServers(t *testing.T) {
	for _, text := range []string{
		`{}`, `{"mcpServers": {}}`, "mcpServers:", `{"editor.tabSize": 2}`, `{"theme": "x", "tools": {"sandbox": {"command": "docker"}}}`,
		`{"statusLine": {"type": "command", "command": "x"}}`, "model = 'x'\n[profiles.fast]\nmodel = 'y'\n[tools]\nweb_search = true",
		`{"context_servers": {"extension": {"settings": {}}}}`,
	} {
		c := loadText(t, "settings", text)
		equal(t, len(c.Servers)+len(c.Tools)+len(c.Profiles), 0)
		contains(t, strings.Join(c.Warnings, ""), "no servers")
	}
}

func TestToolracksOwnFileMayHaveNoServers(t *testing.T) {
	for name, value := range homeVariables(t.TempDir()) {
		t.Setenv(name, value)
	}
	equal(t, len(load(t, write(t, "", DefaultOwnFile(), "mcpServers: {}")).Warnings), 0)
}

func TestOneBadEntryCostsOnlyItself(t *testing.T) {
	for entry, want := range map[string]string{
		`null`:                                                "must be a map",
		`{"comand": "x"}`:                                     `did you mean "command"`,
		`{"command": 3}`:                                      `"command" must be text`,
		`{"command": "x", "args": "a b"}`:                     `"args" must be a list`,
		`{"command": "x", "url": "http://a"}`:                 "both",
		`{"command": "x", "type": "http"}`:                    `no "url"`,
		`{"url": "ws://a.test", "type": "ws"}`:                "stdio, http or sse",
		`{"url": "localhost:80/?key=hunter2"}`:                "http://",
		`{"command": "x", "callTimeout": -1}`:                 "length of time",
		`{"command": "x", "disabled": "maybe"}`:               "true or false",
		`{"command": "x", "envFile": "nowhere"}`:              "nowhere",
		`{"command": "x", "env": {"K=hunter2": null}}`:        "name that is not allowed",
		`{"url": "http://a", "headers": {"A": "hunter2\nb"}}`: "line break",
	} {
		text := `{"mcpServers": {"bad": ` + entry + `, "good": {"command": "x"}}}`
		c := loadText(t, "a.json", text)
		equal(t, named(t, c, "good").Problem, nil)
		bad := named(t, c, "bad")
		told := fmt.Sprint(bad.Problem, bad.Warnings, string(bad.Definition))
		contains(t, told, InvalidConfig)
		contains(t, told, want)
		equal(t, strings.Contains(told, "hunter2"), false)

		entries, err := Entries([]byte(text))
		must(t, err)
		contains(t, fmt.Sprint(server(string(entries["bad"])).Problem), InvalidConfig)
	}
	contains(t, loadText(t, "a.json", `{"mcpServers": {"a\nb": {"command": "x"}}}`).Servers[0].Problem.Message, "control")
}

func TestNewerKeysOfAnotherShapeAreIgnored(t *testing.T) {
	for _, key := range []string{"healthInterval", "discoveryTimeoutMs", "enabledTools", "validate", "connection", "maxConnections", "interactive", "roots", "tls"} {
		s := server(`{"command": "x", "` + key + `": {"other": 1}}`)
		equal(t, s.Problem, nil)
		contains(t, strings.Join(s.Warnings, " "), `"`+key+`" is ignored`)
	}
}

func TestServersAreFoundAmongOtherThings(t *testing.T) {
	contains(t, named(t, loadText(t, "a.yaml", "extensions: {a: {type: stdoi, cmd: x}}"), "a").Problem.Message, `"type"`)
	for _, name := range []string{"transport", "command", "type", "servers", "mcp", "tools", "kinds", "env", "name"} {
		servers := `{"` + name + `": {"type": "stdio", "command": "x", "env": {"desc": "y"}}}`
		for _, text := range []string{servers, `{"mcpServers": ` + servers + `}`, `{"mcp": ` + servers + `}`} {
			c := loadText(t, "a.json", text)
			equal(t, named(t, c, name).Problem, nil)
			equal(t, len(c.Servers)+len(c.Tools)+len(c.Kinds), 1)
		}
	}
}

func TestLaterFilesWin(t *testing.T) {
	folder := t.TempDir()
	first := write(t, folder, "1.json", `{"mcpServers": {"a": {"command": "1"}, "b": {"command": "1"}, "b": {"command": "2", "evn": {}}}, "kinds": {"t": "read"}}`)
	second := write(t, folder, "2.yaml", "servers: {a: {command: '2'}}\nkinds: {t: search}")
	c := load(t, first, first, second)
	equal(t, []string{c.Servers[0].Command, c.Servers[1].Command, c.Kinds["t"]}, []string{"2", "2", "search"})
	equal(t, c.Files, []string{first, second})
	contains(t, strings.Join(c.Servers[0].Warnings, ""), second+" replaces the one in "+first)
	contains(t, strings.Join(c.Servers[1].Warnings, ""), `did you mean "env"?The server "b" is defined twice`)
	contains(t, strings.Join(c.Warnings, ""), `kind "t" is defined twice`)
}

func TestDeclarationsKeepOrderAndDigits(t *testing.T) {
	const schema = `{"type":"object","properties":{"z":{"maximum":9007199254740993,"default":1.10},"a":{"const":"<&>","minimum":16}}}`
	for name, text := range map[string]string{
		"a.json": `{"tools": {"lint": {"desc": "d", "command": ["ruff", "{z}"], "inputSchema": ` + schema + `}}, "profiles": {"p": {"include": "lint", "readOnly": true}}}`,
		"a.yaml": `
profiles: {p: {include: [lint], readOnly: yes}}
tools:
  lint:
    desc: d
    command: [ruff, "{z}"]
    inputSchema: {type: object, properties: {z: {maximum: 9007199254740993, default: 1.10}, a: {const: "<&>", minimum: 0x10}}}`,
		"a.toml": `
profiles.p = {include = ["lint"], readOnly = true}
[tools.lint]
desc = "d"
command = ["ruff", "{z}"]
inputSchema.type = "object"
[tools.lint.inputSchema.properties]
z = {maximum = 9007199254740993, default = 1.10}
a = {const = "<&>", minimum = 1_6}`,
	} {
		c := loadText(t, name, text)
		equal(t, c.Tools, []Tool{{Name: "lint", Desc: "d", Command: []string{"ruff", "{z}"}, InputSchema: json.RawMessage(schema)}})
		equal(t, c.Profiles, map[string]Profile{"p": {Include: []string{"lint"}, ReadOnly: true}})
		equal(t, c.Warnings, nil)
	}
}

func TestCommandLineIsSplit(t *testing.T) {
	s := server(`{"command": "npx -y server --root='my files'"}`)
	equal(t, append([]string{s.Command}, s.Args...), []string{"npx", "-y", "server", "--root=my files"})
	equal(t, server(`{"command": "/opt/My App/server"}`).Command, "/opt/My App/server")
}

func TestSameConnection(t *testing.T) {
	base := server(`{"command": "x"}`)
	equal(t, base.Identity(), "8ebc256257e44dc7c0d2505676766f5f") // stored, so fixed
	for keys, want := range map[string][2]bool{                   // same connection, same identity
		`"optIn": true, "pinned": true, "excludeTools": ["a"]`: {true, true},
		`"callTimeout": "1s"`: {true, true},
		`"disabled": true`:    {false, true},
		`"inheritEnv": true`:  {false, true},
		`"args": [""]`:        {false, false},
		`"env": {"A": "b"}`:   {false, false},
	} {
		other := server(`{"command": "x", ` + keys + `}`)
		equal(t, [2]bool{base.SameConnection(other), base.Identity() == other.Identity()}, want)
	}
	equal(t, server(`{}`).SameConnection(server(`{}`)), true)
}

func FuzzEntries(f *testing.F) {
	paths, _ := filepath.Glob("testdata/hosts/*")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(f, err)
		f.Add(text)
	}
	f.Add([]byte(`a: {command: x, args: [--token, "${A:-${B:-c}}", "https://u:p@h/?key=$${x}"], timeout: 5, oauth: {scope: a}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		entries, err := Entries(text)
		if err != nil {
			if strings.Contains(err.Error(), "\n") {
				t.Fatalf("the error %q is more than a line", err)
			}
			return
		}
		for _, entry := range entries {
			// Not ParseServer, which would read whatever files the fuzzer names.
			e := parseEntry(entry)
			shown := toJSON(e.display())
			if !json.Valid(entry) || !json.Valid(shown) {
				t.Fatalf("%s, or %s, is not JSON", entry, shown)
			}
			if e.err != nil {
				continue
			}
			kept, err := KeepMasked(shown, entry)
			must(t, err)
			equal(t, string(toJSON(parseEntry(kept).ordered())), string(toJSON(e.ordered())))
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for name, line := range map[string]string{
		"a.json": `"s%d": {"command": "x", "args": ["--root", "${HOME}"], "env": {"API_KEY": "hunter2hunter2"}},`,
		"a.yaml": `s%d: {command: x, args: [--root, "${HOME}"], env: {API_KEY: hunter2hunter2}}`,
		"a.toml": `s%d = {command = "x", args = ["--root", "${HOME}"], env = {API_KEY = "hunter2hunter2"}}`,
	} {
		var text strings.Builder
		for i := range 10_000 {
			fmt.Fprintf(&text, line+"\n", i)
		}
		path := write(b, b.TempDir(), name, text.String())
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				load(b, path)
			}
		})
	}
}
