package registry

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const minKeyBytes = 32

// StateKey returns the secret in the file called name in a state folder. If there is none it
// generates one, readable by its owner alone.
func StateKey(dir, name string) ([]byte, error) {
	path := filepath.Join(dir, name)
	key, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = generateKey(path); err == nil {
			key, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("state folder: %w", err)
	}
	if key = bytes.TrimSpace(key); len(key) < minKeyBytes {
		return nil, fmt.Errorf("%s holds %d bytes, and a key needs %d or more", path, len(key), minKeyBytes)
	}
	return key, nil
}

// generateKey links a finished file into place, so that processes that start together agree on one whole key.
func generateKey(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".key")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintln(draft, rand.Text()+rand.Text())
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return os.Rename(draft.Name(), path) // a file system without links
}
