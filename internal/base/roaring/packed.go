package roaring

import (
	"math"
	"math/bits"
)

// A Packed has a number for each id of a block, up to some multiple of 64. Each takes
// 1<<LogBits bits, from the low end of each word up. So Words is one with a LogBits of zero.
type Packed struct {
	Words   []uint64
	LogBits uint8
}

func (p *Packed) mask() uint64 { return math.MaxUint64 >> ((64 - 1<<(p.LogBits&7)) & 63) }

// At returns the number of an id.
func (p *Packed) At(low uint16) uint64 {
	at := uint(low) << (p.LogBits & 7)
	return p.Words[at/64] >> (at % 64) & p.mask()
}

// Between returns the ids of v whose number is from first to last. Those must fit, and each id must have one.
func (s *Sieve) Between(v View, p *Packed, first, last uint64) View {
	if v.Bits == nil {
		done, kept := keepLowsVector(&s.lows, v.Lows, p, first, last-first)
		kept += keepLows(s.lows[kept:], v.Lows[done:], *p, first, last-first)
		return View{Key: v.Key, Len: kept, Lows: s.lows[:kept]}
	}
	n := len(p.Words) >> p.LogBits
	if !keepBitsVector(s.bits[:n], v.Bits[:n], p, first, last-first) {
		keepBits(s.bits[:n], v.Bits[:n], *p, first, last-first)
	}
	clear(s.bits[n:])
	return s.viewOfBits(v.Key)
}

// within is 1 if n is from first to first+span, without a branch.
func within(n, first, span uint64) uint64 {
	_, outside := bits.Sub64(span, n-first, 0)
	return 1 - outside
}

// keepLows and keepBits copy the ids whose number is within a span to dst, which may overlap src from before.
func keepLows(dst, src []uint16, p Packed, first, span uint64) (kept int) {
	for _, low := range src {
		dst[kept] = low
		kept += int(within(p.At(low), first, span))
	}
	return kept
}

func keepBits(dst, src []uint64, p Packed, first, span uint64) {
	for i, word := range src {
		var kept uint64
		for ; word != 0; word &= word - 1 {
			bit := bits.TrailingZeros64(word) & 63
			kept |= within(p.At(uint16(i*64+bit)), first, span) << bit
		}
		dst[i] = kept
	}
}
