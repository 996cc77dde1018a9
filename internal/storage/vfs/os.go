package vfs

import (
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// OS is the operating system's file system.
var OS FS = osFS{}

type osFS struct{}

type osFile struct{ *os.File }

func openFile(name string, flag int) (File, error) {
	f, err := os.OpenFile(name, flag, 0o600)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (osFS) Create(name string) (File, error) {
	return openFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL)
}
func (osFS) Open(name string) (File, error) { return openFile(name, os.O_RDONLY) }
func (osFS) Edit(name string) (File, error) { return openFile(name, os.O_RDWR) }
func (osFS) Remove(name string) error       { return os.Remove(name) }
func (osFS) Rename(from, to string) error   { return os.Rename(from, to) }
func (osFS) Mkdir(dir string) error         { return os.Mkdir(dir, 0o700) }

func (osFS) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func (osFS) SyncDir(dir string) error {
	f, err := os.Open(dir)
	if errors.Is(err, fs.ErrPermission) {
		return nil // A parent may be searchable and not readable.
	} else if err != nil {
		return err
	}
	return errors.Join(ignoreUnsupported(f.Sync()), f.Close())
}

// ignoreUnsupported drops the errors with which network and FUSE file systems decline an operation on a directory.
func ignoreUnsupported(err error) error {
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EBADF) {
		return nil
	}
	return err
}

func (osFS) Free(dir string) (int64, error) {
	var stats syscall.Statfs_t
	if err := syscall.Statfs(dir, &stats); err != nil || stats.Blocks == 0 { // Some file systems report no size at all.
		return math.MaxInt64, err
	}
	blocks := stats.Bavail
	if os.Geteuid() == 0 {
		blocks = stats.Bfree
	}
	return int64(blocks * uint64(stats.Bsize)), nil
}

func (osFS) Modified(name string) (int64, error) {
	info, err := os.Stat(name)
	if err != nil {
		return 0, err
	}
	return info.ModTime().UnixNano(), nil
}

func (osFS) Changed(name string) (int64, error) {
	var info unix.Stat_t
	if err := unix.Stat(name, &info); err != nil {
		return 0, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	return info.Ctim.Nano(), nil
}

func (osFS) Lock(dir string) (io.Closer, error) {
	return lockDirectory(dir, func(fd uintptr) error {
		err := syscall.Flock(int(fd), syscall.LOCK_EX|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return ErrLocked
		}
		return err
	})
}

// LockName locks a byte of the directory, which unlike a lock file needs no right to write and leaves
// nothing behind. A directory takes only shared locks, so it then looks for another holder.
func (osFS) LockName(path string) (io.Closer, error) {
	return lockDirectory(filepath.Dir(path), func(fd uintptr) error {
		lock := syscall.Flock_t{Type: syscall.F_RDLCK, Start: int64(crc32.ChecksumIEEE([]byte(filepath.Base(path)))), Len: 1}
		if err := syscall.FcntlFlock(fd, setOpenFileLock, &lock); err != nil {
			return ignoreUnsupported(err)
		}
		lock.Type = syscall.F_WRLCK
		if err := syscall.FcntlFlock(fd, getOpenFileLock, &lock); err != nil || lock.Type == syscall.F_UNLCK {
			return ignoreUnsupported(err)
		}
		return ErrLocked
	})
}

func lockDirectory(dir string, lock func(fd uintptr) error) (io.Closer, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := lock(f.Fd()); err != nil {
		return nil, errors.Join(&fs.PathError{Op: "lock", Path: dir, Err: err}, f.Close())
	}
	return f, nil
}

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// call runs a system call on the descriptor, again if a signal interrupts it.
func (f osFile) call(op string, syscallOn func(fd int) error) error {
	for {
		switch err := syscallOn(int(f.Fd())); {
		case err == nil:
			return nil
		case !errors.Is(err, syscall.EINTR):
			return &fs.PathError{Op: op, Path: f.Name(), Err: err}
		}
	}
}
