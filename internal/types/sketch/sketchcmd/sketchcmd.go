// Package sketchcmd holds what the commands of the five sketches share.
package sketchcmd

import (
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types"
	"github.com/redstartdb/redstart/internal/types/sketch"
)

// Register describes a sketch's type, whose name is that of its RDB form.
func Register(t value.Type, codec rdb.Codec, family types.Family) {
	types.Register(types.Description{
		Type: t,
		Traits: value.Traits{
			Name: codec.Forms[0].Module, KeptWhenEmpty: true, Addressed: true,
			PackedEncoding: func(*value.Cell) string { return sketch.Encoding },
		},
		RDB:      codec,
		Families: []types.Family{family},
		Module:   engine.Module{Name: "bf", Version: engine.BundledVersion},
	})
}

// Adds is the flags of a command that may take memory.
const Adds = engine.Write | engine.DenyOOM

// Updates is the key of a command that writes.
func Updates() []engine.KeySpec { return engine.OneKey(1, engine.RW|engine.Update) }

// Reads is the key of a command that only reads.
func Reads() []engine.KeySpec { return engine.OneKey(1, engine.RO|engine.Access) }

// Existing opens argument i, and fails unless it has the type.
func Existing(c *engine.Call, i int, intent engine.Intent, t value.Type, missing error) (*engine.Key, error) {
	switch k := c.Open(i, intent); k.Type() {
	case t:
		return k, nil
	case value.None:
		return nil, missing
	}
	return nil, engine.ErrWrongType
}

// Changed announces a change. As in Redis, sketches have no keyspace events of their own.
func Changed(k *engine.Key) { k.Changed(0, "") }

// Fraction parses a number between 0 and 1, both excluded.
func Fraction(arg []byte) (float64, bool) {
	f, ok := number.ParseFloat(arg)
	return f, ok && f > 0 && f < 1
}

// Find returns the index of the first argument from i on that is the word, or zero.
func Find(c *engine.Call, i int, word string) int {
	for ; i < len(c.Args); i++ {
		if c.Is(i, word) {
			return i
		}
	}
	return 0
}

// Letter returns a byte of an argument in lower case, or zero. Redis tells the options of its filters by a letter or two.
func Letter(arg []byte, i int) byte {
	if i >= len(arg) {
		return 0
	}
	return arg[i] | ('a' - 'A')
}

// Figure writes an entry of the map that an INFO command replies with.
func Figure[N int | int64 | uint64](c *engine.Call, name string, n N) {
	c.Reply.Status(name)
	c.Reply.Int64(int64(n))
}

// Ahead is how many items of a command are prefetched with its window. Its handler keeps that far ahead of itself.
const Ahead = 8

// Prefetch returns the Command.Prefetch of a command whose every step-th argument after the key is an item.
func Prefetch(t value.Type, step int, prefetch func(cell *value.Cell, item []byte)) func(*value.Cell, [][]byte, *value.Hint) bool {
	return func(cell *value.Cell, args [][]byte, _ *value.Hint) (again bool) {
		for i := 2; i < min(len(args), 2+Ahead*step) && cell.Type() == t; i += step {
			prefetch(cell, args[i])
		}
		return false
	}
}

// FirstItems returns what to prefetch of a command whose items follow the word ITEMS.
func FirstItems(args [][]byte) [][]byte {
	const mostOptions = 9
	for i := 2; i < min(len(args), 2+mostOptions); i++ {
		if engine.Is(args[i], "items") {
			return args[i+1 : min(len(args), i+1+Ahead)]
		}
	}
	return nil
}
