// Package stream is the stream type: a log of entries ordered by ID, with its
// consumer groups and its memory of idempotent additions.
//
// Entries lie in chunks (chunk.go, entry.go) under a B+ tree (tree.go). The same
// tree holds the pending entries of groups (pending.go), so nothing that grows
// with the number of entries is on the Go heap.
//
// To copy a stream out, read its exported fields, All, Groups and Producers. To
// build one, use Create, Append, AddGroup, Group.AddConsumer, Group.Assign and
// Remember, then set the exported fields.
package stream

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A Stream is always a value.Object. Callbacks must not change it unless a method says so, nor keep an Entry.
type Stream struct {
	// LastID is at least the greatest ID ever added.
	LastID ID
	// EntriesAdded counts all entries ever added.
	EntriesAdded uint64

	length      int
	chunkBytes  int     // the sum of header.used
	tail        chunk   // the last chunk, as in the index
	tailBytes   int     // the size of its allocation
	top         ID      // of the last entry
	lastWritten mem.Ref // only a hint, for prefetching
	chunks      tree[mem.Ref]
	frozen      *frozen
	cold        *coldChunks // nil until it is first swept

	// MaxDeletedID is the greatest ID given to Delete.
	MaxDeletedID ID
	groups       []*Group // by name; they are few, and often walked
	idempotence  *idempotence
}

// Of returns the stream in a cell, or nil if it holds none.
func Of(c *value.Cell) *Stream {
	s, _ := c.Object().(*Stream)
	return s
}

// Create gives a key an empty stream.
func Create(c *value.Cell) *Stream {
	s := new(Stream)
	c.Heap().Charge(mem.SizeOf[Stream]())
	c.PutObject(value.Stream, s)
	return s
}

// Len is the number of entries.
func (s *Stream) Len() int { return s.length }

// Index returns the number of chunks, and an estimate of the nodes in the tree over them.
func (s *Stream) Index() (chunks, nodes int) {
	return s.chunks.len, 1 + (s.chunks.len+maxNodeItems-2)/(maxNodeItems-1)
}

// FirstID is the ID of the first entry, or zero if there is none.
func (s *Stream) FirstID() ID {
	if s.length == 0 {
		return ID{}
	}
	c, copied := s.read(chunkOf(s.chunks.first()))
	after, _ := c.start().next()
	s.drop(copied)
	return after.before
}

// TopID is the ID of the last entry, or zero if there is none.
func (s *Stream) TopID() ID { return s.top }

// MaxEntryBytes limits the names and values of one entry together.
const MaxEntryBytes = 1 << 30

// Append adds an entry, with an ID beyond TopID and at least one pair of name and value.
func (s *Stream) Append(heap *mem.Heap, id ID, fields [][]byte, limits Limits) {
	nameBytes, valueBytes := 0, 0
	for i := 0; i+1 < len(fields); i += 2 {
		nameBytes += len(fields[i])
		valueBytes += len(fields[i+1])
	}
	if s.cold != nil && s.length > 0 && s.tail.isCold() {
		s.warmChunk(heap, s.chunks.floor(MaxID))
	}
	tagBytes := len(fields) / 2 * maxItemTag
	room, shared, last := maxPrefix+valueBytes+tagBytes, true, s.top
	if s.length == 0 || limits.full(s.tail.header(), nameBytes+valueBytes) {
		s.addChunk(heap, id, fields, headerBytes+nameBytes+tagBytes+room)
		last = id
	} else if shared = s.tail.hasNames(fields); !shared {
		room += maxItemTag + nameBytes + tagBytes
	}
	if h := s.tail.header(); int(h.end)+room > s.tailBytes {
		s.repack(heap, s.chunks.floor(MaxID), room+h.used()/2)
	}
	s.willChange(heap, s.tail.key)
	h := s.tail.header()
	s.chunkBytes -= int(h.end)
	s.tail.add(last, id, fields, shared, room)
	s.chunkBytes += int(h.end)
	s.length++
	s.EntriesAdded++
	s.top, s.LastID, s.lastWritten = id, id, s.tail.end()
}

// addChunk closes the last chunk and starts another, which it expects to be about as large.
func (s *Stream) addChunk(heap *mem.Heap, id ID, fields [][]byte, bytes int) {
	if s.length > 0 {
		if h := s.tail.header(); h.added > 1 {
			bytes = max(bytes, min(s.tailBytes, h.used()+bytes))
		}
		s.fit(heap, s.chunks.floor(MaxID))
	}
	s.setTail(chunk{newChunk(heap, id, fields, bytes), id})
	s.chunks.insert(heap, id, s.tail.ref)
	s.chunkBytes += s.tail.header().used()
}

func (s *Stream) setTail(c chunk) { s.tail, s.tailBytes = c, c.ref.Size() }

func (s *Stream) repack(heap *mem.Heap, it *item[mem.Ref], room int) {
	s.willChange(heap, it.key)
	if it.value = repack(heap, it.value, room); it.key == s.tail.key {
		s.setTail(chunkOf(it))
	}
}

// fit gives a chunk the smallest allocation that holds it.
func (s *Stream) fit(heap *mem.Heap, it *item[mem.Ref]) {
	if mem.RoundUp(chunkOf(it).header().used()+7) < it.value.Size() {
		s.repack(heap, it, 0)
	}
}

// findTail brings tail and top up to date with the index.
func (s *Stream) findTail() {
	if s.chunks.len == 0 {
		s.tail, s.tailBytes, s.top = chunk{}, 0, ID{}
		return
	}
	s.setTail(chunkOf(s.chunks.floor(MaxID)))
	c, copied := s.readable(s.tail)
	p := c.near(MaxID)
	for p.at < c.end() {
		p, _ = p.next()
	}
	s.drop(copied)
	s.top = p.before
}

// All yields every entry in order.
func (s *Stream) All(yield func(Entry) bool) { s.Ascend(ID{}, MaxID, yield) }

// Ascend yields the entries from low to high, both included. Yield may change groups.
func (s *Stream) Ascend(low, high ID, yield func(Entry) bool) {
	if s.length == 0 || s.top.Less(low) {
		return
	}
	first, copied := s.read(s.chunkFrom(low))
	more := first.ascend(first.seek(low), high, yield)
	s.drop(copied)
	if !more || first.key == s.tail.key {
		return
	}
	following, _ := first.key.Next()
	s.chunks.ascend(following, func(it *item[mem.Ref]) bool {
		c, copied := s.read(chunkOf(it))
		more := c.ascend(c.start(), high, yield)
		s.drop(copied)
		return more
	})
}

// chunkFrom returns the chunk of a stream with entries in which a search for id starts.
func (s *Stream) chunkFrom(id ID) chunk {
	if !id.Less(s.tail.key) {
		return s.tail
	}
	if it := s.chunks.floor(id); it != nil {
		return chunkOf(it)
	}
	return chunkOf(s.chunks.first())
}

// Descend yields the entries from high down to low, both included.
func (s *Stream) Descend(low, high ID, yield func(Entry) bool) {
	for it := s.chunks.floor(high); it != nil; {
		c, copied := s.read(chunkOf(it))
		more := c.descend(low, high, yield)
		s.drop(copied)
		earlier, ok := it.key.Prev()
		if !more || !ok {
			return
		}
		it = s.chunks.floor(earlier)
	}
}

// Get returns the entry with an ID, if there is one. It is valid until the next call.
func (s *Stream) Get(id ID) (Entry, bool) {
	if s.length == 0 {
		return Entry{}, false
	}
	c := s.chunkFrom(id)
	if c.isCold() {
		c = s.readAndKeep(c)
	}
	p := c.seek(id)
	if p.at == c.end() {
		return Entry{}, false
	}
	e := c.entry(p.next())
	return e, e.ID == id
}

// Has reports whether there is an entry with an ID.
func (s *Stream) Has(id ID) bool {
	_, found := s.Get(id)
	return found
}
