package config

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestArgumentsAreMasked(t *testing.T) {
	const secret = "hunter2hunter2"
	t.Setenv("MY_TOKEN", secret)
	t.Setenv("PLAIN", secret)
	// Arguments are parted by |, and § is the secret.
	for written, want := range map[string]string{
		"--token|§|--port|80":                    "--token|***|--port|80",
		"--api-key=§":                            "--api-key=***",
		"--apiKey|§|again:§":                     "--apiKey|***|again:***",
		"--header|Authorization: Bearer §":       "--header|Authorization: ***",
		"-H|X-Thing:§|-H|Accept: text/plain":     "-H|X-Thing:***|-H|Accept: text/plain",
		"--headers|X-Thing|§":                    "--headers|X-Thing|***",
		"-e|DB_PASSWORD=§|--env=TOKEN=§":         "-e|DB_PASSWORD=***|--env=TOKEN=***",
		"postgres://me:§@db:5432/app":            "postgres://me:***@db:5432/app",
		"https://§@a.test/mcp?v=2":               "https://***@a.test/mcp?v=2",
		"https://a.test/mcp?v=2&x=§":             "https://a.test/mcp?v=2&x=***",
		`--config|{"apiKey":"§","a":"b"}`:        `--config|{"apiKey":"***","a":"b"}`,
		"-c|run --secret § --fast":               "-c|run --secret *** --fast",
		"Server=db;Password=§;User=me":           "Server=db;Password=***;User=me",
		"UID=me;PWD=§;A=b|-e|PWD=here":           "UID=me;PWD=***;A=b|-e|PWD=here",
		"UID=me;Pwd={§};A=b":                     "UID=me;Pwd={***};A=b",
		"a=b;AccountKey=/§;c=d|--creds|§":        "a=b;AccountKey=***;c=d|--creds|***",
		"-u|me:§|--user=me:§|me:§@tcp(db)/app":   "-u|me:***|--user=me:***|me:***@tcp(db)/app",
		"${MY_TOKEN}":                            "${MY_TOKEN}",
		"--token|${PLAIN}":                       "--token|${PLAIN}",
		"--token=${env:PLAIN}":                   "--token=${env:PLAIN}",
		"${NO_SUCH}|${API_KEY_2:-§}":             "${NO_SUCH}|${API_KEY_2:-***}",
		"${DB:-mysql://me:§@db}":                 "${DB:-mysql://me:***@db}",
		"--header|Authorization:Bearer ${PLAIN}": "--header|Authorization:Bearer ${PLAIN}",
	} {
		t.Run(written, func(t *testing.T) {
			entry, _ := json.Marshal(map[string]any{"command": "x", "args": strings.Split(strings.ReplaceAll(written, "§", secret), "|")})
			s := server(string(entry))
			var shown struct{ Args []string }
			must(t, json.Unmarshal(s.Definition, &shown))
			equal(t, strings.Join(shown.Args, "|"), want)
			equal(t, slices.Contains(s.Secrets, secret), true)

			kept, err := KeepMasked(s.Definition, entry)
			must(t, err)
			equal(t, server(string(kept)).Args, s.Args)
		})
	}
}

func TestOrdinaryArgumentsAreShown(t *testing.T) {
	const entry = `{"command":"npx","args":["-y","@scope/token-server@1.2.3","--max-tokens","100000000","--token-file","/run/secrets/a","--no-auth","/srv/files","http://localhost:3000/@me/mcp","ghcr.io/x/auth:latest-stable","-e","API_KEY","-u","1000:1000","-u","http://a.test","mcp/image-name"]}`
	s := server(entry)
	equal(t, string(s.Definition), entry)
	equal(t, s.Secrets, nil)
}

func TestEnvAndHeadersAreMasked(t *testing.T) {
	t.Setenv("V", "from-variable")
	s := server(`{"command": "x", "env": {"MODE": "production", "API_KEY": "pa$word-123", "A": "${V}", "B": "x${V:-y}z", "C": "$V", "D": "", "DB": "pg://u:p%40ssword-1@h"}}`)
	equal(t, string(s.Definition), `{"command":"x","env":{"MODE":"***","API_KEY":"***","A":"${V}","B":"***${V:-***}***","C":"$V","D":"","DB":"***"}}`)
	equal(t, s.Secrets, []string{"p%40ssword-1", "p@ssword-1", "pa$word-123"})

	s = server(`{"url": "https://a.test/s/a1b2c3d4e5f6a1b2c3d4e5f6/mcp?key=abc", "headers": {"A": "Bearer\u00a0literal-1", "B": "Bearer ${V}", "Accept": "application/json"}}`)
	equal(t, string(s.Definition), `{"url":"https://a.test/s/***/mcp?key=***","headers":{"A":"***","B":"Bearer ${V}","Accept":"***"}}`)
	equal(t, s.Secrets, []string{"Bearer from-variable", "Bearer literal-1", "a1b2c3d4e5f6a1b2c3d4e5f6", "from-variable", "literal-1"})

	t.Setenv("INHERITED_TOKEN", "inherited-1")
	equal(t, server(`{"command": "x", "inheritEnv": ["INHERITED_TOKEN"]}`).Secrets, []string{"inherited-1"})
}

func TestKeepMasked(t *testing.T) {
	stored := []byte(`{"command": "x", "args": ["--token", "one", "--key", "two"], "envs": {"A": "a", "B": "b"}}`)
	kept, err := KeepMasked([]byte(`{"command": "y", "args": ["-v", "--key", "***", "--token", "***"], "env": {"A": "***", "C": "c"}}`), stored)
	must(t, err)
	equal(t, string(kept), `{"command":"y","args":["-v","--key","two","--token","one"],"env":{"A":"a","C":"c"}}`)

	_, err = KeepMasked([]byte(`{"command": "x", "env": {"NEW": "***"}}`), stored)
	contains(t, fmt.Sprint(err), `"NEW" in "env" is masked`)
	_, err = KeepMasked([]byte(`{"command": "x", "args": ["--other", "***"]}`), stored)
	contains(t, fmt.Sprint(err), `item 2 of "args"`)
	_, err = KeepMasked([]byte(`{"url": "http://a.test?key=***"}`), nil)
	contains(t, fmt.Sprint(err), `"url" is masked`)
}
