package server

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/server/logging"
)

const (
	errTLSSettings    engine.Error = "Unable to update TLS configuration. Check server logs."
	errTooManyClients engine.Error = "ERR max number of clients reached"
	errProtectedMode  engine.Error = "DENIED Redis is running in protected mode because protected mode is enabled and no password is set " +
		"for the default user. In this mode connections are only accepted from the loopback interface. To serve other machines, " +
		"set requirepass, or set protected-mode to no if only trusted clients can reach this one."
)

// admit serves a new socket or turns it away.
func (s *Server) admit(socket net.Conn, secure bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return socket.Close()
	}
	var tlsConfig *tls.Config
	if secure {
		tlsConfig = s.tls.Load()
	}
	settings := s.Engine.Config.Load()
	if reason := s.refusal(socket, settings); reason != nil {
		s.Engine.Counters.RejectedConnections.Add(1)
		s.refuse(socket, tlsConfig, reason)
		return nil
	}
	if tcp, ok := socket.(*net.TCPConn); ok {
		idle := settings.TCPKeepAlive
		keepAlive := net.KeepAliveConfig{Enable: idle > 0, Idle: idle, Interval: max(idle/3, time.Second), Count: 3}
		_ = tcp.SetKeepAliveConfig(keepAlive) // The client may have left already.
	}
	c := newConn(s, socket)
	s.conns[c] = struct{}{}
	s.running.Add(1)
	if tlsConfig == nil {
		c.start(nil)
	} else {
		go c.startSecure(tlsConfig)
	}
	return nil
}

func (c *conn) startSecure(config *tls.Config) {
	c.cipher = newCipher(c.accepted, config)
	err := c.cipher.handshake()
	if err != nil {
		c.server.log.Log(context.Background(), logging.Verbose, "a TLS handshake failed", "address", c.RemoteAddr().String(), "error", err)
	}
	c.start(err)
}

// forget closes a connection that has ended.
func (s *Server) forget(c *conn) {
	s.loop.remove(c)
	c.close()
	c.session.Out.Abort() // A stream must not wait for it.
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
	s.running.Done()
}

func (s *Server) refusal(socket net.Conn, settings *config.Settings) error {
	remote, isTCP := socket.RemoteAddr().(*net.TCPAddr)
	switch {
	case s.Engine.SessionCount() >= settings.MaxClients, len(s.conns) >= s.clientFiles:
		return errTooManyClients
	case isTCP && !remote.IP.IsLoopback() && settings.ProtectedMode && s.Engine.ACL.Default().NoPassword():
		return errProtectedMode
	}
	return nil
}

// refuse tells a client why, if it will listen. The connection ends either way.
func (s *Server) refuse(socket net.Conn, tlsConfig *tls.Config, reason error) {
	tell := func(stream net.Conn) {
		_ = stream.SetDeadline(time.Now().Add(time.Second))
		_, _ = io.WriteString(stream, "-"+reason.Error()+"\r\n")
		_ = stream.Close()
	}
	switch {
	case tlsConfig == nil:
		tell(socket) // A new socket has room for a line.
	case s.refusing.Take():
		s.running.Go(func() {
			defer s.refusing.Give()
			tell(tls.Server(socket, tlsConfig))
		})
	default:
		_ = socket.Close()
	}
}
