package api

import (
	"bufio"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestCallersSetTheirOwnCredentials(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{Locked: true})
	_, err := r.reg.PutServer(t.Context(), "own", []byte(`{"command": `+r.fixture()+`, "connection": "per-caller", "env": {"A": "${credential:KEY}"}}`))
	r.must(err)
	const route, put = "/api/v2/servers/own/credentials", `PUT /api/v2/servers/own/credentials {"KEY": "key-of-ada"}`
	bob := r.token(Token{Scope: "call", Name: "bob"})
	r.do(r.call, "PUT /api/v2/agents/chat {}").is(200)
	confined := r.do(r.call, `POST /api/v2/agents/chat/token {"scope": "call"}`).get("token")
	for _, line := range []string{put, "DELETE " + route, "POST /api/v2/servers/own/login", `POST /api/v2/servers/own/login/confirm {"code": "A"}`} {
		r.do(confined, line).fails("forbidden", "confined")
		r.do(r.read, line).fails("forbidden", "call scope")
	}
	r.do(r.admin, put).fails("forbidden", "--name")
	root := r.token(Token{Scope: "admin", Name: "root"})
	for _, line := range []string{"PUT " + route, "POST /api/v2/servers/own/login", "POST /api/v2/servers/own/login/confirm", "PUT /api/v2/agents/chat"} {
		r.do(root, line+`?caller=ada {"KEY": "key-of-ada"}`).fails("forbidden", `a token of "ada"`)
	}
	r.do(r.token(Token{Scope: "call", Name: "ada", Profile: "viewer"}), put).fails("not_found", "own")
	r.do(r.call, "PUT "+route+` {"KEY": ["key-of-ada"]}`).fails("bad_request", "strings").lacks("key-of-ada")

	events := r.listen(bob, "GET /api/v2/events")
	r.do(r.call, put).is(204)
	r.await(r.call, "GET /api/v2/servers/own", "[state,credentials,missing_credentials]", `["sleeping",["KEY"],[]]`)
	r.do(confined, "POST /api/v2/tools/own.env/call").is(200, "result.structuredContent.env.A", "key-of-ada")
	r.do(bob, "GET /api/v2/servers/own").is(200, "[state,missing_credentials,connections]", `["needs_auth",["KEY"],0]`)
	r.do(bob, "GET /api/v2/tools?q=own+env").is(200).lacks("own.env")
	r.do(bob, "GET /api/v2/tools?caller=ada").fails("forbidden", "admin")
	r.do(r.admin, "GET /api/v2/tools/own.env?caller=ada").is(200, "callable", "true")
	r.do(r.admin, "GET /api/v2/tools/own.env").is(200, "callable", "false")
	r.do(r.admin, "GET /api/v2/servers/own/connections").is(200, "accounts.#.[caller,credentials]", `[["ada",["KEY"]]]`).lacks("key-of-ada")
	r.do(r.admin, "GET /api/v2/servers/own/logs").is(200, "logs.0.caller", "ada").lacks("key-of-ada")
	r.do(r.admin, "GET /api/v2/calls").is(200).lacks("key-of-ada")
	r.do(r.call, `POST /api/v2/tools/own.exit/call {"arguments": {"code": 1}}`).is(502)

	r.do(bob, "DELETE "+route+"?caller=ada").fails("forbidden", "admin")
	r.do(r.admin, "DELETE "+route+"?caller=ada").is(204)
	r.do(r.call, "GET /api/v2/servers/own").is(200, "state", "needs_auth")
	r.do(r.admin, "GET /api/v2/audit?refused=false").is(200,
		`entries.#(action%"credentials.*")#.[action,target,detail]`, `[["credentials.set","own",""],["credentials.delete","own","ada"]]`).lacks("key-of-ada")
	r.must(r.reg.SetEnabled(t.Context(), "read", new(false)))
	if seen := events.until(`"changed":["read"]`); strings.Contains(seen, "own") {
		t.Errorf("bob's events show ada's server:\n%s", seen)
	}
}

func (r *rack) oauthServer() string {
	path, err := exec.Command("go", "tool", "-n", "oauth-fixture").Output()
	r.must(err)
	cmd := exec.Command(strings.TrimSpace(string(path)))
	out, err := cmd.StdoutPipe()
	r.must(err)
	r.must(cmd.Start())
	r.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	address, err := bufio.NewReader(out).ReadString('\n')
	r.must(err)
	return strings.TrimSpace(address) + "/mcp"
}

// consent follows a sign-in link in a browser that has these cookies, and returns the page that it ends on.
func (r *rack) consent(link string, cookies []*http.Cookie) string {
	browser := &http.Client{Transport: r.server.Client().Transport, CheckRedirect: func(req *http.Request, _ []*http.Request) error {
		for _, cookie := range cookies {
			req.AddCookie(cookie)
		}
		return nil
	}}
	resp, err := browser.PostForm(link, url.Values{})
	r.must(err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	r.must(err)
	return string(page)
}

func TestASignInLinkWorksOnlyForWhoAskedForIt(t *testing.T) {
	t.Parallel()
	r := newRack(t, Options{})
	r.do(r.admin, `PUT /api/v2/servers/own {"url": "`+r.oauthServer()+`", "connection": "per-caller"}`).is(200)
	const begin, server = "POST /api/v2/servers/own/login", "GET /api/v2/servers/own"
	r.do(r.call, "POST /api/v2/servers/fix/login").fails("forbidden", "admin")
	bob := r.token(Token{Scope: "call", Name: "bob"})
	ofAda, ofBob := r.do(r.call, begin).is(200), r.do(bob, begin).is(200)

	page := r.consent(ofAda.get("url"), ofBob.Cookies())
	code := regexp.MustCompile(`<code>(\w+)</code>`).FindStringSubmatch(page)
	if code == nil || !strings.Contains(page, "<strong>ada</strong>") {
		t.Fatalf("ada's link in bob's browser gave %s", page)
	}
	confirm := `POST /api/v2/servers/own/login/confirm {"code": "` + code[1] + `"}`
	r.do(bob, confirm).fails("bad_request", "no sign-in of this caller")
	r.do(r.admin, "GET /api/v2/servers/own/connections").is(200, "accounts", "[]")

	r.consent(ofBob.get("url"), ofBob.Cookies())
	r.await(bob, server, "[state,signed_in]", `["sleeping",true]`)
	r.await(r.call, server, "[state,signed_in]", `["needs_auth",false]`)
	r.do(r.call, confirm).is(204)
	r.await(r.call, server, "state", "sleeping")

	r.do(r.admin, "DELETE /api/v2/servers/own/login?caller=bob").is(204)
	r.do(bob, server).is(200, "signed_in", "false")
	r.do(r.call, "POST /api/v2/tools/own.whoami/call").is(200)
}

func TestAnIssuersTokenHasANameEvenWithNoID(t *testing.T) {
	t.Parallel()
	c := newCompany(t, Options{})
	c.do(c.admin, `PUT /api/v2/servers/own {"url": "`+c.issuer+`/mcp", "connection": "per-caller", "headers": {"X-Key": "${credential:KEY}"}}`).is(200)
	for _, token := range []string{c.mint("scope", "toolrack:call"), c.mint("scope", "toolrack:call", "jti", "one")} {
		c.do(token, `PUT /api/v2/servers/own/credentials {"KEY": "key-of-tester"}`).is(204)
		c.do(token, "POST /api/v2/servers/own/login").is(200)
	}
}
