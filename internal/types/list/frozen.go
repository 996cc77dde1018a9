package list

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// frozen reads the chunks that a deque had, which it shares with the deque until that changes them.
type frozen struct {
	unread []chunk
	visit  func(value.Element)
}

// Freeze starts reading a list that is an Object, from the left.
func Freeze(cell *value.Cell, visit func(value.Element)) value.Frozen {
	return &frozen{Of(cell).deque().shareChunks(), visit}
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
	f.unread[0].release(heap)
	f.unread = f.unread[1:]
}

func (f *frozen) Thaw(heap *mem.Heap) {
	for len(f.unread) > 0 {
		f.pass(heap)
	}
}
