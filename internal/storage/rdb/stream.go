package rdb

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"sync"
)

// A stream is a count of nodes, the nodes, and its state (see streamstate.go).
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

// A StreamID identifies an entry of a stream.
type StreamID struct{ Ms, Seq uint64 }

func (id StreamID) compare(other StreamID) int {
	return cmp.Or(cmp.Compare(id.Ms, other.Ms), cmp.Compare(id.Seq, other.Seq))
}

func rawID(b []byte) StreamID {
	return StreamID{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])}
}

func appendRawID(dst []byte, id StreamID) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, id.Ms), id.Seq)
}

// A streamCursor is a Value's place in a stream.
type streamCursor struct {
	base    StreamID
	names   [][]byte
	deleted int // entries still to come in this node

	entries     uint64 // live ones so far
	first, last StreamID
	state       *StreamState
}

// StreamState passes over any unread entries of a stream, and returns the rest of it.
// The result belongs to the caller.
func (v *Value) StreamState() (*StreamState, error) {
	v.drain()
	if err := v.Err(); err != nil {
		return nil, err
	}
	return v.stream.state, nil
}

// packedCount reads a count of things that take at least a byte of the pack each.
func (v *Value) packedCount() int {
	n := v.pack.integer()
	if n < 0 || n > int64(len(v.pack.rest)) {
		v.pack.fail()
		return 0
	}
	return int(n)
}

func (v *Value) openStreamNode() {
	c, p := &v.stream, &v.pack
	base := v.src.string()
	if len(base) != idSize {
		v.src.corrupt("stream node has no ID")
		return
	}
	p.open(listpack, v.src.string())
	v.inPack, v.left, c.deleted = true, v.packedCount(), v.packedCount()
	c.base, c.names = rawID(base), c.names[:0]
	for n := v.packedCount(); n > 0 && !p.bad; n-- {
		c.names = append(c.names, p.next().bytes(&v.src.scratch))
	}
	if p.integer() != 0 {
		p.fail()
	}
}

// decodeEntry reads an entry into v, and reports whether it is live.
func (v *Value) decodeEntry() bool {
	c, p := &v.stream, &v.pack
	start := p.taken
	flags := p.integer()
	v.ID = StreamID{c.base.Ms + uint64(p.integer()), c.base.Seq + uint64(p.integer())}
	v.Fields, v.text = v.Fields[:0], v.text[:0]
	if flags&entrySameNames != 0 {
		for _, name := range c.names {
			v.Fields = append(v.Fields, name, p.next().bytes(&v.text))
		}
	} else {
		for n := 2 * v.packedCount(); n > 0 && !p.bad; n-- {
			v.Fields = append(v.Fields, p.next().bytes(&v.text))
		}
	}
	if items := int64(p.taken - start); p.integer() != items || len(v.Fields) == 0 {
		p.fail()
	}
	if flags&entryDeleted == 0 {
		return true
	}
	c.deleted--
	return false
}

func (v *Value) readStreamEntry() {
	c := &v.stream
	for !v.decodeEntry() && !v.pack.bad {
	}
	if c.entries == 0 {
		c.first = v.ID
	} else if !v.pack.bad && v.ID.compare(c.last) <= 0 {
		v.src.corrupt("stream entries are out of order")
	}
	c.entries++
	c.last = v.ID
}

// skipDeleted passes over the entries that follow a node's last live one.
func (v *Value) skipDeleted() {
	for v.stream.deleted != 0 && !v.pack.bad {
		if v.decodeEntry() {
			v.pack.fail()
		}
	}
}

// checkStreamState holds the state against the entries.
func (v *Value) checkStreamState() {
	c := &v.stream
	if c.state.Length != c.entries || c.state.LastID.compare(c.last) < 0 {
		v.src.corrupt("stream's length or last ID disagrees with its entries")
	}
	if v.enc < encStreamV2 {
		c.state.FirstID = c.first
	}
}

var spareNodes = sync.Pool{New: func() any { return new(StreamNode) }}

// AppendStream appends a whole stream of encoding state.Encoding(). Entries come in ascending
// order, each with names and values in turn. To write one in pieces, see StreamNode.
func AppendStream(dst []byte, entries iter.Seq2[StreamID, [][]byte], state *StreamState) []byte {
	dst = append(dst, len32, 0, 0, 0, 0)
	countAt, count := len(dst)-4, uint32(0)
	node := spareNodes.Get().(*StreamNode)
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
	binary.BigEndian.PutUint32(dst[countAt:], count)
	return AppendStreamState(node.Flush(dst), state)
}

// A StreamNode gathers entries into a node. A stream in pieces is AppendLength of the number
// of nodes, a Flush for each, and AppendStreamState. A node must stay under 1 GiB.
// The zero StreamNode is empty and ready for use.
type StreamNode struct {
	base    StreamID
	names   []byte // the first entry's, packed
	pairs   int    // the first entry's
	items   []byte // the packed entries
	count   int    // of items
	entries int
	scratch []byte
}

// Add copies in the next entry.
func (n *StreamNode) Add(id StreamID, fields [][]byte) {
	pairs := len(fields) / 2
	n.scratch = n.scratch[:0]
	for pair := range slices.Chunk(fields, 2) {
		n.scratch = appendListpackText(n.scratch, pair[0])
	}
	if n.entries == 0 {
		n.base, n.pairs, n.names = id, pairs, append(n.names[:0], n.scratch...)
	}
	same := bytes.Equal(n.scratch, n.names)
	flags, count := int64(entrySameNames), 3+pairs
	if !same {
		flags, count = 0, 4+2*pairs
	}
	b := appendListpackInt(n.items, flags)
	b = appendListpackInt(b, int64(id.Ms-n.base.Ms))
	b = appendListpackInt(b, int64(id.Seq-n.base.Seq))
	if !same {
		b = appendListpackInt(b, int64(pairs))
	}
	for i, field := range fields {
		if !same || i%2 == 1 {
			b = appendListpackText(b, field)
		}
	}
	n.items = appendListpackInt(b, int64(count))
	n.count += count + 1
	n.entries++
}

// Flush appends the node and empties it. An empty node appends nothing, and does not count as one.
func (n *StreamNode) Flush(dst []byte) []byte {
	if n.entries == 0 {
		return dst
	}
	head := appendListpackInt(n.scratch[:0], int64(n.entries))
	head = appendListpackInt(appendListpackInt(head, 0), int64(n.pairs))
	head = appendListpackInt(append(head, n.names...), 0)
	size := listpackHeader + len(head) + len(n.items) + 1

	dst = appendRawID(AppendLength(dst, idSize), n.base)
	dst = binary.LittleEndian.AppendUint32(AppendLength(dst, size), uint32(size))
	dst = binary.LittleEndian.AppendUint16(dst, uint16(min(4+n.pairs+n.count, uncounted)))
	dst = append(append(append(dst, head...), n.items...), packEnd)
	n.scratch, n.items, n.count, n.entries = head, n.items[:0], 0, 0
	return dst
}
