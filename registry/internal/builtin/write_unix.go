//go:build unix

package builtin

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// lock keeps out the editors of other Toolracks that share the workspace, where
// the file system has locks.
func (w *workspace) lock(ctx context.Context) (unlock func(), err error) {
	dir, err := w.root.Open(".")
	if err != nil {
		return nil, err
	}
	for errors.Is(syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		select {
		case <-time.After(2 * time.Millisecond):
		case <-ctx.Done():
			dir.Close()
			return nil, whyStopped(ctx)
		}
	}
	return func() { dir.Close() }, nil
}

// keepOwner does what the user may: only root can give a file away.
func keepOwner(file *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(-1, int(stat.Gid))
		_ = file.Chown(int(stat.Uid), -1)
	}
}
