package array

import "github.com/redstartdb/redstart/internal/base/mem"

// frozen reads a tree as it was at one moment. It goes through the leaves in order, but reads
// one out of turn if that is about to change: the RDB form allows any order, so nothing is copied.
//
// A leaf is unread if its mark differs from the tree's. Without a frozen, none does.
type frozen struct {
	tree  *tree
	visit Visitor
	from  uint64 // no leaf that starts before this is unread
}

func (t *tree) freeze(visit Visitor) *frozen {
	t.frozen, t.mark = &frozen{tree: t, visit: visit}, !t.mark
	return t.frozen
}

func (f *frozen) read(n *node) {
	l := n.leaf()
	l.ascend(0, l.len(), f.visit)
	n.mark = f.tree.mark
}

func (f *frozen) Step(*mem.Heap) (more bool) {
	passed := 0
	f.tree.nodes(f.from, noIndex, func(n *node) bool {
		f.from = n.first
		passed++
		if n.mark == f.tree.mark {
			more = passed == maxPageNodes
		} else {
			f.read(n)
			more = true
		}
		return !more
	})
	return more
}

func (f *frozen) Thaw(*mem.Heap) {
	f.tree.nodes(f.from, noIndex, func(n *node) bool {
		n.mark = f.tree.mark
		return true
	})
	f.tree.frozen = nil
}
