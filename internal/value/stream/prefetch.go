package stream

import (
	"github.com/redstartdb/redstart/internal/mem"
	"github.com/redstartdb/redstart/internal/value"
)

// prefetchedChunkBytes covers a whole chunk of small entries.
const prefetchedChunkBytes = 10 * mem.LineBytes

// PrefetchTail takes the loading of the stream's end one stage further, and reports whether there is another.
func (s *Stream) PrefetchTail(hint *value.Hint) (again bool) {
	switch {
	case hint.Stage == 0:
		mem.PrefetchPointer(&s.LastID)
		mem.PrefetchPointer(&s.chunks)
		mem.PrefetchPointer(&s.idempotence)
		return true
	case s.length == 0:
		return false
	case hint.Stage == 1:
		s.tail.ref.PrefetchRange(headerBytes + mem.LineBytes/2)
		return true
	}
	s.tail.end().Prefetch()
	return false
}

// PrefetchChunk starts loading the chunk in which a search for id starts.
func (s *Stream) PrefetchChunk(id ID) {
	if s.length > 0 {
		s.chunkFrom(id).ref.PrefetchRange(prefetchedChunkBytes)
	}
}
