package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/toolrack/toolrack/registry/internal/config"
)

// Declared returns the tool that a config's tools entry describes.
func (h Host) Declared(def config.Tool) Tool {
	t := Tool{
		Name: def.Name, Desc: def.Desc, Instructions: cmp.Or(def.Instructions, def.Desc),
		Category: "terminal", BlockTypes: append([]string{}, def.BlockTypes...),
		InputSchema: def.InputSchema, Annotations: def.Annotations, OptIn: def.OptIn,
	}
	if len(t.InputSchema) == 0 {
		t.InputSchema = json.RawMessage(`{"type":"object"}`)
	}
	var checks []func() error
	for _, name := range def.Requires {
		checks = append(checks, h.has(program{name}))
	}
	if len(def.Command) > 0 {
		p, template := program{def.Command[0]}, newArgvTemplate(def.Command[1:], t.InputSchema)
		if !slices.Contains(def.Requires, p[0]) {
			checks = append(checks, h.has(p))
		}
		if h.Workspace != "" {
			checks = append(checks, h.hasWorkspace)
		}
		t.RunsCommands = true
		t.Run = handle(func(ctx context.Context, arguments map[string]json.RawMessage) (json.RawMessage, error) {
			args, err := template.fill(arguments)
			if err != nil {
				return nil, err
			}
			return h.run(ctx, command{program: p, args: args})
		})
	}
	t.Unavailable = needs(checks...)
	return t
}
