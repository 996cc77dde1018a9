package splice

import (
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// maxPipes bounds the open files. Each is busy for microseconds at a time.
	maxPipes  = 4
	pipeBytes = 1 << 20

	// maxVectors are given to the kernel at once.
	maxVectors = 64
	stageBytes = 4 * maxVectors * MaxCopiedBytes
)

// A Sender is safe for concurrent use. The zero Sender is ready.
type Sender struct {
	pipes   [maxPipes]pipe
	refused atomic.Bool // as some sandboxes do
}

// A pipe carries references to pages. It is empty whenever it is unlocked.
type pipe struct {
	sync.Mutex
	ends    [2]int
	open    bool
	vectors [maxVectors]unix.Iovec
	// stage has the copies of short parts. No byte of it is written twice: when it is full, its pages are replaced.
	stage []byte
}

// Available reports whether Send is worth trying.
func (s *Sender) Available() bool { return !s.refused.Load() }

// Send writes what the socket takes of some parts without waiting. With more, the caller is about to write again.
// Unless it is done, the caller must copy the rest, which also finds any error.
func (s *Sender) Send(socket int, parts [][]byte, more bool) (written int, done bool) {
	p := s.takePipe()
	if p == nil {
		return 0, false
	}
	defer p.Unlock()
	for parts = Skip(parts, 0); len(parts) > 0; {
		held, errno := p.fill(parts)
		if errno != 0 {
			s.refused.Store(errno == syscall.ENOSYS || errno == syscall.EPERM)
			return written, false
		}
		parts = Skip(parts, held)
		n, errno := p.drain(socket, held, more || len(parts) > 0)
		written += n
		if n < held {
			p.close() // That drops what it holds.
			s.refused.Store(errno == syscall.ENOSYS || errno == syscall.EPERM || errno == syscall.EINVAL)
			return written, errno == syscall.EAGAIN
		}
	}
	return written, true
}

func (s *Sender) takePipe() *pipe {
	for i := range s.pipes {
		p := &s.pipes[i]
		if !p.TryLock() {
			continue
		}
		if !p.open && unix.Pipe2(p.ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK) == nil {
			p.open = true
			_, _ = unix.FcntlInt(uintptr(p.ends[0]), unix.F_SETPIPE_SZ, pipeBytes) // A smaller one only takes more calls.
		}
		if p.open {
			return p
		}
		p.Unlock()
		break
	}
	return nil
}

func (p *pipe) fill(parts [][]byte) (held int, _ syscall.Errno) {
	err := p.makeRoom()
	if err == nil {
		held, err = unix.Vmsplice(p.ends[1], p.describe(parts), unix.SPLICE_F_NONBLOCK)
	}
	errno, _ := err.(syscall.Errno)
	return held, errno
}

// makeRoom leaves the stage with enough for one call of describe.
func (p *pipe) makeRoom() (err error) {
	switch {
	case p.stage == nil:
		p.stage, err = unix.Mmap(-1, 0, stageBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	case cap(p.stage)-len(p.stage) < maxVectors*MaxCopiedBytes:
		err = unix.Madvise(p.stage[:stageBytes], unix.MADV_DONTNEED)
	default:
		return nil
	}
	if err == nil {
		p.stage = p.stage[:0]
	}
	return err
}

func (p *pipe) describe(parts [][]byte) []unix.Iovec {
	vectors := p.vectors[:0]
	for _, part := range parts[:min(len(parts), maxVectors)] {
		if len(part) <= MaxCopiedBytes {
			p.stage = append(p.stage, part...)
			part = p.stage[len(p.stage)-len(part):]
		}
		if len(part) > 0 {
			vectors = append(vectors, unix.Iovec{Base: &part[0]})
			vectors[len(vectors)-1].SetLen(len(part))
		}
	}
	return vectors
}

// drain goes on until the socket says that it is full, as only then will it report room.
func (p *pipe) drain(socket, bytes int, more bool) (written int, _ syscall.Errno) {
	flags := uintptr(unix.SPLICE_F_NONBLOCK)
	if more {
		flags |= unix.SPLICE_F_MORE
	}
	for written < bytes {
		n, _, errno := syscall.RawSyscall6(unix.SYS_SPLICE, uintptr(p.ends[0]), 0, uintptr(socket), 0, uintptr(bytes-written), flags)
		if errno != 0 || n == 0 {
			return written, errno
		}
		written += int(n)
	}
	return written, 0
}

func (p *pipe) close() {
	if p.open {
		_, _ = unix.Close(p.ends[0]), unix.Close(p.ends[1]) // Nothing is lost with them.
		p.open = false
	}
}

// Close frees a Sender that nobody uses any more.
func (s *Sender) Close() {
	for i := range s.pipes {
		p := &s.pipes[i]
		p.close()
		if p.stage != nil {
			_ = unix.Munmap(p.stage[:stageBytes]) // It fails only for a bad range.
		}
	}
}
