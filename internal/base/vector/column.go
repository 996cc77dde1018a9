package vector

import (
	"math/bits"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
)

const (
	maxChunkBytes = 64 << 10
	maxChunkShift = 9
	// MaxChunkLen is the ChunkLen of a Column of small cells.
	MaxChunkLen = 1 << maxChunkShift
)

// A Column has a cell of fixed size for each ID. It grows by a chunk at a time, so growth never copies much.
// Only a lone chunk may be shorter than the full length.
type Column struct {
	chunks    []mem.Ref
	cellBytes int
	shift     uint32 // a full chunk has 1<<shift cells
	capacity  int
}

// Init readies an empty Column.
func (c *Column) Init(cellBytes int) {
	cells := max(maxChunkBytes/max(cellBytes, 1), 1)
	*c = Column{cellBytes: cellBytes, shift: uint32(min(bits.Len(uint(cells))-1, maxChunkShift))}
}

// At is the address of a cell.
func (c *Column) At(id ID) mem.Ref {
	shift := c.shift & 31
	return c.chunks[id>>shift] + mem.Ref(id&(1<<shift-1))*mem.Ref(c.cellBytes)
}

// Each fills refs with the addresses of the cells from one on.
func (c *Column) Each(from ID, refs []mem.Ref) {
	for len(refs) > 0 {
		at, step, n := c.At(from), mem.Ref(c.cellBytes), min(len(refs), c.ChunkLen()-int(from)&(c.ChunkLen()-1))
		for i := range refs[:n] {
			refs[i], at = at, at+step
		}
		from, refs = from+ID(n), refs[n:]
	}
}

// Bytes is the content of a cell.
func (c *Column) Bytes(id ID) []byte { return c.At(id).Bytes(c.cellBytes) }

// ChunkLen says which cells are adjacent: that many, from each multiple of it.
func (c *Column) ChunkLen() int { return 1 << c.shift }

// Size is the bytes that the chunks take.
func (c *Column) Size() int {
	return len(c.chunks) * mem.RoundUp(min(c.capacity, c.ChunkLen())*c.cellBytes)
}

// Resize makes room for n cells, and frees what is well beyond them. New cells hold anything.
func (c *Column) Resize(heap *mem.Heap, n int) {
	full := c.ChunkLen()
	for len(c.chunks) > 1 && c.capacity-n > full+full/4 || n == 0 && len(c.chunks) > 0 {
		last := len(c.chunks) - 1
		heap.Free(c.chunks[last])
		c.chunks, c.capacity = c.chunks[:last], last*full
	}
	if n > 0 && (n > c.capacity && c.capacity < full || len(c.chunks) == 1 && n < c.capacity/4) {
		if len(c.chunks) == 0 {
			c.chunks = append(c.chunks, 0)
		}
		capacity := min(n+n/4, full)
		c.chunks[0] = heap.Realloc(c.chunks[0], min(n, c.capacity)*c.cellBytes, capacity*c.cellBytes)
		c.capacity = capacity
	}
	for ; c.capacity < n; c.capacity += full {
		c.chunks = append(c.chunks, heap.Alloc(full*c.cellBytes))
	}
}

// Clone returns a copy that shares nothing.
func (c *Column) Clone(heap *mem.Heap) Column {
	clone := *c
	clone.chunks = slices.Clone(c.chunks)
	for i, chunk := range clone.chunks {
		clone.chunks[i] = heap.Clone(chunk)
	}
	return clone
}

// Compact relocates the chunks that hold the cells from first to before end.
func (c *Column) Compact(heap *mem.Heap, first, end ID) {
	for i := first >> c.shift; i<<c.shift < end; i++ {
		c.chunks[i] = heap.Relocate(c.chunks[i])
	}
}
