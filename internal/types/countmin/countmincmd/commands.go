// Package countmincmd holds the commands on count-min sketches.
package countmincmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/countmin"
	"github.com/redstartdb/redstart/internal/types/sketch/sketchcmd"
)

func init() {
	sketchcmd.Register(countmin.Type, countmin.Codec, types.Family{Group: "cms", Category: "cms", Commands: Commands})
}

// Commands declares the family.
func Commands() []*engine.Command {
	const eachItem = "O(D) an item for a depth of D"
	updates, reads := sketchcmd.Updates(), sketchcmd.Reads()
	return []*engine.Command{{
		Name: "cms.initbydim", Arity: 4, Flags: sketchcmd.Adds, Keys: updates, Categories: "fast", Run: creating(parseDimensions),
		Syntax: "key width depth", Complexity: "O(1)", Summary: "Creates a count-min sketch of a given size.",
	}, {
		Name: "cms.initbyprob", Arity: 4, Flags: sketchcmd.Adds, Keys: updates, Categories: "fast", Run: creating(parseTolerances),
		Syntax: "key error probability", Complexity: "O(1)", Summary: "Creates a count-min sketch of a given accuracy.",
	}, {
		Name: "cms.incrby", Arity: -4, Flags: sketchcmd.Adds, Keys: updates, Run: incrBy, Prefetch: sketchcmd.Prefetch(countmin.Type, 2, prefetch),
		Syntax: "key item increment [item increment ...]", Complexity: eachItem, Summary: "Raises the counts of items in a count-min sketch.",
	}, {
		Name: "cms.query", Arity: -3, Flags: engine.SharedRead, Keys: reads, Run: query, Prefetch: sketchcmd.Prefetch(countmin.Type, 1, prefetch),
		Syntax: "key item [item ...]", Complexity: eachItem, Summary: "Estimates the counts of items in a count-min sketch.",
	}, {
		Name: "cms.merge", Arity: -4, Flags: sketchcmd.Adds, Keys: slices.Concat(updates, engine.CountedKeys(2, engine.RO|engine.Access)), Run: merge,
		Syntax: "destination numkeys source [source ...] [WEIGHTS weight [weight ...]]", Complexity: "O(N) for N counters in all sources",
		Summary: "Sets a count-min sketch to the weighted sum of others.",
	}, {
		Name: "cms.info", Arity: 2, Flags: engine.SharedRead, Keys: reads, Categories: "fast", Run: info,
		Syntax: "key", Complexity: "O(1)", Summary: "Describes a count-min sketch.",
	}}
}

func prefetch(cell *value.Cell, item []byte) {
	s := countmin.Of(cell)
	s.Prefetch(item)
}
