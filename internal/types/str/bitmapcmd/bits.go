package bitmapcmd

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/redstartdb/redstart/internal/base/bitvec"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/str"
)

// parseOffset reads a bit offset, given in units of some bits.
func parseOffset(c *engine.Call, text []byte, unit int) (int, error) {
	n, ok := number.ParseInt(text)
	// What was once accepted must replay, whatever the limit is now.
	if n *= int64(unit); !ok || n < 0 || n>>3 >= c.Settings.ProtoMaxBulkLen && !c.Session.Replaying() {
		return 0, engine.Error("ERR bit offset is not an integer or out of range")
	}
	return int(n), nil
}

func prefetchBit(cell *value.Cell, args [][]byte, hint *value.Hint) (again bool) {
	offset, _ := number.ParseInt(args[2])
	str.PrefetchByte(cell, int(offset>>3), hint)
	return false
}

func setbit(c *engine.Call) error {
	offset, err := parseOffset(c, c.Args[2], 1)
	if err != nil {
		return err
	}
	bit, err := c.IntBetween(3, 0, 1, engine.Error("ERR bit is not an integer or out of range"))
	if err != nil {
		return err
	}
	k, err := c.Write(1, value.String)
	if err != nil {
		return err
	}
	if err := c.ReserveInstead(str.Of(&k.Cell).Growth(offset>>3 + 1)); err != nil {
		return err
	}
	was, changed := str.Of(&k.Cell).SetBit(offset, bit == 1)
	if changed {
		k.Changed(config.EventString, "setbit")
	}
	c.Reply.Flag(was)
	return nil
}

func getbit(c *engine.Call) error {
	offset, err := parseOffset(c, c.Args[2], 1)
	if err != nil {
		return err
	}
	k, err := c.Read(1, value.String)
	if err == nil {
		c.Reply.Flag(bitvec.Bit(str.Of(&k.Cell).Span(offset/8, offset/8+1, new(value.Digits)), offset%8))
	}
	return err
}

// A span is the optional "start end BYTE|BIT" of a command.
type span struct {
	start, end int64
	unit       int // in bits
}

// parseSpan reads a span from argument i on. It reports a bad end apart, as commands rank that error differently.
func parseSpan(c *engine.Call, i int) (s span, badEnd, err error) {
	s = span{0, -1, 8}
	if len(c.Args) > i+3 {
		return s, nil, engine.ErrSyntax
	}
	if len(c.Args) > i {
		if s.start, err = c.Int(i); err != nil {
			return s, nil, err
		}
	}
	if len(c.Args) > i+1 {
		s.end, badEnd = c.Int(i + 1)
	}
	if c.Is(i+2, "bit") {
		s.unit = 1
	} else if len(c.Args) > i+2 && !c.Is(i+2, "byte") {
		err = engine.ErrSyntax
	}
	return s, badEnd, err
}

func bitcount(c *engine.Call) error {
	if len(c.Args) == 3 {
		return engine.ErrSyntax
	}
	s, badEnd, err := parseSpan(c, 2)
	if err := cmp.Or(badEnd, err); err != nil {
		return err
	}
	k, err := c.Read(1, value.String)
	if err != nil {
		return err
	}
	bitmap := str.Of(&k.Cell)
	from, to := str.Range(s.start, s.end, 8*bitmap.Len()/s.unit)
	c.Reply.Int(bitmap.CountBits(from*s.unit, to*s.unit))
	return nil
}

func bitpos(c *engine.Call) error {
	bit, err := c.Int(2)
	if err != nil {
		return err
	}
	if bit != 0 && bit != 1 {
		return engine.Error("ERR The bit argument must be 1 or 0.")
	}
	s, badEnd, err := parseSpan(c, 3)
	if err := cmp.Or(err, badEnd); err != nil {
		return err
	}
	k, err := c.Read(1, value.String)
	if err != nil {
		return err
	}
	text := str.Of(&k.Cell)
	bits := 8 * text.Len()
	from, to := str.ClampRange(s.start, s.end, bits/s.unit)
	at := text.IndexBit(from*s.unit, to*s.unit, bit == 1)
	// Zeros follow a string that was searched without an end, and are all of a missing one.
	if hasEnd := len(c.Args) > 4; at < 0 && bit == 0 && (!k.Exists() || !hasEnd && from < to) {
		at = bits
	}
	c.Reply.Int(at)
	return nil
}

var operators = [...]string{
	bitvec.And: "and", bitvec.Or: "or", bitvec.Xor: "xor", bitvec.Not: "not",
	bitvec.Diff: "diff", bitvec.Diff1: "diff1", bitvec.AndOr: "andor", bitvec.One: "one",
}

func parseOperator(c *engine.Call) (bitvec.Op, error) {
	i := slices.IndexFunc(operators[:], func(name string) bool { return c.Is(1, name) })
	switch op, sources := bitvec.Op(i), len(c.Args)-3; {
	case i < 0:
		return 0, engine.ErrSyntax
	case op == bitvec.Not && sources != 1:
		return 0, engine.Error("ERR BITOP NOT must be called with a single source key.")
	case (op == bitvec.Diff || op == bitvec.Diff1 || op == bitvec.AndOr) && sources < 2:
		return 0, engine.Errorf("ERR BITOP %s must be called with at least two source keys.", bytes.ToUpper(c.Args[1]))
	default:
		return op, nil
	}
}

// prefetchedSourceBytes of each source load while BITOP opens its other keys.
const prefetchedSourceBytes = 4 * mem.LineBytes

func bitop(c *engine.Call) error {
	op, err := parseOperator(c)
	if err != nil {
		return err
	}
	sources, length := make([][]byte, 0, 16), 0
	for i := 3; i < len(c.Args); i++ {
		k, err := c.Read(i, value.String)
		if err != nil {
			return err
		}
		e := str.Of(&k.Cell).Element()
		if k.Close(); e.IsInt {
			e.Text = e.Append(nil)
		}
		mem.PrefetchBytes(e.Text[:min(len(e.Text), prefetchedSourceBytes)])
		sources, length = append(sources, e.Text), max(length, len(e.Text))
	}
	k := c.Open(2, engine.ForWrite)
	if err := reserveResult(k, length); err != nil {
		return err
	}
	if length == 0 {
		k.Remove()
	} else {
		bitvec.Combine(op, prepareResult(k, length, c.Args[3:], sources), sources)
		k.Replaced(config.EventString, "set")
	}
	c.Reply.Int(length)
	return nil
}

// reserveResult asks for the memory of BITOP's result, whether that extends the destination or replaces it.
func reserveResult(k *engine.Key, length int) error {
	if length <= value.MaxPackedBytes || k.Type() != value.String {
		return k.Call.ReserveData(length)
	}
	fresh, _ := str.Of(&k.Cell).Growth(length)
	fresh = max(fresh, length)
	return k.Call.ReserveInstead(fresh, min(k.Size(), fresh))
}

// prepareResult returns the bytes that BITOP fills. A destination that is
// also a source keeps its content, but may move, so the sources are updated.
func prepareResult(k *engine.Key, length int, names, sources [][]byte) (result []byte) {
	for i, name := range names {
		if !bytes.Equal(name, k.Name()) || !k.Exists() {
			continue
		}
		if result == nil {
			k.SetExpireAt(0)
			result = str.Of(&k.Cell).Edit(0, length)
		}
		sources[i] = result
	}
	if result == nil {
		result = str.Of(&k.Cell).Overwrite(length, 0)
	}
	return result
}
