package stream

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
)

// A chunk is one allocation with at least one entry:
//
//	header | the first entry's names | gap | entries | room
//
// Trimming widens the gap, so it moves nothing. Deleting closes up the entries
// and leaves no tombstone. Only the last chunk of a stream keeps room to grow.
// A cold chunk has the rest, from its marks on, in a Block (see cold.go).
// Its key in the index is the ID of the first entry that it ever had.
type chunk struct {
	ref mem.Ref
	key ID
}

type header struct {
	before     ID     // what the first entry's step starts from
	newest     ID     // the last ID added, even if since deleted
	names      uint32 // where they end
	start, end uint32 // of the entries
	pairs      uint32
	weight     uint32
	live       uint16
	added      uint16 // with coldBit
	marks      [4]mark
}

// A mark is a boundary from which a seek can start, with its ID relative to the
// chunk's key. One whose offset is not beyond header.start is unused.
type mark struct {
	offset, seq uint16
	ms          uint32
}

const (
	headerBytes    = 88
	entriesPerMark = 20
)

func chunkOf(it *item[mem.Ref]) chunk { return chunk{it.value, it.key} }

func (c chunk) header() *header { return mem.As[header](c.ref) }

// used is the chunk's size without its gap and room.
func (h *header) used() int { return int(h.names + h.end - h.start) }

func (c chunk) start() boundary {
	return boundary{c.ref + mem.Ref(c.header().start), c.header().before}
}
func (c chunk) end() mem.Ref { return c.ref + mem.Ref(c.header().end) }

// allocChunk keeps headers aligned.
func allocChunk(heap *mem.Heap, bytes int) mem.Ref { return heap.Alloc((bytes + 7) &^ 7) }

// newChunk returns a chunk without entries, for the names among fields.
func newChunk(heap *mem.Heap, id ID, fields [][]byte, bytes int) mem.Ref {
	ref := allocChunk(heap, bytes)
	b, weight := ref.Bytes(bytes)[:headerBytes], emptyWeight+intWeight(int64(len(fields)/2))
	for i := 0; i < len(fields); i += 2 {
		b = appendText(b, fields[i])
		weight += nameWeight(fields[i])
	}
	end := uint32(len(b))
	*mem.As[header](ref) = header{before: id, names: end, start: end, end: end, pairs: uint32(len(fields) / 2), weight: uint32(weight)}
	return ref
}

// repack moves a chunk to an allocation without a gap and with at least so much room.
func repack(heap *mem.Heap, old mem.Ref, room int) mem.Ref {
	h := mem.As[header](old)
	size := h.used() + room
	ref := allocChunk(heap, size)
	copy(ref.Bytes(size), old.Bytes(int(h.names)))
	copy(ref.Bytes(size)[h.names:], old.Bytes(int(h.end))[h.start:])
	heap.Free(old)
	h = mem.As[header](ref)
	h.shiftMarks(0, h.start, h.start-h.names)
	h.start, h.end = h.names, uint32(h.used())
	return ref
}

// shiftMarks drops the marks after offset from and up to offset to, and moves the later ones back.
func (h *header) shiftMarks(from, to, by uint32) {
	for i := range h.marks {
		if m := &h.marks[i]; uint32(m.offset) > to {
			m.offset -= uint16(by)
		} else if uint32(m.offset) > from {
			m.offset = 0
		}
	}
}

func (c chunk) hasNames(fields [][]byte) bool {
	if int(c.header().pairs) != len(fields)/2 {
		return false
	}
	var name []byte
	for i, at := 0, c.ref+headerBytes; i < len(fields); i += 2 {
		if name, at = textAt(at); string(name) != string(fields[i]) {
			return false
		}
	}
	return true
}

// add appends an entry after the one with ID last. The chunk must have so much room, and the entry fit in it.
func (c chunk) add(last, id ID, fields [][]byte, shared bool, room int) {
	h, pairs := c.header(), len(fields)/2
	// The size of the head is a guess from the room. The rest is moved if that was wrong.
	headBytes := uvarintBytes(uint64(max(room-maxPrefix-pairs*maxItemTag, 0)+pairs) << headShift)
	b, head := appendStep(c.end().Bytes(room)[:headBytes], last, id)
	bodyStart, items := len(b), 3+pairs
	weight := 2 + intWeight(int64(id.Ms-c.key.Ms)) + intWeight(int64(id.Seq-c.key.Seq))
	if !shared {
		b, head, items = binary.AppendUvarint(b, uint64(pairs)), head|ownNames, items+1+pairs
		weight += intWeight(int64(pairs))
	}
	for i := 0; i+1 < len(fields); i += 2 {
		if !shared {
			b, weight = appendText(b, fields[i]), weight+nameWeight(fields[i])
		}
		if n, ok := number.ParseInt(fields[i+1]); ok {
			b, weight = appendInt(b, n), weight+intWeight(n)
		} else {
			b, weight = appendText(b, fields[i+1]), weight+textWeight(len(fields[i+1]))
		}
	}
	head |= uint64(len(b)-bodyStart) << headShift
	if n := uvarintBytes(head); n != headBytes {
		rest := b[headBytes:]
		b = b[:n+len(rest)]
		copy(b[n:], rest)
	}
	binary.PutUvarint(b, head)
	h.end += uint32(len(b))
	h.weight += uint32(weight + intWeight(int64(items)))
	h.newest = id
	h.live++
	if h.added++; h.added%entriesPerMark == 0 {
		c.markEnd(int(h.added/entriesPerMark) - 1)
	}
}

func uvarintBytes(n uint64) int { return (bits.Len64(n|1) + 6) / 7 }

// markEnd sets the i-th mark, if there is one and the numbers fit in it.
func (c chunk) markEnd(i int) {
	h := c.header()
	ms, seq := h.newest.Ms-c.key.Ms, h.newest.Seq
	if ms == 0 {
		seq -= c.key.Seq
	}
	if i < len(h.marks) && ms <= math.MaxUint32 && seq|uint64(h.end) <= math.MaxUint16 {
		h.marks[i] = mark{uint16(h.end), uint16(seq), uint32(ms)}
	}
}

// near returns the last known boundary before which all entries are less than id.
func (c chunk) near(id ID) boundary {
	h := c.header()
	for i := len(h.marks) - 1; i >= 0; i-- {
		m := h.marks[i]
		before := ID{c.key.Ms + uint64(m.ms), uint64(m.seq)}
		if m.ms == 0 {
			before.Seq += c.key.Seq
		}
		if uint32(m.offset) > h.start && before.Less(id) {
			return boundary{c.ref + mem.Ref(m.offset), before}
		}
	}
	return c.start()
}

// seek returns the boundary before the first entry that is not less than id, or the end.
func (c chunk) seek(id ID) boundary {
	p := c.near(id)
	for end := c.end(); p.at < end; {
		after, _ := p.next()
		if !after.before.Less(id) {
			break
		}
		p = after
	}
	return p
}

// entry returns the entry that ends at a boundary.
func (c chunk) entry(after boundary, head uint64) Entry {
	if head&ownNames == 0 {
		return Entry{after.before, int(c.header().pairs), c.ref + headerBytes, after.body(head)}
	}
	pairs, values := uvarintAt(after.body(head))
	return Entry{after.before, int(pairs), 0, values}
}

// cut removes the entry at a boundary.
func (c chunk) cut(p boundary) {
	h := c.header()
	h.live--
	after, _ := p.next()
	from, to := uint32(p.at-c.ref), uint32(after.at-c.ref)
	if from == h.start {
		h.start, h.before = to, after.before
		return
	}
	b, kept, rest := c.ref.Bytes(int(h.end)), from, to
	if to < h.end {
		// The next entry takes over this one's step. The sum is always shorter than the two and this entry's body.
		var room [2 * binary.MaxVarintLen64]byte
		following, head := after.next()
		step, kind := appendStep(room[:0], p.before, following.before)
		kept += uint32(binary.PutUvarint(b[kept:], head&^stepMask|kind))
		kept += uint32(copy(b[kept:], step))
		rest = uint32(following.body(head) - c.ref)
	}
	h.end = kept + uint32(copy(b[kept:], b[rest:]))
	h.shiftMarks(from, to, rest-kept)
}

// descend yields the entries from high down to low, and reports whether earlier chunks are wanted too.
// Entries decode forwards only, so it goes back a stretch at a time.
func (c chunk) descend(low, high ID, yield func(Entry) bool) bool {
	var stretch [32]boundary // a ring of the last boundaries passed
	for end := c.end(); ; {
		p, n := c.near(high), 0
		fromStart := p.at == c.start().at
		earlier := p.before
		for ; p.at < end; n++ {
			after, _ := p.next()
			if high.Less(after.before) {
				break
			}
			stretch[n%len(stretch)], p = p, after
		}
		for i := n - 1; i >= max(0, n-len(stretch)); i-- {
			p = stretch[i%len(stretch)]
			e := c.entry(p.next())
			if earlier = p.before; e.ID.Less(low) || !yield(e) {
				return false
			}
		}
		if fromStart && n <= len(stretch) {
			return true
		}
		high = earlier
	}
}

// ascend yields the entries from a boundary up to high, and reports whether later chunks are wanted too.
func (c chunk) ascend(p boundary, high ID, yield func(Entry) bool) bool {
	for end := c.end(); p.at < end; {
		var head uint64
		if p, head = p.next(); high.Less(p.before) || !yield(c.entry(p, head)) {
			return false
		}
	}
	return true
}
