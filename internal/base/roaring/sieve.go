package roaring

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/bitvec"
	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Sieve is room for the result of an operation on Views. A result may lie in
// the Sieve or in an operand, and may be passed back as the next v.
type Sieve struct {
	keepCommon bool

	lows  [MaxArrayLen]uint16
	bits  Words
	marks Words // all zero between uses
}

// Sift returns the ids of v that are in other, or unless keepCommon, those that are not.
func (s *Sieve) Sift(v, other View, keepCommon bool) View {
	s.keepCommon = keepCommon
	const searchCost = 8 // in steps of marking
	switch {
	case other.Len == 0 && s.keepCommon:
		return View{}
	case other.Len == 0:
		return v
	case v.Bits != nil && other.Bits == nil && s.keepCommon:
		return s.siftLows(other, v.Bits)
	case other.Bits != nil:
		return s.siftByBits(v, other.Bits)
	case v.Bits == nil && v.Len*searchCost < other.Len:
		kept := s.lows[:0]
		for _, low := range v.Lows {
			if other.Has(low) == s.keepCommon {
				kept = append(kept, low)
			}
		}
		return View{Key: v.Key, Len: len(kept), Lows: kept}
	}
	other.OrInto(&s.marks)
	v = s.siftByBits(v, &s.marks)
	for _, low := range other.Lows {
		s.marks[low/64] = 0
	}
	return v
}

func (s *Sieve) siftByBits(v View, other *Words) View {
	if v.Bits == nil {
		return s.siftLows(v, other)
	}
	op := bitvec.Diff
	if s.keepCommon {
		op = bitvec.And
	}
	bitvec.Combine(op, mem.BytesOf(&s.bits), [][]byte{mem.BytesOf(v.Bits), mem.BytesOf(other)})
	return s.viewOfBits(v.Key)
}

func (s *Sieve) siftLows(v View, other *Words) View {
	var wanted uint64
	if s.keepCommon {
		wanted = 1
	}
	return s.Between(v, &Packed{Words: other[:]}, wanted, wanted)
}

func (s *Sieve) viewOfBits(key uint32) View {
	return View{Key: key, Len: bitvec.Count(mem.BytesOf(&s.bits)), Bits: &s.bits}
}

// Keep returns a copy of v that lies in the Sieve.
func (s *Sieve) Keep(v View) View {
	if v.Bits != nil {
		s.bits, v.Bits = *v.Bits, &s.bits
	} else {
		v.Lows = append(s.lows[:0], v.Lows...)
	}
	return v
}

// Merge returns the union of one or more views that have the same key, and lie outside the Sieve.
func (s *Sieve) Merge(views []View) View {
	const maxSorted = 128 // beyond this, a pass over all bits is cheaper than sorting
	total := 0
	for _, v := range views {
		total += v.Len
	}
	switch {
	case len(views) == 1:
		return views[0]
	case total <= maxSorted:
		lows := s.lows[:0]
		for _, v := range views {
			lows = append(lows, v.Lows...)
		}
		slices.Sort(lows)
		lows = slices.Compact(lows)
		return View{Key: views[0].Key, Len: len(lows), Lows: lows}
	}
	clear(s.bits[:])
	for _, v := range views {
		v.OrInto(&s.bits)
	}
	return s.viewOfBits(views[0].Key)
}
