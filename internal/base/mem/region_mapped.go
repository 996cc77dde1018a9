//go:build !race && !memcheck

package mem

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	checked       = false
	maxArenaBytes = RefMask + 1
)

// reserve claims addresses without claiming memory.
func reserve(bytes int) ([]byte, error) {
	start, err := unix.MmapPtr(-1, 0, nil, uintptr(bytes), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(start), bytes), nil
}

func unreserve(region []byte) {
	_ = unix.MunmapPtr(unsafe.Pointer(&region[0]), uintptr(len(region))) // It fails only for a bad range.
}

// commit makes the start of a reserved region usable.
func commit(region []byte) error {
	return unix.Mprotect(region, unix.PROT_READ|unix.PROT_WRITE)
}

// release zeroes the n bytes at r and gives the system pages among them back.
func release(r Ref, n int) {
	osPage := Ref(os.Getpagesize())
	end := r + Ref(n)
	first, last := (r+osPage-1)&^(osPage-1), end&^(osPage-1)
	if first >= last || discard(first.Bytes(int(last-first))) != nil {
		clear(r.Bytes(n))
		return
	}
	clear(r.Bytes(int(first - r)))
	clear(last.Bytes(int(end - last)))
}
