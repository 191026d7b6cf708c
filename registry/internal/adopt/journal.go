package adopt

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/toolrack/toolrack/internal/jsontree"
)

// A journal is what undoing needs to know. It is a file in the state folder, and holds secrets.
type journal struct {
	path string

	Files map[string]*fileRecord `json:"files"` // by path, with no symbolic link in it
	// These are the entries of Toolrack's own file as adopt wrote them, by which it tells that they have been edited.
	Servers  map[string]json.RawMessage `json:"servers"`
	Profiles map[string]json.RawMessage `json:"profiles"`
}

type fileRecord struct {
	Backup  string         `json:"backup"`
	Written string         `json:"written"` // the digest of the file as adopt left it; "" if the backup is of a file that was already adopted
	Scopes  []*scopeRecord `json:"scopes"`
}

type scopeRecord struct {
	Prefix  []string      `json:"prefix,omitempty"`
	Host    string        `json:"host,omitempty"`
	Project string        `json:"project,omitempty"`
	Profile string        `json:"profile"`
	Bridge  []string      `json:"bridge"`            // its path in the host's file
	Allowed bool          `json:"allowed,omitempty"` // the bridge was added to the host's allow list
	Moved   []movedServer `json:"moved"`
}

type movedServer struct {
	Path  []string        `json:"path"`
	Entry json.RawMessage `json:"entry"` // as the host had it
	As    string          `json:"as"`    // its name in Toolrack's file
}

// recordable returns a copy of an entry that JSON can hold with the same meaning. Arguments and variables are text,
// so YAML's 0123 must not come back as the number 83, nor a bare ~ as null.
func recordable(entry *jsontree.Node) *jsontree.Node {
	entry = entry.As("")
	for _, key := range []string{"args", "command", "env", "envs", "environment", "headers"} {
		texts := entry.Get(key)
		for _, n := range slices.Concat(texts.Elements(), texts.Members()) {
			isText := n.Kind() == jsontree.Number || texts.Kind() == jsontree.Array
			if isText && n.Spelling() != "" && n.Spelling() != n.Text() {
				n.Replace(jsontree.NewString(n.Spelling()))
			}
		}
	}
	return entry
}

func readJournal(stateDir string) (*journal, error) {
	j := &journal{
		path:  filepath.Join(stateDir, "adopted.json"),
		Files: map[string]*fileRecord{}, Servers: map[string]json.RawMessage{}, Profiles: map[string]json.RawMessage{},
	}
	text, err := readOptional(j.path)
	if err != nil || text == nil {
		return j, err
	}
	if err := json.Unmarshal(text, j); err != nil {
		return nil, fmt.Errorf("%s: %w", j.path, err)
	}
	return j, nil
}

func (j *journal) save() error {
	text, err := jsontree.Marshal(j)
	if err != nil {
		return err
	}
	return writeFile(j.path, text, ownerOnly)
}

func (j *journal) hasScope(match func(*scopeRecord) bool) bool {
	for _, file := range j.Files {
		if slices.ContainsFunc(file.Scopes, match) {
			return true
		}
	}
	return false
}

func (f *fileRecord) scope(prefix []string) *scopeRecord {
	for _, s := range f.Scopes {
		if slices.Equal(s.Prefix, prefix) {
			return s
		}
	}
	return nil
}
