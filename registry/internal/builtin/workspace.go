package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	maxPathBytes  = 4096
	maxLinks      = 40
	fileTimeLimit = time.Minute
)

var (
	errOutside   = errors.New("it is outside the workspace")
	errProtected = errors.New("it is protected: file tools never touch Toolrack's state, config or env files")
	errFolder    = errors.New("it is a folder; use list_files")
	errIrregular = errors.New("it is not a regular file")
)

// A workspace is one call's view of the workspace folder.
type workspace struct {
	root       *os.Root
	given, dir string // absolute: as configured, and with links resolved
	guard      guard
}

// pathArgument is the argument that all file tools share.
type pathArgument struct {
	Path string `json:"path"`
}

func (a pathArgument) path() string { return cmp.Or(a.Path, ".") }

// onPath builds the Run function of a file tool. It checks the path argument, and passes it to run as a name relative
// to the workspace, with all links resolved.
func onPath[A interface{ path() string }](h Host, run func(ctx context.Context, w *workspace, name string, args A) (json.RawMessage, error)) func(context.Context, json.RawMessage) (json.RawMessage, error) {
	return handle(func(ctx context.Context, args A) (result json.RawMessage, err error) {
		if len(args.path()) > maxPathBytes {
			return nil, fmt.Errorf("the path is longer than %d bytes", maxPathBytes)
		}
		ctx, cancel := withTimeLimit(ctx, fileTimeLimit)
		defer cancel()
		w, err := h.openWorkspace()
		if err != nil {
			return nil, err
		}
		defer w.root.Close()
		name, err := w.resolve(args.path())
		if err == nil {
			result, err = run(ctx, w, name, args)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", args.path(), bare(err))
		}
		return result, nil
	})
}

// bare drops the system call and path from a file error.
func bare(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}

func (h Host) hasWorkspace() error {
	if h.Workspace == "" {
		return errors.New("there is no workspace, so start Toolrack with --workspace DIR")
	}
	info, err := os.Stat(h.Workspace)
	if err != nil {
		return fmt.Errorf("the --workspace folder %s cannot be used: %w", h.Workspace, bare(err))
	}
	if !info.IsDir() {
		return fmt.Errorf("--workspace names %s, which is not a folder", h.Workspace)
	}
	return nil
}

// hasFiles checks that there is a workspace, and that not all of it is protected.
func (h Host) hasFiles() error {
	if err := h.hasWorkspace(); err != nil {
		return err
	}
	if pathGuard(h.protectedPaths()).coversPath(realPath(h.Workspace)) {
		return fmt.Errorf("the --workspace folder %s is inside Toolrack's protected state folder", h.Workspace)
	}
	return nil
}

func (h Host) openWorkspace() (*workspace, error) {
	if err := h.hasFiles(); err != nil {
		return nil, err
	}
	given, err := filepath.Abs(h.Workspace)
	if err != nil {
		return nil, err
	}
	w := &workspace{given: given, dir: realPath(given), guard: newGuard(append(h.protectedPaths(), ownConfigPaths()...))}
	w.root, err = os.OpenRoot(w.dir)
	return w, err
}

// resolve follows the links in a caller's path, checks that the target is allowed, and returns its name within the
// workspace. If a link changes afterwards, os.Root still keeps each operation inside the workspace.
func (w *workspace) resolve(path string) (string, error) {
	name, ok := path, filepath.IsLocal(path)
	if filepath.IsAbs(path) {
		if name, ok = within(w.given, path); !ok {
			name, ok = within(w.dir, path)
		}
	}
	if ok {
		name, ok = within(w.dir, realPath(filepath.Join(w.dir, name)))
	}
	if !ok {
		return "", errOutside
	}
	for step := name; step != "."; step = filepath.Dir(step) {
		info, _ := w.root.Lstat(step)
		if w.protects(step, info) {
			return "", errProtected
		}
		if info != nil && info.Mode()&fs.ModeSymlink != 0 {
			return "", errors.New("too many levels of symbolic links")
		}
	}
	return name, nil
}

// protects reports whether a file is protected. info is nil if the file does not exist.
func (w *workspace) protects(name string, info fs.FileInfo) bool {
	return w.guard.coversPath(filepath.Join(w.dir, name)) || w.guard.coversFile(info)
}

// open opens a regular file for reading, and never waits on a pipe or device.
func (w *workspace) open(name string) (*os.File, fs.FileInfo, error) {
	check := func(info fs.FileInfo, err error) (fs.FileInfo, error) {
		switch {
		case err != nil:
			return nil, err
		case w.guard.coversFile(info):
			return nil, errProtected
		case info.IsDir():
			return nil, errFolder
		case !info.Mode().IsRegular():
			return nil, errIrregular
		}
		return info, nil
	}
	// Check before opening, because opening a device can have side effects. Check again after, because the file may
	// have been replaced in between.
	if _, err := check(w.root.Stat(name)); err != nil {
		return nil, nil, err
	}
	file, err := w.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := check(file.Stat())
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func within(dir, path string) (name string, ok bool) {
	name, err := filepath.Rel(dir, path)
	return name, err == nil && filepath.IsLocal(name)
}

// realPath makes path absolute and follows its links, also to what does not
// exist yet. A loop of links is left as it is.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	links := 0
	var follow func(string) string
	follow = func(path string) string {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		parent, base := filepath.Split(path)
		for len(parent) > len(filepath.VolumeName(parent))+1 && os.IsPathSeparator(parent[len(parent)-1]) {
			parent = parent[:len(parent)-1]
		}
		if parent == path || parent == "" {
			return path
		}
		parent = follow(parent)
		path = filepath.Join(parent, base)
		target, err := os.Readlink(path)
		if err != nil || links == maxLinks {
			return path
		}
		links++
		if !filepath.IsAbs(target) {
			// filepath.Join would remove a ".." before the link that precedes it has been followed.
			target = parent + string(filepath.Separator) + target
		}
		return follow(target)
	}
	return follow(path)
}
