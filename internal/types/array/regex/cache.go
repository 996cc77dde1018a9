package regex

import (
	"hash/maphash"
	"sync"
)

// A cache keeps small expressions with their states, as compiling one costs more than searching a short array.
// One command uses it at a time.
type cache [64]*Regex

// The most instructions, and steps in the table, of an expression that is kept. They hold a cache to about a megabyte.
const (
	maxCachedInstructions = 64
	maxCachedSteps        = 512
)

var (
	caches = sync.Pool{New: func() any { return new(cache) }}
	seed   = maphash.MakeSeed()
)

// recall takes an expression out of the cache, or returns nil.
func (b *Budget) recall(pattern []byte, anyCase bool) (r *Regex) {
	if b.cache == nil {
		b.cache = caches.Get().(*cache)
	}
	slot := &b.cache[maphash.Bytes(seed, pattern)%uint64(len(b.cache))]
	if *slot != nil && (*slot).pattern == string(pattern) && (*slot).anyCase == anyCase {
		r, *slot = *slot, nil
	}
	return r
}

// Close ends the use of the Budget's expressions.
func (b *Budget) Close() {
	if b.cache == nil {
		return
	}
	for _, r := range b.regexes {
		if len(r.program.Inst) <= maxCachedInstructions && len(r.table) <= maxCachedSteps {
			r.budget = nil
			b.cache[maphash.String(seed, r.pattern)%uint64(len(b.cache))] = r
		}
	}
	caches.Put(b.cache)
}
