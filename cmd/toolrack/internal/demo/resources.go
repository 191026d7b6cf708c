package demo

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const notePrefix = "notebook://notes/"

func addNoteResources(server *mcp.Server, book *notebook) {
	server.AddResource(&mcp.Resource{
		URI: "notebook://index", Name: "index", Title: "Notebook index", MIMEType: "text/markdown",
		Description: "The title and address of every note.",
	}, func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		var index strings.Builder
		index.WriteString("# Notebook\n\n")
		for _, n := range book.search("") {
			fmt.Fprintf(&index, "- %s: `%s%d`\n", n.Title, notePrefix, n.ID)
		}
		return markdownResource(req.Params.URI, index.String()), nil
	})

	server.AddResourceTemplate(&mcp.ResourceTemplate{
		URITemplate: notePrefix + "{id}", Name: "note", Title: "One note", MIMEType: "text/markdown",
		Description: "A note as Markdown, by its id, such as 1.",
	}, func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		id, _ := strconv.Atoi(strings.TrimPrefix(req.Params.URI, notePrefix))
		n, err := book.get(id)
		if err != nil {
			return nil, mcp.ResourceNotFoundError(req.Params.URI)
		}
		return markdownResource(req.Params.URI, n.markdown()), nil
	})
}

func markdownResource(uri, content string) *mcp.ReadResourceResult {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: "text/markdown", Text: content}}}
}
