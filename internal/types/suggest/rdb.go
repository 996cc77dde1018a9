package suggest

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// The RDB form, in which strings end with a NUL:
//
//	count | for each entry, in any order: text | score | payload (from version 1) | a count that only indexes use (from version 2)
const (
	// Name is that of the type, in Redis.
	Name = "trietype0"
	// WordsVersion has texts and scores alone, and is also the form of the dictionaries of spell checks.
	WordsVersion    = 0
	payloadsVersion = 1
	countsVersion   = 2
)

// Codec reads every version, and writes the oldest that has all that a Set does.
var Codec = rdb.Codec{
	Forms: []rdb.Form{{Encoding: rdb.EncModule, Module: Name}},
	Append: func(dst []byte, cell *value.Cell) ([]byte, rdb.Encoding) {
		return Of(cell).AppendTo(rdb.BeginModule(dst, Name, payloadsVersion), payloadsVersion).End(), rdb.EncModule
	},
	Freeze: freezeRDB,
	Load:   loadRDB,
}

// AppendTo appends the Set in a version of the RDB form.
func (s *Set) AppendTo(w rdb.ModuleWriter, version int) rdb.ModuleWriter {
	w = w.Unsigned(uint64(s.count))
	var scratch []byte
	for e := range s.All {
		w = e.appendTo(w, version, &scratch)
	}
	return w
}

func (e Entry) appendTo(w rdb.ModuleWriter, version int, scratch *[]byte) rdb.ModuleWriter {
	*scratch = append(append((*scratch)[:0], e.Text...), 0)
	if w = w.Text(*scratch).Double(float64(e.Score)); version < payloadsVersion {
		return w
	}
	*scratch = append(append((*scratch)[:0], e.Payload...), 0)
	return w.Text(*scratch)
}

// frozenValue ends the value after the last entry.
type frozenValue struct {
	*frozen
	out *[]byte
}

func (f frozenValue) Step(heap *mem.Heap) (more bool) {
	if more = f.frozen.Step(heap); !more {
		*f.out = rdb.ModuleWriter(*f.out).End()
	}
	return more
}

func freezeRDB(cell *value.Cell, out *[]byte) (value.Frozen, rdb.Encoding) {
	s := Of(cell)
	*out = rdb.BeginModule(*out, Name, payloadsVersion).Unsigned(uint64(s.count))
	var scratch []byte
	return frozenValue{s.freeze(func(e Entry) { *out = e.appendTo(*out, payloadsVersion, &scratch) }), out}, rdb.EncModule
}

func loadRDB(cell *value.Cell, v *rdb.Value, _, _ int64) {
	if v.ModuleVersion > countsVersion {
		v.Unsupported("a later version of " + Name)
		return
	}
	s := New(cell.Heap())
	cell.PutObject(Type, s)
	readEntries(v, v.ModuleVersion, func(e Entry) { s.put(cell.Heap(), e.Text, e.Score, false, e.Payload) })
	v.Module().End()
}

// withoutEnd drops the last byte. After a payload Redis may have left another there than NUL.
func withoutEnd(text []byte) []byte { return text[:max(len(text)-1, 0)] }

// readEntries visits the entries that AppendTo wrote. Each is valid only during its visit.
func readEntries(v *rdb.Value, version int, visit func(Entry)) {
	r := v.Module()
	var text, payload []byte
	for count := r.Unsigned(); count > 0 && v.More(); count-- {
		text = append(text[:0], withoutEnd(r.Text())...)
		score := float32(r.Double())
		if version >= payloadsVersion {
			payload = withoutEnd(r.Text())
		}
		if v.OK() && storable(text) {
			visit(Entry{Text: text, Score: score, Payload: payload})
		}
		if version >= countsVersion {
			r.Unsigned()
		}
	}
}
