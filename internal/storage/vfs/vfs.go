// Package vfs is the file system as the journal and snapshots see it: the real
// one, OS, and a simulated one, Sim, that fails and loses power on request.
//
// Code above assumes only what Sim grants. File contents are durable after
// File.Sync, and names after SyncDir. Until then each 512-byte sector, and each
// change to a directory, survives a power cut or not, independently of the rest.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"syscall"
)

// SectorSize is the unit that a power cut cannot tear.
const SectorSize = 512

// ErrLocked reports that another server holds a directory.
var ErrLocked = errors.New("in use by another server")

// An FS is a file system. What it creates is private to the owner.
type FS interface {
	// Create makes an empty file for reading and writing. The name must be unused.
	Create(name string) (File, error)
	// Open opens a file for reading.
	Open(name string) (File, error)
	// Edit opens an existing file for reading and writing.
	Edit(name string) (File, error)
	// Remove deletes a file or an empty directory.
	Remove(name string) error
	// Rename replaces to with from, atomically. Both are in one directory. A directory replaces nothing.
	Rename(from, to string) error
	// Mkdir makes a directory whose parent exists.
	Mkdir(dir string) error
	// List returns the names in a directory, sorted.
	List(dir string) ([]string, error)
	// Modified returns when a file's contents last changed, in nanoseconds.
	Modified(name string) (int64, error)
	// Changed returns when a file was last written, renamed or given other attributes. No copy can preserve that.
	Changed(name string) (int64, error)
	// Free returns about how many more bytes fit into a directory.
	Free(dir string) (int64, error)
	// SyncDir makes the names in a directory durable, as far as the file system and permissions allow.
	SyncDir(dir string) error
	// Lock claims a directory, without writing to it, until Close or the process ends.
	Lock(dir string) (io.Closer, error)
	// LockName is Lock for one name in a directory, whether or not a file has it. The two do not exclude each other.
	LockName(path string) (io.Closer, error)
}

// A File is an open file. Its methods may be called concurrently.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	// Allocate claims disk space for a range, extending the file with zeros if need be.
	Allocate(offset, length int64) error
	Truncate(size int64) error
	// StartSync is a hint to start writing a range to the disk. It promises nothing.
	StartSync(offset, length int64)
	// Sync makes the contents and size durable. After it has failed, what was written
	// can still be read, but no later Sync stores it unless it is written again.
	Sync() error
}

// IsFull reports whether err means that there is no room: on the disk, in a quota or under a file size limit.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// NewReader reads f from its start.
func NewReader(f File) io.Reader { return io.NewSectionReader(f, 0, math.MaxInt64) }

// Exists reports whether a file can be found under name.
func Exists(fsys FS, name string) (bool, error) {
	f, err := fsys.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, f.Close()
}

// IsFileError reports whether err comes from the file system, rather than from what a file holds.
func IsFileError(err error) bool {
	_, is := errors.AsType[*fs.PathError](err)
	return is
}
