package series

import (
	"math"
	"sort"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// chunkSamples is the most that a chunk holds. Adding one out of order codes that many again.
const chunkSamples = 256

// A chunk is a run of samples in one allocation, which never changes: this header, two columns, and eight spare bytes for their loads.
//
// Measurements are mostly short decimals, whose bits look random. If all values of a chunk are, its column
// holds them as whole numbers of their last digit. Otherwise it holds their bits.
type chunk struct {
	times, values column
	// These sum up the values that are not NaN.
	min, max, sum float64

	epoch             uint32 // of the series, when the chunk was made
	size, count, nans uint16
	decimals          int8 // or notDecimal
}

const (
	notDecimal  = -1
	maxDecimals = 14
	// maxScaled keeps the rounding of a value times its scale from changing a digit.
	maxScaled = 1 << 50
)

// A scratch is room to work on one chunk.
type scratch struct {
	times, values [chunkSamples]uint64
	floats        [chunkSamples]float64
	samples       [chunkSamples + 1]Sample
	table         decimalTable
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func borrowScratch() *scratch { return scratches.Get().(*scratch) }

func (room *scratch) release() { scratches.Put(room) }

// scaleValues fills dst with the values as the column holds them.
func scaleValues(dst []uint64, samples []Sample) (decimals int8) {
	scale := 1.0
	for i := 0; i < len(samples) && decimals <= maxDecimals; {
		v := samples[i].Value
		n := int64(v*scale + math.Copysign(0.5, v))
		switch {
		case !(math.Abs(v*scale) < maxScaled):
			decimals = maxDecimals + 1
		case math.Float64bits(float64(n)/scale) == math.Float64bits(v):
			dst[i] = uint64(n)
			i++
		default:
			i, decimals, scale = 0, decimals+1, scale*10
		}
	}
	if decimals <= maxDecimals {
		return decimals
	}
	for i, s := range samples {
		dst[i] = math.Float64bits(s.Value)
	}
	return notDecimal
}

func newChunk(heap *mem.Heap, samples []Sample, room *scratch) mem.Ref {
	times, values := room.times[:len(samples)], room.values[:len(samples)]
	c := chunk{min: math.Inf(1), max: math.Inf(-1), count: uint16(len(samples)), decimals: scaleValues(values, samples)}
	for i, s := range samples {
		times[i] = uint64(s.Time)
		if s.Value < c.min {
			c.min = s.Value
		}
		if s.Value > c.max {
			c.max = s.Value
		}
		if math.IsNaN(s.Value) {
			c.nans++
		} else {
			c.sum += s.Value
		}
	}
	var timeBytes, valueBytes int
	c.times, timeBytes = planColumn(times)
	c.values, valueBytes = planColumn(values)
	header := mem.SizeOf[chunk]()
	size := (header + timeBytes + valueBytes + 8 + 7) &^ 7
	ref := heap.AllocZeroed(size)
	c.size = uint16(size)
	c.times.write(ref.Bytes(size), header, times)
	c.values.write(ref.Bytes(size), header+timeBytes, values)
	*mem.As[chunk](ref) = c
	return ref
}

// A block is a chunk, or else plain samples, in order of time.
type block struct {
	*chunk
	bytes   []byte
	samples []Sample
}

func chunkBlock(ref mem.Ref) block {
	c := mem.As[chunk](ref)
	return block{chunk: c, bytes: ref.Bytes(int(c.size))}
}

func (b *block) len() int {
	if b.chunk == nil {
		return len(b.samples)
	}
	return int(b.count)
}

func (b *block) timeAt(i int) int64 {
	if b.chunk == nil {
		return b.samples[i].Time
	}
	return int64(b.times.get(b.bytes, i))
}

func (b *block) scale() float64 { return math.Pow10(int(b.decimals)) }

func (b *block) at(i int) Sample {
	switch {
	case b.chunk == nil:
		return b.samples[i]
	case b.decimals == notDecimal:
		return Sample{b.timeAt(i), math.Float64frombits(b.values.get(b.bytes, i))}
	}
	return Sample{b.timeAt(i), float64(int64(b.values.get(b.bytes, i))) / b.scale()}
}

// through counts the samples up to a time.
func (b *block) through(t int64) int {
	n := b.len()
	switch {
	case n == 0 || t < b.timeAt(0):
		return 0
	case t >= b.timeAt(n-1):
		return n
	case b.chunk != nil && b.times.width == 0:
		return int((uint64(t)-b.times.base)/b.times.step) + 1
	}
	return sort.Search(n, func(i int) bool { return b.timeAt(i) > t })
}

// decodeValues returns the values from i to before j, which lie in room.
func (b *block) decodeValues(i, j int, room *scratch) []float64 {
	floats, numbers := room.floats[:j-i], room.values[:j-i]
	if b.chunk == nil {
		for n, sample := range b.samples[i:j] {
			floats[n] = sample.Value
		}
		return floats
	}
	if b.values.read(numbers, b.bytes, i); b.decimals == notDecimal {
		return mem.Cast[float64](mem.BytesOf(&room.values))[:j-i]
	}
	scale := b.scale()
	for n, number := range numbers {
		floats[n] = float64(int64(number)) / scale
	}
	return floats
}

// decode returns the samples from i to before j. Those of a chunk lie at the start of room.samples.
func (b *block) decode(i, j int, room *scratch) []Sample {
	if b.chunk == nil {
		return b.samples[i:j]
	}
	samples, times := room.samples[:j-i], room.times[:j-i]
	b.times.read(times, b.bytes, i)
	for n, v := range b.decodeValues(i, j, room) {
		samples[n] = Sample{int64(times[n]), v}
	}
	return samples
}

// A decimalTable has the values of a range of whole numbers of a last digit, each at that number modulo its size.
// Readings mostly stay within such a range, and summing them then takes a load where decoding takes a division.
type decimalTable struct {
	decimalRange
	values [tableSize]float64
}

type decimalRange struct {
	decimals  int8
	low, high int64 // from low to before high
}

const (
	tableBits = 11
	tableSize = 1 << tableBits
)

// covers reports whether the table has every value of a chunk. It adds up to so many for that.
func (t *decimalTable) covers(b *block, worth int) bool {
	c := &b.values
	if b.decimals == notDecimal || c.sparse || c.step != 0 || c.width+c.shift > tableBits {
		return false
	}
	scale := b.scale()
	low, high := int64(c.base), int64(math.Round(b.max*scale))+1
	next := decimalRange{b.decimals, low, low}
	if t.decimals == b.decimals && max(high, t.high)-min(low, t.low) <= tableSize {
		next = t.decimalRange
	}
	for ; next.high < high && worth > 0; next.high, worth = next.high+1, worth-1 {
		t.values[uint64(next.high)%tableSize] = float64(next.high) / scale
	}
	for ; next.low > low && worth > 0; next.low, worth = next.low-1, worth-1 {
		t.values[uint64(next.low-1)%tableSize] = float64(next.low-1) / scale
	}
	t.decimalRange = next
	return next.low <= low && next.high >= high
}
