package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type checklist struct {
	Title string `json:"title"`
	Items []struct {
		Text     string `json:"text"`
		Priority string `json:"priority"`
		Done     bool   `json:"done"`
	} `json:"items"`
	Schedule *struct {
		Due    string `json:"due"`
		Repeat string `json:"repeat"`
	} `json:"schedule"`
}

func addChecklistTool(server *mcp.Server, book *notebook) {
	mcp.AddTool(server, &mcp.Tool{
		Name: "create_checklist", Title: "Create a checklist",
		Description: "Add a checklist to the notebook.\n\nEach item can have a priority, and the whole list a due date. It is saved as a Markdown note tagged `checklist`.",
		Annotations: writes(false),
		InputSchema: schema(`{"type": "object", "required": ["title", "items"], "additionalProperties": false, "properties": {
			"title": {"type": "string", "minLength": 1, "maxLength": 200, "description": "What the list is for, such as Weekend trip"},
			"items": {"type": "array", "minItems": 1, "maxItems": 50, "description": "The things to do, in order", "items": {
				"type": "object", "required": ["text"], "additionalProperties": false, "properties": {
					"text": {"type": "string", "minLength": 1, "maxLength": 200, "description": "One thing to do"},
					"priority": {"type": "string", "enum": ["low", "normal", "high"], "default": "normal", "description": "How much it matters"},
					"done": {"type": "boolean", "default": false, "description": "Whether it is ticked already"}}}},
			"schedule": {"type": "object", "required": ["due"], "additionalProperties": false, "description": "When it is due", "properties": {
				"due": {"type": "string", "format": "date", "description": "A date, as YYYY-MM-DD"},
				"repeat": {"type": "string", "enum": ["daily", "weekly", "monthly"], "description": "How often it comes round again"}}}}}`),
	}, func(_ context.Context, _ *mcp.CallToolRequest, in checklist) (*mcp.CallToolResult, note, error) {
		body, err := in.markdown()
		if err != nil {
			return nil, note{}, err
		}
		n, err := book.add(note{Title: in.Title, Body: body, Tags: []string{"checklist"}})
		return nil, n, err
	})
}

func (c checklist) markdown() (string, error) {
	var lines []string
	if c.Schedule != nil {
		due, err := time.Parse(time.DateOnly, c.Schedule.Due)
		if err != nil {
			return "", fmt.Errorf("the due date %q is not a date of the form YYYY-MM-DD", c.Schedule.Due)
		}
		line := "Due " + due.Format("Monday 2 January 2006")
		if c.Schedule.Repeat != "" {
			line += ", then " + c.Schedule.Repeat
		}
		lines = append(lines, line+".", "")
	}
	for _, item := range c.Items {
		line := "- [ ] " + item.Text
		if item.Done {
			line = "- [x] " + item.Text
		}
		if item.Priority == "low" || item.Priority == "high" {
			line += " (" + item.Priority + " priority)"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n"), nil
}
