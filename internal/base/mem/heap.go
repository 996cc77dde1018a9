package mem

const (
	cachedBytesPerClass = 512
	maxCachedObject     = 256
	cachedClasses       = 96 // those up to maxCachedObject

	maxUnsettledBytes = 32 << 10
	poisonByte        = 0xDB
)

// A Heap allocates from a Pool. It is not safe for concurrent use.
type Heap struct {
	pool           *Pool
	unsettledBytes int
	// Per class, a list of free objects, linked through their first bytes. The
	// count is in the bits above the Ref.
	cached [cachedClasses]uint64

	// Pause, if set, is called with no lock held after every few kilobytes allocated or freed.
	Pause func()
}

const oneCached = RefMask + 1

// NewHeap returns a Heap that allocates from p.
func (p *Pool) NewHeap() *Heap { return &Heap{pool: p} }

// Pool is where the Heap's memory comes from.
func (h *Heap) Pool() *Pool { return h.pool }

// Borrow is Heap.Alloc for a brief copy, by one who has no Heap. It takes a lock.
// The copy is no data, so Used never counts it: a limit would evict keys for it.
func (p *Pool) Borrow(n int) Ref {
	h := Heap{pool: p, unsettledBytes: -RoundUp(n)}
	return h.allocShared(n)
}

// Return frees what Borrow has returned.
func (p *Pool) Return(r Ref) {
	h := Heap{pool: p, unsettledBytes: r.Size()}
	h.freeShared(r)
}

// Alloc returns n bytes of unspecified content.
func (h *Heap) Alloc(n int) Ref {
	if n > maxCachedObject {
		return h.allocShared(n)
	}
	class := uint8(classOf(n))
	h.Charge(int(classes[class].objectBytes))
	if h.cached[class] == 0 {
		h.refill(class)
	}
	r := h.pop(class)
	Ref(h.cached[class] & RefMask).Prefetch() // The next one may have been idle for long.
	return r
}

// AllocClose is Alloc, next to what other Heaps get from it rather than among this one's own objects.
// So the few small things that are read in every shard share their cache lines and pages.
func (h *Heap) AllocClose(n int) Ref { return h.allocShared(n) }

// AllocZeroed returns n bytes that are zero, through RoundUp(n). The pages of a
// large allocation take no memory until they are written.
func (h *Heap) AllocZeroed(n int) Ref {
	if n <= maxSlabObject {
		r := h.Alloc(n)
		clear(r.Bytes(RoundUp(n)))
		return r
	}
	return h.AllocPages(n, true)
}

// AllocPages returns whole pages for n bytes, however few, so that they can be pinned. With zero, it is like AllocZeroed.
func (h *Heap) AllocPages(n int, zero bool) Ref {
	pages := (n + PageBytes - 1) >> pageShift
	h.Charge(pages << pageShift)
	return h.pool.takeSpan(uint32(pages), largeClass, zero).get().start()
}

// Clone returns a copy of the allocation that starts at r.
func (h *Heap) Clone(r Ref) Ref {
	size := r.Size()
	fresh := h.Alloc(size)
	copy(fresh.Bytes(size), r.Bytes(size))
	return fresh
}

// Realloc returns an allocation of n bytes that starts with the first keep bytes
// of r, and frees r. It returns r itself if that has the right size and may be written; r may be zero.
func (h *Heap) Realloc(r Ref, keep, n int) Ref {
	if r == 0 {
		return h.Alloc(n)
	}
	if r.Size() == RoundUp(n) && (n <= PinnableBytes || !r.Pinned()) {
		return r
	}
	fresh := h.Alloc(n)
	copy(fresh.Bytes(n), r.Bytes(keep))
	h.Free(r)
	return fresh
}

func (h *Heap) allocShared(n int) Ref {
	if n > maxSlabObject {
		return h.AllocPages(n, false)
	}
	h.Charge(RoundUp(n))
	class := uint8(classOf(n))
	c := &h.pool.classes[class]
	c.mu.Lock()
	r := h.pool.takeObject(class)
	c.mu.Unlock()
	return r
}

// Free frees the allocation that starts at r.
func (h *Heap) Free(r Ref) {
	class := r.class()
	if class >= cachedClasses {
		h.freeShared(r)
		return
	}
	h.account(r, int(classes[class].objectBytes))
	h.push(class, r)
	if batch := int(classes[class].batch); int(h.cached[class]/oneCached) > 2*batch {
		h.giveBack(class, batch)
	}
}

func (h *Heap) freeShared(r Ref) {
	class := r.class()
	if class == largeClass {
		h.Charge(-r.Size())
		h.pool.freeUnlessPinned(r.span())
		return
	}
	h.account(r, r.Size())
	c := &h.pool.classes[class]
	c.mu.Lock()
	h.pool.giveObject(class, r)
	c.mu.Unlock()
}

// account notes that the size bytes at r are no longer in use.
func (h *Heap) account(r Ref, size int) {
	h.Charge(-size)
	poison(r, size)
}

func poison(r Ref, size int) {
	if checked {
		freed := r.Bytes(size)
		freed[0] = poisonByte
		for done := 1; done < size; done *= 2 {
			copy(freed[done:], freed[:done])
		}
	}
}

func (h *Heap) push(class uint8, r Ref) {
	list := h.cached[class]
	As[PackedRef](r).Set(Ref(list))
	h.cached[class] = list&^RefMask + oneCached + uint64(r)
}

func (h *Heap) pop(class uint8) Ref {
	list := h.cached[class]
	r := Ref(list & RefMask)
	h.cached[class] = list&^RefMask - oneCached + uint64(As[PackedRef](r).Get())
	return r
}

func (h *Heap) refill(class uint8) {
	c := &h.pool.classes[class]
	c.mu.Lock()
	for range classes[class].batch {
		h.push(class, h.pool.takeObject(class))
	}
	c.mu.Unlock()
}

func (h *Heap) giveBack(class uint8, count int) {
	c := &h.pool.classes[class]
	c.mu.Lock()
	for range count {
		h.pool.giveObject(class, h.pop(class))
	}
	c.mu.Unlock()
}

// Charge counts bytes that a value keeps on the Go heap as used; negative bytes take that back.
func (h *Heap) Charge(bytes int) {
	h.unsettledBytes += bytes
	if uint(h.unsettledBytes+maxUnsettledBytes) > 2*maxUnsettledBytes {
		h.Settle()
	}
}

// Settle brings Pool.Used up to date with this Heap.
func (h *Heap) Settle() {
	if h.unsettledBytes != 0 {
		h.pool.usedBytes.Add(int64(h.unsettledBytes))
		if h.unsettledBytes = 0; h.Pause != nil {
			h.Pause()
		}
	}
}

// Flush settles, and returns the cached objects to the Pool.
func (h *Heap) Flush() {
	h.Settle()
	for class, list := range h.cached {
		if list != 0 {
			h.giveBack(uint8(class), int(list/oneCached))
		}
	}
}
