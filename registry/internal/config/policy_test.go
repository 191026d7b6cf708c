package config

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// loadFiles writes pairs of a path and a text, and loads the first. A path is in a new project, or with ~/ in a new
// home. SERVERS stands for a block with the server a, and PROJECT for the project's folder.
func loadFiles(t *testing.T, pairs ...string) (c *Config, project string) {
	t.Helper()
	home, project := newHome(t), t.TempDir()
	t.Chdir(project)
	fill := strings.NewReplacer("SERVERS", `"mcpServers": {"a": {"command": "x"}}`, "PROJECT", filepath.ToSlash(project))
	var paths []string
	for pair := range slices.Chunk(pairs, 2) {
		folder := project
		name, inHome := strings.CutPrefix(pair[0], "~/")
		if inHome {
			folder = home
		}
		paths = append(paths, write(t, folder, name, fill.Replace(pair[1])))
	}
	return load(t, paths[0]), project
}

func toolsOn(s Server) string {
	return strings.Join(slices.DeleteFunc([]string{"look", "wipe"}, s.OptsIn), " ")
}

const (
	opencodeServer = `"mcp": {"a": {"type": "local", "command": ["x"]}}`
	ampServer      = `"amp.mcpServers": {"a": {"command": "x", "args": ["-y", "pkg"]}}`
	zedServer      = `"context_servers": {"a": {"command": "x"}}`
	gooseServer    = "extensions: {a: {type: stdio, cmd: x}}"
)

func TestHostsAllowAndDenyTools(t *testing.T) {
	for want, cases := range map[string][][]string{
		"look": {
			{"a.json", `{"mcpServers": {"a": {"command": "x", "tools": [" look", "wipe"], "disabledTools": ["wipe "]}}}`},
			{".copilot/mcp-config.json", `{"mcpServers": {"a": {"type": "local", "command": "x", "tools": ["look"]}}}`},
			{"a.json", `{"mcpServers": {"a": {"command": "x", "tools": "look, other"}}}`},
			{"a.json", `{"mcpServers": {"a": {"command": "x", "tools": ["look", "wipe"], "includeTools": ["look"]}}}`},
			{"a.json", `{"mcpServers": {"a": {"command": "x", "enabledTools": ["look(path)"]}}}`},
			{"a.toml", "[mcp_servers.a]\ncommand = 'x'\ntools.wipe.enabled = false\ntools.look.approval_mode = 'approve'"},
			{".mcp.json", `{SERVERS}`, "~/.claude/settings.json", `{"permissions": {"deny": ["mcp__*__wi*", "Read(./.env)"]}}`},
			{"~/.claude.json", `{SERVERS}`, ".claude/settings.json", `{"permissions": {"deny": ["mcp__a__wipe"]}, "disabledMcpjsonServers": ["a"]}`},
			{".mcp.json", `{"mcpServers": {"a b.c": {"command": "x"}}}`, ".claude/settings.json", `{"permissions": {"deny": ["mcp__a_b_c__wipe"]}}`},
			{".cursor/mcp.json", `{SERVERS}`, ".cursor/cli.json", `{"permissions": {"deny": ["Mcp(a:wipe)", "Mcp(b:look)", "Shell(rm)"]}}`},
			{".cursor/mcp.json", `{"mcpServers": {"données": {"command": "x"}}}`, ".cursor/cli.json", `{"permissions": {"deny": ["Mcp(données:wipe)"]}}`},
			{".devin/mcp_config.json", `{SERVERS}`, ".devin/config.local.json", `{"permissions": {"deny": ["mcp__a__wipe"]}}`},
			{".gemini/settings.json", `{SERVERS, "tools": {"exclude": ["wipe", "run_shell_command(rm)"]}}`},
			{".gemini/settings.json", `{SERVERS, "excludeTools": ["a__wipe", "b__look"]}`},
			{".gemini/settings.json", `{SERVERS}`, "~/.gemini/settings.json", `{"tools": {"exclude": ["mcp_a_wipe"]}}`},
			{
				".gemini/settings.json", `{SERVERS}`,
				"~/.gemini/policies/1.toml", "[[rule]]\nmcpName = 'a'\ntoolName = 'look'\ndecision = 'allow'\npriority = 200",
				"~/.gemini/policies/2.toml", "[[rule]]\nmcpName = '*'\ndecision = 'deny'\npriority = 10",
			},
			{".qwen/settings.json", `{SERVERS, "tools": {"exclude": ["mcp__a__wipe"]}}`},
			{"opencode.json", `{` + opencodeServer + `, "permission": {"*": "deny", "a_look": "allow", "bash": {"git *": "ask"}}}`},
			{"opencode.json", `{` + opencodeServer + `, "tools": {"a_*": false}, "agent": {"build": {"tools": {"a_look": true}}}}`},
			{"opencode.json", `{` + opencodeServer + `, "permissions": [{"action": "*_wipe", "resource": "*", "effect": "deny"}]}`},
			{"opencode.json", `{` + opencodeServer + `, "tools": {"a_look": true}}`, "~/.config/opencode/opencode.json", `{"tools": {"a_look": false, "a_wipe": false}}`},
			{"z.json", `{` + zedServer + `, "agent": {"profiles": {"write": {"enable_all_context_servers": false, "context_servers": {"a": {"tools": {"look": true}}}}}}}`},
			{"z.json", `{` + zedServer + `, "agent": {"tool_permissions": {"tools": {"mcp:a:wipe": {"default": "deny"}}}}}`},
			{"config.yaml", gooseServer, "permission.yaml", "user: {never_allow: [a__wipe], always_allow: [a__look]}"},
			{"~/.continue/config.yaml", "mcpServers: [{name: a, command: x}]", "~/.continue/permissions.yaml", "exclude: [wipe, Write]\nask: [Bash]"},
			{".amazonq/cli-agents/dev.json", `{SERVERS, "tools": ["fs_read", "@a/look", "@b"], "allowedTools": ["@a/wipe"]}`},
			{".kiro/agents/dev.json", `{SERVERS, "tools": ["*"], "excludedTools": ["@a/wipe"]}`},
			{".kiro/settings/mcp.json", `{SERVERS}`, "~/.kiro/settings/permissions.yaml", "rules: [{capability: mcp, match: [a/wipe], effect: deny}, {capability: shell, effect: deny}]"},
			{"crush.json", `{"mcp": {"a": {"type": "stdio", "command": "x", "enabled_tools": []}}, "options": {"disabled_tools": ["mcp_a_wipe", "look"]}}`},
			{"z.json", `{` + zedServer + `, "agent": {"default_profile": "p", "profiles": {"p": {"context_servers": {"a": {"tools": {"look": true}}}}}}}`},
			{"a.json", `{` + ampServer + `, "amp.tools.enable": ["Read", "mcp__a__l*", "mcp__b__*"]}`},
			{"a.json", `{` + ampServer + `, "amp.tools.disable": ["wi*", "builtin:look"]}`},
			{"a.json", `{` + ampServer + `, "amp.permissions": [{"tool": "mcp__a__look", "action": "allow"}, {"tool": "mcp__*", "action": "reject"}]}`},
		},
		"": {
			{".copilot/mcp-config.json", `{"mcpServers": {"a": {"command": "x", "tools": []}}}`},
			{".gemini/settings.json", `{"mcpServers": {"a": {"command": "x", "includeTools": []}}}`},
			{"a.json", `{SERVERS, "permissions": {"deny": ["mcp__a"], "allow": ["mcp__a__look"]}}`},
			{"a.json", `{` + opencodeServer + `, "permission": "deny"}`},
			{"a.json", `{SERVERS, "tools": ["@builtin", "@b"]}`},
		},
		"look wipe": {
			{"a.json", `{"mcpServers": {"a": {"command": "x", "tools": ["*"], "includeTools": [], "autoApprove": ["look"]}}}`},
			{"a.json", `{SERVERS, "tools": ["@a"], "permissions": {"deny": ["mcp__ab", "Bash"], "ask": ["mcp__b__wipe"]}}`},
			{"a.toml", "tools.a_look = false\n[mcp_servers.a]\ncommand = 'x'"},
		},
	} {
		for _, files := range cases {
			t.Run(files[0], func(t *testing.T) {
				c, _ := loadFiles(t, files...)
				if s := c.Servers[0]; toolsOn(s) != want || s.Disabled || s.Problem != nil || len(s.Warnings)+len(c.Warnings) > 0 {
					t.Errorf("%q: want %q on, got %s %q %q", files, want, s.Definition, s.Warnings, c.Warnings)
				}
			})
		}
	}
}

func TestHostsSwitchServersOff(t *testing.T) {
	for off, cases := range map[bool][][]string{
		true: {
			{".gemini/settings.json", `{SERVERS}`, "~/.gemini/mcp-server-enablement.json", `{"a": {"enabled": false}}`},
			{"a.json", `{SERVERS, "deniedMcpServers": [{"serverCommand": ["x"]}]}`},
			{"a.json", `{SERVERS, "allowedMcpServers": [{"serverName": "a"}, {"serverCommand": ["y"]}]}`},
			{"a.json", `{` + ampServer + `, "amp.mcpPermissions": [{"matches": {"url": "*"}, "action": "allow"}, {"matches": {"command": "x * pkg"}, "action": "reject"}]}`},
			{"a.json", `{` + ampServer + `, "amp.mcpTrustedServers": [{"serverName": "a", "allow": false}]}`},
		},
		false: {
			{".mcp.json", `{SERVERS}`, "~/.claude.json", `{"projects": {"/elsewhere": {"disabledMcpServers": ["a"]}}}`},
			{"a.json", `{SERVERS, "allowedMcpServers": [{"serverName": "a"}], "deniedMcpServers": [{"serverUrl": "*"}]}`},
			{"a.json", `{` + ampServer + `, "amp.mcpPermissions": [{"matches": {"args": "* pkg"}, "action": "allow"}, {"matches": {"command": "*"}, "action": "reject"}]}`},
		},
	} {
		for _, files := range cases {
			t.Run(files[0], func(t *testing.T) {
				if c, _ := loadFiles(t, files...); c.Servers[0].Disabled != off || c.Servers[0].Warnings != nil {
					t.Errorf("%q gives %+v", files, c.Servers[0])
				}
			})
		}
	}
}

func TestTheCompanionThatSwitchesAServerOffIsNamed(t *testing.T) {
	for _, files := range [][]string{
		{"~/.copilot/mcp-config.json", `{SERVERS}`, "~/.copilot/settings.json", `{"disabledMcpServers": ["a"]}`},
		{".mcp.json", `{SERVERS}`, "~/.claude.json", `{"projects": {"PROJECT": {"disabledMcpServers": ["a"]}}}`},
		{".vscode/mcp.json", `{SERVERS}`, ".vscode/settings.json", `{"chat.mcp.access": "none"}`},
	} {
		c, _ := loadFiles(t, files...)
		equal(t, c.Servers[0].Disabled, true)
		contains(t, fmt.Sprint(c.Servers[0].Warnings), filepath.Base(files[2])+", which its host reads too")
	}
}

func TestAllowListsThatMaySurprise(t *testing.T) {
	for _, c := range []struct{ keys, on, warning string }{
		{`"tools": []`, "", `"tools" is empty`},
		{`"tools": ["look"], "includeTools": ["wipe"]`, "", `one has "look", and the other "wipe"`},
		{`"tools": ["look", "wipe"], "includeTools": ["l*"]`, "look", "Two lists"},
	} {
		s := server(`{"command": "x", ` + c.keys + `}`)
		equal(t, toolsOn(s), c.on)
		contains(t, fmt.Sprint(s.Warnings), c.warning)
	}
}

func TestProjectLimitsTheUsersServers(t *testing.T) {
	user := write(t, newHome(t), ".config/opencode/opencode.json", `{`+opencodeServer+`}`)
	project := write(t, t.TempDir(), "opencode.json", `{"mcp": {"a": {"enabled": false}, "b": {"command": ["x"]}}}`)
	c := load(t, user, project)
	equal(t, []bool{named(t, c, "a").Disabled, named(t, c, "b").Disabled}, []bool{true, false})
}

func TestRulesThatAreNotAppliedStayWithTheirServer(t *testing.T) {
	for want, files := range map[string][]string{
		"permissions.ask: mcp__a__wipe":              {"a.json", `{SERVERS, "permissions": {"ask": ["mcp__a__wipe"]}}`},
		"permissions.deny: mcp__a__wipe(path:/)":     {"a.json", `{SERVERS, "permissions": {"deny": ["mcp__a__wipe(path:/)"]}}`},
		"hooks.PreToolUse: mcp__a__*":                {"a.json", `{SERVERS, "hooks": {"PreToolUse": [{"matcher": "Bash|mcp__a__.*"}, {"matcher": "mcp__b__.*"}]}}`},
		"permission: a_*":                            {"a.json", `{` + opencodeServer + `, "permission": {"a_*": "ask"}}`},
		"agent.plan":                                 {"a.json", `{` + opencodeServer + `, "agent": {"plan": {"tools": {"a_wipe": false}}}}`},
		"agent.tool_permissions: mcp:a:wipe":         {"a.json", `{` + zedServer + `, "agent": {"tool_permissions": {"tools": {"mcp:a:wipe": {"default": "confirm"}}}}}`},
		"amp.permissions: mcp__a__wipe":              {"a.json", `{` + ampServer + `, "amp.permissions": [{"tool": "mcp__a__wipe", "matches": {"path": "/"}, "action": "reject"}]}`},
		"amp.mcpPermissions":                         {"a.json", `{` + ampServer + `, "amp.mcpPermissions": [{"matches": {"command": "/^x/"}, "action": "reject"}]}`},
		"tools.wipe.approval_mode":                   {"a.toml", "[mcp_servers.a]\ncommand = 'x'\ntools.wipe.approval_mode = 'prompt'"},
		"default_tools_approval_mode":                {"a.toml", "[mcp_servers.a]\ncommand = 'x'\ndefault_tools_approval_mode = 'prompt'"},
		"GOOSE_MODE: approve":                        {"a.yaml", gooseServer + "\nGOOSE_MODE: approve"},
		"chat.tools.eligibleForAutoApproval: a/wipe": {"a.json", `{SERVERS, "chat.tools.eligibleForAutoApproval": {"a/wipe": false}}`},
		"toolFilter":                                 {"a.json", `{"mcpServers": {"a": {"command": "x", "toolFilter": {"only": ["look"]}}}}`},
		"allowedTools":                               {"a.json", `{"mcpServers": {"a": {"command": "x", "allowedTools": ["look"]}}}`},
		"tools":                                      {"a.json", `{"mcpServers": {"a": {"command": "x", "tools": [{"name": "look"}]}}}`},
		"tools.exclude":                              {"a.json", `{"mcpServers": {"a": {"command": "x", "tools": {"exclude": ["wipe"]}}}}`},
		"disabledTools":                              {"a.json", `{SERVERS, "disabledTools": ["wipe"]}`},
		"readOnly":                                   {"a.json", `{SERVERS, "readOnly": true}`},
		"tools.deny":                                 {"a.json", `{SERVERS, "tools": {"deny": ["wipe"]}}`},
		"ask_before: a__wipe":                        {"config.yaml", gooseServer, "permission.yaml", "user: {ask_before: [a__wipe]}"},
		"ask_user: a__wipe":                          {".gemini/settings.json", `{SERVERS}`, ".gemini/policies/a.toml", "[[rule]]\ntoolName = 'a__wipe'\ndecision = 'ask_user'"},
		"agent.default_profile: ask":                 {"a.json", `{` + zedServer + `, "agent": {"default_profile": "ask"}}`},
		"disallowedTools in settings.json":           {".mcp.json", `{SERVERS}`, ".claude/settings.json", `{"disallowedTools": ["mcp__a__wipe"]}`},
		"in settings.json, which cannot be read":     {".mcp.json", `{SERVERS}`, "~/.claude/settings.json", `{broken`},
	} {
		t.Run(want, func(t *testing.T) {
			c, project := loadFiles(t, files...)
			a := named(t, c, "a")
			equal(t, a.UnappliedRules, []string{want})
			contains(t, fmt.Sprint(a.Warnings), want)
			equal(t, toolsOn(a), "look wipe")
			equal(t, a.Problem, nil)
			if len(files) == 2 { // so it can be pasted
				text, err := os.ReadFile(filepath.Join(project, files[0]))
				must(t, err)
				entries, err := Entries(text)
				must(t, err)
				equal(t, server(string(entries["a"])).UnappliedRules, a.UnappliedRules)
			}
		})
	}
}

func TestExceptionToAWiderRuleStaysOff(t *testing.T) {
	c, _ := loadFiles(t, "a.json", `{`+opencodeServer+`, "tools": {"a_w*": false, "a_wipe": true}}`)
	equal(t, toolsOn(c.Servers[0]), "look")
	contains(t, fmt.Sprint(c.Servers[0].Warnings), `allows "wipe" as an exception`)
}

func TestRemaindersAgreeWithMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	word := func(letters string) string {
		text, choices := make([]rune, 1+random.IntN(5)), []rune(letters)
		for i := range text {
			text[i] = choices[random.IntN(len(choices))]
		}
		return string(text)
	}
	for range 20000 {
		pattern, prefix, name := word("aé*?"), word("aé"), word("aé")
		if rest := remainders(pattern, prefix); matchAny(rest, name) != Match(pattern, prefix+name) {
			t.Fatalf("%q after %q gives %q, which is wrong for %q", pattern, prefix, rest, name)
		}
	}
}

func TestFiltersThatMatchNoTool(t *testing.T) {
	c, _ := loadFiles(t, "a.json", `{"tools": {"exclude": ["web_fetch"]}, "permissions": {"deny": ["mcp__*__drop", "mcp__a__wpie"]},
		"mcpServers": {"a": {"command": "x", "includeTools": ["echo,env", "l*"]}}}`)
	warnings := c.Servers[0].FilterWarnings([]string{"echo", "env", "look"})
	equal(t, len(warnings), 2)
	contains(t, warnings[0], `"includeTools" has "echo,env", which matches no tool`)
	contains(t, warnings[0], "commas")
	contains(t, warnings[1], `"excludeTools" has "wpie", which`)
	equal(t, c.Servers[0].FilterWarnings([]string{"echo,env", "look", "wpie"}), nil)
}

func TestCredentialsAreNotIgnoredInSilence(t *testing.T) {
	for keys, want := range map[string]string{
		`"url": "http://a.test", "apiKey": "hunter2"`:                            `"apiKey"`,
		`"url": "http://a.test", "auth": "hunter2"`:                              `"auth"`,
		`"url": "http://a.test", "auth": {"type": "bearer", "token": "hunter2"}`: `"token"`,
		`"url": "http://a.test", "oidc": true`:                                   `"oidc"`,
		`"url": "http://a.test", "env": {"API_KEY": "hunter2"}`:                  `"API_KEY" in "env" is not sent`,
		`"command": "x", "headers": {"Authorization": "hunter2"}`:                `"headers" is ignored`,
		`"command": "x", "settings": {"access_token": "hunter2"}`:                `"settings"`,
	} {
		text := `{"mcpServers": {"a": {` + keys + `}}}`
		entries, err := Entries([]byte(text))
		must(t, err)
		for _, s := range []Server{loadText(t, "a.json", text).Servers[0], server(string(entries["a"]))} {
			equal(t, s.Problem, nil)
			contains(t, fmt.Sprint(s.Warnings), want)
			equal(t, strings.Contains(fmt.Sprint(s.Warnings, string(s.Definition)), "hunter2"), false)
		}
	}
	equal(t, server(`{"url": "http://a.test", "env": {"API_KEY": "k"}, "headers": {"A": "${API_KEY}"}, "icon": "x", "apiKey": ""}`).Warnings, nil)
}

func TestTopLevelKeysWithNoEffect(t *testing.T) {
	for text, want := range map[string]string{
		`{SERVERS, "profiles": {"p": {"deny": ["a.wipe"]}}}`:        `profile "p" in "profiles" is ignored, because it has only unknown keys: "deny"`,
		`{"profiles": {"p": {"tools": ["a.look"]}}}`:                `only unknown keys: "tools"`,
		`{SERVERS, "profiles": {"p": ["a.look"]}}`:                  "not a map",
		`{SERVERS, "profiles": ["p"]}`:                              "not a map of names",
		`{SERVERS, "headers": {"Authorization": "hunter2"}}`:        `"headers" may hold a credential`,
		`{SERVERS, "env": {"API_KEY": "hunter2"}}`:                  `"env" may hold a credential`,
		`{SERVERS, "model": "m", "env": {"API_KEY": "for models"}}`: "[]",
		`{SERVERS, "profiles": {"fast": {"model": "m"}}}`:           "[]",
	} {
		t.Run(text, func(t *testing.T) {
			c, _ := loadFiles(t, "a.json", text)
			contains(t, fmt.Sprint(c.Warnings), want)
		})
	}
}
