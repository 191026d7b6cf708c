package registry

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

const lockVersion = 1

type lockFile struct {
	Version int                          `json:"version"`
	Servers map[string][]json.RawMessage `json:"servers"`
}

// Lock returns the MCP tools' definitions as the content of a lock file, for ChangesSince.
func (s *Snapshot) Lock() []byte {
	var out bytes.Buffer
	_ = json.Indent(&out, encode(lockFile{lockVersion, s.definitions()}), "", "  ") // encode gives valid JSON
	return append(out.Bytes(), '\n')
}

// ChangesSince compares the MCP tools' definitions with a lock file's. The changes have no ID and no BrokenCalls.
func (s *Snapshot) ChangesSince(lock []byte) ([]Change, error) {
	var locked lockFile
	if err := json.Unmarshal(bytes.TrimPrefix(lock, []byte("\ufeff")), &locked); err != nil {
		return nil, errorf(codeBadRequest, "This is not a lock file: %v", err)
	}
	if locked.Version != lockVersion {
		return nil, errorf(codeBadRequest, "The lock file has version %d, and this Toolrack reads version %d.", locked.Version, lockVersion)
	}
	current := s.definitions()
	everyServer := maps.Clone(current)
	maps.Copy(everyServer, locked.Servers)
	changes := []Change{}
	for server := range everyServer {
		for _, change := range compareTools(server, locked.Servers[server], current[server]) {
			changes = append(changes, Change(change))
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Tool, b.Tool) })
	return changes, nil
}

func (s *Snapshot) definitions() map[string][]json.RawMessage {
	byServer := map[string][]json.RawMessage{}
	for _, t := range s.tools {
		if t.IsMCP {
			byServer[t.Server] = append(byServer[t.Server], t.def.raw)
		}
	}
	return byServer
}
