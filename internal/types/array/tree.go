package array

import (
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A tree is an array of any size: leaves under a directory.
//
// A full leaf is split at the roundest index within it, and a new element joins the neighbour with
// which its index shares the longer prefix. So whatever the order of writes, a dense stretch ends
// up in full leaves that start at multiples of their length, where the directory looks first.
type tree struct {
	directory
	count  int
	cursor uint64
	frozen *frozen
	mark   bool
}

func newTree(heap *mem.Heap, cursor uint64) *tree {
	t := &tree{cursor: cursor}
	t.charge(heap, mem.SizeOf[tree]())
	return t
}

func (t *tree) Len() int         { return t.count }
func (t *tree) Size() int        { return t.bytes }
func (t *tree) Encoding() string { return Encoding }

// adopt accounts for a leaf that is about to enter the directory.
func (t *tree) adopt(n node) node {
	t.bytes += int(n.capacity)
	n.mark = t.mark
	return n
}

// release frees a leaf, but not its long elements.
func (t *tree) release(heap *mem.Heap, n *node) {
	t.bytes -= int(n.capacity)
	heap.Free(n.ref.Get())
}

func (t *tree) replace(heap *mem.Heap, pos position, fresh node) {
	t.release(heap, t.at(pos))
	*t.at(pos) = t.adopt(fresh)
	t.noteFirst(pos)
}

func (t *tree) resize(heap *mem.Heap, n *node, size int) {
	capacity := mem.RoundUp(size)
	n.ref.Set(heap.Realloc(n.ref.Get(), int(n.size), capacity))
	t.bytes += capacity - int(n.capacity)
	n.capacity = uint16(capacity)
}

// open returns a leaf that is about to change.
func (t *tree) open(pos position) leaf {
	n := t.at(pos)
	if n.mark != t.mark {
		t.frozen.read(n)
	}
	return n.leaf()
}

// set stores an element, which was made from a text of some length, and reports whether its index was empty.
func (t *tree) set(heap *mem.Heap, index uint64, e Element, textLen int) (isNew bool) {
	s := splice{added: leafOf(index, e)}
	if e.isLong() {
		t.bytes += mem.RoundUp(textLen)
	}
	if t.count == 0 {
		t.addLeaf(heap, position{}, &s.added)
		return true
	}
	for {
		pos := t.find(index)
		l := t.open(pos)
		i, found := l.search(index)
		if found && l.overwrite(i, e) {
			return false
		}
		if next, ok := t.next(pos); ok && i == l.len() && t.at(next).first^index < l.last()^index {
			pos, l, i = next, t.open(next), 0
		}
		s.from, s.to = i, i
		if found {
			s.to++
		}
		if admits(l.len()+1-(s.to-s.from), textLen) {
			t.splice(heap, pos, &l, &s)
			return !found
		}
		low, high := min(l.first, index), max(l.last(), index)
		middle, _ := l.search(high &^ (1<<(bits.Len64(low^high)-1) - 1))
		if middle > 0 && middle < l.len() {
			t.split(heap, pos, &l, middle)
			continue
		}
		t.resize(heap, t.at(pos), int(l.size))
		if middle > 0 {
			pos.node++
		}
		t.addLeaf(heap, pos, &s.added)
		return true
	}
}

func (t *tree) addLeaf(heap *mem.Heap, pos position, l *leaf) {
	t.insert(heap, pos, t.adopt(join(heap, l.whole())))
	t.count += l.len()
}

func (t *tree) split(heap *mem.Heap, pos position, l *leaf, middle int) {
	left, right := join(heap, run{l, 0, middle}), join(heap, run{l, middle, l.len()})
	t.replace(heap, pos, left)
	t.insert(heap, position{pos.page, pos.node + 1}, t.adopt(right))
}

// splice changes an opened leaf, which must not become empty.
func (t *tree) splice(heap *mem.Heap, pos position, l *leaf, s *splice) {
	t.forget(heap, l, s.from, s.to)
	t.count += s.added.len()
	if !s.plan(l) {
		t.replace(heap, pos, join(heap, s.runs(l)...))
		return
	}
	n, size := t.at(pos), int(s.result.size)
	if size > int(n.capacity) {
		if s.from == l.len() && pos == t.end() { // More is likely to be appended.
			size = min(size+size/4, max(size, size*maxLeafCount/s.result.len()))
		}
		t.resize(heap, n, size)
	}
	s.apply(&l.layout, n.ref.Get().Bytes(int(n.capacity)))
	n.layout = s.result
	t.noteFirst(pos)
	if size < int(l.size) && size < int(n.capacity)*3/4 {
		t.resize(heap, n, size)
	}
}

// forget accounts for elements that are about to be removed, and frees the long ones.
func (t *tree) forget(heap *mem.Heap, l *leaf, from, to int) {
	t.count -= to - from
	l.replaceLongs(from, to, func(ref mem.Ref) mem.Ref {
		t.bytes -= ref.Size()
		heap.Free(ref)
		return 0
	})
}

// delete removes the elements from index low to high.
func (t *tree) delete(heap *mem.Heap, low, high uint64) {
	if t.count == 0 {
		return
	}
	var firstEmptied position
	emptied, shrunk := 0, false
	for pos, ok := t.find(low), true; ok && t.at(pos).first <= high; pos, ok = t.next(pos) {
		l := t.open(pos)
		switch from, to := l.between(low, high); to - from {
		case 0:
		case l.len():
			t.forget(heap, &l, from, to)
			t.release(heap, t.at(pos))
			if emptied == 0 {
				firstEmptied = pos
			}
			emptied++
		default:
			t.splice(heap, pos, &l, &splice{from: from, to: to})
			shrunk = shrunk || isSmall(t.at(pos).len(), 0)
		}
	}
	if emptied > 0 {
		t.remove(heap, firstEmptied, emptied)
	}
	if t.count > 0 && (shrunk || emptied > 0) {
		t.mergeAround(heap, t.find(low))
	}
}

func (t *tree) mergeAround(heap *mem.Heap, pos position) {
	t.mergeWithNext(heap, pos)
	if previous, ok := t.previous(pos); ok {
		t.mergeWithNext(heap, previous)
	}
}

func (t *tree) mergeWithNext(heap *mem.Heap, pos position) {
	next, ok := t.next(pos)
	if !ok {
		return
	}
	a, b := t.at(pos), t.at(next)
	if a.hasLong || b.hasLong || !isSmall(a.len()+b.len(), int(a.size)+int(b.size)) {
		return
	}
	left, right := t.open(pos), t.open(next)
	t.replace(heap, pos, join(heap, left.whole(), right.whole()))
	t.release(heap, b)
	t.remove(heap, next, 1)
}

// isSmall reports whether a leaf would be far from being split.
func isSmall(count, size int) bool { return count <= maxLeafCount/2 && size <= maxInlineBytes/2 }

// nodes is Array.leaves for their nodes.
func (t *tree) nodes(start, end uint64, visit func(*node) (more bool)) {
	if t.count == 0 {
		return
	}
	for pos, ok := t.find(start), true; ok; {
		n := t.at(pos)
		if n.first > max(start, end) || !visit(n) {
			return
		}
		if start <= end {
			pos, ok = t.next(pos)
		} else if ok = n.first > end; ok {
			pos, ok = t.previous(pos)
		}
	}
}

func (t *tree) Clone(heap *mem.Heap) value.Object {
	clone := newTree(heap, t.cursor)
	var pos position
	t.nodes(0, noIndex, func(n *node) bool {
		l := n.leaf()
		clone.addLeaf(heap, pos, &l)
		pos = clone.end()
		l = clone.at(pos).leaf()
		l.replaceLongs(0, l.len(), func(ref mem.Ref) mem.Ref {
			clone.bytes += ref.Size()
			return heap.Clone(ref)
		})
		pos.node++
		return true
	})
	return clone
}

// Compact takes the index at which to go on as its cursor.
func (t *tree) Compact(heap *mem.Heap, cursor uint64) (next uint64) {
	const leavesPerStep, longWeight = 256, 64
	if t.count == 0 {
		return 0
	}
	work := 0
	for pos, ok := t.find(cursor), true; ok; pos, ok = t.next(pos) {
		if work >= leavesPerStep {
			return t.at(pos).first
		}
		p := &t.pages[pos.page]
		p.ref = heap.Relocate(p.ref)
		n := t.at(pos)
		n.ref.Set(heap.Relocate(n.ref.Get()))
		work++
		if l := n.leaf(); l.hasLong {
			l.replaceLongs(0, l.len(), heap.Relocate)
			work += longWeight
		}
	}
	return 0
}

func (t *tree) Free(heap *mem.Heap) {
	t.delete(heap, 0, noIndex)
	t.charge(heap, -t.bytes)
}
