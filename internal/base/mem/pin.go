package mem

// freedWhilePinned is set among a span's pins when its pages wait for the last of them.
const freedWhilePinned = 1 << 30

// A Pin keeps an allocation readable, with no lock, even if it is freed meanwhile. It then counts as Held, but not as Used.
// The allocation's owner must ask Pinned before changing it. The zero Pin holds nothing.
type Pin struct {
	Bytes []byte
	pool  *Pool
	span  spanID
}

// Pin pins the allocation that starts at r, which is larger than 64 KB, for the sake of some bytes in it.
// Readers that share a Heap may call it at once.
func (h *Heap) Pin(r Ref, bytes []byte) Pin {
	r.span().get().pins.Add(1)
	return Pin{bytes[:len(bytes):len(bytes)], h.pool, r.span()}
}

// Pinned reports whether an allocation that can be pinned is.
func (r Ref) Pinned() bool { return r.span().get().pins.Load() != 0 }

// Release ends the Pin. Any goroutine may call it, once.
func (p Pin) Release() {
	if p.pool != nil && p.span.get().pins.Add(-1) == freedWhilePinned {
		p.pool.freeLarge(p.span)
	}
}

func (p *Pool) freeUnlessPinned(id spanID) {
	if pins := id.get().pins.Or(freedWhilePinned); pins == 0 {
		p.freeLarge(id)
	}
}

func (p *Pool) freeLarge(id spanID) {
	poison(id.get().start(), id.get().bytes())
	p.giveSpan(id)
}
