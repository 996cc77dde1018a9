package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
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
}

// A wire is the socket as crypto/tls sees it. During the handshake it is an ordinary one.
type wire struct {
	net.Conn
	fd uintptr // zero during the handshake

	mu      sync.Mutex // The reader writes too: alerts, and answers to key updates.
	records []byte
}

const (
	handshakeTime = 10 * time.Second
	// sealBytes is how much text is encrypted for one system call.
	sealBytes = 64 << 10
)

var errUnreadRecords = errors.New("the client asks for TLS messages that it does not read")

func newCipher(socket net.Conn, config *tls.Config) *cipher {
	c := &cipher{wire: wire{Conn: socket}}
	c.tls = tls.Server(&c.wire, config)
	return c
}

func (c *cipher) handshake() error {
	ctx, cancel := context.WithTimeout(context.Background(), handshakeTime)
	defer cancel()
	return c.tls.HandshakeContext(ctx)
}

func (w *wire) Read(p []byte) (int, error) {
	if w.fd == 0 {
		return w.Conn.Read(p)
	}
	n, err := receive(w.fd, p)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (w *wire) Write(p []byte) (int, error) {
	if w.fd == 0 {
		return w.Conn.Write(p)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.records == nil {
		w.records = mem.Borrow(2 * sealBytes)
	}
	if len(w.records) > 4*sealBytes {
		return 0, errUnreadRecords
	}
	w.records = append(w.records, p...)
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
	n, err := trySend(c.wire.fd, records)
	c.unsent = append(c.unsent, records[n:]...)
	mem.Return(records)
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
	if c.unsent != nil {
		n, err := trySend(c.wire.fd, c.unsent)
		c.unsent = c.unsent[n:]
		if err != nil || len(c.unsent) > 0 {
			return 0, err
		}
		c.unsent = nil
	}
	written = min(c.unsentPlain, len(p))
	c.unsentPlain -= written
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

func (c *cipher) tryWriteParts(parts [][]byte) (written int, err error) {
	for _, part := range parts {
		n, err := c.tryWrite(part)
		written += n
		if err != nil || n < len(part) {
			return written, err
		}
	}
	return written, nil
}

// sayGoodbye tells the client that the stream is complete, should the socket have room.
func (c *cipher) sayGoodbye() {
	if c.unsent == nil && c.tls.CloseWrite() == nil {
		_ = c.flush() // The connection ends either way.
	}
}
