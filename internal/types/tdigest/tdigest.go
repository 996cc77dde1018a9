// Package tdigest stores t-digests, in Dunning's merging form with the scale function and sizes that Redis uses.
//
// A digest has sorted centroids and a buffer of new values. When the two fill its capacity, it is compressed:
// neighbours merge for as long as the scale function allows. Estimates are made from compressed centroids.
//
// In Redis a read compresses the digest, which shapes all later estimates, and replicas never hear of it. Here
// a read leaves the digest as it is, and keeps the compressed centroids beside it as a view. The next write
// adopts the view, and says so in the journal. So the estimates are Redis's, and every copy stays the same.
package tdigest

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/sketch"
)

// Type is that of t-digests.
var Type = value.NewType()

// MaxCompression keeps the capacity within the 32 bits that Redis has for it.
const MaxCompression = (math.MaxInt32 - 10) / 6

// A centroid stands for the observations from the end of the last one up to its own, in order of rank.
type centroid struct {
	mean float64
	end  int64
}

// A block is an allocation, or none, with n items in use.
type block struct {
	ref mem.Ref
	n   int
}

func (b block) centroids() Centroids { return mem.Slice[centroid](b.ref, b.n) }

func (b block) size() int {
	if b.ref == 0 {
		return 0
	}
	return b.ref.Size()
}

func (b *block) free(heap *mem.Heap) {
	if b.ref != 0 {
		heap.Free(b.ref)
	}
	*b = block{}
}

func (b *block) set(heap *mem.Heap, centroids Centroids) {
	b.ref, b.n = heap.Realloc(b.ref, 0, max(len(centroids), 1)*centroidBytes), len(centroids)
	copy(b.centroids(), centroids)
}

// A Digest is the value of a key.
type Digest struct {
	buffer     block // of sort keys
	bufferRoom int
	nodes      block
	Min, Max   float64
	weight     int64

	Compression int
	// Owed says that a client has seen the digest compressed, or may have, and the journal has yet to hear of it.
	Owed bool

	// loose says that the nodes are not compressed. Those that came from a merge count as unmerged.
	loose        bool
	looseNodes   int
	looseWeight  int64
	compressions int64
	view         block
}

const centroidBytes, keyBytes = 16, 8

var digestBytes = mem.SizeOf[Digest]()

// New returns an empty digest, to be given to a key or freed.
func New(heap *mem.Heap, compression int) *Digest {
	heap.Charge(digestBytes)
	d := &Digest{Compression: compression}
	d.Reset(heap)
	return d
}

// Of returns the digest of a key that has one.
func Of(cell *value.Cell) *Digest { return cell.Object().(*Digest) }

// Reset forgets all observations.
func (d *Digest) Reset(heap *mem.Heap) {
	for _, b := range d.blocks() {
		b.free(heap)
	}
	*d = Digest{Compression: d.Compression, Min: math.MaxFloat64, Max: -math.MaxFloat64}
}

// Capacity is the most centroids and buffered values that a digest has.
func Capacity(compression int) int { return 6*compression + 10 }

// Observations is their number.
func (d *Digest) Observations() int64 { return d.weight }

// room is how many centroids or values can be added before the digest is compressed.
func (d *Digest) room() int { return Capacity(d.Compression) - 1 - d.Len() }

// Growth returns the most memory that adding n values takes for good, and while it is done.
func (d *Digest) Growth(n int) (kept, work int) {
	if n <= min(d.bufferRoom-d.buffer.n, d.room()) && !d.Owed {
		return 0, 0
	}
	nodes := min(d.Len()+n, Capacity(d.Compression))
	return max(2*nodes*keyBytes-d.buffer.size(), 0), WorkBytes(nodes)
}

// WorkBytes is the most memory that compressing or merging that many nodes takes.
func WorkBytes(nodes int) int { return 6 * nodes * centroidBytes }

// Add adds a finite observation. The caller sees to it that their number does not overflow.
func (d *Digest) Add(heap *mem.Heap, x float64) {
	if d.view.ref != 0 {
		d.view.free(heap)
	}
	if d.room() <= 0 {
		d.compress(heap)
	}
	if d.buffer.n == d.bufferRoom {
		size := mem.RoundUp(keyBytes * max(min(2*d.buffer.n, d.buffer.n+d.room()), d.buffer.n+4))
		d.buffer.ref, d.bufferRoom = heap.Realloc(d.buffer.ref, keyBytes*d.buffer.n, size), size/keyBytes
	}
	*mem.As[uint64](d.buffer.ref + mem.Ref(keyBytes*d.buffer.n)) = sortKey(x)
	d.buffer.n++
	d.weight++
	d.widen(x, x)
}

func (d *Digest) widen(low, high float64) {
	if low < d.Min {
		d.Min = low
	}
	if high > d.Max {
		d.Max = high
	}
}

// Prefetch starts loading the digest, and in a second stage what an estimate reads first.
func (d *Digest) Prefetch(stage int) {
	const most = 6 * mem.LineBytes
	switch {
	case stage == 0:
		mem.PrefetchPointer(d)
		mem.PrefetchPointer(&d.view)
	case d.view.ref != 0:
		d.view.ref.PrefetchRange(min(d.view.n*centroidBytes, most))
	default:
		d.nodes.ref.PrefetchRange(min(d.nodes.n*centroidBytes+1, most))
		d.buffer.ref.PrefetchRange(min(d.buffer.n*keyBytes+1, most))
	}
}

// Counters are what TDIGEST.INFO tells of the progress of merging.
type Counters struct {
	MergedNodes, UnmergedNodes   int
	MergedWeight, UnmergedWeight int64
	Compressions                 int64
}

// Counters shows the digest as compressed if it has been read since it changed. Redis never counts a lone observation as merged.
func (d *Digest) Counters() Counters {
	if d.view.ref != 0 && d.weight > 1 {
		return Counters{MergedNodes: d.view.n, MergedWeight: d.weight, Compressions: d.compressions + 1}
	}
	return d.pending()
}

func (d *Digest) pending() Counters {
	unmerged := d.looseWeight + int64(d.buffer.n)
	return Counters{d.nodes.n - d.looseNodes, d.looseNodes + d.buffer.n, d.weight - unmerged, unmerged, d.compressions}
}

func (d *Digest) blocks() [3]*block { return [3]*block{&d.buffer, &d.nodes, &d.view} }

// Len is the number of centroids and buffered values.
func (d *Digest) Len() int { return d.nodes.n + d.buffer.n }

// Flat marks the digest as quick to free.
func (d *Digest) Flat() {}

// Size is the memory that the digest takes.
func (d *Digest) Size() int { return digestBytes + d.buffer.size() + d.nodes.size() + d.view.size() }

// Encoding is that of every module's type.
func (d *Digest) Encoding() string { return sketch.Encoding }

// Clone returns a copy.
func (d *Digest) Clone(heap *mem.Heap) value.Object {
	clone := New(heap, d.Compression)
	*clone = *d
	clone.move(heap.Clone)
	return clone
}

// Compact relocates the digest's memory, in one step.
func (d *Digest) Compact(heap *mem.Heap, _ uint64) (next uint64) {
	d.move(heap.Relocate)
	return 0
}

func (d *Digest) move(to func(mem.Ref) mem.Ref) {
	for _, b := range d.blocks() {
		if b.ref != 0 {
			b.ref = to(b.ref)
		}
	}
}

// Free frees the digest.
func (d *Digest) Free(heap *mem.Heap) {
	d.Reset(heap)
	heap.Charge(-digestBytes)
}
