package gateway

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/internal/relay"
	"github.com/toolrack/toolrack/registry"
)

func listPrompts(prompts []registry.Prompt, sel selection) jsontree.Raw {
	entries := make([]jsontree.Raw, len(prompts))
	for i, prompt := range prompts {
		name := jsontree.Quote(sel.clientName(prompt.Name, prompt.Alias))
		entries[i] = repaired(jsontree.Raw(prompt.Definition)).Set("name", name).JSON()
	}
	return jsontree.List(entries...)
}

func (c *clientLists) prompt(name string) (*registry.Prompt, error) {
	resolved := c.registryName(name)
	for _, prompt := range c.prompts {
		if prompt.Name == resolved || prompt.Alias == resolved {
			return &prompt, nil
		}
	}
	return nil, reply.Errorf(errcode.NotFound, "There is no prompt named %.200q.", name)
}

func (r *request) getPrompt(ctx context.Context, c *clientLists) (jsontree.Fields, error) {
	var arguments map[string]string
	if err := r.decode(r.params.Get("arguments"), &arguments); err != nil {
		return nil, err
	}
	if err := r.mayCall(); err != nil {
		return nil, err
	}
	prompt, err := c.prompt(r.params.Get("name").Str())
	if err != nil {
		return nil, err
	}
	return r.relay(ctx, func(ctx context.Context, back callbacks) (json.RawMessage, error) {
		return r.gateway.registry.GetPrompt(relay.WithClient(ctx, back.Client), r.caller(), prompt.Name, arguments)
	})
}

// complete asks the server of a prompt or resource template to suggest values for an argument.
func (r *request) complete(ctx context.Context, c *clientLists) (jsontree.Fields, error) {
	var params mcp.CompleteParams
	if err := r.decode(r.params.JSON(), &params); err != nil {
		return nil, err
	}
	if err := r.mayCall(); err != nil {
		return nil, err
	}
	ref := params.Ref
	var server string
	switch {
	case ref == nil:
		return nil, reply.Errorf(errcode.BadRequest, `"ref" must name a prompt or a resource template.`)
	case ref.Type == "ref/prompt":
		prompt, err := c.prompt(ref.Name)
		if err != nil {
			return nil, err
		}
		server, ref.Name = prompt.Server, jsontree.Raw(prompt.Definition).Get("name").Str()
	default:
		var err error
		if server, err = c.serverOf(ref.URI); err != nil {
			return nil, err
		}
	}
	ctx = relay.WithClient(ctx, relay.Client{Meta: r.metaForServer()})
	result, err := r.gateway.registry.Complete(ctx, r.caller(), server, json.RawMessage(jsontree.MustMarshal(&params)))
	if err != nil && withCode(err).UpstreamCode == jsonrpc.CodeMethodNotFound {
		// The gateway declares completion for all its servers, and most of them have none.
		return jsontree.Fields{{Key: "completion", Value: jsontree.Raw(`{"values":[]}`)}}, nil
	}
	return r.upstreamResult(result, err)
}
