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
	for scale := 1.0; decimals <= maxDecimals; decimals, scale = decimals+1, scale*10 {
		n := scaleBy(dst, samples, scale)
		if n == len(samples) {
			return decimals
		}
		if !(math.Abs(samples[n].Value*scale) < maxScaled) {
			break
		}
	}
	for i, s := range samples {
		dst[i] = math.Float64bits(s.Value)
	}
	return notDecimal
}

// scaleBy returns how many values become whole numbers at a scale, before the first that does not.
func scaleBy(dst []uint64, samples []Sample, scale float64) int {
	const rounder = 3 << 51 // Adding it leaves no fraction, and the whole number in the lowest bits.
	dst = dst[:len(samples)]
	for i, s := range samples {
		scaled := float64(s.Value * scale)
		rounded := float64(scaled + rounder)
		if !(scaled < maxScaled && scaled > -maxScaled) || math.Float64bits((rounded-rounder)/scale) != math.Float64bits(s.Value) {
			return i
		}
		dst[i] = math.Float64bits(rounded) - math.Float64bits(rounder)
	}
	return len(samples)
}

func newChunk(heap *mem.Heap, samples []Sample, room *scratch) mem.Ref {
	times, values := room.times[:len(samples)], room.values[:len(samples)]
	low, high, sum, nans := math.Inf(1), math.Inf(-1), 0.0, uint16(0)
	for i, s := range samples {
		times[i] = uint64(s.Time)
		switch v := s.Value; {
		case v >= low && v <= high:
			sum += v
		case math.IsNaN(v):
			nans++
		default:
			if sum += v; v < low {
				low = v
			}
			if v > high {
				high = v
			}
		}
	}
	c := chunk{min: low, max: high, sum: sum, count: uint16(len(samples)), nans: nans, decimals: scaleValues(values, samples)}
	var timeBytes, valueBytes int
	c.times, timeBytes = planColumn(times)
	c.values, valueBytes = planColumn(values)
	ref := c.allocate(heap, timeBytes, valueBytes)
	b := chunkBlock(ref)
	b.times.write(b.bytes, times)
	b.values.write(b.bytes, values)
	return ref
}

// allocate stores the header, followed by zeros for columns of two sizes.
func (c chunk) allocate(heap *mem.Heap, timeBytes, valueBytes int) mem.Ref {
	header := mem.SizeOf[chunk]()
	c.size = uint16(header+timeBytes+valueBytes+8+7) &^ 7
	c.times.at, c.values.at = uint16(header+c.times.prefixBytes()), uint16(header+timeBytes+c.values.prefixBytes())
	ref := heap.AllocZeroed(int(c.size))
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
