package config

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// minSecret is the length below which masking a value everywhere would hide too much else.
const minSecret = 8

var (
	nameWord   = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	secretWord = regexp.MustCompile(`^(.*(key|token|secret|password|passwd|passphrase)|keys|secrets|credentials?|creds|auth|authorization|bearer|cookie|pass|pwd|pat|jwt|sig|signature)$`)
	// A name with one of these endings, such as TOKEN_FILE, describes a secret but does not hold one.
	nonSecretSuffix = regexp.MustCompile(`^(file|path|dir|url|uri|endpoint|host|port|sock|mode|type|method|env|var|name|prefix)$`)

	headerFlag  = regexp.MustCompile(`^(-H|--headers?)$`)
	headerText  = regexp.MustCompile(`^(?:--headers?=)?([\w-]+)\s*[:=]\s*(.+)`)
	plainHeader = regexp.MustCompile(`(?i)^(accept(-\w+)?|content-type|user-agent|mcp-protocol-version)$`)
	authScheme  = regexp.MustCompile(`(?i)^(bearer|basic|token|apikey|api-key)\s+`)

	// -u also stands before a URL, a Windows path, or Docker's 1000:1000.
	loginPair = regexp.MustCompile(`^\D[^:]*:[^/\\]`)

	wholeAssignment = regexp.MustCompile(`(?s)^([\w.-]+)=(.+)`)
	namedValue      = regexp.MustCompile(`(?:(--[\w-]+) +|([\w-]+)\\?["']?\s*[=:]\s*)(?:\\?"([^"]*[^"\\])|'([^']+)|([^\s"'&;,{\[/-][^\s"'&;,]*))`)
	connectionPair  = regexp.MustCompile(`;(\w+)=(?:\{([^{}]+)|([^\s"';{][^\s"';]*))`)
	mysqlPassword   = regexp.MustCompile(`\w:([^\s"']+)@(?:tcp|unix)\(`)
	bearerValue     = regexp.MustCompile(`\b(?:[Bb]earer|Basic) +([^\s"']+)`)
	knownToken      = regexp.MustCompile(`\b((?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|sk-|[sr]k_(?:live|test)_|AKIA|AIza|eyJ)[\w.-]{16,})`)
	urlInText       = regexp.MustCompile(`://(?:([^\s/?#"]*|[^\s/:"]*:[^\s\d"][^\s"?]*)@)?[^\s/?#"']*([^\s?#"']*)([^\s"']*)`)
	queryValue      = regexp.MustCompile(`[?&#](?:([^=&#]*)=)?([^&#]+)`)
	opaqueSegment   = regexp.MustCompile(`[\w=-]{24,}`)
	mixedRun        = regexp.MustCompile(`\d[A-Za-z]+\d`)

	// A value such as that of USE_AUTH=true is not a credential, whatever its name.
	switchValue = regexp.MustCompile(`(?i)^(|0|1|true|false|yes|no|on|off)$`)

	// An unresolved placeholder is not a secret: the diagnosis has to be able to name it.
	unfilled = regexp.MustCompile(`^\$?\{+ *[\w.:-]+ *\}+$`)
)

// isSecretName reports whether a variable, flag or key with this name holds a credential.
func isSecretName(name string) bool {
	words := nameWord.FindAllString(name, -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return name != "PWD" && slices.ContainsFunc(words, secretWord.MatchString) &&
		words[0] != "no" && !nonSecretSuffix.MatchString(words[len(words)-1])
}

// A span is text[start:end].
type span struct{ start, end int }

// group returns the span of the first of these capture groups that matched.
func group(match []int, groups ...int) span {
	for _, g := range groups {
		if match[2*g] >= 0 {
			return span{match[2*g], match[2*g+1]}
		}
	}
	return span{}
}

func (s span) of(text string) string { return text[s.start:s.end] }
func (s span) after(n int) span      { return span{s.start + n, s.end + n} }

// credentialsIn finds the parts of any text that look like credentials.
func credentialsIn(text string) []span {
	var spans []span
	if m := wholeAssignment.FindStringSubmatchIndex(text); m != nil && isSecretName(group(m, 1).of(text)) {
		spans = append(spans, group(m, 2))
	}
	for rest := 0; ; { // a value may hold further pairs, as in --env=TOKEN=x
		m := namedValue.FindStringSubmatchIndex(text[rest:])
		if m == nil {
			break
		}
		value := group(m, 3, 4, 5).after(rest)
		name := group(m, 1, 2).after(rest)
		imageTag := strings.HasSuffix(text[:name.start], "/") && text[name.end] == ':' // as in org/auth:latest
		if isSecretName(name.of(text)) && !imageTag {
			spans, rest = append(spans, value), value.end
		} else {
			rest = max(value.start, value.end-maxPairs)
		}
	}
	for _, m := range connectionPair.FindAllStringSubmatchIndex(text, -1) {
		if isSecretName(strings.ToLower(group(m, 1).of(text))) { // here PWD is a password, not a folder
			spans = append(spans, group(m, 2, 3))
		}
	}
	for _, pattern := range []*regexp.Regexp{bearerValue, knownToken, mysqlPassword} {
		for _, m := range pattern.FindAllStringSubmatchIndex(text, -1) {
			spans = append(spans, group(m, 1))
		}
	}
	for _, m := range urlInText.FindAllStringSubmatchIndex(text, -1) {
		spans = append(spans, credentialsInURL(text, group(m, 1), group(m, 2), group(m, 3))...)
	}
	return spans
}

// maxPairs bounds how much of a value is searched again for pairs, which keeps the search linear.
const maxPairs = 256

func credentialsInURL(text string, user, path, query span) []span {
	var spans []span
	name, _, hasPassword := strings.Cut(user.of(text), ":")
	if hasPassword {
		spans = append(spans, span{user.start + len(name) + 1, user.end})
	}
	if len(name) >= minSecret || !hasPassword {
		spans = append(spans, span{user.start, user.start + len(name)})
	}
	for _, m := range opaqueSegment.FindAllStringIndex(path.of(text), -1) {
		if segment := group(m, 0).after(path.start); mixedRun.MatchString(segment.of(text)) {
			spans = append(spans, segment)
		}
	}
	for _, m := range queryValue.FindAllStringSubmatchIndex(query.of(text), -1) {
		if value := group(m, 2); value.end-value.start >= minSecret || isSecretName(group(m, 1).of(query.of(text))) {
			spans = append(spans, value.after(query.start))
		}
	}
	return spans
}

// credentialsInArg is credentialsIn for an argument, whose meaning depends on those before it.
func credentialsInArg(before []string, arg string) []span {
	back := func(n int) string {
		if n > len(before) {
			return ""
		}
		return before[len(before)-n]
	}
	spans := credentialsIn(arg)
	afterSecretFlag := strings.HasPrefix(back(1), "-") && !strings.Contains(back(1), "=") && isSecretName(back(1))
	afterHeaderName := headerFlag.MatchString(back(2)) && headerName.MatchString(back(1))
	if afterSecretFlag && !strings.HasPrefix(arg, "--") || afterHeaderName && !plainHeader.MatchString(back(1)) {
		spans = append(spans, span{0, len(arg)})
	}
	if headerFlag.MatchString(back(1)) || strings.HasPrefix(arg, "--header") {
		if m := headerText.FindStringSubmatchIndex(arg); m != nil && !plainHeader.MatchString(group(m, 1).of(arg)) {
			spans = append(spans, group(m, 2))
		}
	}
	isUser := back(1) == "--user" || strings.HasPrefix(arg, "--user=") || back(1) == "-u" && loginPair.MatchString(arg)
	if colon := strings.IndexByte(arg, ':'); colon >= 0 && isUser {
		spans = append(spans, span{colon + 1, len(arg)})
	}
	return spans
}

// secrets returns the server's values that look like credentials: those of minSecret bytes or more, and the shorter ones.
// used holds the values that were substituted for placeholders.
func (s *Server) secrets(used map[string]bool) (long, short []string) {
	found, foundShort := map[string]bool{}, map[string]bool{}
	add := func(value string) {
		value = strings.TrimSpace(value)
		decoded, _ := url.PathUnescape(value) // "" if it is not encoded text
		for _, form := range []string{value, decoded, authScheme.ReplaceAllString(value, "")} {
			switch {
			case unfilled.MatchString(form), switchValue.MatchString(form):
			case len(form) >= minSecret:
				found[form] = true
			default:
				foundShort[form] = true
			}
		}
	}
	search := func(text string, spans []span, whole bool) {
		if whole {
			add(text)
		}
		for _, s := range spans {
			add(s.of(text))
		}
	}

	search(s.Command, credentialsIn(s.Command), false)
	search(s.URL, credentialsIn(s.URL), false)
	add(s.OAuth.ClientSecret)
	for name, value := range s.OAuth.Params {
		search(value, credentialsIn(value), isSecretName(name))
	}
	for i, arg := range s.Args {
		search(arg, credentialsInArg(s.Args[:i], arg), false)
	}
	for name, value := range s.Headers {
		search(value, credentialsIn(value), !plainHeader.MatchString(name))
	}
	for name, value := range s.environment() {
		search(value, credentialsIn(value), isSecretName(name))
	}
	direct := strings.Join(sortedKeys(found), "\x00")
	for value, secret := range used {
		search(value, credentialsIn(value), secret || strings.Contains(direct, value))
	}
	return sortedKeys(found), sortedKeys(foundShort)
}

// privateValues returns every value of the server's environment, and of its placeholders, that could be a credential
// although nothing says that it is one.
func (s *Server) privateValues(used map[string]bool) []string {
	values := slices.Concat(slices.Collect(maps.Values(s.environment())), sortedKeys(used))
	if s.InheritAll {
		for _, pair := range environment(s.ClientEnv).whole() {
			if _, value, _ := strings.Cut(pair, "="); len(value) >= minSecret {
				values = append(values, value)
			}
		}
	}
	for i, value := range values {
		values[i] = strings.TrimSpace(value)
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(values, switchValue.MatchString))))
}

// environment is the variables that the entry gives its process, inherited ones included.
func (s *Server) environment() map[string]string {
	env := map[string]string{}
	for _, name := range s.Inherit {
		if value, ok := environment(s.ClientEnv).lookUp(name); ok {
			env[name] = value
		}
	}
	if s.InheritAll {
		for _, pair := range environment(s.ClientEnv).whole() {
			if name, value, _ := strings.Cut(pair, "="); isSecretName(name) {
				env[name] = value
			}
		}
	}
	maps.Copy(env, s.Env)
	return env
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
