// Soak runs a master and a replica under a light load of every kind, and fails if
// their memory, goroutines, descriptors or files grow once they have warmed up.
//
//	go run ./bench/soak -duration 30m
//
// It also fails on an error reply, and if something that the load is to bring about has not happened.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
)

var (
	duration = flag.Duration("duration", 30*time.Minute, "how long to run")
	program  = flag.String("server", "", "a Redstart that is already built")
)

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
	master, err := start("master")
	if err != nil {
		return err
	}
	defer master.Stop()
	replica, err := start("replica", "--replicaof", "127.0.0.1 "+strconv.Itoa(master.Port))
	if err != nil {
		return err
	}
	defer replica.Stop()
	if err := soak(ctx, pair{master, replica}); err != nil {
		return err
	}
	return errors.Join(checkCoverage(master), master.checkGrowth(), replica.checkGrowth())
}

// A server is a process and what has been read of it.
type server struct {
	*rig.Server
	role, httpAddr string
	floors         [][periods]float64 // parallel to gauges; zero until read
}

type pair struct{ master, replica *server }

func start(role string, flags ...string) (*server, error) {
	port, err := rig.FreePort()
	if err != nil {
		return nil, err
	}
	s := &server{role: role, httpAddr: "127.0.0.1:" + strconv.Itoa(port), floors: make([][periods]float64, len(gauges))}
	flags = append(flags, strings.Fields(`--appendonly yes --auto-aof-rewrite-min-size 8mb --maxmemory 8mb --maxmemory-policy volatile-lru
		--notify-keyspace-events KEA --latency-monitor-threshold 1 --http-pprof yes --http-addr `+s.httpAddr)...)
	s.Server, err = rig.Start(*program, rig.Options{Flags: flags})
	return s, err
}

// soak runs the clients in the background, and once a second does a chore and takes readings.
func soak(ctx context.Context, p pair) error {
	if err := p.master.run(setUp); err != nil {
		return err
	}
	var clients sync.WaitGroup
	defer clients.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for _, work := range p.clients() {
		clients.Go(func() { fail(work(ctx)) })
	}
	printHeading()
	perPeriod := int(*duration/time.Second) / periods
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for second := range periods * perPeriod {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		}
		period := second / perPeriod
		if err := errors.Join(p.chore(second), p.master.sample(period), p.replica.sample(period)); err != nil {
			return err
		}
		if (second+1)%perPeriod == 0 {
			p.master.printPeriod(period)
			p.replica.printPeriod(period)
		}
	}
	return nil
}

// checkCoverage prints the master's counts of what the load is to bring about, none of which may be zero.
func checkCoverage(master *server) (err error) {
	fmt.Println()
	for field := range strings.FieldsSeq(`total_commands_processed total_connections_received expired_keys expired_subkeys
		evicted_keys evicted_scripts rdb_saves aof_rewrites sync_full sync_partial_ok`) {
		count, infoErr := master.number(field)
		if fmt.Printf("%s: %.0f\n", field, count); infoErr != nil || count == 0 {
			err = errors.Join(err, infoErr, fmt.Errorf("the load has left %s at zero", field))
		}
	}
	return err
}
