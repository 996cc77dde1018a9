// Package stringcmd holds the commands on strings and counters.
package stringcmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/str"
)

const (
	reads    = engine.SharedRead | engine.Fast
	grows    = engine.Write | engine.DenyOOM
	modifies = engine.RW | engine.Access | engine.Update

	expirySyntax    = "EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds"
	conditionSyntax = "IFEQ ifeq-value | IFNE ifne-value | IFDEQ ifdeq-digest | IFDNE ifdne-digest"
	multiSetTips    = "request_policy:multi_shard response_policy:all_succeeded"
)

// Commands declares the family.
func Commands() []*engine.Command {
	return slices.Concat(readers(), setters(), editors(), counters())
}

func readers() []*engine.Command {
	key := engine.OneKey(1, engine.RO|engine.Access)
	return []*engine.Command{{
		Name: "get", Arity: 2, Flags: reads, Keys: key, Run: get, PrefetchObject: str.PrefetchPin,
		Syntax: "key", Complexity: "O(1)", Summary: "Returns a string.",
	}, {
		Name: "mget", Arity: -2, Flags: reads, Keys: engine.KeyRange(1, -1, 1, engine.RO|engine.Access), Run: mget,
		Tips:   "request_policy:multi_shard",
		Syntax: "key [key ...]", Complexity: "O(N) for N keys", Summary: "Returns several strings, with a null for each key that holds none.",
	}, {
		Name: "strlen", Arity: 2, Flags: reads, Keys: engine.OneKey(1, engine.RO), Run: strlen,
		Syntax: "key", Complexity: "O(1)", Summary: "Returns the number of bytes in a string.",
	}, {
		Name: "getrange", Arity: 4, Flags: engine.SharedRead, Keys: key, Run: getrange,
		Syntax: "key start end", Complexity: "O(N) for N bytes returned", Summary: "Returns the bytes between two offsets, both included.",
	}, {
		Name: "substr", Arity: 4, Flags: engine.SharedRead, Keys: key, Run: getrange,
		Syntax: "key start end", Complexity: "O(N) for N bytes returned", Summary: "An older name of GETRANGE.",
	}, {
		Name: "digest", Arity: 2, Flags: reads, Keys: key, Run: digest,
		Syntax: "key", Complexity: "O(N) for N bytes", Summary: "Returns a string's XXH3 hash, for use with IFDEQ and IFDNE.",
	}, {
		Name: "lcs", Arity: -3, Flags: engine.ReadOnly, Keys: engine.KeyRange(1, 2, 1, engine.RO|engine.Access), Run: longestCommon,
		Syntax:     "key1 key2 [LEN] [IDX] [MINMATCHLEN min-match-len] [WITHMATCHLEN]",
		Complexity: "O(N*M) for strings of N and M bytes", Summary: "Finds a longest sequence of bytes that two strings have in the same order.",
	}}
}

func setters() []*engine.Command {
	replaced := engine.OneKey(1, engine.OW|engine.Update)
	return []*engine.Command{{
		Name: "set", Arity: -3, Flags: grows | engine.KeepsParcel, Keys: engine.OneKey(1, modifies|engine.VariableFlags), Run: set, KeyFlagsFor: setKeyFlags,
		Syntax:     "key value [NX | XX | " + conditionSyntax + "] [GET] [" + expirySyntax + " | KEEPTTL]",
		Complexity: "O(1)", Summary: "Stores a string in place of any value, optionally on a condition or with an expiry.",
	}, {
		Name: "setnx", Arity: 3, Flags: grows | engine.Fast, Keys: engine.OneKey(1, engine.OW|engine.Insert), Run: msetnx,
		Syntax: "key value", Complexity: "O(1)", Summary: "Stores a string unless the key exists.",
	}, {
		Name: "setex", Arity: 4, Flags: grows | engine.KeepsParcel, Keys: replaced, Run: setFor(optEX),
		Syntax: "key seconds value", Complexity: "O(1)", Summary: "Stores a string for some seconds.",
	}, {
		Name: "psetex", Arity: 4, Flags: grows | engine.KeepsParcel, Keys: replaced, Run: setFor(optPX),
		Syntax: "key milliseconds value", Complexity: "O(1)", Summary: "Stores a string for some milliseconds.",
	}, {
		Name: "getset", Arity: 3, Flags: grows | engine.KeepsParcel | engine.Fast, Keys: engine.OneKey(1, modifies), Run: getset,
		Syntax: "key value", Complexity: "O(1)", Summary: "Stores a string and returns the one it replaces.",
	}, {
		Name: "mset", Arity: -3, Flags: grows, Keys: engine.KeyRange(1, -1, 2, engine.OW|engine.Update), Run: mset,
		Tips:   multiSetTips,
		Syntax: "key value [key value ...]", Complexity: "O(N) for N keys", Summary: "Stores several strings at once.",
	}, {
		Name: "msetnx", Arity: -3, Flags: grows, Keys: engine.KeyRange(1, -1, 2, engine.OW|engine.Insert), Run: msetnx,
		Syntax: "key value [key value ...]", Complexity: "O(N) for N keys", Summary: "Stores several strings, or none if any of the keys exists.",
	}, {
		Name: "msetex", Arity: -4, Flags: grows, Run: msetex, Tips: multiSetTips,
		Keys:       []engine.KeySpec{{Flags: engine.OW | engine.Update, First: 1, Counted: true, Step: 2}},
		Syntax:     "numkeys key value [key value ...] [NX | XX] [" + expirySyntax + " | KEEPTTL]",
		Complexity: "O(N) for N keys", Summary: "Stores several strings with one expiry, optionally only if none or all of the keys exist.",
	}}
}

func editors() []*engine.Command {
	const edits = engine.Write | engine.Fast
	return []*engine.Command{{
		Name: "append", Arity: 3, Flags: grows | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Insert), Run: appendText,
		Syntax: "key value", Complexity: "O(1) amortised", Summary: "Adds bytes to the end of a string.",
	}, {
		Name: "setrange", Arity: 4, Flags: grows, Keys: engine.OneKey(1, engine.RW|engine.Update), Run: setrange,
		Syntax: "key offset value", Complexity: "O(1) amortised", Summary: "Writes bytes at an offset, padding the string with zeros to reach it.",
	}, {
		Name: "getex", Arity: -2, Flags: edits, Keys: engine.OneKey(1, modifies), Run: getex,
		Syntax: "key [" + expirySyntax + " | PERSIST]", Complexity: "O(1)", Summary: "Returns a string and changes its expiry.",
	}, {
		Name: "getdel", Arity: 2, Flags: edits, Keys: engine.OneKey(1, engine.RW|engine.Access|engine.Delete), Run: getdel,
		Syntax: "key", Complexity: "O(1)", Summary: "Returns a string and deletes it.",
	}, {
		Name: "delex", Arity: -2, Flags: edits, Keys: engine.OneKey(1, engine.RW|engine.Delete|engine.VariableFlags), Run: delex,
		KeyFlagsFor: delexKeyFlags,
		Syntax:      "key [" + conditionSyntax + "]",
		Complexity:  "O(1), or O(N) for a digest of N bytes", Summary: "Deletes a key, optionally only if its string meets a condition.",
	}}
}

func counters() []*engine.Command {
	commands := []*engine.Command{
		{Name: "incr", Arity: 2, Run: incr, Syntax: "key", Summary: "Adds one to a counter, which starts at zero."},
		{Name: "decr", Arity: 2, Run: decr, Syntax: "key", Summary: "Takes one from a counter, which starts at zero."},
		{Name: "incrby", Arity: 3, Run: incrby, Syntax: "key increment", Summary: "Adds an integer to a counter."},
		{Name: "decrby", Arity: 3, Run: decrby, Syntax: "key decrement", Summary: "Takes an integer from a counter."},
		{Name: "incrbyfloat", Arity: 3, Run: incrbyfloat, Syntax: "key increment", Summary: "Adds a decimal number to a counter."},
		{
			Name: "increx", Arity: -2, Run: increx, Summary: "Adds to a counter within bounds and changes its expiry; returns the counter and what was added.",
			Syntax: "key [BYFLOAT float | BYINT integer] [SATURATE] [LBOUND lowerbound] [UBOUND upperbound] [" + expirySyntax + " | PERSIST] [ENX]",
		},
	}
	for _, cmd := range commands {
		cmd.Flags, cmd.Keys, cmd.Complexity = grows|engine.Fast, engine.OneKey(1, modifies), "O(1)"
	}
	return commands
}

// replyValue writes the string of a key, or a null if it holds none.
func replyValue(c *engine.Call, k *engine.Key) {
	if k.Type() != value.String {
		c.Reply.Null()
	} else if s := str.Of(&k.Cell); s.CanPin() {
		c.Reply.PinnedBulk(s.Pin())
	} else if s.IsCold() {
		c.Reply.FilledBulk(s.Len(), s.ExpandInto)
	} else {
		c.Reply.Bulk(s.Bytes(new(value.Digits)))
	}
}

// take opens the first key to read its string and then change it.
func take(c *engine.Call) (*engine.Key, error) {
	return c.Open(1, engine.ForRead|engine.Change).Expect(value.String)
}
