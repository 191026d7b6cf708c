package proc

import "golang.org/x/sys/unix"

// idSpace names the boot within which ids and start times hold.
func idSpace() string {
	boot, _ := unix.Sysctl("kern.bootsessionuuid")
	return boot
}

func processTable() []entry {
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	table := make([]entry, len(rows))
	for i := range rows {
		table[i] = entryOf(&rows[i])
	}
	return table
}

func lookUp(pid int) (entry, bool) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return entry{}, false
	}
	return entryOf(row), true
}

func entryOf(row *unix.KinfoProc) entry {
	const zombie = 5 // SZOMB
	pid := int(row.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return entry{
		identity: identity{pid, uint64(row.Proc.P_starttime.Nano())},
		parent:   int(row.Eproc.Ppid),
		session:  session,
		zombie:   row.Proc.P_stat == zombie,
	}
}

// environOf returns a process's arguments and first environment, with a NUL after each.
func environOf(pid int) []byte {
	environ, _ := unix.SysctlRaw("kern.procargs2", pid)
	return environ
}
