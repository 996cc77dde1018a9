package tdigestcmd

import (
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/sketch/sketchcmd"
	"github.com/redstartdb/redstart/internal/types/tdigest"
)

// view returns what to estimate from. Only on a server that takes writes does that shape the digest.
func view(k *engine.Key, d *tdigest.Digest) (e tdigest.Estimator, err error) {
	c := k.Call
	if !d.HasView() {
		if err := c.Reserve(tdigest.WorkBytes(d.Len())); err != nil {
			return e, err
		}
	}
	if !d.Compressed() && c.Settings.ReplicaOf.Host == "" && !c.Engine.Follower.Load() && !c.Session.Replaying() {
		d.Owed = true
	}
	return tdigest.Estimator{Centroids: d.View(k.Heap()), Min: d.Min, Max: d.Max}, nil
}

// An estimate is a command that answers each argument after the key.
type estimate struct {
	parse func(arg []byte) (float64, error)
	// known answers from the extremes if it can, which in Redis compresses nothing. It may be nil.
	known  func(d *tdigest.Digest, x float64) (float64, bool)
	answer func(e tdigest.Estimator, x float64) float64
	counts bool // its answers are integers
}

func (s *estimate) run(c *engine.Call) error {
	k, d, err := open(c, 1, engine.ForRead)
	if err != nil {
		return err
	}
	var few [8]float64
	inputs, err := parseAll(few[:0], c.Args[2:], s.parse)
	if err != nil {
		return err
	}
	c.Reply.Array(len(inputs))
	for _, x := range inputs {
		y, known := 0.0, false
		if s.known != nil {
			y, known = s.known(d, x)
		}
		if !known {
			e, err := view(k, d)
			if err != nil {
				return err
			}
			y = s.answer(e, x)
		}
		if s.counts {
			c.Reply.Int64(int64(min(y, math.MaxInt64-1023))) // the largest that a double has
		} else {
			c.Reply.Float(y)
		}
	}
	return nil
}

func parseAll(dst []float64, args [][]byte, parse func([]byte) (float64, error)) ([]float64, error) {
	dst = slices.Grow(dst, len(args))
	for _, arg := range args {
		x, err := parse(arg)
		if err != nil {
			return nil, err
		}
		dst = append(dst, x)
	}
	return dst, nil
}

func parser(invalid error) func([]byte) (float64, error) {
	return func(arg []byte) (float64, error) {
		x, ok := number.ParseFloat(arg)
		if !ok {
			return 0, invalid
		}
		return x, nil
	}
}

var (
	quantiles = estimate{parse: parseQuantile, answer: tdigest.Estimator.Quantile}
	shares    = estimate{parse: parser(engine.Error("ERR T-Digest: error parsing cdf")), answer: tdigest.Estimator.CDF}
)

func parseQuantile(arg []byte) (float64, error) {
	q, ok := number.ParseFloat(arg)
	switch {
	case !ok:
		return 0, engine.Error("ERR T-Digest: error parsing quantile")
	case q < 0 || q > 1:
		return 0, engine.Error("ERR T-Digest: quantile should be in [0,1]")
	}
	return q, nil
}

// cdf is also how the journal says that a digest was compressed.
func cdf(c *engine.Call) error {
	if !c.Session.Replaying() {
		return shares.run(c)
	}
	k, d, err := open(c, 1, engine.ForWrite)
	if err != nil {
		return err
	}
	d.Settle(k.Heap())
	k.Amended()
	return shares.run(c)
}

func ranking(reverse bool) engine.Handler {
	const empty, outside = -2, -1
	return (&estimate{
		parse: parser(engine.Error("ERR T-Digest: error parsing value")), counts: true,
		known: func(d *tdigest.Digest, x float64) (float64, bool) {
			switch {
			case d.Observations() == 0:
				return empty, true
			case x >= d.Min && x <= d.Max:
				return 0, false
			case x > d.Max == reverse:
				return outside, true
			}
			return float64(d.Observations()), true
		},
		answer: func(e tdigest.Estimator, x float64) float64 {
			total := e.Observations()
			below := float64(e.CDF(x) * total)
			if reverse {
				return total - math.Round(below)
			}
			return math.Ceil(below - 0.5) // Halves round down from either end.
		},
	}).run
}

func parseRank(arg []byte) (float64, error) {
	n, ok := number.ParseInt(arg)
	switch {
	case !ok:
		return 0, engine.Error("ERR T-Digest: error parsing rank")
	case n < 0:
		return 0, engine.Error("ERR T-Digest: rank needs to be non negative")
	}
	return float64(n), nil
}

func byRank(reverse bool) engine.Handler {
	return (&estimate{
		parse: parseRank,
		known: func(d *tdigest.Digest, rank float64) (float64, bool) {
			first, beyond := d.Min, math.Inf(1)
			if reverse {
				first, beyond = d.Max, math.Inf(-1)
			}
			switch {
			case d.Observations() == 0:
				return math.NaN(), true
			case rank == 0:
				return first, true
			}
			return beyond, rank >= float64(d.Observations())
		},
		answer: func(e tdigest.Estimator, rank float64) float64 {
			if reverse {
				rank = e.Observations() - rank - 1
			}
			return e.Quantile(rank / e.Observations())
		},
	}).run
}

func trimmedMean(c *engine.Call) error {
	k, d, err := open(c, 1, engine.ForRead)
	if err != nil {
		return err
	}
	low, hasLow := number.ParseFloat(c.Args[2])
	high, hasHigh := number.ParseFloat(c.Args[3])
	switch {
	case !hasLow:
		return engine.Error("ERR T-Digest: error parsing low_cut_percentile")
	case !hasHigh:
		return engine.Error("ERR T-Digest: error parsing high_cut_percentile")
	case min(low, high) < 0 || max(low, high) > 1:
		return engine.Error("ERR T-Digest: low_cut_percentile and high_cut_percentile should be in [0,1]")
	case low >= high:
		return engine.Error("ERR T-Digest: low_cut_percentile should be lower than high_cut_percentile")
	}
	e, err := view(k, d)
	if err != nil {
		return err
	}
	c.Reply.Float(e.TrimmedMean(low, high))
	return nil
}

func extreme(of func(*tdigest.Digest) float64) engine.Handler {
	return func(c *engine.Call) error {
		_, d, err := open(c, 1, engine.ForRead)
		switch {
		case err != nil:
			return err
		case d.Observations() == 0:
			c.Reply.Float(math.NaN())
		default:
			c.Reply.Float(of(d))
		}
		return nil
	}
}

func info(c *engine.Call) error {
	_, d, err := open(c, 1, engine.ForRead)
	if err != nil {
		return err
	}
	const digestBytes, nodeBytes = 80, 16 // The memory is counted as Redis counts it, for the whole capacity.
	n, capacity := d.Counters(), tdigest.Capacity(d.Compression)
	c.Reply.Map(9)
	sketchcmd.Figure(c, "Compression", d.Compression)
	sketchcmd.Figure(c, "Capacity", capacity)
	sketchcmd.Figure(c, "Merged nodes", n.MergedNodes)
	sketchcmd.Figure(c, "Unmerged nodes", n.UnmergedNodes)
	sketchcmd.Figure(c, "Merged weight", n.MergedWeight)
	sketchcmd.Figure(c, "Unmerged weight", n.UnmergedWeight)
	sketchcmd.Figure(c, "Observations", d.Observations())
	sketchcmd.Figure(c, "Total compressions", n.Compressions)
	sketchcmd.Figure(c, "Memory usage", digestBytes+nodeBytes*capacity)
	return nil
}
