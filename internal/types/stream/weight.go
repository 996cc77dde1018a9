package stream

import (
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/number"
)

// Approximate trimming shows where chunks end, so they end where Redis's nodes
// do. Redis limits a node by its size as a listpack. A chunk tracks that size
// as its weight, although it is itself several times smaller.

// Limits say when a chunk is full. They count deleted entries too. Zero is no limit.
type Limits struct{ Entries, Bytes int }

// DefaultLimits are Redis's.
var DefaultLimits = Limits{Entries: 100, Bytes: 4096}

// Whatever the Limits, these bound the work of a seek or a deletion within a chunk.
const (
	maxChunkEntries = 1024
	maxChunkWeight  = 64 << 10
)

// full reports whether an entry with so many bytes of names and values needs a new chunk.
func (l Limits) full(h *header, textBytes int) bool {
	weight, added := int(h.weight)+textBytes, int(h.added)
	return l.Entries > 0 && added >= l.Entries || l.Bytes > 0 && weight >= l.Bytes ||
		added >= maxChunkEntries || weight >= maxChunkWeight
}

// emptyWeight is a listpack's frame with three small counts.
const emptyWeight = 7 + 3*2

func intWeight(n int64) int {
	if uint64(n) < 128 {
		return 2
	}
	switch width := bits.Len64(uint64(n^n>>63)) + 1; {
	case width <= 13:
		return 3
	case width <= 32:
		return 2 + (width+7)/8
	}
	return 10
}

func textWeight(length int) int {
	switch {
	case length < 64:
		return length + 2
	case length < 126:
		return length + 3
	case length < 4096:
		return length + 4
	}
	return length + 7
}

func nameWeight(name []byte) int {
	if n, ok := number.ParseInt(name); ok {
		return intWeight(n)
	}
	return textWeight(len(name))
}
