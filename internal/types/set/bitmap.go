package set

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
)

const (
	// idLimit bounds the integers that count as ids, so that a scan cursor can hold one.
	idLimit = 1 << 44
	// maxBlocks bounds the cost of inserting one: it is enough for all 32-bit ids.
	maxBlocks   = 1 << 16
	groupBlocks = 256
)

func isID(n int64) bool     { return uint64(n) < idLimit }
func keyOf(id int64) uint32 { return uint32(id >> roaring.LowBits) }

// A bitmap is a Roaring bitmap whose blocks are in mapped memory. The library of
// that name keeps them on the Go heap, allocates in every intersection, and
// walks all blocks to find a length or a rank.
type bitmap struct {
	blocks      []roaring.Block // by key; emptied ones stay until they are half of all
	groupLens   []int           // the ids in each groupBlocks blocks, for finding a rank
	len         int
	emptyBlocks int
	blockBytes  int
	indexBytes  int // what has been charged for the two slices
}

// search returns where the block with a key is or belongs.
func (m *bitmap) search(key uint32) (i int, found bool) {
	for n := len(m.blocks); n > 0; n /= 2 {
		i += (n + 1) / 2 & ((int(m.blocks[i+n/2].Key) - int(key)) >> 63)
	}
	return i, i < len(m.blocks) && m.blocks[i].Key == key
}

// view returns the block with a key, which may be empty.
func (m *bitmap) view(key uint32) roaring.View {
	if i, found := m.search(key); found {
		return m.blocks[i].View()
	}
	return roaring.View{Key: key}
}

func (m *bitmap) has(id int64) bool { return m.view(keyOf(id)).Has(uint16(id)) }

// open returns the index of the block with a key, which it adds if need be.
func (m *bitmap) open(heap *mem.Heap, key uint32) int {
	i, found := m.search(key)
	if found {
		return i
	}
	m.blocks = slices.Insert(m.blocks, i, roaring.Block{Key: key})
	m.emptyBlocks++
	if len(m.blocks) > len(m.groupLens)*groupBlocks {
		m.groupLens = append(m.groupLens, 0)
	}
	// Each later group has taken over one block from the one before.
	for group := i/groupBlocks + 1; group < len(m.groupLens); group++ {
		moved := m.blocks[group*groupBlocks].Len()
		m.groupLens[group-1] -= moved
		m.groupLens[group] += moved
	}
	m.chargeIndex(heap)
	return i
}

func (m *bitmap) chargeIndex(heap *mem.Heap) {
	bytes := cap(m.blocks)*mem.SizeOf[roaring.Block]() + cap(m.groupLens)*mem.SizeOf[int]()
	heap.Charge(bytes - m.indexBytes)
	m.indexBytes = bytes
}

// count enters block i in the totals, or with a sign of -1 takes it out.
func (m *bitmap) count(i, sign int) {
	b := &m.blocks[i]
	m.len += sign * b.Len()
	m.groupLens[i/groupBlocks] += sign * b.Len()
	m.blockBytes += sign * b.Size()
	if b.Len() == 0 {
		m.emptyBlocks += sign
	}
}

func (m *bitmap) add(heap *mem.Heap, id int64) bool {
	i := m.open(heap, keyOf(id))
	m.count(i, -1)
	added := m.blocks[i].Add(heap, uint16(id))
	m.count(i, +1)
	return added
}

// put replaces a block with a copy of v, which is not empty.
func (m *bitmap) put(heap *mem.Heap, v roaring.View) {
	i := m.open(heap, v.Key)
	m.count(i, -1)
	m.blocks[i].Fill(heap, v)
	m.count(i, +1)
}

func (m *bitmap) remove(heap *mem.Heap, id int64) bool {
	i, found := m.search(keyOf(id))
	if !found {
		return false
	}
	m.count(i, -1)
	removed := m.blocks[i].Remove(heap, uint16(id))
	m.count(i, +1)
	if 2*m.emptyBlocks > len(m.blocks) {
		m.dropEmptyBlocks(heap)
	}
	return removed
}

func (m *bitmap) dropEmptyBlocks(heap *mem.Heap) {
	kept := slices.Clone(slices.DeleteFunc(m.blocks, func(b roaring.Block) bool { return b.Len() == 0 }))
	*m = bitmap{blocks: kept, groupLens: make([]int, (len(kept)+groupBlocks-1)/groupBlocks), indexBytes: m.indexBytes}
	for i := range kept {
		m.count(i, +1)
	}
	m.chargeIndex(heap)
}

// views yields the blocks that are not empty.
func (m *bitmap) views(yield func(roaring.View) bool) {
	for i := range m.blocks {
		if b := &m.blocks[i]; b.Len() > 0 && !yield(b.View()) {
			return
		}
	}
}

// each yields, in ascending order, the ids that are at least from.
func (m *bitmap) each(from int64, yield func(int64) bool) bool {
	i, found := m.search(keyOf(from))
	if !found {
		from = 0
	}
	for low := uint16(from); i < len(m.blocks); i, low = i+1, 0 {
		if !m.blocks[i].View().Each(low, yield) {
			return false
		}
	}
	return true
}

// at returns the id that has rank others before it.
func (m *bitmap) at(rank int) int64 {
	group := 0
	for ; rank >= m.groupLens[group]; group++ {
		rank -= m.groupLens[group]
	}
	i := group * groupBlocks
	for ; rank >= m.blocks[i].Len(); i++ {
		rank -= m.blocks[i].Len()
	}
	return m.blocks[i].View().At(rank)
}

// compact relocates some blocks from index from on, and returns where to go on, or zero.
func (m *bitmap) compact(heap *mem.Heap, from int) (next int) {
	for next = from; next < len(m.blocks); next++ {
		if next == from+groupBlocks {
			return next
		}
		m.blocks[next].Relocate(heap)
	}
	return 0
}

func (m *bitmap) free(heap *mem.Heap) {
	for i := range m.blocks {
		m.blocks[i].Free(heap)
	}
	heap.Charge(-m.indexBytes)
	*m = bitmap{}
}
