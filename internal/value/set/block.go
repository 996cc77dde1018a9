package set

import (
	"math/bits"
	"slices"

	"github.com/redstartdb/redstart/internal/mem"
)

const (
	lowBits    = 16
	blockWords = 1 << lowBits / 64
	blockBytes = blockWords * 8

	// Bits are several times quicker to intersect than an array, so a block
	// switches to them when they take twice the memory, not when they break even.
	maxArrayLen = blockBytes / 4
	minBitsLen  = maxArrayLen / 2
)

type words = [blockWords]uint64

// A block holds the ids that differ only in their low 16 bits: as a sorted array
// of those, or as one bit for each. An empty block has no memory.
type block struct {
	key    uint32 // the bits above the low ones
	len    int32
	ref    mem.PackedRef
	isBits bool
}

// A view is the content of a block, stored or computed. Either lows or bits is nil.
type view struct {
	key  uint32
	len  int
	lows []uint16
	bits *words
}

func (b *block) view() view {
	if b.isBits {
		return view{key: b.key, len: int(b.len), bits: mem.As[words](b.ref.Get())}
	}
	return view{key: b.key, len: int(b.len), lows: b.lows()}
}

func (b *block) lows() []uint16 { return mem.Slice[uint16](b.ref.Get(), int(b.len)) }

func (b *block) size() int {
	if b.len == 0 {
		return 0
	}
	return b.ref.Get().Size()
}

func bitOf(w *words, low uint16) int { return int(w[low/64] >> (low % 64) & 1) }

// searchLows returns where low is or belongs. It has no branch to mispredict.
func searchLows(lows []uint16, low uint16) (i int, found bool) {
	for n := len(lows); n > 0; n /= 2 {
		i += (n + 1) / 2 & ((int(lows[i+n/2]) - int(low)) >> 63)
	}
	return i, i < len(lows) && lows[i] == low
}

func (v view) has(low uint16) bool {
	if v.bits != nil {
		return bitOf(v.bits, low) != 0
	}
	_, found := searchLows(v.lows, low)
	return found
}

func (v view) id(low uint16) int64 { return int64(v.key)<<lowBits | int64(low) }

// each yields, in ascending order, the ids whose low bits are at least from.
func (v view) each(from uint16, yield func(int64) bool) bool {
	if v.bits == nil {
		first, _ := searchLows(v.lows, from)
		for _, low := range v.lows[first:] {
			if !yield(v.id(low)) {
				return false
			}
		}
		return true
	}
	for i, mask := int(from/64), ^uint64(0)<<(from%64); i < blockWords; i, mask = i+1, ^uint64(0) {
		for word := v.bits[i] & mask; word != 0; word &= word - 1 {
			if !yield(v.id(uint16(i*64 + bits.TrailingZeros64(word)))) {
				return false
			}
		}
	}
	return true
}

// at returns the id that has rank others before it.
func (v view) at(rank int) int64 {
	if v.bits == nil {
		return v.id(v.lows[rank])
	}
	i := 0
	for ; rank >= bits.OnesCount64(v.bits[i]); i++ {
		rank -= bits.OnesCount64(v.bits[i])
	}
	word := v.bits[i]
	for range rank {
		word &= word - 1
	}
	return v.id(uint16(i*64 + bits.TrailingZeros64(word)))
}

// orInto sets the view's bits in w.
func (v view) orInto(w *words) {
	if v.bits != nil {
		for i, word := range v.bits {
			w[i] |= word
		}
	}
	for _, low := range v.lows {
		w[low/64] |= 1 << (low % 64)
	}
}

// fill gives b the content of v, which is not empty and may be b's own.
func (b *block) fill(heap *mem.Heap, v view, asBits bool) {
	var r mem.Ref
	if asBits {
		r = heap.AllocZeroed(blockBytes)
		v.orInto(mem.As[words](r))
	} else {
		r = heap.Alloc(arrayBytes(v.len))
		lows := append(mem.Slice[uint16](r, v.len)[:0], v.lows...)
		if v.bits != nil {
			v.each(0, func(id int64) bool {
				lows = append(lows, uint16(id))
				return true
			})
		}
	}
	b.free(heap)
	b.ref.Set(r)
	b.len, b.isBits = int32(v.len), asBits
}

func (b *block) free(heap *mem.Heap) {
	if b.len > 0 {
		heap.Free(b.ref.Get())
	}
	*b = block{key: b.key}
}

// arrayBytes is the size of an array of n. A multiple of 8 is aligned.
func arrayBytes(n int) int { return (2*n + 7) &^ 7 }

func (b *block) add(heap *mem.Heap, low uint16) bool {
	if !b.isBits && b.len == maxArrayLen {
		b.fill(heap, b.view(), true)
	}
	if b.isBits {
		w := mem.As[words](b.ref.Get())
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
	if b.size() == 2*n {
		b.ref.Set(heap.Realloc(b.ref.Get(), 2*n, arrayBytes(n+1)))
	}
	b.len++
	lows := b.lows()
	copy(lows[i+1:], lows[i:])
	lows[i] = low
	return true
}

func (b *block) remove(heap *mem.Heap, low uint16) bool {
	v := b.view()
	switch {
	case !v.has(low):
		return false
	case b.len == 1:
		b.free(heap)
		return true
	case b.isBits:
		v.bits[low/64] &^= 1 << (low % 64)
	default:
		i, _ := searchLows(v.lows, low)
		_ = slices.Delete(v.lows, i, i+1)
	}
	if b.len--; b.len < minBitsLen && 2*arrayBytes(int(b.len)) < b.size() {
		b.fill(heap, b.view(), false)
	}
	return true
}

// prefetch starts loading where low probably is.
func (b *block) prefetch(low uint16) {
	if b.isBits {
		(b.ref.Get() + mem.Ref(low/8)).Prefetch()
	} else if b.len > 0 {
		b.ref.Get().PrefetchRange(min(2*int(b.len), 8*mem.LineBytes))
	}
}
