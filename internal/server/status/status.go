// Package status answers HTTP requests for metrics, health, readiness and profiles.
package status

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"runtime/pprof"
	"slices"
	"strconv"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/stats"
)

// A Server is an HTTP server for one engine.
type Server struct {
	http.Server
	engine *engine.Engine
	done   <-chan struct{}
	// turn admits one request at a time to the engine, where it may have to wait for a script.
	turn chan struct{}
}

// NewServer returns a Server, which reports that the engine is not ready once done is closed.
func NewServer(e *engine.Engine, done <-chan struct{}) *Server {
	s := &Server{engine: e, done: done, turn: make(chan struct{}, 1)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { answer(w, nil) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) { answer(w, s.readiness(r.Context())) })
	mux.HandleFunc("GET /leaderz", func(w http.ResponseWriter, r *http.Request) { answer(w, s.leadership(r.Context())) })
	mux.HandleFunc("GET /metrics", s.metrics)
	mux.HandleFunc("GET /debug/pprof/{name}", s.profile)
	s.Handler, s.ErrorLog = mux, slog.NewLogLogger(e.Log.Handler(), slog.LevelWarn)
	s.ReadTimeout, s.IdleTimeout, s.MaxHeaderBytes = 10*time.Second, 2*time.Minute, 16<<10
	return s
}

// Close ends all requests. When it returns, none is in the engine or will enter it. Call it once.
func (s *Server) Close() error {
	err := s.Server.Close()
	s.turn <- struct{}{}
	return err
}

func answer(w http.ResponseWriter, problem error) {
	if problem != nil {
		http.Error(w, problem.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // The client may have left.
}

// visit reads from the engine.
func (s *Server) visit(ctx context.Context, read func(*engine.Call)) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	s.engine.System(engine.ShardByShard, read)
	return nil
}

// info returns sections of INFO.
func (s *Server) info(ctx context.Context, sections ...string) (map[string]engine.Info, error) {
	all := map[string]engine.Info{}
	err := s.visit(ctx, func(c *engine.Call) {
		for _, name := range sections {
			all[name] = c.Info(name)
		}
	})
	return all, err
}

var unready = map[stats.InfoField]error{
	{Name: "loading", Value: "1"}:               errors.New("loading the data"),
	{Name: "disk_status", Value: "full"}:        errors.New("the disk is full, so writes are refused"),
	{Name: "disk_status", Value: "save-failed"}: errors.New("the dump file cannot be saved, so writes are refused"),
	{Name: "disk_status", Value: "slow"}:        errors.New("the disk is slow, so writes are waiting"),
	{Name: "master_link_status", Value: "down"}: errors.New("not in step with the master"),
}

func (s *Server) readiness(ctx context.Context) error {
	select {
	case <-s.done:
		return errors.New("shutting down")
	default:
	}
	sections, err := s.info(ctx, "persistence", "replication")
	for _, field := range append(sections["persistence"], sections["replication"]...) {
		err = cmp.Or(err, unready[field])
	}
	return err
}

// leadership fails unless the server is ready, and runs writes itself.
func (s *Server) leadership(ctx context.Context) error {
	sections, err := s.info(ctx, "replication")
	if err == nil && !slices.Contains(sections["replication"], stats.InfoField{Name: "role", Value: "master"}) {
		return errors.New("not the leader")
	}
	return cmp.Or(err, s.readiness(ctx))
}

// profile does without net/http/pprof, which would add itself to the default mux of every program that embeds the server.
func (s *Server) profile(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	var err error
	switch named := pprof.Lookup(name); {
	case !s.engine.Config.Load().HTTPPprof:
		http.Error(w, "profiles need the setting http-pprof", http.StatusForbidden)
	case name == "profile":
		err = profileCPU(w, r)
	case named == nil:
		http.NotFound(w, r)
	default:
		debug, _ := strconv.Atoi(r.FormValue("debug"))
		err = named.WriteTo(w, debug)
	}
	if err != nil {
		answer(w, err)
	}
}

func profileCPU(w io.Writer, r *http.Request) error {
	duration, err := time.ParseDuration(cmp.Or(r.FormValue("seconds"), "30") + "s")
	if err != nil {
		return err
	}
	if err := pprof.StartCPUProfile(w); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	engine.Sleep(r.Context(), duration)
	return nil
}
