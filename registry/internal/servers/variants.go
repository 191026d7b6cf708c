package servers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolrack/toolrack/registry/internal/config"
	"github.com/toolrack/toolrack/registry/internal/source"
	"github.com/toolrack/toolrack/registry/internal/upstream"
)

// A server that is not shared is still listed before anyone has a connection to it. A lister connects, lists and
// goes to sleep. What a server lists may depend on the client's capabilities, so a per-agent server has one
// lister for each set of capabilities that its clients have.

const (
	// listerIdleTime lets a server announce the tools that it adds just after the handshake.
	listerIdleTime = 500 * time.Millisecond
	listerName     = "toolrack" // for ${toolrack:caller} and ${toolrack:agent}
)

// forListing returns the definition of a server's main connection, and of its listers.
func forListing(def config.Server) config.Server {
	if def.Connection != config.Shared {
		def, _ = def.For(listerName, listerName, nil) // which is a name that it takes
		def.IdleTimeout = listerIdleTime
		def.Disabled = def.Disabled || def.Credentials != nil && def.Problem == nil // it is never started without them
	}
	return def
}

// addClient starts a lister for a client, unless the server has one that declares the same. It reports whether it did.
func (s *Server) addClient(client source.Client, start <-chan struct{}) bool {
	def := s.Definition()
	declared := string(capabilitiesFor(def, client))
	if def.Connection != config.PerAgent || def.Disabled || def.Problem != nil || def.Credentials != nil || declared == string(capabilitiesFor(def, source.Client{})) {
		return false
	}
	_, listed := s.main.current()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listers[declared] != nil || s.life.Err() != nil {
		return false
	}
	opts := s.options(def, client)
	opts.Catalog, opts.After = s.newCatalog(listed.Lists), start
	s.listers[declared] = &link{Supervisor: upstream.Start(forListing(def), opts), parse: s.newParser(listed)}
	s.log.add(ownerKey{}, s.listers[declared].Supervisor)
	return true
}

// listerFor returns the connection that lists what a client is offered.
func (s *Server) listerFor(client source.Client) *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.listers[string(capabilitiesFor(s.def, client))]; l != nil {
		return l
	}
	return s.main
}

// addVariants adds to a status the ways in which some owners have the server otherwise. An owner has it as its own
// connection does, or else as its account does, or else as the lister for its client does.
func (s *Server) addVariants(def config.Server, status *source.Status) {
	s.mu.Lock()
	listers, connections := maps.Clone(s.listers), maps.Clone(s.owned)
	accounts := make(map[*account]upstream.Report, len(s.accounts))
	for _, a := range s.accounts {
		accounts[a] = a.report
	}
	s.mu.Unlock()
	status.Server.Connections = len(connections)

	// Owners whose standing is the same share a variant, and with it a snapshot.
	status.Variants = map[string]source.Status{}
	names := map[string]string{}
	add := func(st standing, private bool) string {
		st.private, st.Lists = private, nil
		key := fmt.Sprint(st) // which has pointers as addresses
		if names[key] == "" {
			names[key] = strconv.Itoa(len(names))
			variant := s.statusOf(def, st)
			variant.Server.Connections = len(connections)
			status.Variants[names[key]] = variant
		}
		return names[key]
	}
	byClient, byAccount, byConnection := map[string]string{}, map[string]string{}, map[ownerKey]string{}
	for declared, l := range listers {
		report, catalog := l.current()
		byClient[declared] = add(s.standingOf(def, report, catalog, nil), false)
	}
	for _, a := range slices.SortedFunc(maps.Keys(accounts), func(a, b *account) int { return strings.Compare(a.caller, b.caller) }) {
		report := accounts[a]
		if def.Disabled || def.Problem != nil {
			report = s.main.Report()
		}
		report.CatalogState = a.catalog.State()
		byAccount[a.caller] = add(s.standingOf(def, report, a.parse(report.Lists), a), true)
		status.Accounts = append(status.Accounts, a.caller)
	}
	for _, key := range slices.SortedFunc(maps.Keys(connections), compareOwners) {
		if report, catalog := connections[key].current(); report.Tried {
			byConnection[key] = add(s.standingOf(def, report, catalog, connections[key].account), true)
		}
	}
	status.VariantOf = func(owner source.Owner) string {
		key := keyOf(def, owner)
		if name := cmp.Or(byConnection[key], byAccount[key.caller]); name != "" || key.agent == "" {
			return name
		}
		return byClient[string(capabilitiesFor(def, owner.Client))]
	}
}

func compareOwners(a, b ownerKey) int {
	return cmp.Or(strings.Compare(a.caller, b.caller), strings.Compare(a.agent, b.agent))
}
