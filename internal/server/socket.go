package server

import (
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/server/splice"
)

// A socket is a client's connection, with or without TLS. Its reads and writes never wait, but for stream.
type socket struct {
	fd         int     // zero until detach
	cipher     *cipher // nil without TLS
	aborted    atomic.Bool
	stuck      bool         // it is watched for room, on its owner's account
	patient    bool         // it reports input only once there is lowWaterBytes
	paced      bool         // see isPaced
	descriptor atomic.Int32 // fd, for other goroutines
	// accepted is the socket as Go accepted it. After detach it only knows the addresses.
	accepted net.Conn
	loop     *loop

	// A stream is written by a goroutine that outlives the connection, and so its descriptor.
	room     atomic.Pointer[chan struct{}] // set once there is a stream
	streamMu sync.Mutex
	closed   bool
}

// LocalAddr implements engine.Link.
func (s *socket) LocalAddr() net.Addr { return s.accepted.LocalAddr() }

// RemoteAddr implements engine.Link.
func (s *socket) RemoteAddr() net.Addr { return s.accepted.RemoteAddr() }

// Descriptor is the number that CLIENT LIST shows.
func (s *socket) Descriptor() int { return int(s.descriptor.Load()) }

// detach takes the socket from Go's poller, which only closing it does.
func (s *socket) detach() error {
	raw, err := s.accepted.(syscall.Conn).SyscallConn()
	if err != nil {
		return err
	}
	fd := 0
	if closed := raw.Control(func(own uintptr) { fd, err = unix.FcntlInt(own, unix.F_DUPFD_CLOEXEC, 1) }); closed != nil {
		return closed
	} else if err != nil {
		return err
	}
	s.fd, s.paced = fd, isPaced(fd)
	s.descriptor.Store(int32(fd))
	if s.cipher != nil {
		s.cipher.wire.fd = uintptr(fd)
	}
	return s.accepted.Close()
}

// interrupt ends a handshake or a stream, from any goroutine.
func (s *socket) interrupt() {
	s.aborted.Store(true)
	_ = s.accepted.SetDeadline(time.Unix(1, 0)) // It fails once there is no handshake to end.
	s.noteRoom()
}

func (s *socket) receive(p []byte) (int, error) {
	if s.cipher != nil {
		return s.cipher.receive(p)
	}
	return receive(uintptr(s.fd), p)
}

// lowWaterBytes spares a long request a turn for each of its packets.
const lowWaterBytes = 192 << 10

// awaitBytes says how much must arrive before any input is of use.
func (s *socket) awaitBytes(missing int) {
	if patient := missing >= lowWaterBytes; patient != s.patient && s.cipher == nil {
		s.patient = patient
		mark := 1
		if patient {
			mark = lowWaterBytes
		}
		_ = unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_RCVLOWAT, mark) // If it cannot be raised, it need not be lowered.
	}
}

func (s *socket) tryWrite(p []byte) (int, error) {
	if s.cipher != nil {
		return s.cipher.tryWrite(p)
	}
	return trySend(uintptr(s.fd), p)
}

// maxParts is as many as one system call writes.
const maxParts = 16

// tryWriteParts lends the kernel those parts that may be lent, and has it copy the others.
func (s *socket) tryWriteParts(parts [][]byte) (written int, err error) {
	for s.cipher == nil && s.loop.splicer.Available() {
		from, to := s.lentRun(parts)
		if from == to {
			break
		}
		n, err := s.tryCopyParts(parts[:from], true)
		written += n
		if err != nil || n < lengthOf(parts[:from]) {
			return written, err
		}
		n, done := s.loop.splicer.Send(s.fd, parts[from:to], to < len(parts))
		written += n
		if !done {
			parts = splice.Skip(parts[from:], n)
			break
		}
		if n < lengthOf(parts[from:to]) {
			return written, nil
		}
		parts = parts[to:]
	}
	n, err := s.tryCopyParts(parts, false)
	return written + n, err
}

// lentRun finds the first part that may be lent, and with it those on both sides that can be spliced too.
func (s *socket) lentRun(parts [][]byte) (from, to int) {
	from = slices.IndexFunc(parts, s.lend)
	if from < 0 {
		return 0, 0
	}
	to = from + 1
	for from > 0 && len(parts[from-1]) <= splice.MaxCopiedBytes {
		from--
	}
	for to < len(parts) && (len(parts[to]) <= splice.MaxCopiedBytes || s.lend(parts[to])) {
		to++
	}
	return from, to
}

// lend spares a paced socket the smaller texts: lent pages make more packets than copied ones.
func (s *socket) lend(text []byte) bool {
	return (!s.paced || len(text) > mem.PinnableBytes) && mem.Lend(text)
}

func lengthOf(parts [][]byte) (bytes int) {
	for _, part := range parts {
		bytes += len(part)
	}
	return bytes
}

// tryCopyParts is for stored text, which is seldom in the cache. The kernel copies that slowly, so it
// is prefetched, as much at a time as the cache holds. With more, the caller is about to write again.
func (s *socket) tryCopyParts(parts [][]byte, more bool) (written int, err error) {
	const stepBytes, framingBytes = 512 << 10, 64
	var room [maxParts][]byte
	for skip := 0; len(parts) > 0; {
		step, size := room[:0], 0
		for len(parts) > 0 && len(step) < len(room) {
			part := parts[0][skip:]
			if size+len(part) > stepBytes+framingBytes {
				part = part[:max(stepBytes-size, 0)]
				step, size, skip = append(step, part), size+len(part), skip+len(part)
				break
			}
			step, size, skip, parts = append(step, part), size+len(part), 0, parts[1:]
		}
		n, err := s.tryWriteStep(step, more)
		written += n
		if err != nil || n < size {
			return written, err
		}
	}
	return written, nil
}

func (s *socket) tryWriteStep(parts [][]byte, more bool) (written int, err error) {
	if s.cipher != nil {
		return s.cipher.tryWriteParts(parts)
	}
	for _, part := range parts {
		mem.PrefetchBytes(part)
	}
	written, err = sendParts(uintptr(s.fd), parts, more)
	if err == syscall.EAGAIN {
		return 0, nil
	}
	return written, err
}

// trySend writes what the socket takes without waiting.
func trySend(fd uintptr, p []byte) (int, error) {
	n, err := send(fd, p)
	if err == syscall.EAGAIN {
		return 0, nil
	}
	return n, err
}

// awaitRoom says whether the owner needs a turn when the socket has room.
func (s *socket) awaitRoom(stuck bool) error {
	if stuck == s.stuck {
		return nil
	}
	s.stuck = stuck
	s.streamMu.Lock()
	defer s.streamMu.Unlock()
	if s.room.Load() != nil {
		return nil // The stream has it watched for good.
	}
	return s.loop.poller.WatchWrites(s.fd, stuck)
}

func (s *socket) noteRoom() {
	if room := s.room.Load(); room != nil {
		select {
		case *room <- struct{}{}:
		default:
		}
	}
}

// stream writes all of p. It is for one goroutine, once the owner has nothing more to write.
func (s *socket) stream(p []byte) error {
	for {
		n, err := s.tryStream(p)
		p = p[n:]
		if err != nil || len(p) == 0 {
			return err
		}
		<-*s.room.Load()
	}
}

func (s *socket) tryStream(p []byte) (int, error) {
	s.streamMu.Lock()
	defer s.streamMu.Unlock()
	if s.room.Load() == nil && !s.closed {
		s.room.Store(new(make(chan struct{}, 1)))
		if err := s.loop.poller.WatchWrites(s.fd, true); err != nil {
			return 0, err
		}
	}
	if s.closed || s.aborted.Load() {
		return 0, net.ErrClosed
	}
	return s.tryWrite(p)
}

func (s *socket) close() {
	s.streamMu.Lock()
	defer s.streamMu.Unlock()
	s.closed = true
	if s.fd == 0 {
		_ = s.accepted.Close() // There is nobody left to tell.
		return
	}
	if s.cipher != nil && !s.aborted.Load() {
		s.cipher.sayGoodbye()
	}
	_ = unix.Close(s.fd) // Likewise.
}
