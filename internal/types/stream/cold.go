package stream

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/cold"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A cold chunk keeps its header up to the marks, so that trimming can drop it unread:
//
//	header without marks | a sized cold.Block of the rest
//
// It is read through a copy, which the reader must drop.
const (
	coldBit       = 1 << 15
	coldHeadBytes = 56
	chunkKind     = uint8(value.Stream) | cold.PartOf
	minSweptBytes = 512
)

// coldChunks is what a stream needs once it has been swept. The engine does not let readers share such a stream.
type coldChunks struct {
	cold.Parts
	pool *mem.Pool // for copies
	from ID        // where the sweep goes on, or what was last expanded to be changed

	lastRead ID
	kept     mem.Ref // the copy that Get has last read
	keptKey  ID

	// opened is the chunk that this command has last expanded to remove entries, and was a counted copy of its Block.
	opened ID
	was    cold.Block
}

func (c chunk) isCold() bool { return c.header().added >= coldBit }

func (c chunk) block() cold.Block {
	return cold.Sized((c.ref + coldHeadBytes).Bytes(c.ref.Size() - coldHeadBytes))
}

// expandedBytes is the size of an aligned allocation for the chunk that a cold one stands for.
func (c chunk) expandedBytes() int { return int(c.header().end+7) &^ 7 }

func (c chunk) expandInto(ref mem.Ref) chunk {
	dst := ref.Bytes(c.expandedBytes())
	copy(dst, c.ref.Bytes(coldHeadBytes))
	c.block().ExpandInto(dst[coldHeadBytes:])
	c.ref = ref
	c.header().added -= coldBit
	return c
}

// readable returns a chunk, or one that lies in a copy of it. Pass the copy, which may be zero, to drop.
func (s *Stream) readable(c chunk) (_ chunk, copied mem.Ref) {
	if !c.isCold() {
		return c, 0
	}
	copied = s.cold.pool.Borrow(c.expandedBytes())
	return c.expandInto(copied), copied
}

func (s *Stream) drop(copied mem.Ref) {
	if copied != 0 {
		s.cold.pool.Return(copied)
	}
}

func (s *Stream) dropKept() {
	s.drop(s.cold.kept)
	s.cold.kept = 0
}

// copyTo returns a copy of the chunk that is not cold.
func (c chunk) copyTo(heap *mem.Heap) mem.Ref {
	if !c.isCold() {
		return heap.Clone(c.ref)
	}
	return c.expandInto(heap.Alloc(c.expandedBytes())).ref
}

// read is readable for a client.
func (s *Stream) read(c chunk) (_ chunk, copied mem.Ref) {
	if !c.isCold() {
		return c, 0
	}
	s.cold.lastRead = c.key
	s.cold.NoteRead(0)
	return s.readable(c)
}

// readAndKeep is read for a cold chunk, whose copy it keeps until the next call or the end of the command.
func (s *Stream) readAndKeep(c chunk) chunk {
	if k := s.cold; k.kept == 0 || k.keptKey != c.key {
		s.dropKept()
		_, k.kept = s.read(c)
		k.keptKey = c.key
	}
	return chunk{s.cold.kept, c.key}
}

func (s *Stream) freeChunk(heap *mem.Heap, c chunk) {
	if s.cold != nil && c.isCold() {
		s.cold.Remove(c.block())
		c.block().Release()
		s.dropKept()
	}
	heap.Free(c.ref)
}

// recode gives a chunk another allocation with the same entries.
func (s *Stream) recode(heap *mem.Heap, it *item[mem.Ref], ref mem.Ref) {
	s.willChange(heap, it.key)
	s.freeChunk(heap, chunkOf(it))
	if it.value = ref; it.key == s.tail.key {
		s.setTail(chunkOf(it))
	}
}

func (s *Stream) warmChunk(heap *mem.Heap, it *item[mem.Ref]) {
	s.recode(heap, it, chunkOf(it).copyTo(heap))
}

// open expands a cold chunk to remove entries. Removals run at any level of memory, so a command leaves only one so.
func (s *Stream) open(heap *mem.Heap, it *item[mem.Ref]) {
	k := s.cold
	if last := s.chunks.floor(k.opened); k.was != nil && last != nil && last.key == k.opened && !chunkOf(last).isCold() {
		s.store(heap, last, k.was.Like)
	}
	s.forgetOpened()
	k.opened, k.was = it.key, slices.Clone(chunkOf(it).block())
	k.was.Retain()
	if s.warmChunk(heap, it); k.Cursor == 0 {
		k.from = it.key
	}
}

func (s *Stream) forgetOpened() {
	if s.cold.was != nil {
		s.cold.was.Release()
		s.cold.was = nil
	}
}

// Parts implements value.Compressible.
func (s *Stream) Parts(heap *mem.Heap) *cold.Parts {
	if s.cold == nil {
		if s.chunkBytes < minSweptBytes {
			return nil
		}
		heap.Charge(mem.SizeOf[coldChunks]())
		s.cold = &coldChunks{pool: heap.Pool()}
	}
	return &s.cold.Parts
}

// Compress implements value.Compressible. It spares the ends of a stream that is in use.
func (s *Stream) Compress(heap *mem.Heap, with *cold.Compressor) (more bool) {
	if s.cold.Cursor == 0 && with.Urgency != cold.Needed {
		s.cold.from = ID{}
	}
	s.cold.Cursor = 1
	s.chunks.ascend(s.cold.from, func(it *item[mem.Ref]) bool {
		if s.cold.from, more = it.key, with.Spent(); more {
			return false
		}
		if with.Unused || it.key != s.tail.key && it != s.chunks.first() {
			s.compress(heap, it, with)
		}
		return true
	})
	return more
}

func (s *Stream) compress(heap *mem.Heap, it *item[mem.Ref], with *cold.Compressor) {
	if c := chunkOf(it); c.isCold() && with.IsStale(chunkKind, c.block()) {
		s.warmChunk(heap, it)
	} else if c.isCold() {
		with.Pass()
		return
	}
	if with.Pass(); with.Takes(chunkOf(it).header().used()) {
		s.store(heap, it, func(text []byte) cold.Block { return with.Compress(chunkKind, text) })
	}
}

// store makes a chunk cold, if compress returns a Block.
func (s *Stream) store(heap *mem.Heap, it *item[mem.Ref], compress func([]byte) cold.Block) {
	if h := chunkOf(it).header(); h.start > h.names {
		s.repack(heap, it, 0) // The gap holds entries that have been removed.
	}
	whole := it.value.Bytes(int(chunkOf(it).header().end))
	block := compress(whole[coldHeadBytes:])
	if block == nil {
		return
	}
	n := max(coldHeadBytes+cold.SizeBytes+len(block), headerBytes)
	ref := allocChunk(heap, n)
	copy(ref.Bytes(coldHeadBytes), whole)
	block.PutSized(ref.Bytes(n)[coldHeadBytes:])
	mem.As[header](ref).added += coldBit
	s.cold.Add(block)
	s.recode(heap, it, ref)
}

// Warm implements value.Compressible.
func (s *Stream) Warm(heap *mem.Heap, room int) {
	s.dropKept()
	s.forgetOpened()
	if _, read := s.cold.TakeRead(); !read {
		return
	}
	if it := s.chunks.floor(s.cold.lastRead); it != nil && chunkOf(it).isCold() && int(chunkOf(it).header().end) <= room {
		s.warmChunk(heap, it)
		s.cold.NoteWarmed()
	}
}
