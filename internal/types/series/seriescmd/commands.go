// Package seriescmd holds the commands on time series.
package seriescmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/series"
)

const (
	errNoKey     engine.Error = "ERR TSDB: the key does not exist"
	errWrongType engine.Error = "ERR " + engine.ErrWrongType

	policies      = "<BLOCK | FIRST | LAST | MIN | MAX | SUM>"
	settingSyntax = "[RETENTION milliseconds] [CHUNK_SIZE bytes] [DUPLICATE_POLICY " + policies + "] [IGNORE time-difference value-difference]"
	labelSyntax   = " [LABELS label value [label value ...]]"
	createSyntax  = "[ENCODING <COMPRESSED | UNCOMPRESSED>] " + settingSyntax + labelSyntax

	sieveSyntax  = "from to [LATEST] [FILTER_BY_TS timestamp [timestamp ...]] [FILTER_BY_VALUE min max] [COUNT count] [ALIGN alignment] "
	bucketSyntax = " bucket [BUCKETTIMESTAMP stamp] [EMPTY]]"
	rangeSyntax  = sieveSyntax + "[AGGREGATION aggregators" + bucketSyntax
	shownSyntax  = "[WITHLABELS | SELECTED_LABELS label [label ...]] "
	filterSyntax = "FILTER condition [condition ...]"

	forEachRule   = "O(1) for each rule of the series, and O(N) for a sample that changes a bucket of N"
	forEachSample = "O(N) for N samples in the range"
	forEachMatch  = "O(N log N) for N series under the narrowest condition"
)

// Commands declares the family.
func Commands() []*engine.Command {
	return slices.Concat(writeCommands(), readCommands(), filterCommands())
}

func writeCommands() []*engine.Command {
	const adds = engine.Write | engine.DenyOOM
	inserts, changes := engine.OneKey(1, engine.RW|engine.Insert), engine.OneKey(1, engine.RW|engine.Update)
	both := slices.Concat(changes, engine.OneKey(2, engine.RW|engine.Update))
	counter := func(name, summary string, sign float64) *engine.Command {
		return &engine.Command{
			Name: name, Arity: -3, Flags: adds | engine.Linking, Keys: changes, Summary: summary,
			Syntax: "key amount [TIMESTAMP timestamp] " + createSyntax, Complexity: forEachRule,
			Run: func(c *engine.Call) error { return increase(c, sign) }, Prefetch: prefetchEnd,
		}
	}
	return []*engine.Command{
		{
			Name: "ts.create", Arity: -2, Flags: adds, Categories: "fast", Keys: inserts,
			Syntax: "key " + createSyntax, Complexity: "O(1) a label",
			Summary: "Creates a time series.",
			Run:     create,
		}, {
			Name: "ts.alter", Arity: -2, Flags: adds, Keys: changes,
			Syntax: "key " + settingSyntax + labelSyntax, Complexity: "O(1) a label",
			Summary: "Changes the options or replaces the labels of a time series.",
			Run:     alter,
		}, {
			Name: "ts.add", Arity: -4, Flags: adds | engine.Linking, Keys: inserts,
			Syntax: "key timestamp value [ON_DUPLICATE " + policies + "] " + createSyntax, Complexity: forEachRule,
			Summary: "Adds a sample to a time series, which is created if need be.",
			Run:     add, Prefetch: prefetchEnd,
		}, {
			Name: "ts.madd", Arity: -4, Flags: adds | engine.Linking, Keys: engine.KeyRange(1, -1, 3, engine.RW|engine.Insert),
			Syntax: "key timestamp value [key timestamp value ...]", Complexity: "That of TS.ADD for each sample",
			Summary: "Adds samples to existing time series, each with its own outcome.",
			Run:     addMany, Prefetch: prefetchEnd,
		},
		counter("ts.incrby", "Adds a sample that is greater than the last by some amount.", 1),
		counter("ts.decrby", "Adds a sample that is less than the last by some amount.", -1),
		{
			Name: "ts.del", Arity: 4, Flags: engine.Write | engine.Linking, Keys: engine.OneKey(1, engine.RW|engine.Delete),
			Syntax: "key from to", Complexity: "O(N) for N chunks in the range",
			Summary: "Deletes the samples between two times, and corrects their compactions.",
			Run:     deleteRange,
		}, {
			Name: "ts.createrule", Arity: -5, Flags: engine.Write | engine.Fast | engine.Linking,
			Keys:   slices.Concat(engine.OneKey(1, engine.RW|engine.Access|engine.Update), engine.OneKey(2, engine.RW|engine.Access|engine.Update)),
			Syntax: "source destination AGGREGATION aggregator bucket [alignment]", Complexity: "O(N) for N rules of the source",
			Summary: "Has each bucket of a time series' later samples aggregated into another series.",
			Run:     createRule,
		}, {
			Name: "ts.deleterule", Arity: 3, Flags: engine.Write, Categories: "fast", Keys: both,
			Syntax: "source destination", Complexity: "O(N) for N rules of the source",
			Summary: "Deletes a compaction rule, and leaves its destination's samples.",
			Run:     deleteRule,
		},
	}
}

func readCommands() []*engine.Command {
	const reads = engine.SharedRead | engine.Linking
	one := engine.OneKey(1, engine.RO|engine.Access)
	ranger := func(name, summary string, reverse bool) *engine.Command {
		return &engine.Command{
			Name: name, Arity: -4, Flags: reads, Keys: one, Summary: summary,
			Syntax: "key " + rangeSyntax, Complexity: forEachSample,
			Run: func(c *engine.Call) error { return readRange(c, reverse) }, Prefetch: prefetchStart,
		}
	}
	joiner := func(name, summary string, reverse bool) *engine.Command {
		return &engine.Command{
			Name: name, Arity: -5, Flags: engine.ReadOnly | engine.Linking, Keys: engine.CountedKeys(1, engine.RO|engine.Access), Summary: summary,
			Syntax:     "numkeys key [key ...] " + sieveSyntax + "[AGGREGATION aggregators [aggregators ...]" + bucketSyntax,
			Complexity: "O(N*K) for N rows and K keys",
			Run:        func(c *engine.Call) error { return joinRanges(c, reverse) },
		}
	}
	return []*engine.Command{
		{
			Name: "ts.get", Arity: -2, Flags: reads, Categories: "fast", Keys: one,
			Syntax: "key [LATEST]", Complexity: "O(1)",
			Summary: "Returns the last sample of a time series.",
			Run:     get, Prefetch: prefetchEnd,
		}, {
			Name: "ts.info", Arity: -2, Flags: reads, Categories: "fast", Keys: one,
			Syntax: "key [DEBUG]", Complexity: "O(1), and with DEBUG O(N) for N chunks",
			Summary: "Returns the size, options, labels and rules of a time series.",
			Run:     info,
		}, {
			Name: "ts.read", Arity: -3, Flags: engine.ReadOnly | engine.Blocking, Keys: one,
			Syntax: "key timestamp [BLOCK milliseconds min-count] [MAX_COUNT max-count]", Complexity: "O(N) for N samples returned",
			Summary: "Returns the samples from a time on, and may wait for them.",
			Run:     readOn,
		},
		ranger("ts.range", "Returns or aggregates the samples between two times.", false),
		ranger("ts.revrange", "Returns or aggregates the samples between two times, the newest first.", true),
		joiner("ts.nrange", "Returns the ranges of several time series, joined by time.", false),
		joiner("ts.nrevrange", "Returns the ranges of several time series, joined by time, the newest first.", true),
	}
}

func filterCommands() []*engine.Command {
	declare := func(name string, arity int, syntax, summary string, parse func(*engine.Call) (*survey, error)) *engine.Command {
		return &engine.Command{
			Name: name, Arity: arity, Flags: engine.ReadOnly | engine.Roaming, Syntax: syntax, Summary: summary, Complexity: forEachMatch,
			Run: func(c *engine.Call) error {
				s, err := parse(c)
				if err != nil {
					return err
				}
				return s.run(c)
			},
			Part: func(c *engine.Call) ([]byte, error) {
				s, err := parse(c)
				if err != nil {
					return nil, err
				}
				return s.collect(c)
			},
		}
	}
	const ranges = rangeSyntax + " " + shownSyntax + "[EXCLUDEEMPTY] " + filterSyntax + " [GROUPBY label REDUCE reducer]"
	return []*engine.Command{
		declare("ts.queryindex", -2, "condition [condition ...]", "Returns the keys of the time series whose labels match.", parseQueryIndex),
		declare("ts.querylabels", -2, "<LABELS | VALUES label> ["+filterSyntax+"]",
			"Returns the names of the labels of the matching time series, or the values of one.", parseQueryLabels),
		declare("ts.mget", -3, "[LATEST] "+shownSyntax+filterSyntax, "Returns the last sample of each time series whose labels match.", parseGetMany),
		declare("ts.mrange", -4, ranges, "Returns a range of each time series whose labels match, or of each group of them.",
			func(c *engine.Call) (*survey, error) { return parseRangeMany(c, false) }),
		declare("ts.mrevrange", -4, ranges, "Does what TS.MRANGE does, with the newest samples first.",
			func(c *engine.Call) (*survey, error) { return parseRangeMany(c, true) }),
	}
}

func prefetchEnd(cell *value.Cell, _ [][]byte, hint *value.Hint) bool {
	s := series.Of(cell)
	return s != nil && s.PrefetchEnd(hint)
}

func prefetchStart(cell *value.Cell, _ [][]byte, hint *value.Hint) bool {
	s := series.Of(cell)
	return s != nil && s.PrefetchStart(hint)
}

// open opens argument i, which must be a series.
func open(c *engine.Call, i int, intent engine.Intent) (*engine.Key, *series.Series, error) {
	k := c.Open(i, intent)
	s := series.Of(&k.Cell)
	switch {
	case s != nil:
		return k, s, nil
	case k.Exists():
		return nil, nil, errWrongType
	}
	return nil, nil, errNoKey
}
