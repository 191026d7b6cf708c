package adopt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/registry/internal/config"
)

// A user has an empty home folder, and works in the project ~/app.
type user struct {
	*testing.T
	home string
}

// newUser writes files, given as a path from the home folder and then a text.
func newUser(t *testing.T, files ...string) user {
	u := user{t, realPath(t.TempDir())}
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"} {
		t.Setenv(name, u.home)
	}
	for _, name := range []string{"XDG_CONFIG_HOME", "CODEX_HOME", "COPILOT_HOME", "CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR"} {
		t.Setenv(name, "")
	}
	t.Setenv("FILES_KEY", `it's a "$ecret" \n`)
	u.must(os.Mkdir(u.path("app"), 0o700))
	t.Chdir(u.path("app"))
	for pair := range slices.Chunk(files, 2) {
		u.write(pair[0], pair[1])
	}
	return u
}

func (u user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u user) equal(got, want any) {
	u.Helper()
	if !reflect.DeepEqual(got, want) {
		u.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func (u user) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(u.home, name)
}

func (u user) write(name, text string) {
	u.must(writeFile(u.path(name), []byte(text), 0o644))
}

func (u user) read(name string) string {
	u.Helper()
	text, err := os.ReadFile(u.path(name))
	u.must(err)
	return string(text)
}

func (u user) options(target string) Options {
	if strings.Contains(target, ".") {
		target = u.path(target)
	}
	return Options{Target: target, StateDir: u.path("state"), Command: []string{"/bin/toolrack", "stdio", "--start"}}
}

func (u user) run(opts Options) (outcomes []string) {
	u.Helper()
	results, err := Run(opts)
	u.must(err)
	for _, r := range results {
		outcomes = append(outcomes, strings.TrimSpace(r.Server+" "+r.Outcome+" "+r.Reason))
	}
	return outcomes
}

func (u user) adopt(target string) []string { u.Helper(); return u.run(u.options(target)) }

func (u user) undo(target string) []string {
	u.Helper()
	opts := u.options(target)
	opts.Undo = true
	return u.run(opts)
}

func (u user) load(name string) (*config.Config, map[string]config.Server) {
	u.Helper()
	c, err := config.Load([]string{u.path(name)}, 0)
	u.must(err)
	servers := map[string]config.Server{}
	for _, s := range c.Servers {
		servers[s.Name] = s
	}
	return c, servers
}

// behaviour describes a file's servers by what they run, and what they offer.
func (u user) behaviour(name string) (lines []string) {
	u.Helper()
	c, _ := u.load(name)
	for _, s := range c.Servers {
		lines = append(lines, fmt.Sprintln(s.Name, s.Transport, s.Command, s.Args, s.Cwd, s.Env, s.URL, s.Headers, s.Disabled, s.IncludeTools, s.ExcludeTools, s.Problem))
	}
	return lines
}

var comment = regexp.MustCompile(`(?m)(^|\s)(#|//|/\*) [^\n]*`)

// checkRoundTrip adopts a file, and undoes that both before and after an edit.
func (u user) checkRoundTrip(name string) {
	original, want := u.read(name), u.behaviour(name)
	keepsComments := func() {
		u.Helper()
		for _, c := range comment.FindAllString(original, -1) {
			if text := u.read(name); strings.Count(text, strings.TrimSpace(c)) != strings.Count(original, strings.TrimSpace(c)) {
				u.Errorf("the comment %q is not kept once in\n%s", c, text)
			}
		}
	}
	outcomes := u.adopt(name)
	adopted := u.read(name)
	u.Logf("%q\n%s", outcomes, adopted)
	keepsComments()
	c, _ := u.load(name)
	if len(c.Servers) != 1 || c.Servers[0].Command != "/bin/toolrack" || c.Servers[0].Disabled {
		u.Fatalf("the host is left with %q", u.behaviour(name))
	}
	u.equal(u.behaviour(config.OwnFile()), want)

	own := u.read(config.OwnFile())
	u.equal(u.adopt(name), []string(nil))
	u.equal([]string{u.read(name), u.read(config.OwnFile())}, []string{adopted, own})
	u.undo(name)
	u.equal(u.read(name), original)

	u.adopt(name)
	u.write(name, adopted+"\n")
	u.undo(name)
	u.equal(u.behaviour(name), want)
	keepsComments()
	c, _ = u.load(config.OwnFile())
	u.equal([]int{len(c.Servers), len(c.Profiles)}, []int{0, 0})
}

func TestEachHostMovesInAndOut(t *testing.T) {
	for sample, name := range map[string]string{
		"codex.config.toml": ".codex/config.toml", "gemini.settings.json": ".gemini/settings.json",
		"opencode.opencode.jsonc": ".config/opencode/opencode.jsonc", "opencode-v2.opencode.json": "app/opencode.json",
		"goose.config.yaml": ".config/goose/config.yaml", "continue.config.yaml": ".continue/config.yaml",
		"gptme.config.toml": ".config/gptme/config.toml", "zed.settings.json": ".config/zed/settings.json",
		"claude-code.mcp.json": "app/.mcp.json", "cursor.mcp.json": "app/.cursor/mcp.json", "crush.crush.json": "app/crush.json",
		"copilot.mcp-config.json": ".copilot/mcp-config.json", "amp.settings.json": ".config/amp/settings.json",
	} {
		text, err := os.ReadFile("../config/testdata/hosts/" + sample)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(sample, func(t *testing.T) { newUser(t, name, string(text)).checkRoundTrip(name) })
	}
}

func TestAnyLayoutKeepsItsComments(t *testing.T) {
	for name, text := range map[string]string{
		"line.json":     `{"mcpServers":{"a":{"command":"x"},"b":{"command":"y"}},"z":1}`,
		"windows.json":  "\uFEFF{\r\n\t\"mcpServers\": { // 1\r\n\t\t\"a\": {\"command\": \"x\"} // 2\r\n\t}\r\n}",
		"comments.json": "{\"mcpServers\": {\n // 1\n \"a\" /* 2 */\n: {\"command\": \"x\", // 3\n \"args\": [\"a//b\" // 4\n]}, // 5\n \"b\": {\"command\": \"y\"} // 6\n}} // 7",
		"twice.json":    `{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}`,
		"bare.json":     `{"a": {"command": "x"}}`,
		"inline.toml":   "model = 'm' # 1\nmcp_servers = { a = { command = 'x' }, b = { command = 'y' } } # 2\n",
		"dotted.toml":   "[mcp_servers] # 1\na.command = 'x' # 2\n'b c' = { command = 'y' }\n[other]\nk = 1",
		"apart.toml":    "# 1\n[mcp_servers.a] # 2\ncommand = 'x'\nargs = [\n 'a#b', # 3\n '''\n[c]''',\n]\n[other] # 4\n[mcp_servers.a.env]\nK = 'v'\n",
		"comments.yaml": "# 1\nmcpServers: # 2\n  # 3\n  a: # 4\n    command: x # 5\n    args: ['no', '010', '']\n  # 6\n  b: {command: y}\n  # 7\nother: 1 # 8\n",
		"flow.yaml":     "mcpServers: {a: {command: x}} # 1\n",
	} {
		t.Run(name, func(t *testing.T) { newUser(t, "app/"+name, text).checkRoundTrip("app/" + name) })
	}
}

func TestHostsShareAServerAndKeepTheirFilters(t *testing.T) {
	u := newUser(t,
		".codex/config.toml", "[mcp_servers.db]\ncommand = 'db'\nenabled_tools = ['get']\n[mcp_servers.web]\ncommand = 'one'\ntool_timeout_sec = 600",
		".gemini/settings.json", `{"mcp": {"allowed": ["db", "web"]}, "mcpServers": {"db": {"command": "db", "excludeTools": ["drop"]}, "web": {"command": "two"}}}`,
		".config/opencode/opencode.json", `{"mcp": {"db": {"type": "local", "command": ["db"], "enabled": false}}}`,
		"app/.codex/config.toml", "[mcp_servers.local]\ncommand = './srv'")
	u.equal(u.adopt("codex"), []string{"db moved", "web moved", "local moved"})
	u.equal(u.adopt("gemini"), []string{"db merged", "web moved"})
	u.equal(u.adopt("opencode"), []string{"db merged"})
	c, servers := u.load(config.OwnFile())
	u.equal(c.Profiles, map[string]config.Profile{
		"codex":      {Include: []string{"db.*", "web.*"}},
		"codex-app":  {Include: []string{"local.*"}},
		"gemini-cli": {Include: []string{"db.*", "web-gemini-cli.*"}, Exclude: []string{"db.drop"}, Enable: []string{"db.*"}},
		"opencode":   {Include: []string{"db.*"}, Exclude: []string{"db.*"}},
	})
	u.equal([]string{servers["db"].Connection, servers["db"].Cwd, servers["local"].Cwd}, []string{"per-agent", "", u.path("app")})
	_, bridges := u.load(".codex/config.toml")
	u.equal(bridges["toolrack"].CallTimeout, servers["web"].CallTimeout)
	_, bridges = u.load("app/.codex/config.toml")
	u.equal(bridges["toolrack-project"].Args, strings.Fields("stdio --start --host codex --profile codex-app --max-name-length 41"))
	_, bridges = u.load(".gemini/settings.json")
	u.equal(bridges["toolrack"].Disabled, false)

	u.equal(u.undo("codex"), []string{`db restored the profile "gemini-cli" has it`, "web restored", "local restored"})
}

func TestAMergedFilterLeavesPromptsAndResources(t *testing.T) {
	for keys, want := range map[string]bool{
		`"includeTools": ["get"]`: true, `"includeTools": []`: true, `"excludeTools": ["drop"]`: true, `"includeTools": ["get"], "disabled": true`: false,
	} {
		u := newUser(t, ".codex/config.toml", "[mcp_servers.db]\ncommand = 'db'", ".gemini/settings.json", `{"mcpServers": {"db": {"command": "db", `+keys+`}}}`)
		u.adopt("codex")
		u.equal(u.adopt("gemini"), []string{"db merged"})
		c, _ := u.load(config.OwnFile())
		profile := c.Profiles["gemini-cli"]
		u.equal([]any{keys, profile.HasPromptsAndResources("db"), profile.MayHave("db")}, []any{keys, want, want})
	}
}

func TestWhatCannotMoveStays(t *testing.T) {
	const a = `"mcpServers": {"a": {"command": "x"}}`
	for reason, files := range map[string][]string{
		"permissions.ask":    {"app/.mcp.json", `{` + a + `}`, "app/.claude/settings.json", `{"permissions": {"ask": ["mcp__a__b"]}}`},
		"approval_mode":      {".codex/config.toml", "[mcp_servers.a]\ncommand = 'x'\ndefault_tools_approval_mode = 'prompt'"},
		"input:key":          {"app/.vscode/mcp.json", `{"servers": {"a": {"command": "x", "args": ["${input:key}"]}}}`},
		"workspaceFolder":    {".cursor/mcp.json", `{"mcpServers": {"a": {"command": "x", "args": ["${workspaceFolder}"]}}}`},
		"NOT_SET is not set": {".gemini/settings.json", `{"mcpServers": {"a": {"command": "x", "env": {"K": "$NOT_SET"}}}}`},
		"NOR_THIS":           {".codex/config.toml", "[mcp_servers.a]\ncommand = 'x'\nenv_vars = ['NOR_THIS']"},
		"headersHelper":      {"app/.mcp.json", `{"mcpServers": {"a": {"url": "http://localhost", "headersHelper": "x"}}}`},
		"relative path":      {".cursor/mcp.json", `{"mcpServers": {"a": {"command": "./x"}}}`},
		"not valid":          {".cursor/mcp.json", `{"mcpServers": {"a": {"url": "ws://localhost"}}}`},
		"another machine":    {".codex/config.toml", "[mcp_servers.a]\ncommand = 'x'\nenvironment_id = 'devbox'"},
		"safe.config.toml":   {".codex/config.toml", "[mcp_servers.a]\ncommand = 'x'", ".codex/safe.config.toml", "[mcp_servers.a]\nenabled = false"},
		"not this one":       {"app/.mcp.json", `{` + a + `}`, "app/.claude/settings.local.json", `{"enabledMcpjsonServers": ["b"]}`},
		"Toolrack itself":    {".cursor/mcp.json", `{"mcpServers": {"a": {"command": "toolrack", "args": ["stdio"]}}}`},
		"the same name":      {"app/.cursor/mcp.json", `{` + a + `}`, ".cursor/mcp.json", `{` + a + `}`},
		"its own rules":      {".claude.json", `{` + a + `, "projects": {"/other": {"disabledMcpServers": ["a"]}}}`},
		`"toolrack" off`:     {"app/opencode.json", `{"mcp": {"a": {"type": "local", "command": ["x"]}}, "tools": {"*": false, "a_*": true}}`},
	} {
		t.Run(reason, func(t *testing.T) {
			u := newUser(t, files...)
			if got := u.adopt(files[0]); len(got) != 1 || !strings.HasPrefix(got[0], "a stays") || !strings.Contains(strings.Replace(got[0], "-project", "", 1), reason) {
				t.Errorf("got %q", got)
			}
			u.equal([]string{u.read(files[0]), config.OwnFile()}, []string{files[1], ""})
		})
	}
}

func TestTextMeansWhatItMeantToTheHost(t *testing.T) {
	u := newUser(t, "app/key", "k",
		".codex/config.toml", "[mcp_servers.a]\ncommand = 'x'\nargs = ['$HOME', '${FILES_KEY}', '$${x}', '{env:HOME}']\nenv_vars = ['FILES_KEY']",
		"app/.cursor/mcp.json", `{"mcpServers": {"b": {"command": "x", "cwd": "sub", "args": ["${workspaceFolder}/y", "${file:key}", "${env:NOT_SET:-z}"]}}}`)
	u.adopt("codex")
	u.adopt("cursor")
	u.Setenv("FILES_KEY", "newer")
	_, servers := u.load(config.OwnFile())
	u.equal(servers["a"].Args, []string{"$HOME", "${FILES_KEY}", "$${x}", "{env:HOME}"})
	u.equal(servers["a"].Env, map[string]string{"FILES_KEY": "newer"})
	u.equal(append(servers["b"].Args, servers["b"].Cwd), []string{u.path("app") + "/y", "k", "z", u.path("app/sub")})
}

func TestEachProjectOfClaudeCodeGetsAProfile(t *testing.T) {
	u := newUser(t, ".claude.json", `{"mcpServers": {"a": {"command": "x"}}, "projects": {
		"/one/app": {"mcpServers": {"b": {"command": "y"}}}, "/two/app": {"mcpServers": {"b": {"command": "y"}}, "disabledMcpServers": ["b"]}}}`)
	u.equal(u.adopt("claude-code"), []string{"a moved", "b moved", "b moved"})
	c, servers := u.load(config.OwnFile())
	u.equal(c.Profiles["claude-code-app-2"].Include, []string{"b-claude-code-app-2.*"})
	u.equal([]any{servers["b"].Cwd, servers["b"].Disabled, servers["b-claude-code-app-2"].Disabled}, []any{"/one/app", false, true})
}

func TestUndoKeepsLaterEdits(t *testing.T) {
	const file = ".gemini/settings.json"
	u := newUser(t, file, `{"mcp": {"allowed": ["a", "b", "c"]}, "mcpServers": {"a": {"command": "x", "trust": true}, "b": {"command": "b1", "trust": true}}}`)
	u.write(config.DefaultOwnFile(), "# Mine\nmcpServers:\n  mine: {command: m}\n")
	u.adopt("gemini")
	u.write(file, strings.Replace(u.read(file), `"mcpServers": {`, `"theme": "dark", "mcpServers": {"c": {"command": "z"},`, 1))
	u.equal(u.adopt("gemini"), []string{"c moved"})
	u.equal(strings.Count(u.read(file), "trust"), 0)
	u.write(config.OwnFile(), strings.Replace(u.read(config.OwnFile()), "b1", "b2", 1))

	u.equal(u.undo("gemini"), []string{"a restored", "b restored you wrote or edited it there", "c restored"})
	var got, want any
	u.must(json.Unmarshal([]byte(u.read(file)), &got))
	u.must(json.Unmarshal([]byte(`{"mcp": {"allowed": ["a", "b", "c"]}, "theme": "dark",
		"mcpServers": {"a": {"command": "x", "trust": true}, "b": {"command": "b1", "trust": true}, "c": {"command": "z"}}}`), &want))
	u.equal(got, want)
	u.equal(u.read(config.OwnFile()), "# Mine\nmcpServers:\n  mine: {command: m}\n  b:\n    command: b2\n    inheritEnv:\n      - non-secret\n    connection: per-agent\n")
}

func TestUndoKeepsTextThatLooksLikeANumber(t *testing.T) {
	const file, text = "app/goose.yaml", "extensions:\n  a: {type: stdio, cmd: x, args: [007, ~, 0x1F, 80], envs: {PIN: 0123}}\n"
	u := newUser(t, file, text)
	u.adopt(file)
	u.equal(u.undo(file), []string{"a restored"})
	u.equal(u.read(file), text)

	u.adopt(file)
	u.write(file, u.read(file)+"# edited\n")
	u.equal(u.undo(file), []string{"a restored"})
	_, servers := u.load(file)
	u.equal(servers["a"].Args, []string{"007", u.home, "0x1F", "80"})
	u.equal(servers["a"].Env, map[string]string{"PIN": "0123"})
}

func TestUndoLosesNoServer(t *testing.T) {
	const file = ".cursor/mcp.json"
	for name, c := range map[string]struct {
		edit          func(user)
		inHost, inOwn string
	}{
		"deleted":  {func(u user) { u.must(os.Remove(u.path(file))) }, "first second", ""},
		"emptied":  {func(u user) { u.write(file, "\n") }, "first second", ""},
		"replaced": {func(u user) { u.write(file, `{"mcpServers": {"a": {"command": "third"}}}`) }, "second third", "first"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, file, `{"mcpServers": {"a": {"command": "first"}}}`)
			u.adopt("cursor")
			u.write(file, strings.Replace(u.read(file), `"mcpServers": {`, `"mcpServers": {"b": {"command": "second"},`, 1))
			u.adopt("cursor")
			c.edit(u)
			u.undo("cursor")
			for path, want := range map[string]string{file: c.inHost, config.OwnFile(): c.inOwn} {
				var commands []string
				loaded, _ := u.load(path)
				for _, s := range loaded.Servers {
					commands = append(commands, s.Command)
				}
				slices.Sort(commands)
				u.equal(strings.Join(commands, " "), want)
			}
		})
	}
}

func TestServersInheritWhatTheirHostPassedOn(t *testing.T) {
	const servers = `{"a": {"command": "x"}}`
	for file, c := range map[string]struct {
		text string
		all  bool
	}{
		"app/.vscode/mcp.json":      {`{"servers": ` + servers + `}`, true},
		".config/zed/settings.json": {`{"context_servers": ` + servers + `}`, true},
		"app/crush.json":            {`{"mcp": ` + servers + `}`, true},
		".codex/config.toml":        {"[mcp_servers.a]\ncommand = 'x'", false},
	} {
		u := newUser(t, file, c.text)
		u.adopt(file)
		_, moved := u.load(config.OwnFile())
		u.equal([]any{file, moved["a"].Command, moved["a"].InheritAll}, []any{file, "x", c.all})
	}
}

func TestAnInterruptedRunIsCompletedOrUndone(t *testing.T) {
	const file, text = ".cursor/mcp.json", `{"mcpServers": {"a": {"command": "x"}, "b": {"command": "x"}}}`
	for _, ownWritten := range []bool{false, true} {
		u := newUser(t, file, text)
		interrupt := func() {
			if u.write(file, text); !ownWritten {
				u.must(os.Remove(config.OwnFile()))
			}
		}
		u.adopt("cursor")
		want := []string{u.read(file), u.read(config.OwnFile())}
		interrupt()
		u.adopt("cursor")
		u.equal([]string{u.read(file), u.read(config.OwnFile())}, want)
		interrupt()
		u.undo("cursor")
		u.equal([]any{u.read(file), u.behaviour(config.OwnFile())}, []any{text, []string(nil)})
	}
}

func TestOwnFileOfAnyFormat(t *testing.T) {
	for extension, text := range map[string]string{"json": "{}", "toml": "[kinds]\n", "yml": "mcpServers:\n"} {
		u := newUser(t, "app/.mcp.json", `{"mcpServers": {"a b": {"command": "x", "env": {"K": "${FILES_KEY}"}}}}`)
		u.write(strings.TrimSuffix(config.DefaultOwnFile(), "yaml")+extension, text)
		u.checkRoundTrip("app/.mcp.json")
	}
}

func TestTheBridgeGetsWhatItsServersNeed(t *testing.T) {
	for file, c := range map[string]struct{ first, second, want string }{
		".codex/config.toml": {
			"[mcp_servers.a]\ncommand = 'x'\nenv_vars = ['FILES_KEY']\n",
			"\n[mcp_servers.b]\nurl = 'http://localhost'\nbearer_token_env_var = 'WEB_KEY'\ntool_timeout_sec = 90\n",
			`{"env_vars":["FILES_KEY","WEB_KEY"],"required":true,"startup_timeout_sec":60,"tool_timeout_sec":90}`,
		},
		".gemini/settings.json": {
			`{"mcpServers": {"a": {"command": "x", "env": {"K": "$FILES_KEY"}}}}`,
			`"mcpServers": {"b": {"url": "http://localhost/${WEB_KEY:-none}", "timeout": 90000},`,
			`{"env":{"WEB_KEY":"${WEB_KEY:-}","FILES_KEY":"$FILES_KEY"},"timeout":600000}`,
		},
	} {
		t.Run(file, func(t *testing.T) {
			u := newUser(t, file, c.first)
			u.Setenv("WEB_KEY", "w")
			u.equal(u.adopt(file), []string{"a moved"})
			if text := u.read(file); strings.HasSuffix(file, ".toml") {
				u.write(file, text+c.second)
			} else {
				u.write(file, strings.Replace(text, `"mcpServers": {`, c.second, 1))
			}
			u.equal(u.adopt(file), []string{"b moved"})
			draft, err := config.NewDraft(file, []byte(u.read(file)))
			u.must(err)
			bridge := cmp.Or(draft.Get("mcp_servers", "toolrack"), draft.Get("mcpServers", "toolrack"))
			bridge.Delete("command", "args")
			u.equal(string(bridge.Append(nil)), c.want)
		})
	}
}

func TestHostsSpellingsOfAVariableMerge(t *testing.T) {
	u := newUser(t,
		".codex/config.toml", "[mcp_servers.a]\ncommand = 'x'\nenv_vars = ['FILES_KEY']",
		".gemini/settings.json", `{"mcpServers": {"a": {"command": "x", "env": {"FILES_KEY": "$FILES_KEY"}}}}`,
		".cursor/mcp.json", `{"mcpServers": {"a": {"command": "x", "env": {"FILES_KEY": "${env:FILES_KEY}"}}}}`,
		".config/opencode/opencode.json", `{"mcp": {"a": {"type": "local", "command": ["x"], "environment": {"FILES_KEY": "{env:FILES_KEY}"}}}}`)
	u.equal(slices.Concat(u.adopt("codex"), u.adopt("gemini"), u.adopt("cursor"), u.adopt("opencode")), []string{"a moved", "a merged", "a merged", "a merged"})
}
