package table

import "github.com/redstartdb/redstart/internal/base/mem"

// A directory is an array of segments, indexed by the top bits of a hash. A
// segment with a shorter prefix fills several neighbouring places.
//
//	bits 0-39   its address
//	bits 56-61  the number of bits in an index
//	bit  63     isDirectory
type directory uint64

const isDirectory = 1 << 63

func newDirectory(heap *mem.Heap, depth int) directory {
	return directory(heap.AllocClose(8<<depth)) | directory(depth)<<56 | isDirectory
}

func (d directory) ref() mem.Ref          { return mem.Ref(d & mem.RefMask) }
func (d directory) depth() int            { return int(d >> 56 & 63) }
func (d directory) index(hash uint64) int { return int(hash >> (-(d >> 56) & 63)) }
func (d directory) places() []segment     { return mem.Slice[segment](d.ref(), 1<<d.depth()) }

func (t *Table) directory() (directory, bool) {
	root := t.root.Load()
	return directory(root), root&isDirectory != 0
}

func (t *Table) segmentOf(hash uint64) segment {
	root := t.root.Load()
	if root&isDirectory == 0 {
		return segment(root)
	}
	return *mem.As[segment](directory(root).ref() + mem.Ref(directory(root).index(hash)*8))
}

// segments yields each segment once, in hash order.
func (t *Table) segments(yield func(segment) bool) {
	d, ok := t.directory()
	if !ok {
		if d != 0 {
			yield(segment(d))
		}
		return
	}
	for places := d.places(); len(places) > 0 && yield(places[0]); {
		places = places[1<<(d.depth()-places[0].depth()):]
	}
}

// install makes s the segment for all hashes that share its prefix with hash.
func (t *Table) install(heap *mem.Heap, s segment, hash uint64) {
	d, ok := t.directory()
	if s.depth() == 0 {
		t.root.Store(uint64(s))
		if ok {
			heap.Free(d.ref())
		}
		return
	}
	if !ok || d.depth() < s.depth() {
		d = t.deepen(heap, s.depth())
	}
	width := 1 << (d.depth() - s.depth())
	places := d.places()[d.index(hash)&^(width-1):][:width]
	for i := range places {
		places[i] = s
	}
}

func (t *Table) deepen(heap *mem.Heap, depth int) directory {
	fresh := newDirectory(heap, depth)
	places := fresh.places()
	for i := range places {
		places[i] = t.segmentOf(uint64(i) << (64 - depth))
	}
	old, ok := t.directory()
	t.root.Store(uint64(fresh))
	if ok {
		heap.Free(old.ref())
	}
	return fresh
}
