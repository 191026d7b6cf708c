package demo

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const idSchema = `{"type": "object", "required": ["id"], "additionalProperties": false, "properties": {
	"id": {"type": "integer", "minimum": 1, "description": "The note's id, such as 1"}}}`

type noteID struct {
	ID int `json:"id"`
}

type noteList struct {
	Notes []note `json:"notes"`
}

func addNoteTools(server *mcp.Server, book *notebook) {
	mcp.AddTool(server, &mcp.Tool{
		Name: "search_notes", Title: "Search notes",
		Description: "Search the notebook by keyword.\n\nFinds the notes whose title, body or tags hold every word of `query`, in any case.",
		Annotations: readsOnly(),
		InputSchema: schema(`{"type": "object", "required": ["query"], "additionalProperties": false, "properties": {
			"query": {"type": "string", "minLength": 1, "description": "Words to look for, such as coffee"},
			"limit": {"type": "integer", "minimum": 1, "maximum": 100, "default": 10, "description": "The most notes to return"}}}`),
	}, func(_ context.Context, _ *mcp.CallToolRequest, in struct {
		Query string `json:"query"`
		Limit int    `json:"limit"`
	}) (*mcp.CallToolResult, noteList, error) {
		found := book.search(in.Query)
		return nil, noteList{found[:min(in.Limit, len(found))]}, nil
	})

	mcp.AddTool(server, &mcp.Tool{
		Name: "list_notes", Title: "List notes",
		Description: "List every note in the notebook, oldest first.",
		Annotations: readsOnly(),
	}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, noteList, error) {
		return nil, noteList{book.search("")}, nil
	})

	mcp.AddTool(server, &mcp.Tool{
		Name: "get_note", Title: "Get a note",
		Description: "Read one note by its id.",
		Annotations: readsOnly(), InputSchema: schema(idSchema),
	}, func(_ context.Context, _ *mcp.CallToolRequest, in noteID) (*mcp.CallToolResult, note, error) {
		n, err := book.get(in.ID)
		return nil, n, err
	})

	mcp.AddTool(server, &mcp.Tool{
		Name: "create_note", Title: "Create a note",
		Description: "Add a note to the notebook.\n\nReturns the note with its new id. Notes are kept in memory, and last until the demo server stops.",
		Annotations: writes(false),
		InputSchema: schema(`{"type": "object", "required": ["title"], "additionalProperties": false, "properties": {
			"title": {"type": "string", "minLength": 1, "maxLength": 200, "description": "A short heading"},
			"body": {"type": "string", "maxLength": 10000, "description": "The text, in Markdown"},
			"tags": {"type": "array", "maxItems": 10, "items": {"type": "string", "maxLength": 50}, "description": "Labels to find it by"}}}`),
	}, func(_ context.Context, _ *mcp.CallToolRequest, in note) (*mcp.CallToolResult, note, error) {
		n, err := book.add(in)
		return nil, n, err
	})

	mcp.AddTool(server, &mcp.Tool{
		Name: "delete_note", Title: "Delete a note",
		Description: "Delete a note for good.\n\nThere is no undo, and its id is not used again.",
		Annotations: writes(true), InputSchema: schema(idSchema),
	}, func(_ context.Context, _ *mcp.CallToolRequest, in noteID) (*mcp.CallToolResult, any, error) {
		if err := book.remove(in.ID); err != nil {
			return nil, nil, err
		}
		return text(fmt.Sprintf("Deleted note %d.", in.ID)), nil, nil
	})
}
