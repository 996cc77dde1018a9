// Package segment stores a run of documents in a form that never changes, outside the Go heap.
// It knows nothing of keys, locks or queries.
//
// A Builder makes a segment from documents, and Merge makes one from parts of others. A document is its
// number within the segment, and has any number of values in each column:
//
//   - Numbers are small codes in the order of their values, so a range is a scan of packed codes.
//   - Strings are places in a sorted Dictionary, and may have a Roaring container of documents each.
//   - Words lead to lists of postings, one for each field that has them (postings.go). Stems and
//     sounds have none of their own, but lead to their words (text.go).
package segment

import (
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
)

// MaxDocs lets a document's number, and one more, fit in 16 bits.
const MaxDocs = 1<<roaring.LowBits - 64

// A Key is what the owner of a segment knows a document by.
type Key struct {
	Shard uint8
	ID    uint32
}

// The columns of Numbers that every segment begins with. Words count by the weight of their field.
const (
	LengthColumn  = iota // how many words a document has
	MaxFreqColumn        // how often it has its commonest term
	FixedColumns
)

// A Segment is safe for concurrent use until it is freed.
type Segment struct {
	Docs    int
	Numbers []Numbers
	Strings []Strings
	// Words has Lists as its payloads. Derived has stems and sounds, once for each Origin.
	Words, Derived Dictionary
	// Postings counts the words of each field of each document once, and Positions each time.
	Postings, Positions int
	// Bytes includes TextBytes.
	Bytes, TextBytes int

	ids    []uint32
	shards []uint8
	memory *Memory
	refs   []mem.Ref
}

func newSegment(memory *Memory, docs, numbers, strings int) *Segment {
	s := &Segment{Docs: docs, memory: memory, Numbers: make([]Numbers, numbers), Strings: make([]Strings, strings)}
	s.Bytes = s.bytesOnGoHeap()
	memory.Pool.Charge(s.Bytes)
	s.ids, s.shards = allocate[uint32](s, docs), allocate[uint8](s, docs)
	return s
}

func (s *Segment) bytesOnGoHeap() int {
	return mem.SizeOf[Segment]() + len(s.Numbers)*mem.SizeOf[Numbers]() + len(s.Strings)*mem.SizeOf[Strings]()
}

// Key returns the key of a document.
func (s *Segment) Key(doc uint16) Key { return Key{s.shards[doc], s.ids[doc]} }

// KeyBytes is what each document takes for its Key.
const KeyBytes = 5

// Free frees a segment that nobody reads any more.
func (s *Segment) Free() {
	s.memory.Free(s.refs...)
	s.memory.Pool.Charge(-s.bytesOnGoHeap())
	s.refs = nil
}

// allocate returns items of unspecified content that live as long as the segment.
func allocate[T any](s *Segment, n int) []T {
	if n == 0 {
		return nil
	}
	ref := s.memory.Alloc((n*mem.SizeOf[T]() + 7) &^ 7)
	s.refs = append(s.refs, ref)
	s.Bytes += ref.Size()
	return mem.Slice[T](ref, n)
}

func keep[T any](s *Segment, items []T) []T {
	kept := allocate[T](s, len(items))
	copy(kept, items)
	return kept
}

// A Memory is a Heap that goroutines share. What it allocates counts at once.
type Memory struct {
	Pool *mem.Pool
	mu   sync.Mutex
	heap *mem.Heap
}

// NewMemory returns a Memory, which must be closed.
func NewMemory(pool *mem.Pool) *Memory { return &Memory{Pool: pool, heap: pool.NewHeap()} }

// Alloc returns n bytes of unspecified content.
func (m *Memory) Alloc(n int) mem.Ref {
	const largeBytes = 256 << 10
	if n >= largeBytes { // Mapping its pages must not hold up others.
		heap := m.Pool.NewHeap()
		defer heap.Flush()
		return heap.Alloc(n)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.heap.Settle()
	return m.heap.Alloc(n)
}

// Free frees allocations.
func (m *Memory) Free(refs ...mem.Ref) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, ref := range refs {
		m.heap.Free(ref)
	}
	m.heap.Settle()
}

// Close gives back what the Memory has cached.
func (m *Memory) Close() { m.heap.Flush() }
