// Package chain keeps a Toolrack from becoming its own server, which would list its tools under ever longer names.
//
// Each registry has a random id. In the handshake, its gateway names that id and those of all the Toolracks that it is
// connected to, directly or not. A registry that finds its own id there refuses the server.
package chain

import (
	"crypto/rand"
	"slices"
	"sync"
)

// MetaKey is the member of a handshake result's _meta that lists the ids.
const MetaKey = "toolrack/chain"

// A Chain is one registry's id, and the ids behind each of its connections.
type Chain struct {
	id     string
	behind sync.Map // []string, by connection
}

// New returns a Chain with a new id.
func New() *Chain { return &Chain{id: rand.Text()} }

// Link notes the ids behind a connection. It reports false, and notes nothing, if they include the registry's own.
func (c *Chain) Link(connection any, ids []string) bool {
	if slices.Contains(ids, c.id) {
		return false
	}
	c.behind.Store(connection, ids)
	return true
}

// Unlink forgets a connection.
func (c *Chain) Unlink(connection any) { c.behind.Delete(connection) }

// IDs returns the registry's own id and all those behind it, in order.
func (c *Chain) IDs() []string {
	ids := []string{c.id}
	for _, behind := range c.behind.Range {
		ids = append(ids, behind.([]string)...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
