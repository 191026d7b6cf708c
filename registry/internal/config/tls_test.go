package config

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestTLSFiles(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("CERTS", "certs")
	in := func(name string) string { return filepath.Join(folder, "certs", name) }
	c := load(t, write(t, folder, "config.yaml", `
mcpServers:
  - name: own
    url: https://a.test/mcp
    tls: {ca: certs/ca.pem, cert: "${CERTS}/me.pem", key: certs/me.key}
  - name: continue
    url: https://a.test/mcp
    requestOptions:
      caBundlePath: [certs/ca.pem]
      clientCertificate: {cert: certs/me.pem, key: certs/me.key}
`))
	for _, name := range []string{"own", "continue"} {
		s := named(t, c, name)
		equal(t, s.TLS, TLS{CA: []string{in("ca.pem")}, Cert: in("me.pem"), Key: in("me.key")})
		equal(t, s.Warnings, nil)
	}
	plain, secured := server(`{"url":"https://a.test"}`), server(`{"url":"https://a.test","tls":{"ca":"/ca.pem"}}`)
	equal(t, plain.SameConnection(secured), false)
}

func TestPrivateKeysAreAmongTheProtectedFiles(t *testing.T) {
	c, project := loadFiles(t, "a.yaml", `mcpServers: {a: {url: "https://a.test", tls: {ca: ca.pem, cert: me.pem, key: me.key}}}`)
	equal(t, c.Files, []string{filepath.Join(project, "a.yaml"), filepath.Join(project, "me.key")})
	both := server(`{"url":"https://a.test","tls":{"cert":"both.pem"}}`)
	equal(t, both.Files, []string{both.TLS.Cert})
}

func TestTLSOfAnotherShapeIsIgnored(t *testing.T) {
	for _, member := range []string{
		`"tls":true`, `"tls":"strict"`, `"tls":["a"]`, `"tls":{"insecure":true}`, `"tls":{"ca":7}`, `"tls":{"key":"k.pem"}`,
		`"tls":{"cert":"c.pem","key":"-----BEGIN PRIVATE KEY-----private"}`,
		`"requestOptions":{"clientCertificate":{"cert":"c.pem","key":"k.pem","passphrase":"private"}}`,
		`"requestOptions":{"caBundlePath":"data:text/plain,private"}`,
	} {
		s := server(`{"url":"https://a.test",` + member + `}`)
		equal(t, s.Problem, nil)
		equal(t, s.TLS, TLS{})
		contains(t, strings.Join(s.Warnings, " "), "ignore")
		equal(t, strings.Contains(string(s.Definition), "private"), false)
	}
}

func TestHealthInterval(t *testing.T) {
	s := server(`{"url":"https://a.test","healthInterval":"10m"}`)
	equal(t, s.HealthInterval, 10*time.Minute)
	equal(t, s.SameConnection(server(`{"url":"https://a.test"}`)), true)
}
