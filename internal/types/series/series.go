// Package series is the time series type: samples in order of time (store.go), coded in chunks (chunk.go, column.go),
// with queries over them (query.go, buckets.go, stats.go) and rules that compact one series into others (rule.go).
// Package labels finds series by their labels, and package gorilla is the coding of Redis's dumps.
package series

import (
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/series/labels"
)

// Type is that of a time series.
var Type = value.NewType()

// A Policy says what a second sample at one time does. The numbers are those of Redis's dumps.
type Policy uint8

// The policies. A series from an older Redis may have NoPolicy, and then follows the server's setting.
const (
	NoPolicy Policy = iota
	Block
	KeepLast
	KeepFirst
	KeepMin
	KeepMax
	KeepSum
)

// PolicyNames has the name of each Policy.
var PolicyNames = []string{"", "block", "last", "first", "min", "max", "sum"}

func (p Policy) String() string { return PolicyNames[p] }

// Options are what TS.CREATE sets, but for the labels.
type Options struct {
	// Retention is how far before the last sample the others count. Zero is for ever.
	Retention int64
	// Under KeepLast, a sample is ignored if it is within both of these of the last.
	IgnoreTime  int64
	IgnoreValue float64
	Duplicates  Policy
	// These two shape only the RDB form.
	Uncompressed bool
	ChunkSize    int32
}

// A Series is a value.Object.
type Series struct {
	Options
	rules []Rule
	store

	source  []byte // the key that is compacted into this one, or nil
	labels  labels.Set
	listing *labels.Listing
	charged int // bytes on the Go heap
}

// Create gives a key a series without samples.
func Create(cell *value.Cell, options Options, set labels.Set) *Series {
	s := &Series{Options: options, labels: set}
	cell.PutObject(Type, s)
	return s
}

// Of returns a key's series, or nil if it holds anything else.
func Of(cell *value.Cell) *Series {
	s, _ := cell.Object().(*Series)
	return s
}

// Len counts the samples, with those that retention only hides so far.
func (s *Series) Len() int { return s.count }

// Size is that of value.Object.
func (s *Series) Size() int { return s.bytes + s.charged }

// Encoding is what Redis says of any module's value.
func (s *Series) Encoding() string { return "raw" }

// Clone leaves out the rules and the source, whose other ends know nothing of a copy.
func (s *Series) Clone(heap *mem.Heap) value.Object {
	return &Series{Options: s.Options, store: s.clone(heap), labels: s.labels}
}

// Free is that of value.Object.
func (s *Series) Free(heap *mem.Heap) {
	s.free(heap)
	heap.Charge(-s.charged)
}

// recharge follows a change to anything that the series keeps on the Go heap.
func (s *Series) recharge(heap *mem.Heap) {
	bytes := mem.SizeOf[Series]() + len(s.source) + len(s.labels) + s.listing.Size() + cap(s.rules)*mem.SizeOf[Rule]()
	for i := range s.rules {
		bytes += len(s.rules[i].Destination)
	}
	heap.Charge(bytes - s.charged)
	s.charged = bytes
}

// Enter is that of value.Indexed.
func (s *Series) Enter(cell *value.Cell) {
	if common := cell.Common(); common != nil && s.labels != "" {
		s.listing = IndexOf(common).Add(cell.Name(), s.labels)
	}
	if s.Links() != nil {
		cell.NoteLinks()
	}
	s.recharge(cell.Heap())
}

// Leave is that of value.Indexed.
func (s *Series) Leave(heap *mem.Heap) {
	if s.listing != nil {
		s.listing.Remove()
		s.listing = nil
		s.recharge(heap)
	}
}

// IndexOf returns the index of a database's labels.
func IndexOf(common *value.Common) *labels.Index {
	index, found := common.Indexes.Load(Type)
	if !found {
		index, _ = common.Indexes.LoadOrStore(Type, new(labels.Index))
	}
	return index.(*labels.Index)
}

// Labels returns the series' labels.
func (s *Series) Labels() labels.Set { return s.labels }

// SetLabels replaces the labels of a key's series.
func (s *Series) SetLabels(cell *value.Cell, set labels.Set) {
	s.Leave(cell.Heap())
	s.labels = set
	s.Enter(cell)
}

// Last returns the newest sample, which is zero if there is none.
func (s *Series) Last() Sample { return s.last }

// Horizon is the earliest time that retention keeps.
func (s *Series) Horizon() int64 {
	if s.Retention == 0 {
		return 0
	}
	return max(s.last.Time-s.Retention, 0)
}

// An Outcome is what became of a sample.
type Outcome uint8

// The outcomes. Only the first two change the series.
const (
	Appended Outcome = iota
	Inserted         // or merged with one at the same time
	Ignored
	TooOld
	Conflicts
)

// Add stores a sample. The caller then shows it to the rules.
func (s *Series) Add(heap *mem.Heap, sample Sample, policy Policy) Outcome {
	gap := sample.Time - s.last.Time
	switch {
	case s.count == 0:
	case policy == KeepLast && gap >= 0 && gap <= s.IgnoreTime && math.Abs(sample.Value-s.last.Value) <= s.IgnoreValue:
		return Ignored
	case gap > 0:
	case sample.Time < s.Horizon():
		return TooOld
	default:
		return s.insert(heap, sample, policy)
	}
	s.push(heap, sample)
	s.trimAtTimes(heap)
	return Appended
}

func (s *Series) insert(heap *mem.Heap, sample Sample, policy Policy) Outcome {
	old, found := s.last, true
	if sample.Time != old.Time {
		old, found = s.get(sample.Time)
	}
	if found {
		var ok bool
		if sample.Value, ok = policy.merge(old.Value, sample.Value); !ok {
			return Conflicts
		}
	}
	s.put(heap, sample)
	if !found {
		s.trimAtTimes(heap)
	}
	return Inserted
}

func (p Policy) merge(old, fresh float64) (_ float64, ok bool) {
	switch oldIsNaN, freshIsNaN := math.IsNaN(old), math.IsNaN(fresh); {
	case p == Block, p >= KeepMin && oldIsNaN != freshIsNaN:
		return 0, false
	case oldIsNaN:
		return fresh, true
	case freshIsNaN, p == KeepFirst, p == KeepMin && old < fresh, p == KeepMax && old > fresh:
		return old, true
	case p == KeepSum:
		return old + fresh, true
	}
	return fresh, true
}

// trimAtTimes frees samples that retention hides, a chunk's worth at a time. They can be seen again, as on Redis, once the
// retention is longer or later samples are deleted. So which go depends on the samples alone, not on how
// they fall into chunks, and a copy that was loaded from a snapshot keeps the same ones.
func (s *Series) trimAtTimes(heap *mem.Heap) {
	if s.count%chunkSamples == 0 && s.Retention > 0 {
		s.trim(heap)
	}
}

func (s *Series) trim(heap *mem.Heap) {
	left := s.countBetween(0, s.Horizon()-1, math.MaxInt) / chunkSamples * chunkSamples
	if left == 0 {
		return
	}
	var through int64
	s.scan(0, MaxTime, false, func(b block, _, n int) bool {
		through, left = b.timeAt(min(left, n)-1), left-n
		return left > 0
	})
	s.delete(heap, 0, through)
}

// Count counts the retained samples from one time to another. It may stop at any point beyond limit.
func (s *Series) Count(from, to int64, limit int) int {
	return s.countBetween(max(from, s.Horizon()), to, limit)
}

// Retained returns the number of retained samples, and the time of the first.
func (s *Series) Retained() (count int, first int64) {
	s.scan(s.Horizon(), MaxTime, false, func(b block, i, _ int) bool {
		first = b.timeAt(i)
		return false
	})
	return s.count - s.countBetween(0, first-1, math.MaxInt), first
}

// nearest fills dst with the retained samples that are not NaN, from a time on in one direction, and returns those that there are.
func (s *Series) nearest(dst []Sample, t int64, backwards bool) []Sample {
	from, to, found := max(t, s.Horizon()), int64(MaxTime), 0
	if backwards {
		from, to = s.Horizon(), t
	}
	s.scan(from, to, backwards, func(b block, i, j int) bool {
		for n := 0; n < j-i && found < len(dst) && (b.chunk == nil || b.nans < b.count); n++ {
			if dst[found] = b.at(nth(i, j, n, backwards)); !math.IsNaN(dst[found].Value) {
				found++
			}
		}
		return found < len(dst)
	})
	return dst[:found]
}

// beyond returns the nearest retained sample before or after a time that is not NaN.
func (s *Series) beyond(t int64, before bool) (_ Sample, found bool) {
	var room [1]Sample
	if before {
		found = len(s.nearest(room[:], t-1, true)) > 0
	} else if t < MaxTime {
		found = len(s.nearest(room[:], t+1, false)) > 0
	}
	return room[0], found
}

// nth is the index of the n-th of those from i to before j, in one direction.
func nth(i, j, n int, backwards bool) int {
	if backwards {
		return j - 1 - n
	}
	return i + n
}

// A Chunk describes a part of a series.
type Chunk struct {
	First, Last    int64 // -1 if it is empty
	Samples, Bytes int
}

// ChunkCount is the number that Chunks yields, which is never zero.
func (s *Series) ChunkCount() int {
	if s.tailLen == 0 && s.chunks > 0 {
		return s.chunks
	}
	return s.chunks + 1
}

// Chunks yields the parts of the series.
func (s *Series) Chunks(yield func(Chunk) bool) {
	for n := range s.ChunkCount() {
		b := s.block(n)
		c := Chunk{-1, -1, b.len(), len(b.bytes) + cap(b.samples)*mem.SizeOf[Sample]()}
		if c.Samples > 0 {
			c.First, c.Last = b.timeAt(0), b.timeAt(c.Samples-1)
		}
		if !yield(c) {
			return
		}
	}
}

// PrefetchEnd asks for the next link towards the last sample, and reports whether there is another.
func (s *Series) PrefetchEnd(hint *value.Hint) (again bool) {
	if hint.Stage == 0 {
		mem.PrefetchPointer(s)
		mem.PrefetchPointer(&s.epoch)
		return true
	}
	if s.tailLen < s.tailCap {
		hint.Want(mem.BytesOf(&s.tailSamples()[:s.tailLen+1][s.tailLen]))
	}
	return false
}

// PrefetchStart is PrefetchEnd towards the first sample.
func (s *Series) PrefetchStart(hint *value.Hint) (again bool) {
	switch hint.Stage {
	case 0:
		return s.PrefetchEnd(hint)
	case 1:
		(s.directory + mem.Ref(s.start*mem.SizeOf[entry]())).PrefetchRange(min(s.chunks+1, 16) * mem.SizeOf[entry]())
		return true
	}
	s.prefetch(0)
	return false
}

// PolicyNamed returns NoPolicy for a name that is none's.
func PolicyNamed(name string) Policy { return Policy(max(slices.Index(PolicyNames, name), 0)) }
