// Package adopt moves a host's servers into Toolrack's own config file, and back.
//
// Files are replaced whole, in an order that never leaves a server in neither place: the journal, Toolrack's file, and
// last the host's. Undoing goes the other way. A run that is interrupted is completed by the next.
package adopt

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/toolrack/toolrack/internal/private"
	"github.com/toolrack/toolrack/registry/internal/config"
)

// Options say what to move.
type Options = private.AdoptOptions

// A Result is what became of one server.
type Result = private.Adoption

type run struct {
	Options
	journal *journal
	own     *ownConfig
}

// Run adopts the target, or undoes that. With an error it returns the results of the files that it has finished.
func Run(opts Options) ([]Result, error) {
	paths, isHost, err := filesOf(opts.Target)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(paths[0]); err != nil && !isHost && !opts.Undo {
		return nil, fmt.Errorf("%q is neither a file nor one of the hosts %s", opts.Target, strings.Join(config.HostIDs(), ", "))
	}
	if !opts.DryRun {
		if err := os.MkdirAll(opts.StateDir, 0o700); err != nil {
			return nil, err
		}
		lock := flock.New(filepath.Join(opts.StateDir, "adopt.lock"))
		if err := lock.Lock(); err != nil {
			return nil, err
		}
		defer lock.Close()
	}
	r := &run{Options: opts}
	if r.journal, err = readJournal(opts.StateDir); err != nil {
		return nil, err
	}
	if r.own, err = readOwnConfig(r.journal); err != nil {
		return nil, err
	}
	step, found := r.adopt, exists
	if opts.Undo {
		step, found = r.undo, func(path string) bool { return r.journal.Files[realPath(path)] != nil }
	}
	wanted := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !found(path) })
	if len(wanted) == 0 && !opts.Undo {
		return nil, fmt.Errorf("%s has no config file in its usual places (%s): name the file instead", opts.Target, strings.Join(paths, ", "))
	}
	var results []Result
	for _, path := range wanted {
		more, err := step(path)
		if err != nil {
			return results, err
		}
		results = append(results, more...)
	}
	return results, nil
}

func filesOf(target string) (paths []string, isHost bool, err error) {
	if paths := config.FilesOfHost(target); len(paths) > 0 {
		return paths, true, nil
	}
	path, err := filepath.Abs(target)
	return []string{path}, false, err
}

func (r *run) adopt(path string) ([]Result, error) {
	if realPath(path) == realPath(r.own.path) {
		return nil, fmt.Errorf("%s is Toolrack's own config", path)
	}
	before, err := readPlainFile(path)
	if err != nil || isBlank(before) {
		return nil, err
	}
	scopes, err := config.Scopes(path, before)
	if err != nil {
		return nil, err
	}
	draft, err := config.NewDraft(path, before)
	if err != nil {
		return nil, err
	}
	record := cmp.Or(r.journal.Files[realPath(path)], &fileRecord{})
	r.journal.Files[realPath(path)] = record
	wasAdopted := slices.ContainsFunc(record.Scopes, func(s *scopeRecord) bool {
		return draft.Get(s.Bridge...) != nil || slices.ContainsFunc(s.Moved, func(m movedServer) bool { return draft.Get(m.Path...) == nil })
	})
	var results []Result
	for _, scope := range scopes {
		results = append(results, r.move(path, scope, draft, record)...)
	}
	if len(record.Scopes) == 0 {
		delete(r.journal.Files, realPath(path))
	}
	after, err := draft.Bytes()
	if err = cmp.Or(err, r.own.check()); err != nil || r.DryRun || bytes.Equal(before, after) {
		return results, err
	}

	if err := checkWritable(path); err != nil {
		return nil, err
	}
	if record.Backup, err = backUp(r.StateDir, path, before); err != nil {
		return nil, err
	}
	if record.Written = digest(after); wasAdopted {
		record.Written = ""
	}
	for i := range results {
		results[i].Backup = record.Backup
	}
	if err := r.journal.save(); err != nil {
		return nil, err
	}
	if err := r.own.save(); err != nil {
		return nil, err
	}
	return results, replaceHostFile(path, before, after)
}

// move takes a scope's servers out of the draft of its file, and leaves a bridge in their place.
func (r *run) move(path string, scope config.Scope, draft *config.Draft, file *fileRecord) (results []Result) {
	record := file.scope(scope.Prefix)
	isNew := record == nil
	if isNew {
		record = &scopeRecord{Prefix: scope.Prefix, Host: scope.Host, Project: scope.Project, Profile: r.profileName(path, scope)}
	}
	stays := func(c config.Candidate, reason string) {
		results = append(results, Result{File: path, Server: c.Name, Outcome: "stays", Reason: reason})
	}
	var moving []config.Candidate
	var bridgeAt []string
	for _, c := range scope.Candidates {
		switch {
		case c.IsBridge && !isNew && c.Profile == record.Profile:
			bridgeAt = c.Path
		case c.IsBridge:
			stays(c, "it is Toolrack itself")
		case c.Stays != "":
			stays(c, c.Stays)
		default:
			moving = append(moving, c)
		}
	}
	if len(moving) == 0 {
		return results
	}

	bridge := config.Bridge{Env: r.Env, Command: slices.Clone(r.Command)}
	if scope.Host != "" {
		bridge.Command = append(bridge.Command, "--host", scope.Host)
	}
	bridge.Command = append(bridge.Command, "--profile", record.Profile)
	if bridgeAt == nil {
		bridge.Name = r.bridgeName(scope, record)
		bridge.Command = append(bridge.Command, "--max-name-length", strconv.Itoa(scope.MaxNameLength(bridge.Name)))
		if scope.Blocks(bridge, moving) {
			for _, c := range moving {
				stays(c, fmt.Sprintf("the host's rules would keep the tools of a server named %q off", bridge.Name))
			}
			return results
		}
		bridgeAt = append(slices.Clone(moving[0].Path[:len(moving[0].Path)-1]), bridge.Name)
		draft.Set(scope.Entry(bridge, moving), bridgeAt...)
		if scope.Prefix == nil {
			record.Allowed = setAllowed(draft, bridge.Name, true) || record.Allowed
		}
	} else {
		draft.ExtendBridge(scope.Entry(bridge, moving), bridgeAt...)
	}
	if record.Bridge = bridgeAt; isNew {
		file.Scopes = append(file.Scopes, record)
	}

	record.Moved = slices.DeleteFunc(record.Moved, func(m movedServer) bool {
		return slices.ContainsFunc(moving, func(c config.Candidate) bool { return slices.Equal(c.Path, m.Path) })
	})
	for _, c := range moving {
		name, merged := r.own.add(c, record)
		record.Moved = append(record.Moved, movedServer{Path: c.Path, Entry: recordable(draft.Get(c.Path...)).Append(nil), As: name})
		draft.Remove(c.Path...)
		result := Result{File: path, Server: c.Name, Outcome: "moved", As: name, Profile: record.Profile}
		if merged {
			result.Outcome = "merged"
		}
		results = append(results, result)
	}
	return results
}

func (r *run) profileName(path string, scope config.Scope) string {
	name := cmp.Or(scope.Host, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	if scope.Project != "" {
		name += "-" + filepath.Base(scope.Project)
	}
	return freeName(cmp.Or(strings.Trim(notInName.ReplaceAllString(name, "-"), "-"), "host"), func(name string) bool {
		return r.own.draft.Get("profiles", name) != nil || r.journal.hasScope(func(s *scopeRecord) bool { return s.Profile == name })
	})
}

// bridgeName returns a name that hides no other entry when the host puts its files together.
func (r *run) bridgeName(scope config.Scope, record *scopeRecord) string {
	name := "toolrack"
	if scope.Layered {
		name = "toolrack-project"
	}
	return freeName(name, func(name string) bool {
		return slices.ContainsFunc(scope.Candidates, func(c config.Candidate) bool { return c.Name == name }) ||
			r.journal.hasScope(func(s *scopeRecord) bool {
				return s != record && s.Host == scope.Host && s.Host != "" && s.Project == scope.Project && s.Bridge[len(s.Bridge)-1] == name
			})
	})
}

// freeName adds a number to a name if it is taken.
func freeName(name string, taken func(string) bool) string {
	free := name
	for n := 2; taken(free); n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	return free
}
