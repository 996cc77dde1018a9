// Package redstart runs a Redis-compatible server inside a Go program.
//
// It is the same server as the redstart command, and any Redis client can
// connect to it. It returns errors instead of exiting, leaves signals alone, and
// frees everything on Close. For tests, see package redstarttest.
package redstart

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/server"
	"github.com/redstartdb/redstart/internal/server/logging"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// Options configure a Server. The zero value gives one on a free loopback port that stores nothing.
type Options struct {
	// Addr is the TCP address to listen on. It defaults to a free port on 127.0.0.1.
	Addr string
	// Dir is the data directory. If it is empty, data lives only in memory.
	Dir string
	// Args are further settings, as the redstart command takes them: {"--maxmemory", "1gb"}.
	Args []string
	// Logger gets the server's log. Without one, nothing is logged unless Args name a logfile.
	Logger *slog.Logger
	// Clock is the time that data sees, for expiry and stream ids. It defaults to time.Now.
	Clock func() time.Time
}

// A Server is a running Redstart.
type Server struct {
	server *server.Server
	addr   string
	close  func() error
}

// Start starts a Server. When it returns, stored data has been loaded.
func Start(options Options) (*Server, error) {
	listener, err := net.Listen("tcp", cmp.Or(options.Addr, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	parts, err := options.resolve(listener)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	running, err := server.Start(parts)
	if err != nil {
		return nil, err
	}
	s := &Server{server: running, addr: listener.Addr().String()}
	s.close = sync.OnceValue(s.saveAndClose)
	go func() {
		<-running.Done()
		_ = running.Close() // Close reports the error again.
	}()
	return s, nil
}

func (o Options) resolve(listener net.Listener) (parts server.Options, err error) {
	addr := listener.Addr().(*net.TCPAddr)
	args := []string{"--bind", addr.IP.String(), "--port", strconv.Itoa(addr.Port)}
	if o.Dir == "" {
		args = append(args, "--save", "", "--appendonly", "no")
	} else {
		args = append(args, "--dir", o.Dir)
	}
	parts = server.Options{Listener: listener, Log: o.Logger, Clock: o.Clock}
	if parts.Config, err = config.Parse(append(args, o.Args...)); err != nil {
		return parts, err
	}
	if settings := parts.Config.Load(); !settings.Explicit("dir") {
		parts.FS = vfs.NewSimWith(settings.Dir) // Nothing in the working directory is loaded or overwritten.
	}
	if parts.Log == nil {
		parts.Log, err = logging.New(parts.Config, io.Discard)
	}
	return parts, err
}

// Addr is the address that clients connect to.
func (s *Server) Addr() string { return s.addr }

// Done is closed when the Server stops: by Close, by a client's SHUTDOWN, or because its disk has failed, which Close then reports.
func (s *Server) Done() <-chan struct{} { return s.server.Done() }

// Close ends all connections and frees all memory. With a Dir, it first syncs the
// journal and, if there are save rules, writes a snapshot. It may be called again, from any goroutine.
func (s *Server) Close() error { return s.close() }

func (s *Server) saveAndClose() (err error) {
	select {
	case <-s.Done():
	default:
		err = s.server.Shutdown(context.Background(), config.ShutdownFlags{})
	}
	return errors.Join(err, s.server.Close())
}
