package stringcmd

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"

	"github.com/zeebo/xxh3"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/arguments"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/str"
)

// An option is a set of the keywords that the family's commands take.
type option uint32

const (
	optEX option = 1 << iota
	optPX
	optNX
	optXX
	optGet
	optEXAT
	optPXAT
	optKeepTTL
	optPersist
	optIfEq
	optIfNe
	optIfDigestEq
	optIfDigestNe
	optByInt
	optByFloat
	optLowerBound
	optUpperBound
	optSaturate
	optENX

	expiries    = optEX | optPX | optEXAT | optPXAT
	lifetimes   = expiries | optKeepTTL | optPersist
	comparisons = optIfEq | optIfNe | optIfDigestEq | optIfDigestNe
	conditions  = optNX | optXX | comparisons
	increments  = optByInt | optByFloat
	withValue   = expiries | comparisons | increments | optLowerBound | optUpperBound
)

// rivals returns the options that may not come before this one, itself aside.
func (opt option) rivals() option {
	switch {
	case opt == optPersist:
		return lifetimes | optENX
	case opt == optENX:
		return optPersist
	case opt&lifetimes != 0:
		return lifetimes
	case opt&(optNX|optXX) != 0:
		return optNX | optXX
	case opt&comparisons != 0:
		return conditions
	case opt&increments != 0:
		return increments
	}
	return 0
}

// keywords are in the order of the options' bits.
var keywords = [...]string{
	"ex", "px", "nx", "xx", "get", "exat", "pxat", "keepttl", "persist", "ifeq", "ifne", "ifdeq", "ifdne",
	"byint", "byfloat", "lbound", "ubound", "saturate", "enx",
}

// keyword returns the option that an argument names, or none.
func keyword(arg []byte) option {
	for bit, word := range &keywords {
		if engine.Is(arg, word) {
			return 1 << bit
		}
	}
	return 0
}

// keywordsIn returns the options that any of the arguments name, be they valid or not.
func keywordsIn(args [][]byte) (found option) {
	for _, arg := range args {
		found |= keyword(arg)
	}
	return found
}

// options are those that a call was given.
type options struct {
	given             option
	expiry, comparand int // indexes of arguments
}

func (o *options) has(opts option) bool { return o.given&opts != 0 }

// parse reads the arguments from i on. An option may be repeated, and the last value counts.
func (o *options) parse(c *engine.Call, i int, allowed option) (err error) {
	for ; i < len(c.Args) && err == nil; i++ {
		_, i, err = o.add(c, i, allowed)
	}
	return err
}

// add reads the option at argument i, and returns it with the index of its last argument.
func (o *options) add(c *engine.Call, i int, allowed option) (opt option, last int, err error) {
	opt = keyword(c.Args[i]) & allowed
	if opt&withValue != 0 {
		i++
	}
	switch {
	case opt == 0 || i == len(c.Args) || o.has(opt.rivals()&^opt):
		return 0, i, engine.ErrSyntax
	case opt&expiries != 0:
		o.expiry = i
	case opt&comparisons != 0:
		o.comparand = i
	}
	o.given |= opt
	return opt, i, nil
}

// expireAt returns the time that the options name in Unix milliseconds, or zero if they name none.
func (o *options) expireAt(c *engine.Call) (int64, error) {
	if !o.has(expiries) {
		return 0, nil
	}
	unit := arguments.PX
	if o.has(optEX | optEXAT) {
		unit = arguments.EX
	}
	unit.Absolute = o.has(optEXAT | optPXAT)
	return c.ExpireAt(o.expiry, unit, 1)
}

// holds reports whether a key meets the conditions among the options.
func (o *options) holds(c *engine.Call, k *engine.Key) (bool, error) {
	switch {
	case !k.Exists():
		return !o.has(optXX | optIfEq | optIfDigestEq), nil
	case o.has(optNX) || !o.has(comparisons):
		return !o.has(optNX), nil
	case k.Type() != value.String:
		return false, engine.ErrWrongType
	}
	text, comparand := str.Of(&k.Cell).Bytes(new(value.Digits)), c.Args[o.comparand]
	if o.has(optIfEq | optIfNe) {
		return bytes.Equal(text, comparand) == o.has(optIfEq), nil
	}
	digest := digestOf(text)
	if len(comparand) != len(digest) {
		return false, engine.Error("ERR must be exactly 16 hexadecimal characters")
	}
	return bytes.EqualFold(digest[:], comparand) == o.has(optIfDigestEq), nil
}

func digestOf(text []byte) (digest [16]byte) {
	hex.Encode(digest[:], binary.BigEndian.AppendUint64(make([]byte, 0, 8), xxh3.Hash(text)))
	return digest
}
