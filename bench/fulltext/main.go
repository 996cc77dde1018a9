// Command fulltext measures text search on real documents, beside other servers that have FT.SEARCH:
//
//	go run ./bench/fulltext -documents FILE ./redstart redis-with-search
//
// FILE has a JSON object on each line, with the strings "title", "body" and "category" and the number "number".
// The queries are drawn from its words. The servers take turns, on one core and then on two,
// and each ratio compares Redstart with the best of the others.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

var (
	file     = flag.String("documents", "", "the file of documents")
	count    = flag.Int("count", 150_000, "how many of them to use at most")
	duration = flag.Duration("time", time.Second, "how long each kind of query is repeated")
	oneCore  = flag.String("one", "0", "the core of the first run")
	twoCores = flag.String("two", "0,1", "the cores of the second run, or nothing for none")
)

func main() {
	if flag.Parse(); flag.NArg() == 0 || *file == "" {
		log.Fatal("usage: fulltext -documents FILE [flags] redstart [other servers]")
	}
	documents, err := readDocuments(*file, *count)
	if err != nil {
		log.Fatal(err)
	}
	kinds := drawQueries(documents)
	outcomes, err := measure(flag.Args(), documents, kinds)
	if err != nil {
		log.Fatal(err)
	}
	if err := report(len(documents), kinds, outcomes); err != nil {
		log.Fatal(err)
	}
}

func report(documents int, kinds []queryKind, outcomes []outcome) error {
	var text []byte
	add := func(format string, args ...any) { text = fmt.Appendf(text, format, args...) }
	add("%d documents", documents)
	for _, o := range outcomes {
		add("\t%s", o.name)
	}
	add("\tratio\n")
	// row returns the ratio, by which more is better. Costs are figures of which less is.
	row := func(name string, isCost bool, figure func(outcome) float64) (ratio float64) {
		add("%s", name)
		var figures []float64
		for _, o := range outcomes {
			figures = append(figures, figure(o))
			add("\t%.2f", figure(o))
		}
		if len(figures) > 1 {
			if ratio = figures[0] / slices.Max(figures[1:]); isCost {
				ratio = slices.Min(figures[1:]) / figures[0]
			}
			add("\t%.2fx", ratio)
		}
		add("\n")
		return ratio
	}
	logSum := 0.0
	for i, kind := range kinds {
		logSum += math.Log(row(kind.name+", µs", true, func(o outcome) float64 { return o.micros[i] }))
	}
	if len(outcomes) > 1 {
		add("geometric mean%s\t%.2fx\n", strings.Repeat("\t", len(outcomes)), math.Exp(logSum/float64(len(kinds))))
	}
	row("indexing, s", true, func(o outcome) float64 { return o.indexing.Seconds() })
	row("indexing, CPU s", true, func(o outcome) float64 { return o.indexingCPU.Seconds() })
	row("documents and index, resident MB", true, func(o outcome) float64 { return float64(o.residentBytes) / 1e6 })
	row("queries/s on one core", false, func(o outcome) float64 { return o.rates[0] })
	if *twoCores != "" {
		row("queries/s on two cores", false, func(o outcome) float64 { return o.rates[1] })
		row("two cores over one", false, func(o outcome) float64 { return o.rates[1] / o.rates[0] })
		row("a slow query, ms", true, func(o outcome) float64 { return o.slowQuery.Seconds() * 1e3 })
		row("slowest write beside it, ms", true, func(o outcome) float64 { return o.slowestWrite.Seconds() * 1e3 })
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if _, err := table.Write(text); err != nil {
		return err
	}
	defer reportDifferences(kinds, outcomes)
	return table.Flush()
}

// reportDifferences names the queries whose totals differ, as their times then compare different work.
func reportDifferences(kinds []queryKind, outcomes []outcome) {
	for _, o := range outcomes[1:] {
		for i, kind := range kinds {
			for j, total := range o.totals[i] {
				if ours := outcomes[0].totals[i][j]; total != ours {
					log.Printf("%s finds %d, and %s %d: %q", outcomes[0].name, ours, o.name, total, kind.queries[j])
				}
			}
		}
	}
}
