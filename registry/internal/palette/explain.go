package palette

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry/internal/config"
	"github.com/toolrack/toolrack/registry/internal/definition"
	"github.com/toolrack/toolrack/registry/internal/failure"
	"github.com/toolrack/toolrack/registry/internal/provider"
	"github.com/toolrack/toolrack/registry/internal/source"
)

// Reason is one thing that keeps a tool from being used. Its texts are fit for anyone who may see the tool.
type Reason struct {
	Code    string // one of errcode's Reason constants
	Message string
	Hint    string // the next step, or ""
	Server  string // the server that the name points to, or ""
}

// Explain returns the reasons why a profile's callers cannot call a tool, or none if they can.
// It knows only what s does, so a view calls a tool that it cannot see unknown.
func (s *Snapshot) Explain(name, profile string) ([]Reason, error) {
	view, err := s.For(profile)
	if err != nil {
		return nil, err
	}
	return Inquiry{Known: s, View: view, Profile: profile}.Explain(name), nil
}

// An Inquiry asks why a tool cannot be used in a view.
type Inquiry struct {
	Known *Snapshot // all that the asker may know of, apart from the view
	View  *Snapshot
	// These have shaped the view. Either may be the zero value.
	Profile string
	Agent   Agent
}

// FullName resolves an alias that the asker may know. It returns any other name as it is.
func (q Inquiry) FullName(name string) string {
	if t := cmp.Or(q.View.byName[name], q.Known.byName[name]); t != nil {
		return t.Def.Name
	}
	return name
}

// Explain returns the reasons why a tool cannot be used, or none if it can.
func (q Inquiry) Explain(name string) []Reason {
	if t := q.View.byName[name]; t != nil {
		return q.View.Reasons(t)
	}
	if t := q.Known.byName[name]; t != nil {
		if reasons := q.leftOut(t); reasons != nil {
			return reasons
		}
	}
	server := q.Known.serverOf(name)
	if server != nil && server.Unavailable != "" {
		var reasons []Reason
		if t := unlistedTool(server.Name, name); q.mayAskWhyLeftOut(t) {
			reasons = q.leftOut(t)
		}
		return append(reasons, serverUnavailable(name, server))
	}
	unknown := Reason{Code: errcode.ReasonUnknownTool, Message: q.View.notFound(name).Message, Hint: "Check the name against the list of tools. An MCP tool's name is SERVER.TOOL."}
	if server != nil {
		unknown.Server = server.Name
		unknown = withheldCapability(unknown, server, name)
	}
	return []Reason{unknown}
}

// withheldCapability adds to the reason for an unknown tool how to declare what its server has not been told of.
// The code changes only if the tool's name suggests such a capability, since most unknown names are mistakes.
func withheldCapability(unknown Reason, server *Server, tool string) Reason {
	var keys []string
	for _, c := range capabilityKeys {
		if server.Capabilities.Get(c.capability) != nil {
			continue
		}
		if keys = append(keys, c.key); !c.suggestedBy.MatchString(strings.TrimPrefix(tool, server.Name)) {
			continue
		}
		unknown.Code = errcode.ReasonNeedsCapability
		unknown.Message += fmt.Sprintf(" Server %q may list it only for a client with a capability that it has not been told of.", server.Name)
		unknown.Hint = fmt.Sprintf(`Set %s in the server's entry, or "connection": "per-agent" to tell it each MCP client's own.`, c.key)
		if server.Connection == config.PerAgent {
			unknown.Hint = fmt.Sprintf("Set %s in the server's entry. %s", c.key, c.ifPerAgent)
		}
		return unknown
	}
	if keys != nil && server.Connection != "" { // a past snapshot does not know the entry
		unknown.Hint += fmt.Sprintf(" If the server lists it only for a client with some capability, set %s in its entry.", strings.Join(keys, ", or "))
	}
	return unknown
}

// capabilityKeys are the config keys that declare a capability to a server.
var capabilityKeys = []struct {
	capability      string
	suggestedBy     *regexp.Regexp // in a tool's name
	key, ifPerAgent string
}{
	{"elicitation", regexp.MustCompile(`(?i)elicit|sampl`), `"interactive": true`, "That is for callers with no MCP client. An MCP client must declare the capability itself."},
	{"roots", regexp.MustCompile(`(?i)roots`), `"roots" to a list of folders`, "Without that, only a `toolrack stdio` with no --token passes on its host's roots."},
}

// unlistedTool stands in for a tool that a server may list once it works. It is read-only, since it may be.
func unlistedTool(server, name string) *Tool {
	own := strings.TrimPrefix(name, server+".")
	if own == name {
		own = strings.TrimPrefix(name, server+"__")
	}
	return &Tool{Def: &definition.Tool{Server: server, Name: definition.FullName(server, own), Alias: provider.Alias(server, own), ReadOnly: new(true)}}
}

// mayAskWhyLeftOut reports whether the asker would know of a tool that the view lacks, once its server has listed it.
// The reason quotes patterns, which may name other tools.
func (q Inquiry) mayAskWhyLeftOut(t *Tool) bool {
	return q.Known != q.View && (q.Known.profile == nil || inProfile(q.Known.profile, t.Def))
}

// leftOut returns the profile or the agent's pattern that keeps a tool out of the view, or nothing.
func (q Inquiry) leftOut(t *Tool) []Reason {
	for _, profile := range []string{q.Agent.Profile, q.Profile} {
		if rules, named := q.View.unfiltered.Config.Profiles[profile]; named && !inProfile(&rules, t.Def) {
			return []Reason{outsideProfile(t, profile, &rules)}
		}
	}
	if !inProfile(&config.Profile{Include: q.Agent.Include, Exclude: q.Agent.Exclude}, t.Def) {
		return []Reason{excluded(t, q.Agent)}
	}
	return nil
}

// WhyLost returns why a tool that the view once had cannot be used. It looks for no similar names, which takes long.
func (q Inquiry) WhyLost(name string) Reason {
	if server := q.Known.serverOf(name); q.View.byName[name] == nil && q.Known.byName[name] == nil && (server == nil || server.Unavailable == "") {
		return Reason{Code: errcode.ReasonUnknownTool, Message: name + " is no longer offered."}
	}
	return q.Explain(name)[0]
}

// Tool finds a tool in the view. If only the asker knows of it, the error says why the view lacks it.
func (q Inquiry) Tool(name string) (*Tool, error) {
	if q.View.byName[name] != nil || q.Known.byName[name] == nil {
		return q.View.Tool(name)
	}
	return nil, q.Explain(name)[0].refusal(errcode.NotFound)
}

// Reasons returns every reason why one of the snapshot's tools is not usable.
func (s *Snapshot) Reasons(t *Tool) (reasons []Reason) {
	if t.Own {
		return ownReasons(t)
	}
	if !t.Enabled {
		reasons = append(reasons, notEnabled(t))
	}
	if t.RunsInHost {
		reasons = append(reasons, Reason{
			Code: errcode.ReasonUnavailable, Message: t.Def.Name + " is declared with no command: its host runs it, not Toolrack.",
			Hint: "For Toolrack to run it, give it a command in the config.",
		})
	}
	if t.Available() {
		return reasons
	}
	if t.Held {
		reasons = append(reasons, Reason{
			Code: errcode.ReasonHeld, Server: t.Def.Server, Message: fmt.Sprintf("%s is held. %s", t.Def.Name, t.Unavailable),
			Hint: fmt.Sprintf(`An admin can review and approve it in the panel, or PATCH %s with {"approved": %q}.`, route(t), t.Def.Digest),
		})
	}
	if server, err := s.Server(t.Def.Server); err == nil && server.Unavailable != "" {
		reasons = append(reasons, serverUnavailable(t.Def.Name, server))
	} else if t.Unavailable == othersTool {
		reasons = append(reasons, unavailable(t, "An admin sees it in order to switch or approve it, and can add caller= to see a caller's own tools."))
	} else if !t.Held {
		reasons = append(reasons, unavailable(t, "Toolrack checks again by itself, so the tool comes back once that is put right."))
	}
	return reasons
}

func ownReasons(t *Tool) (reasons []Reason) {
	if t.AgentGone {
		reasons = append(reasons, unavailable(t, "Its host can register the agent again."))
		reasons[0].Code = errcode.ReasonAgentGone
	} else if !t.Available() {
		reasons = append(reasons, unavailable(t, "It is one of the host's own tools, so put that right in the host."))
	}
	if !t.Enabled {
		off := Reason{Code: errcode.ReasonSwitchedOff, Message: t.Def.Name + " is switched off in the agent's host.", Hint: "Enable it in the host."}
		if t.OptIn {
			off.Code, off.Message = errcode.ReasonOptIn, t.Def.Name+" is opt-in, and the agent's host has not enabled it."
		}
		reasons = append(reasons, off)
	}
	return reasons
}

// Refusal returns the error for a call of one of the snapshot's tools, or nil if it is callable.
func (s *Snapshot) Refusal(t *Tool) error {
	switch {
	case t.Callable():
		return nil
	case t.Usable():
		return failure.New(errcode.NotCallable, "%s is one of the agent's own tools: its host runs it, not Toolrack.", t.Def.Name)
	case t.Own, t.Enabled && t.RunsInHost:
		return s.Reasons(t)[0].refusal(errcode.NotCallable)
	case !t.Enabled:
		return s.Reasons(t)[0].refusal(errcode.ToolDisabled)
	default:
		return s.Reasons(t)[0].refusal(errcode.ToolUnavailable)
	}
}

// Refusal returns the error for a request to an unavailable server. If the caller lacks an account, it says where to go.
func (s *Server) Refusal() error {
	if s.State == source.NeedsAuth && s.Connection != config.Shared && s.Diagnosis != nil {
		return Reason{Code: errcode.ReasonNeedsAuth, Message: s.Unavailable, Hint: s.Diagnosis.Hint}.refusal(errcode.ToolUnavailable)
	}
	return failure.New(errcode.ToolUnavailable, "%s", s.Unavailable)
}

func (r Reason) refusal(code string) error {
	return &failure.Error{Code: code, Message: withHint(r.Message, r.Hint), Reason: r.Code}
}

func withHint(message, hint string) string {
	if strings.Contains(message, hint) {
		return message
	}
	if !strings.HasSuffix(message, ".") && !strings.HasSuffix(message, "?") { // a diagnosis may end in a server's own words
		message += "."
	}
	return message + " " + hint
}

// shellSafe matches the names that can be pasted into a shell. Every alias can.
var shellSafe = regexp.MustCompile(`^[\w.-]+$`)

func notEnabled(t *Tool) Reason {
	if t.Switched {
		return Reason{
			Code: errcode.ReasonSwitchedOff, Server: t.Def.Server,
			Message: t.Def.Name + " was switched off by an admin, which overrides the config and profiles.",
			Hint:    fmt.Sprintf(`An admin can switch it on in the panel, or PATCH %s with {"enabled": true}.`, route(t)),
		}
	}
	name, why := t.Def.Name, "is opt-in, so it is switched off until it is enabled"
	if !shellSafe.MatchString(name) {
		name = t.Def.Alias
	}
	if t.Def.Server != "" {
		why = "is switched off until it is enabled, because its server is opt-in or filters it out"
	}
	return Reason{
		Code: errcode.ReasonOptIn, Server: t.Def.Server, Message: fmt.Sprintf("%s %s.", t.Def.Name, why),
		Hint: fmt.Sprintf("Start Toolrack with --enable %s, list it under a profile's enable, or have an admin switch it on.", name),
	}
}

func unavailable(t *Tool, hint string) Reason {
	return Reason{Code: errcode.ReasonUnavailable, Message: fmt.Sprintf("%s is unavailable. %s", t.Def.Name, t.Unavailable), Hint: hint}
}

func serverUnavailable(tool string, server *Server) Reason {
	if server.State == source.Disabled {
		return Reason{
			Code: errcode.ReasonServerDisabled, Server: server.Name, Message: fmt.Sprintf("%.200s needs the server %q, which is disabled.", tool, server.Name),
			Hint: "Switch the server on where it is defined.",
		}
	}
	reason := Reason{Code: errcode.ReasonServerDown, Server: server.Name, Message: fmt.Sprintf("%.200s is unavailable. %s", tool, server.Unavailable)}
	if server.State == source.NeedsAuth {
		reason.Code = errcode.ReasonNeedsAuth
	}
	if server.Diagnosis != nil {
		reason.Hint = server.Diagnosis.Hint
	}
	return reason
}

func outsideProfile(t *Tool, name string, rules *config.Profile) Reason {
	why := fmt.Sprintf("its include is %q and its exclude %q", rules.Include, rules.Exclude)
	if lacksReadOnlyMark(rules, t.Def) {
		why = "it is readOnly, and the tool is not marked read-only"
	}
	return Reason{
		Code: errcode.ReasonOutsideProfile, Server: t.Def.Server, Message: fmt.Sprintf("%s is outside the profile %q: %s.", t.Def.Name, name, why),
		Hint: "Change the profile in the config, or give the agent another token.",
	}
}

func excluded(t *Tool, a Agent) Reason {
	why := fmt.Sprintf("its include is %.500q", a.Include)
	if i := slices.IndexFunc(a.Exclude, func(pattern string) bool { return matches([]string{pattern}, t.Def) }); i >= 0 {
		why = fmt.Sprintf("its exclude has %q", a.Exclude[i])
	}
	return Reason{
		Code: errcode.ReasonExcluded, Server: t.Def.Server, Message: fmt.Sprintf("%s is left out of this agent's palette: %s.", t.Def.Name, why),
		Hint: "Change which tools the agent's host asks for.",
	}
}

func route(t *Tool) string { return "/api/v2/tools/" + url.PathEscape(t.Def.Name) }
