// Package private is how api and cmd reach what the public packages do not export.
//
// Those packages import this one, so it cannot name their types. Each sets its functions here when it is initialized.
package private

import (
	"context"
	"encoding/json"
	"time"
)

// Package registry sets these.
var (
	// Of returns the private side of a *registry.Registry.
	Of func(registry any) Registry
	// Adopt moves a host's MCP servers into Toolrack's own config file, and leaves the host one entry that offers the
	// same tools. It is safe to repeat and to interrupt. With an error, it returns the servers of the files that it finished.
	Adopt func(AdoptOptions) ([]Adoption, error)
)

// SignWithFolder signs an api.Token for an MCP client that runs in a folder on this machine. The client's per-agent
// servers start there, and it may give them any roots and variables, so the token is as powerful as a shell.
// Package api sets it.
var SignWithFolder func(token any, folder string, secret []byte) (string, error)

// Registry has the methods that only api needs. Their errors are those of the public methods.
type Registry interface {
	// Sessions returns the store, as the gateway uses it.
	Sessions() SessionStore
	// ChainIDs returns the ids of this Toolrack and of all those behind it. See package chain.
	ChainIDs() []string
	// ConnectClient is ConnectAgent for an agent that is an MCP client.
	ConnectClient(ctx context.Context, caller Caller, spec AgentSpec, client Client) (release func(), err error)
	// AsAgent returns the Caller with which to look at an agent's palette and calls. owner says whose agent is meant.
	// If it is "", that is the caller's own, or for an admin who has none with this id, the only one there is.
	// The result has the owner's name, so do not call tools with it unless that is the caller's name too.
	AsAgent(ctx context.Context, caller Caller, id, owner string) (Caller, error)
	// RelistServer is RefreshServer for a caller who is not an admin. It fails if the server is not connected, and never starts it.
	RelistServer(ctx context.Context, name string) error
	// EachChange passes each registry.Change that Changes would return to yield, until that returns false.
	// Only a few are in memory at a time.
	EachChange(ctx context.Context, caller Caller, q ChangeQuery, yield func(change any) bool) error
	// Person returns who is behind a caller's name, or the zero value if that is not known.
	Person(ctx context.Context, caller string) (Person, error)
	// UpdatePerson stores who is behind a caller's name. An empty field leaves the stored one as it is.
	UpdatePerson(ctx context.Context, caller string, newer Person) error
}

// These are aliases of unnamed structs, so registry's types of the same names are assignable to and from them.
type (
	// Caller stands for registry.Caller.
	Caller = struct {
		Name, Profile      string
		Admin              bool
		Agent              string
		Confined, AllCalls bool
	}
	// AgentSpec stands for registry.AgentSpec.
	AgentSpec = struct {
		Host, Title      string
		Tools            json.RawMessage
		Include, Exclude []string
		TTL              time.Duration
	}
	// ChangeQuery stands for registry.ChangeQuery.
	ChangeQuery = struct {
		Tool, Server string
		Since        time.Time
		MaxResults   int
	}
)

// Client is the MCP client behind an agent. A per-agent server is told of it.
type Client struct {
	Capabilities json.RawMessage // as the client declared them
	// Folder, if set, is where the client's servers start, and lets it give them any roots. See [SignWithFolder].
	Folder string
	// Env, if set, holds the variables of a client with a Folder, as NAME=value. While it is connected, the per-agent
	// servers in config files get them instead of this process's. They are not stored.
	Env []string
	// Several means that the agent stands for several conversations, so that it uses its caller's connections.
	Several bool
	// Legacy means that the client speaks a revision before 2026-07-28, so that its servers are offered such a one first.
	Legacy bool
}
