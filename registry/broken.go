package registry

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/registry/internal/mask"
	"github.com/toolrack/toolrack/registry/internal/schema"
	"github.com/toolrack/toolrack/registry/internal/store"
)

// recentCalls is how many of a tool's calls are tried against its new definition.
const recentCalls = 100

// countBroken fills in how many recent calls each change to one server's tools breaks.
func (r *Registry) countBroken(ctx context.Context, now *Snapshot, before []json.RawMessage, changes []store.Change) error {
	if len(before) == 0 || len(changes) == 0 {
		return nil
	}
	// One question for all, since most tools of a large server were never called.
	stats, err := r.store.Stats(ctx, store.Filter{})
	if err != nil {
		return err
	}
	called := map[string]bool{}
	for _, tool := range stats.Tools {
		called[tool.Name] = true
	}
	oldSchemas := map[string]json.RawMessage{}
	for _, raw := range before {
		oldSchemas[changes[0].Server+"."+text(raw, "name")] = member(raw, "inputSchema")
	}
	for i := range changes {
		change := &changes[i]
		if change.Type == "added" || !called[change.Tool] {
			continue
		}
		calls, _, err := r.store.Calls(ctx, store.Filter{Tool: change.Tool, Offset: -recentCalls, Limit: recentCalls})
		if err != nil {
			return err
		}
		if tool := now.byName[change.Tool]; tool != nil {
			was, _ := schema.Compile(oldSchemas[change.Tool]) // one that does not compile refuses nothing
			is, _ := tool.def.validator()
			calls = slices.DeleteFunc(calls, func(c store.Call) bool { return !refuses(is, c.Arguments.JSON) || refuses(was, c.Arguments.JSON) })
		}
		change.BrokenCalls = len(calls)
		change.Breaking = change.Breaking || len(calls) > 0
	}
	return nil
}

// refuses judges recorded arguments. What was cut or masked is not what the caller sent, so it proves nothing.
func refuses(validator *schema.Validator, arguments json.RawMessage) bool {
	if validator == nil || arguments == nil {
		return false
	}
	return slices.ContainsFunc(validator.Validate(arguments), func(problem schema.Problem) bool {
		return !strings.Contains(problem.Path+pointAt(arguments, problem.Path).Str, mask.Mark)
	})
}

// pointAt follows a JSON Pointer.
func pointAt(document json.RawMessage, pointer string) gjson.Result {
	value, unescape := gjson.ParseBytes(document), strings.NewReplacer("~1", "/", "~0", "~")
	for _, step := range strings.Split(pointer, "/")[1:] {
		value = value.Get(gjson.Escape(unescape.Replace(step)))
	}
	return value
}
