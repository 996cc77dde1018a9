//go:build !race && !memcheck

package mem

import "golang.org/x/sys/unix"

func discard(pages []byte) error { return unix.Madvise(pages, unix.MADV_DONTNEED) }
