// Package redstart runs a Redis-compatible server inside a Go program.
//
// It is the same server as the redstart command, and any Redis client can
// connect to it. It returns errors instead of exiting, leaves signals alone, and
// frees everything on Close. For tests, see package redstarttest.
package redstart

import (
	"cmp"
	"errors"
	"log/slog"
	"net"
	"strconv"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/server"
	"github.com/redstartdb/redstart/internal/vfs"
)

// Options configure a Server. The zero value gives one on a free loopback port that stores nothing.
type Options struct {
	// Addr is the TCP address to listen on. It defaults to a free port on 127.0.0.1.
	Addr string
	// Dir is the data directory. If it is empty, data lives only in memory.
	Dir string
	// Args are further settings, as the redstart command takes them: {"--maxmemory", "1gb"}.
	Args []string
	// Logger gets the server's log. By default nothing is logged.
	Logger *slog.Logger
	// Clock is the time that data sees, for expiry and stream ids. It defaults to time.Now.
	Clock func() time.Time
}

// A Server is a running Redstart.
type Server struct {
	server *server.Server
	addr   string
}

// Start starts a Server. When it returns, stored data has been loaded.
func Start(options Options) (*Server, error) {
	listener, err := net.Listen("tcp", cmp.Or(options.Addr, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	addr := listener.Addr().(*net.TCPAddr)
	args := []string{"--bind", addr.IP.String(), "--port", strconv.Itoa(addr.Port)}
	if options.Dir == "" {
		args = append(args, "--save", "", "--appendonly", "no")
	} else {
		args = append(args, "--dir", options.Dir)
	}
	settings, err := config.Parse(append(args, options.Args...))
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	files := vfs.OS
	if !settings.Load().Explicit("dir") {
		files = vfs.NewSimWith(settings.Load().Dir) // Nothing in the working directory is loaded or overwritten.
	}
	s, err := server.Start(server.Options{
		Config:   settings,
		FS:       files,
		Listener: listener,
		Log:      cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
		Clock:    options.Clock,
	})
	if err != nil {
		return nil, err
	}
	return &Server{s, addr.String()}, nil
}

// Addr is the address that clients connect to.
func (s *Server) Addr() string { return s.addr }

// Close ends all connections, makes the data durable if there is a Dir, and frees all memory.
func (s *Server) Close() error { return s.server.Close() }
