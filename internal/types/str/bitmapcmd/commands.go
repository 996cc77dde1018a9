// Package bitmapcmd holds the commands that treat a string as bits.
package bitmapcmd

import "github.com/redstartdb/redstart/internal/engine"

const (
	grows    = engine.Write | engine.DenyOOM
	modifies = engine.RW | engine.Access | engine.Update
)

// Commands declares the family.
func Commands() []*engine.Command {
	read := engine.OneKey(1, engine.RO|engine.Access)
	return []*engine.Command{{
		Name: "setbit", Arity: 4, Flags: grows, Keys: engine.OneKey(1, modifies), Run: setbit, Prefetch: prefetchBit,
		Syntax: "key offset value", Complexity: "O(1)", Summary: "Sets or clears one bit, and returns what it was.",
	}, {
		Name: "getbit", Arity: 3, Flags: engine.SharedRead | engine.Fast, Keys: read, Run: getbit, Prefetch: prefetchBit,
		Syntax: "key offset", Complexity: "O(1)", Summary: "Returns one bit.",
	}, {
		Name: "bitcount", Arity: -2, Flags: engine.ReadOnly, Keys: read, Run: bitcount,
		Syntax: "key [start end [BYTE | BIT]]", Complexity: "O(N) for N bytes", Summary: "Counts the bits that are set.",
	}, {
		Name: "bitpos", Arity: -3, Flags: engine.ReadOnly, Keys: read, Run: bitpos,
		Syntax: "key bit [start [end [BYTE | BIT]]]", Complexity: "O(N) for N bytes", Summary: "Returns the offset of the first bit that has a given value.",
	}, {
		Name: "bitop", Arity: -4, Flags: grows, Run: bitop,
		Keys:       append(engine.OneKey(2, engine.OW|engine.Update), engine.KeyRange(3, -1, 1, engine.RO|engine.Access)...),
		Syntax:     "<AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> destkey key [key ...]",
		Complexity: "O(N) for N bytes", Summary: "Combines strings bit by bit into a key.",
	}, {
		Name: "bitfield", Arity: -2, Flags: grows, Keys: engine.OneKey(1, modifies|engine.VariableFlags), Run: bitfield,
		KeyFlagsFor: bitfieldKeyFlags,
		Syntax:      "key [GET encoding offset | OVERFLOW behavior | SET encoding offset value | INCRBY encoding offset increment ...]",
		Complexity:  "O(1) for each field", Summary: "Reads, writes and adds to integers of any width at any bit offset.",
	}, {
		Name: "bitfield_ro", Arity: -2, Flags: engine.SharedRead | engine.Fast, Keys: read, Run: bitfield,
		Syntax:     "key [GET encoding offset ...]",
		Complexity: "O(1) for each field", Summary: "Reads integers of any width at any bit offset.",
	}}
}
