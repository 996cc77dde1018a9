//go:build !linux && !race && !memcheck

package mem

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// discard maps fresh pages over the old, as only Linux's madvise promises zeroes.
func discard(pages []byte) error {
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&pages[0]), uintptr(len(pages)),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_FIXED)
	return err
}

func populate(Ref, int) {}

func adviseHuge([]byte, bool) {}
