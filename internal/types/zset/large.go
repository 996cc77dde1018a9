package zset

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// A large set keeps each member once, in a record whose tail is the score. The
// index finds records by member, and the tree by score and by rank.
type large struct {
	index   table.Table
	tree    tree
	records records
}

// newLarge returns a set whose index and tree the caller loads.
func newLarge(heap *mem.Heap) *large {
	heap.Charge(mem.SizeOf[large]())
	l := new(large)
	l.index.Init(dict.HashOf)
	return l
}

func (l *large) Len() int         { return l.index.Len() }
func (l *large) Encoding() string { return "skiplist" }

func (l *large) Size() int {
	return mem.SizeOf[large]() + l.index.Size() + l.tree.nodeBytes + l.records.size()
}

func (l *large) find(hash uint64, member []byte) dict.Record {
	return l.index.Find(hash, func(r dict.Record) bool { return dict.Is(r, member) })
}

func (l *large) update(heap *mem.Heap, member []byte, score float64, mode Mode) (float64, Outcome) {
	hash := dict.Hash(member)
	r := l.find(hash, member)
	if r == 0 {
		if mode&OnlyExisting != 0 {
			return 0, Skipped
		}
		r = l.records.add(heap, member, score)
		l.index.Insert(heap, hash, r)
		l.tree.insert(heap, keyOf(score), member, r)
		return score, Added
	}
	old := scoreOf(r)
	score, outcome := mode.decide(old, score)
	if outcome != Changed {
		return score, outcome
	}
	l.index.WillChange(heap, hash, r)
	l.unlink(heap, member, r, old)
	if size := scoreBytes(score); size == scoreBytes(old) {
		putScore(dict.Tail(r).Bytes(size), score)
		l.tree.insert(heap, keyOf(score), member, r)
		return score, Changed
	}
	fresh := l.records.add(heap, member, score)
	l.index.Replace(hash, r, fresh)
	l.tree.insert(heap, keyOf(score), member, fresh)
	l.records.free(heap, r)
	l.drainBlock(heap, 1)
	return score, Changed
}

// unlink takes a record out of the tree alone.
func (l *large) unlink(heap *mem.Heap, member []byte, r dict.Record, score float64) {
	var p path
	l.tree.seekRecord(&p, keyOf(score), member, r)
	l.tree.remove(heap, &p, 1)
}

func (l *large) remove(heap *mem.Heap, member []byte) bool {
	hash := dict.Hash(member)
	r := l.find(hash, member)
	if r != 0 {
		l.unlink(heap, member, r, scoreOf(r))
		l.index.Remove(heap, hash, r)
		l.records.free(heap, r)
		l.drainBlock(heap, 1)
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
			hashes[i] = dict.HashOf(leaf.records[i].Get())
			l.index.PrefetchBucket(hashes[i])
		}
		for i := from; i < to; i++ {
			l.index.Remove(heap, hashes[i], leaf.records[i].Get())
			l.records.free(heap, leaf.records[i].Get())
		}
		l.tree.remove(heap, &p, to-from)
		left -= to - from
	}
	l.drainBlock(heap, span.Len())
}

func (l *large) walk(span Span, reverse, brief bool, visit Visitor) {
	var p path
	members := dict.Speller{Brief: brief}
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
			if !visit(elementOf(&members, leaf.records[i].Get())) {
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
	b.Expect(l.Len())
	l.walk(Span{0, l.Len()}, false, true, b.appendAll)
	return b.buildLarge(heap)
}

// compactingTree marks the cursors of the second phase of Compact, which are ranks.
const compactingTree = 1 << 63

func (l *large) Compact(heap *mem.Heap, cursor uint64) (next uint64) {
	const leavesAtOnce = 1024
	if cursor < compactingTree {
		next = l.index.Compact(heap, cursor, func(r dict.Record) dict.Record { return l.relocate(heap, r) })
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
	if !l.records.draining(r) {
		return r
	}
	return l.move(heap, r)
}

// move gives a record a new allocation, and tells the tree but not the index.
func (l *large) move(heap *mem.Heap, r dict.Record) dict.Record {
	var p path
	l.tree.seekRecord(&p, keyOf(scoreOf(r)), dict.MemberIn(new(dict.Room), r), r)
	r = l.records.relocate(heap, r)
	leaf, i := p.leaf()
	leaf.records[i].Set(r)
	l.tree.propagate(&p, 0)
	return r
}

// drainBlock empties a sparse block a little further, in proportion to the records just freed.
func (l *large) drainBlock(heap *mem.Heap, freed int) {
	const stepsPerRecord = 32
	for steps := freed * stepsPerRecord; steps > 0 && l.records.blockIsSparse(); steps-- {
		r := l.records.nextInBlock()
		if hash := dict.HashOf(r); l.find(hash, dict.MemberIn(new(dict.Room), r)) == r {
			l.index.Replace(hash, r, l.move(heap, r))
		}
	}
}

func (l *large) Free(heap *mem.Heap) {
	l.records.freeAll(heap, &l.index)
	l.index.Free(heap)
	l.tree.free(heap, l.tree.root)
	heap.Charge(-mem.SizeOf[large]())
}
