package registry

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/toolrack/toolrack/registry/internal/upstream"
)

// availabilityInterval is how often built-ins are asked whether what they need is there.
const availabilityInterval = time.Second

func (r *Registry) publishLoop() {
	for {
		select {
		case <-r.life.Done():
			return
		case <-r.dirty:
			r.publish()
		}
	}
}

// availabilityLoop holds no lock, so that a slow check delays no news of a server.
func (r *Registry) availabilityLoop() {
	for tick := time.Tick(availabilityInterval); ; {
		select {
		case <-r.life.Done():
			return
		case <-tick:
		}
		for _, t := range r.Snapshot().builtins() {
			if t.def.checkAvailability() {
				r.dirty.raise()
			}
		}
	}
}

// publish swaps in a snapshot with every supervisor's latest report.
func (r *Registry) publish() { r.update(func() {}) }

// update changes what snapshots are made from, and publishes the result. After Close it does nothing.
func (r *Registry) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() != nil {
		return
	}
	change()

	previous := r.Snapshot()
	next := &Snapshot{
		config:      r.config,
		configError: r.configError,
		warnings:    slices.Concat(r.config.Warnings, r.conflicts),
		revoked:     r.settings.Revoked,
		superseded:  make(chan struct{}),
	}
	tools := r.builtinTools(next)
	// With the dot, servers sort as their tools' names do.
	for _, name := range slices.SortedFunc(maps.Keys(r.servers), func(a, b string) int { return cmp.Compare(a+".", b+".") }) {
		server := r.observe(r.servers[name])
		next.servers = append(next.servers, server)
		tools = append(tools, server.tools...)
	}
	next.palette = newPalette(tools, previous)
	next.warnings = append(next.warnings, r.idleEnables(next)...)
	next.prepareViews()

	r.snapshot.Store(next)
	if previous != nil {
		close(previous.superseded)
	}
	r.unsaved.raise()
}

func (r *Registry) builtinTools(next *Snapshot) []*Tool {
	byName := map[string]*definition{}
	for _, def := range slices.Concat(r.native, r.declared) {
		if byName[def.base.Name] != nil {
			next.warnings = append(next.warnings, fmt.Sprintf("The declared tool %q replaces the built-in of that name.", def.base.Name))
		}
		byName[def.base.Name] = def
	}
	var tools []*Tool
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		def := byName[name]
		tools = append(tools, r.settle(def, toolState{unavailable: *def.unavailable.Load(), optIn: def.builtin.OptIn}))
	}
	return tools
}

// idleEnables warns of what is probably misspelt, once every server has had the chance to list it.
func (r *Registry) idleEnables(next *Snapshot) (warnings []string) {
	for _, pattern := range r.opts.Enable {
		if next.Ready() && !slices.ContainsFunc(next.tools, func(t *Tool) bool { return t.matches([]string{pattern}) }) {
			warnings = append(warnings, fmt.Sprintf("Enabling %q has no effect, as no tool matches it.", pattern))
		}
	}
	return warnings
}

// observe turns a supervisor's report into a server and its tools.
func (r *Registry) observe(s *server) *Server {
	report := s.supervisor.Report()
	s.offer = deriveOffer(s.def.Name, report.Catalog, s.offer)
	approved := r.approvals(s, report)
	unavailable := unavailableReason(s.def.Name, report)

	tools := make([]*Tool, len(s.offer.tools))
	for i, def := range s.offer.tools {
		state := toolState{unavailable: unavailable, optIn: s.def.OptsIn(def.ownName), stale: report.Stale}
		if state.held = approved != nil && approved[def.base.Name] != def.base.Digest; state.held {
			state.unavailable = fmt.Sprintf("It is new or changed on the pinned server %q, and waits for an admin's approval.", s.def.Name)
		}
		tools[i] = r.settle(def, state)
	}
	return newServer(*s, report, tools)
}

// approvals are the digests that a pinned server's tools must have, or nil if any will do.
func (r *Registry) approvals(s *server, report upstream.Report) map[string]string {
	if !s.def.Pinned {
		s.firstDigests = nil
		return nil
	}
	if approved := r.settings.Approvals[s.def.Name]; approved != nil {
		s.firstDigests = nil
		return approved
	}
	if s.firstDigests == nil && report.Listed {
		s.firstDigests = s.offer.digests()
	}
	return s.firstDigests
}

func unavailableReason(server string, report upstream.Report) string {
	switch {
	case report.State == upstream.Connected || report.State == upstream.Sleeping:
		return ""
	case report.State == upstream.Disabled:
		return fmt.Sprintf("Server %q is disabled in its config.", server)
	case report.Diagnosis != nil:
		return fmt.Sprintf("Server %q is not available: %s", server, report.Diagnosis.Message)
	default:
		return fmt.Sprintf("Server %q is %s.", server, report.State)
	}
}

// settle adds the operator's word to a state: the kind, and the switches, of which the last that speaks wins.
func (r *Registry) settle(def *definition, state toolState) *Tool {
	t := &def.base
	state.kind = cmp.Or(r.config.Kinds[t.Name], r.config.Kinds[t.Alias], t.Kind)
	if state.enabled, state.switched = r.settings.Switches[t.Name]; !state.switched {
		state.enabled = !state.optIn || t.matches(r.opts.Enable)
	}
	if def.latest == nil || def.latest.state != state {
		def.latest = def.inState(state)
	}
	return def.latest
}
