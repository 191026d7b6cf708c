package calls

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/registry/internal/failure"
	"github.com/toolrack/toolrack/registry/internal/palette"
)

// manyValues is the size from which arguments are validated one call at a time.
// Validation takes about 130 bytes for each value, so a few such calls at once could use up the memory.
const manyValues = 100_000

// checkArguments validates arguments against a tool's schema, and returns them as a compact object.
// Only arguments that would be refused are repaired.
func (r *Runner) checkArguments(tool *palette.Tool, arguments json.RawMessage, repair bool) (json.RawMessage, error) {
	def := tool.Def
	if text := jsontree.Raw(bytes.TrimSpace(arguments)); repair && text.Kind() == jsontree.String && text.Valid() {
		arguments = json.RawMessage(text.Str()) // some providers give the arguments as JSON text
	}
	arguments, err := r.compactObject(def.Name, arguments)
	if err != nil || tool.Unchecked {
		return arguments, err
	}
	validator, err := def.Validator()
	if err != nil {
		if def.MarkUnchecked() {
			r.opts.Log.Warn("a tool is called unchecked", "error", err)
			r.opts.Palette.Invalidate() // its server has a new warning
		}
		return arguments, nil
	}
	if jsontree.TooMany(arguments, manyValues) {
		r.validatingLarge.Lock()
		defer r.validatingLarge.Unlock()
		if r.life.Err() != nil {
			return nil, failure.ShuttingDown()
		}
	}
	var details []failure.Detail
	for _, problem := range validator.Validate(arguments) {
		details = append(details, failure.Detail{Path: problem.Path, Message: problem.Message})
	}
	if details == nil {
		return arguments, nil
	}
	if repair {
		if repaired := validator.Repair(arguments); repaired != nil {
			return r.compactObject(def.Name, repaired) // it may nest deeper now
		}
	}
	return nil, failure.InvalidArguments(def.Name, details)
}

// compactObject checks what holds for the arguments of every tool, whatever its schema.
func (r *Runner) compactObject(tool string, arguments json.RawMessage) (json.RawMessage, error) {
	if jsontree.TooDeep(arguments, r.opts.MaxDepth) {
		return nil, failure.New(errcode.TooLarge, "The arguments nest deeper than the limit of %d levels.", r.opts.MaxDepth)
	}
	if arguments = bytes.TrimSpace(arguments); len(arguments) == 0 || string(arguments) == "null" {
		arguments = json.RawMessage(`{}`)
	}
	var compact bytes.Buffer
	if json.Compact(&compact, arguments) != nil || arguments[0] != '{' || !utf8.Valid(arguments) {
		return nil, failure.InvalidArguments(tool, []failure.Detail{{Message: "the arguments must be a JSON object, in UTF-8"}})
	}
	return compact.Bytes(), nil
}

func checkMeta(meta json.RawMessage) error {
	if len(meta) > 0 && (jsontree.Raw(meta).Kind() != jsontree.Object || !json.Valid(meta)) {
		return failure.New(errcode.BadRequest, "A call's _meta must be a JSON object.")
	}
	return nil
}
