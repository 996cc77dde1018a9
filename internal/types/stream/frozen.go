package stream

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// frozen reads the chunks that a stream had. It shares each until the stream is about to change or free it.
type frozen struct {
	stream *Stream
	unread []frozenChunk
	visit  func(Entry)
}

type frozenChunk struct {
	chunk
	copied bool
}

// Freeze starts reading the entries, in order. Each Step visits one chunk, of as many as Index says now.
func (s *Stream) Freeze(visit func(Entry)) value.Frozen {
	s.frozen = &frozen{s, make([]frozenChunk, 0, s.chunks.len), visit}
	s.chunks.ascend(ID{}, func(it *item[mem.Ref]) bool {
		s.frozen.unread = append(s.frozen.unread, frozenChunk{chunk: chunkOf(it)})
		return true
	})
	return s.frozen
}

// willChange comes before the chunk with a key is written or freed.
func (s *Stream) willChange(heap *mem.Heap, key ID) {
	if s.frozen != nil {
		s.frozen.unshare(heap, key)
	}
}

func (f *frozen) unshare(heap *mem.Heap, key ID) {
	i, found := slices.BinarySearchFunc(f.unread, key, func(c frozenChunk, key ID) int { return c.key.Compare(key) })
	if found && !f.unread[i].copied {
		f.unread[i] = frozenChunk{chunk{f.unread[i].copyTo(heap), key}, true}
	}
}

func (f *frozen) Step(heap *mem.Heap) bool {
	if len(f.unread) > 0 {
		c, copied := f.stream.readable(f.unread[0].chunk)
		c.ascend(c.start(), MaxID, func(e Entry) bool {
			f.visit(e)
			return true
		})
		f.stream.drop(copied)
		f.pass(heap)
	}
	return len(f.unread) > 0
}

func (f *frozen) pass(heap *mem.Heap) {
	if f.unread[0].copied {
		heap.Free(f.unread[0].ref)
	}
	f.unread = f.unread[1:]
}

func (f *frozen) Thaw(heap *mem.Heap) {
	for len(f.unread) > 0 {
		f.pass(heap)
	}
	f.stream.frozen = nil
}
