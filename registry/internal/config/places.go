package config

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/toolrack/toolrack/internal/jsontree"
)

// A place is where an entry was defined. The zero place is the working directory.
type place struct {
	folder  string // what relative paths start from
	project string // where its servers run; "" if they belong to no project
	beside  string // the file's own folder, if an entry's paths may be meant to start there instead

	clientEnv environment // of the client for which the entry is being resolved, or nil
}

var (
	// hostFolders always hold a host's settings for the project around them, and never a server's own files.
	hostFolders = []string{".vscode", ".cursor", ".roo", ".gemini", ".zed", ".codex", ".claude", ".continue", ".opencode", ".windsurf", ".cline"}
	// innerFolders are where hosts keep a file inside their dot folder.
	innerFolders = []string{"settings", "agents", "cli-agents", "mcp", "copilot"}
	// rootFiles lie at the top of a project, whatever its folder is called.
	rootFiles = []string{".mcp.json", "*crush.json", "gptme*.toml", "opencode.json*", "toolrack.*"}

	scriptWord = regexp.MustCompile(`[^\s="';]+`)
)

// placeOf returns the place of a config file. User-level settings belong to no project. Any other file belongs to the
// folder that holds it, or to the parent of a host's dot folder such as .vscode.
func placeOf(path string) place {
	folder := filepath.Dir(path)
	switch {
	case stat(path) == nil:
		return place{} // a pipe
	case slices.Contains(OwnPaths(), path):
		return place{folder: folder}
	case slices.ContainsFunc(userFiles(), func(f HostFile) bool { return f.Path == path }):
		if folder == homeFolder() || slices.Contains(hostFolders, filepath.Base(folder)) {
			return place{folder: folder}
		}
		return place{folder: folder, beside: folder}
	}
	dot, name := folder, filepath.Base(folder)
	if outer := filepath.Base(filepath.Dir(folder)); name == "mcpServers" && outer == ".continue" ||
		slices.Contains(innerFolders, name) && !slices.Contains(hostFolders, outer) {
		dot, name = filepath.Dir(folder), outer
	}
	project := filepath.Dir(dot)
	switch {
	case slices.Contains(hostFolders, name):
		return place{folder: project, project: project}
	case strings.HasPrefix(name, ".") && project != homeFolder() && !matchAny(rootFiles, filepath.Base(path)) && !exists(filepath.Join(dot, ".git")):
		return place{folder: project, project: project, beside: folder}
	}
	return place{folder: folder, project: folder}
}

// forEntry returns the file's own folder as the place of an entry whose relative paths exist there, unless one of
// them exists only in the project.
func (p place) forEntry(own *jsontree.Node) place {
	if p.beside == "" {
		return p
	}
	found := false
	for _, path := range p.relativePaths(own) {
		isBeside, inProject := exists(filepath.Join(p.beside, path)), exists(filepath.Join(p.workspaceFolder(), path))
		if inProject && (!isBeside || p.project == "") {
			return p
		}
		found = found || isBeside
	}
	if found {
		return place{folder: p.beside, project: p.beside}
	}
	return p
}

// relativePaths returns the parts of an entry that look like paths from its place.
func (p place) relativePaths(own *jsontree.Node) []string {
	var paths []string
	cwd := str(own.Get("cwd"))
	for _, text := range append(strs(own.Get("args")), str(own.Get("command"))) {
		for _, word := range append(scriptWord.FindAllString(text, -1), text[strings.IndexByte(text, '=')+1:]) {
			isPath := strings.ContainsAny(word, `./\`)
			if cwd != "" && !filepath.IsAbs(word) {
				word = filepath.Join(cwd, word)
			}
			if isPath || p.isOnlyBeside(word) {
				paths = append(paths, word)
			} else if p.isOnlyBeside(word + ".py") { // python -m server
				paths = append(paths, word+".py")
			}
		}
	}
	if p.project != "" { // in a user's file, these start beside the file anyway
		paths = append(paths, cwd, str(own.Get("envFile")))
		text := string(toJSON(own))
		for _, found := range placeholders(text) {
			if found.source == "file" {
				paths = append(paths, found.name)
			}
		}
		for i, path := range paths {
			paths[i] = strings.TrimPrefix(path, "${workspaceFolder}/")
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return filepath.IsAbs(path) || filepath.Clean(path) == "." })
}

// isOnlyBeside tells whether a plain word is meant as a path. One such as "test" may be in the project by chance.
func (p place) isOnlyBeside(word string) bool {
	return exists(filepath.Join(p.beside, word)) && !exists(filepath.Join(p.workspaceFolder(), word))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (p place) workspaceFolder() string {
	if p.project != "" {
		return p.project
	}
	return workingFolder()
}

func (p place) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(cmp.Or(p.folder, workingFolder()), path)
}

// The next three are "" when the system has no such folder.

func workingFolder() string { folder, _ := os.Getwd(); return folder }
func homeFolder() string    { folder, _ := os.UserHomeDir(); return folder }
func configFolder() string  { folder, _ := os.UserConfigDir(); return folder }

// OwnFile is Toolrack's own file in the user's config folder, or "" if there is none.
func OwnFile() string {
	for _, path := range OwnPaths() {
		if exists(path) && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}

// OwnPaths returns the places where Toolrack looks for its own file. They are relative if the user has no config folder.
func OwnPaths() []string {
	var paths []string
	for _, extension := range []string{"yaml", "yml", "json", "jsonc", "toml"} {
		paths = append(paths, filepath.Join(configFolder(), "toolrack", "config."+extension))
	}
	return paths
}

// A HostFile is another host's config file.
type HostFile struct{ Host, Path string }

// HostFiles returns the config files of other hosts that exist in their usual places and define servers. It looks in
// the working directory too. It reads no env files or other files that they refer to.
func HostFiles() []HostFile {
	var files []HostFile
	for _, candidate := range slices.Concat(userFiles(), projectFiles()) {
		if slices.ContainsFunc(files, func(f HostFile) bool { return f.Path == candidate.Path }) {
			continue
		}
		if stat(candidate.Path) == nil {
			continue
		}
		if doc, err := readDocument(candidate.Path, defaultMaxBytes); err == nil {
			if f, err := newFile(doc); err == nil && len(f.servers) > 0 {
				files = append(files, candidate)
			}
		}
	}
	return files
}

func userFiles() []HostFile    { return filesOf(func(d dialect) []string { return d.user }) }
func projectFiles() []HostFile { return filesOf(func(d dialect) []string { return d.project }) }

func filesOf(patterns func(dialect) []string) []HostFile {
	var files []HostFile
	for _, d := range hosts {
		for _, path := range usualPaths(patterns(d), place{}) {
			files = append(files, HostFile{d.host, path})
		}
	}
	return files
}

// usualPaths turns paths from the table of hosts into absolute ones. A glob gives only the files that exist.
func usualPaths(patterns []string, p place) []string {
	var paths []string
	for _, pattern := range patterns {
		start, rest, _ := strings.Cut(pattern, "/")
		if !strings.HasPrefix(start, "$") {
			start, rest = "$project", pattern
		}
		folder, names := folderNamed(start, p), []string{rest}
		if !filepath.IsAbs(folder) {
			continue
		}
		if strings.Contains(rest, "*") {
			names, _ = fs.Glob(os.DirFS(folder), rest) // the table's globs are valid
		}
		for _, name := range names {
			paths = append(paths, filepath.Join(folder, filepath.FromSlash(name)))
		}
	}
	return paths
}

// folderNamed returns a folder of the table of hosts. It is not absolute if the system has no such folder.
func folderNamed(name string, p place) string {
	movedOr := func(variable, usual string) string {
		return cmp.Or(os.Getenv(variable), filepath.Join(homeFolder(), usual))
	}
	switch name {
	case "$home":
		return homeFolder()
	case "$config":
		return configFolder()
	case "$local":
		return os.Getenv("LOCALAPPDATA")
	case "$xdg":
		return movedOr("XDG_CONFIG_HOME", ".config")
	case "$claude":
		return movedOr("CLAUDE_CONFIG_DIR", ".claude")
	case "$codex":
		return movedOr("CODEX_HOME", ".codex")
	case "$copilot":
		return movedOr("COPILOT_HOME", ".copilot")
	case "$beside":
		return p.beside
	}
	return p.workspaceFolder()
}

// DefaultOwnFile is where Toolrack's own file is made.
func DefaultOwnFile() string { return OwnPaths()[0] }
