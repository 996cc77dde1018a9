// Command search measures Redstart's indexes beside a set for each value, kept by hand on other servers:
//
//	go run ./bench/search ./redstart redis-server valkey-server
//
// The servers run one after the other. Each ratio compares Redstart with the best of the others.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
)

var (
	records  = flag.Int("records", 1_000_000, "how many records there are")
	duration = flag.Duration("time", 2*time.Second, "how long each query is repeated")
	cpus     = flag.String("cpus", "", "cores to pin the servers to")
)

// An outcome is what was measured on one server.
type outcome struct {
	name      string
	micros    []float64 // for each question: the median, as the client sees it
	answers   []int64
	bytesEach float64
}

func main() {
	if flag.Parse(); flag.NArg() == 0 {
		log.Fatal("usage: search [flags] redstart [other servers]")
	}
	var outcomes []outcome
	for i, program := range flag.Args() {
		o, err := measure(program, i == 0)
		if err == nil && i > 0 && !slices.Equal(o.answers, outcomes[0].answers) {
			err = fmt.Errorf("its answers %v differ from %v", o.answers, outcomes[0].answers)
		}
		if err != nil {
			log.Fatalf("%s: %v", program, err)
		}
		outcomes = append(outcomes, o)
	}
	plain, plainErr := timeWrites(flag.Arg(0))
	indexed, indexedErr := timeWrites(flag.Arg(0), createIndex)
	if err := errors.Join(plainErr, indexedErr); err != nil {
		log.Fatal(err)
	}
	if err := report(outcomes, plain, indexed); err != nil {
		log.Fatal(err)
	}
}

func measure(program string, indexed bool) (o outcome, err error) {
	s, err := rig.Start(program, rig.Options{CPUs: *cpus})
	if err != nil {
		return o, err
	}
	defer s.Stop()
	b := &bench{Server: s}
	o.name = s.Name
	b.each(newRecord)
	before := b.settledMemory()
	if indexed {
		b.do(createIndex...)
		b.do("FT.SEARCH", "customers", "*") // It waits for the build.
	} else {
		b.each(addToSets)
	}
	o.bytesEach = float64(b.settledMemory()-before) / float64(*records)
	for _, q := range questions {
		ask := q.bySets
		if indexed {
			ask = q.byIndex
		}
		micros, answer := b.timeQuestion(ask)
		o.micros, o.answers = append(o.micros, micros), append(o.answers, answer)
	}
	return o, b.err
}

// settledMemory waits for background work to stop changing used_memory.
func (b *bench) settledMemory() (bytes int) {
	for last := -1 << 20; b.err == nil && max(bytes-last, last-bytes) > 4096; {
		time.Sleep(500 * time.Millisecond)
		text, err := b.Info("memory", "used_memory")
		n, parseErr := strconv.Atoi(text)
		last, bytes, b.err = bytes, n, errors.Join(err, parseErr)
	}
	return bytes
}

// timeQuestion asks about each city in turn, so that no server has the data in its nearest cache.
func (b *bench) timeQuestion(ask func(*bench, string) int64) (medianMicros float64, answers int64) {
	var times []time.Duration
	for start := time.Now(); len(times) < len(cities) || time.Since(start) < *duration && b.err == nil; {
		asked := time.Now()
		answer := ask(b, cities[len(times)%len(cities)])
		if times = append(times, time.Since(asked)); len(times) <= len(cities) {
			answers += answer
		}
	}
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1e6, answers
}

// timeWrites returns the CPU nanoseconds of each kind of write, on a fresh server.
func timeWrites(program string, setUp ...command) (nanos []float64, err error) {
	s, err := rig.Start(program, rig.Options{CPUs: *cpus})
	if err != nil {
		return nil, err
	}
	defer s.Stop()
	b := &bench{Server: s}
	b.pipeline(setUp...)
	for _, w := range writes {
		before := b.CPU()
		b.each(w.commands)
		nanos = append(nanos, float64(b.CPU()-before)/float64(*records))
	}
	return nanos, b.err
}

func report(outcomes []outcome, plain, indexed []float64) error {
	text := fmt.Sprintf("%d records\t", *records)
	for _, o := range outcomes {
		text += o.name + "\t"
	}
	if len(outcomes) > 1 {
		text += "ratio\t"
	}
	text += "\n"
	row := func(name string, figure func(outcome) float64) {
		text += name + "\t"
		var figures []float64
		for _, o := range outcomes {
			figures = append(figures, figure(o))
			text += fmt.Sprintf("%.1f\t", figure(o))
		}
		if len(figures) > 1 {
			text += fmt.Sprintf("%.1fx\t", slices.Min(figures[1:])/figures[0])
		}
		text += "\n"
	}
	for i, q := range questions {
		row(q.name+", µs", func(o outcome) float64 { return o.micros[i] })
	}
	row("bytes a record", func(o outcome) float64 { return o.bytesEach })
	text += "\nHSET, CPU ns\tplain\tindexed\tspeed kept\t\n"
	for i, w := range writes {
		text += fmt.Sprintf("%s\t%.0f\t%.0f\t%.0f%%\t\n", w.name, plain[i], indexed[i], 100*plain[i]/indexed[i])
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, err := table.Write([]byte(text))
	return errors.Join(err, table.Flush())
}
