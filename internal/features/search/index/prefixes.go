package index

import (
	"maps"
	"slices"
	"strings"
)

// fewPrefixes are quicker to try in turn than to look up.
const fewPrefixes = 4

// A roster is the indexes at one time. It never changes.
type roster struct {
	// all are in the order of their names.
	all []*Index
	// byPrefix leaves out a prefix that starts with another of its index, so a key finds each index once. It is nil for fewPrefixes.
	byPrefix map[string][]*Index
	lengths  []int // of those prefixes, in order
}

func newRoster(all []*Index) *roster {
	r, prefixes := &roster{all: all}, 0
	for _, x := range all {
		prefixes += len(x.Prefixes)
	}
	if prefixes <= fewPrefixes {
		return r
	}
	r.byPrefix = make(map[string][]*Index, prefixes)
	lengths := map[int]bool{}
	for _, x := range all {
		var kept string
		for i, prefix := range slices.Sorted(slices.Values(x.Prefixes)) {
			if i == 0 || !strings.HasPrefix(prefix, kept) {
				kept, r.byPrefix[prefix], lengths[len(prefix)] = prefix, append(r.byPrefix[prefix], x), true
			}
		}
	}
	r.lengths = slices.Sorted(maps.Keys(lengths))
	return r
}

// covering visits the indexes that have a prefix of a key, at a cost that does not grow with the others.
func (r *roster) covering(key []byte, visit func(*Index)) {
	if r.byPrefix == nil {
		for _, x := range r.all {
			if x.Covers(key) {
				visit(x)
			}
		}
	}
	for _, n := range r.lengths {
		if n > len(key) {
			return
		}
		for _, x := range r.byPrefix[string(key[:n])] {
			visit(x)
		}
	}
}
