package list

import (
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
		for _, text := range texts {
			dst = rdb.AppendString(dst, text)
		}
		if len(texts) == 0 {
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
	for ; nodes > 0 && v.More(); nodes-- {
		for beginNode(v); v.Next(); {
			Of(cell).Push(Right, v.Item())
		}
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
