package topk

import (
	"encoding/binary"
	"slices"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/sketch"
)

// Codec reads and writes:
//
//	k | width | depth | decay | the buckets | the heap | for each entry: its text and a NUL
//
// An entry of the heap is, little-endian:
//
//	fingerprint:4 | length of the text:4 | unused:8 | count:4 | unused:4
//
// The eight unused bytes are where Redis has a pointer, which it ignores on loading. Those of the first entry hold the chance.
var Codec = sketch.Codec("TopK-TYPE", 0, save, load)

const storedEntryBytes = 24

func save(cell *value.Cell, saver *sketch.Saver) {
	s, le := Of(cell), binary.LittleEndian
	saver.Unsigned(uint64(s.K), uint64(s.Width()), uint64(s.Depth))
	saver.Double(s.Decay)
	saver.Table(s.table)
	buf := make([]byte, s.K*storedEntryBytes)
	for i, e := range s.heap {
		stored := buf[i*storedEntryBytes:]
		le.PutUint32(stored, e.fingerprint)
		le.PutUint32(stored[4:], e.textLen)
		le.PutUint32(stored[16:], e.count)
	}
	le.PutUint64(buf[8:], uint64(s.chance))
	saver.Text(buf)
	for _, e := range s.heap {
		buf = append(append(buf[:0], s.text(&e)...), 0)
		if e.taken && e.textLen == 0 {
			buf = append(buf, 0) // Redis takes a lone NUL for no item.
		}
		saver.Text(buf)
	}
}

func load(cell *value.Cell, v *rdb.Value) {
	r, le := v.Module(), binary.LittleEndian
	h, size, ok := NewHeader(r.Unsigned(), r.Unsigned(), r.Unsigned(), r.Double())
	table, heap := r.Text(), r.Text()
	if !ok || len(table) != h.Width()*h.Depth*bucketBytes || len(heap) != h.K*storedEntryBytes {
		v.Corrupt("invalid Top-K sketch")
		return
	}
	h.chance = chance(le.Uint64(heap[8:]))
	s := Create(cell, h, size)
	copy(s.table, table)
	lengths := make([]uint32, 0, h.K)
	for stored := range slices.Chunk(heap, storedEntryBytes) {
		s.set(len(lengths), le.Uint32(stored), le.Uint32(stored[16:]))
		lengths = append(lengths, le.Uint32(stored[4:]))
	}
	for i := 0; i < h.K && v.More(); i++ {
		text := r.Text()
		if len(text) == 0 {
			v.Corrupt("invalid item of a Top-K sketch")
		} else if len(text) > 1 || s.heap[i].fingerprint|s.heap[i].count != 0 {
			s.setText(i, text[:min(len(text)-1, int(lengths[i]))]) // Redis saves only what comes before an item's first NUL.
		}
	}
}
