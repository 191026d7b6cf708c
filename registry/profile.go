package registry

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/registry/internal/config"
	"github.com/toolrack/toolrack/registry/internal/provider"
)

// Caller is who asks. The registry takes its word: authentication is the host's part.
// The zero value may use every tool.
type Caller struct {
	// Name is who the caller is in the history. Default: "local".
	Name string
	// Profile, if set, decides which tools exist for the caller.
	Profile string
	// Admin sees everyone's calls, not only its own.
	Admin bool
}

// Profile is a named set of tools from the config.
type Profile struct {
	Name     string   `json:"name"`
	Include  []string `json:"include"`
	Exclude  []string `json:"exclude"`
	Enable   []string `json:"enable"`
	ReadOnly bool     `json:"read_only"`
	Tools    int      `json:"tools"`  // how many are callable
	Tokens   int      `json:"tokens"` // what those cost
}

// For returns the snapshot as a profile sees it: whatever lies outside does not exist.
// With "" it returns the snapshot itself. A profile that the config lacks is forbidden.
func (s *Snapshot) For(profile string) (*Snapshot, error) {
	if profile == "" {
		return s, nil
	}
	view := s.views[profile]
	if view == nil {
		return nil, errorf(codeForbidden, "The config has no profile named %.200q, so it allows nothing.", profile)
	}
	return view(), nil
}

// Profiles lists the profiles that For accepts, by name.
func (s *Snapshot) Profiles() []Profile {
	profiles := []Profile{}
	for _, name := range slices.Sorted(maps.Keys(s.views)) {
		view := s.views[name]()
		callable := view.Tools(Query{Callable: new(true)})
		profiles = append(profiles, Profile{
			Name:     name,
			Include:  append([]string{}, view.profile.Include...),
			Exclude:  append([]string{}, view.profile.Exclude...),
			Enable:   append([]string{}, view.profile.Enable...),
			ReadOnly: view.profile.ReadOnly,
			Tools:    len(callable),
			Tokens:   totalTokens(callable),
		})
	}
	return profiles
}

func (s *Snapshot) prepareViews() {
	s.whole = s
	s.views = map[string]func() *Snapshot{}
	for name, profile := range s.config.Profiles {
		s.views[name] = sync.OnceValue(func() *Snapshot { return s.narrow(&profile) })
	}
}

func (s *Snapshot) narrow(profile *config.Profile) *Snapshot {
	view := &Snapshot{whole: s, profile: profile, revoked: s.revoked, superseded: s.superseded}
	tools := view.allowed(s.builtins())
	for _, server := range s.servers {
		narrowed := *server
		narrowed.tools = view.allowed(server.tools)
		narrowed.whole = profile.HasWholeServer(server.Name)
		narrowed.Warnings = []string{} // they may name hidden tools
		narrowed.count()
		if narrowed.whole || len(narrowed.tools) > 0 || len(server.tools) == 0 && profile.MayHave(server.Name) {
			view.servers = append(view.servers, &narrowed)
			tools = append(tools, narrowed.tools...)
		}
	}
	view.palette = newPalette(tools, s)
	return view
}

// allowed returns the tools that the view's profile includes, with those that it enables switched on.
func (s *Snapshot) allowed(tools []*Tool) []*Tool {
	var allowed []*Tool
	for _, t := range tools {
		if !t.within(s.profile) {
			continue
		}
		if state := t.state; !state.enabled && !state.switched && t.matches(s.profile.Enable) {
			state.enabled = true
			t = t.def.inState(state)
		}
		allowed = append(allowed, t)
	}
	return allowed
}

// visible tells which tools' past a view may know, including tools that are gone. It is nil for the whole.
func (s *Snapshot) visible() func(name string) bool {
	if s.profile == nil {
		return nil
	}
	return func(name string) bool {
		t := s.whole.byName[name]
		if t == nil {
			t = &Tool{Name: name, Alias: provider.Alias("", name)}
			if server, own, isMCP := strings.Cut(name, "."); isMCP {
				t.Alias = provider.Alias(server, own)
			}
		}
		return t.within(s.profile)
	}
}

func (t *Tool) within(p *config.Profile) bool {
	if p.ReadOnly && (t.ReadOnly == nil || !*t.ReadOnly) {
		return false
	}
	return (len(p.Include) == 0 || t.matches(p.Include)) && !t.matches(p.Exclude)
}

// matches reports whether one of the patterns is a glob over the tool's name, or is its alias.
func (t *Tool) matches(patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return pattern == t.Alias || config.Match(pattern, t.Name) })
}
