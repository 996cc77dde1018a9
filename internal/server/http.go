package server

import (
	"fmt"
	"net"
	"net/http"

	"github.com/redstartdb/redstart/internal/base/openfiles"
	"github.com/redstartdb/redstart/internal/server/status"
)

// serveHTTP opens the listener for metrics and probes, if one is wanted.
func (s *Server) serveHTTP(address string) error {
	if address == "" {
		return nil
	}
	l, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("http-addr: %w", err)
	}
	l = (&openfiles.Room{Size: openfiles.HTTP}).Listener(l)
	s.http = status.NewServer(s.Engine, s.done)
	s.log.Info("serving metrics and probes over HTTP", "address", l.Addr().String())
	s.running.Go(func() {
		if err := s.http.Serve(l); err != http.ErrServerClosed {
			s.log.Error("the HTTP listener has failed", "error", err)
		}
	})
	return nil
}
