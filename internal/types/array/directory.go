package array

import (
	"math/bits"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A node is the directory's record of a leaf.
type node struct {
	layout
	ref      mem.PackedRef
	mark     bool // see frozen
	capacity uint16
}

func allocNode(heap *mem.Heap, l layout) node {
	n := node{layout: l, capacity: uint16(mem.RoundUp(int(l.size)))}
	n.ref.Set(heap.Alloc(int(n.capacity)))
	return n
}

func (n *node) leaf() leaf { return leaf{n.layout, n.ref.Get().Bytes(int(n.size))} }

// A page is a stretch of the directory. None is empty.
type page struct {
	first           uint64 // the lowest index
	ref             mem.Ref
	count, capacity int16
	// spanShift is the logarithm of how many indexes a leaf covers on average. Where they are evenly spaced, each covers that many.
	spanShift uint8
}

const (
	pageShift    = 8
	maxPageNodes = 1 << pageShift
)

func (p *page) nodes() []node { return mem.Slice[node](p.ref, int(p.count)) }
func (p *page) size() int     { return mem.RoundUp(int(p.capacity) * mem.SizeOf[node]()) }

// A directory lists the leaves of an array in order. It has two levels, as even the top one of a billion elements is short.
type directory struct {
	pages  []page
	leaves int
	// bytes is all that the array takes, on the Go heap and off it.
	bytes int
}

// A position is that of a node.
type position struct{ page, node int }

func (d *directory) at(pos position) *node { return &d.pages[pos.page].nodes()[pos.node] }

// find returns the last leaf that starts at or before an index, or else the first.
// It looks first where that would be if the indexes were evenly spaced.
func (d *directory) find(index uint64) position {
	i := d.findPage(index)
	p := &d.pages[i]
	nodes, j := p.nodes(), p.guess(index)
	if nodes[j].first > index || j+1 < len(nodes) && index-nodes[j].first >= uint64(nodes[j].count) && nodes[j+1].first <= index {
		j = 0
		for n := len(nodes); n > 1; n -= n / 2 {
			j += n / 2 & atMost(nodes[j+n/2].first, index)
		}
	}
	return position{i, j}
}

func (p *page) guess(index uint64) int {
	return int(min(index>>(p.spanShift&63)-p.first>>(p.spanShift&63), uint64(p.count-1)))
}

// noteSpan follows a change to the number of nodes.
func (p *page) noteSpan() {
	if nodes := p.nodes(); len(nodes) > 1 {
		span := (nodes[len(nodes)-1].first - nodes[0].first) / uint64(len(nodes)-1)
		p.spanShift = uint8(bits.Len64(span - span/4 - 1))
	}
}

func (d *directory) findPage(index uint64) (i int) {
	pages := d.pages
	if len(pages) == 1 {
		return 0
	}
	i = int(min((index>>leafShift-pages[0].first>>leafShift)>>pageShift, uint64(len(pages)-1)))
	if pages[i].first <= index && (i+1 == len(pages) || index < pages[i+1].first) {
		return i
	}
	i = 0
	for n := len(pages); n > 1; n -= n / 2 {
		i += n / 2 & atMost(pages[i+n/2].first, index)
	}
	return i
}

func (d *directory) end() position {
	last := len(d.pages) - 1
	return position{last, int(d.pages[last].count) - 1}
}

func (d *directory) next(pos position) (_ position, ok bool) {
	if pos.node+1 < int(d.pages[pos.page].count) {
		return position{pos.page, pos.node + 1}, true
	}
	return position{pos.page + 1, 0}, pos.page+1 < len(d.pages)
}

func (d *directory) previous(pos position) (_ position, ok bool) {
	switch {
	case pos.node > 0:
		return position{pos.page, pos.node - 1}, true
	case pos.page > 0:
		return position{pos.page - 1, int(d.pages[pos.page-1].count) - 1}, true
	}
	return pos, false
}

// noteFirst follows a change to the lowest index of a leaf.
func (d *directory) noteFirst(pos position) {
	if pos.node == 0 {
		d.pages[pos.page].first = d.at(pos).first
	}
}

// insert adds a node at a position, which may be just past the end of a page.
func (d *directory) insert(heap *mem.Heap, pos position, n node) {
	if len(d.pages) == 0 {
		d.insertPage(heap, 0)
	} else if d.pages[pos.page].count == maxPageNodes {
		pos = d.splitPage(heap, pos)
	}
	p := &d.pages[pos.page]
	if p.count == p.capacity {
		d.resizePage(heap, p, min(p.count+p.count/4+1, maxPageNodes))
	}
	p.count++
	nodes := p.nodes()
	copy(nodes[pos.node+1:], nodes[pos.node:])
	nodes[pos.node] = n
	d.noteFirst(pos)
	p.noteSpan()
	d.leaves++
}

// splitPage makes room at a position, and returns where that is now. Appending leaves full pages behind.
func (d *directory) splitPage(heap *mem.Heap, pos position) position {
	d.insertPage(heap, pos.page+1)
	if pos.node == maxPageNodes && pos.page+2 == len(d.pages) {
		return position{pos.page + 1, 0}
	}
	const half = maxPageNodes / 2
	left, right := &d.pages[pos.page], &d.pages[pos.page+1]
	d.resizePage(heap, right, half)
	right.count, right.first = half, left.nodes()[half].first
	copy(right.nodes(), left.nodes()[half:])
	left.count = half
	d.resizePage(heap, left, half)
	left.noteSpan()
	right.noteSpan()
	if pos.node > half {
		return position{pos.page + 1, pos.node - half}
	}
	return pos
}

func (d *directory) resizePage(heap *mem.Heap, p *page, capacity int16) {
	if p.ref != 0 {
		d.bytes -= p.size()
	}
	p.capacity = capacity
	p.ref = heap.Realloc(p.ref, int(p.count)*mem.SizeOf[node](), p.size())
	d.bytes += p.size()
}

func (d *directory) insertPage(heap *mem.Heap, i int) {
	d.setPages(heap, slices.Insert(d.pages, i, page{}))
}

func (d *directory) setPages(heap *mem.Heap, pages []page) {
	if len(pages) <= cap(pages)/4 {
		pages = append([]page(nil), pages...)
	}
	d.charge(heap, (cap(pages)-cap(d.pages))*mem.SizeOf[page]())
	d.pages = pages
}

// charge accounts for memory on the Go heap.
func (d *directory) charge(heap *mem.Heap, bytes int) {
	heap.Charge(bytes)
	d.bytes += bytes
}

// remove drops n nodes from a position on.
func (d *directory) remove(heap *mem.Heap, pos position, n int) {
	d.leaves -= n
	i := pos.page
	for from := pos.node; n > 0; i, from = i+1, 0 {
		p := &d.pages[i]
		nodes := p.nodes()
		removed := min(n, len(nodes)-from)
		copy(nodes[from:], nodes[from+removed:])
		n, p.count, p.first = n-removed, p.count-int16(removed), nodes[0].first
		p.noteSpan()
		if p.count == 0 {
			d.bytes -= p.size()
			heap.Free(p.ref)
		} else if p.count < p.capacity/2 {
			d.resizePage(heap, p, p.count)
		}
	}
	kept := slices.DeleteFunc(d.pages[pos.page:i], func(p page) bool { return p.count == 0 })
	d.setPages(heap, slices.Delete(d.pages, pos.page+len(kept), i))
}
