package mem

// These are set among a span's pins.
const (
	// freedWhilePinned means that its pages wait for the last of them.
	freedWhilePinned = 1 << 30
	// lent means that the kernel may still read its pages.
	lent = 1 << 29
)

// PinnableBytes is the size beyond which an allocation has pages of its own, and so can be pinned.
const PinnableBytes = maxSlabObject

// signpost is the first address from r on whose page names its span, if that has pages of its own. Any text of LendableBytes has one.
func signpost(r Ref) Ref { return (r + LendableBytes - 1) &^ (LendableBytes - 1) }

// A Pin keeps an allocation readable, with no lock, even if it is freed meanwhile. It then counts as Held, but not as Used.
// The allocation's owner must ask Pinned before changing it. The zero Pin holds nothing.
type Pin struct {
	Bytes []byte
	pool  *Pool
	span  spanID
}

// Pin pins the allocation that starts at r, which has pages of its own, for the sake of some bytes in it.
// Readers that share a Heap may call it at once.
func (h *Heap) Pin(r Ref, bytes []byte) Pin { return h.pool.pin(r.span(), bytes) }

// PrefetchPage starts loading the first of the two records that Pin reads.
func (r Ref) PrefetchPage() { PrefetchPointer(&arena.spanOfPage[r>>pageShift]) }

// PrefetchSpan starts loading the second, which the first names.
func (r Ref) PrefetchSpan() { PrefetchForWrite(&r.span().get().pins) }

// PinAround pins the allocation that holds a text of more than PinnableBytes. It reports false if the text is not in the arena.
func (p *Pool) PinAround(text []byte) (Pin, bool) {
	if !inArena(text) {
		return Pin{}, false
	}
	return p.pin(signpost(RefOf(text)).span(), text), true
}

func inArena(b []byte) bool { return uint64(RefOf(b)) < uint64(len(arena.regions[0])) }

func (p *Pool) pin(id spanID, bytes []byte) Pin {
	s := id.get()
	s.pins.Add(1)
	if s.reads.Load() < readsBeforeLending {
		s.reads.Add(1)
	}
	return Pin{bytes[:len(bytes):len(bytes)], p, id}
}

// Pinned is for whoever is about to write the allocation that starts at r, and must not if it is.
func (r Ref) Pinned() bool {
	s := r.span().get()
	if s.reads.Load() != 0 {
		s.reads.Store(0)
	}
	return s.pins.Load() != 0
}

// Release ends the Pin. Any goroutine may call it, once.
func (p Pin) Release() {
	if p.pool != nil && p.span.get().pins.Add(-1)&^lent == freedWhilePinned {
		p.pool.freeLarge(p.span)
	}
}

func (p *Pool) freeUnlessPinned(id spanID) {
	if pins := id.get().pins.Or(freedWhilePinned); pins&^lent == 0 {
		p.freeLarge(id)
	}
}

func (p *Pool) freeLarge(id spanID) {
	if s := id.get(); s.takeBack() {
		poison(s.start(), s.bytes())
		p.giveSpan(id)
	}
}
