package set

import (
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// A small set of integers is written as the intset that it is already, and any other as encPlain.
const (
	encPlain    rdb.Encoding = 2 // a count, then the members
	encIntset   rdb.Encoding = 11
	encListpack rdb.Encoding = 20
)

// Codec reads and writes sets.
var Codec = rdb.Codec{
	Forms: []rdb.Form{
		{Encoding: encPlain, Skip: rdb.SkipCounted},
		{Encoding: encIntset, Skip: (*rdb.Value).SkipText},
		{Encoding: encListpack, Skip: (*rdb.Value).SkipText},
	},
	Append: appendRDB,
	Freeze: func(cell *value.Cell, out *[]byte) (value.Frozen, rdb.Encoding) {
		*out = rdb.AppendLength(*out, Of(cell).Len())
		return Freeze(cell, func(e value.Element) { *out = rdb.AppendElement(*out, e) }), encPlain
	},
	Load: loadRDB,
}

func appendRDB(dst []byte, cell *value.Cell) ([]byte, rdb.Encoding) {
	s := Of(cell)
	if width, ints := s.PackedInts(); ints != nil {
		return rdb.AppendIntset(dst, width, ints), encIntset
	}
	dst = rdb.AppendLength(dst, s.Len())
	for member := range s.Skim {
		dst = rdb.AppendElement(dst, member)
	}
	return dst, encPlain
}

func loadRDB(cell *value.Cell, v *rdb.Value, _, _ int64) {
	switch v.Encoding {
	case encPlain:
		v.BeginCounted()
	case encIntset:
		v.BeginPacked(rdb.Intset, 1)
	case encListpack:
		v.BeginPacked(rdb.Listpack, 1)
	}
	s := Of(cell)
	if v.Left() <= maxPackedTexts {
		s.loadTexts(v)
	}
	v.ReadAhead(func(v *rdb.Value, m *rdb.Member) { m.Name = v.Item() },
		func(members [][]byte) { s.Prefetch(new(value.Hint), members) },
		func(m *rdb.Member) bool { return s.Add(m.Name) })
}

// loadTexts starts a small set. It collects members on the side, so that packed texts are allocated once,
// and leaves the rest of the run to its caller after one that does not belong among those.
func (s Set) loadTexts(v *rdb.Value) {
	texts := append(make(packedTexts, 0, 1<<10), 0)
	var other []byte
	for other == nil && v.Left() > 0 && v.Next() {
		member := v.Item()
		switch _, isInt := number.ParseInt(member); {
		case isInt && texts.len() == 0 || len(member) > maxPackedTextBytes:
			other = member
		case texts.find(member) != 0:
			v.Repeated()
		default:
			texts = texts.with(member)
			texts[0]++
		}
	}
	if texts.len() > 0 {
		copy(s.cell.Put(value.Set, textsForm, len(texts)), texts)
	}
	if other != nil {
		s.Add(other) // It differs from them all.
	}
}
