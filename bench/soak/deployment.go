package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
)

// A deployment is servers that hold the same data.
type deployment struct {
	name    string
	start   func() error           // adds the servers, and waits until they serve
	chore   func(second int) error // does what is due at a second of the run, beyond the chores of all
	excuses []string               // how the errors begin that those chores may cause
	fragile bool                   // connections may break
	pace    time.Duration          // between the steps of a client
	events  []event                // to bring about, beyond those of all

	servers []*server // The first takes writes. The first two are never restarted.
	tally   tally
}

// A server is a process and what has been read of it.
type server struct {
	*rig.Server
	role, httpAddr string
	control        *session // Unlike the Server's own connection, it outlasts a reload of the data.
	options        rig.Options
	restarted      bool // Its readings then show nothing.
	earlierLogs    string
	floors         [][periods]float64 // parallel to gauges; zero until read
	last           reading
}

const sharedFlags = `--appendonly yes --auto-aof-rewrite-min-size 16mb --maxmemory 16mb --maxmemory-policy volatile-lru
	--notify-keyspace-events KEA --latency-monitor-threshold 1 --http-pprof yes --http-addr`

// add starts a server, on any port if that is zero.
func (d *deployment) add(role string, port int, flags ...string) error {
	httpPort, err := rig.FreePort()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "soak")
	if err != nil {
		return err
	}
	s := &server{role: role, httpAddr: "127.0.0.1:" + strconv.Itoa(httpPort), floors: make([][periods]float64, len(gauges))}
	s.options = rig.Options{Dir: dir, Port: port, Flags: slices.Concat(flags, strings.Fields(sharedFlags), []string{s.httpAddr})}
	if s.Server, err = rig.Start(*program, s.options); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	s.control = d.session(s)
	d.servers = append(d.servers, s)
	return nil
}

func (d *deployment) stop() {
	for _, s := range d.servers {
		s.Stop()
		s.control.close()
		_ = os.RemoveAll(s.Dir) // At worst, a temporary directory stays.
	}
}

// checkLogs stops the servers, and returns the errors that they have logged, such as a write that a replica could not apply.
func (d *deployment) checkLogs() (err error) {
	for _, s := range d.servers {
		s.Stop()
		for line := range strings.Lines(s.earlierLogs + s.Output()) {
			if strings.Contains(line, "level=ERROR") {
				err = errors.Join(err, fmt.Errorf("%s: %s", s.role, strings.TrimSpace(line)))
			}
		}
	}
	return err
}

// printLogs shows how the logs of stopped servers end.
func (d *deployment) printLogs() {
	const shownBytes = 3000
	for _, s := range d.servers {
		log := s.Output()
		if at := max(strings.Index(log, "\npanic:"), strings.Index(log, "\nfatal error:")); at >= 0 {
			log = log[at:min(at+shownBytes, len(log))]
		}
		fmt.Fprintf(os.Stderr, "\nThe log of %s:\n%s", s.role, log[max(len(log)-shownBytes, 0):])
	}
}

// soak runs the clients in the background, and once a second does a chore and takes readings. When it is late it catches up.
func (d *deployment) soak(ctx context.Context) error {
	if err := d.start(); err != nil {
		return err
	}
	own := d.servers[0].control
	if err := own.stock(); err != nil {
		return err
	}
	var clients sync.WaitGroup
	defer clients.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for _, c := range d.clients() {
		clients.Go(func() { fail(c.run(ctx)) })
	}
	start, perPeriod := time.Now(), int(*duration/time.Second)/periods
	for second := range periods * perPeriod {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Until(start.Add(time.Duration(second) * time.Second))):
		}
		if err := errors.Join(d.sharedChore(own, second), d.chore(second)); err != nil {
			return err
		}
		for _, s := range d.servers {
			if err := s.observe(&d.tally, second/perPeriod, (second+1)%perPeriod == 0); err != nil {
				return fmt.Errorf("%s: %w", s.role, err)
			}
		}
	}
	return nil
}

func (d *deployment) sharedChore(own *session, second int) error {
	switch second % cycleSeconds {
	case 0: // The readings that follow show the data without the cache, which would hide a leak under maxmemory.
		return own.run("SELECT 1; FLUSHDB SYNC; SELECT 0")
	case 1: // And without garbage. What a pool holds goes at the second collection.
		return d.each(func(s *server) error { return errors.Join(s.collectGarbage(), s.collectGarbage()) })
	case 3:
		return own.run("SELECT 1" + strings.Repeat("; SET ballast:<count> <large> EX 600", 56) + "; SELECT 0")
	case 5:
		return d.runOnEach("HOTKEYS START METRICS 2 CPU NET COUNT 10")
	case 8:
		return d.runOnEach("BGSAVE SCHEDULE")
	case 10:
		return d.runOnEach("HOTKEYS GET; HOTKEYS STOP; HOTKEYS RESET; SLOWLOG RESET")
	}
	return nil
}

func (d *deployment) each(do func(*server) error) (err error) {
	for _, s := range d.servers {
		err = errors.Join(err, do(s))
	}
	return err
}

func (d *deployment) runOnEach(form string) error {
	return d.each(func(s *server) error { return s.control.run(form) })
}
