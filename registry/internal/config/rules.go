package config

import (
	"errors"
	"slices"
	"strings"
	"time"
)

// A rule turns one key of an entry into Toolrack's own keys. Its error is like a reader's.
type rule func(*entry, member) error

// rules is the table of differences between hosts. A nil rule is a key that matters only to its host.
var rules = map[string]rule{
	"type":          as("type", readTransport),
	"transportType": as("type", readTransport),
	"transport":     as("type", readTransport),

	"command": commandRule,
	"cmd":     commandRule,
	"args":    as("args", readList),
	"cwd":     as("cwd", readText),

	"env":         as("env", readPairs(envName.MatchString)),
	"envs":        as("env", readPairs(envName.MatchString)),
	"environment": as("env", readPairs(envName.MatchString)),
	"env_keys":    as("env", readEnvKeys),
	"envFile":     as("envFile", readText),
	"inheritEnv":  as("inheritEnv", readInherit),
	"env_vars":    as("inheritEnv", readEnvVars),

	"url":       as("url", readText),
	"serverUrl": as("url", readText),
	"uri":       as("url", readText),
	"httpUrl":   httpURLRule,

	"headers":              as("headers", readPairs(headerName.MatchString)),
	"http_headers":         as("headers", readPairs(headerName.MatchString)),
	"env_http_headers":     as("headers", readHeaderVariables),
	"bearer_token_env_var": as("headers", readBearer("${", "}")),
	"bearer_token":         as("headers", readBearer("", "")),

	"oauth":  oauthRule,
	"auth":   oauthRule,
	"scopes": func(e *entry, m member) error { return oauthRule(e, member{m.key, newMap(m)}) },

	"disabled":        offRule(true),
	"enabled":         offRule(false),
	"optIn":           as("optIn", readBool),
	"pinned":          as("pinned", readBool),
	"includeTools":    as("includeTools", readNames),
	"available_tools": as("includeTools", readNames),
	"enabled_tools":   enabledToolsRule,
	"excludeTools":    as("excludeTools", readNames),
	"disabledTools":   as("excludeTools", readNames),
	"disabled_tools":  as("excludeTools", readNames),

	"startupTimeout":      duration("startupTimeout", unknownUnit),
	"callTimeout":         duration("callTimeout", unknownUnit),
	"idleTimeout":         duration("idleTimeout", unknownUnit),
	"startup_timeout_sec": duration("startupTimeout", time.Second),
	"startup_timeout_ms":  duration("startupTimeout", time.Millisecond),
	"tool_timeout_sec":    duration("callTimeout", time.Second),
	"connectionTimeout":   duration("startupTimeout", time.Millisecond),
	"timeout":             timeoutRule,

	"headersHelper": unsupported, "authProviderType": unsupported, "oauth_resource": unsupported,
	"sandboxEnabled": unsupported, "sandbox": unsupported,
	"verifySsl": unsupported, "proxy": unsupported, "caBundlePath": unsupported, "clientCertificate": unsupported,

	"name": nil, "description": nil, "id": nil, "version": nil, "source": nil, "settings": nil, "metadata": nil,
	"autoApprove": nil, "alwaysAllow": nil, "alwaysLoad": nil, "trust": nil, "required": nil, "remote": nil,
	"bundled": nil, "dev": nil, "watchPaths": nil,
}

// transports maps each folded spelling of a type to Toolrack's. "" leaves it to the other keys.
var transports = map[string]string{
	"stdio": "stdio", "local": "stdio", "sse": "sse", "http": "http", "streamablehttp": "http", "streamable": "http", "remote": "",
}

// flatten lifts the keys that some hosts nest: Cline's transport, Continue's requestOptions and Zed's command.
func flatten(written *node) *node {
	flat := newMap()
	for _, m := range written.members {
		if !m.value.is(mapNode) || !slices.Contains([]string{"transport", "requestOptions", "command"}, m.key) {
			flat.members = append(flat.members, m)
			continue
		}
		for _, inner := range m.value.members {
			if m.key == "command" && inner.key == "path" {
				inner.key = "command"
			}
			flat.members = append(flat.members, inner)
		}
	}
	return flat
}

// as is the rule for a key that is one of Toolrack's, perhaps under another name.
func as(key string, read reader) rule {
	return func(e *entry, m member) error {
		value, err := read(m.value)
		e.put(key, value)
		return err
	}
}

func unsupported(e *entry, m member) error {
	if harmless := m.value.isTrue() && m.key == "verifySsl" || m.value.isFalse() && m.key != "verifySsl"; !harmless {
		e.rest = append(e.rest, m)
		e.warn("Toolrack does not support %q, and goes on without it.", m.key)
	}
	return nil
}

func readTransport(n *node) (*node, error) {
	transport, known := transports[fold(n.str())]
	if !known && (n.str() != "" || !n.scalar()) {
		return nil, errors.New("must be stdio, http or sse; Toolrack has no other transport")
	}
	return readText(newText(transport))
}

func commandRule(e *entry, m member) error {
	if !m.value.is(listNode) {
		return as("command", readText)(e, m)
	}
	argv, err := readList(m.value)
	if err != nil || len(argv.items) == 0 {
		return err
	}
	e.put("args", newList(argv.strs()[1:]...))
	return as("command", readText)(e, member{m.key, argv.items[0]})
}

func httpURLRule(e *entry, m member) error {
	url, err := readText(m.value)
	if url != nil {
		e.put("url", url)
		e.put("type", newText("http"))
	}
	return err
}

// readEnvKeys reads Goose's names of secrets, which Toolrack takes from its environment.
func readEnvKeys(n *node) (*node, error) {
	names, err := readList(n)
	if err != nil {
		return nil, err
	}
	env := newMap()
	for _, name := range names.strs() {
		env.members = append(env.members, member{name, newText("${" + name + "}")})
	}
	return readPairs(envName.MatchString)(env)
}

func readInherit(n *node) (*node, error) {
	if all, err := readBool(n); err == nil {
		return all, nil
	}
	names, err := readNames(n)
	if err != nil || slices.ContainsFunc(names.strs(), func(name string) bool { return !envName.MatchString(name) }) {
		return nil, errors.New("must be true, false or a list of names of variables")
	}
	return names, nil
}

// readEnvVars reads Codex's list, whose items are names or {name, source}.
func readEnvVars(n *node) (*node, error) {
	if !n.is(listNode) {
		return readList(n)
	}
	var names []string
	for _, item := range n.items {
		names = append(names, item.str()+item.get("name").str())
	}
	return readInherit(newList(names...))
}

func readHeaderVariables(n *node) (*node, error) {
	headers, err := readPairs(headerName.MatchString)(n)
	if err != nil {
		return nil, err
	}
	return headers.mapText(func(name string) string { return "${" + name + "}" }), nil
}

func readBearer(before, after string) reader {
	return func(n *node) (*node, error) {
		token, err := readText(n)
		if token == nil {
			return nil, err
		}
		return newMap(member{"Authorization", newText("Bearer " + before + token.text + after)}), nil
	}
}

// offRule reads a switch whose given value turns the server off. Of two that disagree, off wins.
func offRule(off bool) rule {
	return func(e *entry, m member) error {
		value, err := readBool(m.value)
		if err == nil && value.isTrue() == off {
			e.put("disabled", newBool(true))
		}
		return err
	}
}

// enabledToolsRule reads Codex's allow list, which allows nothing when it is empty.
func enabledToolsRule(e *entry, m member) error {
	if m.value.is(listNode) && len(m.value.items) == 0 {
		e.put("optIn", newBool(true))
	}
	return as("includeTools", readNames)(e, m)
}

func oauthRule(e *entry, m member) error {
	if !m.value.is(mapNode) {
		on, err := readBool(m.value)
		if on.isFalse() {
			e.put("oauth", on)
		}
		if err != nil && m.key == "oauth" { // hosts put other things under "auth"
			return errors.New("must be false or a map")
		}
		return nil
	}
	oauth := newMap()
	for _, field := range m.value.fields() {
		text := strings.TrimSpace(field.value.str())
		switch fold(field.key) {
		case "enabled":
			if field.value.isFalse() {
				e.put("oauth", field.value)
				return nil
			}
		case "clientid":
			oauth.set("clientId", newText(text))
		case "clientsecret":
			oauth.set("clientSecret", newText(text))
		case "scope", "scopes":
			oauth.set("scopes", newList(append(field.value.strs(), strings.Fields(text)...)...))
		case "grant", "granttype":
			if text != "authorization_code" && text != "client_credentials" {
				return errors.New("must have a grant of authorization_code or client_credentials")
			}
			oauth.set("grant", newText(text))
		case "callbackport", "redirecturi", "authservermetadataurl", "authorizationurl", "tokenurl", "audiences":
			e.warn("The OAuth key %q is ignored: Toolrack discovers the provider, and has its own callback.", field.key)
		default:
			if meant := likelyMeant(field.key, []string{"clientId", "clientSecret", "scopes", "grant"}); meant != "" {
				e.warn("%s", typoWarning(field.key, meant))
			}
		}
	}
	e.put("oauth", oauth)
	return nil
}
