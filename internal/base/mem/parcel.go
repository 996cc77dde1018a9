package mem

// A Parcel is pages that a large request is read into, so that its value can be kept where it arrives.
// It is pinned until Close, and so the request stays as it is whatever happens to that value.
type Parcel struct {
	pin  Pin
	kept bool
}

// NewParcel returns a Parcel of n bytes, which are more than 64 KB. Until it is kept, it counts as Held but not as Used.
func (p *Pool) NewParcel(n int) *Parcel {
	id := p.takeSpan(uint32(RoundUp(n)>>pageShift), largeClass, false)
	id.get().pins.Add(1)
	return &Parcel{pin: Pin{id.get().start().Bytes(n), p, id}}
}

// Bytes returns the buffer, which must not be written once it has been kept.
func (p *Parcel) Bytes() []byte { return p.pin.Bytes }

// Keep makes a Parcel an allocation of the Heap, if text is nearly all of it and nobody has kept it yet. Otherwise it returns zero. p may be nil.
func (h *Heap) Keep(p *Parcel, text []byte) Ref {
	if p == nil || p.kept {
		return 0
	}
	size := len(p.Bytes())
	if offset := Address(text) - Address(p.Bytes()); offset >= uintptr(size) || len(text) < size-PageBytes {
		return 0
	}
	p.kept = true
	h.Charge(p.pin.span.get().bytes())
	return p.pin.span.get().start()
}

// Close ends the use of the buffer.
func (p *Parcel) Close() {
	if !p.kept {
		p.pin.pool.freeUnlessPinned(p.pin.span)
	}
	p.pin.Release()
}
