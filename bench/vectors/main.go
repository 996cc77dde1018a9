// Command vectors measures vector search beside Redis, on clustered vectors that come from a seed:
//
//	go run ./bench/vectors -chart docs/vectors.svg ./redstart redis-server
//
// The servers run one after the other on one core, and their speeds are per second of their own CPU time. Recall is
// against the true ten nearest by cosine. Then Redstart runs on two cores, by the clock, and has its elements replaced.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
)

var (
	count    = flag.Int("vectors", 100_000, "how many vectors there are")
	dims     = flag.String("dims", "128,768", "their dimensions")
	kindName = flag.String("kind", "Q8", "Q8 or NOQUANT for a vector set, or FIELD for hashes under an HNSW index")
	target   = flag.Float64("recall", 0.95, "the recall at which speeds are compared")
	duration = flag.Duration("time", 300*time.Millisecond, "how long each search is repeated")
	rounds   = flag.Int("churn", 5, "how often half of the elements are replaced, at the first dimension")
	twoCores = flag.Bool("two-cores", true, "also run Redstart on two cores, and replace its elements")
	chart    = flag.String("chart", "", "an SVG file for the chart of speed against recall")
)

// shares are the percentages of the elements that the filters pass.
var shares = []int{100, 50, 1}

// An outcome is what was measured on one server at one dimension.
type outcome struct {
	name      string
	inserts   rate
	bytesEach float64
	curves    []curve // for each share
	searches  rate    // with the default breadth
}

// A panel is the outcomes at one dimension, Redstart's first.
type panel struct {
	dim      int
	outcomes []outcome
}

func main() {
	if flag.Parse(); flag.NArg() == 0 {
		log.Fatal("usage: vectors [flags] redstart [redis-server]")
	}
	var panels []panel
	for word := range strings.SplitSeq(*dims, ",") {
		dim, err := strconv.Atoi(word)
		check(err)
		data, p := newDataset(dim), panel{dim: dim}
		for _, program := range flag.Args() {
			o, err := onOneCore(program, data)
			check(err)
			p.outcomes = append(p.outcomes, o)
		}
		check(p.report())
		if *twoCores {
			check(onTwoCores(flag.Arg(0), data, p.outcomes[0], len(panels) == 0))
		}
		panels = append(panels, p)
	}
	if *chart != "" {
		check(os.WriteFile(*chart, drawChart(panels), 0o644))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func onOneCore(program string, data *dataset) (o outcome, err error) {
	b, err := start(program, "0", data)
	if err != nil {
		return o, err
	}
	defer b.Stop()
	before := b.Resident()
	o.name, o.inserts = b.Name, b.fill()
	o.bytesEach = float64(b.Resident()-before) / float64(*count)
	for i := range shares {
		o.curves = append(o.curves, b.trace(i))
	}
	o.searches = b.timeSearches(defaultBreadth, 100, 3**duration)
	return o, b.err
}

func onTwoCores(program string, data *dataset, alone outcome, churns bool) error {
	if !rig.CanPin() {
		return nil
	}
	b, err := start(program, "0,1", data)
	if err != nil {
		return err
	}
	defer b.Stop()
	inserts, searches := b.fill(), b.timeSearches(defaultBreadth, 100, 3**duration)
	fmt.Printf("Two cores, which the client shares: %.0f inserts/s (%.2fx), %.0f searches/s (%.2fx)\n",
		inserts.byClock, inserts.byClock/alone.inserts.byClock, searches.byClock, searches.byClock/alone.searches.byClock)
	if churns && *rounds > 0 {
		const breadth = 40
		recall, bytes := b.recall(breadth, 0), b.usedMemory()
		for range *rounds {
			b.replaceHalf()
		}
		data.findTruth()
		fmt.Printf("After replacing half %d times: recall at EF %d is %.3f (was %.3f), memory %.2fx\n",
			*rounds, breadth, b.recall(breadth, 0), recall, b.usedMemory()/bytes)
	}
	return b.err
}

func (p panel) report() error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	row := func(title string, figure func(outcome) float64) {
		cells := title
		for _, o := range p.outcomes {
			cells += fmt.Sprintf("\t%.0f", figure(o))
		}
		for _, o := range p.outcomes[1:] {
			cells += fmt.Sprintf("\t%.2fx", figure(p.outcomes[0])/figure(o))
		}
		_, _ = fmt.Fprintln(w, cells) // Flush reports errors.
	}
	fmt.Printf("\n%d vectors of %d dimensions, %s\n", *count, p.dim, *kindName)
	for _, o := range p.outcomes {
		for i, c := range o.curves {
			fmt.Printf("%s, %d%%:%s\n", o.name, shares[i], c)
		}
	}
	row("inserts/s", func(o outcome) float64 { return o.inserts.byCPU })
	for i, share := range shares {
		row(fmt.Sprintf("searches/s at recall %v, %d%% pass", *target, share), func(o outcome) float64 { return o.curves[i].speedAt(*target) })
	}
	row("resident bytes a vector", func(o outcome) float64 { return o.bytesEach })
	return w.Flush()
}
