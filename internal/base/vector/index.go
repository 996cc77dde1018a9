// Package vector is the index behind vector sets and VECTOR fields: vectors outside the Go heap,
// searched by a scan or through a hierarchical graph (HNSW).
//
// Searching waits mostly for memory, so it runs on codes of one byte for each component, whatever the element
// type. Each vector knows how far its codes are from it. That says which candidates need their exact distance,
// and when the codes are too coarse to steer by, so that the walk must be repeated on the exact vectors.
//
// Every link has its reverse, as Redis's dumps demand. So a vector can really be removed, and the last
// one takes its ID: the columns have no holes and no tombstones.
//
// The owner lets one goroutine at a time call the methods of an Index. Searchers need no such care:
// they run beside an insertion, and whatever moves memory waits for them.
package vector

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// An ID is the place of a vector, from zero to below Index.Len.
type ID = uint32

const (
	// MaxLen is the most vectors in an index.
	MaxLen = 1<<31 - 1
	// MaxLevel is the highest level of the graph.
	MaxLevel = 16
	// maxLinks bounds Config.Links. More cost memory and time, and add no recall.
	maxLinks = 64
	noID     = ^ID(0)
)

// A node is what walks seldom need of a vector.
type node struct {
	tag      uint64
	upper    mem.PackedRef // the links of the levels above the lowest
	original mem.PackedRef
	level    uint8
}

// An Index must not be copied.
type Index struct {
	Config
	// WillChange, if set, is called before a vector is removed or moved, or its links change.
	WillChange func(ID)

	codes, heads, links, nodes Column
	looseBytes                 int // of upper links and originals
	count, entry               atomic.Uint32
	layout                     sync.RWMutex // shared by Searchers
}

// Init readies an empty Index.
func (x *Index) Init(c Config) {
	if c.Links > 0 {
		c.Links = min(max(c.Links, 2), maxLinks)
	}
	x.Config = c
	x.codes.Init(c.rowBytes())
	x.heads.Init(mem.SizeOf[head]())
	x.links.Init(x.capacity(0) * mem.SizeOf[ID]())
	x.nodes.Init(mem.SizeOf[node]())
}

func (x *Index) columns() []*Column {
	all := []*Column{&x.codes, &x.heads, &x.nodes, &x.links}
	if x.Links == 0 {
		return all[:3]
	}
	return all
}

// Len is the number of vectors.
func (x *Index) Len() int { return int(x.count.Load()) }

// Size is the bytes that the Index holds outside the Go heap.
func (x *Index) Size() int {
	return x.looseBytes + x.codes.Size() + x.heads.Size() + x.links.Size() + x.nodes.Size()
}

// GrowthBytes is about the most that an insertion allocates.
func (c Config) GrowthBytes() int { return 2*c.rowBytes() + c.Bytes() + 16*min(c.Links, maxLinks) }

func (x *Index) node(id ID) *node { return mem.As[node](x.nodes.At(id)) }
func (x *Index) head(id ID) *head { return mem.As[head](x.heads.At(id)) }

// Tag is the owner's word for a vector.
func (x *Index) Tag(id ID) uint64 { return x.node(id).tag }

// SetTag changes that. No Searcher may be reading it.
func (x *Index) SetTag(id ID, tag uint64) { x.node(id).tag = tag }

// Level is the highest level at which a vector has links.
func (x *Index) Level(id ID) int { return int(x.node(id).level) }

// TopLevel is the level at which searches of an Index that is not empty start.
func (x *Index) TopLevel() int { return x.Level(x.entry.Load()) }

func (x *Index) resize(heap *mem.Heap, n int) {
	for _, c := range x.columns() {
		c.Resize(heap, n)
	}
}

// add stores a vector without links.
func (x *Index) add(heap *mem.Heap, v *Vector, level int, tag uint64) ID {
	id := x.count.Load()
	if slices.ContainsFunc(x.columns(), func(c *Column) bool { return c.capacity == int(id) }) {
		x.layout.Lock()
		x.resize(heap, int(id)+1)
		x.layout.Unlock()
	}
	copy(x.codes.Bytes(id), v.codes)
	*x.head(id) = v.head
	n := x.node(id)
	*n = node{tag: tag, level: uint8(level)}
	n.original.Set(x.storeOriginal(heap, v))
	if level > 0 {
		n.upper.Set(x.alloc(heap, level*x.Links*mem.SizeOf[ID]()))
	}
	for ; level >= 0 && x.Links > 0; level-- {
		slots := x.slots(id, level)
		for i := range slots {
			slots[i] = noID
		}
	}
	x.count.Store(id + 1)
	return id
}

func (x *Index) alloc(heap *mem.Heap, bytes int) mem.Ref {
	x.looseBytes += mem.RoundUp(bytes)
	return heap.Alloc(bytes)
}

// replaceLoose passes the allocations of a vector that lie outside the columns through replace.
func (x *Index) replaceLoose(id ID, replace func(mem.Ref) mem.Ref) {
	n := x.node(id)
	for _, ref := range [...]*mem.PackedRef{&n.upper, &n.original} {
		if r := ref.Get(); r != 0 {
			ref.Set(replace(r))
		}
	}
}

func (x *Index) freeLoose(heap *mem.Heap, id ID) {
	x.replaceLoose(id, func(r mem.Ref) mem.Ref {
		x.looseBytes -= r.Size()
		heap.Free(r)
		return 0
	})
}

// Free empties the Index.
func (x *Index) Free(heap *mem.Heap) {
	x.layout.Lock()
	defer x.layout.Unlock()
	for id := range x.count.Swap(0) {
		x.freeLoose(heap, id)
	}
	x.entry.Store(0)
	x.resize(heap, 0)
}

// CloneFrom makes a new Index a copy of another.
func (x *Index) CloneFrom(heap *mem.Heap, source *Index) {
	x.Init(source.Config)
	for i, c := range source.columns() {
		*x.columns()[i] = c.Clone(heap)
	}
	x.looseBytes = source.looseBytes
	x.count.Store(source.count.Load())
	x.entry.Store(source.entry.Load())
	for id := range x.count.Load() {
		x.replaceLoose(id, heap.Clone)
	}
}

// Compact moves the memory of the vectors from first to before end out of slabs that are being emptied.
func (x *Index) Compact(heap *mem.Heap, first, end ID) {
	x.layout.Lock()
	defer x.layout.Unlock()
	for _, c := range x.columns() {
		c.Compact(heap, first, end)
	}
	for id := first; id < end; id++ {
		x.replaceLoose(id, heap.Relocate)
	}
}
