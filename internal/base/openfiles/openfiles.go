// Package openfiles shares out the process's limit on open files, so that no number of
// connections can take those that the journal needs. Whatever others can make the server
// open has a Share. Clients get what the shares leave.
package openfiles

import (
	"context"
	"errors"
	"net"
	"sync"
	"syscall"
	"time"
)

// The sizes of the shares.
const (
	// Own is for the journal, snapshots, listeners, the poller, the pipes for large replies and the log.
	Own = 40
	// Refused is for clients that are being told that there is no room.
	Refused = 8
	// Migrate is for the connections of MIGRATE.
	Migrate = 16
	// HTTP is for metrics and probes.
	HTTP = 16
)

// Limit returns the limit, which Go has already raised as far as it can go.
func Limit() int {
	var files syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) // It fails only for an unknown resource.
	return int(min(files.Cur, 1<<30))
}

// Members is the size of the share for connections to other members, and of that for connections from them.
func Members() int { return min(Limit()/8, 2048) }

// ErrUsedUp says that a Share has no file left.
var ErrUsedUp = errors.New("too many connections of this kind are open")

// A Share counts the open files of one use. It is safe for concurrent use.
type Share chan struct{}

// NewShare returns a Share of that many files.
func NewShare(size int) Share { return make(Share, size) }

// Take reports whether one more file may be opened. If so, call Give once it is closed.
func (s Share) Take() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

// Give undoes Take.
func (s Share) Give() { <-s }

// Dial connects to a TCP address. It waits up to the timeout for a file, and as long again
// for the connection, which counts until it is closed.
func (s Share) Dial(ctx context.Context, address string, timeout time.Duration) (net.Conn, error) {
	if !s.Take() {
		select {
		case s <- struct{}{}:
		case <-time.After(timeout):
			return nil, ErrUsedUp
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	dialer := net.Dialer{Timeout: timeout}
	socket, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		s.Give()
		return nil, err
	}
	return &counted{Conn: socket, give: sync.OnceFunc(s.Give)}, nil
}

type counted struct {
	net.Conn
	give func()
}

func (c *counted) Close() error {
	defer c.give()
	return c.Conn.Close()
}
