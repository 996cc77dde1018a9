package sketch

import (
	"bytes"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// Codec returns the RDB form of a module's type. save describes a value once, for both a dump and a snapshot in steps.
// load reads all but the end mark, of a value whose version is at most the given one.
func Codec(name string, version int, save func(*value.Cell, *Saver), load func(*value.Cell, *rdb.Value)) rdb.Codec {
	return rdb.Codec{
		Forms: []rdb.Form{{Encoding: rdb.EncModule, Module: name}},
		Flat:  true,
		Append: func(dst []byte, cell *value.Cell) ([]byte, rdb.Encoding) {
			s := Saver{w: rdb.BeginModule(dst, name, version)}
			save(cell, &s)
			return s.w.End(), rdb.EncModule
		},
		Freeze: func(cell *value.Cell, out *[]byte) (value.Frozen, rdb.Encoding) {
			f := &frozen{object: Of(cell).object, out: out, unread: map[mem.Ref]*frozenTable{}}
			s := Saver{w: rdb.BeginModule(nil, name, version), frozen: f}
			save(cell, &s)
			f.tables, f.object.frozen = append(f.tables, &frozenTable{before: s.w.End()}), f
			return f, rdb.EncModule
		},
		Load: func(cell *value.Cell, v *rdb.Value, _, _ int64) {
			if v.ModuleVersion > version {
				v.Unsupported("a later version of " + name)
				return
			}
			load(cell, v)
			v.Module().End()
		},
	}
}

// A Saver takes the operands of a sketch's RDB form.
type Saver struct {
	w      rdb.ModuleWriter
	frozen *frozen
}

// Unsigned appends integers.
func (s *Saver) Unsigned(numbers ...uint64) {
	for _, n := range numbers {
		s.w = s.w.Unsigned(n)
	}
}

// Double appends a number.
func (s *Saver) Double(f float64) { s.w = s.w.Double(f) }

// Text appends a string.
func (s *Saver) Text(text []byte) { s.w = s.w.Text(text) }

// Table is Text for bytes of a part that change only after Value.WillChange. A snapshot reads them later.
func (s *Saver) Table(table []byte) {
	s.w = s.w.BeginText(len(table))
	if s.frozen == nil {
		s.w = append(s.w, table...)
		return
	}
	t := &frozenTable{before: s.w, bytes: table, old: map[int][]byte{}}
	s.frozen.tables, s.frozen.unread[mem.RefOf(table)], s.w = append(s.frozen.tables, t), t, nil
}

// Probes land anywhere, so the blocks that are kept for a snapshot are small.
const blockBytes, stepBytes = 512, 16 << 10

// frozen reads the tables as they were, keeping a copy of each unread block that changes.
type frozen struct {
	object  *object
	out     *[]byte
	tables  []*frozenTable
	unread  map[mem.Ref]*frozenTable // by where they start
	removed []mem.Ref                // parts to free at the end
}

type frozenTable struct {
	before []byte // the operands since the last table
	bytes  []byte
	read   int
	old    map[int][]byte // by offset
}

func (t *frozenTable) block(at int) []byte { return t.bytes[at:min(at+blockBytes, len(t.bytes))] }

func (f *frozen) keep(table []byte, at, size int) {
	t := f.unread[mem.RefOf(table)]
	if t == nil {
		return
	}
	for block := max(at-at%blockBytes, t.read); block < at+size; block += blockBytes {
		if t.old[block] == nil {
			t.old[block] = bytes.Clone(t.block(block))
		}
	}
}

func (f *frozen) Step(*mem.Heap) (more bool) {
	t := f.tables[0]
	*f.out, t.before = append(*f.out, t.before...), nil
	for end := min(t.read+stepBytes, len(t.bytes)); t.read < end; t.read += blockBytes {
		block := t.old[t.read]
		if block == nil {
			block = t.block(t.read)
		}
		delete(t.old, t.read)
		*f.out = append(*f.out, block...)
	}
	if t.read >= len(t.bytes) {
		f.tables = f.tables[1:]
	}
	return len(f.tables) > 0
}

func (f *frozen) Thaw(heap *mem.Heap) {
	for _, ref := range f.removed {
		heap.Free(ref)
	}
	f.object.frozen = nil
}
