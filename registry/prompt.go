package registry

import (
	"context"
	"encoding/json"

	"github.com/toolrack/toolrack/registry/internal/definition"
	"github.com/toolrack/toolrack/registry/internal/source"
)

// Prompt is a message template that a server offers.
type Prompt struct {
	Name        string           `json:"name"` // "server.prompt"
	Alias       string           `json:"alias"`
	Server      string           `json:"server"`
	Title       string           `json:"title,omitempty"`
	Description string           `json:"description"`
	Arguments   []PromptArgument `json:"arguments"`
	Definition  json.RawMessage  `json:"-"` // as the server sent it
}

// PromptArgument is a text that a prompt takes. Its title, if it has one, is in the prompt's Definition.
type PromptArgument struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Required    bool   `json:"required"`
}

// Prompts lists the servers' prompts. A profile has those of the servers that it includes whole,
// or names in [Profile.PromptsAndResources].
func (s *Snapshot) Prompts() []Prompt {
	return convert(s.inner.Prompts(), func(p definition.Prompt) Prompt {
		return Prompt{
			Name: p.Name, Alias: p.Alias, Server: p.Server, Title: p.Title, Description: p.Description, Definition: p.Sent,
			Arguments: convert(p.Arguments, func(a definition.PromptArgument) PromptArgument { return PromptArgument(a) }),
		}
	})
}

// GetPrompt fills in a prompt, given by name or alias, and returns the server's result as sent.
func (r *Registry) GetPrompt(ctx context.Context, caller Caller, name string, arguments map[string]string) (json.RawMessage, error) {
	result, err := r.calls.GetPrompt(r.questions.WithClientTimeout(ctx), source.Caller(caller), name, arguments)
	return result, r.errorUnlessClosing(err)
}

// Complete asks a server to complete an argument of a prompt or resource template.
// The params and the result are those of MCP's completion/complete, under the server's own names.
func (r *Registry) Complete(ctx context.Context, caller Caller, server string, params json.RawMessage) (json.RawMessage, error) {
	result, err := r.calls.Complete(ctx, source.Caller(caller), server, params)
	return result, r.errorUnlessClosing(err)
}
