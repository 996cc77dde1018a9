// Package tdigestcmd holds the commands on t-digests.
package tdigestcmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/sketch/sketchcmd"
	"github.com/redstartdb/redstart/internal/types/tdigest"
)

func init() {
	sketchcmd.Register(tdigest.Type, tdigest.Codec, types.Family{Group: "tdigest", Category: "tdigest", Commands: Commands})
}

// Commands declares the family. Those that estimate keep a view of the digest, and so cannot share it.
func Commands() []*engine.Command {
	updates, reads := sketchcmd.Updates(), sketchcmd.Reads()
	estimator := func(name, argument, summary string, run engine.Handler) *engine.Command {
		return &engine.Command{
			Name: name, Arity: -3, Flags: engine.ReadOnly, Keys: reads, Categories: "fast", Run: run, Prefetch: prefetch, Summary: summary,
			Syntax: "key " + argument + " [" + argument + " ...]", Complexity: "O(log C) each for a compression of C, and O(C) after a change",
		}
	}
	return []*engine.Command{{
		Name: "tdigest.create", Arity: -2, Flags: sketchcmd.Adds, Keys: updates, Categories: "fast", Run: create,
		Syntax: "key [COMPRESSION compression]", Complexity: "O(1)", Summary: "Creates a t-digest, which estimates quantiles.",
	}, {
		Name: "tdigest.add", Arity: -3, Flags: sketchcmd.Adds, Keys: updates, Run: add,
		Syntax: "key value [value ...]", Complexity: "O(1) a value, amortized", Summary: "Adds observations to a t-digest.",
	}, {
		Name: "tdigest.reset", Arity: 2, Flags: sketchcmd.Adds, Keys: updates, Categories: "fast", Run: reset,
		Syntax: "key", Complexity: "O(1)", Summary: "Empties a t-digest.",
	}, {
		Name: "tdigest.merge", Arity: -4, Flags: sketchcmd.Adds, Keys: slices.Concat(updates, engine.CountedKeys(2, engine.RO|engine.Access)), Run: merge,
		Syntax: "destination numkeys source [source ...] [COMPRESSION compression] [OVERRIDE]", Complexity: "O(C) a source for a compression of C",
		Summary: "Adds the observations of t-digests to another.",
	}, {
		Name: "tdigest.min", Arity: 2, Flags: engine.SharedRead, Keys: reads, Categories: "fast", Run: extreme(func(d *tdigest.Digest) float64 { return d.Min }),
		Syntax: "key", Complexity: "O(1)", Summary: "Returns the smallest observation of a t-digest.",
	}, {
		Name: "tdigest.max", Arity: 2, Flags: engine.SharedRead, Keys: reads, Categories: "fast", Run: extreme(func(d *tdigest.Digest) float64 { return d.Max }),
		Syntax: "key", Complexity: "O(1)", Summary: "Returns the largest observation of a t-digest.",
	},
		estimator("tdigest.quantile", "quantile", "Estimates the values below which given shares of the observations lie.", quantiles.run),
		estimator("tdigest.cdf", "value", "Estimates the shares of the observations that lie below values.", cdf),
		estimator("tdigest.rank", "value", "Estimates how many observations lie below values.", ranking(false)),
		estimator("tdigest.revrank", "value", "Estimates how many observations lie above values.", ranking(true)),
		estimator("tdigest.byrank", "rank", "Estimates the observations at ranks from the smallest.", byRank(false)),
		estimator("tdigest.byrevrank", "rank", "Estimates the observations at ranks from the largest.", byRank(true)),
		{
			Name: "tdigest.trimmed_mean", Arity: 4, Flags: engine.ReadOnly, Keys: reads, Run: trimmedMean, Prefetch: prefetch,
			Syntax: "key low_cut_quantile high_cut_quantile", Complexity: "O(C) for a compression of C",
			Summary: "Estimates the mean of the observations between two quantiles.",
		}, {
			Name: "tdigest.info", Arity: 2, Flags: engine.SharedRead, Keys: reads, Categories: "fast", Run: info,
			Syntax: "key", Complexity: "O(1)", Summary: "Describes a t-digest.",
		}}
}

func prefetch(cell *value.Cell, _ [][]byte, hint *value.Hint) (again bool) {
	if cell.Type() != tdigest.Type {
		return false
	}
	tdigest.Of(cell).Prefetch(hint.Stage)
	return hint.Stage == 0
}
