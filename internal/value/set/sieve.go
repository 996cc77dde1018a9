package set

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/table"
	"github.com/redstartdb/redstart/internal/value"
	"github.com/redstartdb/redstart/internal/value/dict"
)

// batchLen is how many lookups are under way at once. Their lines fit the first-level cache.
const batchLen = 128

// An output takes results until it returns false. All blocks come before any member.
type output struct {
	block  func(view) bool
	member func(value.Element) bool
}

// A sieve passes the members of one set that are in all of some others, or in none of them.
type sieve struct {
	keepCommon bool

	// For whole blocks.
	lows  [maxArrayLen]uint16
	bits  words
	marks words // all zero between uses

	// For members, in batches.
	batch  [batchLen]candidate
	digits [batchLen]value.Digits
	probes [batchLen]table.Probe
}

type candidate struct {
	text []byte
	hash uint64
}

var sieves = sync.Pool{New: func() any { return new(sieve) }}

func (s *sieve) run(source Set, others []Set, keepCommon bool, out output) {
	s.keepCommon = keepCommon
	n, more := 0, true
	flush := func() bool {
		for _, c := range s.siftBatch(s.batch[:n], others) {
			more = more && out.member(value.Element{Text: c.text})
		}
		n = 0
		return more
	}
	collect := func(e value.Element) bool {
		text := e.Bytes(&s.digits[n])
		s.batch[n] = candidate{text, dict.Hash(text)}
		n++
		return n < batchLen || flush()
	}
	switch o := source.object(); {
	case o == nil || slices.ContainsFunc(others, Set.hasIDsOutsideBitmap):
		source.All(collect)
	case s.siftBitmap(&o.ids, others, out.block):
		source.outsideBitmap(collect)
	}
	flush()
}

func (s Set) hasIDsOutsideBitmap() bool {
	if o := s.object(); o != nil {
		return o.strays > 0
	}
	return s.Len() > 0
}

func (s *sieve) siftBatch(batch []candidate, others []Set) []candidate {
	for _, other := range others {
		if len(batch) == 0 {
			break
		}
		if o := other.object(); o != nil && o.ids.len == 0 {
			batch = s.siftByTable(batch, &o.table)
		} else {
			batch = s.siftBySet(batch, other)
		}
	}
	return batch
}

// siftByTable overlaps the cache misses of a batch: first of all buckets, then of all records.
func (s *sieve) siftByTable(batch []candidate, d *dict.Dict) []candidate {
	for i := range batch {
		s.probes[i] = d.Prefetch(batch[i].hash)
	}
	for _, probe := range s.probes[:len(batch)] {
		probe.PrefetchRecord(16)
	}
	kept := batch[:0]
	for _, c := range batch {
		if d.Find(c.hash, c.text) != 0 == s.keepCommon {
			kept = append(kept, c)
		}
	}
	return kept
}

func (s *sieve) siftBySet(batch []candidate, other Set) []candidate {
	if o := other.object(); o != nil && o.table.Len() > 0 {
		for i := range batch {
			o.table.Prefetch(batch[i].hash)
		}
	}
	return slices.DeleteFunc(batch, func(c candidate) bool { return other.Has(c.text) != s.keepCommon })
}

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
