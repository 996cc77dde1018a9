package list

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/cold"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

const minChunkBytes = 1<<10 - ownersBytes

// A deque is a long list. Between operations, none of its chunks is empty.
type deque struct {
	chunks     []chunk // a window on room
	room       []chunk
	first      int // where the window starts
	len        int
	chunkBytes int
	parts      cold.Parts
}

func newDeque(heap *mem.Heap) *deque {
	heap.Charge(mem.SizeOf[deque]())
	return new(deque)
}

func (d *deque) Len() int         { return d.len }
func (d *deque) Encoding() string { return "quicklist" }
func (d *deque) Size() int        { return d.goBytes() + d.chunkBytes }
func (d *deque) goBytes() int     { return mem.SizeOf[deque]() + len(d.room)*mem.SizeOf[chunk]() }

// newChunk returns an empty chunk, which the caller must place.
func (d *deque) newChunk(heap *mem.Heap, capacity int) chunk {
	c := allocChunk(heap, capacity)
	d.chunkBytes += c.size()
	return c
}

// chunkOf returns a chunk that holds a copy of the items of parts, which the caller must place.
func (d *deque) chunkOf(heap *mem.Heap, parts ...part) chunk {
	count, bytes := 0, 0
	for i := range parts {
		count, bytes = count+parts[i].count, bytes+parts[i].bytes()
	}
	if count == 0 {
		return chunk{}
	}
	c := d.newChunk(heap, bytes)
	run := c.buffer()[:0]
	for i := range parts {
		run = parts[i].appendTo(run)
	}
	c.ring = ringOf(count, bytes)
	d.len += count
	return c
}

// replace frees a chunk and puts another, which may be the zero chunk, in its place.
func (d *deque) replace(heap *mem.Heap, c *chunk, with chunk) {
	if c.cold {
		d.parts.Remove(c.block())
	}
	if c.ref != 0 {
		c.release(heap)
		d.chunkBytes -= c.size()
	}
	d.len -= c.count
	*c = with
}

// splice replaces the places from i up to j with n zero chunks, by moving the shorter side.
func (d *deque) splice(heap *mem.Heap, i, j, n int) {
	before, after := d.chunks[:i], d.chunks[j:]
	total, first := i+n+len(after), d.first
	if len(before) < len(after) {
		first += j - i - n
	}
	if first < 0 || first+total > len(d.room) || 4*total+4 < len(d.room) {
		heap.Charge(-d.goBytes())
		d.room = make([]chunk, total+total/2+2)
		heap.Charge(d.goBytes())
		first = (len(d.room) - total) / 2
		copy(d.room[first:], before)
		copy(d.room[first+i+n:], after)
	} else if first != d.first {
		copy(d.room[first:], before)
	} else if j != i+n {
		copy(d.room[first+i+n:], after)
	}
	d.first, d.chunks = first, d.room[first:first+total]
	clear(d.chunks[i : i+n])
}

// outermost is the index of the chunk at an end.
func (d *deque) outermost(end End) int {
	if end == Left {
		return 0
	}
	return len(d.chunks) - 1
}

func (d *deque) push(heap *mem.Heap, end End, it *item) {
	if len(d.chunks) == 0 {
		d.extend(heap, end, it.size)
	}
	c := d.warmChunk(heap, d.outermost(end))
	at, ok := c.reserve(end, it.size, c.capacity)
	if !ok {
		if c.bytes() < c.capacity-c.capacity/8 {
			d.replace(heap, c, d.chunkOf(heap, c.part()))
		}
		c = d.extend(heap, end, it.size)
		at, _ = c.reserve(end, it.size, c.capacity)
	}
	c.own(heap)
	it.waits = d.len > 0
	it.encode(c.buffer()[at:][:it.size])
	d.len++
}

// extend adds an empty chunk at an end, for items of about n bytes. It is small
// beside the list, so that the unused room at the ends is too.
func (d *deque) extend(heap *mem.Heap, end End, n int) *chunk {
	i := 0
	if end == Right {
		i = len(d.chunks)
	}
	d.splice(heap, i, i, 1)
	target := min(max(d.chunkBytes/16, minChunkBytes), maxPartBytes)
	d.chunks[i] = d.newChunk(heap, max(target-target%n, n))
	return &d.chunks[i]
}

// drop removes n items at an end. It reads no chunk but the last that it touches.
func (d *deque) drop(heap *mem.Heap, end End, n int) {
	for n > 0 {
		i := d.outermost(end)
		c := &d.chunks[i]
		if n < c.count {
			p := d.warmChunk(heap, i).part()
			p.drop(end, n)
			c.ring = p.ring
			d.len -= n
			return
		}
		n -= c.count
		d.replace(heap, c, chunk{})
		d.splice(heap, i, i+1, 0)
	}
}

// locate returns the chunk of the item that is n away from an end, and how far it is from that end of the chunk.
func (d *deque) locate(from End, n int) (i, within int) {
	if 2*n > d.len {
		i, within = d.locate(from.opposite(), d.len-1-n)
		return i, d.chunks[i].count - 1 - within
	}
	for i = d.outermost(from); n >= d.chunks[i].count; i += from.step() {
		n -= d.chunks[i].count
	}
	return i, n
}

// insert places the items of a run in new chunks at i. The chunks are about
// equally long, so that each has room to grow before it is split again.
func (d *deque) insert(heap *mem.Heap, i int, run []byte) {
	target := len(run)
	if target > maxPartBytes {
		target = maxPartBytes / 2
	}
	for ; len(run) > 0; i++ {
		count, bytes := 1, firstSize(run)
		for ; bytes < min(target, len(run)) && bytes+firstSize(run[bytes:]) <= maxPartBytes; count++ {
			bytes += firstSize(run[bytes:])
		}
		d.splice(heap, i, i, 1)
		d.chunks[i] = d.chunkOf(heap, part{ringOf(count, bytes), run})
		run = run[bytes:]
	}
}

// putAlone gives an item a chunk of its own, before the one at i or in its place. It copies no other large item.
func (d *deque) putAlone(heap *mem.Heap, i int, it *item, before bool) {
	if before {
		d.splice(heap, i, i, 1)
	}
	c := d.newChunk(heap, it.size)
	c.ring = ringOf(1, it.size)
	it.encode(c.buffer()[:it.size])
	d.replace(heap, &d.chunks[i], c)
	d.len++
	d.tidy(heap, i, i+1)
}

// tidy removes the empty chunks from i up to j, and joins small neighbours there and next to it.
func (d *deque) tidy(heap *mem.Heap, i, j int) {
	i, j = max(i-1, 0), min(j+1, len(d.chunks))
	kept := i
	for k := i; k < j; k++ {
		switch c := &d.chunks[k]; {
		case c.count == 0:
		case kept > i && d.chunks[kept-1].bytes()+c.bytes() <= maxPartBytes/2:
			previous := &d.chunks[kept-1]
			d.replace(heap, previous, d.chunkOf(heap, previous.part(), c.part()))
			d.replace(heap, c, chunk{})
		default:
			d.chunks[kept] = *c
			kept++
		}
	}
	d.splice(heap, kept, j, 0)
}

// shareChunks returns copies of the chunks, which the caller must release.
func (d *deque) shareChunks() []chunk {
	for i := range d.chunks {
		d.chunks[i].share()
	}
	return slices.Clone(d.chunks)
}

// Clone joins neighbours that fit in one chunk, as allocating the small ones of a list that grew would take longer than copying.
func (d *deque) Clone(heap *mem.Heap) value.Object {
	chunks := make([]chunk, 0, d.joinedLen())
	clone := &deque{len: d.len, parts: d.parts}
	for rest := d.chunks; len(rest) > 0; {
		n, count, bytes := joinable(rest)
		if n == 1 {
			chunks = append(chunks, rest[0].clone(heap))
		} else {
			c := allocChunk(heap, bytes)
			c.ring = ringOf(count, bytes)
			for i, run := 0, c.buffer()[:0]; i < n; i++ {
				p := part{rest[i].ring, rest[i].buffer()}
				run = p.appendTo(run)
			}
			chunks = append(chunks, c)
		}
		clone.chunkBytes, rest = clone.chunkBytes+chunks[len(chunks)-1].size(), rest[n:]
	}
	clone.chunks, clone.room = chunks, chunks
	heap.Charge(clone.goBytes())
	return clone
}

// joinable returns how many of the first chunks can be one, and what they hold.
func joinable(chunks []chunk) (n, count, bytes int) {
	for ; n < len(chunks); n++ {
		c := &chunks[n]
		if n > 0 && (c.cold || chunks[0].cold || bytes+c.bytes() > maxPartBytes) {
			break
		}
		count, bytes = count+c.count, bytes+c.bytes()
	}
	return n, count, bytes
}

func (d *deque) joinedLen() (length int) {
	for rest := d.chunks; len(rest) > 0; length++ {
		n, _, _ := joinable(rest)
		rest = rest[n:]
	}
	return length
}

func (d *deque) Compact(heap *mem.Heap, cursor uint64) (next uint64) {
	const step = 256
	for next = cursor; next < uint64(len(d.chunks)); next++ {
		if next == cursor+step {
			return next
		}
		if c := &d.chunks[next]; c.isSoleOwner() {
			c.ref = heap.Relocate(c.ref)
		}
	}
	return 0
}

func (d *deque) Free(heap *mem.Heap) {
	for i := range d.chunks {
		d.chunks[i].release(heap)
	}
	heap.Charge(-d.goBytes())
}
