//go:build unix

package main

import (
	"os"
	"syscall"
)

const nobody = 65534

// unprivileged says whom to run PostgreSQL as, since it refuses root, and gives that user the files.
func unprivileged(files ...string) (*syscall.SysProcAttr, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	for _, file := range files {
		if err := os.Chown(file, nobody, nobody); err != nil {
			return nil, err
		}
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}, nil
}
