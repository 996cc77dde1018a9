// Package bloomcmd holds the commands on Bloom filters.
package bloomcmd

import (
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/bloom"
	"github.com/redstartdb/redstart/internal/types/sketch/sketchcmd"
)

func init() {
	sketchcmd.Register(bloom.Type, bloom.Codec, types.Family{Group: "bf", Category: "bloom", Commands: Commands})
}

// Commands declares the family.
func Commands() []*engine.Command {
	const (
		adds, looks = sketchcmd.Adds, engine.SharedRead | engine.Fast
		eachItem    = "O(K) an item for each layer, with K hash functions"
		eachLayer   = "O(N) for N layers"
	)
	updates, reads := sketchcmd.Updates(), sketchcmd.Reads()
	prefetchAdd := sketchcmd.Prefetch(bloom.Type, 1, func(cell *value.Cell, item []byte) { bloom.Of(cell).PrefetchAdd(item) })
	return []*engine.Command{{
		Name: "bf.reserve", Arity: -4, Flags: adds, Keys: updates, Categories: "fast", Run: reserve,
		Syntax: "key error_rate capacity [EXPANSION expansion] [NONSCALING]", Complexity: "O(1)",
		Summary: "Creates a Bloom filter for a number of items and a rate of false positives.",
	}, {
		Name: "bf.add", Arity: 3, Flags: adds, Keys: updates, Run: add, Prefetch: prefetchAdd,
		Syntax: "key item", Complexity: eachItem, Summary: "Adds an item to a Bloom filter, and says whether it was new.",
	}, {
		Name: "bf.madd", Arity: -3, Flags: adds, Keys: updates, Run: madd, Prefetch: prefetchAdd,
		Syntax: "key item [item ...]", Complexity: eachItem, Summary: "Adds items to a Bloom filter, and says which were new.",
	}, {
		Name: "bf.insert", Arity: -4, Flags: adds, Keys: updates, Run: insert, Prefetch: prefetchInsert,
		Syntax:     "key [CAPACITY capacity] [ERROR error] [EXPANSION expansion] [NOCREATE] [NONSCALING] ITEMS item [item ...]",
		Complexity: eachItem, Summary: "Adds items to a Bloom filter, with options for creating it.",
	}, {
		Name: "bf.exists", Arity: 3, Flags: looks, Keys: reads, Run: exists, Prefetch: prefetchExists,
		Syntax: "key item", Complexity: eachItem, Summary: "Says whether an item may be in a Bloom filter.",
	}, {
		Name: "bf.mexists", Arity: -3, Flags: looks, Keys: reads, Run: mexists, Prefetch: prefetchExists,
		Syntax: "key item [item ...]", Complexity: eachItem, Summary: "Says which items may be in a Bloom filter.",
	}, {
		Name: "bf.card", Arity: 2, Flags: looks, Keys: reads, Categories: "fast", Run: card,
		Syntax: "key", Complexity: eachLayer, Summary: "Counts the items that a Bloom filter took as new.",
	}, {
		Name: "bf.info", Arity: -2, Flags: looks, Keys: reads, Categories: "fast", Run: info,
		Syntax: "key [CAPACITY | SIZE | FILTERS | ITEMS | EXPANSION]", Complexity: eachLayer, Summary: "Describes a Bloom filter.",
	}, {
		Name: "bf.debug", Arity: 2, Flags: looks, Keys: reads, Run: debug,
		Syntax: "key", Complexity: eachLayer, Summary: "Describes each layer of a Bloom filter.",
	}, {
		Name: "bf.scandump", Arity: 3, Flags: looks, Keys: reads, Run: scanDump,
		Syntax: "key iterator", Complexity: "O(N) for N bytes returned", Summary: "Returns a Bloom filter in chunks, for BF.LOADCHUNK.",
	}, {
		Name: "bf.loadchunk", Arity: 4, Flags: adds, Keys: updates, Run: loadChunk,
		Syntax: "key iterator data", Complexity: "O(N) for N bytes", Summary: "Restores a chunk that BF.SCANDUMP returned.",
	}}
}

func prefetchExists(cell *value.Cell, args [][]byte, hint *value.Hint) (again bool) {
	if cell.Type() != bloom.Type || len(args) > 2+fewItems {
		return false
	}
	f := bloom.Of(cell)
	for _, item := range args[2:] {
		f.PrefetchHas(item, hint.Stage)
	}
	return hint.Stage == 0
}

func prefetchInsert(cell *value.Cell, args [][]byte, _ *value.Hint) (again bool) {
	if cell.Type() == bloom.Type {
		for _, item := range sketchcmd.FirstItems(args) {
			bloom.Of(cell).PrefetchAdd(item)
		}
	}
	return false
}
