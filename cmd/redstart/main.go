// Redstart is a Redis-compatible data-structure server.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/server"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "redstart:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) > 0 && args[0] == "check" {
		return check(args[1:])
	}
	if len(args) > 0 && args[0] == "recover-group" {
		return recoverGroup(args[1:])
	}
	settings, err := config.Parse(args)
	if err != nil {
		return err
	}
	s, err := server.Start(server.Options{Config: settings, Log: slog.New(slog.NewTextHandler(os.Stdout, nil))})
	if err != nil {
		return err
	}
	go obeySignals(s, settings) // Until now a signal ends the process at once, which is safe while loading.
	<-s.Done()
	return s.Close()
}

// obeySignals shuts the server down. If a first signal has not done so, a second interrupt does, without saving.
func obeySignals(s *server.Server, settings *config.Store) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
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
