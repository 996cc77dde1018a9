package replica

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync/atomic"
)

// A spool is a file without a name that one goroutine writes while another reads behind it.
type spool struct {
	file  *os.File
	size  atomic.Int64
	read  int64
	grown chan struct{}

	finished chan struct{}
	err      error // of the writer, once it has finished
}

func newSpool(dir string) (*spool, error) {
	file, err := os.CreateTemp(dir, "sync-*.tmp")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &spool{file: file, grown: make(chan struct{}, 1), finished: make(chan struct{})}, nil
}

func (s *spool) Write(p []byte) (int, error) {
	n, err := s.file.Write(p)
	s.size.Add(int64(n))
	signal(s.grown)
	return n, err
}

// A revisable is a spool whose writer may go back, as nobody reads it until it is finished.
type revisable struct{ *spool }

func (r revisable) WriteAt(p []byte, offset int64) (int, error) { return r.file.WriteAt(p, offset) }

// finish says that nothing more will be written. If err is not nil, reads fail with it.
func (s *spool) finish(err error) {
	s.err = err
	close(s.finished)
}

func (s *spool) Read(p []byte) (int, error) {
	for s.read == s.size.Load() {
		select {
		case <-s.grown:
		case <-s.finished:
			if s.err != nil || s.read == s.size.Load() {
				return 0, cmp.Or(s.err, io.EOF)
			}
		}
	}
	n, err := s.file.ReadAt(p[:min(int64(len(p)), s.size.Load()-s.read)], s.read)
	s.read += int64(n)
	return n, err
}

func (s *spool) close() { _ = s.file.Close() } // Nothing in it is wanted any more.
