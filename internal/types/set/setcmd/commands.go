// Package setcmd holds the commands on sets.
package setcmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/set"
)

const (
	unordered = "nondeterministic_output_order"
	random    = "nondeterministic_output"

	intersectionCost = "O(N*M) for M sets, the smallest of N members"
	totalCost        = "O(N) for N members in all sets"
)

// Commands declares the family.
func Commands() []*engine.Command {
	return slices.Concat(memberCommands(), listingCommands(), algebraCommands())
}

func memberCommands() []*engine.Command {
	return []*engine.Command{{
		Name: "sadd", Arity: -3, Flags: engine.Write | engine.DenyOOM | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Insert),
		Syntax: "key member [member ...]", Complexity: "O(1) a member",
		Summary: "Adds members to a set, and counts those that are new.",
		Run:     sadd, Prefetch: prefetchMembers,
	}, {
		Name: "srem", Arity: -3, Flags: engine.Write | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Delete),
		Syntax: "key member [member ...]", Complexity: "O(1) a member",
		Summary: "Takes members out of a set, and counts those that were there.",
		Run:     srem, Prefetch: prefetchMembers,
	}, {
		Name: "smove", Arity: 4, Flags: engine.Write | engine.Fast,
		Keys:   slices.Concat(engine.OneKey(1, engine.RW|engine.Access|engine.Delete), engine.OneKey(2, engine.RW|engine.Insert)),
		Syntax: "source destination member", Complexity: "O(1)",
		Summary: "Takes a member out of one set and adds it to another.",
		Run:     smove,
	}, {
		Name: "scard", Arity: 2, Flags: engine.SharedRead | engine.Fast, Keys: engine.OneKey(1, engine.RO),
		Syntax: "key", Complexity: "O(1)",
		Summary: "Counts the members of a set.",
		Run:     scard,
	}, {
		Name: "sismember", Arity: 3, Flags: engine.SharedRead | engine.Fast, Keys: engine.OneKey(1, engine.RO),
		Syntax: "key member", Complexity: "O(1)",
		Summary: "Tells whether a set has a member.",
		Run:     sismember, Prefetch: prefetchMembers,
	}, {
		Name: "smismember", Arity: -3, Flags: engine.SharedRead | engine.Fast, Keys: engine.OneKey(1, engine.RO|engine.Access),
		Syntax: "key member [member ...]", Complexity: "O(1) a member",
		Summary: "Tells, for each of several members, whether a set has it.",
		Run:     smismember, Prefetch: prefetchMembers,
	}}
}

func listingCommands() []*engine.Command {
	read := engine.OneKey(1, engine.RO|engine.Access)
	return []*engine.Command{{
		Name: "smembers", Arity: 2, Flags: engine.SharedRead, Keys: read, Tips: unordered,
		Syntax: "key", Complexity: "O(N) for N members",
		Summary: "Lists a whole set.",
		Run:     smembers,
	}, {
		Name: "sscan", Arity: -3, Flags: engine.SharedRead, Keys: read, Tips: random,
		Syntax: "key cursor [MATCH pattern] [COUNT count]", Complexity: "O(count) a call",
		Summary: "Lists a set a piece at a time.",
		Run:     sscan,
	}, {
		Name: "srandmember", Arity: -2, Flags: engine.SharedRead, Keys: read, Tips: random,
		Syntax: "key [count]", Complexity: "O(count)",
		Summary: "Picks members at random. With a negative count, they may repeat.",
		Run:     srandmember,
	}, {
		Name: "spop", Arity: -2, Flags: engine.Write | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Access|engine.Delete), Tips: random,
		Syntax: "key [count]", Complexity: "O(count)",
		Summary: "Picks members at random and takes them out of the set.",
		Run:     spop,
	}}
}

func algebraCommands() []*engine.Command {
	commands := []*engine.Command{{
		Name: "sintercard", Arity: -3, Flags: engine.ReadOnly, Keys: engine.CountedKeys(1, engine.RO|engine.Access),
		Syntax: "numkeys key [key ...] [LIMIT limit]", Complexity: intersectionCost,
		Summary: "Counts the members that are in all of the sets.",
		Run:     counting(set.Intersection),
	}, {
		Name: "sunioncard", Arity: -3, Flags: engine.ReadOnly, Keys: engine.CountedKeys(1, engine.RO|engine.Access),
		Syntax: "numkeys key [key ...] [APPROX] [LIMIT limit]", Complexity: "O(N) for N members in all",
		Summary: "Counts the members that are in any of the sets.",
		Run:     counting(set.Union),
	}, {
		Name: "sdiffcard", Arity: -3, Flags: engine.ReadOnly, Keys: engine.CountedKeys(1, engine.RO|engine.Access),
		Syntax: "numkeys key [key ...] [LIMIT limit]", Complexity: "O(N) for N members in all",
		Summary: "Counts the members of the first set that are in none of the others.",
		Run:     counting(set.Difference),
	}}
	for _, family := range []struct {
		name, members, cost string
		op                  set.Op
	}{
		{"sinter", "the members that are in all of the sets.", intersectionCost, set.Intersection},
		{"sunion", "the members that are in any of the sets.", totalCost, set.Union},
		{"sdiff", "the members of the first set that are in none of the others.", totalCost, set.Difference},
	} {
		commands = append(commands, &engine.Command{
			Name: family.name, Arity: -2, Flags: engine.ReadOnly, Keys: engine.KeyRange(1, -1, 1, engine.RO|engine.Access), Tips: unordered,
			Syntax: "key [key ...]", Complexity: family.cost,
			Summary: "Lists " + family.members,
			Run:     func(c *engine.Call) error { return combine(c, family.op) },
		}, &engine.Command{
			Name: family.name + "store", Arity: -3, Flags: engine.Write | engine.DenyOOM,
			Keys:   slices.Concat(engine.OneKey(1, engine.OW|engine.Update), engine.KeyRange(2, -1, 1, engine.RO|engine.Access)),
			Syntax: "destination key [key ...]", Complexity: family.cost,
			Summary: "Makes a set of " + family.members,
			Run:     func(c *engine.Call) error { return combineAndStore(c, family.op) },
		})
	}
	return commands
}
