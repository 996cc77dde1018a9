package vectorset

import (
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/vector"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// The RDB form is that of Redis's module:
//
//	set     = dim, count, M<<8 | quantization, flags, [input dim, matrix], count of element
//	element = name, [attributes], vector, number of words, id, version<<24 | top level, a level..., peak<<32 | length
//	level   = number of links, room for links, ids, [the longest link, from version 1 on]
//
// We write version 0, for which Redis finds the longest links itself. So an element can be saved without a look at its neighbours.
const moduleName = "vectorset"

const (
	hasProjection = 1 << iota
	hasAttributes
)

// quantizations are in the order of their numbers.
var quantizations = []vector.Element{vector.Float32, vector.Quantized, vector.Binary}

// Codec reads and writes vector sets.
var Codec = rdb.Codec{
	Forms: []rdb.Form{{Encoding: rdb.EncModule, Module: moduleName}},
	Append: func(dst []byte, cell *value.Cell) ([]byte, rdb.Encoding) {
		f := newFrozen(Of(cell), &dst)
		for f.Step(nil) {
		}
		return dst, rdb.EncModule
	},
	Freeze: func(cell *value.Cell, out *[]byte) (value.Frozen, rdb.Encoding) {
		s := Of(cell)
		s.frozen = newFrozen(s, out)
		s.index.WillChange = s.frozen.save
		return s.frozen, rdb.EncModule
	},
	Load: loadRDB,
}

// A frozen saves a set as it was at one moment. It goes by ID, but saves an element out of turn
// before that or its links change. So all that it has yet to save is as it was, the IDs in links included.
type frozen struct {
	set        *Set
	out        *[]byte
	attributed bool
	next, end  vector.ID
	saved      []uint64 // a bit for each ID
	stored     []byte
}

func newFrozen(s *Set, out *[]byte) *frozen {
	f := &frozen{set: s, out: out, attributed: s.Attributed > 0, end: vector.ID(s.Len()), saved: make([]uint64, s.Len()/64+1)}
	var flags uint64
	if f.attributed {
		flags = hasAttributes
	}
	w := rdb.BeginModule(*out, moduleName, 0).Unsigned(uint64(s.Dim)).Unsigned(uint64(s.Len()))
	w = w.Unsigned(uint64(s.Links<<8 | slices.Index(quantizations, s.Element)))
	if s.matrix == 0 {
		*out = w.Unsigned(flags)
	} else {
		*out = w.Unsigned(flags | hasProjection).Unsigned(uint64(s.InputDim)).Text(s.matrix.Bytes(4 * len(s.Projection())))
	}
	return f
}

func (f *frozen) Step(*mem.Heap) (more bool) {
	const stepBytes, stepElements = 16 << 10, 4096
	start := len(*f.out)
	for end := min(f.next+stepElements, f.end); f.next < end && len(*f.out)-start < stepBytes; f.next++ {
		f.save(f.next)
	}
	if f.next < f.end {
		return true
	}
	*f.out = rdb.ModuleWriter(*f.out).End()
	return false
}

func (f *frozen) Thaw(*mem.Heap) { f.set.frozen, f.set.index.WillChange = nil, nil }

func (f *frozen) save(id vector.ID) {
	if id >= f.end || f.saved[id/64]>>(id%64)&1 != 0 {
		return
	}
	f.saved[id/64] |= 1 << (id % 64)
	x, e := &f.set.index, f.set.At(id)
	w := rdb.ModuleWriter(*f.out).Text(e.Name())
	if f.attributed {
		w = w.Text(e.Attributes())
	}
	f.stored = x.AppendStored(f.stored[:0], id)
	top, words := x.Level(id), 3
	for level := range top + 1 {
		words += 2 + len(x.Neighbours(id, level))
	}
	w = w.Text(f.stored).Unsigned(uint64(words)).Unsigned(uint64(id) + 1).Unsigned(uint64(top))
	for level, room := 0, 2*f.set.Links; level <= top; level, room = level+1, f.set.Links {
		links := x.Neighbours(id, level)
		w = w.Unsigned(uint64(len(links))).Unsigned(uint64(room))
		for _, to := range links {
			w = w.Unsigned(uint64(to) + 1)
		}
	}
	length, peak := e.Scales()
	*f.out = w.Unsigned(uint64(math.Float32bits(peak))<<32 | uint64(math.Float32bits(length)))
}

// A loader reads one set.
type loader struct {
	*rdb.Value
	rdb.ModuleReader
	heap   *mem.Heap
	set    *Set
	graph  *vector.Loader
	vector vector.Vector
	links  [vector.MaxLevel + 1][]uint64
	words  uint64 // that the element has left
	lastID uint64
}

func loadRDB(cell *value.Cell, v *rdb.Value, _, _ int64) {
	if v.ModuleVersion != 0 {
		v.Unsupported("a newer layout of vector sets")
		return
	}
	l := &loader{Value: v, ModuleReader: v.Module(), heap: cell.Heap()}
	dim, count, options, flags := l.Unsigned(), l.Unsigned(), l.Unsigned(), l.Unsigned()
	quantization, links := int(options&0xff), int(options>>8&0xffff)
	if links == 0 {
		links = DefaultLinks
	}
	if dim == 0 || dim > MaxDim || count > vector.MaxLen || quantization >= len(quantizations) || links < MinLinks || links > MaxLinks {
		v.Corrupt("invalid shape of a vector set")
		return
	}
	shape := Shape{Dim: int(dim), Element: quantizations[quantization], Links: links}
	var projection Projection
	if flags&hasProjection != 0 {
		shape.InputDim, projection = l.readProjection(dim)
	}
	if !v.OK() {
		return
	}
	l.set = Create(cell, shape, projection)
	l.graph = vector.NewLoader(&l.set.index)
	for ; count > 0 && v.More(); count-- {
		l.readElement(flags&hasAttributes != 0)
	}
	if l.End(); v.OK() {
		l.check(l.graph.Finish())
	}
	l.set.Added = l.lastID
}

func (l *loader) check(err error) {
	if err != nil {
		l.Corrupt(err.Error())
	}
}

func (l *loader) readProjection(dim uint64) (inputDim int, _ Projection) {
	input, matrix := l.Unsigned(), l.ModuleReader.Text()
	if input < dim || input > MaxDim || uint64(len(matrix)) != 4*input*dim || !vector.Finite(mem.Cast[float32](matrix)) {
		l.Corrupt("invalid projection of a vector set")
	}
	return int(input), mem.Cast[float32](matrix)
}

func (l *loader) readElement(attributed bool) {
	s, name := l.set, l.ModuleReader.Text()
	var attributes []byte
	if attributed {
		if attributes = l.ModuleReader.Text(); len(attributes) == 0 {
			attributes = nil
		}
	}
	stored := l.ModuleReader.Text()
	l.words = l.Unsigned()
	id, links, scales := l.word(), l.readLinks(), l.word()
	length, peak := math.Float32frombits(uint32(scales)), math.Float32frombits(uint32(scales>>32))
	switch {
	case len(stored) != s.index.Bytes() || l.words != 0:
		l.Corrupt("an element of a vector set has the wrong length")
	case length-length != 0:
		l.check(vector.ErrNotFinite)
	case s.Find(name) != 0:
		l.Repeated()
	default:
		l.check(l.vector.SetStored(s.Config(), stored, peak))
	}
	if l.OK() {
		e := s.newElement(l.heap, name, attributes)
		l.vector.Length, l.lastID = length, max(l.lastID, id)
		l.check(l.graph.Add(l.heap, &l.vector, uint64(e), id, links))
		s.enter(l.heap, e, &l.vector)
	}
}

func (l *loader) word() uint64 {
	if l.words == 0 {
		l.Corrupt("an element of a vector set is cut short")
		return 0
	}
	l.words--
	return l.Unsigned()
}

func (l *loader) readLinks() [][]uint64 {
	header := l.word()
	top, version := int(header&0xff), header>>24&0xff
	if top > vector.MaxLevel || version > 1 {
		l.Corrupt("invalid level or version of an element of a vector set")
		return nil
	}
	for level := range top + 1 {
		count, room := l.word(), l.word()
		if count > min(room, l.words) || room > 4*MaxLinks {
			l.Corrupt("an element of a vector set has too many links")
			return nil
		}
		l.links[level], l.words = slices.Grow(l.links[level][:0], int(count))[:count], l.words-count
		l.FillUnsigned(l.links[level])
		if version > 0 {
			l.word()
		}
	}
	return l.links[:top+1]
}
