// Package sortcmd holds SORT, which orders a list, set or sorted set, perhaps by other keys.
package sortcmd

import (
	"bytes"
	"slices"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/engine"
)

// Commands declares SORT and SORT_RO.
func Commands() []*engine.Command {
	const (
		syntax     = "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC | DESC] [ALPHA]"
		categories = "set sortedset list dangerous"
		complexity = "O(N log N) for N elements"
	)
	// Patterns and STORE can be anywhere, which a KeySpec cannot say.
	reads := append(engine.OneKey(1, engine.RO|engine.Access), engine.KeySpec{Flags: engine.RO | engine.Access})
	return engine.InGroup("generic", []*engine.Command{{
		Name: "sort", Syntax: syntax + " [STORE destination]", Arity: -2, Run: sort,
		Flags: engine.Write | engine.DenyOOM | engine.Reaching, Reaches: hasPattern, Categories: categories,
		Keys: append(slices.Clip(reads), engine.KeySpec{Flags: engine.OW | engine.Update}), FindKeys: findKeys,
		Summary: "Returns or stores the elements of a list, set or sorted set in order.", Complexity: complexity,
	}, {
		Name: "sort_ro", Syntax: syntax, Arity: -2, Run: sort,
		Flags: engine.ReadOnly | engine.Reaching, Reaches: hasPattern, Categories: categories,
		Keys: reads, FindKeys: func(_ [][]byte, dst []int) ([]int, bool) { return append(dst, 1), true },
		Summary: "SORT without STORE.", Complexity: complexity,
	}}...)
}

// valuesOf is how many arguments follow an option.
func valuesOf(option []byte) int {
	switch {
	case engine.Is(option, "limit"):
		return 2
	case engine.Is(option, "by"), engine.Is(option, "get"), engine.Is(option, "store"):
		return 1
	}
	return 0
}

func findKeys(args [][]byte, dst []int) ([]int, bool) {
	destination := 0
	for i := 2; i+1 < len(args); i += 1 + valuesOf(args[i]) {
		if engine.Is(args[i], "store") {
			destination = i + 1
		}
	}
	if dst = append(dst, 1); destination != 0 {
		dst = append(dst, destination)
	}
	return dst, true
}

// hasPattern reports whether an argument could be a pattern that names other keys.
func hasPattern(_ *engine.Call, args [][]byte) bool {
	return slices.ContainsFunc(args[2:], func(arg []byte) bool { return bytes.IndexByte(arg, '*') >= 0 })
}

type options struct {
	by                []byte // nil to sort by the elements themselves
	unsorted          bool
	gets              [][]byte
	offset, count     int64
	descending, alpha bool
	destination       int // an index into the arguments, or zero
}

func parseOptions(c *engine.Call) (o options, err error) {
	o.count = -1
	for i := 2; i < len(c.Args) && err == nil; i += 1 + valuesOf(c.Args[i]) {
		switch {
		case i+valuesOf(c.Args[i]) >= len(c.Args):
			err = engine.ErrSyntax
		case c.Is(i, "asc"), c.Is(i, "desc"):
			o.descending = c.Is(i, "desc")
		case c.Is(i, "alpha"):
			o.alpha = true
		case c.Is(i, "limit"):
			if o.offset, err = c.Int(i + 1); err == nil {
				o.count, err = c.Int(i + 2)
			}
		case c.Is(i, "store") && c.Flags.Has(engine.Write):
			o.destination = i + 1
		case c.Is(i, "by"):
			if o.by = c.Args[i+1]; starIn(o.by) < 0 {
				o.unsorted = true
			} else {
				err = checkAccess(c, "BY", o.by)
			}
		case c.Is(i, "get"):
			o.gets, err = append(o.gets, c.Args[i+1]), checkAccess(c, "GET", c.Args[i+1])
		default:
			err = engine.ErrSyntax
		}
	}
	return o, err
}

func checkAccess(c *engine.Call, option string, pattern []byte) error {
	if c.Settings.ClusterEnabled && !c.Session.Replaying() && string(pattern) != "#" {
		if s, fixed := slot.OfPattern(pattern); !fixed || s != slot.Of(c.Args[1]) {
			return engine.Errorf("ERR %s option of SORT denied in Cluster mode when keys formed by the pattern may be in different slots.", option)
		}
	}
	if c.MayReadEveryKey() {
		return nil
	}
	return engine.Errorf("ERR %s option of SORT denied due to insufficient ACL permissions.", option)
}

// window returns the places that LIMIT keeps of n elements.
func (o *options) window(n int) (from, to int) {
	from = int(min(max(o.offset, 0), int64(n)))
	if o.count < 0 {
		return from, n
	}
	return from, from + int(min(o.count, int64(n-from)))
}
