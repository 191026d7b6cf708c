//go:build unix

package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	recordPrefix = "process-"
	markLength   = 26 // of crypto/rand.Text, at least
	// sweepGrace is short because start-up waits for it, and leftovers were
	// already told to go when their input closed.
	sweepGrace = 40 * time.Millisecond
)

// A record is a file named after a tree's mark. It holds the id space on one
// line and, once the root runs, its id and start time on the next. The owner
// keeps it locked, and the system drops the lock however the owner dies.
// A nil record records nothing.
type record struct{ file *os.File }

// newRecord returns nil on failure: a full disk should not keep servers down.
func (l *Ledger) newRecord(mark string) *record {
	if l == nil {
		return nil
	}
	file, err := os.OpenFile(filepath.Join(l.dir, recordPrefix+mark), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil
	}
	r := &record{file}
	if err = r.lock(); err == nil {
		_, err = fmt.Fprintf(file, "%q\n", idSpace())
	}
	if err != nil {
		r.remove()
		return nil
	}
	return r
}

func (r *record) lock() error {
	return syscall.Flock(int(r.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}

func (r *record) setRoot(root identity) {
	if r != nil {
		fmt.Fprintln(r.file, root.pid, root.start)
	}
}

// root returns the recorded root if its id still means anything here.
func (r *record) root() (root identity, ok bool) {
	var space string
	_, err := fmt.Fscanf(r.file, "%q\n%d %d\n", &space, &root.pid, &root.start)
	return root, err == nil && space != "" && space == idSpace()
}

func (r *record) remove() {
	if r != nil {
		os.Remove(r.file.Name())
		r.file.Close()
	}
}

// abandoned takes over the record at path if its owner is dead.
func abandoned(path string) *record {
	// An empty record is new, and its owner is about to lock it.
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	r := &record{file}
	if r.lock() != nil {
		file.Close()
		return nil
	}
	return r
}

// sweep stops all abandoned trees as one, so that they share each look at the
// process table.
func (l *Ledger) sweep() error {
	entries, err := os.ReadDir(l.dir)
	if err != nil {
		return err
	}
	left := newTree()
	for _, entry := range entries {
		mark, ok := strings.CutPrefix(entry.Name(), recordPrefix)
		if !ok || len(mark) < markLength {
			continue
		}
		if r := abandoned(filepath.Join(l.dir, entry.Name())); r != nil {
			left.marks = append(left.marks, mark)
			left.records = append(left.records, r)
			if root, ok := r.root(); ok {
				left.addRoot(root)
			}
		}
	}
	if len(left.records) > 0 {
		left.stop(sweepGrace)
	}
	return nil
}
