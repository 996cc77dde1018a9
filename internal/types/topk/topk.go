// Package topk stores Top-K sketches, by the HeavyKeeper algorithm: a grid of buckets that items contend
// for, and a heap of the K that have counted highest.
//
// The first part of its sketch.Value holds the header, the heap, its tags and the buckets. The second holds the texts of the heap's items.
package topk

import (
	"bytes"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/murmur"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/sketch"
)

// Type is that of Top-K sketches.
var Type = value.NewType()

// A Header is what a sketch has besides its buckets and items.
type Header struct {
	sketch.Grid
	K      int
	Decay  float64
	chance chance
	// Of the part with the texts: how much has been handed out, and how much of that is still in use.
	textEnd, textBytes int
}

type bucket struct{ fingerprint, count uint32 }

// An entry is a place in the heap.
type entry struct {
	fingerprint, count uint32
	textAt             int
	textLen            uint32
	taken              bool
}

const bucketBytes, entryBytes = 8, 24

// NewHeader returns the header of an empty sketch, and the memory that it needs. It reports false if there cannot be one.
func NewHeader(k, width, depth uint64, decay float64) (h Header, size int, ok bool) {
	grid, size, ok := sketch.NewGrid(width, depth, bucketBytes)
	ok = ok && k > 0 && max(k, width, depth) <= math.MaxUint32 && decay > 0 && decay <= 1
	return Header{Grid: grid, K: int(k), Decay: decay}, mem.SizeOf[Header]() + int(k)*entryBytes + tagBytes(int(k)) + size, ok
}

func tagBytes(k int) int { return (k + 7) &^ 7 }

// A Sketch is a handle on the sketch of a key.
type Sketch struct {
	*Header
	v     sketch.Value
	heap  []entry // with the lowest count first
	tags  []byte  // the low byte of each entry's fingerprint, to be searched with vector instructions
	table []byte
	texts []byte
}

// Of returns the sketch of a key that has one.
func Of(cell *value.Cell) Sketch {
	s := Sketch{v: sketch.Of(cell)}
	s.locate()
	return s
}

func (s *Sketch) locate() {
	h, rest := sketch.Split[Header](s.v.Part(0))
	s.Header, s.heap, rest = h, mem.Cast[entry](rest[:h.K*entryBytes]), rest[h.K*entryBytes:]
	s.tags, s.table = rest[:h.K], rest[tagBytes(h.K):]
	if s.v.Parts() > 1 {
		s.texts = s.v.Part(s.v.Parts() - 1)
	}
}

// Create gives a missing key a sketch with what NewHeader returned.
func Create(cell *value.Cell, h Header, size int) Sketch {
	v := sketch.Of(cell)
	header, _ := sketch.Split[Header](v.Add(Type, size))
	*header = h
	return Of(cell)
}

func fingerprintOf(item []byte) uint32 { return murmur.Sum32(item, 1919) }

// text returns an entry's item, which is valid until the next Add.
func (s *Sketch) text(e *entry) []byte { return s.texts[e.textAt:][:e.textLen] }

// find returns the item's place in the heap, or -1.
func (s *Sketch) find(item []byte, fingerprint uint32) int {
	for at := 0; ; at++ {
		skipped := bytes.IndexByte(s.tags[at:], byte(fingerprint))
		if skipped < 0 {
			return -1
		}
		at += skipped
		if e := &s.heap[at]; e.fingerprint == fingerprint && e.taken && bytes.Equal(s.text(e), item) {
			return at
		}
	}
}

func (s *Sketch) set(at int, fingerprint, count uint32) {
	s.heap[at].fingerprint, s.heap[at].count, s.tags[at] = fingerprint, count, byte(fingerprint)
}

// Has reports whether an item is among the top K.
func (s *Sketch) Has(item []byte) bool { return s.find(item, fingerprintOf(item)) >= 0 }

// Count estimates how often an item was added. It may be far too low.
func (s *Sketch) Count(item []byte) (count uint32) {
	var buf [sketch.Rows]int
	buckets, fingerprint := mem.Cast[bucket](s.table), fingerprintOf(item)
	for row := 0; row < s.Depth; row += sketch.Rows {
		for _, at := range s.Cells(&buf, item, row) {
			if buckets[at].fingerprint == fingerprint {
				count = max(count, buckets[at].count)
			}
		}
	}
	if count < s.heap[0].count && s.find(item, fingerprint) >= 0 {
		return 0 // Redis does not believe a bucket that has decayed below the heap.
	}
	return count
}

// A Ranking is the items that have a count, the highest first, and in the order of the heap where they tie.
type Ranking []uint64

// Rank appends to an empty Ranking.
func (s *Sketch) Rank(r Ranking) Ranking {
	r = slices.Grow(r, len(s.heap))
	for i := range s.heap {
		if count := s.heap[i].count; count > 0 {
			r = append(r, uint64(^count)<<32|uint64(i))
		}
	}
	slices.Sort(r)
	return r
}

// Ranked returns an item of a Ranking, which is valid until the next Add, and its count.
func (s *Sketch) Ranked(r Ranking, i int) (item []byte, count uint32) {
	e := &s.heap[uint32(r[i])]
	return s.text(e), e.count
}

// Prefetch starts loading an item's buckets.
func (s *Sketch) Prefetch(item []byte) { s.Grid.Prefetch(s.table, bucketBytes, item) }
