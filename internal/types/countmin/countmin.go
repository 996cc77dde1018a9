// Package countmin stores count-min sketches: a grid of 32-bit counters, in one part of a sketch.Value.
package countmin

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/sketch"
)

// Type is that of count-min sketches.
var Type = value.NewType()

// MaxCount is where a counter stops.
const MaxCount = math.MaxUint32

const counterBytes = 4

// A Header is all of a sketch but its counters.
type Header struct {
	sketch.Grid
	Total uint64 // of all increments
}

// NewHeader returns the header of an empty sketch, and the memory that it needs. It reports false if there cannot be one.
func NewHeader(width, depth uint64) (h Header, size int, ok bool) {
	h.Grid, size, ok = sketch.NewGrid(width, depth, counterBytes)
	return h, mem.SizeOf[Header]() + size, ok
}

// A Sketch is a handle on the sketch of a key.
type Sketch struct {
	*Header
	v     sketch.Value
	table []byte
}

// Of returns the sketch of a key that has one.
func Of(cell *value.Cell) (s Sketch) {
	s.v = sketch.Of(cell)
	s.Header, s.table = sketch.Split[Header](s.v.Part(0))
	return s
}

// Create gives a missing key a sketch with what NewHeader returned.
func Create(cell *value.Cell, h Header, size int) Sketch {
	v := sketch.Of(cell)
	v.Add(Type, size)
	s := Of(cell)
	*s.Header = h
	return s
}

func (s *Sketch) counters() []uint32 { return mem.Cast[uint32](s.table) }

// Add counts an item n more times, and returns its estimate.
func (s *Sketch) Add(item []byte, n uint64) (estimate uint32) {
	var buf [sketch.Rows]int
	counters, estimate := s.counters(), MaxCount
	for row := 0; row < s.Depth; row += sketch.Rows {
		for _, at := range s.Cells(&buf, item, row) {
			s.v.WillChange(s.table, at*counterBytes, counterBytes)
			counters[at] = uint32(min(uint64(counters[at])+n, MaxCount))
			estimate = min(estimate, counters[at])
		}
	}
	s.Total += n
	return estimate
}

// Estimate returns at least how many times an item was counted.
func (s *Sketch) Estimate(item []byte) (estimate uint32) {
	var buf [sketch.Rows]int
	counters, estimate := s.counters(), MaxCount
	for row := 0; row < s.Depth; row += sketch.Rows {
		for _, at := range s.Cells(&buf, item, row) {
			estimate = min(estimate, counters[at])
		}
	}
	return estimate
}

// Prefetch starts loading an item's counters.
func (s *Sketch) Prefetch(item []byte) { s.Grid.Prefetch(s.table, counterBytes, item) }

// Codec reads and writes: width | depth | total | the counters, row by row.
var Codec = sketch.Codec("CMSk-TYPE", 0, save, load)

func save(cell *value.Cell, saver *sketch.Saver) {
	s := Of(cell)
	saver.Unsigned(uint64(s.Width()), uint64(s.Depth), s.Total)
	saver.Table(s.table)
}

func load(cell *value.Cell, v *rdb.Value) {
	r := v.Module()
	h, size, ok := NewHeader(r.Unsigned(), r.Unsigned())
	h.Total = r.Unsigned()
	table := r.Text()
	if !ok || mem.SizeOf[Header]()+len(table) != size {
		v.Corrupt("invalid count-min sketch")
		return
	}
	copy(Create(cell, h, size).table, table)
}
