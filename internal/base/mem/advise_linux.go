//go:build !race && !memcheck

package mem

import "golang.org/x/sys/unix"

func discard(pages []byte) error { return unix.Madvise(pages, unix.MADV_DONTNEED) }

func populate(r Ref, n int) {
	first := r &^ Ref(unix.Getpagesize()-1)
	_ = unix.Madvise(first.Bytes(int(r-first)+n), unix.MADV_POPULATE_WRITE) // Before Linux 5.14 it fails, and the pages come by faults.
}

func adviseHuge(pages []byte, huge bool) {
	advice := unix.MADV_NOHUGEPAGE
	if huge {
		advice = unix.MADV_HUGEPAGE
	}
	_ = unix.Madvise(pages, advice) // A kernel may have no huge pages.
}
