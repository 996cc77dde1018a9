package list

import (
	"slices"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// Only encPlain is written: it is read without unpacking, can be cut between
// any two elements, and Redis packs a small list as it loads it.
const (
	encPlain     rdb.Encoding = 1  // a count, then the elements
	encZiplist   rdb.Encoding = 10 // one ziplist
	encZiplists  rdb.Encoding = 14 // a count, then ziplists
	encListpacks rdb.Encoding = 18 // a count, then a tag and a string for each node
)

// The tags of encListpacks.
const (
	plainNode  = 1
	packedNode = 2
)

// Codec reads and writes lists.
var Codec = rdb.Codec{
	Forms: []rdb.Form{
		{Encoding: encPlain, Skip: rdb.SkipCounted},
		{Encoding: encZiplist, Skip: (*rdb.Value).SkipText},
		{Encoding: encZiplists, Skip: rdb.SkipCounted},
		{Encoding: encListpacks, Skip: skipTaggedNodes},
	},
	Append: appendRDB,
	Freeze: func(cell *value.Cell, out *[]byte) (value.Frozen, rdb.Encoding) {
		*out = rdb.AppendLength(*out, Of(cell).Len())
		return Freeze(cell, func(e value.Element) { *out = rdb.AppendElement(*out, e) }), encPlain
	},
	Load: loadRDB,
}

func skipTaggedNodes(v *rdb.Value) {
	for n := v.Count(); n > 0 && v.More(); n-- {
		v.Length()
		v.SkipText()
	}
}

func appendRDB(dst []byte, cell *value.Cell) ([]byte, rdb.Encoding) {
	l := Of(cell)
	dst = rdb.AppendLength(dst, l.Len())
	var room [32][]byte
	for r := l.Read(Left, 0, l.Len()); r.Len() > 0; {
		texts := r.ShortTexts(room[:])
		if dst = rdb.AppendStrings(dst, texts); len(texts) == 0 {
			dst = rdb.AppendElement(dst, r.Next())
		}
	}
	return dst, encPlain
}

func loadRDB(cell *value.Cell, v *rdb.Value, _, _ int64) {
	nodes := 1
	if v.Encoding == encZiplists || v.Encoding == encListpacks {
		nodes = v.Count()
	}
	b := builder{List: Of(cell), scratch: newScratch()}
	for ; nodes > 0 && v.More(); nodes-- {
		for beginNode(v); v.Next(); {
			b.add(v.Item())
		}
	}
	b.store()
	b.release()
}

// A builder fills a missing key. It collects the first items on the side, so that a packed list is allocated once.
type builder struct {
	List
	*scratch
	count int
}

func (b *builder) add(text []byte) {
	if !b.cell.Exists() {
		if it, start := itemOf(text), len(b.run); start+it.size <= maxPartBytes {
			b.run = slices.Grow(b.run, it.size)[:start+it.size]
			it.encode(b.run[start:])
			b.count++
			return
		}
		b.store()
	}
	b.Push(Right, text)
}

func (b *builder) store() {
	if b.count > 0 && !b.cell.Exists() {
		b.pack(b.run, b.count)
	}
}

func beginNode(v *rdb.Value) {
	switch v.Encoding {
	case encPlain:
		v.BeginCounted()
	case encZiplist, encZiplists:
		v.BeginPacked(rdb.Ziplist, 1)
	case encListpacks:
		switch v.Length() {
		case plainNode:
			v.Begin(1)
		case packedNode:
			v.BeginPacked(rdb.Listpack, 1)
		default:
			v.Corrupt("unknown kind of list node")
		}
	}
}
