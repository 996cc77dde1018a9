package server

import (
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/config"
)

// listen opens the listeners, and keeps them in step with the settings.
func (s *Server) listen(settings *config.Settings) error {
	s.Engine.Config.OnChange(s.relisten)
	if len(s.listeners) > 0 {
		return nil // The host has given one.
	}
	err := s.openListeners(settings)
	if err == nil && len(s.listeners) == 0 {
		return errors.New("the settings of port and bind leave nothing to listen on")
	}
	return err
}

func (s *Server) openListeners(settings *config.Settings) error {
	if settings.Port == 0 {
		return nil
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

// relisten follows a change of port or bind. The old listeners close first, as the new ones may overlap them.
func (s *Server) relisten(old, next *config.Settings) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || old.Port == next.Port && slices.Equal(old.Bind, next.Bind) {
		return nil
	}
	reopen := func(settings *config.Settings) error {
		return errors.Join(s.closeListeners(), s.openListeners(settings))
	}
	if err = reopen(next); err != nil {
		refusal := config.Refusal{Setting: "port", Reason: "Unable to listen on this port. Check server logs."}
		if old.Port == next.Port {
			refusal = config.Refusal{Setting: "bind", Reason: "Failed to bind to specified addresses."}
		}
		s.log.Warn("cannot change the listeners", "error", errors.Join(err, reopen(old)))
		err = refusal
	}
	s.startAccepting()
	return err
}

// closeListeners and startAccepting need mu once clients may be connected.
func (s *Server) closeListeners() (err error) {
	for _, l := range s.listeners {
		err = errors.Join(err, l.Close())
	}
	s.listeners = nil
	return err
}

func (s *Server) startAccepting() {
	for _, l := range s.listeners {
		s.running.Go(func() { s.accept(l) })
	}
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
