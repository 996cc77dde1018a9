// Package server puts the parts together and connects them to the network:
// start-up, listeners, the loop that serves connections, and shutdown.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/openfiles"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/upkeep"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/replication/replica"
	"github.com/redstartdb/redstart/internal/server/status"
	"github.com/redstartdb/redstart/internal/storage/persist"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// Options are what a Server needs from its host.
type Options struct {
	Config *config.Store
	Log    *slog.Logger
	// Listener, if set, is served instead of the TCP addresses that bind and port name. The Server closes it.
	// What it accepts must be a syscall.Conn.
	Listener net.Listener
	// Clock is the time that data sees. It defaults to the system's.
	Clock func() time.Time
	// FS holds the data directory. It defaults to the system's.
	FS vfs.FS
	// OwnsProcess lets the Server steer Go's garbage collector.
	OwnsProcess bool
	// Loaded, if set, is called once the data is loaded, before the Server says that it is ready.
	Loaded func()
}

// A Server is a running Redstart.
type Server struct {
	Engine      *engine.Engine
	Persistence *persist.Manager
	// Group is nil unless the server is a member of one.
	Group       *group.Member
	Replication *replica.Node

	log                 *slog.Logger
	plain, secure, unix endpoint
	sentinel            endpoint
	tls                 atomic.Pointer[tls.Config]
	http                *status.Server
	loop                *loop
	clientFiles         int // for conns, which include those that are closing
	refusing            openfiles.Share
	buffers             bufferBudget
	running             sync.WaitGroup // accept loops and connections

	mu     sync.Mutex
	conns  map[*conn]struct{}
	closed bool

	endOnce sync.Once
	done    chan struct{}
	failure error

	closeOnce sync.Once
	closeErr  error
}

// Start listens, loads the data, and serves until Close.
func Start(options Options) (*Server, error) {
	if options.Clock == nil {
		options.Clock = time.Now
	}
	if options.FS == nil {
		options.FS = vfs.OS
	}
	s := &Server{log: options.Log, conns: map[*conn]struct{}{}, done: make(chan struct{})}
	s.plain, s.secure, s.unix = endpoint{setting: "port"}, endpoint{setting: "tls-port", secure: true}, endpoint{setting: "unixsocket"}
	if options.Listener != nil {
		s.plain.listeners = []net.Listener{options.Listener}
	}
	if ignored := options.Config.Load().Ignored(); len(ignored) > 0 {
		s.log.Warn("some settings have no meaning here and are ignored", "settings", strings.Join(ignored, " "))
	}
	var err error
	if s.loop, err = newLoop(!options.OwnsProcess); err != nil {
		return nil, errors.Join(err, s.closeListeners())
	}
	e, err := engine.New(options.Config, options.Log, options.Clock)
	if err != nil {
		return nil, errors.Join(err, s.closeListeners(), s.loop.close())
	}
	s.Engine, s.Persistence = e, persist.New(e, persist.Options{FS: options.FS, Fatal: s.end})
	if err := s.assemble(options.FS); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if err := errors.Join(s.fitMaxClients(), s.listen(options.Config.Load()), s.serveHTTP(options.Config.Load().HTTPAddr)); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	e.Start()
	upkeep.Start(e)
	if options.OwnsProcess {
		e.Memory.SteerCollector()
	}
	e.Every(sweepInterval, func(context.Context) { s.sweep(time.Now()) })
	s.Persistence.Start()
	if s.Group == nil {
		s.Replication.Start()
	}
	if err := s.load(options.Loaded); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close syncs the journal, ends every connection and frees all memory. To save as well, call Shutdown first.
func (s *Server) Close() error {
	s.closeOnce.Do(func() { s.closeErr = s.close() })
	return s.closeErr
}

func (s *Server) close() error {
	s.Engine.StopQueries()
	s.end(nil)
	s.mu.Lock()
	err := errors.Join(s.failure, s.closeListeners())
	s.closed = true
	for c := range s.conns {
		c.Abort()
	}
	s.mu.Unlock()
	s.Engine.Interrupt()
	if s.http != nil {
		err = errors.Join(err, s.http.Close())
	}
	s.running.Wait()
	s.Engine.Close()
	err = errors.Join(err, s.loop.close())
	if s.Group != nil {
		err = errors.Join(err, s.Group.Close())
	}
	return errors.Join(err, s.Persistence.Close())
}
