package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A file is a config document with its servers found.
type file struct {
	*document
	place    place
	servers  []found
	settings []*node // the maps whose switches apply to its servers; the first is its own
	warnings []string
}

func newFile(doc *document) (*file, error) {
	servers, warnings, err := doc.findServers()
	if err != nil {
		return nil, err
	}
	// In a bare map the servers stand where settings would.
	settings := slices.DeleteFunc(slices.Clone(doc.root.members), func(m member) bool { return isEntry(m.value) })
	f := &file{document: doc, servers: servers, warnings: warnings, settings: []*node{newMap(settings...)}}
	f.addProject()
	return f, nil
}

// entry normalises one of the file's servers.
func (f *file) entry(server found) *entry {
	e := normalise(withInputDefaults(server.written, f.settings[0]), server.dialect)
	for _, settings := range f.settings {
		e.applyPolicy(server.name, settings)
	}
	return e
}

// addProject takes from ~/.claude.json the project that Claude Code would: the working directory,
// or else the repository around it.
func (f *file) addProject() {
	projects := f.root.get("projects").fields()
	if projects == nil {
		return
	}
	current := -1
	for _, folder := range []string{repositoryRoot(workingFolder()), workingFolder()} {
		if i := slices.IndexFunc(projects, func(m member) bool { return filepath.Clean(m.key) == folder }); i >= 0 {
			current = i
		}
	}
	for i, project := range projects {
		local := project.value.get("mcpServers").fields()
		if i == current {
			f.settings = append(f.settings, newMap(member{"disabledMcpServers", project.value.get("disabledMcpServers")}))
			for _, m := range local {
				f.servers = slices.DeleteFunc(f.servers, func(s found) bool { return s.name == m.key })
				f.servers = append(f.servers, found{m.key, m.value, inMilliseconds})
			}
		} else if local != nil {
			var names []string
			for _, m := range local {
				names = append(names, m.key)
			}
			f.warnings = append(f.warnings, fmt.Sprintf("The servers %q belong to the project %q, and load only when Toolrack starts there.", names, project.key))
		}
	}
}

func repositoryRoot(folder string) string {
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, ".git")); err == nil {
			return folder
		}
	}
	return ""
}

// addCompanions reads the files beside f in which its host keeps more about the same servers.
func (l *loader) addCompanions(f *file) error {
	folder, name := filepath.Split(f.path)
	var err error
	read := func(path string) *node {
		l.sideFiles.paths = append(l.sideFiles.paths, path)
		if stat(path) == nil {
			return nil
		}
		doc, failure := readDocument(path, l.maxBytes)
		if failure == nil {
			return doc.root
		}
		if err == nil && !errors.Is(failure, errEmpty) {
			err = failure
		}
		return nil
	}
	switch {
	case strings.HasSuffix(name, ".mcp.json"): // Claude Code
		f.settings = append(f.settings,
			read(filepath.Join(folder, ".claude", "settings.json")),
			read(filepath.Join(folder, ".claude", "settings.local.json")))
	case name == "settings.json" && f.root.has("mcpServers"): // Gemini CLI
		enablement := read(filepath.Join(folder, "mcp-server-enablement.json"))
		for _, server := range f.servers {
			if enablement.get(strings.ToLower(server.name), "enabled").isFalse() {
				f.switchOff(server.name)
			}
		}
	case strings.HasSuffix(name, ".toml") && f.root.get("mcp", "servers").is(listNode): // gptme
		path := strings.TrimSuffix(f.path, ".toml") + ".local.toml"
		f.addLocal(path, read(path), slices.Contains(l.named, path))
		l.merged = append(l.merged, path)
	}
	return err
}

func (f *file) switchOff(name string) {
	f.settings = append(f.settings, newMap(member{"disabledMcpServers", newList(name)}))
}

// addLocal merges gptme's local file by name. It adds servers only if the user named it too.
func (f *file) addLocal(path string, local *node, named bool) {
	for _, m := range namedEntries(local.get("mcp", "servers")) {
		switch i := slices.IndexFunc(f.servers, func(s found) bool { return s.name == m.key }); {
		case i >= 0:
			overlay(f.servers[i].written, m.value)
		case named:
			f.servers = append(f.servers, found{name: m.key, written: m.value})
		default:
			f.warnings = append(f.warnings, fmt.Sprintf("The server %q is defined only in %s; name that file too to load it.", m.key, path))
		}
	}
	if enabled := local.get("mcp", "enabled"); enabled != nil {
		f.root.get("mcp").set("enabled", enabled)
	}
	if !f.root.get("mcp").has("enabled") {
		f.root.get("mcp").set("enabled", newBool(false))
		f.warnings = append(f.warnings, "Its servers are off, as they are in gptme until [mcp] has enabled = true.")
	}
}

func overlay(base, over *node) {
	for _, m := range over.fields() {
		if old := base.get(m.key); old.is(mapNode) && m.value.is(mapNode) {
			overlay(old, m.value)
		} else {
			base.set(m.key, m.value)
		}
	}
}
