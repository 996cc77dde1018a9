package dumpcmd

import (
	"context"
	"crypto/tls"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/base/openfiles"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

const (
	maxLinkIdle    = 10 * time.Second
	maxCachedLinks = openfiles.Migrate / 2
)

// sockets counts the links of the whole process, as the limit on open files is the process's.
var sockets = openfiles.NewShare(openfiles.Migrate)

// A target is a server, as seen with some credentials.
type target struct {
	address, credentials string
	secure               bool
}

// A link is a connection to a target.
type link struct {
	*client.Conn
	socket    *client.IdleConn
	idleSince time.Time
}

// dial returns nil if the target cannot be reached in time.
func dial(to target, secure *tls.Config, timeout time.Duration) *link {
	conn, err := sockets.Dial(context.Background(), to.address, timeout)
	if err != nil {
		return nil
	}
	socket := &client.IdleConn{Conn: conn}
	if secure != nil {
		return &link{Conn: client.New(tls.Client(socket, secure)), socket: socket}
	}
	return &link{Conn: client.New(socket), socket: socket}
}

func (l *link) close() { _ = l.Close() } // Nothing is left to lose.

// A linkCache keeps an idle link for each target, as moving many keys takes many a MIGRATE.
type linkCache struct {
	mu   sync.Mutex
	idle map[target]*link
}

func (c *linkCache) len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.idle)
}

// take returns a link for the caller's sole use, or nil.
func (c *linkCache) take(to target) *link {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.idle[to]
	delete(c.idle, to)
	return l
}

func (c *linkCache) put(to target, l *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.idle[to] != nil || len(c.idle) == maxCachedLinks {
		l.close()
		return
	}
	if c.idle == nil {
		c.idle = map[target]*link{}
	}
	c.idle[to], l.idleSince = l, time.Now()
}

// closeIdle closes the links that have been idle since before a time.
func (c *linkCache) closeIdle(before time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for to, l := range c.idle {
		if l.idleSince.Before(before) {
			l.close()
			delete(c.idle, to)
		}
	}
}
