package json

import (
	"encoding/binary"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A document is the Object of a key whose value has nodes. It owns them, and all of their memory.
type document struct {
	root    mem.Ref
	rootLen int
	nodes   []*node // keeps them alive, as the addresses in values are hidden from the collector

	items        int // in nodes
	heldBytes    int // allocated
	chargedBytes int // on the Go heap
	frozen       *frozen
}

const documentBytes = 96

func newDocument(heap *mem.Heap) *document {
	d := new(document)
	d.charge(heap, documentBytes)
	return d
}

func (d *document) rootBytes() []byte { return d.root.Bytes(d.rootLen) }

func (d *document) Len() int         { return d.items }
func (d *document) Size() int        { return d.heldBytes + d.chargedBytes }
func (d *document) Encoding() string { return Encoding }

func (d *document) charge(heap *mem.Heap, bytes int) {
	d.chargedBytes += bytes
	heap.Charge(bytes)
}

// hold returns an allocation of at least size bytes that starts with content.
func (d *document) hold(heap *mem.Heap, content []byte, size int) mem.Ref {
	r := heap.Alloc(size)
	copy(r.Bytes(size), content)
	d.heldBytes += mem.RoundUp(size)
	if d.frozen != nil {
		d.frozen.born[r] = struct{}{}
	}
	return r
}

func (d *document) drop(heap *mem.Heap, r mem.Ref) {
	d.heldBytes -= r.Size()
	if d.frozen == nil || !d.frozen.keep(r) {
		heap.Free(r)
	}
}

// mayOverwrite reports false for a document that is frozen, or that its key does not have yet.
func (d *document) mayOverwrite() bool { return d == nil || d.frozen == nil && d.root != 0 }

func (d *document) setRoot(heap *mem.Heap, packed []byte) {
	old := d.root
	if d.mayOverwrite() && old.Size() == mem.RoundUp(len(packed)) {
		d.rootLen = copy(old.Bytes(len(packed)), packed)
		return
	}
	d.root, d.rootLen = d.hold(heap, packed, len(packed)), len(packed)
	if old != 0 {
		d.drop(heap, old)
	}
}

func (d *document) newNode(heap *mem.Heap) *node {
	n := &node{slot: len(d.nodes)}
	d.nodes = append(d.nodes, n)
	d.charge(heap, nodeBytes)
	if d.frozen != nil {
		d.frozen.old[n] = n
	}
	return n
}

func (d *document) newLeaf(heap *mem.Heap, run Value, count int) leaf {
	l := leaf{tag: run.tag.family(), count: uint16(count), bytes: uint32(len(run.b))}
	l.ref.Set(d.hold(heap, run.b, len(run.b)))
	d.account(heap, &l, 1)
	return l
}

// refill returns a leaf that has another run in the same allocation.
func (d *document) refill(old *leaf, run Value, count int) leaf {
	copy(old.ref.Get().Bytes(len(run.b)), run.b)
	d.items += count - int(old.count)
	return leaf{ref: old.ref, tag: run.tag.family(), count: uint16(count), bytes: uint32(len(run.b))}
}

func (d *document) dropLeaf(heap *mem.Heap, l *leaf) {
	d.drop(heap, l.ref.Get())
	d.account(heap, l, -1)
}

func (d *document) account(heap *mem.Heap, l *leaf, sign int) {
	d.charge(heap, sign*perLeafBytes)
	d.items += sign * int(l.count)
}

// measureNames comes after a change to an object. That takes a step for each segment of its table, so a large one is measured only now and then.
func (d *document) measureNames(n *node) {
	const alwaysUpTo, every = 16 << 10, 256
	if names := n.names; names != nil && (n.count <= alwaysUpTo || n.count%every == 0 || names.bytes == 0) {
		bytes := names.Size()
		d.heldBytes, names.bytes = d.heldBytes+bytes-names.bytes, bytes
	}
}

// willChange comes before any change to a node.
func (d *document) willChange(n *node) {
	if d.frozen != nil {
		d.frozen.remember(n)
	}
}

// dropNode frees a node, but not those inside it.
func (d *document) dropNode(heap *mem.Heap, n *node) {
	if d.willChange(n); d.frozen != nil && d.frozen.old[n] == n {
		delete(d.frozen.old, n)
	}
	for l := range n.leaves {
		d.dropLeaf(heap, l)
	}
	if n.text != 0 {
		d.drop(heap, n.text)
	}
	if n.names != nil {
		n.names.Free(heap)
		d.heldBytes -= n.names.bytes
	}
	last := len(d.nodes) - 1
	d.nodes[n.slot], d.nodes[last].slot = d.nodes[last], n.slot
	d.nodes[last], d.nodes = nil, d.nodes[:last]
	if last < cap(d.nodes)/4 {
		d.nodes = slices.Clone(d.nodes)
	}
	d.charge(heap, -nodeBytes)
}

// dropNodesIn frees all nodes in a value.
func (d *document) dropNodesIn(heap *mem.Heap, v Value) {
	v.eachNode(func(inner Value) {
		n := inner.node()
		for l := range n.leaves {
			d.dropNodesIn(heap, l.run())
		}
		d.dropNode(heap, n)
	})
}

func (d *document) Free(heap *mem.Heap) {
	for len(d.nodes) > 0 {
		d.dropNode(heap, d.nodes[len(d.nodes)-1])
	}
	d.drop(heap, d.root)
	d.charge(heap, -documentBytes)
}

func putAddress(dst []byte, n *node) { binary.LittleEndian.PutUint64(dst, uint64(mem.PtrTo(n))) }

func (d *document) Clone(heap *mem.Heap) value.Object {
	clone := newDocument(heap)
	clone.setRoot(heap, d.rootBytes())
	root, _ := valueAt(clone.rootBytes(), 0)
	clone.copyNodesIn(heap, root)
	return clone
}

// copyNodesIn makes a value of this document refer to copies of its nodes.
func (d *document) copyNodesIn(heap *mem.Heap, v Value) {
	v.eachNode(func(inner Value) {
		source, n := inner.node(), d.newNode(heap)
		n.count, n.pages = source.count, source.clonePages()
		if source.text != 0 {
			n.text = d.hold(heap, source.textBytes(), source.text.Size())
		}
		for l := range n.leaves {
			l.ref = d.newLeaf(heap, l.run(), int(l.count)).ref
			d.copyNodesIn(heap, l.run())
		}
		if source.names != nil {
			n.indexNames(heap)
			d.measureNames(n)
		}
		putAddress(inner.b, n)
	})
}

// Compact's cursor has a node's slot above partBits, and below a page of it, or inNames and a cursor of its table.
func (d *document) Compact(heap *mem.Heap, cursor uint64) (next uint64) {
	const partBits, inNames = 41, 1 << 40
	if cursor == 0 {
		d.root = heap.Relocate(d.root)
	}
	slot, part := int(cursor>>partBits), cursor&(1<<partBits-1)
	for work := 0; slot < len(d.nodes); work++ {
		if work >= maxPageLeaves {
			return uint64(slot)<<partBits | part
		}
		switch n := d.nodes[slot]; {
		case part < uint64(len(n.pages)):
			for i := range n.pages[part].leaves {
				ref := &n.pages[part].leaves[i].ref
				ref.Set(heap.Relocate(ref.Get()))
				work++
			}
			part++
			continue
		case n.text != 0:
			n.text = heap.Relocate(n.text)
		case n.names != nil:
			if part < inNames {
				part = inNames
			}
			if part = n.names.Compact(heap, part-inNames, func(record mem.Ref) mem.Ref { return record }); part != 0 {
				return uint64(slot)<<partBits | inNames | part
			}
		}
		slot, part = slot+1, 0
	}
	return 0
}
