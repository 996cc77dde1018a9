// Package radix sorts by integer keys in linear time.
package radix

import "slices"

// An Item is a key, and anything that goes with it.
type Item struct{ Key, Value uint64 }

// Sort orders items by their keys, and keeps the order of equal ones. It uses spare, which it returns for the next time.
// It calls pause after every few thousand items that it moves.
func Sort(items, spare []Item, pause func()) []Item {
	const few = 48
	if len(items) <= few {
		insertionSort(items)
		return spare
	}
	if cap(spare) < len(items) {
		spare = make([]Item, len(items))
	}
	var differing uint64
	for _, item := range items {
		differing |= item.Key ^ items[0].Key
	}
	from, to := items, spare[:len(items)]
	for shift := uint(0); differing>>shift != 0; shift += 8 {
		if byte(differing>>shift) != 0 {
			distribute(to, from, shift, pause)
			from, to = to, from
		}
	}
	if &from[0] != &items[0] {
		copy(items, from)
	}
	return spare
}

func distribute(to, from []Item, shift uint, pause func()) {
	const pauseItems = 1 << 13
	var next [256]int
	for _, item := range from {
		next[byte(item.Key>>(shift&63))]++
	}
	start := 0
	for digit, n := range next {
		next[digit], start = start, start+n
	}
	for items := range slices.Chunk(from, pauseItems) {
		for _, item := range items {
			at := &next[byte(item.Key>>(shift&63))]
			to[*at] = item
			*at++
		}
		pause()
	}
}

func insertionSort(items []Item) {
	for i, item := range items {
		for ; i > 0 && items[i-1].Key > item.Key; i-- {
			items[i] = items[i-1]
		}
		items[i] = item
	}
}
