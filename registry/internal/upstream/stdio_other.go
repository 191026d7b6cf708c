//go:build !linux

package upstream

import "os"

func unreadBytes(*os.File) (n int, known bool) { return 0, false }

func suspended(int) bool { return false }
