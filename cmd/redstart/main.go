// Redstart is a Redis-compatible data-structure server.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/redstartdb/redstart/internal/base/version"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/server"
	"github.com/redstartdb/redstart/internal/server/logging"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "redstart:", err)
		os.Exit(1)
	}
}

const usage = `Redstart is a Redis-compatible data-structure server.

Usage:
  redstart [FILE] [--SETTING VALUE...]...   serve, with settings from a redis.conf and then the flags
  redstart check [--repair] DIR             verify a data directory
  redstart recover-group DIR                restart a group that has lost its majority
  redstart --version

Examples:
  redstart --port 6380 --dir /var/lib/redstart
  redstart /etc/redis/redis.conf --loglevel verbose
`

func run(args []string) error {
	if len(args) > 0 {
		switch args[0] {
		case "check":
			return check(args[1:])
		case "recover-group":
			return recoverGroup(args[1:])
		case "-h", "--help":
			_, err := fmt.Print(usage, config.Usage())
			return err
		case "-v", "--version":
			_, err := fmt.Printf("Redstart v=%s redis=%s %s %s/%s\n", version.Number, version.Redis, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		}
	}
	signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE) // Neither a closed terminal nor a closed log ends the server.
	settings, err := config.Parse(args)
	if err != nil {
		return err
	}
	log, err := logging.New(settings, os.Stdout)
	if err != nil {
		return err
	}
	if err = serve(settings, log); err != nil && settings.Load().LogFile != "" {
		log.Error("stopped", "error", err)
	}
	return err
}

func serve(settings *config.Store, log *slog.Logger) error {
	log.Info("starting", "version", version.Number, "pid", os.Getpid(), "cores", runtime.GOMAXPROCS(0), "dir", settings.Load().Dir)
	s, err := server.Start(server.Options{Config: settings, Log: log, OwnsProcess: true})
	if err != nil {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM) // Until now a signal ends the process at once, which is safe while loading.
	go obeySignals(signals, s, settings)
	defer writePidFile(settings.Load(), log)()
	if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
		log.Warn("cannot tell systemd that the server is ready", "error", err)
	}
	<-s.Done()
	return s.Close()
}

// writePidFile only warns if it fails, as the stock configuration names a path that most users cannot write.
func writePidFile(settings *config.Settings, log *slog.Logger) (remove func()) {
	path := settings.Path(settings.PidFile)
	if path == "" {
		return func() {}
	}
	if err := os.WriteFile(path, fmt.Appendln(nil, os.Getpid()), 0o644); err != nil {
		log.Warn("cannot write the pidfile", "error", err)
		return func() {}
	}
	return func() { _ = os.Remove(path) } // A stale one does no harm.
}

// obeySignals shuts the server down. If a first signal has not done so, a second interrupt does, without saving.
func obeySignals(signals <-chan os.Signal, s *server.Server, settings *config.Store) {
	for asked := false; ; asked = true {
		interrupted, flags := <-signals == os.Interrupt, settings.Load().ShutdownOnSigterm
		if interrupted {
			flags = settings.Load().ShutdownOnSigint
		}
		if interrupted && asked {
			flags = config.ShutdownFlags{NoSave: true}
		}
		go func() { _ = s.Shutdown(context.Background(), flags) }() // It logs its failure.
	}
}
