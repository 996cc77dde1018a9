package bitmapcmd

import (
	"bytes"
	"math"

	"github.com/redstartdb/redstart/internal/base/bitvec"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/str"
)

type (
	action   uint8
	overflow uint8
)

const (
	getField action = iota
	setField
	addToField
)

const (
	wrap overflow = iota
	saturate
	fail
)

// A fieldStep is one GET, SET or INCRBY of BITFIELD.
type fieldStep struct {
	offset, width int // in bits
	operand       int64
	signed        bool
	action        action
	overflow      overflow
}

func (s *fieldStep) endByte() int { return (s.offset + s.width + 7) / 8 }

func bitfieldKeyFlags(args [][]byte) engine.KeyFlags {
	for rest := args[2:]; len(rest) > 0; {
		switch {
		case len(rest) >= 3 && engine.Is(rest[0], "get"):
			rest = rest[3:]
		case len(rest) >= 2 && engine.Is(rest[0], "overflow"):
			rest = rest[2:]
		default:
			return modifies
		}
	}
	return engine.RO | engine.Access
}

func bitfield(c *engine.Call) error {
	steps, err := parseSteps(c, make([]fieldStep, 0, 8))
	if err != nil {
		return err
	}
	needed, intent := 0, engine.ForRead
	for _, s := range steps {
		if s.action != getField {
			needed, intent = max(needed, s.endByte()), engine.ForWrite
		}
	}
	if needed > 0 && c.Command.Flags.Has(engine.ReadOnly) {
		return engine.Error("ERR BITFIELD_RO only supports the GET subcommand")
	}
	k, err := c.Open(1, intent).Expect(value.String)
	if err != nil {
		return err
	}
	bitmap := str.Of(&k.Cell)
	grows, changed := needed > bitmap.Len(), false
	if needed > 0 {
		if err := c.ReserveInstead(bitmap.Growth(needed)); err != nil {
			return err
		}
	}
	if grows {
		bitmap.Edit(needed, needed)
	}
	c.Reply.Array(len(steps))
	for _, s := range steps {
		changed = s.run(c, bitmap, grows) || changed
	}
	if changed {
		k.Changed(config.EventString, "setbit")
	} else if grows {
		k.Amended() // Every write failed, but the string is longer.
	}
	return nil
}

// run replies to one step, and reports whether it changed the bitmap. Any write to one that has just grown does.
func (s *fieldStep) run(c *engine.Call, bitmap str.String, grown bool) (changed bool) {
	old := s.truncate(int64(bitvec.Field(bitmap.Span(s.offset/8, s.endByte(), new(value.Digits)), s.offset%8, s.width)))
	if s.action == getField {
		c.Reply.Int64(old)
		return false
	}
	result, ok := s.result(old)
	switch {
	case !ok:
		c.Reply.Null()
		return false
	case s.action == setField:
		c.Reply.Int64(old)
	default:
		c.Reply.Int64(result)
	}
	bitvec.SetField(bitmap.Edit(s.offset/8, s.endByte()), s.offset, s.width, uint64(result))
	return grown || result != old
}

// truncate returns the value of a field that holds the low bits of n.
func (s *fieldStep) truncate(n int64) int64 {
	spare := 64 - s.width
	if s.signed {
		return n << spare >> spare
	}
	return int64(uint64(n) << spare >> spare)
}

// result returns the field's new value, or false if it overflows and must fail.
func (s *fieldStep) result(old int64) (int64, bool) {
	low, high := int64(0), int64(math.MaxInt64)>>max(63-s.width, 0)
	if s.signed {
		high = math.MaxInt64 >> (64 - s.width)
		low = -high - 1
	}
	n, fits, above := s.operand, true, false
	if s.action == addToField {
		n += old
		fits, above = (n < old) == (s.operand < 0), s.operand > 0
	} else {
		// Redis reads a negative value for an unsigned field as a huge one, and its
		// distance to a signed field's maximum wraps around.
		above = high-n < 0 || !s.signed && n < 0
	}
	switch {
	case fits && low <= n && n <= high:
		return n, true
	case s.overflow != saturate:
		return s.truncate(n), s.overflow == wrap
	case above:
		return high, true
	}
	return low, true
}

func parseSteps(c *engine.Call, steps []fieldStep) (_ []fieldStep, err error) {
	var s fieldStep
	for i := 2; i < len(c.Args); {
		taken := 4
		switch left := len(c.Args) - i; {
		case left >= 2 && c.Is(i, "overflow"):
			if s.overflow, err = parseOverflow(c, i+1); err != nil {
				return nil, err
			}
			i += 2
			continue
		case left >= 3 && c.Is(i, "get"):
			s.action, taken = getField, 3
		case left >= 4 && c.Is(i, "set"):
			s.action = setField
		case left >= 4 && c.Is(i, "incrby"):
			s.action = addToField
		default:
			return nil, engine.ErrSyntax
		}
		if err := s.parse(c, i+1); err != nil {
			return nil, err
		}
		steps, i = append(steps, s), i+taken
	}
	return steps, nil
}

func parseOverflow(c *engine.Call, i int) (overflow, error) {
	for o, name := range [...]string{wrap: "wrap", saturate: "sat", fail: "fail"} {
		if c.Is(i, name) {
			return overflow(o), nil
		}
	}
	return 0, engine.Error("ERR Invalid OVERFLOW type specified")
}

// parse reads a type such as "u8", an offset in bits or, after "#", in fields, and any operand.
func (s *fieldStep) parse(c *engine.Call, i int) (err error) {
	digits, signed := bytes.CutPrefix(c.Args[i], []byte("i"))
	unsigned := false
	if !signed {
		digits, unsigned = bytes.CutPrefix(digits, []byte("u"))
	}
	width, ok := number.ParseInt(digits)
	if !ok || width < 1 || !signed && !unsigned || width > 64 || unsigned && width == 64 {
		return engine.Error("ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.")
	}
	s.width, s.signed = int(width), signed
	offset, unit := c.Args[i+1], 1
	if len(offset) > 0 && offset[0] == '#' {
		offset, unit = offset[1:], s.width
	}
	if s.offset, err = parseOffset(c, offset, unit); err == nil && s.action != getField {
		s.operand, err = c.Int(i + 2)
	}
	return err
}
