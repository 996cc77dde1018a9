package series

import (
	"encoding/binary"
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/series/gorilla"
	"github.com/redstartdb/redstart/internal/types/series/labels"
)

// A loader reads the RDB form, which save.go describes, in any of its versions.
type loader struct {
	rdb.ModuleReader
	v       *rdb.Value
	series  *Series
	heap    *mem.Heap
	room    *scratch
	pending []Sample
	latest  int64
}

func loadRDB(cell *value.Cell, v *rdb.Value, _, _ int64) {
	if v.ModuleVersion > latestVersion {
		v.Unsupported("a later form of time series")
		return
	}
	l := loader{ModuleReader: v.Module(), v: v, series: new(Series), room: borrowScratch(), latest: -1}
	defer l.room.release()
	l.pending = l.room.samples[:0]
	l.readHead()
	cell.PutObject(Type, l.series)
	if l.heap = cell.Heap(); v.Direct {
		l.readDirectChunks()
	}
	for n := l.Unsigned(); n > 0 && v.More(); n-- {
		switch {
		case !l.has(versionChunks):
			l.add(l.Unsigned(), math.Float64bits(l.Double()))
		case l.series.Uncompressed:
			l.readPlainChunk()
		default:
			l.readCompressedChunk()
		}
	}
	l.series.pushAll(l.heap, l.pending, l.room)
	l.End()
}

// unpackedBytes allows for the index of labels, and for samples that take two bits in Redis's coding and two words in a chunk.
func unpackedBytes(v *rdb.Value) (bytes int) {
	l := loader{ModuleReader: v.Module(), v: v, series: new(Series)}
	l.readHead()
	if l.has(versionChunks) && !l.series.Uncompressed {
		for n := l.Unsigned(); n > 0 && v.More(); n-- {
			r, count := l.openCompressedChunk()
			bytes += max(int(min(count, uint64(4*len(r.Stream))))*plainSampleBytes-len(r.Stream), 0)
		}
	}
	return bytes + len(l.series.labels) + 2*labels.BytesPerLabel*l.series.labels.Len()
}

func (l *loader) has(version int) bool { return l.v.ModuleVersion >= version }

func (l *loader) upTo(most uint64) int64 {
	n := l.Unsigned()
	if n > most {
		l.v.Corrupt("a number in a time series is out of range")
		return 0
	}
	return int64(n)
}

func (l *loader) readHead() {
	s := l.series
	l.Text() // the key
	s.Retention, s.Uncompressed = l.upTo(MaxTime), true
	size := config.ChunkSize(l.upTo(math.MaxInt32))
	if !l.has(versionChunks) {
		size *= plainSampleBytes
	}
	if s.ChunkSize = int32(size); !size.Valid() { // Older versions of Redis took any.
		s.ChunkSize = int32(min(max(size&^7, 48), 1<<20))
	}
	if l.has(versionOptions) {
		s.Uncompressed = l.Unsigned()&optionUncompressed != 0
	}
	if l.has(versionChunks) {
		_, _, _ = l.Unsigned(), l.Double(), l.Unsigned() // The chunks tell the last sample and the count.
		if l.has(versionPolicy) {
			s.Duplicates = Policy(l.upTo(uint64(KeepSum)))
		}
		if l.Unsigned() != 0 {
			s.source = ownName(l.Text())
		}
	}
	if l.has(versionIgnore) {
		s.IgnoreTime, s.IgnoreValue = l.upTo(MaxTime), l.Double()
	}
	var set labels.Builder
	for n := l.Unsigned(); n > 0 && l.v.More(); n-- {
		set.Add(l.Text())
		set.Add(l.Text())
	}
	s.labels = set.Set()
	for n := l.Unsigned(); n > 0 && l.v.More(); n-- {
		l.readRule()
	}
}

func (l *loader) readRule() {
	r := Rule{Destination: ownName(l.Text()), Grid: Grid{Bucket: l.upTo(MaxTime)}}
	if l.has(versionAlignment) {
		r.Alignment = l.upTo(MaxTime)
	}
	r.Aggregator, r.open = Aggregator(l.upTo(uint64(CountAll))), int64(l.Unsigned())
	if r.Bucket == 0 || r.Aggregator == 0 || r.open < noBucket {
		l.v.Corrupt("invalid compaction rule")
		return
	}
	hasSamples := !l.has(versionNaN) || l.Unsigned() != 0
	if r.stats = l.readStats(r.Aggregator); r.open == noBucket || !hasSamples && r.Aggregator != TWA {
		r.stats = Stats{}
	}
	l.series.rules = append(l.series.rules, r)
}

func (l *loader) readStats(a Aggregator) Stats {
	s := Stats{count: 1}
	switch a {
	case Min, Max, Range:
		if s.max, s.min = l.Double(), l.Double(); !l.has(versionAlignment) {
			l.Text()
		}
	case Avg:
		s.sum, s.count = l.Double(), countOf(l.Double())
		if s.shrunkSum = s.sum * shrinkage; l.has(versionOverflow) && l.Unsigned() != 0 {
			s.sum, s.shrunkSum = math.Copysign(math.Inf(1), s.sum), s.shrunkSum*float64(s.count)
		}
	case First:
		if s.first = l.Double(); l.has(versionPolicy) && l.Unsigned() != 0 {
			s.count = 0
		}
	case StdP, StdS, VarP, VarS:
		s.sum, s.squares, s.count = l.Double(), l.Double(), l.upTo(maxScaled)
	case TWA:
		c := &s.curve
		c.area, c.tip = l.Double(), Sample{l.upTo(MaxTime), l.Double()}
		edge, _ := int64(l.Unsigned()), l.Unsigned()
		c.begin, c.end, c.led = int64(l.Unsigned()), int64(l.Unsigned()), l.Unsigned() == 0
		if s.count, _ = l.upTo(maxScaled), l.Unsigned(); s.count == 0 && c.led {
			c.begin = edge
		}
	default:
		l.readOneValue(a, &s)
	}
	return s
}

func (l *loader) readOneValue(a Aggregator, s *Stats) {
	switch v := l.Double(); a {
	case Count, CountAll:
		s.count = countOf(v)
	case CountNaN:
		s.nans = countOf(v)
	default:
		s.sum, s.last = v, v
	}
	if l.has(versionPolicy) && !l.has(versionPlainValue) {
		l.Unsigned()
	}
}

func countOf(f float64) int64 {
	if f > 0 && f < maxScaled {
		return int64(f)
	}
	return 0
}

func (l *loader) readPlainChunk() {
	_, count, _, samples := l.Unsigned(), l.Unsigned(), l.Unsigned(), l.Text()
	if count > uint64(len(samples)/plainSampleBytes) {
		l.v.Corrupt("a chunk of a time series is too short")
	}
	for ; count > 0 && l.v.OK(); count, samples = count-1, samples[plainSampleBytes:] {
		l.add(binary.LittleEndian.Uint64(samples), binary.LittleEndian.Uint64(samples[8:]))
	}
}

func (l *loader) openCompressedChunk() (_ gorilla.Reader, count uint64) {
	_, count, _, value, time := l.Unsigned(), l.Unsigned(), l.Unsigned(), l.Unsigned(), l.Unsigned()
	const stateFields = 5
	for range stateFields {
		l.Unsigned()
	}
	return gorilla.Reader{State: gorilla.After(time, value), Stream: l.Text()}, count
}

func (l *loader) readCompressedChunk() {
	r, count := l.openCompressedChunk()
	if count == 0 {
		return
	}
	l.add(r.Time, r.Value)
	for count--; count > 0 && l.v.OK(); {
		run := l.pending[len(l.pending):chunkSamples]
		run = run[:min(count, uint64(len(run)))]
		if count -= uint64(len(run)); !gorilla.Read(&r, run) {
			l.v.Corrupt(malformedChunk)
		}
		l.accept(run)
	}
}

const (
	malformedChunk = "a chunk of a time series is malformed"
	outOfOrder     = "the samples of a time series are out of order"
)

func (l *loader) add(time, value uint64) {
	l.accept(append(l.pending[len(l.pending):], Sample{int64(time), math.Float64frombits(value)}))
}

// accept takes in samples that have been put right after the pending ones.
func (l *loader) accept(run []Sample) {
	latest := l.latest
	for _, s := range run {
		if s.Time <= latest {
			l.v.Corrupt(outOfOrder)
			return
		}
		latest = s.Time
	}
	l.latest, l.pending = latest, l.pending[:len(l.pending)+len(run)]
	if len(l.pending) == chunkSamples {
		l.series.pushAll(l.heap, l.pending, l.room)
		l.pending = l.pending[:0]
	}
}
