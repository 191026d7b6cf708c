package registry

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/registry/internal/provider"
	"github.com/toolrack/toolrack/registry/internal/upstream"
)

// Prompt is a message template that a server offers.
type Prompt struct {
	Name        string           `json:"name"` // "server.prompt"
	Alias       string           `json:"alias"`
	Server      string           `json:"server"`
	Description string           `json:"description"`
	Arguments   []PromptArgument `json:"arguments"`
	Definition  json.RawMessage  `json:"-"` // as the server sent it
}

// PromptArgument is a text that a prompt takes.
type PromptArgument struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Required    bool   `json:"required"`
}

func parsePrompt(server string, raw json.RawMessage) Prompt {
	name := text(raw, "name")
	prompt := Prompt{
		Name: server + "." + name, Alias: provider.Alias(server, name), Server: server,
		Description: text(raw, "description"), Arguments: []PromptArgument{}, Definition: raw,
	}
	for _, argument := range gjson.GetBytes(raw, "arguments").Array() {
		if name := argument.Get("name").Str; name != "" {
			prompt.Arguments = append(prompt.Arguments, PromptArgument{name, argument.Get("description").Str, argument.Get("required").Bool()})
		}
	}
	return prompt
}

// Prompts lists the servers' prompts. A profile has those of the servers that it includes whole.
func (s *Snapshot) Prompts() []Prompt {
	prompts := []Prompt{}
	for _, server := range s.servers {
		if server.whole {
			prompts = append(prompts, server.running.offer.prompts...)
		}
	}
	return prompts
}

// GetPrompt fills in a prompt, given by name or alias, and returns the server's result as sent.
func (r *Registry) GetPrompt(ctx context.Context, caller Caller, name string, arguments map[string]string) (json.RawMessage, error) {
	view, err := r.Snapshot().For(caller.Profile)
	if err != nil {
		return nil, err
	}
	for _, prompt := range view.Prompts() {
		if prompt.Name != name && prompt.Alias != name {
			continue
		}
		if err := prompt.check(arguments); err != nil {
			return nil, err
		}
		return r.ask(ctx, caller, prompt.Server, func(ctx context.Context, s *upstream.Supervisor) (json.RawMessage, error) {
			return s.GetPrompt(ctx, text(prompt.Definition, "name"), arguments)
		})
	}
	return nil, errorf(codeNotFound, "There is no prompt named %.200q.", name)
}

func (p Prompt) check(arguments map[string]string) error {
	var missing []Detail
	for _, argument := range p.Arguments {
		if _, given := arguments[argument.Name]; argument.Required && !given {
			pointer := "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(argument.Name)
			missing = append(missing, Detail{Path: pointer, Message: "is required"})
		}
	}
	if missing != nil {
		return invalidArguments(p.Name, missing)
	}
	return nil
}

// Complete asks a server to complete an argument of a prompt or resource template.
// The params and the result are those of MCP's completion/complete, under the server's own names.
func (r *Registry) Complete(ctx context.Context, caller Caller, server string, params json.RawMessage) (json.RawMessage, error) {
	return r.ask(ctx, caller, server, func(ctx context.Context, s *upstream.Supervisor) (json.RawMessage, error) {
		return s.Complete(ctx, params)
	})
}
