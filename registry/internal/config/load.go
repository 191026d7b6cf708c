package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/jsontree"
)

// Load reads and merges config files. Later files override earlier ones. maxBytes limits each file, and 0 means 64
// MiB.
//
// An invalid server entry does not fail the load: it sets that server's Problem. Any other error has the form
// "file:line:column: cause".
func Load(paths []string, maxBytes int64) (*Config, error) {
	if maxBytes <= 0 {
		maxBytes = defaultMaxBytes
	}
	l := &loader{
		maxBytes:  maxBytes,
		config:    &Config{Profiles: map[string]Profile{}, Kinds: map[string]string{}, unreadable: map[string]error{}},
		sideFiles: &sideFiles{},
		tools:     map[string]Tool{},
		declared:  map[string]string{},
	}
	files, err := l.read(paths)
	if err != nil {
		return nil, err
	}
	servers, err := choose(files, l.sideFiles)
	if err != nil {
		return nil, err
	}
	for _, name := range sortedKeys(servers) {
		c := servers[name]
		server := c.entry.resolve(name, c.file.path, l.sideFiles)
		if server.Connection == PerAgent {
			server.entry = c.entry
		}
		l.config.Servers = append(l.config.Servers, server)
	}
	for _, name := range sortedKeys(l.tools) {
		l.config.Tools = append(l.config.Tools, l.tools[name])
	}
	l.config.Files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.named, l.sideFiles.paths))))
	return l.config, nil
}

type loader struct {
	maxBytes  int64
	named     []string // absolute
	merged    []string // companions that were read as part of another file
	sideFiles *sideFiles
	config    *Config
	tools     map[string]Tool
	declared  map[string]string // a tool, profile or kind -> the file that has it
}

func (l *loader) warn(f *file, warning string) {
	l.config.Warnings = append(l.config.Warnings, f.path+": "+warning)
}

func (l *loader) read(paths []string) ([]*file, error) {
	for _, path := range paths {
		path = place{}.absolute(expandHome(path))
		l.named = append(slices.DeleteFunc(l.named, func(earlier string) bool { return earlier == path }), path)
	}
	var files []*file
	for _, path := range l.named {
		doc, err := readDocument(path, l.maxBytes)
		if err != nil {
			return nil, err
		}
		f, err := newFile(doc)
		if err == nil {
			f.place = placeOf(path)
			err = l.addCompanions(f)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	files = slices.DeleteFunc(files, func(f *file) bool { return slices.Contains(l.merged, f.path) })

	for _, f := range files {
		for _, warning := range f.warnings {
			l.warn(f, warning)
		}
		if err := l.declare(f); err != nil {
			return nil, err
		}
		if len(f.servers) > 0 {
			f.limitUserFiles(files)
			continue
		}
		// A file with no servers holds settings, such as a list of disabled servers, that apply to the other files.
		for _, other := range files {
			other.settings = append(other.settings, f.root)
			other.unapplied = distinct(slices.Concat(other.unapplied, f.unapplied))
		}
		if slices.Contains(OwnPaths(), f.path) { // nobody has to name it, and "adopt --undo" leaves it empty
			continue
		}
		limits := func(m *jsontree.Node) bool { return matchAny(policySettings, m.Key) }
		if !slices.ContainsFunc(f.root.Members(), isDeclaration) && (len(files) == 1 || !slices.ContainsFunc(f.root.Members(), limits)) {
			l.warn(f, "It defines no servers.")
		}
	}
	return files, nil
}

// A chosenEntry is the definition that is used for a server's name.
type chosenEntry struct {
	file    *file
	written string // the name as the file has it
	entry   *entry
}

// choose picks the last entry for each name.
func choose(files []*file, side *sideFiles) (map[string]chosenEntry, error) {
	chosen := map[string]chosenEntry{}
	for _, f := range files {
		for _, server := range f.servers {
			e := f.entry(server, side)
			name := e.name(server.name)
			if earlier, twice := chosen[name]; twice && earlier.written != server.name {
				return nil, f.errorAt(f.positionOf(server.written), fmt.Errorf("the servers %q and %q would both be named %q; rename one", earlier.written, server.name, name))
			} else if twice {
				e.warn("%s", duplicateWarning(fmt.Sprintf("server %q", name), earlier.file.path, f.path))
			}
			chosen[name] = chosenEntry{f, server.name, e}
		}
	}
	return chosen, nil
}

// name returns the name under which the entry is listed. An unusable name marks the entry invalid, and is returned
// escaped.
func (e *entry) name(written string) string {
	name, err := ServerName(written)
	if err != nil {
		e.err = err
		name = strings.ReplaceAll(fmt.Sprintf("%.40q", written), ".", "_")
	}
	return name
}

func duplicateWarning(what, earlier, later string) string {
	if earlier == later {
		return fmt.Sprintf("The %s is defined twice; the last one counts.", what)
	}
	return fmt.Sprintf("The %s is defined twice; the one in %s replaces the one in %s.", what, later, earlier)
}

// ParseServer reads one entry of an mcpServers map. Any fault is the server's Problem.
func ParseServer(name, source string, entry []byte) Server {
	e, files := parseEntry(entry), &sideFiles{}
	server := e.resolve(e.name(name), source, files)
	server.Files, server.Definition = files.paths, toJSON(e.displayWhole())
	return server
}

func parseEntry(text []byte) *entry {
	doc, err := parse("", text)
	if err == nil {
		return normalise(doc.root, dialect{})
	}
	e := normalise(nil, dialect{})
	if !errors.Is(err, errEmpty) {
		e.err = err
	}
	return e
}

// Entries finds the servers in config text of any dialect, and returns by name the entries that
// [ParseServer] takes. They are neither expanded nor masked. Text with no servers is an error.
func Entries(text []byte) (map[string]json.RawMessage, error) {
	doc, err := parse("", text)
	if err != nil {
		return nil, err
	}
	f, err := newFile(doc)
	if err != nil {
		return nil, err
	}
	if len(f.servers) == 0 {
		return nil, errors.New(strings.Join(append([]string{"the text defines no servers"}, f.warnings...), ". "))
	}
	for _, server := range f.servers {
		if _, err := ServerName(server.name); err != nil {
			return nil, f.errorAt(f.positionOf(server.written), err)
		}
	}
	chosen, err := choose([]*file{f}, nil)
	if err != nil {
		return nil, err
	}
	entries := map[string]json.RawMessage{}
	for name, c := range chosen {
		entries[name] = toJSON(c.entry.portable())
	}
	return entries, nil
}
