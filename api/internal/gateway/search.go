package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"strings"

	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/registry"
)

const (
	searchInstructions = "This server has many more tools than it lists. " +
		"Find one with search_tools, read its schema with describe_tool, and run it with call_read_tool if it is read-only, or else with call_tool."

	searchModeTools = `[{
		"name":"search_tools",
		"description":"Find the tools that can do a task, best first. A match that is not callable says why.",
		"inputSchema":{"type":"object","properties":{
			"query":{"type":"string","description":"The task in a few words, or a part of a tool's name."},
			"limit":{"type":"integer","minimum":1,"maximum":100,"default":10,"description":"How many tools at most."}
			},"required":["query"]},
		"annotations":{"readOnlyHint":true,"openWorldHint":false}
	},{
		"name":"describe_tool",
		"description":"Get a tool's full description and the schema of its arguments.",
		"inputSchema":{"type":"object","properties":{
			"name":{"type":"string","description":"The tool, as search_tools named it."}
			},"required":["name"]},
		"annotations":{"readOnlyHint":true,"openWorldHint":false}
	},{
		"name":"call_tool",
		"description":"Run a tool that search_tools found, and get its result.",
		"inputSchema":` + callSchema + `
	},{
		"name":"call_read_tool",
		"description":"Run a tool that search_tools marks read_only, and get its result. It refuses any other tool.",
		"inputSchema":` + callSchema + `,
		"annotations":{"readOnlyHint":true}
	}]`

	callSchema = `{"type":"object","properties":{
			"name":{"type":"string","description":"The tool, as search_tools named it."},
			"arguments":{"type":"object","additionalProperties":true,"description":"The tool's arguments, as describe_tool gives their schema."}
			},"required":["name"]}`

	defaultMatches, maxMatches = 10, 100
)

// searchModeInput has the arguments of all four tools.
type searchModeInput struct {
	Query     string          `json:"query"`
	Limit     json.Number     `json:"limit"` // also reads "5" and 5.0
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

func (r *request) callInSearchMode(ctx context.Context, c *clientLists, name string, arguments jsontree.Raw) (jsontree.Fields, error) {
	if arguments.Kind() == jsontree.String {
		arguments = jsontree.Raw(arguments.Str()) // repaired, as for any other tool
	}
	var in searchModeInput
	wellFormed := len(arguments) == 0 || json.Unmarshal(arguments, &in) == nil
	switch name {
	case "search_tools":
		limit, _ := in.Limit.Float64() // 0 if it is absent, and infinite if it is out of range
		if !wellFormed || strings.TrimSpace(in.Query) == "" || limit < 0 || limit > maxMatches || limit != math.Trunc(limit) {
			return nil, reply.Errorf(errcode.InvalidArguments, `search_tools takes "query", a text, and optionally "limit", from 1 to %d.`, maxMatches)
		}
		query, ranking := r.gateway.registry.WithMeaning(ctx, c.view, registry.Query{Text: in.Query, Server: c.server})
		return textResult(string(c.searchTools(query, ranking, cmp.Or(int(limit), defaultMatches))), false), nil
	case "describe_tool", "call_tool", "call_read_tool":
		if !wellFormed || in.Name == "" {
			return nil, reply.Errorf(errcode.InvalidArguments, `%s needs "name", the name of a tool as search_tools gives it.`, name)
		}
		if name != "describe_tool" {
			r.readOnly = name == "call_read_tool"
			result, err := r.runTool(ctx, c, in.Name, in.Arguments)
			if reply.HasCode(err, errcode.NotFound) && withCode(err).Ran == errcode.RanNo { // here the name is the model's argument
				return nil, reply.Errorf(errcode.InvalidArguments, "%v", err)
			}
			return result, err
		}
		tool, err := r.gateway.registry.Tool(ctx, r.caller(), c.registryTool(in.Name))
		if err != nil {
			return nil, reply.Errorf(errcode.InvalidArguments, "%v", err)
		}
		if tool.Held {
			return nil, reply.Errorf(errcode.ToolUnavailable, "%s is unavailable. %s", tool.Name, tool.UnavailableReason)
		}
		return textResult(string(definitionOf(tool, c.selection)), false), nil
	default:
		return nil, reply.Errorf(errcode.NotFound, "There is no tool named %.200q here. Run it through call_tool.", name)
	}
}

// searchTools gives the built-in's matches under the client's names. It leaves the parameters to describe_tool.
func (c *clientLists) searchTools(query registry.Query, ranking registry.Ranking, limit int) jsontree.Raw {
	type match struct {
		Name              string `json:"name"`
		Desc              string `json:"desc"`
		Callable          bool   `json:"callable"`
		ReadOnly          bool   `json:"read_only,omitempty"`
		Reason            string `json:"reason,omitempty"`
		NeedsConfirmation bool   `json:"needs_confirmation,omitempty"`
	}
	found, total := c.view.Search(query, limit)
	matches := make([]match, len(found))
	for i, m := range found {
		if c.remembers(m.Name) {
			m.Callable, m.Reason = true, ""
		}
		tool, err := c.view.Tool(m.Name)
		readOnly := err == nil && tool.ReadOnly != nil && *tool.ReadOnly
		matches[i] = match{c.clientName(m.Name, m.Alias), m.Desc, m.Callable, readOnly, m.Reason, err == nil && tool.NeedsConfirmation}
	}
	return jsontree.MustMarshal(struct {
		Tools []match `json:"tools"`
		Total int     `json:"total"`
		registry.Ranking
	}{matches, total, ranking})
}
