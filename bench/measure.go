package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

// A row is one measured load.
type row struct {
	kind, name string // rows of a kind are averaged together
	shape      shape
	step       string
	unequal    bool // the servers' replies may rightly differ in length
}

func (r row) path() string { return r.kind + "/" + r.name }

// A result has a figure for each contender. It is NaN for a peer that lacks the command.
type result struct {
	kind, name  string
	figures     []float64
	lowerIsBest bool
}

// ratio compares Redstart with the better peer: above 1, Redstart is ahead.
func (r result) ratio() float64 {
	peers := slices.DeleteFunc(slices.Clone(r.figures[1:]), math.IsNaN)
	switch {
	case len(peers) == 0:
		return math.NaN()
	case r.lowerIsBest:
		return slices.Min(peers) / r.figures[0]
	}
	return r.figures[0] / slices.Max(peers)
}

// A scene is a data set, and the rows that run on it one after another.
type scene struct {
	start func(contender) (*server, error) // by default, with no flags
	fills []fill
	// If memory is set, it names a result of the kind "memory": resident bytes for each of the items loaded.
	memory string
	items  int
	rows   []row
}

// play measures the scenes' wanted rows. A row that fails does not stop the others.
func (b *bench) play(scenes ...scene) (results []result, failures error) {
	for _, sc := range scenes {
		rows := slices.DeleteFunc(slices.Clone(sc.rows), func(r row) bool { return !b.wanted.MatchString(r.path()) })
		weigh := sc.memory != "" && b.wanted.MatchString("memory/"+sc.memory)
		if len(rows) == 0 && !weigh {
			continue
		}
		if sc.start == nil {
			sc.start = b.withFlags()
		}
		err := b.withField(sc.start, func(f field) error {
			empty := f.resident()
			if err := f.load(sc.fills...); err != nil {
				return err
			}
			if weigh {
				results = append(results, announce(result{"memory", sc.memory, f.bytesPerItem(empty, sc.items), true}))
			}
			for _, r := range rows {
				if rates, err := b.measure(f, r); err != nil {
					failures = errors.Join(failures, fmt.Errorf("%s: %w", r.path(), err))
				} else {
					results = append(results, announce(result{r.kind, r.name, rates, false}))
				}
			}
			return nil
		})
		failures = errors.Join(failures, err)
	}
	return results, failures
}

func (f field) bytesPerItem(empty []float64, items int) []float64 {
	time.Sleep(time.Second) // Tables finish growing, and what they outgrew is freed.
	bytes := f.resident()
	for i := range bytes {
		bytes[i] = (bytes[i] - empty[i]) / float64(items)
		if f[i].lacksData {
			bytes[i] = math.NaN()
		}
	}
	return bytes
}

// A runner is one server's part in a row.
type runner struct {
	*server
	driver   *driver // nil once the server has turned out to lack the command
	received tally
	rates    []float64
}

// measure returns each server's median of commands per second of its CPU time.
// All servers get the same requests, so their data stays the same too.
func (b *bench) measure(f field, r row) ([]float64, error) {
	g, err := newGenerator(r.step, r.shape)
	if err != nil {
		return nil, err
	}
	runners := make([]runner, len(f))
	for i, s := range f {
		if s.lacksData {
			continue
		}
		d, err := s.connect(r.shape)
		if err != nil {
			return nil, err
		}
		defer d.close()
		runners[i] = runner{server: s, driver: d}
	}
	steps, err := b.warmUp(runners, g)
	for round := 0; round < b.rounds && err == nil; round++ {
		_, err = takeTurns(runners, g.encode(steps), round, cpuClockLag)
	}
	if err != nil {
		return nil, err
	}
	rates := make([]float64, len(runners))
	for i, run := range runners {
		if rates[i] = math.NaN(); run.driver == nil {
			continue
		}
		const tolerance = 0.03 // Connections interleave differently each time, and some replies are random.
		ours, theirs := float64(runners[0].received.bytes), float64(run.received.bytes)
		if !r.unequal && math.Abs(ours-theirs) > tolerance*theirs {
			return nil, fmt.Errorf("the replies take %.0f bytes, but %.0f on %s", ours, theirs, run.Name)
		}
		rates[i] = median(run.rates[len(run.rates)-b.rounds:])
	}
	return rates, nil
}

// warmUp runs ever more steps, and returns how many fill a round on the slowest server.
func (b *bench) warmUp(runners []runner, g *generator) (int, error) {
	for steps, first := 1, true; ; first = false {
		slowest, err := takeTurns(runners, g.encode(steps), 0, 0)
		if err != nil || !first && slowest > b.round/4 {
			return max(1, int(float64(steps)*float64(b.round)/float64(slowest))), err
		}
		if slowest < b.round/4 {
			steps *= 4
		}
	}
}

// A running thread's CPU clock lags by up to a tick. It is exact once the server has had this long to fall idle.
const cpuClockLag = 500 * time.Microsecond

// takeTurns runs work on each server, starting with another in each round, and returns the most CPU time that one took.
func takeTurns(runners []runner, work workload, round int, pause time.Duration) (slowest time.Duration, err error) {
	for turn := range runners {
		i := (turn + round) % len(runners)
		run := &runners[i]
		if run.driver == nil {
			continue
		}
		before := run.CPU()
		t, err := run.driver.drive(work)
		time.Sleep(pause)
		took := run.CPU() - before
		if i > 0 && isUnknownCommand(err) {
			run.driver = nil
			continue
		}
		if err != nil {
			return 0, fmt.Errorf("%s: %w", run.Name, err)
		}
		run.received.add(t)
		run.rates = append(run.rates, float64(t.replies)/took.Seconds())
		slowest = max(slowest, took)
	}
	return slowest, nil
}

func isUnknownCommand(err error) bool {
	reply, ok := errors.AsType[client.ReplyError](err)
	return ok && strings.HasPrefix(string(reply), "ERR unknown command")
}

func median(figures []float64) float64 {
	sorted := slices.Sorted(slices.Values(figures))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
