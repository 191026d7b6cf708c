package upstream

import (
	"bytes"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// unreadBytes tells how much is waiting in a pipe.
func unreadBytes(pipe *os.File) (n int, known bool) {
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) {
			n, err = unix.IoctlGetInt(int(fd), unix.TIOCINQ)
			known = err == nil
		})
	}
	return n, known
}

// suspended reports whether a process has been stopped by a signal.
func suspended(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" T"))
}
