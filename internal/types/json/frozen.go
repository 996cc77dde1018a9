package json

import "github.com/redstartdb/redstart/internal/base/mem"

// frozen keeps a document readable as it was at one moment. Meanwhile nothing is overwritten or freed:
// a leaf that changes is replaced, and a node that changes leaves a copy of its directory behind.
type frozen struct {
	old  map[*node]*node      // A node that was made since stands for itself.
	born map[mem.Ref]struct{} // allocated since, and so of no interest
	kept []mem.Ref            // no longer in the document
}

func (d *document) freeze() {
	d.frozen = &frozen{old: map[*node]*node{}, born: map[mem.Ref]struct{}{}}
}

func (d *document) thaw(heap *mem.Heap) {
	for _, r := range d.frozen.kept {
		heap.Free(r)
	}
	d.frozen = nil
}

func (f *frozen) remember(n *node) {
	if f.old[n] == nil {
		f.old[n] = &node{count: n.count, text: n.text, pages: n.clonePages()}
	}
}

// then returns a node as it was. A nil frozen stands for the present.
func (f *frozen) then(n *node) *node {
	if f != nil && f.old[n] != nil {
		return f.old[n]
	}
	return n
}

// keep reports whether an allocation that leaves the document must stay until the thaw.
func (f *frozen) keep(r mem.Ref) bool {
	if _, isNew := f.born[r]; isNew {
		delete(f.born, r)
		return false
	}
	f.kept = append(f.kept, r)
	return true
}
