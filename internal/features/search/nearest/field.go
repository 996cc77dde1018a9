// Package nearest indexes the VECTOR fields of documents, which it knows by their serial numbers.
package nearest

import (
	"math/bits"
	"math/rand/v2"
	"sort"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/base/vector"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/schema"
)

// A Field is safe for concurrent use. Each vector's tag is the serial of a document that has it.
//
// Any write to a document gives it a new serial. If its vector is the same, the two
// serials share that until the old one is removed, so that the graph is left alone.
type Field struct {
	options schema.VectorOptions
	salt    uint64

	// mu is not needed to plan an insertion.
	mu    sync.RWMutex
	heap  *mem.Heap
	index vector.Index
	// marks has a word for each vector. In a Multi field that is its place among those of its document.
	// In any other it is a hash of itself and its key, by which byContent finds it.
	marks vector.Column
	// The tables hold IDs plus one.
	bySerial, byContent table.Table
	shortcuts           shortcuts // unless it is Multi
	// older and newer chain the serials that share a vector. The newest is its tag.
	older, newer map[uint64]uint64
}

var (
	elements = [...]vector.Element{
		schema.Float32: vector.Float32, schema.Float64: vector.Float64, schema.BFloat16: vector.BFloat16,
		schema.Float16: vector.Float16, schema.Int8: vector.Int8, schema.Uint8: vector.Uint8,
	}
	metrics = [...]vector.Metric{schema.L2: vector.L2, schema.InnerProduct: vector.InnerProduct, schema.Cosine: vector.Cosine}
)

// New returns an empty Field, which must be freed.
func New(o schema.VectorOptions, pool *mem.Pool) *Field {
	f := &Field{options: o, salt: rand.Uint64(), heap: pool.NewHeap(), older: map[uint64]uint64{}, newer: map[uint64]uint64{}}
	config := vector.Config{Dim: o.Dim, Element: elements[o.Element], Metric: metrics[o.Metric], Links: o.M}
	if o.Algorithm == schema.Vamana { // Its degree counts the links that others make too.
		config.Links = (o.M + 1) / 2
	}
	f.index.Init(config)
	f.marks.Init(mem.SizeOf[uint64]())
	f.bySerial.Init(func(r mem.Ref) uint64 { return f.serialHashOf(idOf(r)) })
	f.byContent.Init(func(r mem.Ref) uint64 { return *f.mark(idOf(r)) })
	return f
}

func refOf(id vector.ID) mem.Ref { return mem.Ref(id) + 1 }
func idOf(r mem.Ref) vector.ID   { return vector.ID(r - 1) }

func (f *Field) mark(id vector.ID) *uint64 { return mem.As[uint64](f.marks.At(id)) }

func (f *Field) place(id vector.ID) uint64 {
	if f.options.Multi {
		return *f.mark(id)
	}
	return 0
}

func serialHash(serial, place uint64) uint64 {
	high, low := bits.Mul64(serial^0x9E3779B97F4A7C15, place*2+0xD6E8FEB86659FD93)
	return (high ^ low) * 0x9E3779B97F4A7C15
}

func (f *Field) serialHashOf(id vector.ID) uint64 { return serialHash(f.index.Tag(id), f.place(id)) }

// find returns a vector by its tag and place.
func (f *Field) find(serial, place uint64) (_ vector.ID, found bool) {
	r := f.bySerial.Find(serialHash(serial, place), func(r mem.Ref) bool {
		return f.index.Tag(idOf(r)) == serial && f.place(idOf(r)) == place
	})
	return idOf(r), r != 0
}

// A workspace is the memory that an insertion or a search works in.
type workspace struct {
	vector vector.Vector
	plan   vector.Plan
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Parse checks a hash's blob, or if that is nil the numbers of a JSON array, and appends what Add will get.
func (f *Field) Parse(dst, blob []byte, numbers []float64) ([]byte, error) {
	config, start := f.index.Config, len(dst)
	switch {
	case blob != nil && len(blob) != config.Bytes():
		return nil, fault.Generic.Errorf("Could not add vector with blob size %d (expected size %d)", len(blob), config.Bytes())
	case blob == nil && len(numbers) != config.Dim:
		return nil, fault.Generic.Errorf("Invalid vector length. Expected %d, got %d", config.Dim, len(numbers))
	}
	dst = append(dst, blob...)
	for i, number := range numbers {
		var fits bool
		if dst, fits = config.Element.Append(dst, number); !fits {
			return nil, fault.Generic.Errorf("Invalid vector element at index %d", i)
		}
	}
	if err := config.Check(dst[start:]); err != nil {
		return nil, fault.Generic.Errorf("Could not add vector: %v", err)
	}
	return dst, nil
}

// Add gives a document a vector, or one more. Documents that replace each other have the same key.
func (f *Field) Add(serial, key uint64, blob []byte) {
	content := xxh3.HashSeed(blob, key^f.salt)
	if !f.options.Multi && f.share(serial, content) {
		return
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	_ = w.vector.SetBytes(f.index.Config, blob) // Parse has checked it.
	w.plan.Reset(rand.Uint64(), f.options.EFConstruction, f.index.Config)
	searcher := f.index.Begin()
	searcher.Plan(&w.plan, &w.vector)
	searcher.End()

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.options.Multi {
		content = f.count(serial)
	}
	id := f.index.Insert(f.heap, &w.vector, &w.plan, serial)
	f.fit()
	*f.mark(id) = content
	f.list(id)
}

// count is the number of vectors that have a tag.
func (f *Field) count(serial uint64) uint64 {
	return uint64(sort.Search(f.index.Len(), func(place int) bool {
		_, found := f.find(serial, uint64(place))
		return !found
	}))
}

// share reports whether an earlier document under the key has the same vector, and gives it to this one too.
func (f *Field) share(serial, content uint64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := f.byContent.Find(content, func(r mem.Ref) bool { return *f.mark(idOf(r)) == content })
	if r != 0 {
		old := f.index.Tag(idOf(r))
		f.older[serial], f.newer[old] = old, serial
		f.retag(idOf(r), serial)
	}
	return r != 0
}

func (f *Field) retag(id vector.ID, serial uint64) {
	f.unlist(id)
	f.index.SetTag(id, serial)
	f.list(id)
}

func (f *Field) list(id vector.ID) {
	f.bySerial.Insert(f.heap, f.serialHashOf(id), refOf(id))
	if !f.options.Multi {
		f.byContent.Insert(f.heap, *f.mark(id), refOf(id))
		f.shortcuts.add(f.index.Tag(id), id)
	}
}

func (f *Field) unlist(id vector.ID) {
	f.bySerial.Remove(f.heap, f.serialHashOf(id), refOf(id))
	if !f.options.Multi {
		f.byContent.Remove(f.heap, *f.mark(id), refOf(id))
		f.shortcuts.remove(f.index.Tag(id))
	}
}

// Remove removes the vectors of a document, which may have none.
func (f *Field) Remove(serial uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.unshare(serial) {
		return
	}
	for place := uint64(0); ; place++ {
		id, found := f.find(serial, place)
		if !found {
			return
		}
		f.removeVector(id)
	}
}

// unshare takes a serial out of its chain, and reports whether it was in one.
func (f *Field) unshare(serial uint64) bool {
	older, hasOlder := f.older[serial]
	newer, hasNewer := f.newer[serial]
	delete(f.older, serial)
	delete(f.newer, serial)
	switch {
	case hasOlder && hasNewer:
		f.older[newer], f.newer[older] = older, newer
	case hasNewer:
		delete(f.older, newer)
	case hasOlder:
		delete(f.newer, older)
		id, _ := f.find(serial, 0)
		f.retag(id, older)
	}
	return hasOlder || hasNewer
}

func (f *Field) removeVector(id vector.ID) {
	last := vector.ID(f.index.Len() - 1)
	if f.unlist(id); id != last {
		f.unlist(last)
	}
	f.index.Remove(f.heap, id)
	if *f.mark(id) = *f.mark(last); id != last {
		f.list(id)
	}
	f.fit()
}

// fit follows a change in the number of vectors.
func (f *Field) fit() {
	if f.marks.Resize(f.heap, f.index.Len()); !f.options.Multi {
		f.shortcuts.fit(f.heap, &f.index)
	}
}

// Size is the bytes that the Field takes.
func (f *Field) Size() int {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.index.Size() + f.marks.Size() + f.bySerial.Size() + f.byContent.Size() + f.shortcuts.size()
}

// Free ends the use of the Field.
func (f *Field) Free() {
	f.index.Free(f.heap)
	f.fit()
	f.bySerial.Free(f.heap)
	f.byContent.Free(f.heap)
	f.heap.Flush()
}
