package vfs

import (
	"io"
	"io/fs"
	"slices"
	"sync/atomic"
	"syscall"
)

// A dataChange writes data at offset or, if data is nil, makes offset the file's size.
type dataChange struct {
	offset int64
	data   []byte
}

func (c dataChange) end() int64 { return c.offset + int64(len(c.data)) }

func (c dataChange) apply(file []byte) []byte {
	if missing := c.end() - int64(len(file)); missing > 0 {
		file = append(file, make([]byte, missing)...)
	}
	if c.data == nil {
		return file[:c.offset]
	}
	copy(file[c.offset:], c.data)
	return file
}

// simClock gives each change a time of its own.
var simClock atomic.Int64

type simFile struct {
	sim      *Sim
	name     string
	node     *node
	writable bool
	closed   bool
}

func (f *simFile) do(op string, run func() error) error {
	return f.sim.do(op, f.name, func() error {
		if f.closed {
			return fs.ErrClosed
		}
		return run()
	})
}

func (f *simFile) change(c dataChange) error {
	if !f.writable || f.closed {
		return syscall.EBADF
	}
	growth := c.end() - int64(len(f.node.data))
	if f.sim.capacity > 0 && growth > 0 && f.sim.used()+growth > f.sim.capacity {
		return syscall.ENOSPC
	}
	f.node.data, f.node.modified = c.apply(f.node.data), simClock.Add(1)
	f.node.pending = append(f.node.pending, c)
	return nil
}

func (f *simFile) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.do("readat", func() error {
		n = copy(p, f.node.data[min(offset, int64(len(f.node.data))):])
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *simFile) WriteAt(p []byte, offset int64) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	err := f.do("writeat", func() error { return f.change(dataChange{offset, slices.Clone(p)}) })
	if err == nil {
		return len(p), nil
	}
	f.sim.mu.Lock()
	defer f.sim.mu.Unlock()
	if f.change(dataChange{offset, slices.Clone(p[:len(p)/2])}) != nil {
		return 0, err
	}
	return len(p) / 2, err
}

func (f *simFile) Size() (size int64, err error) {
	err = f.do("size", func() error {
		size = int64(len(f.node.data))
		return nil
	})
	return size, err
}

func (f *simFile) Allocate(offset, length int64) error {
	return f.do("allocate", func() error {
		return f.change(dataChange{offset: max(offset+length, int64(len(f.node.data)))})
	})
}

func (f *simFile) Truncate(size int64) error {
	return f.do("truncate", func() error { return f.change(dataChange{offset: size}) })
}

// StartSync has nothing to do: a crash may keep any of what was not synced.
func (*simFile) StartSync(_, _ int64) {}

func (f *simFile) Sync() error {
	err := f.do("sync", func() error {
		for _, c := range f.node.pending {
			f.node.durable = c.apply(f.node.durable)
		}
		f.node.pending = nil
		return nil
	})
	if err != nil { // Linux marks the pages clean all the same.
		f.sim.mu.Lock()
		defer f.sim.mu.Unlock()
		for i, c := range f.node.pending {
			if c.data != nil {
				f.node.pending[i] = dataChange{offset: int64(len(f.node.data))}
			}
		}
	}
	return err
}

func (f *simFile) Close() error {
	return f.do("close", func() error {
		f.closed = true
		return nil
	})
}
