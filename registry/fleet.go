package registry

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/registry/internal/config"
	"github.com/toolrack/toolrack/registry/internal/oauth"
	"github.com/toolrack/toolrack/registry/internal/store"
	"github.com/toolrack/toolrack/registry/internal/upstream"
)

// The sources of servers that no file defines.
const (
	sourceProgram = "program"
	sourceAPI     = "api"
)

// A server is one running supervisor, and what was derived from its last report. Registry.mu guards it.
type server struct {
	def        config.Server
	login      int64 // changes when someone signs in or out
	supervisor *upstream.Supervisor
	oauth      *oauth.Client // nil unless it has a URL
	offer      *offer
	// firstDigests stand in for a pinned server's approvals until the store has them.
	firstDigests map[string]string
}

// reconcile makes the running servers match their definitions, and leaves the unchanged ones alone.
func (r *Registry) reconcile(remembered []store.Catalog) {
	running := r.servers
	r.servers = map[string]*server{}
	wanted := r.wantedServers()
	var secrets []string
	for _, def := range wanted {
		secrets = append(secrets, def.Secrets...)
	}
	r.secrets.addConfigured(secrets)
	for name, def := range wanted {
		old := running[name]
		delete(running, name)
		switch {
		case old == nil:
			r.servers[name] = r.startServer(def, recall(remembered, def), r.launch)
		case old.def.SameConnection(def) && old.login == r.settings.Logins[name]:
			old.def = def
			r.servers[name] = old
		default:
			r.servers[name] = r.replaceServer(old, def)
		}
	}
	for _, obsolete := range running {
		r.workers.Go(obsolete.supervisor.Close)
	}
}

func (r *Registry) replaceServer(old *server, def config.Server) *server {
	gone := make(chan struct{})
	r.workers.Go(func() {
		old.supervisor.Close()
		close(gone)
	})
	var known *upstream.Catalog
	if old.def.Identity() == def.Identity() {
		known = old.offer.catalog
	}
	s := r.startServer(def, known, gone)
	s.offer, s.firstDigests = old.offer, old.firstDigests
	return s
}

// wantedServers merges the definitions. For one name, a file beats the program, which beats the store.
func (r *Registry) wantedServers() map[string]config.Server {
	wanted := map[string]config.Server{}
	r.conflicts = nil
	add := func(def config.Server) {
		if loser, taken := wanted[def.Name]; taken {
			r.conflicts = append(r.conflicts, fmt.Sprintf("Server %q from %s hides the one from %s.", def.Name, def.Source, loser.Source))
		}
		wanted[def.Name] = def
	}
	for name, entry := range r.settings.Servers {
		add(config.ParseServer(name, sourceAPI, entry))
	}
	for _, name := range r.settings.Unreadable {
		add(config.Server{Name: name, Source: sourceAPI, Problem: &config.Problem{
			Code:    config.InvalidConfig,
			Message: "The stored definition cannot be decrypted with this store key.",
			Hint:    "Start Toolrack with the TOOLRACK_STORE_KEY that it was saved under, or add the server again.",
		}})
	}
	for _, name := range slices.Sorted(maps.Keys(r.opts.Servers)) {
		add(r.opts.Servers[name].parse(name))
	}
	for _, def := range r.config.Servers {
		add(def)
	}
	return wanted
}

func (c ServerConfig) parse(name string) config.Server {
	def := config.ParseServer(name, sourceProgram, encode(c))
	def.StartupTimeout = cmp.Or(c.StartupTimeout, def.StartupTimeout)
	def.CallTimeout = cmp.Or(c.CallTimeout, def.CallTimeout)
	def.IdleTimeout = c.IdleTimeout
	return def
}

// recall finds what a server listed in an earlier run, unless its name now stands for another server.
func recall(remembered []store.Catalog, def config.Server) *upstream.Catalog {
	for _, stored := range remembered {
		if stored.Server == def.Name && stored.Identity == def.Identity() && gjson.ValidBytes(stored.Body) {
			return decodeCatalog(stored.Body)
		}
	}
	return nil
}

func (r *Registry) startServer(def config.Server, known *upstream.Catalog, after <-chan struct{}) *server {
	s := &server{def: def, login: r.settings.Logins[def.Name]}
	opts := upstream.Options{
		Log:             r.opts.Logger,
		Ledger:          r.ledger,
		Version:         Version(),
		Remembered:      known,
		Mask:            r.secrets.mask,
		After:           after,
		MaxDepth:        r.opts.Limits.JSONDepth,
		MaxMessageBytes: r.opts.Limits.MessageBytes,
		MaxTools:        r.opts.Limits.Tools,
		MaxPages:        r.opts.Limits.Pages,
		Changed:         r.dirty.raise,
		ResourceUpdated: func(uri string) { r.resourceUpdates.tell(resourceID{def.Name, uri}) },
	}
	if def.URL != "" {
		s.oauth = oauth.New(def, r.store, r.secrets.addToken)
		opts.Authorizer = s.oauth
	}
	s.supervisor = upstream.Start(def, opts)
	return s
}
