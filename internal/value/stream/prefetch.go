package stream

import "github.com/redstartdb/redstart/internal/mem"

// prefetchedChunkBytes covers a whole chunk of small entries.
const prefetchedChunkBytes = 10 * mem.LineBytes

// PrefetchTail starts loading what an addition touches.
func (s *Stream) PrefetchTail() {
	s.tail.ref.PrefetchRange(headerBytes + mem.LineBytes/2)
	s.lastWritten.Prefetch()
}

// PrefetchChunk starts loading the chunk in which a search for id starts.
func (s *Stream) PrefetchChunk(id ID) {
	if s.length > 0 {
		s.chunkFrom(id).ref.PrefetchRange(prefetchedChunkBytes)
	}
}
