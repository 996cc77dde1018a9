package sysmem

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Resident is the memory that the process occupies, or zero if the system does not say.
func Resident() int64 {
	var mappedPages, residentPages int64
	text, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(text), &mappedPages, &residentPages)
	return residentPages * int64(os.Getpagesize())
}

// Machine is the machine's memory, or zero if the system does not say.
func Machine() int64 {
	var system unix.Sysinfo_t
	_ = unix.Sysinfo(&system)
	return int64(system.Totalram) * int64(system.Unit)
}

func occupied(int64) int64 { return Resident() }
