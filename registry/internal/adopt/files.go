package adopt

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	ownerOnly    fs.FileMode = 0o600
	maxFileBytes             = 64 << 20
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// realPath follows symbolic links, so that a file kept among a user's dotfiles is changed where it is.
func realPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func isBlank(data []byte) bool { return len(bytes.TrimSpace(data)) == 0 }

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func readPlainFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileBytes) {
		return nil, fmt.Errorf("%s is not a plain file of at most 64 MiB", path)
	}
	return os.ReadFile(path)
}

// backUp names a copy by its content, so that it never replaces another.
func backUp(stateDir, path string, data []byte) (string, error) {
	backup, err := filepath.Abs(filepath.Join(stateDir, "backups", digest(data)[:12]+"-"+filepath.Base(path)))
	if err != nil {
		return "", err
	}
	return backup, writeFile(backup, data, ownerOnly)
}

// checkWritable is needed because a rename would replace a read-only file.
func checkWritable(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

// replaceHostFile keeps the file's mode. It fails if the file is no longer as it was read.
func replaceHostFile(path string, before, after []byte) error {
	now, err := readOptional(path)
	if err != nil {
		return err
	}
	if !bytes.Equal(now, before) {
		return fmt.Errorf("%s was changed by another program meanwhile: run the command again", path)
	}
	mode := ownerOnly
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return writeFile(path, after, mode)
}

// writeFile replaces a file in one step.
func writeFile(path string, data []byte, mode fs.FileMode) error {
	path = realPath(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".toolrack-*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err = cmp.Or(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
