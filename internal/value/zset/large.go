package zset

import (
	"github.com/redstartdb/redstart/internal/mem"
	"github.com/redstartdb/redstart/internal/value"
	"github.com/redstartdb/redstart/internal/value/dict"
)

// recordPrefetchBytes covers the record of a typical member.
const recordPrefetchBytes = 24

// A large set keeps each member once, in a record whose tail is the score. The
// dictionary finds records by member, and the tree by score and by rank.
type large struct {
	dict dict.Dict
	tree tree
}

// newLarge returns a set with room for n members, whose tree the caller loads.
func newLarge(heap *mem.Heap, n int) *large {
	heap.Charge(mem.SizeOf[large]())
	l := new(large)
	l.dict.Init(heap, n)
	return l
}

// elementOf returns the member and score in a record.
func elementOf(r dict.Record) ([]byte, float64) {
	return dict.Member(r), scoreOf(r)
}

func scoreOf(r dict.Record) float64 { return readScore(dict.Tail(r).Bytes(floatBytes)) }

func (l *large) Len() int         { return l.dict.Len() }
func (l *large) Size() int        { return mem.SizeOf[large]() + l.dict.Size() + l.tree.nodeBytes }
func (l *large) Encoding() string { return "skiplist" }

func (l *large) find(member []byte) dict.Record { return l.dict.Find(dict.Hash(member), member) }

// addRecord adds a new member to the dictionary alone.
func (l *large) addRecord(heap *mem.Heap, hash uint64, member []byte, score float64) dict.Record {
	size := scoreBytes(score)
	r := l.dict.Add(heap, hash, member, size)
	putScore(dict.Tail(r).Bytes(size), score)
	return r
}

func (l *large) update(heap *mem.Heap, member []byte, score float64, mode Mode) (float64, Outcome) {
	hash := dict.Hash(member)
	r := l.dict.Find(hash, member)
	if r == 0 {
		if mode&OnlyExisting != 0 {
			return 0, Skipped
		}
		l.tree.insert(heap, keyOf(score), l.addRecord(heap, hash, member, score))
		return score, Added
	}
	old := scoreOf(r)
	score, outcome := mode.decide(old, score)
	if outcome == Changed {
		l.unlink(heap, r, old)
		size := scoreBytes(score)
		if size != scoreBytes(old) {
			r = l.dict.ResizeTail(heap, hash, r, 0, size)
		}
		putScore(dict.Tail(r).Bytes(size), score)
		l.tree.insert(heap, keyOf(score), r)
	}
	return score, outcome
}

// unlink takes a record out of the tree alone.
func (l *large) unlink(heap *mem.Heap, r dict.Record, score float64) {
	var p path
	l.tree.seekRecord(&p, keyOf(score), r)
	l.tree.remove(heap, &p, 1)
}

func (l *large) remove(heap *mem.Heap, member []byte) bool {
	hash := dict.Hash(member)
	r := l.dict.Find(hash, member)
	if r != 0 {
		l.unlink(heap, r, scoreOf(r))
		l.dict.Remove(heap, hash, r)
	}
	return r != 0
}

func (l *large) removeSpan(heap *mem.Heap, span Span) {
	var p path
	var hashes [fanout]uint64
	for left := span.Len(); left > 0; {
		l.tree.seekRank(&p, span.From)
		leaf, from := p.leaf()
		to := min(from+left, leaf.len())
		leaf.prefetchRecords(from, to)
		for i := from; i < to; i++ {
			hashes[i] = dict.Hash(leaf.member(i))
			l.dict.Prefetch(hashes[i])
		}
		for i := from; i < to; i++ {
			l.dict.Remove(heap, hashes[i], leaf.records[i].Get())
		}
		l.tree.remove(heap, &p, to-from)
		left -= to - from
	}
}

func (l *large) walk(span Span, reverse bool, visit Visitor) {
	var p path
	start, step := span.From, 1
	if reverse {
		start, step = span.To-1, -1
	}
	l.tree.seekRank(&p, start)
	for left := span.Len(); ; p.stepLeaf(step) {
		leaf, i := p.leaf()
		from, to := i, min(i+left, leaf.len())
		if reverse {
			from, to = max(i+1-left, 0), i+1
		}
		leaf.prefetchRecords(from, to)
		for ; i >= from && i < to; i += step {
			if !visit(elementOf(leaf.records[i].Get())) {
				return
			}
		}
		if left -= to - from; left == 0 {
			return
		}
	}
}

func (l *large) Clone(heap *mem.Heap) value.Object {
	b := NewBuilder()
	defer b.Release()
	l.walk(Span{0, l.Len()}, false, b.appendAll)
	return b.buildLarge(heap)
}

// compactingTree marks the cursors of the second phase of Compact, which are ranks.
const compactingTree = 1 << 63

func (l *large) Compact(heap *mem.Heap, cursor uint64) (next uint64) {
	const leavesAtOnce = 1024
	if cursor < compactingTree {
		next = l.dict.Compact(heap, cursor, func(r dict.Record) dict.Record { return l.relocate(heap, r) })
		if next == 0 {
			return compactingTree
		}
		return next
	}
	var p path
	rank := int(cursor - compactingTree)
	for range leavesAtOnce {
		if rank >= l.Len() {
			return 0
		}
		l.tree.seekRank(&p, rank)
		l.tree.relocate(heap, &p)
		leaf, i := p.leaf()
		rank += leaf.len() - i
	}
	return compactingTree + uint64(rank)
}

// relocate is Heap.Relocate for a record, which the tree refers to as well.
func (l *large) relocate(heap *mem.Heap, r dict.Record) dict.Record {
	if !r.Draining() {
		return r
	}
	var p path
	l.tree.seekRecord(&p, keyOf(scoreOf(r)), r)
	r = heap.Relocate(r)
	leaf, i := p.leaf()
	leaf.records[i].Set(r)
	l.tree.propagate(&p, 0)
	return r
}

func (l *large) Free(heap *mem.Heap) {
	l.dict.Free(heap)
	l.tree.free(heap, l.tree.root)
	heap.Charge(-mem.SizeOf[large]())
}
