package gateway

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/internal/chain"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/mcpwire"
)

// supportedVersions are the revisions that the gateway speaks, newest first.
var supportedVersions = mcp.SupportedProtocolVersions()

func capabilities() *mcp.ServerCapabilities {
	return &mcp.ServerCapabilities{
		Tools:       &mcp.ToolCapabilities{ListChanged: true},
		Prompts:     &mcp.PromptCapabilities{ListChanged: true},
		Resources:   &mcp.ResourceCapabilities{ListChanged: true, Subscribe: true},
		Completions: &mcp.CompletionCapabilities{},
		Logging:     &mcp.LoggingCapabilities{}, //nolint:staticcheck // the protocol has deprecated logging, but clients still ask
	}
}

// initialize begins a session, in the client's revision if that is a supported legacy one, and else in the newest of those.
func (r *request) initialize(ctx context.Context, c *clientLists) (jsontree.Fields, error) {
	var params mcp.InitializeParams
	if err := r.decode(r.params.JSON(), &params); err != nil {
		return nil, err
	}
	c, err := r.awaitUnknownServers(ctx, c)
	if err != nil {
		return nil, err
	}
	if !r.session.initialize(params.ProtocolVersion) {
		return nil, rpcErrorf(jsonrpc.CodeInvalidRequest, "The session is already initialized.")
	}
	r.session.questions.declare(r.params.Get("capabilities"))
	r.session.save(ctx, r.params.Get("capabilities"), c.digests)
	return jsontree.MustMarshal(&mcp.InitializeResult{
		Meta:            r.chainMeta(r.params.Get("clientInfo")),
		ProtocolVersion: negotiate(params.ProtocolVersion), ServerInfo: r.gateway.serverInfo,
		Capabilities: capabilities(), Instructions: c.instructions(),
	}).Fields(), nil
}

func negotiate(requested string) string {
	if slices.Contains(supportedVersions, requested) && !mcpwire.IsModern(requested) {
		return requested
	}
	return mcpwire.LastLegacyVersion
}

// discover tells a modern client what initialize tells a legacy one.
func (r *request) discover(ctx context.Context, c *clientLists) (jsontree.Fields, error) {
	c, err := r.awaitUnknownServers(ctx, c)
	if err != nil {
		return nil, err
	}
	return jsontree.MustMarshal(&mcp.DiscoverResult{
		Meta:              r.chainMeta(r.params.Get("_meta").Get(mcp.MetaKeyClientInfo)),
		SupportedVersions: supportedVersions, Capabilities: capabilities(), Instructions: c.instructions(),
	}).Fields(), nil
}

// chainMeta tells a client that is a Toolrack which ones it reaches here, so that it can refuse to be its own server.
func (r *request) chainMeta(clientInfo jsontree.Raw) mcp.Meta {
	if clientInfo.Get("name").Str() != r.gateway.serverInfo.Name {
		return nil
	}
	return mcp.Meta{chain.MetaKey: r.gateway.private.ChainIDs()}
}
