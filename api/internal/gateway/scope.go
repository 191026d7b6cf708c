package gateway

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/toolrack/toolrack/api/internal/auth"
	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/mcpwire"
	"github.com/toolrack/toolrack/registry"
)

// mayCall refuses a request that may only list. Its own token counts, which may be stronger than its session's first.
func (r *request) mayCall() error {
	if scope := r.exchange.identity.Scope; scope < auth.Call {
		return needsCallScope(scope)
	}
	if r.namesOthersAgent() {
		return reply.OthersAgent(r.agent.owner)
	}
	return nil
}

func needsCallScope(has auth.Scope) error {
	return reply.Errorf(errcode.Forbidden, "This needs a token with the call scope, and this one has %s.", has)
}

// challengeScope refuses a whole POST with 403 if an issuer's token is too weak for it, so that the client asks for
// another. No client can do that for one of Toolrack's own tokens, so those get mayCall's JSON-RPC error.
func (c *client) challengeScope(w http.ResponseWriter, r *http.Request, id auth.Identity, p *post) error {
	if !id.FromIssuer || id.Scope >= auth.Call || !slices.ContainsFunc(p.messages, c.reachesServer) {
		return nil
	}
	for _, m := range p.messages {
		if m.Method == mcpwire.MethodCallTool && c.reachesServer(m) {
			tool := m.Params.Get("name").Str()
			if c.selection.search {
				tool = cmp.Or(m.Params.Get("arguments").Get("name").Str(), tool)
			}
			c.gateway.registry.RecordAudit(r.Context(), registry.AuditEntry{Action: "tool.call", Target: tool, Outcome: errcode.Forbidden})
		}
	}
	c.gateway.opts.AskForScope(w, r, auth.Call)
	return needsCallScope(id.Scope)
}

// reachesServer reports whether a message asks for more than the registry's own lists.
func (c *client) reachesServer(m mcpwire.Message) bool {
	switch m.Method {
	case mcpwire.MethodCallTool:
		name := m.Params.Get("name").Str()
		return !c.selection.search || name == "call_tool" || name == "call_read_tool"
	case mcpwire.MethodListen:
		return len(m.Params.Get("notifications").Get("resourceSubscriptions").Elements()) > 0
	case mcpwire.MethodGetPrompt, mcpwire.MethodReadResource, mcpwire.MethodComplete, mcpwire.MethodSubscribe:
		return true
	}
	return false
}
