package main

import "syscall"

// unprivileged has nothing to do: on Windows, PostgreSQL's programs drop their own privileges.
func unprivileged(...string) (*syscall.SysProcAttr, error) { return nil, nil }
