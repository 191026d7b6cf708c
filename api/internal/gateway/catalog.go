package gateway

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/toolrack/toolrack/registry"
)

const cachedCatalogs = 64

// A selection is all that decides what a client is offered.
type selection struct {
	profile string
	server  string // only this one, under its own names
	search  bool
}

func (s selection) includes(server string) bool { return s.server == "" || s.server == server }

// shown is the name that the client knows a tool or prompt by.
func (s selection) shown(name, alias string) string {
	if s.server == "" {
		return alias
	}
	return strings.TrimPrefix(name, s.server+".")
}

// resolve is a name from the client as the registry knows it.
func (s selection) resolve(name string) string {
	if s.server == "" {
		return name
	}
	return s.server + "." + name
}

// sums differ when lists do.
type sums struct{ tools, prompts, resources [sha256.Size]byte }

// A catalog is what one selection offers in one snapshot.
type catalog struct {
	selection
	view                 *registry.Snapshot
	prompts              []registry.Prompt
	resources, templates []registry.Resource
	sums                 sums

	promptList, resourceList, templateList json.RawMessage
	toolList                               func() json.RawMessage // costly, so made on demand and handed on
}

func (c *catalog) listTools() json.RawMessage { return c.toolList() }

// catalogs keeps the latest catalog of each selection in use.
type catalogs struct {
	mu     sync.Mutex
	latest *simplelru.LRU[selection, *catalog]
}

func newCatalogs() *catalogs {
	latest, _ := simplelru.NewLRU[selection, *catalog](cachedCatalogs, nil) // fails only for a size below 1
	return &catalogs{latest: latest}
}

func (cs *catalogs) get(snapshot *registry.Snapshot, sel selection) (*catalog, error) {
	view, err := snapshot.For(sel.profile)
	if err != nil {
		return nil, err
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	previous, _ := cs.latest.Get(sel)
	if previous != nil && previous.view == view {
		return previous, nil
	}
	c := newCatalog(view, sel)
	if previous != nil && previous.sums.tools == c.sums.tools {
		c.toolList = previous.toolList
	}
	cs.latest.Add(sel, c)
	return c, nil
}

func newCatalog(view *registry.Snapshot, sel selection) *catalog {
	c := &catalog{selection: sel, view: view}
	c.toolList, c.sums.tools = offerTools(view, sel)

	c.prompts = slices.DeleteFunc(view.Prompts(), func(p registry.Prompt) bool { return !sel.includes(p.Server) })
	c.promptList = listPrompts(c.prompts, sel)
	c.sums.prompts = sha256.Sum256(c.promptList)

	resources, templates := view.Resources()
	c.resources, c.templates = selectResources(resources, sel), selectResources(templates, sel)
	c.resourceList, c.templateList = listResources("resources", c.resources), listResources("resourceTemplates", c.templates)
	c.sums.resources = sha256.Sum256(slices.Concat(c.resourceList, c.templateList))
	return c
}

func offerTools(view *registry.Snapshot, sel selection) (list func() json.RawMessage, sum [sha256.Size]byte) {
	if sel.search {
		return func() json.RawMessage { return json.RawMessage(searchModeTools) }, sum
	}
	tools := view.Tools(registry.Query{Server: sel.server, Callable: new(true)})
	hash := sha256.New()
	for _, tool := range tools {
		fmt.Fprintln(hash, tool.Alias, tool.Digest)
	}
	return sync.OnceValue(func() json.RawMessage { return listTools(tools, sel) }), [sha256.Size]byte(hash.Sum(nil))
}
