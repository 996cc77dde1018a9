package client

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestIdleConnTimesOutOnlyWithoutProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		c := &IdleConn{Conn: near}
		c.SetIdleTimeout(time.Second)
		const pieces = 5
		go func() {
			for range pieces {
				time.Sleep(900 * time.Millisecond)
				_, _ = io.CopyN(io.Discard, far, progressBytes)
			}
		}()
		if n, err := c.Write(make([]byte, pieces*progressBytes)); n != pieces*progressBytes || err != nil {
			t.Errorf("a slow write ended after %d bytes: %v", n, err)
		}
		if _, err := c.Write([]byte("x")); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a write that nobody reads: %v", err)
		}
		if _, err := c.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a read from a silent peer: %v", err)
		}
	})
}
