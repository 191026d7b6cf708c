package agents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/registry/internal/definition"
	"github.com/toolrack/toolrack/registry/internal/failure"
	"github.com/toolrack/toolrack/registry/internal/mask"
	"github.com/toolrack/toolrack/registry/internal/palette"
	"github.com/toolrack/toolrack/registry/internal/schema"
	"github.com/toolrack/toolrack/registry/internal/store"
)

const (
	maxOwnTools, maxOwnToolBytes, maxOwnToolValues = 2000, 4 << 20, 500_000 // for one agent
	maxToolName, maxReasonBytes                    = 256, 2000
)

// ownTools is one list of the tools that a host runs itself.
type ownTools struct {
	palette.OwnTools
	past store.Blob // their states, for the timeline
}

// readOwnTools checks a host's list of tools, and returns it parsed and as a blob. Both are zero for an empty list.
func (d *Directory) readOwnTools(list json.RawMessage, secrets *mask.Masker) (*ownTools, store.Blob, error) {
	var compact bytes.Buffer
	switch {
	case len(list) == 0:
		return nil, store.Blob{}, nil
	case jsontree.TooDeep(list, d.opts.MaxDepth):
		return nil, store.Blob{}, failure.New(errcode.TooLarge, "tools nests deeper than the limit of %d levels.", d.opts.MaxDepth)
	case json.Compact(&compact, list) != nil || !utf8.Valid(list):
		return nil, store.Blob{}, failure.New(errcode.BadRequest, "tools must be JSON, in UTF-8.")
	case compact.String() == "null" || compact.String() == "[]":
		return nil, store.Blob{}, nil
	case compact.Len() > maxOwnToolBytes || jsontree.TooMany(list, maxOwnToolValues):
		return nil, store.Blob{}, failure.New(errcode.TooLarge, "tools is over the limit of %d MiB or %d values.", maxOwnToolBytes>>20, maxOwnToolValues)
	}
	blob := store.NewBlob(secrets.JSON(compact.Bytes()))
	own, err := d.ownTools.Get(blob.Digest, func() (*ownTools, error) { return parseOwnTools(blob.Body) })
	return own, blob, err
}

func parseOwnTools(list []byte) (*ownTools, error) {
	if jsontree.Raw(list).Kind() != jsontree.Array {
		return nil, failure.New(errcode.BadRequest, `tools must be a list, such as [{"name": "shell"}].`)
	}
	entries := jsontree.Raw(list).Elements()
	if len(entries) > maxOwnTools {
		return nil, failure.New(errcode.TooLarge, "tools has %d tools, and the limit for one agent is %d.", len(entries), maxOwnTools)
	}
	own, taken := &ownTools{OwnTools: palette.OwnTools{Bytes: len(list)}}, map[string]int{}
	for i, entry := range entries {
		tool, problem := parseOwnTool(entry)
		if problem == nil {
			for _, name := range []string{tool.Def.Name, tool.Def.Alias} {
				if other, twice := taken[name]; twice && other != i {
					problem = &fieldError{"name", fmt.Sprintf("is also the name or alias of tools[%d]", other)}
				}
				taken[name] = i
			}
		}
		if problem != nil {
			return nil, problem.in(i, entry.Get("name").Str())
		}
		own.Tools = append(own.Tools, tool)
	}
	own.past = store.NewBlob(jsontree.MustMarshal(palette.PastTools(own.Tools)))
	return own, nil
}

// A fieldError is what is wrong with one field of an own tool, or with the whole of it if field is "".
type fieldError struct{ field, problem string }

func (e *fieldError) in(index int, name string) error {
	tool := fmt.Sprintf("tools[%d]", index)
	if name != "" {
		tool += fmt.Sprintf(" (%.100q)", name)
	}
	err := failure.New(errcode.BadRequest, "In %s, %s %s.", tool, cmp.Or(e.field, "the entry"), e.problem)
	path := strings.TrimSuffix(fmt.Sprintf("/tools/%d/%s", index, strings.ReplaceAll(e.field, ".", "/")), "/")
	err.Details = []failure.Detail{{Path: path, Message: e.problem}}
	return err
}

// ownTool is an entry of a host's list. Fields that it lacks are ignored, so that any list of tools can be sent back.
type ownTool struct {
	Name              string             `json:"name"`
	Title             string             `json:"title"`
	Desc              string             `json:"desc"`
	Instructions      string             `json:"instructions"`
	BlockTypes        []string           `json:"block_types"`
	Kind              string             `json:"kind"`
	IsMCP             bool               `json:"is_mcp"`
	IsAvailable       *bool              `json:"is_available"`
	UnavailableReason string             `json:"unavailable_reason"`
	DisabledByDefault bool               `json:"disabled_by_default"`
	Enabled           *bool              `json:"enabled"`
	ReadOnly          *bool              `json:"read_only"`
	Destructive       *bool              `json:"destructive"`
	Parameters        []schema.Parameter `json:"parameters"`
	InputSchema       json.RawMessage    `json:"input_schema"`
	OutputSchema      json.RawMessage    `json:"output_schema"`
	Annotations       json.RawMessage    `json:"annotations"`

	// MCP's names for Instructions and InputSchema. Ignoring them would give a model a tool with no text or arguments.
	Description    string          `json:"description"`
	MCPInputSchema json.RawMessage `json:"inputSchema"`
}

func parseOwnTool(entry jsontree.Raw) (*palette.Tool, *fieldError) {
	var t ownTool
	if entry.Kind() != jsontree.Object {
		return nil, &fieldError{"", "must be an object with a name"}
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(entry, &t)); ok {
		return nil, &fieldError{wrong.Field, "cannot be a JSON " + wrong.Value}
	}
	if t.Instructions = cmp.Or(t.Instructions, t.Description); t.InputSchema == nil {
		t.InputSchema = t.MCPInputSchema
	}
	if problem := t.check(); problem != nil {
		return nil, problem
	}
	def := t.definition(entry)
	state := palette.State{Own: true, RunsInHost: true, Kind: def.Kind, OptIn: t.DisabledByDefault, Enabled: *cmp.Or(t.Enabled, new(!t.DisabledByDefault))}
	if !*cmp.Or(t.IsAvailable, new(t.UnavailableReason == "")) {
		reason := cmp.Or(strings.TrimSpace(t.UnavailableReason), "Its host says so, and gives no reason.")
		state.Unavailable = strings.ToValidUTF8(reason[:min(len(reason), maxReasonBytes)], "")
	}
	return palette.NewTool(def, state), nil
}

// check also treats null as absent.
func (t *ownTool) check() *fieldError {
	if problem := checkToolName(t.Name); problem != "" {
		return &fieldError{"name", problem}
	}
	if !slices.Contains([]string{"", "search", "read", "action"}, t.Kind) {
		return &fieldError{"kind", "must be search, read or action"}
	}
	for i, value := range []*json.RawMessage{&t.InputSchema, &t.OutputSchema, &t.Annotations} {
		if kind := jsontree.Raw(*value).Kind(); kind == jsontree.Null {
			*value = nil
		} else if kind != jsontree.Object && kind != jsontree.Absent {
			return &fieldError{[]string{"input_schema", "output_schema", "annotations"}[i], "must be an object"}
		}
	}
	named := map[string]bool{"": true}
	for i, p := range t.Parameters {
		if named[p.Name] {
			return &fieldError{fmt.Sprintf("parameters.%d.name", i), "is required, and must differ from the other parameters' names"}
		}
		named[p.Name], t.Parameters[i].Type = true, cmp.Or(p.Type, "any")
	}
	return nil
}

// checkToolName says what is wrong with the name of a host's tool, or returns "".
func checkToolName(name string) string {
	switch {
	case strings.TrimSpace(name) == "":
		return "is required"
	case len(name) > maxToolName || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Sprintf("must have at most %d bytes, and no control character", maxToolName)
	}
	return ""
}

func (t *ownTool) definition(entry jsontree.Raw) *definition.Tool {
	if t.InputSchema == nil {
		t.InputSchema = definition.SchemaOf(t.Parameters)
	}
	if t.Annotations == nil && cmp.Or(t.ReadOnly, t.Destructive) != nil {
		t.Annotations = json.RawMessage(jsontree.MustMarshal(struct {
			ReadOnly    *bool `json:"readOnlyHint,omitempty"`
			Destructive *bool `json:"destructiveHint,omitempty"`
		}{t.ReadOnly, t.Destructive}))
	}
	sent := jsontree.MustMarshal(struct {
		Name         string          `json:"name"`
		Title        string          `json:"title,omitempty"`
		Description  string          `json:"description,omitempty"`
		InputSchema  json.RawMessage `json:"inputSchema"`
		OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
		Annotations  json.RawMessage `json:"annotations,omitempty"`
	}{t.Name, t.Title, definition.Description(t.Desc, t.Instructions), t.InputSchema, t.OutputSchema, t.Annotations})
	listing := definition.Listing{Desc: cmp.Or(t.Desc, t.Instructions), Instructions: t.Instructions, BlockTypes: t.BlockTypes, Kind: t.Kind, IsMCP: t.IsMCP}
	return definition.ParseOwn(json.RawMessage(sent), listing, t.Parameters, entry)
}
