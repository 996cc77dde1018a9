package sysmem

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Resident is the memory that the process occupies, or zero if the system does not say.
func Resident() int64 {
	all, _ := resident()
	return all
}

// statm stays open, so that measuring needs no spare descriptor.
var statm, _ = os.Open("/proc/self/statm")

func resident() (all, ofFiles int64) {
	var text [160]byte
	n, _ := statm.ReadAt(text[:], 0)
	pages := strings.Fields(string(text[:n]))
	if len(pages) < 3 {
		return 0, 0
	}
	all, _ = strconv.ParseInt(pages[1], 10, 64)
	ofFiles, _ = strconv.ParseInt(pages[2], 10, 64)
	return all * int64(os.Getpagesize()), ofFiles * int64(os.Getpagesize())
}

// Machine is the machine's memory, or zero if the system does not say.
func Machine() int64 {
	var system unix.Sysinfo_t
	_ = unix.Sysinfo(&system)
	return int64(system.Totalram) * int64(system.Unit)
}

// occupied adds the program itself to what has been allocated.
func occupied(allocated int64) int64 {
	all, ofFiles := resident()
	return max(all, allocated+ofFiles)
}
