package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/api/internal/auth"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/mcpwire"
	"github.com/toolrack/toolrack/internal/private"
	"github.com/toolrack/toolrack/registry"
)

// bridgeTTL is short because the bridge always keeps a stream open, so one that has none has been killed.
const bridgeTTL = 20 * time.Second

// An agent is the agent that a client is. Only connected changes after the client's first request.
type agent struct {
	owner  registry.Caller // with the agent's id, once that is known
	spec   registry.AgentSpec
	client private.Client
	// named is set if ?agent= or the token names the agent. Otherwise the gateway makes one up, and the client
	// works without it for as long as it cannot be registered.
	named     bool
	connected atomic.Bool
}

// agentOf returns the agent that a request's URL, token or bridge names, or one that has no id yet.
func (g *Gateway) agentOf(r *http.Request, id auth.Identity) (*agent, error) {
	a := &agent{owner: id.Caller(), client: localClient(id)}
	if host, ok := mcpwire.DecodeHeaderValue(r.Header.Get(mcpwire.HeaderHost)); ok {
		a.spec.Host = host
	}
	var err error
	if name := cmp.Or(r.URL.Query().Get("agent"), id.Agent); name != "" {
		a.owner, err = g.private.AsAgent(r.Context(), a.owner, name, r.URL.Query().Get("caller"))
		a.named = true
	} else if process := r.Header.Get(mcpwire.HeaderProcess); process != "" {
		a.owner.Agent, a.spec.TTL = madeUpID("stdio", process, id.Profile), bridgeTTL
	}
	a.owner.AllCalls = !a.named
	return a, err
}

// localClient returns what is known of a client on this machine, or the zero value for any other.
func localClient(id auth.Identity) private.Client {
	return private.Client{Folder: id.Folder, Env: mcpwire.DecodeEnvironment(id.Environment)}
}

// madeUpID hashes what sets an agent apart, since that may be a secret, as a session's id is.
func madeUpID(prefix string, parts ...string) string {
	var text []byte
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return prefix + "-" + hex.EncodeToString(sum[:6])
}

// introduce completes the agent from the client's first request: initialize, or any modern one.
func (c *client) introduce(m mcpwire.Message) {
	a, info := c.agent, m.Params.Get("clientInfo")
	a.client.Capabilities, a.client.Legacy = json.RawMessage(bytes.Clone(m.Params.Get("capabilities"))), !c.modern()
	if c.modern() {
		info, a.client.Capabilities = m.Meta(mcp.MetaKeyClientInfo), json.RawMessage(m.Meta(mcp.MetaKeyClientCapabilities))
	}
	name := info.Get("name").Str()
	a.spec.Host, a.spec.Title = cmp.Or(a.spec.Host, name), titleOf(info)
	if a.named {
		return
	}
	if c.selection.server != "" {
		a.spec.Include = []string{c.selection.server + ".*"}
	}
	switch {
	case a.owner.Agent != "": // a bridge
	case c.modern():
		a.owner.Agent, a.client = madeUpID("mcp", name, c.selection.String()), private.Client{Several: true}
	default:
		a.owner.Agent = madeUpID("mcp", c.session.id)
	}
}

func titleOf(clientInfo jsontree.Raw) string {
	return strings.TrimSpace(cmp.Or(clientInfo.Get("title").Str(), clientInfo.Get("name").Str()) + " " + clientInfo.Get("version").Str())
}

// namesOthersAgent reports whether the client is an admin who has named another caller's agent.
func (c *client) namesOthersAgent() bool { return c.agent.owner.Name != c.account.name }

// caller is who the client is to the registry.
func (c *client) caller() registry.Caller {
	caller := c.agent.owner
	if !c.agent.connected.Load() && !caller.Confined && !c.namesOthersAgent() {
		caller.Agent = ""
	}
	return caller
}

// connect keeps the client's agent active until release is called.
func (c *client) connect(ctx context.Context) (release func(), err error) {
	a, reg := c.agent, c.gateway.registry
	// While the store is failing, registering would only make each request wait.
	if c.namesOthersAgent() || !a.named && !a.connected.Load() && reg.Snapshot().StoreError(a.owner) != "" {
		return func() {}, nil
	}
	release, err = c.gateway.private.ConnectClient(ctx, a.owner, a.spec, a.client)
	if a.named && err != nil {
		return nil, err
	}
	if a.connected.Store(err == nil); err != nil {
		c.gateway.opts.Logger.Warn("a client is served without being recorded as an agent", "error", err)
		return func() {}, nil
	}
	return release, nil
}

// noteListed records which tools the client has been given.
func (c *client) noteListed(ctx context.Context, lists *clientLists) {
	if !c.agent.connected.Load() {
		return
	}
	err := c.gateway.registry.NoteListed(ctx, c.caller(), registry.Listing{From: lists.view, Server: lists.server, Search: lists.search, Also: lists.remembered})
	if err != nil {
		c.gateway.opts.Logger.Warn("what an agent has listed is not recorded", "error", err)
	}
}

// end ends an agent that the gateway made up. A named one belongs to its host, and may have other connections.
func (a *agent) end(ctx context.Context, reg *registry.Registry) {
	if !a.named {
		_ = reg.EndAgent(ctx, a.owner) // if this fails, its lease lapses
	}
}
