package server

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"syscall"
	"time"
)

// A cipher lets a TLS connection be driven like a plain one: reads and writes that never wait.
//
// crypto/tls survives a read that fails with a temporary error, which EAGAIN is, but
// not a write that does. So it writes its records to memory, and they are sent from there.
type cipher struct {
	tls  *tls.Conn
	wire wire

	// When the socket takes only part of some records, unsent holds the rest. The text in them
	// is reported as not written, so the outbox offers it again, and that many bytes are skipped.
	unsent      []byte
	unsentPlain int

	// A replica's stream is written from a goroutine that outlives the connection, and so its descriptor.
	streamMu sync.Mutex
	ended    bool
}

// A wire is the socket as crypto/tls sees it. During the handshake it is an ordinary one.
type wire struct {
	net.Conn
	fd          uintptr
	established bool

	mu      sync.Mutex // The reader writes too: alerts, and answers to key updates.
	records *[]byte
}

const (
	handshakeTime = 10 * time.Second
	// sealBytes is how much text is encrypted for one system call.
	sealBytes = 64 << 10
)

var errUnreadRecords = errors.New("the client asks for TLS messages that it does not read")

func newCipher(socket net.Conn, fd uintptr, config *tls.Config) *cipher {
	c := &cipher{wire: wire{Conn: socket, fd: fd}}
	c.tls = tls.Server(&c.wire, config)
	return c
}

func (c *cipher) handshake() error {
	giveUp := time.AfterFunc(handshakeTime, func() { _ = c.wire.SetDeadline(longAgo) })
	defer giveUp.Stop()
	// On a goroutine of its own, so that the deep stack that it needs is not the connection's for good.
	outcome := make(chan error)
	go func() { outcome <- c.tls.Handshake() }()
	err := <-outcome
	c.wire.established = true
	return err
}

func (w *wire) Read(p []byte) (int, error) {
	if !w.established {
		return w.Conn.Read(p)
	}
	n, err := receive(w.fd, p)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (w *wire) Write(p []byte) (int, error) {
	if !w.established {
		return w.Conn.Write(p)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.records == nil {
		w.records = replyBuffers.Get().(*[]byte)
	}
	if len(*w.records) > 4*sealBytes {
		return 0, errUnreadRecords
	}
	*w.records = append(*w.records, p...)
	return len(p), nil
}

// flush sends what the socket takes of the records, and keeps the rest.
func (c *cipher) flush() error {
	c.wire.mu.Lock()
	records := c.wire.records
	c.wire.records = nil
	c.wire.mu.Unlock()
	if records == nil {
		return nil
	}
	n, err := trySend(c.wire.fd, *records)
	c.unsent, *records = append(c.unsent, (*records)[n:]...), (*records)[:0]
	replyBuffers.Put(records)
	return err
}

// receive fills p as far as it can, and returns EAGAIN if there was nothing.
func (c *cipher) receive(p []byte) (total int, err error) {
	for n := 0; total < len(p) && err == nil; total += n {
		n, err = c.tls.Read(p[total:])
	}
	if total > 0 { // A lasting error comes again.
		return total, nil
	}
	return 0, err
}

func (c *cipher) tryWrite(p []byte) (written int, err error) {
	for written < len(p) {
		n, err := c.tls.Write(p[written:min(written+sealBytes, len(p))])
		if err = errors.Join(err, c.flush()); err != nil || c.unsent != nil {
			c.unsentPlain = n
			return written, err
		}
		written += n
	}
	return written, nil
}

func (c *cipher) writeAll(chunks net.Buffers) (written int64, err error) {
	c.streamMu.Lock()
	defer c.streamMu.Unlock()
	if c.ended {
		return 0, net.ErrClosed
	}
	for _, chunk := range chunks {
		for n := 0; len(chunk) > 0 && err == nil; chunk, written = chunk[n:], written+int64(n) {
			if n = min(c.unsentPlain, len(chunk)); n == 0 {
				n, err = c.tryWrite(chunk)
				continue
			}
			if c.unsentPlain -= n; c.unsent != nil {
				_, err = c.wire.Conn.Write(c.unsent)
				c.unsent = nil
			}
		}
	}
	return written, err
}

// end stops all writing. If the stream is complete it tells the client so, should the socket have room.
func (c *cipher) end(complete bool) {
	_ = c.wire.SetDeadline(longAgo)
	c.streamMu.Lock()
	defer c.streamMu.Unlock()
	if c.ended = true; complete && c.unsent == nil && c.tls.CloseWrite() == nil {
		_ = c.flush()
	}
}

// trySend writes what the socket takes without waiting.
func trySend(fd uintptr, p []byte) (int, error) {
	n, err := send(fd, p)
	if err == syscall.EAGAIN {
		return 0, nil
	}
	return n, err
}
