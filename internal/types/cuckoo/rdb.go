package cuckoo

import (
	"encoding/binary"
	"math/bits"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/sketch"
)

// Codec reads and writes the following. What is in brackets came with version 4.
//
//	tables | buckets | items | [deletes | bucket size | moves | expansion] | for each table: [buckets] | slots
var Codec = sketch.Codec("MBbloomCF", 4, save, load)

func save(cell *value.Cell, s *sketch.Saver) {
	f := Of(cell)
	s.Unsigned(uint64(f.Tables()), f.Buckets, f.Items, f.Deletes, uint64(f.BucketSize), uint64(f.Moves), uint64(f.Expansion))
	for i := range f.Tables() {
		t := f.table(i)
		s.Unsigned(t.mask + 1)
		s.Table(t.slots)
	}
}

// accept completes a header from figures that may be hostile, and reports whether a filter could have them.
func (h *Header) accept(tables, bucketSize, moves, expansion uint64) bool {
	h.BucketSize, h.Moves, h.Expansion = uint16(bucketSize), uint16(moves), uint16(expansion)
	if tables == 0 || tables > MaxTables || bucketSize > MaxBucketSize || moves == 0 || moves > MaxMoves || expansion > MaxExpansion ||
		bits.OnesCount64(h.Buckets) != 1 || bits.OnesCount64(expansion) > 1 {
		return false
	}
	_, ok := h.Size(int(tables))
	return ok
}

func load(cell *value.Cell, v *rdb.Value) {
	r, current := v.Module(), v.ModuleVersion >= 4
	tables, h := r.Unsigned(), Header{Buckets: r.Unsigned(), Items: r.Unsigned()}
	bucketSize, moves, expansion := uint64(2), uint64(20), uint64(1)
	if current {
		h.Deletes, bucketSize, moves, expansion = r.Unsigned(), r.Unsigned(), r.Unsigned(), r.Unsigned()
	}
	if !h.accept(tables, bucketSize, moves, expansion) {
		v.Corrupt("invalid cuckoo filter")
	}
	f := Filter{&h, sketch.Of(cell)}
	for buckets := h.Buckets; tables > 0 && v.More(); tables, buckets = tables-1, buckets*expansion {
		consistent := !current || r.Unsigned() == buckets
		slots := r.Text()
		if !consistent || uint64(len(slots)) != buckets*bucketSize {
			v.Corrupt("invalid table of a cuckoo filter")
			return
		}
		f.push(buckets)
		copy(f.table(f.Tables()-1).slots, slots)
	}
}

// DumpHeaderBytes is the size of the first chunk of SCANDUMP, which is little-endian:
//
//	items:8 | buckets:8 | deletes:8 | tables:8 | bucket size:2 | moves:2 | expansion:2
const DumpHeaderBytes = 38

// DumpHeader returns the first chunk of SCANDUMP.
func (f Filter) DumpHeader() (header [DumpHeaderBytes]byte) {
	for i, n := range []uint64{f.Items, f.Buckets, f.Deletes, uint64(f.Tables())} {
		binary.LittleEndian.PutUint64(header[8*i:], n)
	}
	for i, n := range []uint16{f.BucketSize, f.Moves, f.Expansion} {
		binary.LittleEndian.PutUint16(header[32+2*i:], n)
	}
	return header
}

// ParseHeader is the inverse of DumpHeader. It reports whether the header is valid.
func ParseHeader(header [DumpHeaderBytes]byte) (h Header, tables int, ok bool) {
	word := func(at int) uint64 { return binary.LittleEndian.Uint64(header[at:]) }
	short := func(at int) uint64 { return uint64(binary.LittleEndian.Uint16(header[at:])) }
	h = Header{Items: word(0), Buckets: word(8), Deletes: word(16)}
	ok = h.accept(word(24), short(32), short(34), short(36))
	return h, int(word(24)), ok
}
