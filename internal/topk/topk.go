// Package topk finds the first few of many items without sorting them all.
package topk

import "slices"

// First returns the first count items in order, as a stable sort would, and overwrites the others.
// The count is at least one, unless there are no items, and at most their number.
func First[T any](items []T, count int, compare func(a, b T) int) []T {
	best, trimmed := items[:0], false
	for _, item := range items {
		if trimmed && compare(item, best[count-1]) >= 0 {
			continue
		}
		if best = append(best, item); len(best) == 2*count {
			slices.SortStableFunc(best, compare)
			best, trimmed = best[:count], true
		}
	}
	slices.SortStableFunc(best, compare)
	return best[:count]
}
