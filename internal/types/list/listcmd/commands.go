// Package listcmd holds the commands on lists.
package listcmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/list"
)

const (
	takes = engine.RW | engine.Access | engine.Delete
	adds  = engine.RW | engine.Insert

	fromNearerEnd = "O(N) for an index N from the nearer end"
)

// A side is an end of a list, with the words that commands and events use for it.
type side struct {
	end         list.End
	word, place string
	push, pop   string
}

var (
	left  = &side{list.Left, "LEFT", "head", "lpush", "lpop"}
	right = &side{list.Right, "RIGHT", "tail", "rpush", "rpop"}
)

// Commands declares the family.
func Commands() []*engine.Command {
	return slices.Concat(left.commands(), right.commands(), moveCommands(), manyMoveCommands(), readCommands(), editCommands())
}

func (s *side) commands() []*engine.Command {
	return []*engine.Command{{
		Name: s.push, Arity: -3, Flags: engine.Write | engine.DenyOOM | engine.Fast, Keys: engine.OneKey(1, adds),
		Syntax: "key element [element ...]", Complexity: "O(1) an element",
		Summary: "Adds elements, one after another, at the " + s.place + " of a list.",
		Run:     func(c *engine.Call) error { return push(c, s, true) }, Prefetch: prefetchEnd(s.end),
	}, {
		Name: s.push + "x", Arity: -3, Flags: engine.Write | engine.DenyOOM | engine.Fast, Keys: engine.OneKey(1, adds),
		Syntax: "key element [element ...]", Complexity: "O(1) an element",
		Summary: "Adds elements at the " + s.place + " of a list, but creates none.",
		Run:     func(c *engine.Call) error { return push(c, s, false) }, Prefetch: prefetchEnd(s.end),
	}, {
		Name: s.pop, Arity: -2, Flags: engine.Write | engine.Fast, Keys: engine.OneKey(1, takes),
		Syntax: "key [count]", Complexity: "O(count)",
		Summary: "Takes elements from the " + s.place + " of a list.",
		Run:     func(c *engine.Call) error { return pop(c, s) }, Prefetch: prefetchEnd(s.end),
	}, {
		Name: "b" + s.pop, Arity: -3, Flags: engine.Write | engine.Blocking, Keys: engine.KeyRange(1, -2, 1, takes),
		Syntax: "key [key ...] timeout", Complexity: "O(N) for N keys",
		Summary: "Takes the element at the " + s.place + " of the first list that has one, or waits for one.",
		Run:     func(c *engine.Call) error { return blockingPop(c, s) },
	}}
}

func moveCommands() []*engine.Command {
	const moves = engine.Write | engine.DenyOOM
	both := slices.Concat(engine.OneKey(1, takes), engine.OneKey(2, adds))
	return []*engine.Command{{
		Name: "lmove", Arity: 5, Flags: moves, Keys: both,
		Syntax: "source destination <LEFT | RIGHT> <LEFT | RIGHT>", Complexity: "O(1)",
		Summary: "Takes an element from an end of one list and adds it at an end of another.",
		Run:     lmove,
	}, {
		Name: "blmove", Arity: 6, Flags: moves | engine.Blocking, Keys: both,
		Syntax: "source destination <LEFT | RIGHT> <LEFT | RIGHT> timeout", Complexity: "O(1)",
		Summary: "Is LMOVE, but waits for an element if there is none.",
		Run:     lmove,
	}, {
		Name: "rpoplpush", Arity: 3, Flags: moves, Keys: both,
		Syntax: "source destination", Complexity: "O(1)",
		Summary: "Takes an element from the tail of one list and adds it at the head of another.",
		Run:     rpoplpush,
	}, {
		Name: "brpoplpush", Arity: 4, Flags: moves | engine.Blocking, Keys: both,
		Syntax: "source destination timeout", Complexity: "O(1)",
		Summary: "Is RPOPLPUSH, but waits for an element if there is none.",
		Run:     rpoplpush,
	}, {
		Name: "lmpop", Arity: -4, Flags: engine.Write, Keys: engine.CountedKeys(1, takes),
		Syntax: "numkeys key [key ...] <LEFT | RIGHT> [COUNT count]", Complexity: "O(N+count) for N keys",
		Summary: "Takes elements from an end of the first list that has any.",
		Run:     func(c *engine.Call) error { return multiPop(c, 1) },
	}, {
		Name: "blmpop", Arity: -5, Flags: engine.Write | engine.Blocking, Keys: engine.CountedKeys(2, takes),
		Syntax: "timeout numkeys key [key ...] <LEFT | RIGHT> [COUNT count]", Complexity: "O(N+count) for N keys",
		Summary: "Is LMPOP, but waits for an element if there is none.",
		Run:     func(c *engine.Call) error { return multiPop(c, 2) },
	}}
}

func readCommands() []*engine.Command {
	read := engine.OneKey(1, engine.RO|engine.Access)
	return []*engine.Command{{
		Name: "llen", Arity: 2, Flags: engine.SharedRead | engine.Fast, Keys: engine.OneKey(1, engine.RO),
		Syntax: "key", Complexity: "O(1)",
		Summary: "Counts the elements of a list.",
		Run:     llen,
	}, {
		Name: "lindex", Arity: 3, Flags: engine.SharedRead, Keys: read,
		Syntax: "key index", Complexity: fromNearerEnd,
		Summary: "Gives the element at an index. Negative indexes count from the tail.",
		Run:     lindex,
	}, {
		Name: "lrange", Arity: 4, Flags: engine.SharedRead, Keys: read,
		Syntax: "key start stop", Complexity: "O(N+M) for M elements that start N from the nearer end",
		Summary: "Lists the elements from one index through another.",
		Run:     lrange, Prefetch: prefetchRange,
	}, {
		Name: "lpos", Arity: -3, Flags: engine.SharedRead, Keys: read,
		Syntax: "key element [RANK rank] [COUNT num-matches] [MAXLEN len]", Complexity: "O(N) for N elements",
		Summary: "Finds the indexes at which a list has an element.",
		Run:     lpos,
	}}
}

func editCommands() []*engine.Command {
	return []*engine.Command{{
		Name: "lset", Arity: 4, Flags: engine.Write | engine.DenyOOM, Keys: engine.OneKey(1, engine.RW|engine.Update),
		Syntax: "key index element", Complexity: fromNearerEnd,
		Summary: "Replaces the element at an index.",
		Run:     lset,
	}, {
		Name: "linsert", Arity: 5, Flags: engine.Write | engine.DenyOOM, Keys: engine.OneKey(1, adds),
		Syntax: "key <BEFORE | AFTER> pivot element", Complexity: "O(N) for a pivot N from the head",
		Summary: "Adds an element next to the first one that equals the pivot.",
		Run:     linsert,
	}, {
		Name: "lrem", Arity: 4, Flags: engine.Write, Keys: engine.OneKey(1, engine.RW|engine.Delete),
		Syntax: "key count element", Complexity: "O(N) for N elements",
		Summary: "Removes an element count times: from the tail if count is negative, everywhere if it is 0.",
		Run:     lrem,
	}, {
		Name: "ltrim", Arity: 4, Flags: engine.Write, Keys: engine.OneKey(1, engine.RW|engine.Delete),
		Syntax: "key start stop", Complexity: "O(N) for N elements removed",
		Summary: "Keeps only the elements from one index through another.",
		Run:     ltrim, Prefetch: prefetchTrim,
	}}
}
