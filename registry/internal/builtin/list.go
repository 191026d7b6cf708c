package builtin

import (
	"context"
	"encoding/json"
	"io/fs"
)

func (h Host) listTool() Tool {
	return Tool{
		Name: "list_files", Desc: "List files and folders in the workspace",
		Instructions: "Lists a folder in name order, one entry a line, as paths that the other file tools accept. Folders end in `/`.\n\n" +
			"Set `recursive` to include subfolders, and `glob` to find files by name. " +
			"A recursive listing shows links, `.git` and `node_modules` but does not enter them; name one as `path` to look inside.",
		Category: "filesystem", Kind: "search", BlockTypes: []string{"list_files"},
		InputSchema: object(`
			"path": {"type": "string", "default": ".", "description": "The folder: relative to the workspace, or an absolute path inside it"},
			"recursive": {"type": "boolean", "default": false, "description": "Also list what is in subfolders"},` + globProperty),
		Annotations: json.RawMessage(readsOnly),
		Unavailable: needs(h.hasFiles),
		Run:         onPath(h, list),
	}
}

type listArguments struct {
	pathArgument
	Recursive bool   `json:"recursive"`
	Glob      string `json:"glob"`
}

func list(ctx context.Context, w *workspace, name string, args listArguments) (json.RawMessage, error) {
	s := &scan{workspace: w, glob: args.Glob, recursive: args.Recursive}
	text, err := s.run(ctx, name, "No files.", func(name string, info fs.FileInfo) error {
		if info.IsDir() {
			return s.add(name, "/")
		}
		return s.add(name, "")
	})
	return Text(text), err
}
