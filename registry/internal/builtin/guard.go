package builtin

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// A guard knows protected things in two ways. Paths cover what does not exist
// yet or is being replaced; identities cover other names for the same file.
type guard struct {
	paths []string    // absolute, with links resolved, folded
	files []knownFile // what exists at and below the paths
}

type knownFile struct {
	path string
	info fs.FileInfo
}

func (h Host) protectedPaths() (paths []string) {
	if h.Protected == nil {
		return nil
	}
	for _, path := range h.Protected() {
		if path != "" {
			paths = append(paths, realPath(path))
		}
	}
	return paths
}

// pathGuard is the cheap half of a guard, which knows no identities.
func pathGuard(paths []string) (g guard) {
	for _, path := range paths {
		g.paths = append(g.paths, fold(path))
	}
	return g
}

func newGuard(paths []string) guard {
	g := pathGuard(paths)
	for _, top := range paths {
		_ = filepath.WalkDir(top, func(path string, _ fs.DirEntry, _ error) error {
			if info, err := os.Stat(path); err == nil {
				g.files = append(g.files, knownFile{path, info})
			}
			return nil
		})
	}
	return g
}

func (g guard) coversPath(path string) bool {
	path = fold(path)
	return slices.ContainsFunc(g.paths, func(protected string) bool { return strings.HasPrefix(path, protected) })
}

func (g guard) coversFile(info fs.FileInfo) bool {
	return info != nil && slices.ContainsFunc(g.files, func(protected knownFile) bool {
		if !os.SameFile(protected.info, info) {
			return false
		}
		// A file deleted since the guard was made passes its identity on to a new one.
		now, err := os.Stat(protected.path)
		return err == nil && os.SameFile(now, info)
	})
}

// fold gives one spelling, ending in a slash, to all the paths that some file
// system takes for the same: they differ in case, in Unicode form, or in
// trailing dots and spaces.
func fold(path string) string {
	var folded strings.Builder
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		if name != "" {
			folded.WriteString(strings.TrimRight(name, ". "))
			folded.WriteByte('/')
		}
	}
	return norm.NFD.String(cases.Fold().String(norm.NFD.String(folded.String())))
}
