package infocmd

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// residentBytes is the memory that the process occupies, or zero if the system does not say.
func residentBytes() int64 {
	var mappedPages, residentPages int64
	text, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(text), &mappedPages, &residentPages)
	return residentPages * int64(os.Getpagesize())
}

// systemBytes is the machine's memory, or zero if the system does not say.
func systemBytes() int64 {
	var system unix.Sysinfo_t
	_ = unix.Sysinfo(&system)
	return int64(system.Totalram) * int64(system.Unit)
}
