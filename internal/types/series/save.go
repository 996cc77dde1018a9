package series

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/series/gorilla"
)

// The RDB form is that of Redis's module:
//
//	key | retention | chunk size | options | last time | last value | samples | policy | 0, or 1 and the source
//	IGNORE's time and value | count, and each label's name and value | count, and each rule | count, and each chunk
//
//	rule          destination | bucket | alignment | aggregator | open bucket | whether that has samples | what the aggregator keeps
//	compressed    bytes | samples | bits | first value | first time | gorilla.State | stream
//	uncompressed  first time | samples | bytes | for each sample, eight bytes of time and eight of value
//
// Chunks are cut at a fixed number of samples, so that equal series have equal dumps, and their count is known beforehand.

// Name is what TYPE replies, and the name in dumps.
const Name = "TSDB-TYPE"

// The versions of the form, by what each has added.
const (
	versionOptions = 1 + iota
	versionChunks
	versionPolicy
	versionOverflow
	_
	versionAlignment
	versionPlainValue
	versionIgnore
	versionNaN

	latestVersion = versionNaN
)

const (
	optionUncompressed = 1
	optionCompressed   = 2

	plainSampleBytes = 16
	maxSavedSamples  = 4096 // in a chunk
)

// Codec reads and writes time series.
var Codec = rdb.Codec{
	Forms:  []rdb.Form{{Encoding: rdb.EncModule, Module: Name}, {Encoding: rdb.EncModule, Module: directName, Direct: true}},
	Append: dialect(rdb.Common).append,
	AppendUnlinked: func(dst []byte, cell *value.Cell) ([]byte, rdb.Encoding) {
		s := Of(cell)
		unlinked := Series{Options: s.Options, store: s.store, labels: s.labels}
		return unlinked.appendRDB(dst, nil, rdb.Common), rdb.EncModule // RESTORE gives it its name.
	},
	Freeze:   dialect(rdb.Common).freeze,
	Direct:   &rdb.Codec{Append: dialect(rdb.Direct).append, Freeze: dialect(rdb.Direct).freeze},
	Load:     loadRDB,
	Unpacked: unpackedBytes,
}

type dialect rdb.Dialect

func (d dialect) append(dst []byte, cell *value.Cell) ([]byte, rdb.Encoding) {
	return Of(cell).appendRDB(dst, cell.Name(), rdb.Dialect(d)), rdb.EncModule
}

func (s *Series) appendRDB(dst, name []byte, d rdb.Dialect) []byte {
	w := s.beginSaving(&dst, name, d, s.entries(), s.tailSamples())
	for w.step() {
	}
	w.release()
	return dst
}

// A saver appends the chunks of the RDB form.
type saver struct {
	out          *[]byte
	uncompressed bool
	perChunk     int
	direct       bool // The entries go as they are.
	// These are left to read.
	entries []entry
	tail    []Sample

	pending []Sample
	coder   gorilla.Writer
	plain   []byte
}

var savers = sync.Pool{New: func() any { return new(saver) }}

// release keeps only the buffers, whose size is bounded by maxSavedSamples.
func (w *saver) release() {
	*w = saver{pending: w.pending[:0], coder: w.coder, plain: w.plain}
	savers.Put(w)
}

func (s *Series) beginSaving(out *[]byte, name []byte, d rdb.Dialect, entries []entry, tail []Sample) *saver {
	options, perChunk := uint64(optionCompressed), int(s.ChunkSize)/8
	if s.Uncompressed {
		options, perChunk = optionUncompressed, int(s.ChunkSize)/plainSampleBytes
	}
	perChunk = min(max(perChunk, 1), maxSavedSamples)
	module := Name
	if d == rdb.Direct {
		module = directName
	}
	w := rdb.BeginModule(*out, module, latestVersion).Text(name).Unsigned(uint64(s.Retention)).Unsigned(uint64(s.ChunkSize)).Unsigned(options)
	w = w.Unsigned(uint64(s.last.Time)).Double(s.last.Value).Unsigned(uint64(s.count)).Unsigned(uint64(s.Duplicates))
	if w = w.Unsigned(flag(s.source != nil)); s.source != nil {
		w = w.Text(s.source)
	}
	w = w.Unsigned(uint64(s.IgnoreTime)).Double(s.IgnoreValue).Unsigned(uint64(s.labels.Len()))
	for label, text := range s.labels.All {
		w = w.Text(mem.StringBytes(label)).Text(mem.StringBytes(text))
	}
	w = w.Unsigned(uint64(len(s.rules)))
	for i := range s.rules {
		w = s.rules[i].appendRDB(w)
	}
	saving := savers.Get().(*saver)
	saving.out, saving.uncompressed, saving.perChunk, saving.entries, saving.tail = out, s.Uncompressed, perChunk, entries, tail
	if saving.direct = d == rdb.Direct; saving.direct {
		*out = w.Unsigned(uint64(len(entries)))
	} else {
		*out = w.Unsigned(saving.chunksFor(s.count))
	}
	return saving
}

func (w *saver) chunksFor(samples int) uint64 {
	return uint64(max((samples+w.perChunk-1)/w.perChunk, 1))
}

func flag(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

func (r *Rule) appendRDB(w rdb.ModuleWriter) rdb.ModuleWriter {
	s, a := &r.stats, r.Aggregator
	w = w.Text(r.Destination).Unsigned(uint64(r.Bucket)).Unsigned(uint64(r.Alignment)).Unsigned(uint64(a))
	w = w.Unsigned(uint64(r.open)).Unsigned(flag(s.Has(a)))
	switch a {
	case Min, Max, Range:
		if s.count == 0 {
			return w.Double(-math.MaxFloat64).Double(math.MaxFloat64)
		}
		return w.Double(s.max).Double(s.min)
	case Avg:
		if s.overflowed() {
			return w.Double(s.Value(Avg)).Double(float64(s.count)).Unsigned(1)
		}
		return w.Double(s.sum).Double(float64(s.count)).Unsigned(0)
	case First:
		return w.Double(s.first).Unsigned(flag(s.count == 0))
	case StdP, StdS, VarP, VarS:
		return w.Double(s.sum).Double(s.squares).Unsigned(uint64(s.count))
	case TWA:
		c, bucket := &s.curve, r.around(max(r.open, 0))
		w = w.Double(c.area).Unsigned(uint64(c.tip.Time)).Double(c.tip.Value).Unsigned(uint64(bucket.first)).Unsigned(uint64(bucket.end()))
		return w.Unsigned(uint64(c.begin)).Unsigned(uint64(c.end)).Unsigned(flag(!c.led)).Unsigned(uint64(s.count)).Unsigned(0)
	}
	return w.Double(s.Value(a))
}

// step appends a few chunks, and after the last ends the value.
func (w *saver) step() (more bool) {
	if w.direct {
		w.appendDirectChunks()
		return true
	}
	room := borrowScratch()
	defer room.release()
	for len(w.pending) < maxSavedSamples && len(w.entries) > 0 {
		b := chunkBlock(w.entries[0].ref)
		w.pending, w.entries = append(w.pending, b.decode(0, b.len(), room)...), w.entries[1:]
	}
	if more = len(w.entries) > 0; !more {
		w.pending = append(w.pending, w.tail...)
	}
	rest := w.pending
	for ; len(rest) > w.perChunk || more && len(rest) == w.perChunk; rest = rest[w.perChunk:] {
		w.appendChunk(rest[:w.perChunk])
	}
	if w.pending = w.pending[:copy(w.pending, rest)]; !more {
		w.appendChunk(w.pending)
		*w.out = rdb.ModuleWriter(*w.out).End()
	}
	return more
}

// appendChunk is given no samples only for an empty series, which Redis expects to have a chunk with room for one.
func (w *saver) appendChunk(samples []Sample) {
	out, first := rdb.ModuleWriter(*w.out), Sample{}
	if len(samples) > 0 {
		first = samples[0]
	}
	if w.uncompressed {
		w.plain = w.plain[:0]
		for _, s := range samples {
			w.plain = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(w.plain, uint64(s.Time)), math.Float64bits(s.Value))
		}
		if len(samples) == 0 {
			w.plain = make([]byte, plainSampleBytes)
		}
		*w.out = out.Unsigned(uint64(first.Time)).Unsigned(uint64(len(samples))).Unsigned(uint64(len(w.plain))).Text(w.plain)
		return
	}
	c := &w.coder
	c.Reset(gorilla.After(uint64(first.Time), math.Float64bits(first.Value)))
	gorilla.Write(c, samples[min(1, len(samples)):])
	stream := c.Bytes()
	out = out.Unsigned(uint64(len(stream))).Unsigned(uint64(len(samples))).Unsigned(uint64(c.Bits))
	out = out.Unsigned(math.Float64bits(first.Value)).Unsigned(uint64(first.Time))
	*w.out = out.Unsigned(c.Time).Unsigned(c.Interval).Unsigned(c.Value).Unsigned(uint64(c.Leading)).Unsigned(uint64(c.Trailing)).Text(stream)
}

// frozen saves a series from copies of its directory and tail. Chunks never change, so it need only keep those that it knows from being freed.
type frozen struct {
	*saver
	store   *store
	dropped []mem.Ref
	done    bool
}

func (d dialect) freeze(cell *value.Cell, out *[]byte) (value.Frozen, rdb.Encoding) {
	s := Of(cell)
	s.epoch++
	s.frozen = &frozen{saver: s.beginSaving(out, cell.Name(), rdb.Dialect(d), slices.Clone(s.entries()), slices.Clone(s.tailSamples())), store: &s.store}
	return s.frozen, rdb.EncModule
}

func (f *frozen) Step(*mem.Heap) (more bool) {
	f.done = f.done || !f.step()
	return !f.done
}

func (f *frozen) Thaw(heap *mem.Heap) {
	for _, ref := range f.dropped {
		heap.Free(ref)
	}
	f.store.frozen = nil
	f.release()
}
