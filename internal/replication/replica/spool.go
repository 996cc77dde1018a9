package replica

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/redstartdb/redstart/internal/base/sysmem"
)

const (
	spoolBlockBytes = 256 << 10
	// A streaming spool may always hold minSpoolBlocks in memory, and more while that leaves spoolMarginBytes for writes.
	minSpoolBlocks   = 2
	spoolMarginBytes = 16 << 20
)

var errSpoolFull = errors.New("there is no room for the snapshot in dir, nor in memory")

// A spool holds a snapshot between one goroutine that writes it and one that reads it. It is a
// file without a name for as long as the directory takes it, and memory from there on.
type spool struct {
	ctx    context.Context
	memory *sysmem.Budget
	// streaming means that it is read while it is written. Then a writer that lacks room waits, instead of failing.
	streaming bool
	file      *os.File // nil if the directory is read-only

	mu        sync.Mutex
	fileBytes int64
	blocks    [][]byte // what follows the file and has not been read
	size      int64
	read      int64

	grown, shrunk chan struct{}
	finished      chan struct{}
	err           error // of the writer, once it has finished
}

func newSpool(ctx context.Context, dir string, memory *sysmem.Budget, streaming bool) *spool {
	s := &spool{ctx: ctx, memory: memory, streaming: streaming,
		grown: make(chan struct{}, 1), shrunk: make(chan struct{}, 1), finished: make(chan struct{})}
	if file, err := os.CreateTemp(dir, "sync-*.tmp"); err == nil {
		s.file = file
		_ = os.Remove(file.Name()) // It serves all the same.
	}
	return s
}

// Write takes a part of p only if it fails.
func (s *spool) Write(p []byte) (n int, _ error) {
	defer signal(s.grown)
	if s.file != nil && s.size == s.fileBytes {
		n, _ = s.file.Write(p) // What the disk has no room for goes to memory.
		s.mu.Lock()
		s.fileBytes += int64(n)
		s.size = s.fileBytes
		s.mu.Unlock()
	}
	for n < len(p) {
		n += s.fillLastBlock(p[n:])
		if n < len(p) {
			if err := s.addBlock(); err != nil {
				return n, err
			}
		}
	}
	return n, nil
}

func (s *spool) fillLastBlock(p []byte) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.blocks) == 0 {
		return 0
	}
	last := &s.blocks[len(s.blocks)-1]
	n := min(len(p), cap(*last)-len(*last))
	*last = append(*last, p[:n]...)
	s.size += int64(n)
	return n
}

func (s *spool) addBlock() error {
	for !s.mayGrow() {
		if !s.streaming {
			return errSpoolFull
		}
		signal(s.grown)
		select {
		case <-s.shrunk:
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blocks = append(s.blocks, make([]byte, 0, spoolBlockBytes))
	return nil
}

func (s *spool) mayGrow() bool {
	s.mu.Lock()
	blocks := len(s.blocks)
	s.mu.Unlock()
	if blocks < minSpoolBlocks {
		return true
	}
	return (!s.streaming || s.memory.Room(sysmem.Data) > spoolMarginBytes) && s.memory.Admit(sysmem.Lasting, spoolBlockBytes)
}

// A revisable is a spool whose writer may go back, as nobody reads it until it is finished.
type revisable struct{ *spool }

func (r revisable) WriteAt(p []byte, offset int64) (n int, err error) {
	if offset < r.fileBytes {
		if n, err = r.file.WriteAt(p[:min(int64(len(p)), r.fileBytes-offset)], offset); err != nil {
			return n, err
		}
	}
	for n < len(p) {
		at := offset + int64(n) - r.fileBytes
		n += copy(r.blocks[at/spoolBlockBytes][at%spoolBlockBytes:], p[n:])
	}
	return n, nil
}

// finish says that nothing more will be written. If err is not nil, reads fail with it.
func (s *spool) finish(err error) {
	s.err = err
	close(s.finished)
}

func (s *spool) Read(p []byte) (int, error) {
	for finished := false; ; {
		if n, err := s.readReady(p); n > 0 || err != nil || len(p) == 0 {
			return n, err
		}
		if finished {
			return 0, cmp.Or(s.err, io.EOF)
		}
		select {
		case <-s.grown:
		case <-s.finished:
			finished = true
		}
	}
}

func (s *spool) readReady(p []byte) (n int, err error) {
	s.mu.Lock()
	inFile := s.fileBytes - s.read
	if inFile <= 0 && len(s.blocks) > 0 {
		n = copy(p, s.blocks[0])
		s.blocks[0] = s.blocks[0][n:]
		if cap(s.blocks[0]) == 0 {
			s.blocks[0], s.blocks = nil, s.blocks[1:]
			signal(s.shrunk)
		}
	}
	s.mu.Unlock()
	if inFile > 0 {
		n, err = s.file.ReadAt(p[:min(int64(len(p)), inFile)], s.read)
	}
	s.read += int64(n)
	return n, err
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // Nothing in it is wanted any more.
	}
}
