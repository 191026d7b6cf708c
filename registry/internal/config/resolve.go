package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/registry/internal/mask"
)

func invalid(err error) *Problem {
	text := err.Error()
	return &Problem{
		Code:    InvalidConfig,
		Message: strings.ToUpper(text[:1]) + text[1:] + ".",
		Hint:    "Correct this server's entry. A change takes effect as soon as it is saved.",
	}
}

// resolve expands an entry's variables, and checks the result.
func (e *entry) resolve(name, source string, files *sideFiles) Server {
	own := e.own
	s := Server{
		Name: name, Source: source,
		Transport:      str(own.Get("type")),
		InheritAll:     isTrue(own.Get("inheritEnv")),
		Inherit:        e.place.clientEnv.named(strs(own.Get("inheritEnv"))),
		ClientEnv:      e.place.clientEnv,
		Disabled:       isTrue(own.Get("disabled")),
		OptIn:          isTrue(own.Get("optIn")),
		Pinned:         isTrue(own.Get("pinned")),
		Unchecked:      isFalse(own.Get("validate")),
		IncludeTools:   strs(own.Get("includeTools")),
		ExcludeTools:   strs(own.Get("excludeTools")),
		StartupTimeout: e.timeout("startupTimeout", DefaultStartupTimeout),
		CallTimeout:    e.timeout("callTimeout", DefaultCallTimeout),
		IdleTimeout:    e.timeout("idleTimeout", 0),
		HealthInterval: e.timeout("healthInterval", 0),
		Definition:     toJSON(e.display()),
		EntryHash:      sha256.Sum256(e.whole().AppendCanonical(nil)),
		Warnings:       slices.Clone(e.warnings),
	}
	if s.UnappliedRules, s.sharedPatterns = slices.Clone(e.unapplied), e.sharedPatterns; len(e.unapplied) > 0 {
		s.Warnings = append(s.Warnings, unappliedWarning(e.unapplied))
	}
	x := e.expander(files)
	env := x.environment()
	if script := findScript(own, e.dialect); script == nil {
		s.fill(own, env, x.text)
	} else {
		text, others := script.expand(x), own.As("")
		maps.Copy(env, scriptEnvironment(text, x))
		setText(others.Get("args").Elements()[script.arg], "")
		s.fill(others, env, x.text)
		s.Args[script.arg], s.Warnings = text, append(s.Warnings, script.warnings(x)...)
	}
	if hasAny(own, "command") && !hasAny(own, "url") {
		s.Transport, s.Cwd = "stdio", e.place.project
		if hasAny(own, "cwd") {
			s.Cwd = x.path(str(own.Get("cwd")))
		}
	}
	if s.URL != "" {
		s.TLS = resolveTLS(own.Get("tls"), x.path)
		if key := cmp.Or(s.TLS.Key, s.TLS.Cert); key != "" && files != nil {
			files.paths = append(files.paths, key) // so that the file tools do not read it
		}
	}
	s.resolveConnection(own, x.path)
	s.Secrets, s.ShortSecrets = s.secrets(x.used)
	s.PrivateValues = s.privateValues(x.used)

	if e.err != nil {
		s.Problem = invalid(e.err)
		s.Problem.Hint = strings.Join(append(slices.Clone(e.warnings), s.Problem.Hint), " ")
	} else if s.Problem = x.problem(); s.Problem == nil {
		filled, _ := s.For("caller", "agent", nil) // only a caller's name can make it fail
		if err := cmp.Or(s.resolveOwnerVariables(), filled.check()); err != nil {
			s.Problem = invalid(err)
		}
	}
	if s.Disabled && s.Problem != nil { // a disabled server is not reported as failing
		if s.Problem.Code == InvalidConfig {
			s.Warnings = append(s.Warnings, s.Problem.Message)
		}
		s.Problem = nil
	}
	s.maskMessages()
	return s
}

// expander returns an expander that has read the entry's env file.
func (e *entry) expander(files *sideFiles) *expander {
	x := newExpander(e.place, files, e.own.Get("env"))
	if hasAny(e.own, "envFile") {
		x.readEnvFile(str(e.own.Get("envFile")))
	}
	return x
}

// fill sets the fields that may hold variables or secrets.
func (s *Server) fill(own *jsontree.Node, env map[string]string, expand func(string) string) {
	list := func(n *jsontree.Node) (texts []string) {
		for _, text := range strs(n) {
			texts = append(texts, expand(text))
		}
		return texts
	}
	s.Command, s.Args = expand(str(own.Get("command"))), list(own.Get("args"))
	s.URL = strings.TrimSpace(expand(str(own.Get("url"))))
	if len(env) > 0 {
		s.Env = env
	}
	if hasAny(own, "headers") {
		s.Headers = map[string]string{}
		for _, m := range own.Get("headers").Members() {
			s.Headers[m.Key] = strings.TrimSpace(strings.ReplaceAll(expand(str(m)), "\u00a0", " ")) // pasted from a web page
		}
	}
	oauth := own.Get("oauth")
	s.OAuth = OAuth{
		Off:               isFalse(oauth),
		ClientID:          expand(str(oauth.Get("clientId"))),
		ClientSecret:      expand(str(oauth.Get("clientSecret"))),
		Scopes:            list(oauth.Get("scopes")),
		ClientCredentials: str(oauth.Get("grant")) == "client_credentials",
		Issuer:            strings.TrimSpace(expand(str(oauth.Get("issuer")))),
		Params:            oauthParams(oauth.Get("params"), expand),
		OmitResource:      isFalse(oauth.Get("resource")),
		AssumePKCE:        str(oauth.Get("assumePKCE")) == "true",
	}
}

// check finds the faults that show only once variables are expanded.
func (s *Server) check() error {
	if s.Transport == "stdio" {
		texts := append([]string{s.Command, s.Cwd}, s.Args...)
		for _, value := range s.Env {
			texts = append(texts, value)
		}
		if s.Command == "" {
			return errors.New(`"command" is empty once its variables are expanded`)
		}
		if strings.Contains(strings.Join(texts, ""), "\x00") {
			return errors.New("the command, its arguments and its environment cannot hold a NUL character")
		}
		return nil
	}
	if u, err := url.Parse(s.URL); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New(`"url" must be a valid address that begins with http:// or https://`)
	}
	for _, name := range sortedKeys(s.Headers) {
		if strings.ContainsFunc(s.Headers[name], func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
			return fmt.Errorf("the header %q holds a line break or another control character", name)
		}
	}
	if s.OAuth.ClientCredentials && (s.OAuth.ClientID == "" || s.OAuth.ClientSecret == "") {
		return errors.New(`the grant client_credentials needs a "clientId" and a "clientSecret"`)
	}
	return nil
}

// maskMessages masks secrets in the server's warnings and problem, which may quote a path or a key that contains one.
func (s *Server) maskMessages() {
	if s.Problem == nil && s.Warnings == nil {
		return
	}
	masker := mask.New(s.Secrets)
	for i, warning := range s.Warnings {
		s.Warnings[i] = masker.Text(warning)
	}
	for i, rule := range s.UnappliedRules {
		s.UnappliedRules[i] = masker.Text(rule)
	}
	if p := s.Problem; p != nil {
		p.Message, p.Hint = masker.Text(p.Message), masker.Text(p.Hint)
	}
}
