package json

import (
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// Name is the type's name in Redis, and in its files.
const Name = "ReJSON-RL"

// The versions of the RDB form.
const (
	versionTree      = 0 // an operand for each value's kind, and more for its content
	versionTextIndex = 2 // JSON text, and a flag for two more strings
	versionText      = 3
	versionCBOR      = 4 // one string. It alone keeps every float and Precision, and so is the one that is written.
)

// Codec reads and writes documents.
var Codec = rdb.Codec{
	Forms:  []rdb.Form{{Encoding: rdb.EncModule, Module: Name}},
	Append: appendRDB,
	Freeze: freezeRDB,
	Load:   loadRDB,
}

func appendRDB(dst []byte, cell *value.Cell) ([]byte, rdb.Encoding) {
	dst = rdb.BeginModule(dst, Name, versionCBOR)
	start := len(dst)
	dst = Root(cell).appendCBOR(dst)
	var head [16]byte
	dst = slices.Insert(dst, start, rdb.ModuleWriter(head[:0]).BeginText(len(dst)-start)...)
	return rdb.ModuleWriter(dst).End(), rdb.EncModule
}

// A frozenWriter goes through a document twice, as the length of its string comes first.
type frozenWriter struct {
	cborWriter
	doc  *document
	root Value
	out  *[]byte

	measuring bool
	length    int
	scratch   []byte
}

func freezeRDB(cell *value.Cell, out *[]byte) (value.Frozen, rdb.Encoding) {
	*out = rdb.BeginModule(*out, Name, versionCBOR)
	w := &frozenWriter{doc: cell.Object().(*document), root: Root(cell), out: out, measuring: true}
	w.doc.freeze()
	w.frozen = w.doc.frozen
	w.scratch, _ = w.value(nil, w.root)
	w.length = len(w.scratch)
	return w, rdb.EncModule
}

func (w *frozenWriter) Step(*mem.Heap) (more bool) {
	const measuredAtOnce = 64 << 10
	switch {
	case w.measuring && len(w.stack) > 0:
		for w.scratch = w.scratch[:0]; len(w.stack) > 0 && len(w.scratch) < measuredAtOnce; {
			w.scratch = w.step(w.scratch)
		}
		w.length += len(w.scratch)
	case w.measuring:
		*w.out, _ = w.value(rdb.ModuleWriter(*w.out).BeginText(w.length), w.root)
		w.measuring = false
	case len(w.stack) > 0:
		for start := len(*w.out); len(w.stack) > 0 && len(*w.out) == start; {
			*w.out = w.step(*w.out)
		}
	default:
		*w.out = rdb.ModuleWriter(*w.out).End()
		return false
	}
	return true
}

func (w *frozenWriter) Thaw(heap *mem.Heap) { w.doc.thaw(heap) }

type loader struct {
	Builder
	editor Editor
}

var loaders = sync.Pool{New: func() any { return new(loader) }}

func loadRDB(cell *value.Cell, v *rdb.Value, _, _ int64) {
	const maxPooledBytes = 1 << 20
	l := loaders.Get().(*loader)
	root, ok := l.read(v)
	if !ok {
		v.Corrupt("invalid JSON document")
	}
	if v.Module().End(); v.OK() {
		l.editor.Open(cell)
		l.editor.Replace(root)
		l.editor.Close()
	}
	if l.Reset(); l.Size()+l.editor.Size() <= maxPooledBytes {
		loaders.Put(l)
	}
}

func (b *Builder) read(v *rdb.Value) (root Value, ok bool) {
	switch r := v.Module(); v.ModuleVersion {
	case versionCBOR:
		return b.parseCBOR(r.Text())
	case versionText, versionTextIndex:
		root, err := b.Parse(r.Text(), 0)
		if v.ModuleVersion == versionTextIndex && r.Unsigned() > 0 {
			r.Text()
			r.Text()
		}
		return root, err == nil
	case versionTree:
		if b.readTree(v, 0) {
			return b.since(0), true
		}
	default:
		v.Unsupported("a version of " + Name)
	}
	return Value{}, false
}

// The kinds in versionTree.
const (
	treeNull = 1 << iota
	treeString
	treeFloat
	treeInteger
	treeBool
	treeObject
	treeArray
	treeMember
)

func (b *Builder) readTree(v *rdb.Value, depth int) bool {
	r := v.Module()
	switch kind := r.Unsigned(); {
	case !v.More() || !b.room(0):
	case kind == treeNull:
		return b.Add(NullValue())
	case kind == treeString:
		text := r.Text()
		return utf8.Valid(text) && b.Add(TextValue(text))
	case kind == treeFloat:
		return b.addFloat(r.Double())
	case kind == treeInteger:
		b.buf = appendInt(b.buf, int64(r.Unsigned()))
		return true
	case kind == treeBool:
		return b.Add(BoolValue(string(r.Text()) == "1"))
	case kind == treeArray && depth < MaxDepth:
		return b.readTreeItems(v, Array, depth+1)
	case kind == treeObject && depth < MaxDepth:
		return b.readTreeItems(v, Object, depth+1)
	}
	return false
}

func (b *Builder) readTreeItems(v *rdb.Value, kind Kind, depth int) bool {
	r, c := v.Module(), b.Begin(kind)
	count := r.Unsigned()
	for range count {
		if kind == Object {
			isMember := r.Unsigned() == treeMember
			if name := r.Text(); !isMember || !utf8.Valid(name) || !b.Name(name) {
				return false
			}
		}
		if !b.readTree(v, depth) {
			return false
		}
	}
	b.End(c, int(count))
	return true
}
