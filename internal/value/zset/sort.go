package zset

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// A sortItem stands for an element of a Builder. It carries the first three bytes
// in which members can differ, so that most ties are settled without reading them.
type sortItem struct {
	key uint64
	tie uint64 // those bytes, above the element's index
}

const (
	indexBits        = 40
	maxRadixBits     = 11
	maxInsertionSort = 24
)

func (s sortItem) index() int { return int(s.tie & (1<<indexBits - 1)) }

// sort returns the elements in order.
func (b *Builder) sort() []sortItem {
	b.order = resized(b.order, b.Len())
	for i, e := range b.elements {
		b.order[i] = sortItem{keyOf(e.score), uint64(i)}
	}
	shared := b.sharedPrefix(b.order)
	for i := range b.order {
		b.order[i].tie |= leadingBytes(b.member(i)[shared:]) >> indexBits << indexBits
	}
	switch {
	case slices.IsSortedFunc(b.order, b.compare):
	case slices.IsSortedFunc(b.order, func(x, y sortItem) int { return b.compare(y, x) }):
		slices.Reverse(b.order)
	default:
		b.spare = resized(b.spare, b.Len())
		b.radixSort(b.order, true)
	}
	return b.order
}

// sharedPrefix is the length of the prefix that the members of all items have.
func (b *Builder) sharedPrefix(items []sortItem) int {
	if len(items) == 0 {
		return 0
	}
	prefix := b.member(items[0].index())
	for _, item := range items[1:] {
		member := b.member(item.index())
		if bytes.HasPrefix(member, prefix) {
			continue
		}
		n := 0
		for n < len(member) && member[n] == prefix[n] {
			n++
		}
		prefix = prefix[:n]
	}
	return len(prefix)
}

// leadingBytes returns the first eight bytes of text, padded with zeros, as a number that sorts as they do.
func leadingBytes(text []byte) uint64 {
	if cap(text) < 8 {
		var padded [8]byte
		copy(padded[:], text)
		return binary.BigEndian.Uint64(padded[:])
	}
	return binary.BigEndian.Uint64(text[:8]) &^ (^uint64(0) >> (8 * uint(len(text))))
}

func (b *Builder) compare(x, y sortItem) int {
	switch {
	case x.key < y.key:
		return -1
	case x.key > y.key:
		return 1
	case (x.tie^y.tie)>>indexBits != 0:
		return int(x.tie>>indexBits) - int(y.tie>>indexBits)
	}
	return bytes.Compare(b.member(x.index()), b.member(y.index()))
}

// radixSort distributes items by the highest bits in which their keys differ, and then sorts each part.
func (b *Builder) radixSort(items []sortItem, keysAreScores bool) {
	if len(items) <= maxInsertionSort {
		b.insertionSort(items)
		return
	}
	var varying uint64
	for _, item := range items {
		varying |= item.key ^ items[0].key
	}
	switch {
	case varying != 0:
		b.distribute(items, bits.Len64(varying), keysAreScores)
	case keysAreScores:
		b.sortTied(items)
	default:
		slices.SortFunc(items, b.compare)
	}
}

func (b *Builder) distribute(items []sortItem, varyingBits int, keysAreScores bool) {
	width := min(bits.Len(uint(len(items)))-1, maxRadixBits, varyingBits)
	shift, mask := uint(varyingBits-width)&63, uint64(1)<<width-1
	var counts [1 << maxRadixBits]uint32
	ends := counts[:mask+1]
	for _, item := range items {
		ends[item.key>>shift&mask]++
	}
	var total uint32
	for i, count := range ends {
		ends[i], total = total, total+count
	}
	spare := b.spare[:len(items)]
	for _, item := range items {
		end := &ends[item.key>>shift&mask]
		spare[*end] = item
		*end++
	}
	copy(items, spare)
	// Neighbouring small parts share one insertion sort, as no item leaves its part.
	var unsorted, start uint32
	for _, end := range ends {
		if end-start > maxInsertionSort {
			b.insertionSort(items[unsorted:start])
			b.radixSort(items[start:end], keysAreScores)
			unsorted = end
		}
		start = end
	}
	b.insertionSort(items[unsorted:])
}

// sortTied sorts items of one score, with bytes of their members standing in for the keys.
func (b *Builder) sortTied(items []sortItem) {
	key, shared := items[0].key, b.sharedPrefix(items)
	for i, item := range items {
		items[i].key = leadingBytes(b.member(item.index())[shared:])
	}
	b.radixSort(items, false)
	for i := range items {
		items[i].key = key
	}
}

func (b *Builder) insertionSort(items []sortItem) {
	for i := 1; i < len(items); i++ {
		item, at := items[i], i
		for ; at > 0; at-- {
			other := items[at-1]
			if item.key == other.key && (item.tie^other.tie)>>indexBits == 0 {
				if b.compare(item, other) > 0 {
					break
				}
			} else if _, before := bits.Sub64(item.key, other.key, less(item.tie, other.tie)); before == 0 {
				break
			}
			items[at] = other
		}
		items[at] = item
	}
}
