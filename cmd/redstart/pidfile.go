package main

import (
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/config"
)

// A pidFile is removed only by the process that wrote it, so that a second start that fails leaves the first one's.
type pidFile struct {
	path    string
	log     *slog.Logger
	written atomic.Bool
}

func newPidFile(settings *config.Settings, log *slog.Logger) *pidFile {
	path := settings.Path(settings.PidFile)
	if path == "" && wantsBackground(settings) {
		path = "/var/run/redis.pid"
	}
	return &pidFile{path: path, log: log}
}

// write only warns if it fails, as the stock configuration names a path that most users cannot write.
func (p *pidFile) write() {
	if p.path == "" {
		return
	}
	err := os.WriteFile(p.path, fmt.Appendln(nil, os.Getpid()), 0o644)
	p.written.Store(err == nil)
	if err != nil {
		p.log.Warn("cannot write the pidfile", "error", err)
	}
}

func (p *pidFile) remove() {
	if p.written.Load() {
		_ = os.Remove(p.path) // A stale one does no harm.
	}
}
