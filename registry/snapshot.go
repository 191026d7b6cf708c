package registry

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/toolrack/toolrack/registry/internal/config"
)

// Snapshot is the immutable state of a registry at one moment, whole or as one profile sees it.
type Snapshot struct {
	*palette
	servers     []*Server
	config      *config.Config
	configError string
	warnings    []string
	revoked     map[string]bool
	superseded  chan struct{}

	whole   *Snapshot
	profile *config.Profile             // nil in the whole
	views   map[string]func() *Snapshot // by profile; only in the whole
}

// A palette is a list of tools with its indexes, which outlive a snapshot if the tools do.
type palette struct {
	tools    []*Tool // built-ins first, then by name
	revision string
	byName   map[string]*Tool // and by alias
	finder   *finder
}

func newPalette(tools []*Tool, previous *Snapshot) *palette {
	if previous != nil && slices.Equal(tools, previous.tools) {
		return previous.palette
	}
	p := &palette{tools: tools, byName: make(map[string]*Tool, 2*len(tools))}
	hash := sha256.New()
	for _, t := range tools {
		hash.Write(t.hash[:])
		p.byName[t.Name], p.byName[t.Alias] = t, t
	}
	p.revision = hex.EncodeToString(hash.Sum(nil)[:12])
	if previous != nil && slices.EqualFunc(tools, previous.tools, func(a, b *Tool) bool { return a.def == b.def }) {
		p.finder = previous.finder
	} else {
		p.finder = newFinder(tools)
	}
	return p
}

func (p *palette) builtins() []*Tool {
	if first := slices.IndexFunc(p.tools, func(t *Tool) bool { return t.IsMCP }); first >= 0 {
		return p.tools[:first]
	}
	return p.tools
}

// Revision identifies the tools and their states. Equal palettes have equal revisions, in any process.
func (s *Snapshot) Revision() string { return s.revision }

// Superseded is closed when the registry has a newer snapshot, which may or may not differ in its tools.
// The last snapshot before Close is never superseded.
func (s *Snapshot) Superseded() <-chan struct{} { return s.superseded }

// Ready reports whether every server has had its first try, whatever came of it.
// A server that is added or changed later makes it false again for a while.
func (s *Snapshot) Ready() bool {
	return !slices.ContainsFunc(s.servers, func(server *Server) bool { return !server.tried })
}

// ConfigError says why the config files could not be loaded again, or is "".
func (s *Snapshot) ConfigError() string { return s.configError }

// Warnings are the oddities in the config that belong to no one server.
func (s *Snapshot) Warnings() []string { return s.warnings }

// Diff names the tools that were added, changed in definition or state, or removed since an older snapshot.
func (s *Snapshot) Diff(older *Snapshot) (added, changed, removed []string) {
	for _, t := range s.tools {
		if was := older.byName[t.Name]; was == nil {
			added = append(added, t.Name)
		} else if was.hash != t.hash {
			changed = append(changed, t.Name)
		}
	}
	for _, t := range older.tools {
		if s.byName[t.Name] == nil {
			removed = append(removed, t.Name)
		}
	}
	return added, changed, removed
}
