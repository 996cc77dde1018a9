// Package topk finds the first few of many items without sorting them all.
package topk

import (
	"slices"
	"sort"
)

// A Top finds the first Limit of some items in a stable sort, in memory for twice as many.
type Top[T any] struct {
	Limit   int
	Compare func(a, b T) int

	items  []T
	sorted int // the length of the last result
}

// Cutoff returns an item that later ones must come before to matter, if one is known.
func (t *Top[T]) Cutoff() *T {
	if t.sorted == t.Limit && t.Limit > 0 {
		return &t.items[t.sorted-1]
	}
	return nil
}

// maxInserted is the greatest Limit for which moving items aside costs less than sorting them now and then.
const maxInserted = 64

// Add offers an item.
func (t *Top[T]) Add(item T) {
	if t.Limit <= maxInserted {
		t.insert(item)
	} else if t.items = append(t.items, item); len(t.items)/2 >= t.Limit {
		t.Result()
	}
}

func (t *Top[T]) insert(item T) {
	if t.items == nil {
		t.items = make([]T, 0, t.Limit)
	}
	at := sort.Search(len(t.items), func(i int) bool { return t.Compare(item, t.items[i]) < 0 })
	if at == t.Limit {
		return
	}
	t.sorted = min(t.sorted+1, t.Limit)
	t.items = t.items[:t.sorted]
	copy(t.items[at+1:], t.items[at:])
	t.items[at] = item
}

// Result returns the first items in order.
func (t *Top[T]) Result() []T {
	if t.sorted < len(t.items) {
		slices.SortStableFunc(t.items, t.Compare)
	}
	t.sorted = min(len(t.items), t.Limit)
	t.items = t.items[:t.sorted]
	return t.items
}

// First moves the first count items to the front, in the order of a stable sort, and returns them. It overwrites the others.
func First[T any](items []T, count int, compare func(a, b T) int) []T {
	top := Top[T]{Limit: count, Compare: compare, items: items[:0]}
	for _, item := range items {
		if cutoff := top.Cutoff(); cutoff == nil || compare(item, *cutoff) < 0 {
			top.Add(item)
		}
	}
	return top.Result()
}
