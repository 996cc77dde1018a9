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
)

// A Sender is safe for concurrent use. The zero Sender is ready.
type Sender struct {
	pipes   [maxPipes]pipe
	refused atomic.Bool // as some sandboxes do
}

// A pipe carries references to pages. It is empty whenever it is unlocked.
type pipe struct {
	sync.Mutex
	ends [2]int
	open bool
}

// Available reports whether Send is worth trying.
func (s *Sender) Available() bool { return !s.refused.Load() }

// Send writes what the socket takes of a text without waiting. With more, the caller is about to write again.
// Unless it is done, the caller must copy the rest, which also finds any error.
func (s *Sender) Send(socket int, text []byte, more bool) (written int, done bool) {
	p := s.takePipe()
	if p == nil {
		return 0, false
	}
	defer p.Unlock()
	for written < len(text) {
		held, errno := p.fill(text[written:])
		if errno != 0 {
			s.refused.Store(errno == syscall.ENOSYS || errno == syscall.EPERM)
			return written, false
		}
		n, errno := p.drain(socket, held, more || written+held < len(text))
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

func (p *pipe) fill(text []byte) (int, syscall.Errno) {
	vector := unix.Iovec{Base: &text[0]}
	vector.SetLen(len(text))
	n, err := unix.Vmsplice(p.ends[1], []unix.Iovec{vector}, unix.SPLICE_F_NONBLOCK)
	errno, _ := err.(syscall.Errno)
	return n, errno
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
		s.pipes[i].close()
	}
}
