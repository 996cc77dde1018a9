package mem

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
)

// A Pool is the memory of one server. It is safe for concurrent use.
type Pool struct {
	id      uint32
	classes [classCount]slabClass

	usedBytes     atomic.Int64 // as settled by the heaps
	retainedBytes atomic.Int64
	_             [LineBytes]byte
	spanBytes     atomic.Int64
	takenBytes    atomic.Int64

	compacting sync.Mutex // held from BeginCompaction to EndCompaction
}

type slabClass struct {
	mu          sync.Mutex
	withRoom    spanList
	draining    spanList
	freeObjects int // in all the class's slabs
	_           [LineBytes - 24]byte
}

var lastPoolID atomic.Uint32

// NewPool returns an empty Pool.
func NewPool() (*Pool, error) {
	if err := openArena(); err != nil {
		return nil, err
	}
	return &Pool{id: lastPoolID.Add(1)}, nil
}

// Close frees everything that was allocated from the Pool.
func (p *Pool) Close() {
	arena.giveAll(p.id)
	ReleaseAll()
}

// Used is the bytes allocated or charged. It is exact when every Heap has settled.
func (p *Pool) Used() int64 { return p.usedBytes.Load() }

// Retain notes that so much of Used has been deleted, and stays only until a snapshot has saved it. A negative number ends that.
func (p *Pool) Retain(bytes int64) { p.retainedBytes.Add(bytes) }

// Retained is what Retain has noted.
func (p *Pool) Retained() int64 { return p.retainedBytes.Load() }

// Live is Used without Retained. Limits on data go by it, as no eviction frees the rest any sooner.
func (p *Pool) Live() int64 { return p.Used() - p.Retained() }

// Charge is Heap.Charge for memory that belongs to no shard.
func (p *Pool) Charge(bytes int) { p.usedBytes.Add(int64(bytes)) }

// Held is the bytes of all pages that the Pool holds, whether allocated or not.
func (p *Pool) Held() int64 { return p.spanBytes.Load() }

// Taken is the bytes of all pages that the Pool has ever taken from the arena.
func (p *Pool) Taken() int64 { return p.takenBytes.Load() }

func (p *Pool) takeSpan(pages uint32, class uint8, zero bool) spanID {
	p.takenBytes.Add(int64(pages) << pageShift)
	p.spanBytes.Add(int64(pages) << pageShift)
	// A short run is cleaned here, or making and freeing such allocations would take ever more fresh pages.
	id, fresh := arena.take(pages, p.id, class, zero && pages > releaseStepPages)
	switch start, bytes := id.get().start(), id.get().bytes(); {
	case zero && !fresh:
		clear(start.Bytes(PageBytes)) // It is nearly always written.
		release(start+PageBytes, bytes-PageBytes)
	case !zero && fresh && (class == largeClass || classes[class].objectBytes >= PageBytes):
		start.Populate(bytes)
	}
	return id
}

// Populate makes the n bytes at r resident, as they are about to be written. That costs less than a fault for each page.
func (r Ref) Populate(n int) {
	const stepBytes = releaseStepPages * PageBytes
	for done := 0; done < n; done += stepBytes {
		populate(r+Ref(done), min(n-done, stepBytes))
	}
}

func (p *Pool) giveSpan(id spanID) {
	p.spanBytes.Add(-int64(id.get().bytes()))
	arena.give(id)
}

// takeObject needs the class's lock.
func (p *Pool) takeObject(class uint8) Ref {
	c, shape := &p.classes[class], &classes[class]
	if c.withRoom.head == 0 {
		id := p.takeSpan(shape.slabPages, class, false)
		id.get().unissued = shape.slabObjects
		c.freeObjects += int(shape.slabObjects)
		c.withRoom.push(id)
	}
	id := c.withRoom.head
	s := id.get()
	r := s.start()
	if s.freeList != 0 {
		r += Ref(s.freeList - 1)
		s.freeList = binary.LittleEndian.Uint32(r.Bytes(4))
	} else {
		r += Ref(uint32(shape.slabObjects-s.unissued) * shape.objectBytes)
		s.unissued--
	}
	c.freeObjects--
	if s.live++; s.live == shape.slabObjects {
		c.withRoom.remove(id)
	}
	return r
}

// giveObject needs the class's lock.
func (p *Pool) giveObject(class uint8, r Ref) {
	c, shape, id := &p.classes[class], &classes[class], r.span()
	s := id.get()
	if s.live == shape.slabObjects {
		c.withRoom.push(id)
	}
	binary.LittleEndian.PutUint32(r.Bytes(4), s.freeList)
	s.freeList = uint32(r-s.start()) + 1
	c.freeObjects++
	if s.live--; s.live > 0 {
		return
	}
	if s.draining.Load() {
		c.draining.remove(id)
	} else {
		c.withRoom.remove(id)
	}
	c.freeObjects -= int(shape.slabObjects)
	p.giveSpan(id)
}
