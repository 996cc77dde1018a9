package list

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/cold"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// The places and the cursor of a deque's cold.Parts are indexes of chunks. Pushes and pops
// shift those, so a sweep may miss a chunk until the next, or a neighbour be warmed.

const chunkKind = uint8(value.List) | cold.PartOf

func (c *chunk) block() cold.Block { return cold.Sized(c.buffer()) }

func (d *deque) read(i int) part {
	d.parts.NoteRead(uint64(i))
	return d.chunks[i].part()
}

// warmChunk returns a chunk that is about to be changed, having expanded it if it was cold.
func (d *deque) warmChunk(heap *mem.Heap, i int) *chunk {
	c := &d.chunks[i]
	if c.cold {
		d.expand(heap, i)
		d.parts.Resume(uint64(i))
	}
	return c
}

func (d *deque) expand(heap *mem.Heap, i int) {
	c := &d.chunks[i]
	fresh := d.newChunk(heap, c.bytes())
	c.block().ExpandInto(fresh.buffer())
	d.recode(heap, c, fresh)
}

// recode replaces a chunk with one that has the same items, as one run.
func (d *deque) recode(heap *mem.Heap, c *chunk, with chunk) {
	with.ring = ringOf(c.count, c.bytes())
	d.len += c.count
	d.replace(heap, c, with)
}

// rewrite gives a chunk other items. One that was cold stays so, or a removal could grow the list several times over.
func (d *deque) rewrite(heap *mem.Heap, i int, items part) {
	c := &d.chunks[i]
	var block cold.Block
	if c.cold && items.count > 0 {
		block = c.block().Like(items.appendTo(nil))
	}
	if d.replace(heap, c, d.chunkOf(heap, items)); block != nil {
		d.store(heap, c, block)
	}
}

func (d *deque) store(heap *mem.Heap, c *chunk, block cold.Block) {
	fresh := d.newChunk(heap, cold.SizeBytes+len(block))
	block.PutSized(fresh.buffer())
	fresh.cold = true
	d.parts.Add(block)
	d.recode(heap, c, fresh)
}

func (d *deque) Parts(*mem.Heap) *cold.Parts { return &d.parts }

// Compress spares the ends of a list that is in use.
func (d *deque) Compress(heap *mem.Heap, with *cold.Compressor) (more bool) {
	s := newScratch()
	defer s.release()
	for ; d.parts.Cursor < uint64(len(d.chunks)); d.parts.Cursor++ {
		if with.Spent() {
			return true
		}
		i := int(d.parts.Cursor)
		c := &d.chunks[i]
		if c.cold && with.IsStale(chunkKind, c.block()) {
			d.expand(heap, i)
		}
		if c.cold || !with.Takes(c.bytes()) || !with.Unused && (i == 0 || i == len(d.chunks)-1) {
			with.Pass()
			continue
		}
		p := c.part()
		s.run = p.appendTo(s.run[:0])
		if block := with.Compress(chunkKind, s.run); block != nil {
			d.store(heap, c, block)
		}
	}
	return false
}

func (d *deque) Warm(heap *mem.Heap, room int) {
	i, read := d.parts.TakeRead()
	if read && i < uint64(len(d.chunks)) && d.chunks[i].cold && d.chunks[i].bytes() <= room {
		d.expand(heap, int(i))
		d.parts.NoteWarmed()
	}
}
