// Package cuckoo stores cuckoo filters. A filter is a stack of tables, each a part of a sketch.Value, whose buckets
// hold fingerprints of one byte. An item has two buckets in each table. Nothing is left to chance, and every
// choice of a slot is the one that Redis makes, so the same commands give the same bytes there and here.
package cuckoo

import (
	"bytes"
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/murmur"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/sketch"
)

// Type is that of cuckoo filters.
var Type = value.NewType()

// The limits that Redis's formats set.
const (
	MaxBucketSize = 255
	MaxMoves      = 65535
	MaxExpansion  = 32768
	MaxTables     = 65535
)

// A Header is all of a filter but its tables.
type Header struct {
	Buckets        uint64 // of the first table; a power of two
	Items, Deletes uint64
	BucketSize     uint16
	Moves          uint16 // how many fingerprints an insertion may displace
	Expansion      uint16 // a power of two, or zero if the filter does not grow
}

// Every table starts with a Header for the sake of its Buckets. The rest counts only in the first.
var headerBytes = mem.SizeOf[Header]()

// NewHeader rounds up the parameters of a new filter, which are within the limits.
func NewHeader(capacity, bucketSize, moves, expansion int64) Header {
	roundUp := func(n int64) uint64 { return 1 << bits.Len64(uint64(n-1)) } // Zero stays zero.
	return Header{Buckets: roundUp(capacity / bucketSize), BucketSize: uint16(bucketSize), Moves: uint16(moves), Expansion: uint16(roundUp(expansion))}
}

// Size returns the memory of a filter with that many tables. It reports false if there cannot be one.
func (h Header) Size(tables int) (size int, ok bool) {
	for buckets := h.Buckets; tables > 0; tables, buckets = tables-1, buckets*uint64(h.Expansion) {
		slots, ok := sketch.TableBytes(buckets, uint64(h.BucketSize))
		if size += headerBytes + slots; !ok || size > sketch.MaxBytes {
			return 0, false
		}
	}
	return size, true
}

// A Filter is a handle on the filter of a key.
type Filter struct {
	*Header
	v sketch.Value
}

// Of returns the filter of a key that has one.
func Of(cell *value.Cell) Filter {
	v := sketch.Of(cell)
	h, _ := sketch.Split[Header](v.Part(0))
	return Filter{h, v}
}

// Create gives a missing key a filter with one empty table.
func Create(cell *value.Cell, h Header) Filter {
	f := Filter{&h, sketch.Of(cell)}
	f.push(h.Buckets)
	return f
}

func (f *Filter) push(buckets uint64) {
	h := *f.Header // Adding a part may move it.
	h.Buckets = buckets
	added, _ := sketch.Split[Header](f.v.Add(Type, headerBytes+int(buckets)*int(h.BucketSize)))
	*added = h
	f.Header, _ = sketch.Split[Header](f.v.Part(0))
}

// Tables is their number.
func (f Filter) Tables() int { return f.v.Parts() }

func (f Filter) nextBuckets() uint64 { return (f.table(f.Tables()-1).mask + 1) * uint64(f.Expansion) }

// Growth returns the memory that Grow takes. It reports false if the filter cannot grow.
func (f Filter) Growth() (size int, ok bool) {
	slots, ok := sketch.TableBytes(f.nextBuckets(), uint64(f.BucketSize))
	return headerBytes + slots, ok && f.Tables() < MaxTables
}

// Grow adds an empty table.
func (f *Filter) Grow() { f.push(f.nextBuckets()) }

// Chunks returns the slots of all tables.
func (f Filter) Chunks() sketch.Chunks { return sketch.Chunks{Value: f.v, HeaderBytes: headerBytes} }

// A Key is what a filter needs to know of an item.
type Key struct {
	position    uint64 // of one bucket, in a table of any size
	fingerprint byte
}

const vacant = 0 // is no fingerprint

// KeyOf hashes an item.
func KeyOf(item []byte) Key {
	hash := murmur.Sum64(item, 0)
	return Key{hash, byte(hash%255 + 1)}
}

// other returns the key at its other bucket.
func (k Key) other() Key { return Key{k.position ^ uint64(k.fingerprint)*0x5bd1e995, k.fingerprint} }

type table struct {
	slots      []byte
	mask       uint64
	bucketSize int
}

func (f Filter) table(i int) table {
	h, slots := sketch.Split[Header](f.v.Part(i))
	return table{slots, h.Buckets - 1, int(f.BucketSize)}
}

// bucket returns the index of its first slot.
func (t table) bucket(k Key) int { return int(k.position&t.mask) * t.bucketSize }

// findIn returns the first slot of the key's bucket that has the content, or -1.
func (t table) findIn(k Key, content byte) int {
	const fewSlots = 16
	start := t.bucket(k)
	if t.bucketSize > fewSlots {
		if i := bytes.IndexByte(t.slots[start:start+t.bucketSize], content); i >= 0 {
			return start + i
		}
		return -1
	}
	for i, slot := range t.slots[start : start+t.bucketSize] {
		if slot == content {
			return start + i
		}
	}
	return -1
}

// find is findIn for both buckets.
func (t table) find(k Key, content byte) int {
	if at := t.findIn(k, content); at >= 0 {
		return at
	}
	return t.findIn(k.other(), content)
}

// Has reports whether an item may be in the filter.
func (f Filter) Has(k Key) bool {
	for i := range f.Tables() {
		if f.table(i).find(k, k.fingerprint) >= 0 {
			return true
		}
	}
	return false
}

// Count returns at least how many times an item is in the filter.
func (f Filter) Count(k Key) (n int) {
	for i := range f.Tables() {
		t := f.table(i)
		for _, start := range [2]int{t.bucket(k), t.bucket(k.other())} {
			for _, slot := range t.slots[start : start+t.bucketSize] {
				if slot == k.fingerprint {
					n++
				}
			}
		}
	}
	return n
}

// Prefetch starts loading an item's buckets in the last few tables.
func (f Filter) Prefetch(item []byte) {
	const most = 4
	k := KeyOf(item)
	for i := max(f.Tables()-most, 0); i < f.Tables(); i++ {
		t := f.table(i)
		start := mem.RefOf(t.slots)
		mem.PrefetchEach([]mem.Ref{start + mem.Ref(t.bucket(k)), start + mem.Ref(t.bucket(k.other()))}, 1)
	}
}
