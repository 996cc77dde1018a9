// Cold measures what compression does for real data, beside other servers. It needs Linux, and takes under four minutes.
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
	"maps"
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
	megabytes = flag.Int("mb", 160, "megabytes of values to store of each, repeating them under further keys if there are fewer")
	rest      = flag.Duration("rest", 2*time.Minute, "how long the servers rest")
	roundTime = flag.Duration("time", 600*time.Millisecond, "length of a round of reads")
	hotTenth  = flag.Bool("hot-tenth", false, "send nine requests in ten to a tenth of the keys, rather than follow Zipf's law")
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
	data        *dataSet
	empty       int64   // its resident memory without data
	restedBytes float64 // what that has grown by, after the rest
}

func start(program string, data *dataSet, flags ...string) (*subject, error) {
	s, err := rig.Start(program, rig.Options{CPUs: *cpus, Flags: flags})
	if err != nil {
		return nil, err
	}
	return &subject{Server: s, data: data, empty: s.Resident()}, nil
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
			fields[i] = append(fields[i], s)
		}
	}
	waits, err := restTogether(fields)
	if err != nil {
		return err
	}
	memory := newTable("Resident bytes a value, after "+rest.String(), fields[0], "Smaller by")
	for _, field := range fields {
		memory.add(field, lessIsBetter, "%.0f", func(s *subject) float64 { return s.restedBytes / float64(s.data.keys) })
	}
	memory.printMean()

	fmt.Println("\n| Longest wait for a GET meanwhile | " + fields[0][0].Name + " | " + fields[0][1].Name + ", idle on the same cores |\n|---|--:|--:|")
	for i, wait := range waits {
		fmt.Printf("| %s | %.1f ms | %.1f ms |\n", sets[i].name, wait[0].Seconds()*1000, wait[1].Seconds()*1000)
	}

	rates := map[*subject][]float64{}
	for _, field := range fields {
		measured, err := readRates(field)
		if err != nil {
			return err
		}
		maps.Copy(rates, measured)
	}
	// The first rounds pay for expanding what is in use again.
	for round := range rounds {
		speed := newTable(fmt.Sprintf("Skewed, pipelined GETs in round %d, thousands a CPU second", round+1), fields[0], "Faster by")
		for _, field := range fields {
			speed.add(field, moreIsBetter, "%.0f", func(s *subject) float64 { return rates[s][round] / 1000 })
		}
		speed.printMean()
	}
	return nil
}

// restTogether loads the fields and lets them rest. It returns how long the first two servers of each have kept a client waiting at worst.
// The second has nothing to do, so it shows what the machine alone causes. The fields are loaded some time apart, so that
// their background work does not compete for the cores.
func restTogether(fields [][]*subject) ([][2]time.Duration, error) {
	const stagger = 8 * time.Second
	start, ends := time.Now(), make([]time.Time, len(fields))
	for i, field := range fields {
		time.Sleep(time.Until(start.Add(time.Duration(i) * stagger)))
		for _, s := range slices.Backward(field) {
			if err := s.load(); err != nil {
				return nil, err
			}
		}
		ends[i] = time.Now().Add(*rest)
	}
	waits, errs := make([][2]time.Duration, len(fields)), make([]error, len(fields))
	var probes sync.WaitGroup
	for i, field := range fields {
		probes.Go(func() {
			waits[i][0], errs[i] = field[0].worstWait(func() (err error) {
				waits[i][1], err = field[1].worstWait(func() error { time.Sleep(time.Until(ends[i])); return nil })
				return err
			})
			for _, s := range field {
				s.restedBytes = s.grownBytes()
			}
		})
	}
	probes.Wait()
	return waits, errors.Join(errs...)
}

func (s *subject) worstWait(happen func() error) (time.Duration, error) {
	return s.WorstWait(func(int) []string { return []string{"GET", "absent"} }, happen)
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
