package keyspace

import "math/bits"

// A ShardSet is a set of shards.
type ShardSet [Shards / 64]uint64

// Add adds a shard.
func (s *ShardSet) Add(id ShardID) { s[id/64] |= 1 << (id % 64) }

// AddAll adds the shards of another set.
func (s *ShardSet) AddAll(other *ShardSet) {
	for i, word := range other {
		s[i] |= word
	}
}

// Has reports whether a shard is in the set.
func (s *ShardSet) Has(id ShardID) bool { return s[id/64]&(1<<(id%64)) != 0 }

// HasAll reports whether every shard of another set is in this one.
func (s *ShardSet) HasAll(other *ShardSet) bool {
	var lacking uint64
	for i, word := range other {
		lacking |= word &^ s[i]
	}
	return lacking == 0
}

// Len is the number of shards in the set.
func (s *ShardSet) Len() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// All yields the shards in ascending order.
func (s *ShardSet) All(yield func(ShardID) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(ShardID(i*64 + bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}
