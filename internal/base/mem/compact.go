package mem

// Compaction empties sparse slabs. The allocator does not know who refers to an
// object, so the owner of the data drives it: BeginCompaction picks the slabs,
// the owner passes every Ref it holds to Relocate, and EndCompaction gives up on
// whatever was missed.

// Reclaimable estimates the bytes that a compaction would free.
func (p *Pool) Reclaimable() (bytes int64) {
	for class := classOf(minObjectBytes); class < classCount; class++ {
		c, shape := &p.classes[class], &classes[class]
		c.mu.Lock()
		bytes += int64(c.freeObjects/int(shape.slabObjects)) * int64(shape.slabPages) << pageShift
		c.mu.Unlock()
	}
	return bytes
}

// BeginCompaction stops allocating from the sparsest slabs: as many as the others have room for.
// It waits for a compaction that is under way.
func (p *Pool) BeginCompaction() {
	p.compacting.Lock()
	for class := classOf(minObjectBytes); class < classCount; class++ {
		p.classes[class].drainSparsest(int(classes[class].slabObjects))
	}
}

func (c *slabClass) drainSparsest(slabObjects int) {
	const grades = 32
	c.mu.Lock()
	defer c.mu.Unlock()
	grade := func(id spanID) int { return int(id.get().live) * grades / slabObjects }
	var quota [grades]int
	for id := c.withRoom.head; id != 0; id = id.get().next {
		quota[grade(id)]++
	}
	for i, left := 0, c.freeObjects/slabObjects; i < grades; i++ {
		quota[i] = min(quota[i], left)
		left -= quota[i]
	}
	for id, next := c.withRoom.head, spanID(0); id != 0; id = next {
		if next = id.get().next; quota[grade(id)] > 0 {
			quota[grade(id)]--
			c.withRoom.remove(id)
			c.draining.push(id)
			id.get().draining.Store(true)
		}
	}
}

// EndCompaction allocates again from the slabs that were not emptied.
func (p *Pool) EndCompaction() {
	defer p.compacting.Unlock()
	for class := range p.classes {
		c := &p.classes[class]
		c.mu.Lock()
		for id := c.draining.head; id != 0; id = c.draining.head {
			c.draining.remove(id)
			c.withRoom.push(id)
			id.get().draining.Store(false)
		}
		c.mu.Unlock()
	}
}

// Draining reports whether Relocate would move the allocation that starts at r.
func (r Ref) Draining() bool { return r.span().get().draining.Load() }

// Relocate moves the allocation that starts at r if its slab is being emptied, and returns where it is now.
func (h *Heap) Relocate(r Ref) Ref {
	if !r.Draining() {
		return r
	}
	fresh := h.Clone(r)
	h.freeShared(r)
	return fresh
}
