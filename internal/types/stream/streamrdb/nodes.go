package streamrdb

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/stream"
)

// A stream is a count of nodes, the nodes, and its state (see state.go).
// A node is two strings, a 16-byte base ID and a listpack of:
//
//	live deleted name-count name... 0
//	flags ms-delta seq-delta (value... | pair-count (name value)...) item-count    per entry
//
// The flags say whether the entry is deleted, and whether it has the node's names.
const (
	entryDeleted   = 1
	entrySameNames = 2

	idSize = 16

	// Redis's default limits on a node.
	nodeEntries = 100
	nodeBytes   = 4096
)

// rawID returns the zero ID after an error in reading.
func rawID(b []byte) stream.ID {
	if len(b) != idSize {
		return stream.ID{}
	}
	return stream.ID{Ms: binary.BigEndian.Uint64(b), Seq: binary.BigEndian.Uint64(b[8:])}
}

func appendRawID(dst []byte, id stream.ID) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, id.Ms), id.Seq)
}

// A reader decodes the nodes of a stream.
type reader struct {
	v     *rdb.Value
	pack  rdb.Pack
	base  stream.ID
	names [][]byte // of the node, in nameText

	nameText []byte
	id       stream.ID
	fields   [][]byte

	entries     uint64 // live ones so far
	first, last stream.ID
}

var readers = sync.Pool{New: func() any { return new(reader) }}

// Read shows each entry to visit, with names and values in turn, and returns the rest of the stream.
// The IDs ascend, and there is at least one pair. After an error, which is left in v, the State is of no use.
func Read(v *rdb.Value, visit func(stream.ID, [][]byte)) *State {
	r := readers.Get().(*reader)
	r.v = v
	for n := v.Count(); n > 0 && v.More(); n-- {
		r.readNode(visit)
	}
	state := readState(v)
	if state.Length != r.entries || state.LastID.Less(r.last) {
		v.Corrupt("stream's length or last ID disagrees with its entries")
	}
	if state.Uncounted {
		state.FirstID = r.first
	}
	clear(r.fields[:cap(r.fields)]) // They point into the input.
	*r = reader{names: r.names, nameText: r.nameText, fields: r.fields}
	readers.Put(r)
	return state
}

func (r *reader) readNode(visit func(stream.ID, [][]byte)) {
	p, base := &r.pack, r.v.Text()
	if len(base) != idSize {
		r.v.Corrupt("stream node has no ID")
		return
	}
	p.Open(rdb.Listpack, r.v.Text())
	live, deleted := p.Count(), p.Count()
	r.base, r.names, r.nameText = rawID(base), r.names[:0], r.nameText[:0]
	for n := p.Count(); n > 0 && !p.Bad(); n-- {
		start := len(r.nameText)
		r.nameText = append(r.nameText, p.Text()...)
		r.names = append(r.names, r.nameText[start:])
	}
	if p.Int() != 0 {
		p.Fail()
	}
	for (live > 0 || deleted > 0) && !p.Bad() && r.v.OK() {
		if !r.readEntry() {
			deleted--
			continue
		}
		live--
		if r.entries == 0 {
			r.first = r.id
		} else if !r.last.Less(r.id) {
			r.v.Corrupt("stream entries are out of order")
			return
		}
		r.entries, r.last = r.entries+1, r.id
		visit(r.id, r.fields)
	}
	if live != 0 || deleted != 0 || !p.Done() {
		r.v.Corrupt("malformed packed value")
	}
}

// readEntry reports whether the entry is sound and live.
func (r *reader) readEntry() bool {
	p := &r.pack
	p.Release()
	start := p.Taken()
	flags := p.Int()
	r.id = stream.ID{Ms: r.base.Ms + uint64(p.Int()), Seq: r.base.Seq + uint64(p.Int())}
	r.fields = r.fields[:0]
	if flags&entrySameNames != 0 {
		for _, name := range r.names {
			r.fields = append(r.fields, name, p.Text())
		}
	} else {
		for n := 2 * p.Count(); n > 0 && !p.Bad(); n-- {
			r.fields = append(r.fields, p.Text())
		}
	}
	items := int64(p.Taken() - start)
	if p.Int() != items || len(r.fields) == 0 {
		p.Fail()
	}
	return flags&entryDeleted == 0 && !p.Bad()
}

func skip(v *rdb.Value) {
	for n := v.Count(); n > 0 && v.More(); n-- {
		v.SkipText()
		v.SkipText()
	}
	if v.More() {
		readState(v)
	}
}

var spareNodes = sync.Pool{New: func() any { return new(node) }}

// Append appends a whole stream of encoding state.Encoding(). Entries come in ascending
// order, each with names and values in turn. To write one in pieces, see node.
func Append(dst []byte, entries iter.Seq2[stream.ID, [][]byte], state *State) []byte {
	dst, countAt := rdb.ReserveLength(dst)
	count := 0
	node := spareNodes.Get().(*node)
	defer spareNodes.Put(node)
	for id, fields := range entries {
		if node.entries == nodeEntries || len(node.items) >= nodeBytes {
			dst = node.Flush(dst)
		}
		if node.entries == 0 {
			count++
		}
		node.Add(id, fields)
	}
	rdb.FillLength(dst, countAt, count)
	return appendState(node.Flush(dst), state)
}

// A node gathers entries. A stream in pieces is rdb.AppendLength of the number
// of nodes, a Flush for each, and appendState. A node must stay under 1 GiB.
// The zero node is empty and ready for use.
type node struct {
	base    stream.ID
	names   []byte // the first entry's, packed
	pairs   int    // the first entry's
	items   []byte // the packed entries
	count   int    // of items
	entries int
	scratch []byte
}

// Add copies in the next entry.
func (n *node) Add(id stream.ID, fields [][]byte) {
	pairs := len(fields) / 2
	n.scratch = n.scratch[:0]
	for pair := range slices.Chunk(fields, 2) {
		n.scratch = rdb.AppendListpackText(n.scratch, pair[0])
	}
	if n.entries == 0 {
		n.base, n.pairs, n.names = id, pairs, append(n.names[:0], n.scratch...)
	}
	same := bytes.Equal(n.scratch, n.names)
	flags, count := int64(entrySameNames), 3+pairs
	if !same {
		flags, count = 0, 4+2*pairs
	}
	b := rdb.AppendListpackInt(n.items, flags)
	b = rdb.AppendListpackInt(b, int64(id.Ms-n.base.Ms))
	b = rdb.AppendListpackInt(b, int64(id.Seq-n.base.Seq))
	if !same {
		b = rdb.AppendListpackInt(b, int64(pairs))
	}
	for i, field := range fields {
		if !same || i%2 == 1 {
			b = rdb.AppendListpackText(b, field)
		}
	}
	n.items = rdb.AppendListpackInt(b, int64(count))
	n.count += count + 1
	n.entries++
}

// Flush appends the node and empties it. An empty node appends nothing, and does not count as one.
func (n *node) Flush(dst []byte) []byte {
	if n.entries == 0 {
		return dst
	}
	head := rdb.AppendListpackInt(n.scratch[:0], int64(n.entries))
	head = rdb.AppendListpackInt(rdb.AppendListpackInt(head, 0), int64(n.pairs))
	head = rdb.AppendListpackInt(append(head, n.names...), 0)
	dst = appendRawID(rdb.AppendLength(dst, idSize), n.base)
	dst = rdb.AppendListpack(dst, 4+n.pairs+n.count, head, n.items)
	n.scratch, n.items, n.count, n.entries = head, n.items[:0], 0, 0
	return dst
}
