package builtin

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/toolrack/toolrack/registry/internal/config"
)

// A guard recognises the files that tools must not touch. It compares paths, which covers files that do not exist yet
// or are being replaced. It also compares file identities, which covers hard links and other names for the same file.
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

// ownConfigPaths are protected even if Toolrack started without such a file, because its next start loads one.
func ownConfigPaths() (paths []string) {
	for _, path := range config.OwnPaths() {
		if filepath.IsAbs(path) {
			paths = append(paths, realPath(path))
		}
	}
	return paths
}

// pathGuard returns a guard that only compares paths, and so does not walk the file system.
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
		// If the file was deleted after the guard was made, a new file may have reused its inode.
		now, err := os.Stat(protected.path)
		return err == nil && os.SameFile(now, info)
	})
}

// fold normalises a path for comparison, and ends it with a slash. Some file systems ignore case, Unicode form, and
// trailing dots and spaces, so these are all removed.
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
