package demo

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func addSummaryPrompt(server *mcp.Server, book *notebook) {
	server.AddPrompt(&mcp.Prompt{
		Name: "summarize_notes", Title: "Summarize notes",
		Description: "Ask a model to summarize the notes on a topic.",
		Arguments: []*mcp.PromptArgument{
			{Name: "topic", Required: true, Description: "Words that the notes must hold, such as toolrack"},
			{Name: "length", Description: "How long the summary should be; three sentences by default"},
		},
	}, func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		topic, length := req.Params.Arguments["topic"], cmp.Or(req.Params.Arguments["length"], "three sentences")
		parts := []string{fmt.Sprintf("Summarize my notes about %q in %s, and list anything still to do.\n", topic, length)}
		for _, n := range book.search(topic) {
			parts = append(parts, n.markdown())
		}
		if len(parts) == 1 {
			parts = append(parts, "(No note mentions it.)")
		}
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{
			{Role: "user", Content: &mcp.TextContent{Text: strings.Join(parts, "\n")}},
		}}, nil
	})
}
