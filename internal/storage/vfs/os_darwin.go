package vfs

import (
	"errors"

	"golang.org/x/sys/unix"
)

// F_OFD_SETLK and F_OFD_GETLK, which package unix lacks here.
const setOpenFileLock, getOpenFileLock = 90, 92

func (f osFile) Allocate(offset, length int64) error {
	size, err := f.Size()
	if err != nil || offset+length <= size {
		return err
	}
	err = f.call("allocate", func(fd int) error {
		return unix.FcntlFstore(uintptr(fd), unix.F_PREALLOCATE,
			&unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: offset + length - size})
	})
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return f.Truncate(offset + length)
}

func (osFile) StartSync(_, _ int64) {}
