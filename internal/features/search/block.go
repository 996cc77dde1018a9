package search

import (
	"math"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/keyspace"
)

const (
	// partitions is enough for writers to meet seldom, and few enough for blocks to be well filled.
	partitions = 16
	blockDocs  = 1 << roaring.LowBits
)

// A docID numbers a document within its partition.
type docID uint32

func (id docID) low() uint16 { return uint16(id) }

// A partition has the documents of every 16th shard. Its lock is for writers, and comes after the shard's.
type partition struct {
	sync.Mutex
	heap      *mem.Heap
	blocks    []*block
	firstRoom int // no earlier block has room
	// replaced counts texts that documents gave up since the dictionaries were last swept.
	replaced int
	shards   [keyspace.Shards / partitions]keyTable
	_        [mem.LineBytes]byte
}

// A block is up to blockDocs documents. An empty one has no memory.
type block struct {
	docs   int
	issued int // no document has had a number from here on
	// vacant is one more than a number that is free again, or zero. That one's fingerprint is the next.
	vacant       uint32
	fingerprints column
	fields       []fieldColumn
	// live has the documents that queries see. The others have no codes.
	live roaring.Block
	// hidden counts the others.
	hidden int
	// written is set by writes, and cleared by the upkeep.
	written bool

	deadlines column // has no memory until something may expire
	earliest  int64  // no deadline is before it
}

// A fieldColumn is a field's share of a block.
type fieldColumn struct {
	column
	notation notation // of a NUMERIC field
	postings postings // of a TAG field
}

func (p *partition) blockOf(id docID) *block { return p.blocks[id/blockDocs] }

func (p *partition) fingerprintOf(id docID) fingerprint {
	return fingerprint(p.blockOf(id).fingerprints.At(id.low()))
}

// add returns a new document, which is hidden.
func (p *partition) add(f fingerprint, fields int) docID {
	for p.firstRoom < len(p.blocks) && p.blocks[p.firstRoom].docs == blockDocs {
		p.firstRoom++
	}
	if p.firstRoom == len(p.blocks) {
		p.blocks = append(p.blocks, new(block))
	}
	b := p.blocks[p.firstRoom]
	low := uint16(b.vacant - 1)
	if b.vacant != 0 {
		b.vacant = uint32(b.fingerprints.At(low))
	} else {
		if b.issued == b.fingerprints.len {
			b.grow(p.heap, fields)
		}
		low = uint16(b.issued)
		b.issued++
	}
	b.docs++
	b.hidden++
	b.fingerprints.Put(low, uint64(f))
	return docID(p.firstRoom*blockDocs) | docID(low)
}

// remove forgets a document that is hidden and has no deadline.
func (p *partition) remove(id docID) {
	b := p.blockOf(id)
	b.fingerprints.Put(id.low(), uint64(b.vacant))
	b.vacant = uint32(id.low()) + 1
	b.hidden--
	if b.docs--; b.docs == 0 {
		b.free(p.heap)
	}
	p.firstRoom = min(p.firstRoom, int(id/blockDocs))
}

func blockBytes(fields int) int { return mem.SizeOf[block]() + fields*mem.SizeOf[fieldColumn]() }

func (b *block) grow(heap *mem.Heap, fields int) {
	if b.issued == 0 {
		b.fields, b.fingerprints.ceiling, b.earliest = make([]fieldColumn, fields), math.MaxUint32, keyspace.Never
		heap.Charge(blockBytes(fields))
	}
	n := min((b.issued+b.issued/8)&^63+64, blockDocs)
	b.fingerprints.grow(heap, n)
	for i := range b.fields {
		b.fields[i].grow(heap, n)
	}
	if b.deadlines.len > 0 {
		b.deadlines.grow(heap, n)
	}
}

func (b *block) isLive(low uint16) bool { return b.hidden == 0 || b.live.View().Has(low) }

func (b *block) size() int {
	bytes := blockBytes(len(b.fields)) + b.fingerprints.size() + b.deadlines.size() + b.live.Size()
	for i := range b.fields {
		bytes += b.fields[i].size() + b.fields[i].postings.size()
	}
	return bytes
}

func (b *block) free(heap *mem.Heap) {
	if b.issued == 0 {
		return
	}
	for i := range b.fields {
		b.fields[i].free(heap)
		b.fields[i].postings.free(heap)
	}
	b.fingerprints.free(heap)
	b.deadlines.free(heap)
	b.live.Free(heap)
	heap.Charge(-blockBytes(len(b.fields)))
	*b = block{}
}
