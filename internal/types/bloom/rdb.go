package bloom

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/sketch"
)

// Codec reads and writes:
//
//	count | layers | options (from version 2) | expansion (from 4)
//	for each layer: capacity | error rate | probes | bits per item | bits | log2 of bits | the bits | count
var Codec = sketch.Codec("MBbloom--", 4, save, load)

func save(cell *value.Cell, s *sketch.Saver) {
	f := Of(cell)
	count, _ := f.Totals()
	s.Unsigned(count, uint64(f.Layers()), uint64(f.Last().options), uint64(f.Last().expansion))
	for i := range f.Layers() {
		l, bits := f.Layer(i)
		s.Unsigned(l.Capacity)
		s.Double(l.ErrorRate)
		s.Unsigned(uint64(l.Probes))
		s.Double(l.bitsPerItem)
		s.Unsigned(uint64(l.Bytes)*8, uint64(l.log2Bits))
		s.Table(bits)
		s.Unsigned(l.Count)
	}
}

func validOptions(options uint64) bool { return options&^(exactSize|wideHash|nonScaling) == 0 }

func load(cell *value.Cell, v *rdb.Value) {
	if v.ModuleVersion == 0 {
		v.Unsupported("version 0 of Bloom filters")
	}
	r, f := v.Module(), Of(cell)
	_, layers, options, expansion := r.Unsigned(), r.Unsigned(), uint64(0), uint64(2)
	if v.ModuleVersion >= 2 {
		options = r.Unsigned()
	}
	if v.ModuleVersion >= 4 {
		expansion = r.Unsigned()
	}
	if layers == 0 || !validOptions(options) || expansion > math.MaxUint32 {
		v.Corrupt("invalid Bloom filter")
	}
	for ; layers > 0 && v.More(); layers-- {
		l := Layer{Capacity: r.Unsigned(), ErrorRate: r.Double(), options: uint8(options), expansion: uint32(expansion)}
		probes := r.Unsigned()
		l.bitsPerItem = r.Double()
		bits, log2Bits, table := r.Unsigned(), r.Unsigned(), r.Text()
		l.Bytes = len(table)
		if !v.OK() || !l.accept(bits, probes, log2Bits) {
			v.Corrupt("invalid layer of a Bloom filter")
			return
		}
		copy(f.Push(l), table)
		f.Last().Count = r.Unsigned()
	}
}

// The first chunk of SCANDUMP, little-endian:
//
//	count:8 | layers:4 | options:4 | expansion:4
//	for each layer: bytes:8 | bits:8 | count:8 | error rate:8 | bits per item:8 | probes:4 | capacity:8 | log2 of bits:1
const headBytes, layerHeadBytes = 20, 53

// AppendHeader appends the first chunk of SCANDUMP.
func (f Filter) AppendHeader(dst []byte) []byte {
	le := binary.LittleEndian
	count, _ := f.Totals()
	dst = le.AppendUint64(dst, count)
	for _, n := range []uint32{uint32(f.Layers()), uint32(f.Last().options), f.Last().expansion} {
		dst = le.AppendUint32(dst, n)
	}
	for i := range f.Layers() {
		l, _ := f.Layer(i)
		for _, n := range []uint64{uint64(l.Bytes), uint64(l.Bytes) * 8, l.Count, math.Float64bits(l.ErrorRate), math.Float64bits(l.bitsPerItem)} {
			dst = le.AppendUint64(dst, n)
		}
		dst = append(le.AppendUint64(le.AppendUint32(dst, uint32(l.Probes)), l.Capacity), l.log2Bits)
	}
	return dst
}

// ParseHeader returns the layers that a first chunk describes and the memory that they need, or nil if it is invalid.
func ParseHeader(header []byte) (layers []Layer, size int) {
	le := binary.LittleEndian
	if len(header) < headBytes || len(header) != headBytes+int(le.Uint32(header[8:]))*layerHeadBytes {
		return nil, 0
	}
	count, options, expansion := le.Uint64(header), le.Uint32(header[12:]), le.Uint32(header[16:])
	for h := range slices.Chunk(header[headBytes:], layerHeadBytes) {
		l := Layer{
			Bytes: int(le.Uint64(h)), Count: le.Uint64(h[16:]), Capacity: le.Uint64(h[44:]), options: uint8(options), expansion: expansion,
			ErrorRate: math.Float64frombits(le.Uint64(h[24:])), bitsPerItem: math.Float64frombits(le.Uint64(h[32:])),
		}
		if !l.accept(le.Uint64(h[8:]), uint64(le.Uint32(h[40:])), uint64(h[52])) || l.Count > count || size+l.Size() > sketch.MaxBytes {
			return nil, 0
		}
		layers, size, count = append(layers, l), size+l.Size(), count-l.Count
	}
	if count != 0 || !validOptions(uint64(options)) {
		return nil, 0
	}
	return layers, size
}
