package sketch

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/murmur"
)

// A Grid is the shape of a table in which an item has one cell in each row.
type Grid struct {
	width Modulus
	Depth int
}

// NewGrid returns the grid and the size of its table. It reports false if that is beyond MaxBytes, or nothing.
func NewGrid(width, depth uint64, cellBytes int) (g Grid, size int, ok bool) {
	if size, ok = TableBytes(width, depth, uint64(cellBytes)); ok {
		g = Grid{NewModulus(width), int(depth)}
	}
	return g, size, ok
}

// Width is the number of cells in a row.
func (g *Grid) Width() int { return int(g.width.N) }

// Rows is how many rows Grid.Cells takes at once.
const Rows = 8

// Cells returns the indexes of an item's cells in the next few rows from one on, using buf. The seed of a row's hash is its number.
func (g *Grid) Cells(buf *[Rows]int, item []byte, row int) []int {
	n, width := min(g.Depth-row, Rows), g.width
	for i := 0; i < n; i += 4 {
		for j, hash := range murmur.Sum32x4(item, uint32(row+i)) {
			buf[(i+j)%Rows] = (row+i+j)*int(width.N) + int(width.Of(uint64(hash)))
		}
	}
	return buf[:n]
}

// Prefetch starts loading an item's cells in the first rows, unless the table is only a few lines.
func (g *Grid) Prefetch(table []byte, cellBytes int, item []byte) {
	if len(table) <= 8*mem.LineBytes {
		return
	}
	var buf [Rows]int
	var lines [Rows]mem.Ref
	cells := g.Cells(&buf, item, 0)
	for i, cell := range cells {
		lines[i] = mem.RefOf(table) + mem.Ref(cell*cellBytes)
	}
	mem.PrefetchEach(lines[:len(cells)], 1)
}
