package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

func (e editor) saveTool() Tool {
	return e.tool(Tool{
		Name: "save", Desc: "Create or overwrite a file in the workspace",
		Instructions: "Writes `content` as the whole file, exactly as given, and creates missing folders. " +
			"What the file held before is lost, so use `patch` to change part of one and `append` to add to it.",
		InputSchema: object(fileProperty+`, "content": {"type": "string", "description": "The whole text of the file"}`, "path", "content"),
		Annotations: json.RawMessage(editsFiles),
		Run:         onPath(e.Host, e.save),
	})
}

func (e editor) appendTool() Tool {
	return e.tool(Tool{
		Name: "append", Desc: "Add text to the end of a file in the workspace",
		Instructions: "Adds `content` to the end of a file, creating the file and its folders if need be. " +
			"No line break is added, so end `content` with one to write whole lines.",
		InputSchema: object(fileProperty+`, "content": {"type": "string", "description": "The text to add"}`, "path", "content"),
		Annotations: json.RawMessage(addsToFiles),
		Run:         onPath(e.Host, e.append),
	})
}

func (e editor) patchTool() Tool {
	return e.tool(Tool{
		Name: "patch", Desc: "Replace exact text in a file in the workspace",
		Instructions: "Replaces `old_text` with `new_text` in an existing file. Read the file first and copy `old_text` exactly, white space included.\n\n" +
			"It must occur exactly once, so include enough of the lines around it, or set `replace_all`. Otherwise the call fails and the file is unchanged.",
		InputSchema: object(fileProperty+`,
			"old_text": {"type": "string", "minLength": 1, "description": "The text to replace"},
			"new_text": {"type": "string", "description": "What to put in its place; empty deletes it"},
			"replace_all": {"type": "boolean", "default": false, "description": "Replace every occurrence"}`,
			"path", "old_text", "new_text"),
		Annotations: json.RawMessage(editsFiles),
		Run:         onPath(e.Host, e.patch),
	})
}

// tool fills in what the editing tools have in common.
func (e editor) tool(t Tool) Tool {
	t.Category, t.Kind, t.BlockTypes = "edit", "action", []string{t.Name}
	t.OptIn, t.Unavailable = true, needs(e.hasFiles)
	return t
}

type contentArguments struct {
	pathArgument
	Content string `json:"content"`
}

func (e editor) save(ctx context.Context, w *workspace, name string, args contentArguments) (json.RawMessage, error) {
	err := e.rewrite(ctx, w, name, func(io.Reader) (string, error) { return args.Content, nil })
	return Text(fmt.Sprintf("Saved %d bytes to %s.", len(args.Content), args.Path)), err
}

func (e editor) append(ctx context.Context, w *workspace, name string, args contentArguments) (json.RawMessage, error) {
	err := e.rewrite(ctx, w, name, func(old io.Reader) (string, error) {
		if old == nil {
			return args.Content, nil
		}
		text, err := readAtMost(old, maxEditBytes)
		return string(text) + args.Content, err
	})
	return Text(fmt.Sprintf("Appended %d bytes to %s.", len(args.Content), args.Path)), err
}

type patchArguments struct {
	pathArgument
	OldText    string `json:"old_text"`
	NewText    string `json:"new_text"`
	ReplaceAll bool   `json:"replace_all"`
}

func (e editor) patch(ctx context.Context, w *workspace, name string, args patchArguments) (json.RawMessage, error) {
	count := 0
	err := e.rewrite(ctx, w, name, func(old io.Reader) (text string, err error) {
		if old == nil {
			return "", errors.New("no such file; use save to create it")
		}
		data, err := readAtMost(old, maxEditBytes)
		if err == nil {
			text, count, err = args.apply(string(data))
		}
		return text, err
	})
	return Text(fmt.Sprintf("Patched %s. Replacements: %d.", args.Path, count)), err
}

func (a patchArguments) apply(text string) (patched string, count int, err error) {
	old, replacement := a.OldText, a.NewText
	if crlf := strings.Count(text, "\r\n"); crlf > 0 && crlf == strings.Count(text, "\n") && !strings.Contains(old+replacement, "\r") {
		// Callers write \n whatever the file uses.
		old, replacement = strings.ReplaceAll(old, "\n", "\r\n"), strings.ReplaceAll(replacement, "\n", "\r\n")
	}
	count = strings.Count(text, old)
	switch {
	case old == "" || count == 0:
		return "", 0, errors.New("old_text was not found; read the file and copy the text exactly")
	case !a.ReplaceAll && strings.Contains(text[strings.Index(text, old)+1:], old):
		return "", 0, errors.New("old_text occurs more than once; include more of the text around it, or set replace_all")
	case int64(count)*int64(len(replacement)-len(old)) > maxEditBytes:
		return "", 0, tooLarge(maxEditBytes) // before it is built in memory
	}
	return strings.ReplaceAll(text, old, replacement), count, nil
}
