package registry

import (
	"crypto/sha256"
	"encoding/json"

	"github.com/toolrack/toolrack/registry/internal/provider"
	"github.com/toolrack/toolrack/registry/internal/schema"
)

// Tool is a built-in or MCP tool at one moment.
type Tool struct {
	Name              string      `json:"name"`         // "shell", or "server.tool"
	Desc              string      `json:"desc"`         // one line
	Instructions      string      `json:"instructions"` // the full text that the agent sees
	BlockTypes        []string    `json:"block_types"`  // the code-block tags that it handles
	IsMCP             bool        `json:"is_mcp"`
	IsAvailable       bool        `json:"is_available"`        // it could run now
	DisabledByDefault bool        `json:"disabled_by_default"` // it is opt-in
	Parameters        []Parameter `json:"parameters"`

	Enabled           bool   `json:"enabled"`  // its switch now
	Callable          bool   `json:"callable"` // available, enabled, and something that the registry can run
	Digest            string `json:"digest"`   // a short hash of the definition alone
	UnavailableReason string `json:"unavailable_reason,omitempty"`
	Stale             bool   `json:"stale"`          // remembered, and not confirmed by the server since
	Held              bool   `json:"held,omitempty"` // new or changed on a pinned server, and not yet approved
	Server            string `json:"server"`
	Title             string `json:"title"`
	Alias             string `json:"alias"`       // a name that model providers accept; it works wherever Name does
	Kind              string `json:"kind"`        // search, read or action: how to show results, never what to allow
	ReadOnly          *bool  `json:"read_only"`   // nil if the server gave no hints
	Destructive       *bool  `json:"destructive"` // nil if the server gave no hints
	Tokens            int    `json:"tokens"`      // the estimated cost in a model's context

	// These are as the server sent them, or nil.
	InputSchema  json.RawMessage `json:"-"`
	OutputSchema json.RawMessage `json:"-"`
	Annotations  json.RawMessage `json:"-"`
	// RunsCommands marks a built-in that gives its callers the power of a shell.
	RunsCommands bool `json:"-"`

	def     *definition
	state   toolState
	encoded json.RawMessage
	hash    [sha256.Size]byte // of all that can be said about the tool
}

// Parameter is a top-level property of a tool's input schema.
type Parameter struct {
	Name        string `json:"name"`
	Type        string `json:"type"` // such as "string", "string[]" or "string | null"
	Description string `json:"description"`
	Required    bool   `json:"required"`
}

// toolState is what can change while a definition does not.
type toolState struct {
	unavailable    string
	kind           string
	optIn, enabled bool
	switched       bool // an admin has set enabled, which profiles do not override
	stale, held    bool
}

func (d *definition) inState(state toolState) *Tool {
	t := d.base
	t.def, t.state = d, state
	t.IsAvailable, t.UnavailableReason = state.unavailable == "", state.unavailable
	t.DisabledByDefault, t.Enabled = state.optIn, state.enabled
	t.Stale, t.Held, t.Kind = state.stale, state.held, state.kind
	t.Callable = t.IsAvailable && t.Enabled && (t.IsMCP || d.builtin.Run != nil)
	t.encoded = encode(&t)

	hash := sha256.New()
	hash.Write(t.encoded)
	hash.Write(d.raw)
	hash.Sum(t.hash[:0])
	return &t
}

// JSON returns a snapshot's tool as the HTTP API lists it. It costs nothing, as it was encoded when the tool last changed.
func (t *Tool) JSON() json.RawMessage { return t.encoded }

// Form describes the input schema as a tree of form fields, in the shape of the HTTP API's "form".
func (t *Tool) Form() json.RawMessage { return schema.Form(t.InputSchema) }

// SchemaError says why the tool's arguments cannot be checked before a call, or is nil if they can.
func (t *Tool) SchemaError() error {
	_, err := t.def.validator()
	return err
}

// Format encodes a snapshot's tools as {"tools": [...]} for a model provider's API, under their aliases.
// The formats are openai, openai-responses, anthropic, gemini and mcp.
func Format(format string, tools []*Tool) (json.RawMessage, error) {
	definitions := make([]provider.Tool, len(tools))
	for i, t := range tools {
		definitions[i] = provider.Tool{Alias: t.Alias, Definition: t.def.raw}
	}
	body, err := provider.Encode(format, definitions)
	if err != nil {
		return nil, errorf(codeBadRequest, "%v", err)
	}
	return body, nil
}
