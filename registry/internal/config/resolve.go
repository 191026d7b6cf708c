package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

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
func (e *entry) resolve(name, source string, p place, files *sideFiles) Server {
	own := e.own
	s := Server{
		Name: name, Source: source,
		Transport:      own.get("type").str(),
		InheritAll:     own.get("inheritEnv").isTrue(),
		Inherit:        own.get("inheritEnv").strs(),
		Disabled:       own.get("disabled").isTrue(),
		OptIn:          own.get("optIn").isTrue(),
		Pinned:         own.get("pinned").isTrue(),
		IncludeTools:   own.get("includeTools").strs(),
		ExcludeTools:   own.get("excludeTools").strs(),
		StartupTimeout: e.timeout("startupTimeout", DefaultStartupTimeout),
		CallTimeout:    e.timeout("callTimeout", DefaultCallTimeout),
		IdleTimeout:    e.timeout("idleTimeout", 0),
		Definition:     e.display().json(),
		Warnings:       slices.Clone(e.warnings),
	}
	x := newExpander(p, files, own.get("env"))
	if own.has("envFile") {
		x.readEnvFile(own.get("envFile").str())
	}
	s.fill(own, x.environment(), x.text)
	if own.has("command") && !own.has("url") {
		s.Transport, s.Cwd = "stdio", p.project
		if own.has("cwd") {
			s.Cwd = x.path(own.get("cwd").str())
		}
	}
	s.Secrets = s.secrets(x.used)

	if e.err != nil {
		s.Problem = invalid(e.err)
		s.Problem.Hint = strings.Join(append(slices.Clone(e.warnings), s.Problem.Hint), " ")
	} else if s.Problem = x.problem(); s.Problem == nil {
		if err := s.check(); err != nil {
			s.Problem = invalid(err)
		}
	}
	if s.Disabled && s.Problem != nil { // what is off is not failing
		if s.Problem.Code == InvalidConfig {
			s.Warnings = append(s.Warnings, s.Problem.Message)
		}
		s.Problem = nil
	}
	s.maskMessages()
	return s
}

// fill sets the fields that may hold variables or secrets.
func (s *Server) fill(own *node, env map[string]string, expand func(string) string) {
	list := func(n *node) (texts []string) {
		for _, text := range n.strs() {
			texts = append(texts, expand(text))
		}
		return texts
	}
	s.Command, s.Args = expand(own.get("command").str()), list(own.get("args"))
	s.URL = strings.TrimSpace(expand(own.get("url").str()))
	if len(env) > 0 {
		s.Env = env
	}
	if own.has("headers") {
		s.Headers = map[string]string{}
		for _, m := range own.get("headers").members {
			s.Headers[m.key] = strings.TrimSpace(strings.ReplaceAll(expand(m.value.text), "\u00a0", " ")) // pasted from a web page
		}
	}
	oauth := own.get("oauth")
	s.OAuth = OAuth{
		Off:               oauth.isFalse(),
		ClientID:          expand(oauth.get("clientId").str()),
		ClientSecret:      expand(oauth.get("clientSecret").str()),
		Scopes:            list(oauth.get("scopes")),
		ClientCredentials: oauth.get("grant").str() == "client_credentials",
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

// maskMessages covers the secrets that reach a message by way of a path or a key.
func (s *Server) maskMessages() {
	if s.Problem == nil && s.Warnings == nil {
		return
	}
	masker := mask.New(s.Secrets)
	for i, warning := range s.Warnings {
		s.Warnings[i] = masker.Text(warning)
	}
	if p := s.Problem; p != nil {
		p.Message, p.Hint = masker.Text(p.Message), masker.Text(p.Hint)
	}
}
