package config

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/jsontree"
)

// A rule translates one key of a host's entry into Toolrack's own keys. As with a reader, its error follows the key's
// name in a sentence.
type rule func(*entry, *jsontree.Node) error

// rules maps every key that some host uses to its rule. A nil rule marks a key that Toolrack ignores without a
// warning.
var rules = map[string]rule{
	"type":          storeAs("type", readTransport),
	"transportType": storeAs("type", readTransport),
	"transport":     storeAs("type", readTransport),

	"command": commandRule,
	"cmd":     commandRule,
	"args":    storeAs("args", readList),
	"cwd":     storeAs("cwd", readText),

	"env":         storeAs("env", readPairs(envName.MatchString)),
	"envs":        storeAs("env", readPairs(envName.MatchString)),
	"environment": storeAs("env", readPairs(envName.MatchString)),
	"env_keys":    storeReferences("env", readEnvKeys),
	"envFile":     storeAs("envFile", readText),
	"inheritEnv":  storeAs("inheritEnv", readInherit),
	"env_vars":    storeAs("inheritEnv", readEnvVars),

	"url":       storeAs("url", readText),
	"serverUrl": storeAs("url", readText),
	"uri":       storeAs("url", readText),
	"httpUrl":   httpURLRule,

	"headers":              storeAs("headers", readPairs(headerName.MatchString)),
	"http_headers":         storeAs("headers", readPairs(headerName.MatchString)),
	"env_http_headers":     storeReferences("headers", readHeaderVariables),
	"bearer_token_env_var": storeReferences("headers", readBearer("${", "}")),
	"bearer_token":         storeAs("headers", readBearer("", "")),

	"tls":               tlsRule,
	"clientCertificate": tlsRule,
	"caBundlePath":      caBundleRule,

	"oauth":  oauthRule,
	"auth":   oauthRule,
	"scopes": func(e *entry, m *jsontree.Node) error { return oauthRule(e, jsontree.NewObject(m).As(m.Key)) },

	"oauthClientId": oauthFieldRule, "oauth_client_id": oauthFieldRule, "oauthClientSecret": oauthFieldRule, "oauth_client_secret": oauthFieldRule,
	"oauthScopes": oauthFieldRule, "oauthGrantType": oauthFieldRule, "oauthResource": oauthResourceRule,

	"disabled":        offRule(true),
	"enabled":         offRule(false),
	"optIn":           storeAs("optIn", readBool),
	"pinned":          storeAs("pinned", readBool),
	"validate":        optional(readBool, "is neither true nor false"),
	"includeTools":    allowListRule,
	"available_tools": allowListRule,
	"enabled_tools":   allowListRule,
	"enabledTools":    orIgnored(allowListRule),
	"tools":           toolsRule,
	"excludeTools":    denyListRule,
	"disabledTools":   denyListRule,
	"disabled_tools":  denyListRule,

	"connection":     optional(readConnection, ""),
	"maxConnections": optional(readCount, ""),
	"interactive":    optional(readBool, "is neither true nor false"),
	"roots":          optional(readList, "is not a list of folders"),

	"default_tools_approval_mode": approvalModeRule,
	unappliedKey:                  unappliedRule,

	"startupTimeout":      duration("startupTimeout", unknownUnit),
	"callTimeout":         duration("callTimeout", unknownUnit),
	"idleTimeout":         duration("idleTimeout", unknownUnit),
	"healthInterval":      orIgnored(duration("healthInterval", unknownUnit)),
	"startup_timeout_sec": duration("startupTimeout", time.Second),
	"startup_timeout_ms":  duration("startupTimeout", time.Millisecond),
	"tool_timeout_sec":    duration("callTimeout", time.Second),
	"connectionTimeout":   duration("startupTimeout", time.Millisecond),
	"discoveryTimeoutMs":  orIgnored(duration("startupTimeout", time.Millisecond)),
	"timeout":             timeoutRule,

	"headersHelper": unsupported, "authProviderType": unsupported, "oauth_resource": unsupported,
	"sandboxEnabled": unsupported, "sandbox": unsupported,
	"verifySsl": unsupported, "proxy": unsupported,

	"name": nil, "description": nil, "id": nil, "version": nil, "source": nil, "settings": nil, "metadata": nil,
	"autoApprove": nil, "alwaysAllow": nil, "alwaysLoad": nil, "trust": nil, "required": nil, "remote": nil,
	"bundled": nil, "dev": nil, "watchPaths": nil, "oauthPublicClient": nil,
}

// transports maps each folded spelling of a type to Toolrack's. "" leaves it to the other keys.
var transports = map[string]string{
	"stdio": "stdio", "local": "stdio", "sse": "sse", "http": "http", "streamablehttp": "http", "streamable": "http", "remote": "",
}

// flatten lifts the keys that some hosts nest: Cline's transport, Continue's requestOptions and Zed's command.
func flatten(written *jsontree.Node) *jsontree.Node {
	flat := jsontree.NewObject()
	for _, m := range written.Members() {
		if !isMap(m) || !slices.Contains([]string{"transport", "requestOptions", "command"}, m.Key) {
			flat.Add(m)
			continue
		}
		for _, inner := range m.Members() {
			if m.Key == "command" && inner.Key == "path" {
				inner = inner.As("command")
			}
			flat.Add(inner)
		}
	}
	return flat
}

// storeAs returns a rule that reads a value and stores it under one of Toolrack's own keys.
func storeAs(key string, read reader) rule {
	return func(e *entry, m *jsontree.Node) error {
		value, err := read(m)
		e.put(key, value)
		return err
	}
}

// storeReferences is storeAs for a key that names variables. Its placeholders are expanded whatever the host.
func storeReferences(key string, read reader) rule {
	return func(e *entry, m *jsontree.Node) error {
		value, err := read(m)
		for _, made := range value.Members() {
			e.references[key+" "+made.Key] = str(made)
		}
		e.put(key, value)
		return err
	}
}

// orIgnored turns a rule's error into a warning, for a key that earlier releases ignored in any shape.
func orIgnored(r rule) rule {
	return func(e *entry, m *jsontree.Node) error {
		if err := r(e, m); err != nil {
			e.unread = append(e.unread, m)
			e.warn("%q is ignored: it %v.", m.Key, err)
		}
		return nil
	}
}

func unsupported(e *entry, m *jsontree.Node) error {
	if harmless := isTrue(m) && m.Key == "verifySsl" || isFalse(m) && m.Key != "verifySsl"; !harmless {
		e.unread = append(e.unread, m)
		e.warn("Toolrack does not support %q, and ignores it.", m.Key)
	}
	return nil
}

func readTransport(n *jsontree.Node) (*jsontree.Node, error) {
	transport, known := transports[fold(str(n))]
	if !known && (str(n) != "" || !isScalar(n)) {
		return nil, errors.New("must be stdio, http or sse; Toolrack has no other transport")
	}
	return readText(jsontree.NewString(transport))
}

func commandRule(e *entry, m *jsontree.Node) error {
	if !isList(m) {
		return storeAs("command", readText)(e, m)
	}
	argv, err := readList(m)
	if err != nil || len(argv.Elements()) == 0 {
		return err
	}
	e.put("args", newList(strs(argv)[1:]...))
	return storeAs("command", readText)(e, argv.Elements()[0])
}

func httpURLRule(e *entry, m *jsontree.Node) error {
	url, err := readText(m)
	if url != nil {
		e.put("url", url)
		e.put("type", jsontree.NewString("http"))
	}
	return err
}

// readEnvKeys reads Goose's names of secrets, which Toolrack takes from its environment.
func readEnvKeys(n *jsontree.Node) (*jsontree.Node, error) {
	names, err := readList(n)
	if err != nil {
		return nil, err
	}
	env := jsontree.NewObject()
	for _, name := range strs(names) {
		env.Add(jsontree.NewString("${" + name + "}").As(name))
	}
	return readPairs(envName.MatchString)(env)
}

func readInherit(n *jsontree.Node) (*jsontree.Node, error) {
	if all, err := readBool(n); err == nil {
		return all, nil
	}
	names, err := readNames(n)
	if err != nil || slices.ContainsFunc(strs(names), func(name string) bool { return !envName.MatchString(name) }) {
		return nil, errors.New("must be true, false or a list of names of variables")
	}
	return names, nil
}

// readEnvVars reads Codex's list, whose items are names or {name, source}.
func readEnvVars(n *jsontree.Node) (*jsontree.Node, error) {
	if !isList(n) {
		return readList(n)
	}
	var names []string
	for _, item := range n.Elements() {
		names = append(names, str(item)+str(item.Get("name")))
	}
	return readInherit(newList(names...))
}

func readHeaderVariables(n *jsontree.Node) (*jsontree.Node, error) {
	headers, err := readPairs(headerName.MatchString)(n)
	if err != nil {
		return nil, err
	}
	return mapText(headers, func(name string) string { return "${" + name + "}" }), nil
}

func readBearer(before, after string) reader {
	return func(n *jsontree.Node) (*jsontree.Node, error) {
		token, err := readText(n)
		if token == nil {
			return nil, err
		}
		return jsontree.NewObject(jsontree.NewString("Bearer " + before + str(token) + after).As("Authorization")), nil
	}
}

// offRule returns the rule for "disabled" or "enabled". off is the value that disables the server. If the two keys
// disagree, the server is disabled.
func offRule(off bool) rule {
	return func(e *entry, m *jsontree.Node) error {
		value, err := readBool(m)
		if err == nil && isTrue(value) == off {
			e.put("disabled", jsontree.NewBool(true))
		}
		return err
	}
}

// oauthFieldRule reads a key such as oauthClientId, which other hosts have as a member of "oauth".
func oauthFieldRule(e *entry, m *jsontree.Node) error {
	if !isSet(m) {
		return nil
	}
	if oauthRule(e, jsontree.NewObject(m.As(strings.TrimPrefix(fold(m.Key), "oauth"))).As("oauth")) != nil {
		return unsupported(e, m)
	}
	return nil
}

// oauthResourceRule reads Devin's key, which leaves the parameter out when it is empty.
func oauthResourceRule(e *entry, m *jsontree.Node) error {
	if isSet(m) {
		return unsupported(e, m)
	}
	e.put("oauth", jsontree.NewObject(jsontree.NewBool(false).As("resource")))
	return nil
}

func oauthRule(e *entry, m *jsontree.Node) error {
	if !isMap(m) {
		on, err := readBool(m)
		if isFalse(on) {
			e.put("oauth", on)
		}
		if err != nil && m.Key == "oauth" { // hosts put other things under "auth"
			return errors.New("must be false or a map")
		} else if err != nil && isSet(m) && !slices.Contains([]string{"oauth", "none"}, fold(str(m))) {
			e.unread = append(e.unread, m)
			e.warn("%s", credentialWarning(m.Key))
		}
		return nil
	}
	oauth := jsontree.NewObject()
	for _, field := range uniqueMembers(m) {
		text := strings.TrimSpace(str(field))
		switch fold(field.Key) {
		case "enabled":
			if isFalse(field) {
				e.put("oauth", field)
				return nil
			}
		case "clientid":
			oauth.Set("clientId", jsontree.NewString(text))
		case "clientsecret":
			oauth.Set("clientSecret", jsontree.NewString(text))
		case "scope", "scopes":
			oauth.Set("scopes", newList(append(strs(field), strings.Fields(text)...)...))
		case "grant", "granttype":
			if text != "authorization_code" && text != "client_credentials" {
				return errors.New("must have a grant of authorization_code or client_credentials")
			}
			oauth.Set("grant", jsontree.NewString(text))
		case "issuer", "params", "resource", "assumepkce":
			e.readProviderKey(oauth, field)
		case "callbackport", "redirecturi", "authservermetadataurl", "authorizationurl", "tokenurl", "audiences":
			e.unreadOAuth = append(e.unreadOAuth, field)
			e.warn("The OAuth key %q is ignored: Toolrack discovers the provider, and has its own callback.", field.Key)
		default:
			e.unreadOAuth = append(e.unreadOAuth, field)
			if meant := closestKey(field.Key, oauthKeys); meant != "" {
				e.warn("%s", typoWarning(field.Key, meant))
			}
		}
	}
	e.put("oauth", oauth)
	return nil
}
