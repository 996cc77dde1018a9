// Cold measures what compression does for real data, beside other servers. It needs Linux, and takes under five minutes.
//
//	go run ./bench/cold -data records.jsonl,pages,access.log ./redstart redis-server valkey-server
//
// Each line of a file is a value, and so is each file under a directory. The first server is the one that is
// compared. All are loaded, rest together, and are then read. Last, each serves as a cache in the same resident memory.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
)

var (
	paths     = flag.String("data", "", "files and directories of values, separated by commas")
	megabytes = flag.Int("mb", 200, "megabytes of values to store of each, repeating them under further keys if there are fewer")
	rest      = flag.Duration("rest", 2*time.Minute, "how long the servers rest")
	roundTime = flag.Duration("time", time.Second, "length of a round of reads")
	only      = flag.String("only", "", "run only this part: rest or cache")
	cpus      = flag.String("cpus", "0", "cores to pin the servers to, as taskset lists them")
	ownCPUs   = flag.String("client-cpus", "1", "cores for this program")
)

func main() {
	if flag.Parse(); *paths == "" || flag.NArg() < 2 {
		fmt.Fprintln(os.Stderr, "usage: cold -data PATH[,PATH...] [flags] SERVER PEER...")
		os.Exit(2)
	}
	if err := run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// A subject is one server with one data set.
type subject struct {
	*rig.Server
	data  *dataSet
	empty int64 // its resident memory without data
}

func start(program string, data *dataSet, flags ...string) (*subject, error) {
	s, err := rig.Start(program, rig.Options{CPUs: *cpus, Flags: flags})
	if err != nil {
		return nil, err
	}
	return &subject{s, data, s.Resident()}, nil
}

func (s *subject) grownBytes() float64 { return float64(s.Resident() - s.empty) }

func run(programs []string) error {
	if err := rig.PinSelf(*ownCPUs); err != nil {
		return err
	}
	var sets []*dataSet
	for path := range strings.SplitSeq(*paths, ",") {
		data, err := readData(path, *megabytes<<20)
		if err != nil {
			return err
		}
		sets = append(sets, data)
	}
	if *only != "cache" {
		if err := restAndRead(programs, sets); err != nil || *only == "rest" {
			return err
		}
	}
	return serveAsCaches(programs, sets)
}

func restAndRead(programs []string, sets []*dataSet) error {
	fields := make([][]*subject, len(sets))
	for i, data := range sets {
		for _, program := range programs {
			s, err := start(program, data)
			if err != nil {
				return err
			}
			defer s.Stop()
			if err := s.load(); err != nil {
				return err
			}
			fields[i] = append(fields[i], s)
		}
	}
	waits, err := restTogether(fields)
	if err != nil {
		return err
	}
	memory := newTable("Resident bytes a value, after "+rest.String(), fields[0], "Smaller by")
	for _, field := range fields {
		memory.add(field, lessIsBetter, "%.0f", func(s *subject) float64 { return s.grownBytes() / float64(s.data.keys) })
	}
	memory.printMean()

	fmt.Println("\n| Longest wait for a GET meanwhile | " + fields[0][0].Name + " |\n|---|--:|")
	for i, wait := range waits {
		fmt.Printf("| %s | %.1f ms |\n", sets[i].name, wait.Seconds()*1000)
	}

	speed := newTable("Skewed, pipelined GETs, thousands a CPU second", fields[0], "Faster by")
	for _, field := range fields {
		rates, err := readRates(field)
		if err != nil {
			return err
		}
		speed.add(field, moreIsBetter, "%.0f", func(s *subject) float64 { return rates[s] / 1000 })
	}
	speed.printMean()
	return nil
}

// restTogether waits, and returns how long the first server of each field has kept a client waiting at worst.
// As they share their cores, that includes what the others have taken.
func restTogether(fields [][]*subject) ([]time.Duration, error) {
	waits, errs := make([]time.Duration, len(fields)), make([]error, len(fields))
	var probes sync.WaitGroup
	for i, field := range fields {
		probes.Go(func() {
			waits[i], errs[i] = field[0].WorstWait(
				func(int) []string { return []string{"GET", "absent"} },
				func() error { time.Sleep(*rest); return nil })
		})
	}
	probes.Wait()
	return waits, errors.Join(errs...)
}

// A table is printed a row at a time, each with the ratio of the first server to the best of the others.
type table struct{ ratios []float64 }

func newTable(title string, field []*subject, ratio string) *table {
	fmt.Print("\n| " + title)
	for _, s := range field {
		fmt.Print(" | " + s.Name)
	}
	fmt.Println(" | " + ratio + " |\n|---|" + strings.Repeat("--:|", len(field)+1))
	return new(table)
}

func lessIsBetter(figures []float64) float64 { return slices.Min(figures[1:]) / figures[0] }
func moreIsBetter(figures []float64) float64 { return figures[0] / slices.Max(figures[1:]) }

func (t *table) add(field []*subject, ratio func([]float64) float64, format string, figure func(*subject) float64) {
	data := field[0].data
	fmt.Print("| " + data.name + ", " + strconv.Itoa(data.bytes/data.keys) + " bytes")
	var figures []float64
	for _, s := range field {
		figures = append(figures, figure(s))
		fmt.Printf(" | "+format, figures[len(figures)-1])
	}
	t.ratios = append(t.ratios, ratio(figures))
	fmt.Printf(" | %.2fx |\n", ratio(figures))
}

func (t *table) printMean() {
	sum := 0.0
	for _, r := range t.ratios {
		sum += math.Log(r)
	}
	fmt.Printf("\nGeometric mean: %.2fx\n", math.Exp(sum/float64(len(t.ratios))))
}
