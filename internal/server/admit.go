package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"strconv"
	"syscall"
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
		s.running.Go(func() { refuse(socket, tlsConfig, reason) })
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
	case s.Engine.SessionCount() >= settings.MaxClients:
		return errTooManyClients
	case isTCP && !remote.IP.IsLoopback() && settings.ProtectedMode && s.Engine.ACL.Default().NoPassword():
		return errProtectedMode
	}
	return nil
}

// refuse tells a client why, if it will listen. The connection ends either way.
func refuse(socket net.Conn, tlsConfig *tls.Config, reason error) {
	_ = socket.SetDeadline(time.Now().Add(time.Second))
	if tlsConfig != nil {
		socket = tls.Server(socket, tlsConfig)
	}
	_, _ = io.WriteString(socket, "-"+reason.Error()+"\r\n")
	_ = socket.Close()
}

// reservedDescriptors are kept for listeners, files and links to other servers.
const reservedDescriptors = 64

// fitMaxClients keeps maxclients within the limit on open files, which Go has already raised as far as it can go.
func (s *Server) fitMaxClients() error {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return err
	}
	most, settings := int(min(files.Cur, 1<<40))-reservedDescriptors, s.Engine.Config
	if most < 1 {
		return fmt.Errorf("the limit of %d open files is too low; raise it with ulimit -n", files.Cur)
	}
	settings.OnChange(func(_, next *config.Settings) error {
		if next.MaxClients <= most {
			return nil
		}
		return config.Refusal{Setting: "maxclients",
			Reason: "The operating system is not able to handle the specified number of clients, try with " + strconv.Itoa(most)}
	})
	if settings.Load().MaxClients <= most {
		return nil
	}
	s.log.Warn("maxclients is lowered to fit the limit on open files; raise that with ulimit -n", "maxclients", most, "files", files.Cur)
	return settings.Set("maxclients", strconv.Itoa(most))
}
