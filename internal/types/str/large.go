package str

import (
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/bitvec"
	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A large string is one allocation, whose pages take no memory until they are written:
//
//	the start of the request, if it was kept from one | text | room to grow | a tally for each block of the capacity
//
// A tally is one more than the number of set bits in a block, or zero if that is not known.
// Counting a block records its tally and SETBIT keeps it right; other writes only forget
// it. So strings that are not bitmaps pay nothing, and no block is counted twice unchanged.
//
// Replies pin the allocation instead of copying it. A write that finds it pinned leaves it to them, and takes another.
type large struct {
	ref          mem.Ref // the allocation; zero while the string is cold
	text, counts mem.Ref
	length       int
	capacity     int
	zeroFrom     int // the room is known to be zero from here on; never below length
	frozen       *frozen
	cold         *coldText // nil until it is first swept
	// maybePinned spares writes a look at the allocator's records.
	maybePinned atomic.Bool
}

type tally uint16

const (
	blockBytes = 4096
	blockBits  = 8 * blockBytes
	tallyBytes = 2
)

func blocksFor(bytes int) int { return (bytes + blockBytes - 1) / blockBytes }

func allocationFor(capacity int) int { return capacity + capacity/blockBytes*tallyBytes }

// newLarge returns n bytes of unspecified content.
func newLarge(heap *mem.Heap, n int) *large {
	heap.Charge(mem.SizeOf[large]())
	capacity := blocksFor(n) * blockBytes
	l := &large{length: n, capacity: capacity, zeroFrom: capacity}
	l.occupy(heap.Alloc(allocationFor(capacity)))
	clear(l.tallies())
	return l
}

// occupy lays the string out in an allocationFor its capacity.
func (l *large) occupy(ref mem.Ref) { l.ref, l.text, l.counts = ref, ref, ref+mem.Ref(l.capacity) }

// keepLarge returns text where it lies, or nil if the parcel cannot be kept for it.
func keepLarge(heap *mem.Heap, parcel *mem.Parcel, text []byte) *large {
	ref := heap.Keep(parcel, text)
	if ref == 0 {
		return nil
	}
	heap.Charge(mem.SizeOf[large]())
	n := len(text)
	l := &large{ref: ref, text: mem.RefOf(text), length: n, capacity: n, zeroFrom: n}
	l.counts = ref + mem.Ref(ref.Size()-blocksFor(n)*tallyBytes)
	l.maybePinned.Store(true)
	clear(l.tallies())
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
	if size := allocationFor(l.capacity); blocksFor(dense)*blockBytes == l.capacity {
		l.occupy(heap.Alloc(size)) // No page would stay untouched, so used ones will do.
		clear(l.ref.Bytes(size)[dense:])
	} else {
		l.occupy(heap.AllocZeroed(size))
		l.ref.Populate(dense)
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
	old, tallies := l.ref, l.tallies()
	l.allocateCopy(heap, l.bytes(), capacity)
	copy(l.tallies(), tallies)
	heap.Free(old)
	l.zeroFrom = l.length
}

func (l *large) pin(heap *mem.Heap) mem.Pin {
	l.maybePinned.Store(true)
	return heap.Pin(l.ref, l.bytes())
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

func (l *large) tallies() []tally { return mem.Slice[tally](l.counts, blocksFor(l.capacity)) }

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

func (l *large) forgetCounts(from, to int) { clear(l.tallies()[from/blockBytes : blocksFor(to)]) }

func (l *large) bitFlipped(at int, set bool) {
	switch t := &l.tallies()[at/blockBytes]; {
	case *t == 0:
	case set:
		*t++
	default:
		*t--
	}
}

func (l *large) countBits(from, to int) int {
	if l.isCold() {
		return bitvec.CountRange(l.span(from/8, (to+7)/8), from%8, to-from+from%8)
	}
	text := l.bytes()
	if to-from < blockBits/2 {
		return bitvec.CountRange(text, from, to)
	}
	// Each end goes to the nearest edge of a block, and the bits on the way are added or taken off.
	first, end := (from+blockBits/2)/blockBits, (to+blockBits/2)/blockBits
	if to == 8*len(text) {
		end = blocksFor(len(text))
	}
	between := func(a, b int) int {
		a, b = min(a, 8*len(text)), min(b, 8*len(text))
		return bitvec.CountRange(text, a, b) - bitvec.CountRange(text, b, a)
	}
	return between(from, first*blockBits) + l.countBlocks(first, end) + between(end*blockBits, to)
}

func (l *large) countBlocks(first, end int) int {
	tallies := l.tallies()[first:end]
	sum, known := sumTallies(tallies)
	if known {
		return sum - len(tallies)
	}
	text := l.bytes()
	for i, t := range tallies {
		if t == 0 {
			at := (first + i) * blockBytes
			tallies[i] = tally(bitvec.Count(text[at:min(at+blockBytes, len(text))]) + 1)
			sum += int(tallies[i])
		}
	}
	return sum - len(tallies)
}

// sumTallies adds four at a time, and reports whether none is zero.
func sumTallies(tallies []tally) (sum int, known bool) {
	const (
		ones, highs = 0x0001_0001_0001_0001, 0x8000_8000_8000_8000
		evenLanes   = 0x0000_ffff_0000_ffff
		mostWords   = 1 << 14 // that the halves of a word can sum
	)
	var zeros uint64
	for len(tallies) >= 4 {
		var halves uint64
		n := min(len(tallies)&^3, 4*mostWords)
		for i := 0; i < n; i += 4 {
			four := (*[4]tally)(tallies[i:])
			word := uint64(four[0]) | uint64(four[1])<<16 | uint64(four[2])<<32 | uint64(four[3])<<48
			halves += word&evenLanes + word>>16&evenLanes
			zeros |= (word - ones) &^ word
		}
		sum, tallies = sum+int(uint32(halves))+int(halves>>32), tallies[n:]
	}
	for _, t := range tallies {
		sum, zeros = sum+int(t), zeros|(uint64(t)-1)&^uint64(t)
	}
	return sum, zeros&highs == 0
}

func (l *large) Flat()            {}
func (l *large) Len() int         { return l.length }
func (l *large) Encoding() string { return "raw" }

func (l *large) Size() int {
	if l.isCold() {
		return mem.SizeOf[large]() + l.cold.size()
	}
	return mem.SizeOf[large]() + l.ref.Size()
}

func (l *large) Clone(heap *mem.Heap) value.Object {
	if l.isCold() {
		return l.cloneCold(heap)
	}
	return newPadded(heap, l.bytes(), l.length)
}

// Compact has only pieces to move: the whole text shares its pages with nothing.
func (l *large) Compact(heap *mem.Heap, _ uint64) uint64 {
	for i := 0; l.cold != nil && i < len(l.cold.pieces); i++ {
		l.cold.pieces[i] = heap.Relocate(l.cold.pieces[i])
	}
	return 0
}

func (l *large) Free(heap *mem.Heap) {
	if !l.isCold() {
		heap.Free(l.ref)
	}
	if l.cold != nil {
		l.cold.dropPieces(heap)
		heap.Charge(-mem.SizeOf[coldText]())
	}
	heap.Charge(-mem.SizeOf[large]())
}
