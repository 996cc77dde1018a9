// Bench measures Redstart beside other servers that take redis-server's flags.
// It needs Linux. docs/performance.md gives the method and the results.
//
//	go run ./bench [flags] PEER_BINARY...
//	go run ./bench -write redis-server valkey-server
//	go run ./bench -sections sweep -rows '^hash/.*/HGET' redis-server
//	go run ./bench -sections sizes -rows '^string/1 MB' redis-server
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
)

// A section is one part of docs/performance.md. It returns that part's Markdown.
type section struct {
	name  string
	round time.Duration // the default for -round
	run   func(*bench) (string, error)
}

var sections = []section{
	{"everyday", 200 * time.Millisecond, everyday},
	{"features", 250 * time.Millisecond, features},
	{"scripts", 100 * time.Millisecond, scripts},
	{"interfaces", 150 * time.Millisecond, interfaces},
	{"sweep", 15 * time.Millisecond, sweep},
	{"sizes", 100 * time.Millisecond, sizes},
	{"depths", 100 * time.Millisecond, depths},
	{name: "stalls", run: stalls},
	{name: "shapes", run: shapes},
	{name: "shrink", run: shrink},
	{name: "cache", run: cache},
}

// A bench is one run: its settings and its servers.
type bench struct {
	contenders   []contender // Redstart is first
	dir          string      // for scratch files
	wanted       *regexp.Regexp
	serverCPUs   string
	clientCPUs   string
	round        time.Duration
	rounds       int
	scale        float64
	settle       time.Duration
	rest         time.Duration
	sweepDepth   int
	sweepRESP3   bool
	sweepJournal bool
	write        bool
}

func main() {
	var b bench
	program := flag.String("server", "", "the Redstart program (default: build ./cmd/redstart)")
	chosen := flag.String("sections", "", "run only the sections that match this `regexp`: everyday, features, scripts, interfaces, sweep, sizes, depths, stalls, shapes, shrink, cache")
	rows := flag.String("rows", "", "run only the rows that match this `regexp`")
	flag.StringVar(&b.serverCPUs, "server-cpus", "0", "cores for the servers, as taskset lists them")
	flag.StringVar(&b.clientCPUs, "client-cpus", fmt.Sprint("1-", runtime.NumCPU()-1), "cores for the client")
	flag.DurationVar(&b.round, "round", 0, "CPU time of the slowest server in one round of a row (default: 15ms in the sweep, 100ms to 250ms elsewhere)")
	flag.IntVar(&b.rounds, "rounds", 3, "rounds of each row")
	flag.Float64Var(&b.scale, "scale", 1, "multiplies the data in stalls, shapes, shrink and cache")
	flag.DurationVar(&b.settle, "settle", 5*time.Second, "time that shrink gives the servers to return memory")
	flag.DurationVar(&b.rest, "rest", 100*time.Second, "time that shapes gives Redstart to compress what is unused")
	flag.IntVar(&b.sweepDepth, "sweep-depth", pipelined.depth, "commands in each write of the sweep")
	flag.BoolVar(&b.sweepRESP3, "sweep-resp3", false, "run the sweep in RESP3")
	flag.BoolVar(&b.sweepJournal, "sweep-journal", false, "run the sweep with the journal on")
	flag.BoolVar(&b.write, "write", false, "put the results in "+pagePath)
	flag.Parse()

	chosenSections, err := regexp.Compile(*chosen)
	if err == nil {
		b.wanted, err = regexp.Compile(*rows)
	}
	if err == nil {
		err = b.run(*program, flag.Args(), chosenSections)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(program string, peers []string, chosen *regexp.Regexp) (err error) {
	switch {
	case runtime.GOOS != "linux":
		return errors.New("the servers' CPU time and memory can be read only on Linux")
	case b.rounds < 1 || b.sweepDepth < 1 || b.scale <= 0 || b.round < 0:
		return errors.New("-rounds, -round, -scale and -sweep-depth must be positive")
	case b.write && (b.wanted.String() != "" || len(peers) == 0):
		return errors.New("-write needs a peer, and whole sections: leave out -rows")
	case b.write:
		if _, err := os.Stat(pagePath); err != nil {
			return fmt.Errorf("-write must be run from the repository's root: %w", err)
		}
	}
	if b.dir, err = os.MkdirTemp("", "bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if err := b.enlist(program, peers); err != nil {
		return err
	}
	machine := b.describeMachine()
	if err := rig.PinSelf(b.clientCPUs); err != nil {
		return err
	}
	for _, s := range sections {
		if chosen.MatchString(s.name) {
			if failure := b.runSection(s, machine); failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", s.name, failure))
			}
		}
	}
	return err
}

// runSection works on a copy of b, which takes the section's defaults.
func (b bench) runSection(s section, machine string) error {
	if b.round == 0 {
		b.round = s.round
	}
	began := time.Now()
	text, err := s.run(&b)
	fmt.Printf("\n## %s (%.0f s)\n\n%s\n", s.name, time.Since(began).Seconds(), text)
	if err != nil || !b.write {
		return err
	}
	return rewritePage(s.name, text+machine)
}

func (b *bench) scaled(n int) int { return max(1, int(float64(n)*b.scale)) }
