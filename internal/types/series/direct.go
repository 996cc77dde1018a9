package series

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// The direct form (see rdb.Direct) is the RDB form with our own chunks before Redis's, which then hold only the tail:
//
//	chunks  count, and for each: samples | NaNs | decimals | min | max | sum | column of times | column of values
//	column  base | step | width | shift | whether it is sparse | its bytes
const directName = "Rs-Series"

// appendDirectChunks appends a few chunks, and after the last the count of Redis's chunks.
func (w *saver) appendDirectChunks() {
	const chunksPerStep = 32
	out, n := rdb.ModuleWriter(*w.out), min(len(w.entries), chunksPerStep)
	for _, e := range w.entries[:n] {
		b := chunkBlock(e.ref)
		out = out.Unsigned(uint64(b.count)).Unsigned(uint64(b.nans)).Unsigned(uint64(b.decimals - notDecimal))
		out = out.Double(b.min).Double(b.max).Double(b.sum)
		for _, c := range [...]*column{&b.times, &b.values} {
			out = out.Unsigned(c.base).Unsigned(c.step).Unsigned(uint64(c.width)).Unsigned(uint64(c.shift)).Unsigned(flag(c.sparse))
			out = out.Text(b.bytes[int(c.at)-c.prefixBytes():][:c.size(b.bytes, b.len())])
		}
	}
	if w.entries = w.entries[n:]; len(w.entries) == 0 {
		out, w.direct = out.Unsigned(w.chunksFor(len(w.tail))), false
	}
	*w.out = out
}

// size returns the bytes that so many numbers take in a chunk.
func (c *column) size(chunk []byte, numbers int) int {
	return c.prefixBytes() + ((c.place(chunk, numbers-1)+1)*int(c.width)+7)/8
}

// readDirectChunks checks the layout and the order of times. What a chunk says of its values is believed, as they are.
func (l *loader) readDirectChunks() {
	for n := l.Unsigned(); n > 0 && l.v.More(); n-- {
		c := chunk{count: uint16(l.upTo(chunkSamples))}
		c.nans, c.decimals = uint16(l.upTo(uint64(c.count))), int8(l.upTo(maxDecimals-notDecimal))+notDecimal
		c.min, c.max, c.sum = l.Double(), l.Double(), l.Double()
		times, values := l.readColumn(&c.times, int(c.count)), l.readColumn(&c.values, int(c.count))
		if !l.v.OK() {
			return
		}
		ref := c.allocate(l.heap, len(times), len(values))
		bytes := chunkBlock(ref).bytes[mem.SizeOf[chunk]():]
		copy(bytes[copy(bytes, times):], values)
		l.adopt(ref)
	}
}

func (l *loader) readColumn(c *column, numbers int) []byte {
	c.base, c.step, c.width, c.shift, c.sparse = l.Unsigned(), l.Unsigned(), uint8(l.upTo(64)), uint8(l.upTo(63)), l.upTo(1) == 1
	c.at = uint16(c.prefixBytes())
	bytes := l.Text()
	if numbers == 0 || c.width > maxUnalignedWidth && c.width < 64 || c.sparse && (len(bytes) <= changeBytes || bytes[0]&1 == 0) ||
		len(bytes) != c.size(bytes, numbers) {
		l.v.Corrupt(malformedChunk)
	}
	return bytes
}

// adopt makes a chunk the last of the series, which has no tail yet.
func (l *loader) adopt(ref mem.Ref) {
	s, b := l.series, chunkBlock(ref)
	s.count, s.last = s.count+b.len(), b.at(b.len()-1)
	s.respace(l.heap, s.chunks, s.chunks, 1)
	s.enter(s.chunks-1, entry{b.timeAt(0), s.last.Time, ref})
	if b.timeAt(0) <= l.latest || !b.ascends(l.room) {
		l.v.Corrupt(outOfOrder)
	}
	l.latest = s.last.Time
}

// ascends reports whether each time of a chunk is later than the one before, given that the first is not negative.
func (b *block) ascends(room *scratch) bool {
	if c := &b.times; c.width == 0 {
		return b.len() == 1 || c.step > 0 && c.step <= (math.MaxInt64-c.base)/uint64(b.len()-1)
	}
	times := room.times[:b.len()]
	b.times.read(times, b.bytes, 0)
	for i, t := range times[1:] {
		if int64(t) <= int64(times[i]) {
			return false
		}
	}
	return true
}
