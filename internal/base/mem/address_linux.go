package mem

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// addressBytesLeft is how much more the process may map and write to.
func addressBytesLeft() int64 {
	var mappedPages, dataPages, other int64
	text, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(text), &mappedPages, &other, &other, &other, &other, &dataPages)
	left := int64(unlimited)
	for resource, pages := range map[int]int64{unix.RLIMIT_AS: mappedPages, unix.RLIMIT_DATA: dataPages} {
		var limit unix.Rlimit
		if err := unix.Getrlimit(resource, &limit); err == nil && limit.Cur < unlimited {
			left = min(left, int64(limit.Cur)-pages*int64(os.Getpagesize()))
		}
	}
	return left
}
