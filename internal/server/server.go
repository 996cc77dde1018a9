// Package server puts the parts together and connects them to the network:
// start-up, listeners, one goroutine per connection, and shutdown.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/command"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
)

// Options are what a Server needs from its host.
type Options struct {
	Config *config.Store
	Log    *slog.Logger
	// Clock is the time that data sees. It defaults to the system's.
	Clock func() time.Time
}

// A Server is a running Redstart.
type Server struct {
	Engine *engine.Engine

	log       *slog.Logger
	listeners []net.Listener
	running   sync.WaitGroup // accept loops and connections

	mu     sync.Mutex
	conns  map[*conn]struct{}
	closed bool
}

// Start listens and serves until Close.
func Start(options Options) (*Server, error) {
	if options.Clock == nil {
		options.Clock = time.Now
	}
	e, err := engine.New(options.Config, options.Log, options.Clock)
	if err != nil {
		return nil, err
	}
	s := &Server{Engine: e, log: options.Log, conns: map[*conn]struct{}{}}
	if err := command.Install(e); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if err := e.Seal(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if err := s.listen(options.Config.Load()); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	e.Start()
	e.Every(sweepInterval, func(context.Context) { s.sweep() })
	for _, l := range s.listeners {
		s.running.Go(func() { s.accept(l) })
		s.log.Info("ready to accept connections", "address", l.Addr().String())
	}
	return s, nil
}

// Close ends every connection and frees all memory.
func (s *Server) Close() (err error) {
	for _, l := range s.listeners {
		err = errors.Join(err, l.Close())
	}
	s.mu.Lock()
	s.closed = true
	for c := range s.conns {
		c.Abort()
	}
	s.mu.Unlock()
	s.running.Wait()
	s.Engine.Close()
	return err
}
