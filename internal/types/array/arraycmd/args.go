package arraycmd

import (
	"bytes"
	"math"
	"strconv"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/array"
)

const errIndex engine.Error = "ERR invalid array index"

// parseUnsigned reads a number as Redis does. It refuses a plain negative one, and leaves all else
// to C's strtoull, which takes leading space, a sign and zeros, and stops at a NUL.
func parseUnsigned(text []byte) (uint64, bool) {
	if n, ok := number.ParseInt(text); ok {
		return uint64(n), n >= 0
	}
	return parseUnusual(text)
}

func parseUnusual(text []byte) (uint64, bool) {
	text, _, _ = bytes.Cut(text, []byte{0})
	if n, ok := number.ParseInt(text); ok {
		return uint64(n), n >= 0
	}
	text = bytes.TrimLeft(text, " \t\n\v\f\r")
	negative := len(text) > 0 && text[0] == '-'
	if negative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	for len(text) > 1 && text[0] == '0' {
		text = text[1:]
	}
	if len(text) > number.MaxIntLen {
		return 0, false
	}
	n, err := strconv.ParseUint(mem.String(text), 10, 64)
	if negative {
		n = -n
	}
	return n, err == nil
}

func parseIndex(text []byte) (uint64, error) {
	index, ok := parseUnsigned(text)
	if !ok || index > array.MaxIndex {
		return 0, errIndex
	}
	return index, nil
}

// checkIndexes checks every step-th argument after the key.
func checkIndexes(c *engine.Call, step int) error {
	for i := 2; i < len(c.Args); i += step {
		if _, err := parseIndex(c.Args[i]); err != nil {
			return err
		}
	}
	return nil
}

// checkedIndex parses an argument that has passed checkIndexes.
func checkedIndex(c *engine.Call, i int) uint64 {
	index, _ := parseUnsigned(c.Args[i])
	return index
}

// parseSpan parses the two arguments after the key.
func parseSpan(args [][]byte) (span array.Span, err error) {
	if span.Start, err = parseIndex(args[2]); err != nil {
		return span, err
	}
	span.End, err = parseIndex(args[3])
	return span, err
}

func parseLimit(c *engine.Call, i int) (int, error) {
	limit, err := c.Int(i)
	if err == nil && limit <= 0 {
		err = engine.Error("ERR LIMIT must be positive")
	}
	return int(limit), err
}

// anyInt parses argument i as an integer, or fails with invalid.
func anyInt(c *engine.Call, i int, invalid error) (int64, error) {
	return c.IntBetween(i, math.MinInt64, math.MaxInt64, invalid)
}

// read opens the command's key.
func read(c *engine.Call) (array.Array, error) {
	k, err := c.Read(1, array.Type)
	if err != nil {
		return array.Array{}, err
	}
	return array.Of(&k.Cell), nil
}
