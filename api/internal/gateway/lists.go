package gateway

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/mcpwire"
	"github.com/toolrack/toolrack/registry"
)

const cachedLists = 64

// A selection decides what a client can list: the profile of its token, and the query of its URL.
type selection struct {
	profile string
	server  string // if set, only this server, under its own names
	search  bool
	maxName int // if set, the length to which tools' names are shortened
}

func (s selection) String() string {
	return strconv.Quote(s.profile) + strconv.Quote(s.server) + strconv.FormatBool(s.search) + strconv.Itoa(s.maxName)
}

func (s selection) includes(server string) bool { return s.server == "" || s.server == server }

// clientName returns the name by which the client knows a tool or prompt.
func (s selection) clientName(name, alias string) string {
	if s.server == "" {
		return alias
	}
	return strings.TrimPrefix(name, s.server+".")
}

// registryName turns a name from the client into the registry's.
func (s selection) registryName(name string) string {
	if s.server == "" {
		return name
	}
	return s.server + "." + name
}

// digests are hashes of a client's lists. Comparing them shows which lists have changed.
type digests struct {
	Tools     digest `json:"tools"`
	Prompts   digest `json:"prompts"`
	Resources digest `json:"resources"`
}

type digest [sha256.Size]byte

// of returns the digest that covers the answer of a list method.
func (d *digests) of(method string) *digest {
	switch method {
	case mcpwire.MethodListTools:
		return &d.Tools
	case mcpwire.MethodListPrompts:
		return &d.Prompts
	default:
		return &d.Resources
	}
}

// A clientLists holds what one client can list at one moment.
type clientLists struct {
	*sharedLists
	agentChanged <-chan struct{} // like the view's Superseded, it is closed when these are out of date
}

// A sharedLists holds the lists of one selection in one view of the registry.
type sharedLists struct {
	selection
	view                 *registry.Snapshot
	starting             []*registry.Server
	remembered           []string // the sorted names of their tools, which are listed although they are not callable yet
	prompts              []registry.Prompt
	resources, templates []registry.Resource
	digests              digests

	tools     []*registry.Tool // nil in search mode
	shortened func() map[string]string

	// The lists as JSON arrays, ready to send. That of the tools is costly, so it is in the discovery cache.
	promptList, resourceList, templateList jsontree.Raw
}

// listCache makes the lists of each selection and view once for each snapshot, however many clients are notified of it.
type listCache struct {
	mu       sync.Mutex
	snapshot *registry.Snapshot
	current  *simplelru.LRU[listKey, *sharedLists]
}

type listKey struct {
	selection
	agentView *registry.Snapshot // nil if the view is that of the selection's profile
}

func newListCache() *listCache {
	current, _ := simplelru.NewLRU[listKey, *sharedLists](cachedLists, nil) // fails only for a size below 1
	return &listCache{current: current}
}

func (lc *listCache) get(whole, view *registry.Snapshot, sel selection) *sharedLists {
	key := listKey{selection: sel}
	if ofProfile, _ := whole.For(sel.profile); view != ofProfile {
		key.agentView = view
	}
	lc.mu.Lock()
	defer lc.mu.Unlock()
	if whole != lc.snapshot {
		lc.snapshot = whole
		lc.current.Purge()
	}
	if c, ok := lc.current.Get(key); ok {
		return c
	}
	c := newSharedLists(view, sel)
	lc.current.Add(key, c)
	return c
}

func newSharedLists(view *registry.Snapshot, sel selection) *sharedLists {
	c := &sharedLists{selection: sel, view: view, starting: startingServers(view, sel)}
	c.remembered = rememberedTools(view, c.starting)
	c.tools, c.digests.Tools = c.selectTools()
	c.shortened = sync.OnceValue(c.shortenedNames)

	c.prompts = slices.DeleteFunc(view.Prompts(), func(p registry.Prompt) bool { return !sel.includes(p.Server) })
	c.promptList = listPrompts(c.prompts, sel)
	c.digests.Prompts = sha256.Sum256(c.promptList)

	resources, templates := view.Resources()
	c.resources, c.templates = selectResources(resources, sel), selectResources(templates, sel)
	c.resourceList, c.templateList = listResources(c.resources), listResources(c.templates)
	c.digests.Resources = sha256.Sum256(slices.Concat(c.resourceList, c.templateList))
	return c
}

func (l *sharedLists) lists(t *registry.Tool) bool { return t.Callable || l.remembers(t.Name) }

func (l *sharedLists) selectTools() (_ []*registry.Tool, sum digest) {
	sel := l.selection
	if sel.search {
		return nil, sum
	}
	tools := slices.DeleteFunc(l.view.Tools(registry.Query{Server: sel.server}), func(t *registry.Tool) bool { return !l.lists(t) })
	hash := sha256.New()
	for _, tool := range tools {
		fmt.Fprintln(hash, tool.Alias, tool.Digest)
	}
	return tools, digest(hash.Sum(nil))
}
