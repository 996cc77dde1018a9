package json

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
)

// A splice replaces the items of a container from one position up to another. Every change comes down to it.
// It rebuilds the runs on the way back to the root, as far as the first node, whose address stays the same.
type splice struct {
	from, to  int
	items     Value // a run
	keepsName bool  // The one item has no name, and takes that of the one it replaces.
	dropsLast bool  // The container's last item is removed too.
}

// replacement returns the splice that gives one item another value.
func (e *Editor) replacement(position int, v Value) splice {
	start := len(e.scratch)
	e.scratch = appendValue(append(e.scratch, 1), v)
	return splice{from: position, to: position + 1, items: Value{e.scratch[start:], tagArray}, keepsName: true}
}

// member returns a run of one.
func (e *Editor) member(name []byte, v Value) Value {
	start := len(e.scratch)
	e.scratch = appendValue(appendName(append(e.scratch, 1), name, table.Hash(name), isPlain(name)), v)
	return Value{e.scratch[start:], tagObject}
}

// overwrite replaces the item at an offset in place, if the new one takes the same room.
func (e *Editor) overwrite(run Value, at int, s splice) bool {
	if !e.doc.mayOverwrite() {
		return false
	}
	fresh, fits := s.items.b[1:], false
	if run.isUniform() {
		start := len(e.scratch)
		e.scratch, fits = appendPayloads(e.scratch, s.items, run.elementTag())
		fresh = e.scratch[start:]
	} else {
		if run.isNamed() {
			_, at = nameAt(run.b, at)
		}
		_, end := bounds(run.b, at)
		fits = end-at == len(fresh)
	}
	if fits {
		copy(run.b[at:], fresh)
	}
	return fits
}

func (e *Editor) apply(container Trail, s splice) {
	if root, changed := e.descend(e.Root(), container, s); changed {
		e.setRoot(root)
	}
}

// descend makes a splice inside v, and returns what replaces that, if anything does.
func (e *Editor) descend(v Value, trail Trail, s splice) (fresh Value, changed bool) {
	if len(trail) > 0 {
		position := int(trail[0])
		if fresh, changed = e.descend(v.At(position), trail[1:], s); !changed {
			return v, false
		}
		s = e.replacement(position, fresh)
	}
	removal := splice{from: v.Len() - 1, to: v.Len(), items: noItems}
	if !v.tag.isNode() {
		if s.dropsLast {
			v = e.spliceRun(v, removal)
		}
		return e.fit(e.spliceRun(v, s)), true
	}
	n := v.node()
	if s.dropsLast {
		e.spliceNode(n, removal)
	}
	e.spliceNode(n, s)
	if !s.keepsName {
		e.doc.measureNames(n)
	}
	if n.count == 0 {
		fresh = emptyOf(v.Kind())
	} else if l := n.at(place{}); int(l.count) == n.count && l.bytes <= maxRunBytes/2 {
		start := len(e.scratch)
		e.scratch = append(e.scratch, l.run().b...)
		fresh = Value{e.scratch[start:], l.tag}
	} else {
		return v, false
	}
	e.doc.dropNode(e.heap, n)
	return fresh, true
}

// spliceRun returns a new run, of any size.
func (e *Editor) spliceRun(run Value, s splice) Value {
	count := run.Len()
	from := len(run.b)
	if s.from < count {
		from = run.skip(1, s.from)
	}
	to, start := run.skip(from, s.to-s.from), len(e.scratch)
	count += s.items.Len() - (s.to - s.from)
	if count == 0 {
		return emptyOf(run.Kind())
	}
	if !run.isUniform() {
		if s.keepsName && run.isNamed() {
			_, from = nameAt(run.b, from)
		}
		e.scratch = append(appendElements(append(e.scratch, run.b[:from]...), s.items), run.b[to:]...)
		e.scratch[start] = byte(min(count, manyItems))
		return Value{e.scratch[start:], run.tag.family()}
	}
	var fits bool
	if e.scratch, fits = appendPayloads(append(e.scratch, run.b[:from]...), s.items, run.elementTag()); fits {
		e.scratch = append(e.scratch, run.b[to:]...)
		return Value{e.scratch[start:], tagUniform}
	}
	e.scratch = e.scratch[:start]
	return e.pack(e.spliceRun(e.expand(run), s))
}

// expand returns a run of an array in which each element has its own tag.
func (e *Editor) expand(run Value) Value {
	start := len(e.scratch)
	e.scratch = appendElements(append(e.scratch, byte(min(run.Len(), manyItems))), run)
	return Value{e.scratch[start:], tagArray}
}

// pack makes a run uniform, if it gains by that.
func (e *Editor) pack(run Value) Value {
	if run.tag.family() != tagArray {
		return run
	}
	t, start := uniformTag(run, run.Len()), len(e.scratch)
	if t == tagNone {
		return run
	}
	e.scratch, _ = appendPayloads(append(e.scratch, byte(t)), run, t)
	return Value{e.scratch[start:], tagUniform}
}

func (e *Editor) spliceNode(n *node, s splice) {
	e.doc.willChange(n)
	if n.isNarrow() {
		start, fits := len(e.scratch), false
		e.scratch, fits = appendPayloads(e.scratch, s.items, n.at(place{}).run().elementTag())
		if e.scratch = e.scratch[:start]; !fits {
			e.widen(n)
		}
	}
	// Only a removal spans leaves.
	for left := s.to - s.from; ; {
		mark, p := len(e.scratch), n.find(s.from)
		l, part := n.at(p), s
		part.from -= p.first
		part.to = min(part.from+left, int(l.count))
		appends := s.from == n.count
		e.rewriteLeaf(n, p, e.spliceRun(l.run(), part), appends)
		e.scratch = e.scratch[:mark]
		if left -= part.to - part.from; left == 0 {
			return
		}
	}
}

// widen takes away an array's Precision.
func (e *Editor) widen(n *node) {
	for position := 0; position < n.count; {
		mark, p := len(e.scratch), n.find(position)
		position += int(n.at(p).count)
		e.replaceLeaves(n, p, 1, e.pack(e.expand(n.at(p).run())), false)
		e.scratch = e.scratch[:mark]
	}
}

// rewriteLeaf gives a leaf a new run. One that has shrunk joins a neighbour, if they then fit in one.
func (e *Editor) rewriteLeaf(n *node, p place, run Value, appends bool) {
	leaves, count := n.pages[p.page].leaves, run.Len()
	joins := func(i int) bool {
		if i < 0 || i == len(leaves) || len(run.b)+int(leaves[i].bytes) > maxRunBytes*3/4 {
			return false
		}
		other := leaves[i].run()
		return count+other.Len() <= maxLeafItems*3/4 || run.isUniform() && other.isUniform() && run.elementTag() == other.elementTag()
	}
	replaced := 2
	switch shrank := count > 0 && len(run.b) < int(leaves[p.leaf].bytes); {
	case shrank && joins(p.leaf+1):
		run = e.spliceRun(run, splice{from: count, to: count, items: leaves[p.leaf+1].run()})
	case shrank && joins(p.leaf-1):
		p.leaf--
		run = e.spliceRun(run, splice{items: leaves[p.leaf].run()})
	default:
		replaced = 1
	}
	e.replaceLeaves(n, p, replaced, run, appends)
}

func (e *Editor) replaceLeaves(n *node, p place, replaced int, run Value, appends bool) {
	if count := run.Len(); replaced == 1 && count > 0 && fitsLeaf(run, count) && e.doc.mayOverwrite() {
		if l := n.at(p); mem.RoundUp(len(run.b)) == mem.RoundUp(int(l.bytes)) {
			n.replace(p, 1, []leaf{e.doc.refill(l, run, count)})
			return
		}
	}
	fresh := e.cut(run, appends)
	for i := range replaced {
		e.doc.dropLeaf(e.heap, &n.pages[p.page].leaves[p.leaf+i])
	}
	n.replace(p, replaced, fresh)
}

func leafCapacity(run Value) int {
	if run.isUniform() {
		return (maxRunBytes - 1) / run.elementTag().width()
	}
	return maxLeafItems
}

func fitsLeaf(run Value, count int) bool {
	return count <= leafCapacity(run) && len(run.b) <= maxRunBytes
}

// cut stores a run as leaves, which are listed until the next call. They are full if fill is set, and else about equal.
func (e *Editor) cut(run Value, fill bool) []leaf {
	e.leaves = e.leaves[:0]
	count, mostItems, mostBytes := run.Len(), leafCapacity(run), maxRunBytes
	switch {
	case count == 0:
		return nil
	case fitsLeaf(run, count):
		e.leaves = append(e.leaves, e.doc.newLeaf(e.heap, run, count))
		return e.leaves
	case !fill:
		pieces := max((count-1)/mostItems, (len(run.b)-1)/mostBytes) + 1
		mostItems, mostBytes = (count-1)/pieces+1, min(mostBytes, len(run.b)/pieces+maxRunBytes/4)
	}
	for at := 1; count > 0; {
		items, end := 1, run.skip(at, 1)
		for ; items < min(count, mostItems); items++ {
			next := run.skip(end, 1)
			if next-at >= mostBytes {
				break
			}
			end = next
		}
		mark, head := len(e.scratch), byte(items)
		if run.isUniform() {
			head = run.b[0]
		}
		e.scratch = append(append(e.scratch, head), run.b[at:end]...)
		e.leaves = append(e.leaves, e.doc.newLeaf(e.heap, e.pack(Value{e.scratch[mark:], run.tag.family()}), items))
		e.scratch, at, count = e.scratch[:mark], end, count-items
	}
	return e.leaves
}

// fit returns a run as it is if it is small enough, and else a node with its items.
func (e *Editor) fit(run Value) Value {
	if run.tag = run.tag.family(); !run.isUniform() && run.b[0] > maxRunItems {
		run = e.pack(run)
	}
	if len(run.b) <= maxRunBytes && (run.isUniform() || run.b[0] <= maxRunItems) {
		return run
	}
	n := e.newNode()
	n.replace(place{}, 0, e.cut(run, true))
	if !run.isNamed() {
		return e.address(tagWideArray, n)
	}
	n.indexNames(e.heap)
	e.doc.measureNames(n)
	return e.address(tagWideObject, n)
}

func (e *Editor) newNode() *node {
	if e.doc == nil {
		e.doc = newDocument(e.heap)
	}
	return e.doc.newNode(e.heap)
}

func (e *Editor) address(t tag, n *node) Value {
	start := len(e.scratch)
	e.scratch = slices.Grow(e.scratch, addressBytes)[:start+addressBytes]
	putAddress(e.scratch[start:], n)
	return Value{e.scratch[start:], t}
}

// store makes nodes of what is oversize in a Builder's value.
func (e *Editor) store(v Value) Value {
	switch {
	case !v.isOversize():
		return v
	case v.Kind() != String:
		return e.fit(e.storeItems(v))
	}
	n := e.newNode()
	n.text, n.count = e.doc.hold(e.heap, v.b, len(v.b)), len(v.b)
	return e.address(tagLongString, n)
}

// storeItems is store for each item of a run.
func (e *Editor) storeItems(run Value) Value {
	if !run.isOversize() || run.isUniform() {
		return run
	}
	var out []byte
	copied := 0
	for it := run.Items(0); it.Next(); {
		if v := it.Value; v.isOversize() {
			mark := len(e.scratch)
			out = appendValue(append(out, run.b[copied:it.at-len(v.b)-maxHeaderBytes]...), e.store(v))
			e.scratch, copied = e.scratch[:mark], it.at
		}
	}
	if out != nil {
		run.b = append(out, run.b[copied:]...)
	}
	return run
}
