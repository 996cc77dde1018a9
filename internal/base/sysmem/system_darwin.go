package sysmem

import "golang.org/x/sys/unix"

// Resident is the most memory that the process has occupied, as macOS tells the current figure only to C programs.
func Resident() int64 {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage)
	return usage.Maxrss
}

// Machine is the machine's memory, or zero if the system does not say.
func Machine() int64 {
	n, _ := unix.SysctlUint64("hw.memsize")
	return int64(n)
}

// occupied is an estimate that, unlike Resident, falls again.
func occupied(allocated int64) int64 { return allocated }
