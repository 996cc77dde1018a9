package list

import (
	"github.com/redstartdb/redstart/internal/mem"
	"github.com/redstartdb/redstart/internal/value"
)

// frozen reads the chunks that a deque had. It shares each until the deque is about to overwrite or free it.
type frozen struct {
	deque  *deque
	unread []chunk
	shared map[mem.Ref]*chunk // in unread
	visit  func(value.Element)
}

// Freeze starts reading a list that is an Object, from the left.
func Freeze(cell *value.Cell, visit func(value.Element)) value.Frozen {
	d := Of(cell).deque()
	d.frozen = &frozen{d, append([]chunk(nil), d.chunks...), make(map[mem.Ref]*chunk, len(d.chunks)), visit}
	for i, c := range d.chunks {
		d.frozen.shared[c.ref] = &d.frozen.unread[i]
	}
	return d.frozen
}

// willChange comes before a chunk's buffer is written or freed.
func (d *deque) willChange(heap *mem.Heap, c *chunk) {
	if d.frozen != nil {
		d.frozen.unshare(heap, c.ref)
	}
}

func (f *frozen) unshare(heap *mem.Heap, ref mem.Ref) {
	if c := f.shared[ref]; c != nil {
		delete(f.shared, ref)
		c.ref = heap.Clone(ref)
	}
}

func (f *frozen) Step(heap *mem.Heap) bool {
	p := f.unread[0].part()
	p.encoded(Left, func(encoded []byte) bool {
		f.visit(decode(encoded))
		return true
	})
	f.pass(heap)
	return len(f.unread) > 0
}

func (f *frozen) pass(heap *mem.Heap) {
	if ref := f.unread[0].ref; f.shared[ref] != nil {
		delete(f.shared, ref)
	} else {
		heap.Free(ref)
	}
	f.unread = f.unread[1:]
}

func (f *frozen) Thaw(heap *mem.Heap) {
	for len(f.unread) > 0 {
		f.pass(heap)
	}
	f.deque.frozen = nil
}
