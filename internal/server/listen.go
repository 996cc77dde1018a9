package server

import (
	"errors"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/config"
)

func (s *Server) listen(settings *config.Settings) error {
	if len(s.listeners) > 0 {
		return nil // The host has given one.
	}
	for _, bind := range settings.Bind {
		host, optional := strings.CutPrefix(bind, "-")
		network := "tcp4"
		if strings.Contains(host, ":") {
			network = "tcp6"
		}
		host = strings.TrimSuffix(host, "*")
		l, err := net.Listen(network, net.JoinHostPort(host, strconv.Itoa(settings.Port)))
		if err == nil {
			s.listeners = append(s.listeners, l)
		} else if !optional {
			return err
		}
	}
	return nil
}

func (s *Server) closeListeners() (err error) {
	for _, l := range s.listeners {
		err = errors.Join(err, l.Close())
	}
	return err
}

func (s *Server) accept(l net.Listener) {
	for {
		socket, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.log.Warn("cannot accept a connection", "error", err)
			time.Sleep(100 * time.Millisecond) // Descriptors may have run out.
			continue
		}
		s.serve(socket)
	}
}

func (s *Server) serve(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		_ = socket.Close() // Nothing was written.
		return
	}
	c := newConn(s.Engine, socket)
	s.conns[c] = struct{}{}
	s.running.Go(func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c)
	})
}

const sweepInterval = 100 * time.Millisecond

// sweep does the periodic checks on each connection.
func (s *Server) sweep() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		c.confirmOpen()
	}
}
