package registry

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/toolrack/toolrack/registry/internal/upstream"
)

// An offer is all that derives from one catalogue of one server. It is immutable.
type offer struct {
	catalog *upstream.Catalog
	tools   []*definition // by name
	prompts []Prompt
}

// deriveOffer does the work only for what has changed since the previous offer, which may be nil.
func deriveOffer(server string, catalog *upstream.Catalog, previous *offer) *offer {
	known := map[string]*definition{}
	if previous != nil {
		if previous.catalog == catalog {
			return previous
		}
		for _, def := range previous.tools {
			known[string(def.raw)] = def
		}
	}
	o := &offer{catalog: catalog}
	o.tools = mapInParallel(catalog.Tools, func(raw json.RawMessage) *definition {
		if def := known[string(raw)]; def != nil {
			return def
		}
		return define(server, raw)
	})
	slices.SortFunc(o.tools, func(a, b *definition) int { return cmp.Compare(a.base.Name, b.base.Name) })
	for _, raw := range catalog.Prompts {
		o.prompts = append(o.prompts, parsePrompt(server, raw))
	}
	return o
}

func (o *offer) digests() map[string]string {
	digests := make(map[string]string, len(o.tools))
	for _, def := range o.tools {
		digests[def.base.Name] = def.base.Digest
	}
	return digests
}
