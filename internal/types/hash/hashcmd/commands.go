// Package hashcmd holds the commands on hashes, and on the expiry of their fields.
package hashcmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/arguments"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/hash"
)

const (
	reads   = engine.SharedRead | engine.Fast
	writes  = engine.Write | engine.Fast
	expands = writes | engine.DenyOOM

	unordered = "nondeterministic_output_order"
	random    = "nondeterministic_output"

	eachField    = "O(1) a field"
	eachExpiry   = "O(log N) a field, for N fields with an expiry"
	allFields    = "O(N) for N fields"
	fieldsSyntax = "FIELDS numfields field [field ...]"
	expirySyntax = "EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds"
)

// Commands declares the family.
func Commands() []*engine.Command {
	return slices.Concat(writeCommands(), readCommands(), listingCommands(), expiryCommands(), importCommands())
}

func key(flags engine.KeyFlags) []engine.KeySpec { return engine.OneKey(1, flags) }

// prefetch returns the Prefetch of a command whose names are every step-th argument from first on.
func prefetch(first, step int) func(*value.Cell, [][]byte, *value.Hint) bool {
	return func(cell *value.Cell, args [][]byte, hint *value.Hint) bool {
		return cell.Type() == value.Hash && hash.Of(cell).Prefetch(hint, args[first:], step)
	}
}

// prefetchListed is prefetch for names that follow FIELDS and their number.
func prefetchListed(step int) func(*value.Cell, [][]byte, *value.Hint) bool {
	return func(cell *value.Cell, args [][]byte, hint *value.Hint) bool {
		const lastPlace = 5 // after the key and all options
		for i := 2; i <= lastPlace && i+2 < len(args); i++ {
			if cell.Type() == value.Hash && engine.Is(args[i], "fields") {
				return hash.Of(cell).Prefetch(hint, args[i+2:], step)
			}
		}
		return false
	}
}

func writeCommands() []*engine.Command {
	return []*engine.Command{{
		Name: "hset", Arity: -4, Flags: expands, Keys: key(engine.RW | engine.Update),
		Syntax: "key field value [field value ...]", Complexity: eachField,
		Summary: "Gives fields values and no expiry, and counts those that are new.",
		Run:     hset, Prefetch: prefetch(2, 2),
	}, {
		Name: "hmset", Arity: -4, Flags: expands, Keys: key(engine.RW | engine.Update),
		Syntax: "key field value [field value ...]", Complexity: eachField,
		Summary: "Does what HSET does, but answers OK.",
		Run:     hmset, Prefetch: prefetch(2, 2),
	}, {
		Name: "hsetnx", Arity: 4, Flags: expands, Keys: key(engine.RW | engine.Insert),
		Syntax: "key field value", Complexity: "O(1)",
		Summary: "Adds a field unless the hash has it.",
		Run:     hsetnx, Prefetch: prefetch(2, 2),
	}, {
		Name: "hincrby", Arity: 4, Flags: expands, Keys: key(engine.RW | engine.Access | engine.Update),
		Syntax: "key field increment", Complexity: "O(1)",
		Summary: "Adds an integer to a field, which starts from 0, and returns the sum.",
		Run:     hincrby, Prefetch: prefetch(2, 2),
	}, {
		Name: "hincrbyfloat", Arity: 4, Flags: expands, Keys: key(engine.RW | engine.Access | engine.Update),
		Syntax: "key field increment", Complexity: "O(1)",
		Summary: "Adds a decimal number to a field, which starts from 0, and returns the sum.",
		Run:     hincrbyfloat, Prefetch: prefetch(2, 2),
	}, {
		Name: "hdel", Arity: -3, Flags: writes, Keys: key(engine.RW | engine.Delete),
		Syntax: "key field [field ...]", Complexity: eachField,
		Summary: "Takes fields out of a hash, and counts those that were there.",
		Run:     hdel, Prefetch: prefetch(2, 1),
	}, {
		Name: "hgetdel", Arity: -5, Flags: writes, Keys: key(engine.RW | engine.Access | engine.Delete),
		Syntax: "key " + fieldsSyntax, Complexity: eachField,
		Summary: "Takes fields out of a hash, and returns the values that they had.",
		Run:     hgetdel, Prefetch: prefetchListed(1),
	}}
}

func readCommands() []*engine.Command {
	return []*engine.Command{{
		Name: "hget", Arity: 3, Flags: reads, Keys: key(engine.RO | engine.Access),
		Syntax: "key field", Complexity: "O(1)",
		Summary: "Returns what a field holds, or null.",
		Run:     hget, Prefetch: prefetch(2, 1),
	}, {
		Name: "hmget", Arity: -3, Flags: reads, Keys: key(engine.RO | engine.Access),
		Syntax: "key field [field ...]", Complexity: eachField,
		Summary: "Returns what each of the fields holds, or null.",
		Run:     hmget, Prefetch: prefetch(2, 1),
	}, {
		Name: "hexists", Arity: 3, Flags: reads, Keys: key(engine.RO),
		Syntax: "key field", Complexity: "O(1)",
		Summary: "Tells whether a hash has a field.",
		Run:     hexists, Prefetch: prefetch(2, 1),
	}, {
		Name: "hstrlen", Arity: 3, Flags: reads, Keys: key(engine.RO),
		Syntax: "key field", Complexity: "O(1)",
		Summary: "Counts the bytes of a field's value.",
		Run:     hstrlen, Prefetch: prefetch(2, 1),
	}, {
		Name: "hlen", Arity: 2, Flags: reads, Keys: key(engine.RO),
		Syntax: "key", Complexity: "O(1)",
		Summary: "Counts a hash's fields, including any that have only just expired.",
		Run:     hlen,
	}}
}

func listingCommands() []*engine.Command {
	listing := func(name, summary string, run func(*engine.Call) error) *engine.Command {
		return &engine.Command{
			Name: name, Arity: 2, Flags: engine.SharedRead, Keys: key(engine.RO | engine.Access), Tips: unordered,
			Syntax: "key", Complexity: allFields, Summary: summary, Run: run,
		}
	}
	return []*engine.Command{
		listing("hgetall", "Lists a hash's fields with their values.", hgetall),
		listing("hkeys", "Lists the names of a hash's fields.", hkeys),
		listing("hvals", "Lists the values of a hash's fields.", hvals),
		{
			Name: "hscan", Arity: -3, Flags: engine.SharedRead, Keys: key(engine.RO | engine.Access), Tips: random,
			Syntax: "key cursor [MATCH pattern] [COUNT count] [NOVALUES]", Complexity: "O(count) a call",
			Summary: "Lists a hash a few fields at a time.",
			Run:     hscan,
		}, {
			Name: "hrandfield", Arity: -2, Flags: engine.SharedRead, Keys: key(engine.RO | engine.Access), Tips: random,
			Syntax: "key [count [WITHVALUES]]", Complexity: "O(count)",
			Summary: "Picks fields at random; with a negative count they may repeat.",
			Run:     hrandfield,
		},
	}
}

func expiryCommands() []*engine.Command {
	setter := func(name, argument, summary string, unit arguments.ExpiryUnit) *engine.Command {
		return &engine.Command{
			Name: name, Arity: -6, Flags: writes, Keys: key(engine.RW | engine.Update),
			Syntax: "key " + argument + " [NX | XX | GT | LT] " + fieldsSyntax, Complexity: eachExpiry, Summary: summary,
			Run: func(c *engine.Call) error { return hexpire(c, unit) }, Prefetch: prefetchListed(1),
		}
	}
	getter := func(name, tips, summary string, unit arguments.ExpiryUnit) *engine.Command {
		return &engine.Command{
			Name: name, Arity: -5, Flags: reads, Keys: key(engine.RO | engine.Access), Tips: tips,
			Syntax: "key " + fieldsSyntax, Complexity: eachField, Summary: summary,
			Run: func(c *engine.Call) error { return httl(c, unit) }, Prefetch: prefetchListed(1),
		}
	}
	return []*engine.Command{
		setter("hexpire", "seconds", "Makes fields expire after some seconds.", arguments.EX),
		setter("hpexpire", "milliseconds", "Makes fields expire after some milliseconds.", arguments.PX),
		setter("hexpireat", "unix-time-seconds", "Makes fields expire at a time given in seconds.", arguments.EXAT),
		setter("hpexpireat", "unix-time-milliseconds", "Makes fields expire at a time given in milliseconds.", arguments.PXAT),
		getter("httl", random, "Tells how many seconds fields have left.", arguments.EX),
		getter("hpttl", random, "Tells how many milliseconds fields have left.", arguments.PX),
		getter("hexpiretime", "", "Tells when fields expire, in Unix seconds.", arguments.EXAT),
		getter("hpexpiretime", "", "Tells when fields expire, in Unix milliseconds.", arguments.PXAT),
		{
			Name: "hpersist", Arity: -5, Flags: writes, Keys: key(engine.RW | engine.Update),
			Syntax: "key " + fieldsSyntax, Complexity: eachExpiry,
			Summary: "Keeps fields from expiring.",
			Run:     hpersist, Prefetch: prefetchListed(1),
		}, {
			Name: "hgetex", Arity: -5, Flags: writes, Keys: key(engine.RW | engine.Access | engine.Update),
			Syntax: "key [" + expirySyntax + " | PERSIST] " + fieldsSyntax, Complexity: eachExpiry,
			Summary: "Returns what fields hold, and changes when they expire.",
			Run:     hgetex, Prefetch: prefetchListed(1),
		}, {
			Name: "hsetex", Arity: -6, Flags: expands, Keys: key(engine.RW | engine.Update),
			Syntax:     "key [FNX | FXX] [" + expirySyntax + " | KEEPTTL] FIELDS numfields field value [field value ...]",
			Complexity: eachExpiry,
			Summary:    "Gives fields values and an expiry, if wanted only when none or all of them exist.",
			Run:        hsetex, Prefetch: prefetchListed(2),
		},
	}
}
