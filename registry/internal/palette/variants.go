package palette

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/toolrack/toolrack/registry/internal/definition"
	"github.com/toolrack/toolrack/registry/internal/source"
)

const othersTool = "Only other callers' connections list it."

// serverVariants are the ways in which some callers or agents have one server otherwise than the rest.
type serverVariants struct {
	index    int // of the server, in the snapshot's Servers
	byName   map[string]*Server
	nameOf   func(source.Owner) string // "" for an owner who has the server as the rest do
	accounts []string                  // the callers who have one
	// forAdmins has one of each tool that is private or held in some variant, by name. A held one is preferred.
	forAdmins map[string]*Tool
	// compared has every held tool again, with its diff against the approved definition, which only admins get.
	compared map[heldKey]*Tool
}

type heldKey struct{ name, digest string }

func (b builder) variants(index int, status source.Status, approved approvals, first *string) serverVariants {
	v := serverVariants{
		index: index, byName: map[string]*Server{}, nameOf: status.VariantOf, accounts: status.Accounts,
		forAdmins: map[string]*Tool{}, compared: map[heldKey]*Tool{},
	}
	approved.required = status.Server.Pinned
	asAdmin := approved
	asAdmin.adminsOnly = false
	for _, name := range slices.Sorted(maps.Keys(status.Variants)) {
		variant := status.Variants[name]
		v.byName[name] = newServer(variant, b.tools(variant, approved), approvals{}, b.instructions(variant, first))
		v.showAdmins(b, variant, asAdmin)
	}
	v.showAdmins(b, status, asAdmin)
	return v
}

// showAdmins adds the held and the private tools of one list to forAdmins and compared.
func (v serverVariants) showAdmins(b builder, list source.Status, approved approvals) {
	for _, def := range list.Catalog.Tools {
		held, have := approved.holds(def), v.forAdmins[def.Name]
		if held {
			v.compared[heldKey{def.Name, def.Digest}] = b.tool(def, list, approved)
		}
		if held && (have == nil || !have.Held) || list.Private && have == nil {
			v.forAdmins[def.Name] = b.tool(def, list, approved)
		}
	}
}

// heldInstructions returns the first that any variant has, or nil. An admin approves them one after another.
func (v serverVariants) heldInstructions() *Instructions {
	for _, name := range slices.Sorted(maps.Keys(v.byName)) {
		if in := v.byName[name].Instructions; in.Held {
			return &in
		}
	}
	return nil
}

// variantTools indexes the tools of a snapshot's variants, for the next one to reuse.
func (s *Snapshot) variantTools() map[*definition.Tool][]*Tool {
	all := map[*definition.Tool][]*Tool{}
	for _, v := range s.variants {
		for _, server := range v.byName {
			for _, t := range server.Tools {
				if !slices.Contains(all[t.Def], t) {
					all[t.Def] = append(all[t.Def], t)
				}
			}
		}
	}
	return all
}

// ForOwner returns the whole snapshot with each server as one caller or agent has it. Owners who have the same share
// the result, which is s itself unless a server has connections of their own.
func (s *Snapshot) ForOwner(owner source.Owner) *Snapshot {
	var key []byte
	for _, v := range s.variants {
		if name, oversees := v.nameOf(owner), owner.Oversees && len(v.forAdmins) > 0; name != "" || oversees {
			key = fmt.Appendf(key, "%d%q%t", v.index, name, oversees)
		}
	}
	if key == nil {
		return s
	}
	build, found := s.ofOwners.Load(string(key))
	if !found {
		build, _ = s.ofOwners.LoadOrStore(string(key), sync.OnceValue(func() *Snapshot { return s.withVariants(owner) }))
	}
	return build.(func() *Snapshot)()
}

func (s *Snapshot) withVariants(owner source.Owner) *Snapshot {
	other := &Snapshot{
		Servers: slices.Clone(s.Servers), At: s.At, Revoked: s.Revoked, StoreFault: s.StoreFault, Superseded: s.Superseded,
		Config: s.Config, ConfigError: s.ConfigError, Warnings: s.Warnings,
	}
	for _, v := range s.variants {
		server := cmp.Or(v.byName[v.nameOf(owner)], s.Servers[v.index])
		if owner.Oversees && len(v.forAdmins) > 0 {
			server = v.withOthers(server)
		}
		other.Servers[v.index] = server
	}
	tools := slices.DeleteFunc(slices.Clone(s.tools), func(t *Tool) bool { return t.Def.Server != "" })
	for _, server := range other.Servers {
		tools = append(tools, server.Tools...)
	}
	other.toolList = newToolList(tools, s.toolList)
	other.prepareViews()
	return other
}

// withOthers adds to an admin's own server the tools that only others have, so that it can switch and approve them.
func (v serverVariants) withOthers(own *Server) *Server {
	server := &Server{
		ServerStatus: own.ServerStatus, SourceID: own.SourceID, Catalog: own.Catalog, Unavailable: own.Unavailable,
		Instructions: own.Instructions, HasPromptsAndResources: true,
	}
	server.Instructions.HeldForSome = v.heldInstructions()
	for _, t := range own.Tools {
		server.Tools = append(server.Tools, cmp.Or(v.compared[heldKey{t.Def.Name, t.Def.Digest}], t))
	}
	for name, t := range v.forAdmins {
		if own.Catalog.Find(name) != nil {
			continue
		}
		if state := t.State; !t.Held {
			state.Unavailable = othersTool
			t = newTool(t.Def, state, nil)
		}
		server.Tools = append(server.Tools, t)
	}
	slices.SortFunc(server.Tools, func(a, b *Tool) int { return cmp.Compare(a.Def.Name, b.Def.Name) })
	return server
}

// ServerFor finds a server as one owner has it, without making that owner's snapshot.
func (s *Snapshot) ServerFor(owner source.Owner, name string) (*Server, error) {
	server, err := s.Server(name)
	for _, v := range s.variants {
		if s.Servers[v.index] == server {
			return cmp.Or(v.byName[v.nameOf(owner)], server), nil
		}
	}
	return server, err
}

// HasVariants reports whether any owner can have a server otherwise than the rest.
func (s *Snapshot) HasVariants() bool { return s.variants != nil }

// OwnServers yields the servers that an owner has otherwise than the rest.
func (s *Snapshot) OwnServers(owner source.Owner) iter.Seq[*Server] {
	return func(yield func(*Server) bool) {
		for _, v := range s.variants {
			if server := v.byName[v.nameOf(owner)]; server != nil && !yield(server) {
				return
			}
		}
	}
}

// Accounts yields each caller that has an account with a server, and the server as that caller has it.
func (s *Snapshot) Accounts() iter.Seq2[string, *Server] {
	return func(yield func(string, *Server) bool) {
		for _, v := range s.variants {
			for _, caller := range v.accounts {
				if !yield(caller, v.byName[v.nameOf(source.Owner{Caller: caller})]) {
					return
				}
			}
		}
	}
}

// Variants returns one of the snapshot's servers, followed by each other way in which some owner has it.
func (s *Snapshot) Variants(server *Server) []*Server {
	for _, v := range s.variants {
		if s.Servers[v.index] == server {
			return slices.AppendSeq([]*Server{server}, maps.Values(v.byName))
		}
	}
	return []*Server{server}
}

// AnyTool is Tool for an admin's action. It also finds a tool that only some owners have, and of several
// definitions it prefers the one with this digest.
func (s *Snapshot) AnyTool(name, digest string) (*Tool, error) {
	if found := s.FindAny(name, digest); found != nil {
		return found, nil
	}
	return s.Tool(name)
}

// FindAny is AnyTool that returns nil if there is none, and so spends no time on suggestions.
func (s *Snapshot) FindAny(name, digest string) *Tool {
	found := s.byName[name]
	for _, v := range s.variants {
		for _, server := range v.byName {
			for _, t := range server.Tools {
				if (t.Def.Name == name || t.Def.Alias == name) && (found == nil || t.Def.Digest == digest) {
					found = t
				}
			}
		}
	}
	return found
}
