package bitvec

import (
	"encoding/binary"
)

// An Op says when a bit of a combination is set.
type Op uint8

// The operators of BITOP.
const (
	And   Op = iota // in every source
	Or              // in any source
	Xor             // in an odd number of sources
	Not             // not in the only source
	Diff            // in the first source and in no other
	Diff1           // not in the first source, but in another
	AndOr           // in the first source and in another
	One             // in exactly one source
)

// Combine fills dst, which is as long as the longest source, in one pass over all the
// sources. A source may be dst itself or a prefix of it. Combine overwrites the list srcs.
func Combine(op Op, dst []byte, srcs [][]byte) {
	for at := 0; at < len(dst); {
		// Sources that have ended leave the list, and their zeros simplify the operator.
		firstEnded, before := len(srcs[0]) <= at, srcs
		srcs = srcs[:0]
		for _, src := range before {
			if len(src) > at {
				srcs = append(srcs, src)
			}
		}
		switch {
		case op == And && len(srcs) < len(before), (op == Diff || op == AndOr) && firstEnded:
			clear(dst[at:])
			return
		case op == Diff1 && firstEnded:
			op = Or
		}
		end := len(dst)
		for _, src := range srcs {
			end = min(end, len(src))
		}
		combinePortable(op, dst[:end], srcs, combineStripes(op, dst[:end], srcs, at))
		at = end
	}
}

// combinePortable fills dst[at:] from sources that are no shorter than dst.
func combinePortable(op Op, dst []byte, srcs [][]byte, at int) {
	for ; at+8 <= len(dst); at += 8 {
		acc := newAccumulator()
		for _, src := range srcs[1:] {
			acc = acc.add(binary.LittleEndian.Uint64(src[at:]))
		}
		binary.LittleEndian.PutUint64(dst[at:], acc.result(op, binary.LittleEndian.Uint64(srcs[0][at:])))
	}
	for ; at < len(dst); at++ {
		acc := newAccumulator()
		for _, src := range srcs[1:] {
			acc = acc.add(uint64(src[at]))
		}
		dst[at] = byte(acc.result(op, uint64(srcs[0][at])))
	}
}

// An accumulator records, for 64 positions, in how many of the sources after the first the bit is set.
type accumulator struct{ all, some, odd, several uint64 }

func newAccumulator() accumulator { return accumulator{all: ^uint64(0)} }

func (a accumulator) add(w uint64) accumulator {
	return accumulator{a.all & w, a.some | w, a.odd ^ w, a.several | a.some&w}
}

func (a accumulator) result(op Op, first uint64) uint64 {
	switch op {
	case And:
		return first & a.all
	case Or:
		return first | a.some
	case Xor:
		return first ^ a.odd
	case Not:
		return ^first
	case Diff:
		return first &^ a.some
	case Diff1:
		return a.some &^ first
	case AndOr:
		return first & a.some
	}
	return (first ^ a.some) &^ a.several
}
