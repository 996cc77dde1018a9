package zset

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// A sortItem stands for an element of a Builder: a code in the high half, and its index in the low.
//
// The code is the first 32 bits in which the elements being sorted can differ,
// from the score and then from the member. Codes are radix sorted, which has no
// branches to mispredict. Runs of one code are then sorted again, by new codes.
type sortItem uint64

const (
	codeBits         = 32
	maxInsertionSort = 16
	// These bound the work on members that are alike for most of their length.
	maxSortRounds  = 8
	maxSharedBytes = 256
)

func (s sortItem) index() int   { return int(uint32(s)) }
func (s sortItem) code() uint32 { return uint32(s >> codeBits) }

// beginSort fills b.order, on another core if there are many elements. Wait for b.sorting before using it.
func (b *Builder) beginSort() {
	const many = 1 << 18
	if b.text = slices.Grow(b.text, 8); b.Len() >= many { // memberWord reads past the end.
		b.sorting.Go(b.sort)
	} else {
		b.sort()
	}
}

func (b *Builder) sort() {
	b.order = resized(b.order, b.Len())
	for i := range b.order {
		b.order[i] = sortItem(i)
	}
	switch {
	case slices.IsSortedFunc(b.order, b.compare):
	case slices.IsSortedFunc(b.order, func(x, y sortItem) int { return b.compare(y, x) }):
		slices.Reverse(b.order)
	default:
		b.spare = resized(b.spare, b.Len())
		b.sortRun(b.order, maxSortRounds)
	}
}

func (b *Builder) compare(x, y sortItem) int {
	switch first, second := b.scores[x.index()], b.scores[y.index()]; {
	case first < second:
		return -1
	case first > second:
		return 1
	}
	return bytes.Compare(b.member(x.index()), b.member(y.index()))
}

func (b *Builder) sortRun(items []sortItem, rounds int) {
	if len(items) <= 2 || rounds == 0 {
		slices.SortFunc(items, b.compare)
		return
	}
	b.encode(items)
	if len(items) <= maxInsertionSort {
		slices.Sort(items)
	} else {
		radixSort(items, b.spare[:len(items)])
	}
	for end := 1; end < len(items); end++ {
		if start := end - 1; items[end].code() == items[start].code() {
			for end < len(items) && items[end].code() == items[start].code() {
				end++
			}
			b.sortRun(items[start:end], rounds-1)
		}
	}
}

// encode gives items new codes.
func (b *Builder) encode(items []sortItem) {
	coder, shared := b.coderFor(items), 0
	if coder.width < codeBits {
		shared = b.sharedBytes(items)
	}
	for i, item := range items {
		code := (coder.number(b.scores[item.index()]) - coder.least) << (64 - coder.span)
		if coder.width < codeBits {
			code |= b.memberWord(item.index(), shared) >> coder.width
		}
		items[i] = sortItem(code)&^math.MaxUint32 | sortItem(item.index())
	}
}

// A scoreCoder numbers some scores in their order, in as few bits as it easily can.
type scoreCoder struct {
	integers bool
	least    uint64
	span     uint // the bits of a number, less the least
	width    uint // the same, without the low bits that are always zero
}

func (c *scoreCoder) number(score float64) uint64 {
	if c.integers {
		return uint64(int64(score)) + 1<<63
	}
	return keyOf(score)
}

func (b *Builder) coderFor(items []sortItem) scoreCoder {
	scores := b.scores
	first := keyOf(scores[items[0].index()])
	least, most, varying, integers := first, first, uint64(0), true
	for _, item := range items {
		score := scores[item.index()]
		key := keyOf(score)
		least, most, varying = min(least, key), max(most, key), varying|(key^first)
		if float64(int64(score)) != score {
			integers = false
		}
	}
	c := scoreCoder{integers: integers && most < keyOf(1<<62)}
	c.least = c.number(scoreOfKey(least))
	c.span = uint(bits.Len64(c.number(scoreOfKey(most)) - c.least))
	if c.width = c.span; !c.integers && varying != 0 {
		c.width -= uint(bits.TrailingZeros64(varying))
	}
	return c
}

// memberWord returns eight bytes of a member, padded with zeros, as a number that sorts as they do.
func (b *Builder) memberWord(i, offset int) uint64 {
	end := b.ends[i+1]
	start := min(b.ends[i]+offset, end)
	return binary.BigEndian.Uint64(b.text[start:start+8]) &^ (math.MaxUint64 >> (8 * uint(end-start)))
}

// sharedBytes is the length of a prefix that the members of all items have, when padded with zeros.
func (b *Builder) sharedBytes(items []sortItem) (shared int) {
	for ; shared < maxSharedBytes; shared += 8 {
		first, varying := b.memberWord(items[0].index(), shared), uint64(0)
		for _, item := range items[1:] {
			varying |= first ^ b.memberWord(item.index(), shared)
		}
		if varying != 0 {
			return shared + bits.LeadingZeros64(varying)/8
		}
	}
	return shared
}

// radixSort sorts items by code, a digit at a time from the lowest. Many items are worth the counters for longer digits.
func radixSort(items, spare []sortItem) {
	const many = 1 << 12
	if len(items) < many {
		var counts [4][1 << 8]uint32
		for _, item := range items {
			counts[0][uint8(item>>32)]++
			counts[1][uint8(item>>40)]++
			counts[2][uint8(item>>48)]++
			counts[3][uint8(item>>56)]++
		}
		// An even number of passes leaves the result in items.
		for pass := range counts {
			distribute(spare, items, counts[pass][:], uint(codeBits+8*pass))
			items, spare = spare, items
		}
		return
	}
	const digitBits, digits = 11, 1 << 11
	var counts [3][digits]uint32
	for i, item := range items {
		counts[0][item>>codeBits%digits]++
		counts[1][item>>(codeBits+digitBits)%digits]++
		counts[2][item>>(codeBits+2*digitBits)]++
		spare[i] = item
	}
	for pass := range counts {
		distribute(items, spare, counts[pass][:], uint(codeBits+digitBits*pass))
		items, spare = spare, items
	}
}

// distribute takes a count for each value of a digit.
func distribute(to, from []sortItem, counts []uint32, shift uint) {
	var total uint32
	for i, count := range counts {
		counts[i], total = total, total+count
	}
	for _, item := range from {
		next := &counts[int(item>>(shift&63))&(len(counts)-1)]
		to[*next] = item
		*next++
	}
}
