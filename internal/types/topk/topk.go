// Package topk stores Top-K sketches, by the HeavyKeeper algorithm: a grid of buckets that items contend
// for, and a heap of the K that have counted highest.
//
// The first part of its sketch.Value holds the header, the heap and the buckets. The second holds the texts of the heap's items.
package topk

import (
	"bytes"
	"cmp"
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

// An Entry is a place in the heap.
type Entry struct {
	fingerprint, Count uint32
	textAt             int
	textLen            uint32
	taken              bool
}

const bucketBytes, entryBytes = 8, 24

// NewHeader returns the header of an empty sketch, and the memory that it needs. It reports false if there cannot be one.
func NewHeader(k, width, depth uint64, decay float64) (h Header, size int, ok bool) {
	grid, size, ok := sketch.NewGrid(width, depth, bucketBytes)
	ok = ok && k > 0 && max(k, width, depth) <= math.MaxUint32 && decay > 0 && decay <= 1
	return Header{Grid: grid, K: int(k), Decay: decay}, mem.SizeOf[Header]() + int(k)*entryBytes + size, ok
}

// A Sketch is a handle on the sketch of a key.
type Sketch struct {
	*Header
	v     sketch.Value
	heap  []Entry // with the lowest count first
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
	s.Header, s.heap, s.table = h, mem.Cast[Entry](rest[:h.K*entryBytes]), rest[h.K*entryBytes:]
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

// Text returns an entry's item, which is valid until the next Add.
func (s *Sketch) Text(e *Entry) []byte { return s.texts[e.textAt:][:e.textLen] }

// find returns the item's place in the heap, or -1. It starts with the highest counts, which are asked for most.
func (s *Sketch) find(item []byte, fingerprint uint32) int {
	for i := len(s.heap) - 1; i >= 0; i-- {
		if e := &s.heap[i]; e.fingerprint == fingerprint && e.taken && bytes.Equal(s.Text(e), item) {
			return i
		}
	}
	return -1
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
	if count < s.heap[0].Count && s.find(item, fingerprint) >= 0 {
		return 0 // Redis does not believe a bucket that has decayed below the heap.
	}
	return count
}

// List returns the entries that have a count, the highest first.
func (s *Sketch) List(dst []Entry) []Entry {
	for _, e := range s.heap {
		if e.Count > 0 {
			dst = append(dst, e)
		}
	}
	slices.SortStableFunc(dst, func(a, b Entry) int { return cmp.Compare(b.Count, a.Count) })
	return dst
}

// Prefetch starts loading an item's buckets.
func (s *Sketch) Prefetch(item []byte) { s.Grid.Prefetch(s.table, bucketBytes, item) }
