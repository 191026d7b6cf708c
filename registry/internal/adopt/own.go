package adopt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/registry/internal/config"
)

const newOwnFile = "# Toolrack's servers, and a profile for each host that uses them.\nmcpServers: {}\n"

var (
	notInName = regexp.MustCompile(`[^\w-]+`)
	// notInServerName has what a profile's glob would not take literally.
	notInServerName = strings.NewReplacer(".", "_", "*", "_", "?", "_")

	filterKeys  = []string{"optIn", "includeTools", "excludeTools"}
	timeoutKeys = map[string]time.Duration{"startupTimeout": config.DefaultStartupTimeout, "callTimeout": config.DefaultCallTimeout}
)

// ownConfig is Toolrack's own file, as it is being edited.
type ownConfig struct {
	path    string
	draft   *config.Draft
	servers []string // those that it had at first
	journal *journal
}

func readOwnConfig(j *journal) (*ownConfig, error) {
	o := &ownConfig{path: cmp.Or(config.OwnFile(), config.DefaultOwnFile()), journal: j}
	text, err := readOptional(o.path)
	if err != nil {
		return nil, err
	}
	if isBlank(text) && o.path == config.DefaultOwnFile() {
		text = []byte(newOwnFile)
	} else if _, err := config.Load([]string{o.path}, 0); err != nil {
		return nil, err
	}
	if o.draft, err = config.NewDraft(o.path, text); err != nil {
		return nil, err
	}
	o.servers = o.draft.ServerNames()
	return o, nil
}

// check fails if the file cannot be written, or would lose a server.
func (o *ownConfig) check() error {
	now := o.draft.ServerNames()
	if slices.ContainsFunc(o.servers, func(name string) bool { return !slices.Contains(now, name) }) {
		return fmt.Errorf(`%s: put its servers under "mcpServers" first`, o.path)
	}
	_, err := o.draft.Bytes()
	return err
}

func (o *ownConfig) save() error {
	text, err := o.draft.Bytes()
	if err != nil {
		return err
	}
	return writeFile(o.path, text, ownerOnly)
}

// add puts a server in the file, unless the file has the same one, and gives its tools to the scope's profile.
func (o *ownConfig) add(c config.Candidate, scope *scopeRecord) (name string, merged bool) {
	wanted := notInServerName.Replace(strings.TrimSpace(c.Name))
	names := []string{wanted}
	for _, server := range o.draft.Get("mcpServers").Members() {
		names = append(names, server.Key)
	}
	for _, name := range names {
		inScope := slices.ContainsFunc(scope.Moved, func(m movedServer) bool { return m.As == name })
		if !inScope && name == notInServerName.Replace(name) && o.merge(name, c.Entry) {
			o.grant(scope.Profile, name, c.Entry)
			return name, true
		}
	}
	taken := func(name string) bool { return slices.Contains(o.draft.ServerNames(), name) }
	if name = wanted; taken(name) {
		name = freeName(fmt.Sprintf("%.60s-%.60s", wanted, scope.Profile), taken)
	}
	o.set("mcpServers", o.journal.Servers, name, c.Entry)
	o.grant(scope.Profile, name, c.Entry)
	return name, false
}

// merge reports whether the file's server of this name can serve for an entry too. If adopt wrote that server, it may
// get the entry's longer time-outs and wider environment.
func (o *ownConfig) merge(name string, entry *jsontree.Node) bool {
	written := o.draft.Get("mcpServers", name)
	if written == nil {
		return false
	}
	have, widened := config.Normalised(written), written.As("")
	if !jsontree.Equal(identity(have), identity(entry)) || have.Get("disabled") != nil && entry.Get("disabled") == nil {
		return false
	}
	for key, usual := range timeoutKeys {
		length := func(n *jsontree.Node) time.Duration {
			d, _ := time.ParseDuration(n.Get(key).Str()) // it is absent or was checked
			return cmp.Or(d, usual)
		}
		if length(entry) > length(have) {
			widened.Set(key, cmp.Or(entry.Get(key), jsontree.NewString(usual.String())))
		}
	}
	if inherited := entry.Get("inheritEnv"); inherited.Text() == "true" || inherited != nil && have.Get("inheritEnv") == nil {
		widened.Set("inheritEnv", inherited)
	}
	if jsontree.Equal(written, widened) {
		return true
	}
	if !o.isAsWritten("mcpServers", o.journal.Servers, name) {
		return false
	}
	o.set("mcpServers", o.journal.Servers, name, widened)
	return true
}

// identity returns the keys in which two entries must agree to be the same server.
func identity(entry *jsontree.Node) *jsontree.Node {
	entry = entry.As("")
	entry.Delete(slices.Concat(filterKeys, slices.Collect(maps.Keys(timeoutKeys)), []string{"disabled", "inheritEnv"})...)
	if entry.Get("type").Str() == "http" { // which is tried first for a URL with no type
		entry.Delete("type")
	}
	return entry
}

// grant gives a profile the tools that an entry had. The server keeps the filters of the first host that had it, so a
// host with other filters has them in its profile.
func (o *ownConfig) grant(profileName, server string, entry *jsontree.Node) {
	profile := cmp.Or(o.draft.Get("profiles", profileName).As(""), jsontree.NewObject())
	add := func(key string, patterns ...*jsontree.Node) {
		for _, pattern := range patterns {
			addToList(profile, key, server+"."+pattern.Str())
		}
	}
	have, all := config.Normalised(o.draft.Get("mcpServers", server)), jsontree.NewString("*")
	isOff, isOptIn := entry.Get("disabled") != nil, entry.Get("optIn").Text() == "true"
	sameFilters := jsontree.Equal(have.Get("disabled"), entry.Get("disabled")) &&
		!slices.ContainsFunc(filterKeys, func(key string) bool { return !jsontree.Equal(have.Get(key), entry.Get(key)) })
	switch {
	case sameFilters:
		add("include", all)
	case isOff, isOptIn:
		add("include", all) // a profile that includes nothing would have every tool
		add("exclude", all)
	default:
		included := cmp.Or(entry.Get("includeTools"), jsontree.NewArray(all)).Elements()
		add("include", included...)
		add("exclude", entry.Get("excludeTools").Elements()...)
		if slices.ContainsFunc(filterKeys, func(key string) bool { return have.Get(key) != nil }) {
			add("enable", included...)
		}
	}
	if !sameFilters && !isOff && (isOptIn || entry.Get("includeTools") != nil) { // a host filters only tools
		addToList(profile, "promptsAndResources", server)
	}
	o.set("profiles", o.journal.Profiles, profileName, profile)
}

func addToList(profile *jsontree.Node, key, text string) {
	list := profile.Get(key)
	if list.Kind() == jsontree.String {
		list = profile.Set(key, jsontree.NewArray(list))
	} else if list.Kind() != jsontree.Array {
		list = profile.Set(key, jsontree.NewArray())
	}
	if !slices.ContainsFunc(list.Elements(), func(item *jsontree.Node) bool { return item.Str() == text }) {
		list.Add(jsontree.NewString(text))
	}
}

// set writes a server or a profile. It stays adopt's own to remove, unless somebody else has edited it.
func (o *ownConfig) set(block string, written map[string]json.RawMessage, name string, value *jsontree.Node) {
	if o.draft.Get(block, name) == nil || o.isAsWritten(block, written, name) {
		written[name] = value.Append(nil)
	}
	o.draft.Set(value, block, name)
}

func (o *ownConfig) isAsWritten(block string, written map[string]json.RawMessage, name string) bool {
	return written[name] != nil && jsontree.Equal(o.draft.Get(block, name), jsontree.Parse(written[name]))
}

func (o *ownConfig) removeProfile(name string) {
	if o.isAsWritten("profiles", o.journal.Profiles, name) {
		o.draft.Remove("profiles", name)
		if len(o.draft.Get("profiles").Members()) == 0 && len(o.draft.Get().Members()) > 1 {
			o.draft.Remove("profiles")
		}
	}
	delete(o.journal.Profiles, name)
}

// removeServer returns why the server is kept, or "".
func (o *ownConfig) removeServer(name string) string {
	if o.draft.Get("mcpServers", name) == nil {
		delete(o.journal.Servers, name)
		return ""
	}
	if !o.isAsWritten("mcpServers", o.journal.Servers, name) {
		return "you wrote or edited it there"
	}
	for _, profile := range o.draft.Get("profiles").Members() {
		if include := profile.Get("include"); slices.ContainsFunc(append(slices.Clone(include.Elements()), include), func(glob *jsontree.Node) bool {
			return strings.HasPrefix(glob.Str(), name+".")
		}) {
			return fmt.Sprintf("the profile %q has it", profile.Key)
		}
	}
	o.draft.Remove("mcpServers", name)
	delete(o.journal.Servers, name)
	return ""
}

func readOptional(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if os.IsNotExist(err) {
		return nil, nil
	}
	return text, err
}
