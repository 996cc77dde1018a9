// Redstart is a Redis-compatible data-structure server.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"math/bits"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/redstartdb/redstart/internal/base/version"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/server"
	"github.com/redstartdb/redstart/internal/server/logging"
)

func main() {
	spareAddresses()
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "redstart:", err)
		os.Exit(1)
	}
}

const usage = `Redstart is a Redis-compatible data-structure server.

Usage:
  redstart [FILE] [--SETTING VALUE...]...   serve, with settings from a redis.conf and then the flags
  redstart [FILE] [--SETTING VALUE...]... - the same, with more settings from standard input
  redstart check [--repair] DIR             verify a data directory
  redstart check FILE                       verify an RDB file
  redstart journal DIR [--command NAME,...] [--key KEY] [--context LINES]
                                            list the writes in a directory's journal
  redstart rewind DIR POSITION NEWDIR       bring back the data as it was before one of them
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
		case "journal":
			return listJournal(args[1:])
		case "rewind":
			return rewindData(args[1:])
		case "recover-group":
			return recoverGroup(args[1:])
		case "-h", "--help":
			_, err := fmt.Print(usage, config.Usage())
			return err
		case "-v", "--version":
			_, err := fmt.Println(versionLine(os.Args[0]))
			return err
		}
	}
	signal.Ignore(syscall.SIGHUP, syscall.SIGPIPE) // Neither a closed terminal nor a closed log ends the server.
	if os.Getenv(backgroundVariable) != "" {
		return serveInBackground()
	}
	settings, err := readSettings(args)
	if err != nil {
		return err
	}
	if wantsBackground(settings.Load()) {
		return startInBackground(settings.Load())
	}
	return serve(settings, func() {})
}

// versionLine starts as Redis's does if the program goes by Redis's or Valkey's name, as the tools
// that call it so compare the first number with the releases of Redis.
func versionLine(program string) string {
	if name := filepath.Base(program); name == "redis-server" || name == "valkey-server" {
		return fmt.Sprintf("Redis server v=%s sha=00000000:0 malloc=redstart bits=%d build=redstart-%s", version.Redis, bits.UintSize, version.Number)
	}
	return fmt.Sprintf("Redstart v=%s redis=%s %s %s/%s", version.Number, version.Redis, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func readSettings(args []string) (*config.Store, error) {
	settings, err := config.ParseWithInput(args, os.Stdin)
	if err != nil {
		return nil, err
	}
	// An image sets this, as a flag of its own would override the user's file, and be lost with the entry point.
	if bind := os.Getenv("REDSTART_DEFAULT_BIND"); bind != "" && !settings.Load().Explicit("bind") {
		err = settings.Set("bind", bind)
	}
	return settings, err
}

// startPatience is how long the pidfile, and a command that leaves the server in the background,
// wait to see whether the start fails. Loading may take far longer.
const startPatience = 2 * time.Second

// serve runs the server to its end. It calls started once the start has succeeded, or has at least not failed early.
func serve(settings *config.Store, started func()) (err error) {
	log, err := logging.New(settings, os.Stdout)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil && settings.Load().LogFile != "" {
			log.Error("stopped", "error", err)
		}
	}()
	log.Info("starting", "version", version.Number, "pid", os.Getpid(), "cores", runtime.GOMAXPROCS(0), "dir", settings.Load().Dir)
	if s := settings.Load(); !s.AppendOnly && s.Group == "" {
		log.Warn("the journal is off (appendonly no): a crash loses every write since the last snapshot; set appendonly yes to keep them")
	}
	pid := newPidFile(settings.Load(), log)
	defer pid.remove()
	announce := sync.OnceFunc(func() {
		pid.write()
		started()
	})
	patience := time.AfterFunc(startPatience, announce)
	signals := make(chan os.Signal, 1)
	// Until then a signal ends the process at once, which is safe only while no write has been taken.
	loaded := func() { signal.Notify(signals, os.Interrupt, syscall.SIGTERM) }
	s, err := server.Start(server.Options{Config: settings, Log: log, OwnsProcess: true, Loaded: loaded})
	patience.Stop()
	if err != nil {
		return err
	}
	go obeySignals(signals, s, settings)
	announce()
	notifySupervisor(settings.Load(), log)
	<-s.Done()
	return s.Close()
}

func notifySupervisor(settings *config.Settings, log *slog.Logger) {
	_, err := daemon.SdNotify(false, daemon.SdNotifyReady)
	if settings.Supervisor() == "upstart" {
		err = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // Its jobs for Redis say "expect stop".
	}
	if err != nil {
		log.Warn("cannot tell the supervisor that the server is ready", "error", err)
	}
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
