package vfs

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

const setOpenFileLock, getOpenFileLock = unix.F_OFD_SETLK, unix.F_OFD_GETLK

func (f osFile) Sync() error { return f.call("sync", syscall.Fdatasync) }

func (f osFile) Allocate(offset, length int64) error {
	err := f.call("allocate", func(fd int) error { return syscall.Fallocate(fd, 0, offset, length) })
	if errors.Is(err, errors.ErrUnsupported) {
		return nil // On such a file system a full disk shows only when writing.
	}
	return err
}

func (f osFile) StartSync(offset, length int64) {
	_ = f.call("start sync", func(fd int) error { return unix.SyncFileRange(fd, offset, length, unix.SYNC_FILE_RANGE_WRITE) }) // Sync reports errors.
}
