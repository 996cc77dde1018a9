// Package cuckoocmd holds the commands on cuckoo filters.
package cuckoocmd

import (
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/cuckoo"
	"github.com/redstartdb/redstart/internal/types/sketch/sketchcmd"
)

func init() {
	sketchcmd.Register(cuckoo.Type, cuckoo.Codec, types.Family{Group: "cf", Category: "cuckoo", Commands: Commands})
}

// Commands declares the family.
func Commands() []*engine.Command {
	const (
		adds, looks  = sketchcmd.Adds, engine.SharedRead | engine.Fast
		eachLookup   = "O(N) an item for N tables"
		eachAddition = "O(N + M) an item for N tables and M iterations"
		insertSyntax = "key [CAPACITY capacity] [NOCREATE] ITEMS item [item ...]"
	)
	updates, reads := sketchcmd.Updates(), sketchcmd.Reads()
	prefetch := sketchcmd.Prefetch(cuckoo.Type, 1, func(cell *value.Cell, item []byte) { cuckoo.Of(cell).Prefetch(item) })
	return []*engine.Command{{
		Name: "cf.reserve", Arity: -3, Flags: adds, Keys: updates, Categories: "fast", Run: reserve,
		Syntax: "key capacity [BUCKETSIZE bucketsize] [MAXITERATIONS maxiterations] [EXPANSION expansion]", Complexity: "O(1)",
		Summary: "Creates a cuckoo filter for a number of items.",
	}, {
		Name: "cf.add", Arity: 3, Flags: adds, Keys: updates, Run: adder{}.add, Prefetch: prefetch,
		Syntax: "key item", Complexity: eachAddition, Summary: "Adds an item to a cuckoo filter.",
	}, {
		Name: "cf.addnx", Arity: 3, Flags: adds, Keys: updates, Run: adder{onlyNew: true}.add, Prefetch: prefetch,
		Syntax: "key item", Complexity: eachAddition, Summary: "Adds an item to a cuckoo filter, unless it may be there.",
	}, {
		Name: "cf.insert", Arity: -4, Flags: adds, Keys: updates, Run: adder{}.insert, Prefetch: prefetchInsert,
		Syntax: insertSyntax, Complexity: eachAddition, Summary: "Adds items to a cuckoo filter, with options for creating it.",
	}, {
		Name: "cf.insertnx", Arity: -4, Flags: adds, Keys: updates, Run: adder{onlyNew: true}.insert, Prefetch: prefetchInsert,
		Syntax: insertSyntax, Complexity: eachAddition, Summary: "Adds those items to a cuckoo filter that are surely not there.",
	}, {
		Name: "cf.del", Arity: 3, Flags: engine.Write | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Delete), Run: del, Prefetch: prefetch,
		Syntax: "key item", Complexity: "O(N) for N tables, amortized", Summary: "Removes an item from a cuckoo filter once.",
	}, {
		Name: "cf.compact", Arity: 2, Flags: engine.Write, Keys: updates, Run: compact,
		Syntax: "key", Complexity: "O(N) for N slots", Summary: "Frees the tables that a cuckoo filter can do without.",
	}, {
		Name: "cf.exists", Arity: 3, Flags: looks, Keys: reads, Run: exists, Prefetch: prefetch,
		Syntax: "key item", Complexity: eachLookup, Summary: "Says whether an item may be in a cuckoo filter.",
	}, {
		Name: "cf.mexists", Arity: -3, Flags: looks, Keys: reads, Run: mexists, Prefetch: prefetch,
		Syntax: "key item [item ...]", Complexity: eachLookup, Summary: "Says which items may be in a cuckoo filter.",
	}, {
		Name: "cf.count", Arity: 3, Flags: looks, Keys: reads, Run: count, Prefetch: prefetch,
		Syntax: "key item", Complexity: eachLookup, Summary: "Estimates how many times an item is in a cuckoo filter.",
	}, {
		Name: "cf.info", Arity: 2, Flags: looks, Keys: reads, Categories: "fast", Run: info,
		Syntax: "key", Complexity: "O(N) for N tables", Summary: "Describes a cuckoo filter.",
	}, {
		Name: "cf.debug", Arity: 2, Flags: looks, Keys: reads, Run: debug,
		Syntax: "key", Complexity: "O(1)", Summary: "Describes a cuckoo filter in one line.",
	}, {
		Name: "cf.scandump", Arity: 3, Flags: looks, Keys: reads, Run: scanDump,
		Syntax: "key iterator", Complexity: "O(N) for N bytes returned", Summary: "Returns a cuckoo filter in chunks, for CF.LOADCHUNK.",
	}, {
		Name: "cf.loadchunk", Arity: 4, Flags: adds, Keys: updates, Run: loadChunk,
		Syntax: "key iterator data", Complexity: "O(N) for N bytes", Summary: "Restores a chunk that CF.SCANDUMP returned.",
	}}
}

func prefetchInsert(cell *value.Cell, args [][]byte, _ *value.Hint) (again bool) {
	if cell.Type() == cuckoo.Type {
		for _, item := range sketchcmd.FirstItems(args) {
			cuckoo.Of(cell).Prefetch(item)
		}
	}
	return false
}
