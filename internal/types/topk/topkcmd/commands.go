// Package topkcmd holds the commands on Top-K sketches.
package topkcmd

import (
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/sketch"
	"github.com/redstartdb/redstart/internal/types/sketch/sketchcmd"
	"github.com/redstartdb/redstart/internal/types/topk"
)

func init() {
	sketchcmd.Register(topk.Type, topk.Codec, types.Family{Group: "topk", Category: "topk", Commands: Commands})
}

// Commands declares the family.
func Commands() []*engine.Command {
	const eachItem = "O(K + D) an item for a depth of D"
	updates, reads := sketchcmd.Updates(), sketchcmd.Reads()
	return []*engine.Command{{
		Name: "topk.reserve", Arity: -3, Flags: sketchcmd.Adds, Keys: updates, Categories: "fast", Run: reserve,
		Syntax: "key topk [width depth decay]", Complexity: "O(1)", Summary: "Creates a sketch that finds the K most frequent items.",
	}, {
		Name: "topk.add", Arity: -3, Flags: sketchcmd.Adds, Keys: updates, Run: adding(1), Prefetch: prefetching(1),
		Syntax: "key item [item ...]", Complexity: eachItem, Summary: "Counts items in a Top-K sketch, and returns those that they expel.",
	}, {
		Name: "topk.incrby", Arity: -4, Flags: sketchcmd.Adds, Keys: updates, Run: adding(2), Prefetch: prefetching(2),
		Syntax: "key item increment [item increment ...]", Complexity: eachItem,
		Summary: "Counts items several times in a Top-K sketch, and returns those that they expel.",
	}, {
		Name: "topk.query", Arity: -3, Flags: engine.SharedRead, Keys: reads, Run: query, Prefetch: prefetching(0),
		Syntax: "key item [item ...]", Complexity: "O(K) an item", Summary: "Says which items are among the top K.",
	}, {
		Name: "topk.count", Arity: -3, Flags: engine.SharedRead, Keys: reads, Run: count, Prefetch: prefetching(1),
		Syntax: "key item [item ...]", Complexity: eachItem, Summary: "Estimates the counts of items in a Top-K sketch.",
	}, {
		Name: "topk.list", Arity: -2, Flags: engine.SharedRead, Keys: reads, Run: list, Prefetch: prefetching(0),
		Syntax: "key [WITHCOUNT]", Complexity: "O(K log K)", Summary: "Lists the top K items, the most frequent first.",
	}, {
		Name: "topk.info", Arity: 2, Flags: engine.SharedRead, Keys: reads, Categories: "fast", Run: info, Prefetch: prefetching(0),
		Syntax: "key", Complexity: "O(1)", Summary: "Describes a Top-K sketch.",
	}}
}

// prefetching loads the heap and its texts, and then the buckets of every step-th argument, unless step is zero.
func prefetching(step int) func(*value.Cell, [][]byte, *value.Hint) bool {
	const heapBytes = 384 // all of a small one
	buckets := sketchcmd.Prefetch(topk.Type, step, func(cell *value.Cell, item []byte) {
		s := topk.Of(cell)
		s.Prefetch(item)
	})
	return func(cell *value.Cell, args [][]byte, hint *value.Hint) (again bool) {
		if hint.Stage == sketch.PrefetchStages {
			return buckets(cell, args, hint)
		}
		sketch.Of(cell).Prefetch(hint.Stage, heapBytes)
		return step > 0 || hint.Stage+1 < sketch.PrefetchStages
	}
}
