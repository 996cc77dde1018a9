// Package arraycmd holds the commands on arrays.
package arraycmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
)

const (
	forEachElement = "O(N) for N elements in the range"
	forEachValue   = "O(1) a value"
	forEachIndex   = "O(1) an index"
)

// Commands declares the family.
func Commands() []*engine.Command {
	return engine.InGroup("array", slices.Concat(writeCommands(), readCommands())...)
}

func writeCommands() []*engine.Command {
	const adds = engine.Write | engine.DenyOOM
	updates, deletes := engine.OneKey(1, engine.RW|engine.Update), engine.OneKey(1, engine.RW|engine.Delete)
	return []*engine.Command{{
		Name: "arset", Arity: -4, Flags: adds | engine.Fast, Keys: updates,
		Syntax: "key index value [value ...]", Complexity: forEachValue,
		Summary: "Stores values at consecutive indexes of an array.",
		Run:     arset, Prefetch: prefetchIndex,
	}, {
		Name: "armset", Arity: -4, Flags: adds | engine.Fast, Keys: updates,
		Syntax: "key index value [index value ...]", Complexity: forEachValue,
		Summary: "Stores values at any indexes of an array.",
		Run:     armset, Prefetch: prefetchIndexes(2),
	}, {
		Name: "arinsert", Arity: -3, Flags: adds | engine.Fast, Keys: updates,
		Syntax: "key value [value ...]", Complexity: forEachValue,
		Summary: "Stores values at an array's cursor, and moves that past them.",
		Run:     arinsert, Prefetch: prefetchCursor,
	}, {
		Name: "arring", Arity: -4, Flags: adds, Keys: updates,
		Syntax: "key size value [value ...]", Complexity: "O(1) a value, and O(N) to resize a ring of N elements",
		Summary: "Stores values at an array's cursor, which goes round at a size.",
		Run:     arring, Prefetch: prefetchCursor,
	}, {
		Name: "arseek", Arity: 3, Flags: engine.Write | engine.Fast, Keys: updates,
		Syntax: "key index", Complexity: "O(1)",
		Summary: "Moves an array's cursor.",
		Run:     arseek,
	}, {
		Name: "ardel", Arity: -3, Flags: engine.Write | engine.Fast, Keys: deletes,
		Syntax: "key index [index ...]", Complexity: forEachIndex,
		Summary: "Empties indexes of an array.",
		Run:     ardel, Prefetch: prefetchDeletion,
	}, {
		Name: "ardelrange", Arity: -4, Flags: engine.Write, Keys: deletes,
		Syntax: "key start end [start end ...]", Complexity: "O(N) for N elements in the ranges",
		Summary: "Empties ranges of an array.",
		Run:     ardelrange, Prefetch: prefetchDeletion,
	}}
}

func readCommands() []*engine.Command {
	const fast = engine.SharedRead | engine.Fast
	reads := engine.OneKey(1, engine.RO|engine.Access)
	return []*engine.Command{{
		Name: "arget", Arity: 3, Flags: fast, Keys: reads,
		Syntax: "key index", Complexity: "O(1)",
		Summary: "Returns the element at an index of an array.",
		Run:     arget, Prefetch: prefetchIndex,
	}, {
		Name: "armget", Arity: -3, Flags: fast, Keys: reads,
		Syntax: "key index [index ...]", Complexity: forEachIndex,
		Summary: "Returns the elements at several indexes of an array.",
		Run:     armget, Prefetch: prefetchIndexes(1),
	}, {
		Name: "argetrange", Arity: 4, Flags: engine.SharedRead, Keys: reads,
		Syntax: "key start end", Complexity: "O(N) for N indexes, at most a million",
		Summary: "Returns a range of an array, with a null for each empty index.",
		Run:     argetrange, Prefetch: prefetchRange,
	}, {
		Name: "arlastitems", Arity: -3, Flags: engine.SharedRead, Keys: reads,
		Syntax: "key count [REV]", Complexity: "O(count)",
		Summary: "Returns what lies just before an array's cursor.",
		Run:     arlastitems, Prefetch: prefetchCursor,
	}, {
		Name: "arscan", Arity: -4, Flags: engine.SharedRead, Keys: reads,
		Syntax: "key start end [LIMIT limit]", Complexity: "O(N) for N elements returned",
		Summary: "Returns the elements in a range of an array, with their indexes.",
		Run:     arscan, Prefetch: prefetchRange,
	}, {
		Name: "argrep", Arity: -6, Flags: engine.SharedRead, Keys: reads,
		Syntax: "key start end <EXACT string | MATCH string | GLOB pattern | RE pattern> [<EXACT string | MATCH string | GLOB pattern | RE pattern> ...] " +
			"[AND | OR] [LIMIT limit] [WITHVALUES] [NOCASE]",
		Complexity: forEachElement + ", for each test",
		Summary:    "Finds the elements in a range of an array whose text passes some tests.",
		Run:        argrep, Prefetch: prefetchRange,
	}, {
		Name: "arop", Arity: -5, Flags: engine.SharedRead, Keys: reads,
		Syntax: "key start end <SUM | MIN | MAX | AND | OR | XOR | MATCH value | USED>", Complexity: forEachElement,
		Summary: "Reduces a range of an array to one number.",
		Run:     arop, Prefetch: prefetchRange,
	}, {
		Name: "arlen", Arity: 2, Flags: fast, Keys: reads,
		Syntax: "key", Complexity: "O(1)",
		Summary: "Returns one more than the highest index in use in an array.",
		Run:     arlen,
	}, {
		Name: "arcount", Arity: 2, Flags: fast, Keys: reads,
		Syntax: "key", Complexity: "O(1)",
		Summary: "Returns the number of elements in an array.",
		Run:     arcount,
	}, {
		Name: "arnext", Arity: 2, Flags: fast, Keys: reads,
		Syntax: "key", Complexity: "O(1)",
		Summary: "Returns an array's cursor.",
		Run:     arnext,
	}, {
		Name: "arinfo", Arity: -2, Flags: engine.SharedRead, Keys: reads,
		Syntax: "key [FULL]", Complexity: "O(1), or with FULL O(N) for N slices",
		Summary: "Describes an array and how it is stored.",
		Run:     arinfo,
	}}
}
