// Package auth turns bearer tokens into identities. It signs and verifies
// Toolrack's own tokens, and verifies those of one OpenID Connect issuer.
// It also says what an identity sees of a registry, and for how long.
package auth

import (
	"fmt"
	"time"

	"github.com/toolrack/toolrack/internal/private"
)

// Scope is what a caller may do. Each scope includes the ones before it, and
// the zero value allows nothing.
type Scope int

// The scopes, weakest first.
const (
	Read Scope = iota + 1
	Call
	Admin
)

func (s Scope) String() string {
	switch s {
	case Read:
		return "read"
	case Call:
		return "call"
	case Admin:
		return "admin"
	}
	return "none"
}

// ParseScope is the inverse of [Scope.String].
func ParseScope(name string) (Scope, error) {
	for scope := Read; scope <= Admin; scope++ {
		if name == scope.String() {
			return scope, nil
		}
	}
	return 0, fmt.Errorf("unknown scope %q: use read, call or admin", name)
}

// Identity is what a token says about its bearer.
type Identity struct {
	ID      string // identifies the token for revocation
	Name    string // who the caller is in the history
	Profile string // "" is every tool
	Scope   Scope
	Expires time.Time
	Folder  string // of a client on this machine that signs its own tokens, or ""
	// Environment is what a client with a Folder says of its variables, still encoded. It is not in the token.
	Environment string
	// FromIssuer marks a token of the OpenID Connect issuer. Only such a token has a Person.
	FromIssuer bool
	Person     private.Person
	Confinement
}

// A Confinement ties a token to one agent. It is the zero value for any other token.
type Confinement struct {
	Agent string `json:"agent,omitempty"`
	// AgentSince is when the agent became active, in microseconds. An agent that comes back does not get its tokens back.
	AgentSince int64  `json:"agent_since,omitempty"`
	Parent     string `json:"parent,omitempty"` // the ID of the token that asked for this one
}

// ConfinedTo returns an identity for one of this one's agents. It lasts for ttl at most, and no longer than this one.
func (id Identity) ConfinedTo(agent string, activeSince time.Time, scope Scope, ttl time.Duration) Identity {
	// A token's expiry is rounded down to a second, which must not make a short one expire at once.
	expires := time.Now().Add(min(ttl, time.Until(id.Expires))).Add(time.Second - 1).Truncate(time.Second)
	if expires.After(id.Expires) {
		expires = id.Expires
	}
	return Identity{
		Name: id.Name, Profile: id.Profile, Scope: min(scope, id.Scope), Expires: expires,
		Confinement: Confinement{Agent: agent, AgentSince: activeSince.UnixMicro(), Parent: id.ID},
	}
}

// withCappedScope lowers admin to call if the identity has a profile, because an admin could bypass the profile.
func (id Identity) withCappedScope() Identity {
	if id.Profile != "" {
		id.Scope = min(id.Scope, Call)
	}
	return id
}
