package zset

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// These methods are stages of prefetching: index, record, leaf, and the records
// that a leaf refers to. The cell may hold any type. Each reports whether the set is large.

// PrefetchMembers starts the lookups of every step-th of the first few members.
// The first goes on to its record through hint.Probe.
func (s Set) PrefetchMembers(hint *value.Hint, members [][]byte, step int) bool {
	l := s.large()
	if l == nil {
		mem.PrefetchBytes(s.cell.Packed())
		return false
	}
	hint.ProbeMembers(&l.index, members, step)
	return true
}

// PrefetchLeafOf starts loading the leaf of the record that PrefetchMembers led
// to, and returns its score, or zero for none. Like the record, that is a guess.
func (s Set) PrefetchLeafOf(hint *value.Hint) (score float64) {
	const longestRead = 1 + 255 + floatBytes
	r := hint.Record
	if r == 0 || !(r + longestRead).Peekable() {
		return 0
	}
	score = readScore(dict.LikelyTail(r).Bytes(floatBytes))
	s.PrefetchLeaf(hint, score)
	return score
}

// PrefetchLeaf starts loading the leaf where a score belongs, and notes both in hint.
func (s Set) PrefetchLeaf(hint *value.Hint, score float64) bool {
	l := s.large()
	if l == nil {
		mem.PrefetchBytes(s.cell.Packed())
		return false
	}
	var p path
	key := keyOf(score)
	l.tree.descendByKey(&p, key)
	p[0].ref.PrefetchRange(nodeBytes(0))
	hint.Record, hint.Word = p[0].ref, key
	return true
}

// PrefetchTies follows PrefetchLeaf, and starts loading a few records that have the same score.
func PrefetchTies(hint *value.Hint) {
	const most = 4
	if leaf := hintedLeaf(hint); leaf != nil {
		for i, left := leaf.below(hint.Word), most; left > 0 && i < fanout && leaf.keys[i] == hint.Word; i, left = i+1, left-1 {
			leaf.records[i].Get().Prefetch()
		}
	}
}

// PrefetchElements follows PrefetchLeaf, and starts loading a few records from the score on, or in reverse back from it.
func PrefetchElements(hint *value.Hint, reverse bool) {
	const count = 10
	leaf := hintedLeaf(hint)
	if leaf == nil {
		return
	}
	from := leaf.below(hint.Word)
	if reverse {
		from = max(from+1-count, 0)
	}
	leaf.prefetchRecords(from, min(from+count, leaf.len(), fanout))
}

// hintedLeaf returns the leaf in hint, which by now may hold anything.
func hintedLeaf(hint *value.Hint) *node {
	if !(hint.Record + mem.Ref(nodeBytes(0))).Peekable() {
		return nil
	}
	return nodeAt(hint.Record)
}
