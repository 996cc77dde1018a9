package client

import (
	"net"
	"slices"
	"sync/atomic"
	"time"
)

// progressBytes is how much of a long write must pass within the timeout.
const progressBytes = 64 << 10

// An IdleConn times out only when a read or write makes no progress, however much there is to transfer.
type IdleConn struct {
	net.Conn
	timeout atomic.Int64
}

// SetIdleTimeout applies to later reads and writes. While it is zero, they leave the deadlines alone.
func (c *IdleConn) SetIdleTimeout(d time.Duration) { c.timeout.Store(int64(d)) }

func (c *IdleConn) Read(p []byte) (int, error) {
	if d := time.Duration(c.timeout.Load()); d > 0 {
		_ = c.SetReadDeadline(time.Now().Add(d)) // It fails only where Read does.
	}
	return c.Conn.Read(p)
}

func (c *IdleConn) Write(p []byte) (written int, _ error) {
	d := time.Duration(c.timeout.Load())
	if d == 0 {
		return c.Conn.Write(p)
	}
	for piece := range slices.Chunk(p, progressBytes) {
		_ = c.SetWriteDeadline(time.Now().Add(d)) // It fails only where Write does.
		n, err := c.Conn.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
