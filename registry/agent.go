package registry

import (
	"context"
	"encoding/json"
	"time"

	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/registry/internal/agents"
	"github.com/toolrack/toolrack/registry/internal/failure"
	"github.com/toolrack/toolrack/registry/internal/history"
	"github.com/toolrack/toolrack/registry/internal/source"
)

// Agent is one running conversation of a host. It belongs to the caller that registered it.
// The methods that act on one take it from [Caller.Agent].
type Agent struct {
	ID        string     `json:"id"`
	Host      string     `json:"host"`
	Title     string     `json:"title"`
	Caller    string     `json:"caller"`
	Profile   string     `json:"profile"` // of the caller that registered it
	Include   []string   `json:"include"`
	Exclude   []string   `json:"exclude"`
	Via       string     `json:"via"`   // api or mcp
	State     string     `json:"state"` // active or gone
	StartedAt time.Time  `json:"started_at"`
	LastSeen  time.Time  `json:"last_seen"`
	ListedAt  *time.Time `json:"listed_at"` // when it last fetched its tools, or nil
	Missed    []string   `json:"missed"`    // the tools that it may call now, but that were not in that list
}

// AgentSpec is what a host says of an agent. All of it is optional.
type AgentSpec struct {
	Host  string
	Title string
	// Tools is a JSON list of the tools that the host runs itself, with the fields of [Tool] and input_schema,
	// output_schema and annotations. Only name is required.
	Tools json.RawMessage
	// Include and Exclude narrow the registry's tools for this agent, with globs as in a profile.
	Include []string
	Exclude []string
	// TTL is how long the agent stays active after its last sign of life. Default: 5 minutes.
	TTL time.Duration
}

func publicAgent(a agents.Listed) Agent {
	agent := Agent{
		ID: a.ID, Host: a.Host, Title: a.Title, Caller: a.Caller, Profile: a.Profile, Via: a.Via, State: agents.Active,
		Include: append([]string{}, a.Include...), Exclude: append([]string{}, a.Exclude...),
		StartedAt: a.StartedAt, LastSeen: a.LastSeen.UTC().Truncate(time.Microsecond), Missed: a.Missed,
	}
	if a.Gone {
		agent.State = agents.Gone
	}
	if !a.ListedAt.IsZero() {
		agent.ListedAt = new(a.ListedAt.UTC().Truncate(time.Microsecond))
	}
	return agent
}

// PutAgent registers the caller's agent or replaces it, and renews its lease. If it fails, the agent is as it was.
func (r *Registry) PutAgent(ctx context.Context, caller Caller, spec AgentSpec) (*Agent, error) {
	a, err := r.agents.Put(ctx, source.Caller(caller), agents.Spec(spec))
	if err != nil {
		return nil, r.errorUnlessClosing(err)
	}
	return new(publicAgent(r.agents.Describer(source.Caller(caller))(a))), nil
}

// ConnectAgent keeps the caller's agent active until release is called, as an MCP client's open connection does.
// It uses the spec only if there is no such agent yet.
func (r *Registry) ConnectAgent(ctx context.Context, caller Caller, spec AgentSpec) (release func(), err error) {
	release, err = r.agents.Connect(ctx, source.Caller(caller), agents.Spec(spec), source.Client{})
	return release, r.errorUnlessClosing(err)
}

// EndAgent makes the caller's agent gone. Its calls and its timeline are kept.
func (r *Registry) EndAgent(ctx context.Context, caller Caller) error {
	return r.errorUnlessClosing(r.agents.End(ctx, source.Caller(caller)))
}

// AgentQuery selects agents. The zero value is all that the caller may see, up to 10,000.
type AgentQuery struct {
	ID         string
	Caller     string // only this caller's agents
	State      string // active or gone
	MaxResults int
}

// Agents returns the caller's agents, or everyone's for an admin: the active ones first, and the newest first.
// It reads the store, so a later View has what other replicas had written of them.
func (r *Registry) Agents(ctx context.Context, caller Caller, q AgentQuery) ([]Agent, error) {
	found, err := r.agents.List(ctx, source.Caller(caller), agents.Query(q))
	return convert(found, publicAgent), r.errorUnlessClosing(err)
}

// View is the palette of one caller, or of its agent.
type View struct {
	*Snapshot
	// AgentChanged is closed when the agent's host has changed it, or it has gone or come back. A view is out of date
	// then, as it is when its snapshot is superseded. It is nil without an agent.
	AgentChanged <-chan struct{}
	// ActiveSince is when the agent began, or last came back. It is zero unless there is an active agent.
	ActiveSince time.Time
}

// View returns what the caller sees now. It waits for the store only to find an agent that is gone or unknown.
func (r *Registry) View(ctx context.Context, caller Caller) (View, error) {
	inner, a, err := r.agents.View(ctx, r.palette.Snapshot(), source.Caller(caller))
	if err != nil {
		return View{}, r.errorUnlessClosing(err)
	}
	view := View{Snapshot: publicSnapshot(inner), AgentChanged: a.Changed}
	if !a.Gone {
		view.ActiveSince = a.ActiveSince
	}
	return view, nil
}

// Listing is a list of callable tools that an agent's host has fetched for its model.
type Listing struct {
	From   *Snapshot // the view that it was taken from; required
	Server string    // if set, it has only this server's tools
	Search bool      // the agent looks tools up when it needs them, so it misses none
	Also   []string  // the names of tools that it has although they are not callable yet
}

// NoteListed records what the caller's agent has been given, from which [Agent.Missed] follows.
func (r *Registry) NoteListed(ctx context.Context, caller Caller, l Listing) error {
	if l.From == nil {
		return publicError(failure.New(errcode.BadRequest, "A Listing needs From, the snapshot that the tools were taken from."))
	}
	return r.errorUnlessClosing(r.agents.NoteListed(ctx, source.Caller(caller), l.From.inner, l.Server, l.Search, l.Also))
}

// Report is a call that an agent's host ran itself. Only Tool is required.
type Report struct {
	Key       string          `json:"key"` // a second report with the agent's same key records nothing
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"` // a JSON object
	Result    json.RawMessage `json:"result"`    // an MCP tool result; any value but an object is recorded as its text
	// Status is ok, tool_error, failed, cancelled or interrupted. By default it follows from Error and Result.
	Status     string    `json:"status"`
	Error      string    `json:"error"`
	StartedAt  time.Time `json:"started_at"` // default: DurationMS ago
	DurationMS float64   `json:"duration_ms"`
}

// ReportCall adds a call to the history of the caller's agent, and renews the agent's lease.
func (r *Registry) ReportCall(ctx context.Context, caller Caller, report Report) (*Record, error) {
	checked := history.Report(report)
	if err := checked.Check(r.opts.Limits.JSONDepth); err != nil {
		return nil, publicError(err)
	}
	name, kind, err := r.agents.ReportedTool(ctx, source.Caller(caller), report.Tool)
	if err != nil {
		return nil, r.errorUnlessClosing(err)
	}
	checked.Tool = name
	record, err := r.history.Report(ctx, source.Caller(caller), checked, kind)
	return (*Record)(record), r.errorUnlessClosing(err)
}

// AgentEvent is one step in an agent's timeline.
type AgentEvent struct {
	At time.Time `json:"at"`
	// Type is started, added or removed (tools became usable, or stopped being), listed (it fetched a list that
	// differs from its last), gone or back.
	Type   string   `json:"type"`
	Server string   `json:"server"` // of the added or removed tools, or ""
	Count  int      `json:"count"`  // of the tools
	Tools  []string `json:"tools"`  // the first 100
	// Code and Message say why the first of the removed tools was, as a [Reason] does.
	Code    string `json:"code,omitempty"`
	Message string `json:"message,omitempty"`
}

// Timeline returns when the tools of the caller's agent came and went, oldest first. A long one lacks its beginning.
func (r *Registry) Timeline(ctx context.Context, caller Caller) ([]AgentEvent, error) {
	events, err := r.agents.Timeline(ctx, source.Caller(caller))
	return convert(events, func(e agents.Event) AgentEvent { return AgentEvent(e) }), r.errorUnlessClosing(err)
}
