package palette

import (
	"maps"
	"slices"
	"sync"

	"github.com/toolrack/toolrack/registry/internal/config"
	"github.com/toolrack/toolrack/registry/internal/definition"
	"github.com/toolrack/toolrack/registry/internal/mask"
	"github.com/toolrack/toolrack/registry/internal/schema"
	"github.com/toolrack/toolrack/registry/internal/source"
	"github.com/toolrack/toolrack/registry/internal/store"
)

const unknownApproval = "the approved definition is not known, or is only for admins, so this is the whole definition"

// approvals is what has been approved of one source's tools. All its maps are by tool name.
type approvals struct {
	required bool                // a tool is held unless it has its digest
	digests  map[string]string   // those in the store, or else first
	also     map[string][]string // further digests, for callers who are offered other definitions
	// adminsOnly hides the approved definitions, because any of them may be from one caller's own list.
	adminsOnly bool
	// first is a pinned server's first tools, which count as approved. It is nil once the store has them.
	first map[string]string
	// The definitions that have those digests are in the store, or were seen and wait to be saved, or are unknown.
	stored, unsaved map[string]store.Definition
}

func (b builder) approvals(status source.Status) (a approvals) {
	server := status.Server
	if server == nil {
		return a
	}
	before, err := b.previous.Server(server.Name)
	if err != nil {
		before = &Server{}
	}
	if a.digests = b.Stored.Approvals[server.Name]; a.digests == nil && server.Pinned {
		if a.first = before.FirstDigests; a.first == nil && firstListed(status) != nil {
			a.first = firstListed(status).Digests()
		}
		a.digests = a.first
	}
	if a.digests == nil {
		return a
	}
	a.required, a.stored, a.unsaved = server.Pinned, b.Stored.Definitions, map[string]store.Definition{}
	a.also, a.adminsOnly = b.alsoApproved(server), server.Connection != config.Shared
	for _, seen := range before.UnsavedDefinitions {
		a.adopt(seen)
	}
	for _, listed := range slices.AppendSeq([]source.Status{status}, maps.Values(status.Variants)) {
		for _, def := range listed.Catalog.Tools {
			a.adopt(store.Definition{Tool: def.Name, Digest: def.Digest, Body: def.Sent})
		}
	}
	return a
}

// firstListed returns the catalogue that counts as approved if nothing of a server is yet, or nil if there is none so far.
// Of a server that lists nothing without an account, it is the first caller's.
func firstListed(status source.Status) *definition.Catalog {
	if status.Server.Listed {
		return status.Catalog
	}
	for _, caller := range status.Accounts {
		if own := status.Variants[status.VariantOf(source.Owner{Caller: caller})]; own.Server.Listed && status.Server.Tried {
			return own.Catalog
		}
	}
	return nil
}

func (b builder) alsoApproved(server *source.ServerStatus) map[string][]string {
	if server.Connection == config.Shared {
		return nil
	}
	return b.Stored.AlsoApproved[server.Name]
}

// adopt keeps a definition if it is an approved one that the store lacks.
func (a approvals) adopt(d store.Definition) {
	if a.digests[d.Tool] == d.Digest && a.stored[d.Tool].Digest != d.Digest {
		a.unsaved[d.Tool] = d
	}
}

func (a approvals) holds(def *definition.Tool) bool {
	return a.required && a.digests[def.Name] != def.Digest && !slices.Contains(a.also[def.Name], def.Digest)
}

// of returns a tool's approved definition. It has no Digest if the tool is new, and no Body if that is unknown.
func (a approvals) of(tool string) store.Definition {
	if a.adminsOnly {
		return store.Definition{Digest: a.digests[tool]}
	}
	if d, seen := a.unsaved[tool]; seen {
		return d
	}
	return store.Definition{Digest: a.digests[tool], Body: a.stored[tool].Body}
}

// review returns a function that compares a held definition with the approved one, once and only when asked.
func review(approved store.Definition, held *definition.Tool, secrets *mask.Secrets) func() schema.Difference {
	return sync.OnceValue(func() schema.Difference {
		// The definitions are masked, not the diff, which escapes and splits text in its own way.
		d := schema.Compare(secrets.JSON(approved.Body), secrets.JSON(held.Sent))
		switch {
		case approved.Digest != "" && approved.Body == nil:
			return schema.Difference{Breaking: true, Summary: unknownApproval, Diff: `\ Note: ` + unknownApproval + "\n" + d.Diff}
		case d.Diff == "":
			d = schema.Compare(nil, secrets.JSON(held.Sent))
			d.Summary = "only masked text changed, so this is the whole definition"
		}
		return d
	})
}
