package registry

import (
	"slices"

	"github.com/toolrack/toolrack/registry/internal/palette"
)

// Profile is a named set of tools from the config.
type Profile struct {
	Name     string   `json:"name"`
	Include  []string `json:"include"`
	Exclude  []string `json:"exclude"`
	Enable   []string `json:"enable"`
	ReadOnly bool     `json:"read_only"`
	Tools    int      `json:"tools"`  // how many are callable
	Tokens   int      `json:"tokens"` // what those cost

	Confirm       []string `json:"confirm,omitempty"`        // globs of the tools whose calls wait for an admin
	ConfirmWrites bool     `json:"confirm_writes,omitempty"` // so do those of every tool that is not marked read-only
	Rate          string   `json:"rate,omitempty"`           // for each caller, such as "60/m"

	// PromptsAndResources names the servers whose prompts and resources it has, even if it has only some of their tools.
	PromptsAndResources []string `json:"prompts_and_resources,omitempty"`
}

// For returns the snapshot as a profile sees it: tools outside the profile do not exist.
// With "" it returns the snapshot itself. A profile that the config lacks is forbidden.
func (s *Snapshot) For(profile string) (*Snapshot, error) {
	view, err := s.inner.For(profile)
	if err != nil {
		return nil, publicError(err)
	}
	return publicSnapshot(view), nil
}

// Profiles lists the profiles that For accepts, by name.
func (s *Snapshot) Profiles() []Profile {
	return convert(s.inner.ProfileNames(), func(name string) Profile {
		view, _ := s.inner.For(name)
		rules, callable := s.inner.Config.Profiles[name], view.Tools(palette.Query{Callable: new(true)})
		return Profile{
			Name:     name,
			Include:  append([]string{}, rules.Include...),
			Exclude:  append([]string{}, rules.Exclude...),
			Enable:   append([]string{}, rules.Enable...),
			ReadOnly: rules.ReadOnly,
			Tools:    len(callable),
			Tokens:   palette.Tokens(callable),

			Confirm: slices.Clone(rules.Confirm), ConfirmWrites: rules.ConfirmWrites, Rate: rules.Rate.Text,
			PromptsAndResources: slices.Clone(rules.PromptsAndResources),
		}
	})
}
