package infocmd

import "golang.org/x/sys/unix"

// residentBytes is the most memory that the process has occupied, as macOS tells the current figure only to C programs.
func residentBytes() int64 {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage)
	return usage.Maxrss
}

// systemBytes is the machine's memory, or zero if the system does not say.
func systemBytes() int64 {
	n, _ := unix.SysctlUint64("hw.memsize")
	return int64(n)
}
