package str

import (
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/bitvec"
	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A large string has pages of its own, which take no memory until they are written:
//
//	the start of the request, if it was kept from one | text | room to grow
//
// Replies pin the allocation instead of copying it. A write that finds it pinned leaves it to them, and takes another.
type large struct {
	ref      mem.Ref // the allocation; zero while the string is cold
	text     mem.Ref
	counts   mem.Ref // the tallies, or zero
	length   int
	capacity int
	zeroFrom int // the room is known to be zero from here on; never below length
	frozen   *frozen
	cold     *coldText // nil until it is first swept
	// maybePinned spares writes a look at the allocator's records.
	maybePinned atomic.Bool
}

const (
	blockBytes = 4096
	blockBits  = 8 * blockBytes
	tallyBytes = 2
)

func blocksFor(bytes int) int { return (bytes + blockBytes - 1) / blockBytes }

// newLarge returns n bytes of unspecified content.
func newLarge(heap *mem.Heap, n int) *large {
	heap.Charge(mem.SizeOf[large]())
	capacity := blocksFor(n) * blockBytes
	l := &large{length: n, capacity: capacity, zeroFrom: capacity}
	l.ref = heap.AllocPages(capacity, false)
	l.text = l.ref
	return l
}

// keepLarge returns text where it lies, or nil if the parcel cannot be kept for it.
func keepLarge(heap *mem.Heap, parcel *mem.Parcel, text []byte) *large {
	ref := heap.Keep(parcel, text)
	if ref == 0 {
		return nil
	}
	heap.Charge(mem.SizeOf[large]())
	n := len(text)
	l := &large{ref: ref, text: mem.RefOf(text), length: n, capacity: n, zeroFrom: n}
	l.maybePinned.Store(true)
	return l
}

// newPadded returns a copy of text, padded with zeros to n bytes.
func newPadded(heap *mem.Heap, text []byte, n int) *large {
	heap.Charge(mem.SizeOf[large]())
	l := &large{length: n, zeroFrom: n}
	l.allocateCopy(heap, text, n)
	return l
}

// allocateCopy points l at fresh memory that starts with text. Blocks of zeros stay untouched.
func (l *large) allocateCopy(heap *mem.Heap, text []byte, capacity int) {
	l.capacity = blocksFor(capacity) * blockBytes
	dense := 0
	for dense < len(text) && !isZeroBlock(text, dense) {
		dense = min(dense+blockBytes, len(text))
	}
	sparse := blocksFor(dense)*blockBytes < l.capacity // Else no page would stay untouched, and used ones will do.
	l.ref = heap.AllocPages(l.capacity, sparse)
	l.text = l.ref
	if sparse {
		l.ref.Populate(dense)
	} else {
		clear(l.ref.Bytes(l.capacity)[dense:])
	}
	bulk.Copy(l.ref.Bytes(dense), text[:dense])
	for at := dense; at < len(text); at += blockBytes {
		if !isZeroBlock(text, at) {
			copy(l.ref.Bytes(len(text))[at:], text[at:min(at+blockBytes, len(text))])
		}
	}
}

func isZeroBlock(text []byte, at int) bool {
	block := text[at:min(at+blockBytes, len(text))]
	return bitvec.Index(block, 0, 8*len(block), true) < 0
}

// move gives the string a new allocation, which is not smaller.
func (l *large) move(heap *mem.Heap, capacity int) {
	old, known := l.ref, len(l.tallies())
	l.allocateCopy(heap, l.bytes(), capacity)
	heap.Free(old)
	if l.counts != 0 {
		l.counts = heap.Realloc(l.counts, known*tallyBytes, blocksFor(l.capacity)*tallyBytes)
		clear(l.tallies()[known:])
	}
	l.zeroFrom = l.length
}

func (l *large) pin(heap *mem.Heap) mem.Pin {
	l.maybePinned.Store(true)
	return heap.Pin(l.ref, l.bytes())
}

// PrefetchPin takes one stage of the way from a key to the pin on its large string. It reports whether there is another.
func PrefetchPin(cell *value.Cell, _ [][]byte, hint *value.Hint) (again bool) {
	if cell.Type() != value.String || cell.Form() != value.ObjectForm {
		return false
	}
	switch hint.Stage {
	case 0:
		cell.PrefetchObject()
	case 1:
		l := Of(cell).large()
		mem.PrefetchPointer(l)
		mem.PrefetchForWrite(&l.maybePinned)
	case 2:
		Of(cell).large().ref.PrefetchPage()
	default:
		Of(cell).large().ref.PrefetchSpan()
		return false
	}
	return true
}

// isPinned is for writers.
func (l *large) isPinned() bool { return l.maybePinned.Load() && l.isStillPinned() }

func (l *large) isStillPinned() bool {
	pinned := l.ref.Pinned()
	l.maybePinned.Store(pinned)
	return pinned
}

// growth is String.Growth.
func (l *large) growth(n int) (fresh, old int) {
	switch {
	case l.isCold():
		return max(l.capacityFor(n), l.length), 0
	case n > l.capacity:
		return l.capacityFor(n), l.capacity
	case l.isPinned():
		return l.capacity, l.capacity
	}
	return 0, 0
}

// bytes returns the text, which is a copy if the string is cold.
func (l *large) bytes() []byte { return l.span(0, l.length) }

func (l *large) span(from, to int) []byte {
	if l.isCold() {
		return l.cold.read(from, to)
	}
	return l.text.Bytes(l.length)[from:to]
}

// freeText leaves a string that is not cold without its pages and tallies.
func (l *large) freeText(heap *mem.Heap) {
	heap.Free(l.ref)
	if l.counts != 0 {
		heap.Free(l.counts)
	}
	l.ref, l.text, l.counts, l.capacity = 0, 0, 0, 0
}

// reuse makes the string n bytes of unspecified content, if they nearly fill its memory.
func (l *large) reuse(n int) bool {
	if n > l.capacity || n < l.capacity-l.capacity/8 || l.frozen != nil || l.hasPieces() || l.isPinned() {
		return false
	}
	l.length, l.zeroFrom = n, max(l.zeroFrom, n)
	clear(l.tallies())
	return true
}

// capacityFor is what the string grows to if n bytes do not fit.
func (l *large) capacityFor(n int) int { return max(n, l.capacity+l.capacity/2) }

// extend pads the string with zeros to n bytes. That changes no tally.
func (l *large) extend(heap *mem.Heap, n int) {
	if n > l.capacity {
		l.move(heap, l.capacityFor(n))
	}
	clear(l.text.Bytes(min(n, l.zeroFrom))[l.length:])
	l.length, l.zeroFrom = n, max(l.zeroFrom, n)
}

func (l *large) Flat()            {}
func (l *large) Len() int         { return l.length }
func (l *large) Encoding() string { return "raw" }

func (l *large) Size() int {
	if l.isCold() {
		return mem.SizeOf[large]() + l.cold.size()
	}
	size := mem.SizeOf[large]() + l.ref.Size()
	if l.counts != 0 {
		size += l.counts.Size()
	}
	return size
}

func (l *large) Clone(heap *mem.Heap) value.Object {
	if l.isCold() {
		return l.cloneCold(heap)
	}
	return newPadded(heap, l.bytes(), l.length)
}

// Compact leaves the whole text, which shares its pages with nothing.
func (l *large) Compact(heap *mem.Heap, _ uint64) uint64 {
	if l.counts != 0 {
		l.counts = heap.Relocate(l.counts)
	}
	for i := 0; l.cold != nil && i < len(l.cold.pieces); i++ {
		l.cold.pieces[i] = heap.Relocate(l.cold.pieces[i])
	}
	return 0
}

func (l *large) Free(heap *mem.Heap) {
	if !l.isCold() {
		l.freeText(heap)
	}
	if l.cold != nil {
		l.cold.dropPieces(heap)
		heap.Charge(-mem.SizeOf[coldText]())
	}
	heap.Charge(-mem.SizeOf[large]())
}
