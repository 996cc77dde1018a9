package set

import (
	"math/bits"
	"slices"
)

func (s *sieve) siftBitmap(ids *bitmap, others []Set, yield func(view) bool) bool {
	for v := range ids.views {
		for i := 0; i < len(others) && v.len > 0; i++ {
			var other view
			if o := others[i].object(); o != nil {
				other = o.ids.view(v.key)
			}
			v = s.siftBlock(v, other)
		}
		if v.len > 0 && !yield(v) {
			return false
		}
	}
	return true
}

// siftBlock returns a view that may lie in the sieve, and may be passed back as v.
func (s *sieve) siftBlock(v, other view) view {
	const searchCost = 8 // in steps of marking
	switch {
	case other.len == 0 && s.keepCommon:
		return view{}
	case other.len == 0:
		return v
	case v.bits != nil && other.bits == nil && s.keepCommon:
		return s.siftLows(other, v.bits)
	case other.bits != nil:
		return s.siftByBits(v, other.bits)
	case v.bits == nil && v.len*searchCost < other.len:
		kept := s.lows[:0]
		for _, low := range v.lows {
			if other.has(low) == s.keepCommon {
				kept = append(kept, low)
			}
		}
		return view{key: v.key, len: len(kept), lows: kept}
	}
	other.orInto(&s.marks)
	v = s.siftByBits(v, &s.marks)
	for _, low := range other.lows {
		s.marks[low/64] = 0
	}
	return v
}

func (s *sieve) siftByBits(v view, other *words) view {
	if v.bits == nil {
		return s.siftLows(v, other)
	}
	flip := s.flip()
	for i, word := range v.bits {
		s.bits[i] = word & (other[i] ^ flip)
	}
	return s.viewOfBits(v.key)
}

// flip inverts a word of another set if the sieve keeps what is not in it.
func (s *sieve) flip() uint64 {
	if s.keepCommon {
		return 0
	}
	return ^uint64(0)
}

func (s *sieve) siftLows(v view, other *words) view {
	n := keepLows(&s.lows, v.lows, other, s.flip())
	return view{key: v.key, len: n, lows: s.lows[:n]}
}

// keepLows copies the lows whose bit in w^flip is set to dst, which may hold them already, and returns how many.
func keepLows(dst *[maxArrayLen]uint16, lows []uint16, w *words, flip uint64) int {
	var n uint
	for _, low := range lows {
		dst[n%maxArrayLen] = low
		n += uint((w[low/64] ^ flip) >> (low % 64) & 1)
	}
	return int(n)
}

func (s *sieve) viewOfBits(key uint32) view {
	n := 0
	for _, word := range &s.bits {
		n += bits.OnesCount64(word)
	}
	return view{key: key, len: n, bits: &s.bits}
}

// merge returns the union of views that have the same key.
func (s *sieve) merge(views []view) view {
	const maxSorted = 128 // beyond this, a pass over all bits is cheaper than sorting
	total := 0
	for _, v := range views {
		total += v.len
	}
	switch {
	case len(views) == 1:
		return views[0]
	case total <= maxSorted:
		lows := s.lows[:0]
		for _, v := range views {
			lows = append(lows, v.lows...)
		}
		slices.Sort(lows)
		lows = slices.Compact(lows)
		return view{key: views[0].key, len: len(lows), lows: lows}
	}
	clear(s.bits[:])
	for _, v := range views {
		v.orInto(&s.bits)
	}
	return s.viewOfBits(views[0].key)
}
