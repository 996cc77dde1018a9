// Soak runs a master with a replica, and a group of three, under a light load of every kind. It fails
// if their memory, goroutines, descriptors or files grow once they have warmed up. It needs Linux.
//
//	go run ./bench/soak -duration 30m
//
// It also fails on an error in a reply or a log, and if something that the load is to bring about has not happened.
// It asks for no speed, so the machine may be busy. Run it within the source tree, where it finds each type's commands.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
)

var (
	duration = flag.Duration("duration", 30*time.Minute, "how long to run")
	program  = flag.String("server", "", "a Redstart that is already built")
	profiles = flag.String("profiles", "", "a directory for each server's profile of the Go heap in each period, to find a leak with")
)

// Chores repeat with each cycle, and a period has at least one.
const cycleSeconds = 30

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if least := periods * cycleSeconds * time.Second; *duration < least {
		return fmt.Errorf("-duration must be at least %v", least)
	}
	if *program == "" {
		dir, err := os.MkdirTemp("", "soak")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }() // At worst, a temporary directory stays.
		if *program, err = rig.Build(dir); err != nil {
			return err
		}
	}
	deployments := []*deployment{newPair(), newGroup()}
	var running sync.WaitGroup
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	printHeading()
	for _, d := range deployments {
		defer d.stop()
		running.Go(func() {
			if err := d.soak(ctx); err != nil {
				fail(fmt.Errorf("%s: %w", d.name, err))
			}
		})
	}
	running.Wait()
	errs := []error{cmp.Or(context.Cause(ctx), printEvents(deployments))}
	for _, d := range deployments {
		if errs = append(errs, d.checkLogs()); ctx.Err() != nil {
			d.printLogs()
		} else {
			errs = append(errs, d.each((*server).checkGrowth))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	fmt.Println("\nNothing grew.")
	return nil
}
