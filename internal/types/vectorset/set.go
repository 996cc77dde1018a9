// Package vectorset is the vector set: named vectors, each with optional attributes, under a graph that finds the most similar.
package vectorset

import (
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/vector"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// Type is the type of vector sets.
var Type = value.NewType()

// Redis's limits.
const (
	MaxDim             = 1 << 16
	MinLinks, MaxLinks = 4, 4096
	DefaultLinks       = 16
)

// A Shape is what the first element fixes.
type Shape struct {
	Dim int
	// InputDim is the dimension that is projected to Dim, or zero if there is no projection.
	InputDim int
	// Element is Quantized, Binary or Float32.
	Element vector.Element
	Links   int
}

// Config is that of the index of such a set.
func (s Shape) Config() vector.Config {
	return vector.Config{Dim: s.Dim, Element: s.Element, Metric: vector.Cosine, Links: s.Links}
}

// A Set is always an Object. The tag of each vector in its index is the record of its element.
type Set struct {
	Shape
	// UID tells apart the sets of this process, and Added counts the vectors that this one has had.
	UID, Added uint64
	// Attributed is the number of elements that have attributes.
	Attributed int

	index   vector.Index
	names   dict.Dict
	order   order
	members memberColumns
	matrix  mem.Ref
	frozen  *frozen
	// readers is shared by long reads that have let go of the key. Every change waits for them.
	readers sync.RWMutex
	// turn lets a change do that waiting without the key's lock, and keeps new reads from overtaking it. Nobody waits for it with that lock.
	turn sync.RWMutex
}

var lastUID atomic.Uint64

// Of returns the set under a key, or nil if that holds none.
func Of(cell *value.Cell) *Set {
	s, _ := cell.Object().(*Set)
	return s
}

func newSet(heap *mem.Heap, shape Shape) *Set {
	heap.Charge(mem.SizeOf[Set]())
	s := &Set{Shape: shape, UID: lastUID.Add(1) - 1}
	s.index.Init(shape.Config())
	s.order.index = &s.index
	return s
}

// Create gives a missing key an empty set, which must get an element before the command ends. It copies the projection.
func Create(cell *value.Cell, shape Shape, projection Projection) *Set {
	heap := cell.Heap()
	s := newSet(heap, shape)
	s.names.Init(heap, 0)
	s.names.Verbatim = true // They are compared often, and small beside the vectors.
	if len(projection) > 0 {
		s.matrix = heap.Alloc(4 * len(projection))
		copy(s.Projection(), projection)
	}
	cell.PutObject(Type, s)
	return s
}

// Index is for reading.
func (s *Set) Index() *vector.Index { return &s.index }

// An Element is valid until its set changes. Zero is none.
type Element dict.Record

// A tail follows the name in a record, and the attributes follow that.
type tail struct {
	id           vector.ID
	length, peak float32
	// attributes is one more than their length, or zero if there are none.
	attributes uint32
}

const tailBytes = 16

func (e Element) tail() *tail { return mem.As[tail](dict.Tail(dict.Record(e))) }

// Name is the element's name.
func (e Element) Name() []byte { return dict.Member(dict.Record(e)) }

// ID is the place of its vector.
func (e Element) ID() vector.ID { return e.tail().id }

// Scales returns the vector.Vector's Length and Peak.
func (e Element) Scales() (length, peak float32) { return e.tail().length, e.tail().peak }

// Attributes returns nil if there are none.
func (e Element) Attributes() []byte {
	r := dict.Tail(dict.Record(e))
	if n := mem.As[tail](r).attributes; n > 0 {
		return (r + tailBytes).Bytes(int(n - 1))
	}
	return nil
}

// At returns the element of a vector.
func (s *Set) At(id vector.ID) Element { return Element(s.index.Tag(id)) }

// Find returns the element of a name, or zero. The set may be nil.
func (s *Set) Find(name []byte) Element {
	if s == nil {
		return 0
	}
	return Element(s.names.Find(dict.Hash(name), name))
}

// StartPlan readies the plan for an element. Its level comes from its name, so a replay builds the same graph.
func (s Shape) StartPlan(plan *vector.Plan, name []byte, breadth int) {
	plan.Reset(xxh3.Hash(name), breadth, s.Config())
}

// Put gives an element a vector, and reports whether the element is new. Nil attributes leave those of
// an old one as they are, and empty ones remove them.
func (s *Set) Put(heap *mem.Heap, name []byte, v *vector.Vector, plan *vector.Plan, attributes []byte) (isNew bool) {
	s.readers.Lock()
	defer s.readers.Unlock()
	e := s.Find(name)
	if isNew = e == 0; isNew {
		e = s.newElement(heap, name, attributes)
	} else {
		if attributes != nil {
			e = s.replaceAttributes(heap, e, attributes)
		}
		s.removeVector(heap, e)
	}
	s.index.Insert(heap, v, plan, uint64(e))
	s.enter(heap, e, v)
	return isNew
}

func (s *Set) newElement(heap *mem.Heap, name, attributes []byte) Element {
	e := Element(s.names.Add(heap, dict.Hash(name), name, tailBytes+len(attributes)))
	*e.tail() = tail{}
	s.putAttributes(e, attributes)
	return e
}

// putAttributes fills the room that a record has for them.
func (s *Set) putAttributes(e Element, attributes []byte) {
	if e.tail().attributes > 0 {
		s.Attributed--
	}
	e.tail().attributes = 0
	if attributes != nil {
		s.Attributed++
		e.tail().attributes = uint32(len(attributes) + 1)
		copy(e.Attributes(), attributes)
	}
}

// enter completes an element whose vector has just become the last of the index.
func (s *Set) enter(heap *mem.Heap, e Element, v *vector.Vector) {
	t := e.tail()
	t.id, t.length, t.peak = vector.ID(s.index.Len()-1), v.Length, v.Peak
	s.Added++
	s.order.insert(heap, e.Name(), t.id)
	s.members.resize(heap, s.index.Len())
	s.members.set(heap, t.id, e.Attributes())
}

// SetAttributes replaces those of an element, or removes them if it gets none.
func (s *Set) SetAttributes(heap *mem.Heap, e Element, attributes []byte) {
	s.readers.Lock()
	defer s.readers.Unlock()
	s.replaceAttributes(heap, e, attributes)
}

// replaceAttributes returns the element, which may have moved.
func (s *Set) replaceAttributes(heap *mem.Heap, e Element, attributes []byte) Element {
	if len(attributes) == 0 {
		attributes = nil
	}
	if s.frozen != nil {
		s.frozen.save(e.ID())
	}
	e = Element(s.names.ResizeTail(heap, dict.Hash(e.Name()), dict.Record(e), tailBytes, tailBytes+len(attributes)))
	s.index.SetTag(e.ID(), uint64(e))
	s.putAttributes(e, attributes)
	s.members.set(heap, e.ID(), attributes)
	return e
}

// Remove removes an element.
func (s *Set) Remove(heap *mem.Heap, e Element) {
	s.readers.Lock()
	defer s.readers.Unlock()
	s.removeVector(heap, e)
	s.putAttributes(e, nil)
	s.names.Remove(heap, dict.Hash(e.Name()), dict.Record(e))
}

// removeVector undoes enter. The last element takes the ID.
func (s *Set) removeVector(heap *mem.Heap, e Element) {
	id, last := e.ID(), vector.ID(s.index.Len()-1)
	s.order.remove(heap, e.Name())
	if moved := s.At(last); id != last {
		s.order.renumber(moved.Name(), id)
		s.members.move(last, id)
		moved.tail().id = id
	}
	s.index.Remove(heap, id)
	s.members.resize(heap, int(last))
}

// Len is the number of elements.
func (s *Set) Len() int { return s.index.Len() }

// Size is the bytes that the set takes.
func (s *Set) Size() int {
	bytes := mem.SizeOf[Set]() + s.index.Size() + s.names.Size() + s.order.size() + s.members.size()
	if s.matrix != 0 {
		bytes += s.matrix.Size()
	}
	return bytes
}

// Encoding is what Redis says of every module's type.
func (*Set) Encoding() string { return "raw" }

// Clone returns a copy that shares nothing.
func (s *Set) Clone(heap *mem.Heap) value.Object {
	clone := newSet(heap, s.Shape)
	clone.Added, clone.Attributed = s.Added, s.Attributed
	clone.index.CloneFrom(heap, &s.index)
	clone.names.CloneFrom(heap, &s.names)
	for r := range clone.names.All {
		clone.index.SetTag(Element(r).ID(), uint64(r))
	}
	clone.order.cloneFrom(heap, &s.order)
	clone.members = s.members.clone(heap)
	if s.matrix != 0 {
		clone.matrix = heap.Clone(s.matrix)
	}
	return clone
}

// Compact goes through the vectors at even cursors, and then through the names at odd ones.
func (s *Set) Compact(heap *mem.Heap, cursor uint64) (next uint64) {
	const step = 1024
	if !s.readers.TryLock() {
		return 0 // The next compaction may find it free.
	}
	defer s.readers.Unlock()
	if cursor%2 == 1 {
		next = s.names.Compact(heap, cursor/2, func(r dict.Record) dict.Record {
			r = heap.Relocate(r)
			s.index.SetTag(Element(r).ID(), uint64(r))
			return r
		})
		return 2*next + min(next, 1)
	}
	if cursor == 0 && s.matrix != 0 {
		s.matrix = heap.Relocate(s.matrix)
	}
	first := int(cursor / 2)
	if first >= s.Len() {
		return 1
	}
	end := min(first+step, s.Len())
	s.index.Compact(heap, vector.ID(first), vector.ID(end))
	s.members.compact(heap, vector.ID(first), vector.ID(end))
	s.order.compact(heap, first, end, s.Len())
	return 2 * uint64(end)
}

// Free frees all that the set holds.
func (s *Set) Free(heap *mem.Heap) {
	s.readers.Lock()
	defer s.readers.Unlock()
	s.index.Free(heap)
	s.names.Free(heap)
	s.order.free(heap)
	s.members.resize(heap, 0)
	if s.matrix != 0 {
		heap.Free(s.matrix)
	}
	heap.Charge(-mem.SizeOf[Set]())
}
