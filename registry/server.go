package registry

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/toolrack/toolrack/registry/internal/oauth"
	"github.com/toolrack/toolrack/registry/internal/upstream"
)

// Server is an MCP server at one moment.
type Server struct {
	Name string `json:"name"`
	// State is connecting, connected, sleeping, unresponsive, failed, needs_auth or disabled.
	State           string          `json:"state"`
	Transport       string          `json:"transport"`
	ProtocolVersion string          `json:"protocol_version"`
	Source          string          `json:"source"` // a config file's path, "api" or "program"
	Capabilities    Capabilities    `json:"capabilities"`
	Partial         bool            `json:"partial"` // its latest listing of tools failed or broke off, so some may be missing
	Tokens          int             `json:"tokens"`  // the estimated cost of all its tools
	Diagnosis       *Diagnosis      `json:"diagnosis"`
	Warnings        []string        `json:"warnings"`
	Definition      json.RawMessage `json:"definition"` // its config, masked
	Editable        bool            `json:"editable"`   // it is kept in the store
	Pinned          bool            `json:"pinned"`
	OAuth           bool            `json:"oauth"` // it can be signed in to
	Restarts        int             `json:"restarts"`

	running       server // a copy, as of the snapshot
	tools         []*Tool
	unavailable   string
	tried, listed bool
	whole         bool // its prompts and resources are visible
}

// Capabilities count what a server offers.
type Capabilities struct {
	Tools     int `json:"tools"`
	Resources int `json:"resources"`
	Prompts   int `json:"prompts"`
}

// Diagnosis says what is wrong with a server, and what to do next.
type Diagnosis struct {
	// Code is invalid_config, missing_variable, command_not_found, exited, timeout,
	// connection_refused, dns, tls, unauthorized, not_mcp or list_failed.
	Code    string `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

// LogEntry is a line of a server's output or protocol traffic, masked.
type LogEntry struct {
	Seq    int64     `json:"seq"`
	At     time.Time `json:"at"`
	Stream string    `json:"stream"` // stderr, stdout, sent, received or note
	Text   string    `json:"text"`
}

func newServer(running server, report upstream.Report, tools []*Tool) *Server {
	def := running.def
	s := &Server{
		Name:            def.Name,
		State:           report.State,
		Transport:       report.Transport,
		ProtocolVersion: report.ProtocolVersion,
		Source:          def.Source,
		Diagnosis:       (*Diagnosis)(report.Diagnosis),
		Warnings:        append(append([]string{}, def.Warnings...), report.Warnings...),
		Definition:      def.Definition,
		Editable:        def.Source == sourceAPI,
		Partial:         report.Partial,
		Pinned:          def.Pinned,
		OAuth:           oauth.CanSignIn(def),
		Restarts:        report.Restarts,
		running:         running,
		tools:           tools,
		unavailable:     unavailableReason(def.Name, report),
		tried:           report.Tried,
		listed:          report.Listed,
		whole:           true,
	}
	for _, t := range tools {
		if t.def.ranUnchecked.Load() {
			s.Warnings = append(s.Warnings, t.SchemaError().Error())
		}
	}
	s.count()
	return s
}

func (s *Server) count() {
	s.Tokens = totalTokens(s.tools)
	s.Capabilities = Capabilities{Tools: len(s.tools)}
	if catalog := s.running.offer.catalog; s.whole {
		s.Capabilities.Resources, s.Capabilities.Prompts = len(catalog.Resources), len(catalog.Prompts)
	}
}

func totalTokens(tools []*Tool) (total int) {
	for _, t := range tools {
		total += t.Tokens
	}
	return total
}

// Logs returns the server's recent log entries with a Seq above after, oldest first.
func (s *Server) Logs(after int64) []LogEntry {
	logs := []LogEntry{}
	for _, entry := range s.running.supervisor.Logs(after) {
		logs = append(logs, LogEntry(entry))
	}
	return logs
}

// Servers lists the MCP servers by name.
func (s *Snapshot) Servers() []*Server { return slices.Clone(s.servers) }

// Server finds a server by name, in which a dot stands for the _ that it became.
func (s *Snapshot) Server(name string) (*Server, error) {
	for _, server := range s.servers {
		if server.Name == listedName(name) {
			return server, nil
		}
	}
	return nil, errorf(codeNotFound, "There is no server named %.200q.", name)
}

func listedName(server string) string { return strings.ReplaceAll(server, ".", "_") }

// RefreshServer lists a server's tools again now, waking it if it sleeps. On return, Snapshot has the outcome.
func (r *Registry) RefreshServer(ctx context.Context, name string) error {
	return r.control(ctx, name, (*upstream.Supervisor).Refresh)
}

// RestartServer reconnects a server now, and waits for that try. On return, Snapshot has the outcome.
func (r *Registry) RestartServer(ctx context.Context, name string) error {
	return r.control(ctx, name, (*upstream.Supervisor).Restart)
}

func (r *Registry) control(ctx context.Context, name string, action func(*upstream.Supervisor, context.Context) error) error {
	server, err := r.Snapshot().Server(name)
	if err != nil {
		return err
	}
	err = action(server.running.supervisor, ctx)
	if !errors.Is(err, context.Canceled) {
		r.publish()
	}
	return r.failure(err)
}
