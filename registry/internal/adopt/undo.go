package adopt

import (
	"bytes"
	"cmp"
	"os"
	"slices"

	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/registry/internal/config"
)

func (r *run) undo(path string) ([]Result, error) {
	record := r.journal.Files[realPath(path)]
	if record == nil { // two of a host's places are the same file
		return nil, nil
	}
	var before []byte
	var err error
	if exists(path) {
		if before, err = readPlainFile(path); err != nil {
			return nil, err
		}
	}
	// A file that nobody has changed since comes back from its backup, and so does one that has been emptied or deleted.
	text := before
	if backup, err := os.ReadFile(record.Backup); err == nil && (isBlank(before) || digest(before) == record.Written) {
		text = backup
	}
	draft, err := config.NewDraft(path, text)
	if err != nil {
		return nil, err
	}

	delete(r.journal.Files, realPath(path))
	for _, scope := range record.Scopes {
		r.own.removeProfile(scope.Profile)
	}
	var results []Result
	for _, scope := range record.Scopes {
		results = append(results, r.moveBack(path, scope, draft)...)
	}
	after, err := draft.Bytes()
	if _, ownErr := r.own.draft.Bytes(); cmp.Or(err, ownErr) != nil {
		return nil, cmp.Or(err, ownErr)
	} else if r.DryRun {
		return results, nil
	}
	if !bytes.Equal(before, after) {
		if err := replaceHostFile(path, before, after); err != nil {
			return nil, err
		}
	}
	if err := r.own.save(); err != nil {
		return nil, err
	}
	return results, r.journal.save()
}

// moveBack puts a scope's servers in the draft of its file again, and removes its bridge.
func (r *run) moveBack(path string, scope *scopeRecord, draft *config.Draft) (results []Result) {
	for _, m := range scope.Moved {
		result := Result{File: path, Server: m.Path[len(m.Path)-1], As: m.As}
		if entry, now := jsontree.Parse(m.Entry), draft.Get(m.Path...); now != nil && !jsontree.Equal(recordable(now), entry) {
			result.Outcome, result.Reason = "stays", "the host has another server of this name now; Toolrack keeps the earlier one as "+m.As
		} else {
			draft.Set(cmp.Or(now, entry), m.Path...)
			result.Outcome, result.Reason = "restored", r.own.removeServer(m.As)
		}
		results = append(results, result)
	}
	draft.RemoveBridge(scope.Profile, scope.Bridge[:len(scope.Bridge)-1]...)
	if scope.Allowed {
		setAllowed(draft, scope.Bridge[len(scope.Bridge)-1], false)
	}
	return results
}

// setAllowed adds a name to the host's list of the only servers to start, or removes it, and reports whether that
// changed the list. An empty list allows every server, and is left as it is.
func setAllowed(draft *config.Draft, name string, allowed bool) bool {
	list := draft.Get(config.AllowList...).As("")
	isName := func(item *jsontree.Node) bool { return item.Str() == name }
	if len(list.Elements()) == 0 || slices.ContainsFunc(list.Elements(), isName) == allowed {
		return false
	}
	if !list.DeleteFunc(isName) {
		list.Add(jsontree.NewString(name))
	}
	draft.Set(list, config.AllowList...)
	return true
}
