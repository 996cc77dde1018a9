package stringcmd

import (
	"cmp"
	"math"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/str"
)

const errBoundsCrossed engine.Error = "ERR LBOUND can't be greater than UBOUND"

// A boundedIncrement is a call of INCREX. A result out of bounds changes nothing or, with SATURATE, stops at the bound.
type boundedIncrement struct {
	options
	lower, upper int // indexes of arguments, or zero
	byInt        int64
	byFloat      number.LongDouble
}

func increx(c *engine.Call) error {
	b := boundedIncrement{byInt: 1}
	for i := 2; i < len(c.Args); i++ {
		const allowed = increments | optLowerBound | optUpperBound | optSaturate | expiries | optPersist | optENX
		opt, last, err := b.add(c, i, allowed&^b.given)
		if i = last; err == nil {
			err = b.takeValue(c, opt, i)
		}
		if err != nil {
			return err
		}
	}
	if b.has(optByFloat) {
		return b.addFloat(c)
	}
	return b.addInt(c)
}

func (b *boundedIncrement) takeValue(c *engine.Call, opt option, i int) (err error) {
	switch opt {
	case optLowerBound:
		b.lower = i
	case optUpperBound:
		b.upper = i
	case optByInt:
		b.byInt, err = intArgument(c, i, "Increment", 0)
	case optByFloat:
		if b.byFloat, err = floatArgument(c, i, "Increment", b.byFloat); err == nil && b.byFloat.IsInf() {
			err = engine.Error("ERR BYFLOAT increment cannot be Infinity")
		}
	}
	return err
}

// intArgument parses argument i, which is absent if i is zero.
func intArgument(c *engine.Call, i int, name string, absent int64) (int64, error) {
	if i == 0 {
		return absent, nil
	}
	n, ok := number.ParseInt(c.Args[i])
	if !ok {
		return 0, engine.Errorf("ERR %s is not an integer or out of range", name)
	}
	return n, nil
}

func floatArgument(c *engine.Call, i int, name string, absent number.LongDouble) (number.LongDouble, error) {
	if i == 0 {
		return absent, nil
	}
	x, ok := number.ParseLongDouble(c.Args[i])
	if !ok {
		return x, engine.Errorf("ERR %s is not a valid float", name)
	}
	return x, nil
}

// checkedExpiry is the last check of the arguments.
func (b *boundedIncrement) checkedExpiry(c *engine.Call, boundsCross bool) (int64, error) {
	switch {
	case boundsCross:
		return 0, errBoundsCrossed
	case b.has(optENX) && !b.has(expiries):
		return 0, engine.Error("ERR ENX flag requires an expiration")
	}
	return b.expireAt(c)
}

func (b *boundedIncrement) addInt(c *engine.Call) error {
	lower, lowerErr := intArgument(c, b.lower, "LBOUND", math.MinInt64)
	upper, upperErr := intArgument(c, b.upper, "UBOUND", math.MaxInt64)
	expireAt, err := b.checkedExpiry(c, lower > upper)
	if err := cmp.Or(lowerErr, upperErr, err); err != nil {
		return err
	}
	k, old, err := openInt(c)
	if err != nil {
		return err
	}
	sum := old + b.byInt
	result, overflows := min(max(sum, lower), upper), (sum < old) != (b.byInt < 0)
	if overflows {
		if result = upper; b.byInt < 0 {
			result = lower
		}
	}
	switch {
	case (overflows || result != sum) && !b.has(optSaturate):
		result = old
	case (result-old < 0) != (result < old):
		return engine.Error("ERR applied increment would overflow")
	default:
		b.apply(k, number.AppendInt(new(value.Digits)[:0], result), expireAt, "incrby")
	}
	c.Reply.Array(2)
	c.Reply.Int64(result)
	c.Reply.Int64(result - old)
	return nil
}

func (b *boundedIncrement) addFloat(c *engine.Call) error {
	lower, lowerErr := floatArgument(c, b.lower, "LBOUND", number.MaxLongDouble().Neg())
	upper, upperErr := floatArgument(c, b.upper, "UBOUND", number.MaxLongDouble())
	expireAt, err := b.checkedExpiry(c, upper.Less(lower))
	if err := cmp.Or(lowerErr, upperErr, err); err != nil {
		return err
	}
	k, old, err := openFloat(c)
	if err != nil {
		return err
	}
	if old.IsInf() {
		return engine.Error("ERR value cannot be Infinity")
	}
	result, inBounds := old.Add(b.byFloat)
	if result.Less(lower) {
		result, inBounds = lower, false
	} else if upper.Less(result) {
		result, inBounds = upper, false
	}
	accepted := inBounds || b.has(optSaturate)
	if !accepted {
		result = old
	}
	applied, finite := result.Add(old.Neg())
	if !finite {
		return engine.Error("ERR applied increment would be Infinity")
	}
	c.Reply.Array(2)
	text := replyFloat(c, result, new(floatText))
	if replyFloat(c, applied, new(floatText)); accepted {
		b.apply(k, text, expireAt, "incrbyfloat")
	}
	return nil
}

func replyFloat(c *engine.Call, x number.LongDouble, room *floatText) []byte {
	text := number.AppendLongDouble(room[:0], x)
	nearest, _ := number.ParseBound(text)
	c.Reply.FloatText(nearest, text)
	return text
}

func (b *boundedIncrement) apply(k *engine.Key, text []byte, expireAt int64, event string) {
	if b.has(optENX) && k.ExpireAt() != 0 {
		expireAt = 0
	}
	if !removeIfDue(k, expireAt) {
		str.Of(&k.Cell).Set(text, k.ExpireAt())
		k.Changed(config.EventString, event)
		b.changeExpiry(k, expireAt)
		recordSet(k, text)
	}
}
