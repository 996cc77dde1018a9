// Package link connects members to each other, on their client port plus PortOffset.
//
// A connection opens with one line, inside TLS if there is any:
//
//	REDSTART-GROUP/1 service address-of-the-caller
//
// What follows belongs to the service, and is mostly frames: eight bytes of
// length, little-endian, and that many bytes.
package link

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/openfiles"
)

// PortOffset is added to a member's client port to give the port for other members.
const PortOffset = 10000

const (
	protocol         = "REDSTART-GROUP/1"
	handshakeTimeout = 2 * time.Second
	acceptRetryDelay = 100 * time.Millisecond
)

// A Handler serves a connection, which is closed when it returns or the Port closes.
type Handler func(context.Context, *Conn)

// A Port is one member's end of its connections.
type Port struct {
	self     string
	security atomic.Pointer[Security]
	handlers map[string]Handler
	accepted openfiles.Room
	dialed   openfiles.Share
}

// Security is how each end of a connection checks the other.
type Security struct{ Incoming, Outgoing *tls.Config }

// NewPort returns the Port of the member that clients reach at self. If security is nil, anyone is trusted.
func NewPort(self string, security *Security) *Port {
	p := &Port{self: self, handlers: map[string]Handler{}}
	p.SetSecurity(security)
	p.accepted.Size, p.dialed = openfiles.Members(), openfiles.NewShare(openfiles.Members())
	return p
}

// SetSecurity applies to the connections from now on.
func (p *Port) SetSecurity(security *Security) { p.security.Store(security) }

// Handle adds a service. Call it before Serve.
func (p *Port) Handle(service string, h Handler) { p.handlers[service] = h }

// SplitAddress checks the address of a member, and returns its parts.
func SplitAddress(address string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(address)
	if err == nil {
		port, err = strconv.Atoi(digits)
	}
	odd := strings.ContainsFunc(host, func(r rune) bool { return r <= ' ' || r > '~' || r == ',' })
	if err != nil || host == "" || odd || port < 1 || port+PortOffset > 65535 {
		return "", 0, fmt.Errorf("%q is not host:port with a port from 1 to %d", address, 65535-PortOffset)
	}
	return host, port, nil
}

// Serve accepts connections until ctx ends, then closes the listener and waits for the handlers.
func (p *Port) Serve(ctx context.Context, l net.Listener) {
	l = p.accepted.Listener(l)
	var serving sync.WaitGroup
	defer serving.Wait()
	context.AfterFunc(ctx, func() { _ = l.Close() })
	for {
		socket, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(acceptRetryDelay) // Descriptors may have run out.
			continue
		}
		serving.Go(func() { p.serve(ctx, socket) })
	}
}

// serve says nothing to a caller that it does not accept. The caller's own log has the reason.
func (p *Port) serve(ctx context.Context, socket net.Conn) {
	stream := socket
	if security := p.security.Load(); security != nil {
		stream = tls.Server(socket, security.Incoming)
	}
	c := newConn(ctx, socket, stream)
	defer c.Close()
	c.SetTimeout(handshakeTimeout)
	line, err := c.in.ReadSlice('\n')
	if words := strings.Fields(string(line)); err == nil && len(words) == 3 && words[0] == protocol && p.handlers[words[1]] != nil {
		openfiles.Keep(socket)
		c.Caller = words[2]
		c.SetTimeout(0)
		p.handlers[words[1]](ctx, c)
	}
}

// Dial connects to a service of the member that clients reach at address. The connection ends with ctx.
func (p *Port) Dial(ctx context.Context, address, service string) (*Conn, error) {
	host, port, err := SplitAddress(address)
	if err != nil {
		return nil, err
	}
	socket, err := p.dialed.Dial(ctx, net.JoinHostPort(host, strconv.Itoa(port+PortOffset)), handshakeTimeout)
	if err != nil {
		return nil, err
	}
	stream := socket
	if security := p.security.Load(); security != nil {
		stream = tls.Client(socket, security.Outgoing)
	}
	c := newConn(ctx, socket, stream)
	c.SetTimeout(handshakeTimeout)
	if _, err := fmt.Fprintln(c, protocol, service, p.self); err != nil {
		c.Close()
		return nil, err
	}
	c.SetTimeout(0)
	return c, nil
}
