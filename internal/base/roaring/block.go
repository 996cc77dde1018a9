// Package roaring holds the containers of Roaring bitmaps in mapped memory, and
// combines them without allocating. A bitmap is a Block for each 65,536 ids; how
// those are found is up to its owner.
package roaring

import (
	"math/bits"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
)

const (
	// LowBits is how many bits of an id a Block stores.
	LowBits    = 16
	blockWords = 1 << LowBits / 64
	blockBytes = blockWords * 8

	// MaxArrayLen is the most ids in an array. Bits are several times quicker to intersect, so a block
	// switches to them when they take twice the memory, not when they break even.
	MaxArrayLen = blockBytes / 4
	minBitsLen  = MaxArrayLen / 2
)

// Words has a bit for each id of a Block.
type Words = [blockWords]uint64

// A Block holds the ids that differ only in their low 16 bits: as a sorted array
// of those, or as one bit for each. An empty block has no memory.
type Block struct {
	Key    uint32 // the bits above the low ones
	len    int32
	ref    mem.PackedRef
	isBits bool
}

// A View is the content of a block, stored or computed. Either Lows or Bits is nil.
type View struct {
	Key  uint32
	Len  int
	Lows []uint16
	Bits *Words
}

// Len is the number of ids.
func (b *Block) Len() int { return int(b.len) }

// View returns the content, which is valid until b changes.
func (b *Block) View() View {
	if b.isBits {
		return View{Key: b.Key, Len: int(b.len), Bits: mem.As[Words](b.ref.Get())}
	}
	return View{Key: b.Key, Len: int(b.len), Lows: b.lows()}
}

func (b *Block) lows() []uint16 { return mem.Slice[uint16](b.ref.Get(), int(b.len)) }

// Size is the bytes that the ids take.
func (b *Block) Size() int {
	if b.len == 0 {
		return 0
	}
	return b.ref.Get().Size()
}

func bitOf(w *Words, low uint16) int { return int(w[low/64] >> (low % 64) & 1) }

// searchLows returns where low is or belongs. It has no branch to mispredict.
func searchLows(lows []uint16, low uint16) (i int, found bool) {
	for n := len(lows); n > 0; n /= 2 {
		i += (n + 1) / 2 & ((int(lows[i+n/2]) - int(low)) >> 63)
	}
	return i, i < len(lows) && lows[i] == low
}

// Has reports whether the id with these low bits is there.
func (v View) Has(low uint16) bool {
	if v.Bits != nil {
		return bitOf(v.Bits, low) != 0
	}
	_, found := searchLows(v.Lows, low)
	return found
}

func (v View) id(low uint16) int64 { return int64(v.Key)<<LowBits | int64(low) }

// Each yields, in ascending order, the ids whose low bits are at least from.
func (v View) Each(from uint16, yield func(int64) bool) bool {
	if v.Bits == nil {
		first, _ := searchLows(v.Lows, from)
		for _, low := range v.Lows[first:] {
			if !yield(v.id(low)) {
				return false
			}
		}
		return true
	}
	for i, mask := int(from/64), ^uint64(0)<<(from%64); i < blockWords; i, mask = i+1, ^uint64(0) {
		for word := v.Bits[i] & mask; word != 0; word &= word - 1 {
			if !yield(v.id(uint16(i*64 + bits.TrailingZeros64(word)))) {
				return false
			}
		}
	}
	return true
}

// LowsIn returns the low bits of the ids in ascending order, for which it may use room.
func (v View) LowsIn(room []uint16) []uint16 {
	if v.Bits == nil {
		return v.Lows
	}
	room = room[:v.Len]
	for i, n := 0, 0; n < len(room); i++ {
		word, first := v.Bits[i%blockWords], uint16(i*64)
		next := n + bits.OnesCount64(word)
		if n+2 <= len(room) {
			// Most words of a sparse set have two bits at most, and a branch on how many could not be predicted.
			room[n] = first + uint16(bits.TrailingZeros64(word))
			word &= word - 1
			room[n+1] = first + uint16(bits.TrailingZeros64(word))
			word, n = word&(word-1), n+2
		}
		for ; word != 0; word &= word - 1 {
			room[n] = first + uint16(bits.TrailingZeros64(word))
			n++
		}
		n = next
	}
	return room
}

// At returns the id that has rank others before it.
func (v View) At(rank int) int64 {
	if v.Bits == nil {
		return v.id(v.Lows[rank])
	}
	i := 0
	for ; rank >= bits.OnesCount64(v.Bits[i]); i++ {
		rank -= bits.OnesCount64(v.Bits[i])
	}
	word := v.Bits[i]
	for range rank {
		word &= word - 1
	}
	return v.id(uint16(i*64 + bits.TrailingZeros64(word)))
}

// OrInto sets the view's bits in w.
func (v View) OrInto(w *Words) {
	if v.Bits != nil {
		for i, word := range v.Bits {
			w[i] |= word
		}
	}
	for _, low := range v.Lows {
		w[low/64] |= 1 << (low % 64)
	}
}

// Fill gives b the content of v, which is not empty, and may have any number of Lows.
func (b *Block) Fill(heap *mem.Heap, v View) { b.fill(heap, v, v.Len > MaxArrayLen) }

// fill is Fill in a chosen shape. The content may be b's own.
func (b *Block) fill(heap *mem.Heap, v View, asBits bool) {
	var r mem.Ref
	if asBits {
		r = heap.AllocZeroed(blockBytes)
		v.OrInto(mem.As[Words](r))
	} else {
		r = heap.Alloc(arrayBytes(v.Len))
		lows := mem.Slice[uint16](r, v.Len)
		copy(lows, v.LowsIn(lows))
	}
	b.Free(heap)
	b.ref.Set(r)
	b.len, b.isBits = int32(v.Len), asBits
}

// Relocate moves the ids if their slab is being emptied.
func (b *Block) Relocate(heap *mem.Heap) {
	if b.len > 0 {
		b.ref.Set(heap.Relocate(b.ref.Get()))
	}
}

// Free empties b.
func (b *Block) Free(heap *mem.Heap) {
	if b.len > 0 {
		heap.Free(b.ref.Get())
	}
	*b = Block{Key: b.Key}
}

// arrayBytes is the size of an array of n. A multiple of 8 is aligned.
func arrayBytes(n int) int { return (2*n + 7) &^ 7 }

// Add adds an id, and reports whether it is new.
func (b *Block) Add(heap *mem.Heap, low uint16) bool {
	if !b.isBits && b.len == MaxArrayLen {
		b.fill(heap, b.View(), true)
	}
	if b.isBits {
		w := mem.As[Words](b.ref.Get())
		added := 1 - bitOf(w, low)
		w[low/64] |= 1 << (low % 64)
		b.len += int32(added)
		return added != 0
	}
	i, found := searchLows(b.lows(), low)
	if found {
		return false
	}
	n := int(b.len)
	if b.Size() == 2*n {
		b.ref.Set(heap.Realloc(b.ref.Get(), 2*n, arrayBytes(n+1)))
	}
	b.len++
	lows := b.lows()
	copy(lows[i+1:], lows[i:])
	lows[i] = low
	return true
}

// Remove removes an id, and reports whether it was there.
func (b *Block) Remove(heap *mem.Heap, low uint16) bool {
	v := b.View()
	switch {
	case !v.Has(low):
		return false
	case b.len == 1:
		b.Free(heap)
		return true
	case b.isBits:
		v.Bits[low/64] &^= 1 << (low % 64)
	default:
		i, _ := searchLows(v.Lows, low)
		_ = slices.Delete(v.Lows, i, i+1)
	}
	if b.len--; b.len < minBitsLen && 2*arrayBytes(int(b.len)) < b.Size() {
		b.fill(heap, b.View(), false)
	}
	return true
}

// Prefetch starts loading where low probably is.
func (b *Block) Prefetch(low uint16) {
	if b.isBits {
		(b.ref.Get() + mem.Ref(low/8)).Prefetch()
	} else if b.len > 0 {
		b.ref.Get().PrefetchRange(min(2*int(b.len), 8*mem.LineBytes))
	}
}
