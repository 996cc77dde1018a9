// Operations times what is not a command: restarts, a full sync, a backup and its restore, a move of
// slots and the build of an index, each on several kinds of data. It needs Linux.
//
//	go run ./bench/operations -redis-cli redis-cli ./redstart redis-server valkey-server
//
// redstart-cli must lie beside the first program. A peer that lacks the commands of some data sits that out.
// Each figure is the median of the rounds. The rows are sorted by their ratio to the better peer, the worst first.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	scale    = flag.Float64("scale", 1, "multiplies the size of all data")
	rounds   = flag.Int("rounds", 1, "times to measure")
	only     = flag.String("only", "", `a regular expression for the rows to measure, whose names are like "keys/restore"`)
	redisCLI = flag.String("redis-cli", "redis-cli", "the program that backs up and restores the peers")
)

func main() {
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	if err != nil || flag.NArg() == 0 || *rounds < 1 || *scale <= 0 {
		fmt.Fprintln(os.Stderr, "usage: operations [flags] REDSTART [PEER...]")
		flag.PrintDefaults()
		os.Exit(2)
	}
	rows, err := measure(flag.Args(), wanted)
	printRows(flag.Args(), rows)
	if err != nil {
		fmt.Fprintln(os.Stderr, "operations:", err)
		os.Exit(1)
	}
}

// A row has the times of one operation on some data, for each program and round.
type row struct {
	operation, data string
	times           [][]time.Duration
}

func measure(programs []string, wanted *regexp.Regexp) (rows []row, _ error) {
	for _, data := range dataSets {
		chosen := slices.DeleteFunc(slices.Clone(operations), func(o operation) bool {
			return !o.suits(data) || !wanted.MatchString(data.name+"/"+o.name)
		})
		first := len(rows)
		for _, o := range chosen {
			rows = append(rows, row{o.title, fmt.Sprintf(data.title, data.items()), make([][]time.Duration, len(programs))})
		}
		for round := range *rounds * len(programs) {
			p := round % len(programs)
			times, err := runTrial(programs[p], data, chosen)
			if err != nil {
				return rows, fmt.Errorf("%s, %s: %w", programs[p], data.name, err)
			}
			for i, took := range times {
				fmt.Fprintf(os.Stderr, "%s/%s: %s: %v\n", data.name, chosen[i].name, filepath.Base(programs[p]), took.Round(time.Millisecond))
				rows[first+i].times[p] = append(rows[first+i].times[p], took)
			}
		}
	}
	return rows, nil
}

// seconds returns a program's median, or infinity if it has none.
func (r row) seconds(program int) float64 {
	times := slices.Sorted(slices.Values(r.times[program]))
	if len(times) == 0 {
		return math.Inf(1)
	}
	return times[len(times)/2].Seconds()
}

func (r row) ratio() float64 {
	best := math.Inf(1)
	for peer := 1; peer < len(r.times); peer++ {
		best = min(best, r.seconds(peer))
	}
	return best / r.seconds(0)
}

func printRows(programs []string, rows []row) {
	cell := func(format string, figure float64) {
		if math.IsInf(figure, 0) || math.IsNaN(figure) {
			fmt.Print(" |")
		} else {
			fmt.Printf(" "+format+" |", figure)
		}
	}
	fmt.Print("| Operation | Data |")
	for _, program := range programs {
		fmt.Print(" ", filepath.Base(program), " |")
	}
	fmt.Print(" Ratio |\n|---|---|", strings.Repeat("--:|", len(programs)+1), "\n")
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.ratio(), b.ratio()) })
	for _, r := range rows {
		fmt.Printf("| %s | %s |", r.operation, r.data)
		for p := range programs {
			cell("%.0f ms", 1000*r.seconds(p))
		}
		cell("%.2fx", r.ratio())
		fmt.Println()
	}
}
