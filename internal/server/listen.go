package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/config/tlsconf"
)

// An endpoint is the listeners that one setting opens. They change only with Server.mu held once clients may be connected.
type endpoint struct {
	setting   string
	secure    bool
	listeners []net.Listener
}

func (s *Server) endpoints() []*endpoint {
	return []*endpoint{&s.plain, &s.secure, &s.unix, &s.sentinel}
}

// listen opens the listeners, and keeps them in step with the settings.
func (s *Server) listen(settings *config.Settings) error {
	s.Engine.Config.OnChange(s.reloadTLS)
	s.Engine.Config.OnChange(func(old, next *config.Settings) error { return s.relisten(&s.plain, old, next) })
	s.Engine.Config.OnChange(func(old, next *config.Settings) error { return s.relisten(&s.secure, old, next) })
	s.Engine.Config.OnChange(func(old, next *config.Settings) error { return s.relisten(&s.sentinel, old, next) })
	if settings.SentinelPort != 0 && settings.Group == "" {
		return errors.New("sentinel-port needs group")
	}
	s.sentinel.setting, s.sentinel.secure = "sentinel-port", settings.Port == 0 && settings.TLSPort != 0
	err := errors.Join(s.loadTLS(settings), s.secure.openTCP(settings), s.sentinel.openTCP(settings), s.unix.openUnix(settings))
	if s.plain.listeners == nil { // Or the host has given one.
		err = errors.Join(err, s.plain.openTCP(settings))
	}
	if err == nil && !slices.ContainsFunc(s.endpoints(), func(p *endpoint) bool { return p.listeners != nil }) {
		return errors.New("the settings of bind, port, tls-port and unixsocket leave nothing to listen on")
	}
	return err
}

func (p *endpoint) port(settings *config.Settings) int {
	switch p.setting {
	case "sentinel-port":
		return settings.SentinelPort
	case "tls-port":
		return settings.TLSPort
	}
	return settings.Port
}

func (p *endpoint) openTCP(settings *config.Settings) error {
	if p.port(settings) == 0 {
		return nil
	}
	for _, bind := range settings.Bind {
		host, optional := strings.CutPrefix(bind, "-")
		network := "tcp4"
		if strings.Contains(host, ":") {
			network = "tcp6"
		}
		listener := net.ListenConfig{Control: unpaceLoopback}
		l, err := listener.Listen(context.Background(), network, net.JoinHostPort(strings.TrimSuffix(host, "*"), strconv.Itoa(p.port(settings))))
		if err == nil {
			p.listeners = append(p.listeners, l)
		} else if !optional || errors.Is(err, syscall.EADDRINUSE) {
			return err
		}
	}
	return nil
}

func (p *endpoint) openUnix(settings *config.Settings) error {
	path := settings.Path(settings.UnixSocket)
	if path == "" {
		return nil
	}
	if isAbandonedSocket(path) {
		_ = os.Remove(path) // If it stays, Listen says so.
	}
	l, err := net.Listen("unix", path)
	if err != nil {
		return fmt.Errorf("unixsocket: %w", err)
	}
	p.listeners = append(p.listeners, l)
	if settings.UnixSocketGroup != "" {
		err = giveToGroup(path, settings.UnixSocketGroup)
	}
	if err != nil {
		return fmt.Errorf("unixsocketgroup: %w", err)
	}
	if settings.UnixSocketPerm == 0 {
		return nil
	}
	return os.Chmod(path, fs.FileMode(settings.UnixSocketPerm))
}

func giveToGroup(path, name string) error {
	group, err := user.LookupGroup(name)
	if err != nil {
		return err
	}
	id, err := strconv.Atoi(group.Gid)
	if err != nil {
		return err
	}
	return os.Chown(path, -1, id)
}

// isAbandonedSocket reports whether path is what a killed server leaves behind.
func isAbandonedSocket(path string) bool {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return false
	}
	probe, err := net.Dial("unix", path)
	if err == nil {
		_ = probe.Close() // Nothing was written.
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}

func (p *endpoint) close() (err error) {
	for _, l := range p.listeners {
		err = errors.Join(err, l.Close())
	}
	p.listeners = nil
	return err
}

func (s *Server) closeListeners() (err error) {
	for _, p := range s.endpoints() {
		err = errors.Join(err, p.close())
	}
	return err
}

// relisten follows a change of a port or of bind. The old listeners close first, as the new ones may overlap them.
func (s *Server) relisten(p *endpoint, old, next *config.Settings) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	samePort := p.port(old) == p.port(next)
	if s.closed || samePort && slices.Equal(old.Bind, next.Bind) {
		return nil
	}
	defer s.startAccepting(p)
	err := errors.Join(p.close(), p.openTCP(next))
	if err == nil {
		return nil
	}
	s.log.Warn("cannot change the listeners", "error", errors.Join(err, p.close(), p.openTCP(old)))
	if samePort {
		return config.Refusal{Setting: "bind", Reason: "Failed to bind to specified addresses."}
	}
	return config.Refusal{Setting: p.setting, Reason: "Unable to listen on this port. Check server logs."}
}

func (s *Server) loadTLS(settings *config.Settings) error {
	if _, err := tlsconf.Outgoing(settings, ""); err != nil {
		return err
	}
	incoming, err := tlsconf.Incoming(settings)
	if incoming != nil {
		s.tls.Store(incoming)
	}
	return err
}

// reloadTLS reads the certificates again when any tls-* setting is set, even to the value that it had.
func (s *Server) reloadTLS(_, next *config.Settings) error {
	if !s.Engine.Config.IsSetting("tls-") {
		return nil
	}
	if err := s.loadTLS(next); err != nil {
		s.log.Warn("cannot change the TLS settings", "error", err)
		return errTLSSettings
	}
	return nil
}

func (s *Server) startAccepting(p *endpoint) {
	for _, l := range p.listeners {
		s.running.Go(func() { s.accept(l, p.secure) })
	}
}

func (s *Server) accept(l net.Listener, secure bool) {
	for {
		socket, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			err = s.admit(socket, secure)
		}
		if err != nil {
			s.log.Warn("cannot accept a connection", "error", err)
			time.Sleep(100 * time.Millisecond) // Descriptors may have run out.
		}
	}
}
