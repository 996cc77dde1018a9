// Package client is a small blocking RESP2 and RESP3 client.
//
// It does nothing unasked: no handshake, no retry, no pool. Send AUTH, HELLO
// and SELECT with Do, and bound a wait with SetDeadline.
package client

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"net"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

const (
	readBufferBytes = 64 << 10
	keptQueueBytes  = 1 << 20 // A larger request buffer is let go once sent.
)

// A Conn is a connection to a server. One goroutine may send while another receives.
type Conn struct {
	net.Conn
	// Reader holds what has arrived. Callers may use it for bytes that are
	// not replies, such as the snapshot after PSYNC.
	Reader *bufio.Reader
	queue  []byte
}

// Dial connects to an address on the network "tcp" or "unix", with TLS unless
// config is nil. The context bounds only the connecting and the TLS handshake.
func Dial(ctx context.Context, network, address string, config *tls.Config) (*Conn, error) {
	dial := new(net.Dialer).DialContext
	if config != nil {
		dial = (&tls.Dialer{Config: config}).DialContext
	}
	conn, err := dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return New(conn), nil
}

// New takes over an open connection.
func New(conn net.Conn) *Conn {
	return &Conn{Conn: conn, Reader: bufio.NewReaderSize(conn, readBufferBytes)}
}

// Read reads raw bytes through Reader, so that none that were buffered are skipped.
func (c *Conn) Read(p []byte) (int, error) { return c.Reader.Read(p) }

// Send queues a command until the next Flush.
func (c *Conn) Send(args ...string) { c.queue = resp.AppendCommand(c.queue, args...) }

// SendBytes is Send for arguments held as bytes, which it copies.
func (c *Conn) SendBytes(args ...[]byte) { c.queue = resp.AppendCommand(c.queue, args...) }

// Flush writes the queued commands.
func (c *Conn) Flush() error {
	_, err := c.Write(c.queue)
	if c.queue = c.queue[:0]; cap(c.queue) > keptQueueBytes {
		c.queue = nil
	}
	return err
}

// Receive reads the next reply or push. An error reply is a Value;
// after an error the connection is of no further use.
func (c *Conn) Receive() (Value, error) { return ReadValue(c.Reader) }

// Do sends a command and receives one reply. An error reply comes back
// both as the Value and as a ReplyError.
func (c *Conn) Do(args ...string) (Value, error) {
	replies, err := c.Pipeline(args)
	if err != nil {
		return Value{}, err
	}
	return replies[0], replies[0].Err()
}

// Pipeline sends the commands in one write and receives a reply for each.
// Error replies are among the Values.
func (c *Conn) Pipeline(commands ...[]string) ([]Value, error) {
	for _, args := range commands {
		c.Send(args...)
	}
	if err := c.Flush(); err != nil {
		return nil, err
	}
	replies := make([]Value, len(commands))
	for i := range replies {
		var err error
		if replies[i], err = c.Receive(); err != nil {
			return nil, fmt.Errorf("reading a reply: %w", err)
		}
	}
	return replies, nil
}
