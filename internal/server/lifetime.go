package server

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/storage/persist"
)

// load recovers the data, and starts accepting connections.
func (s *Server) load(loaded func()) error {
	accept := sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, p := range s.endpoints() {
			s.startAccepting(p)
		}
	})
	defer time.AfterFunc(persist.QuietLoadTime, accept).Stop()
	defer accept()
	if err := s.recover(); err != nil {
		if errors.Is(err, context.Canceled) {
			return nil // By SHUTDOWN.
		}
		return err
	}
	if loaded != nil {
		loaded()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.endpoints() {
		for _, l := range p.listeners {
			kind := l.Addr().Network()
			if p.secure {
				kind = "tls"
			}
			// Test containers and start scripts wait for Redis's words, some of them with the star.
			s.log.Info("* Ready to accept connections "+kind, "address", l.Addr().String())
		}
	}
	return nil
}

// Shutdown saves as the flags and settings say, and closes Done. After an error the server goes on.
func (s *Server) Shutdown(ctx context.Context, flags config.ShutdownFlags) error {
	s.log.Info("shutting down")
	defer s.Engine.StopQueries()()
	if s.Group != nil && !flags.Now {
		s.Group.Resign(ctx)
	}
	save := func() error { return s.Persistence.PrepareToStop(ctx, flags) }
	if err := s.Replication.Leave(ctx, flags, save); err != nil {
		s.log.Error("cannot save, and so will not shut down", "error", err)
		return err
	}
	s.end(nil)
	return nil
}

// Done is closed after a Shutdown or a failure of the disk. The host must then call Close, which reports any failure.
func (s *Server) Done() <-chan struct{} { return s.done }

func (s *Server) end(failure error) {
	s.endOnce.Do(func() {
		s.failure = failure
		if err := s.Persistence.Stop(); failure == nil {
			s.failure = err
		}
		close(s.done)
	})
}
