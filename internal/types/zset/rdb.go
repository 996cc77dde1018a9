package zset

import (
	"math"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// Each has members and scores in turn. Only encBinary is written, in any order.
const (
	encText     rdb.Encoding = 3 // counted; a score is a length byte and decimal text
	encBinary   rdb.Encoding = 5 // counted; a score is 8 bytes
	encZiplist  rdb.Encoding = 12
	encListpack rdb.Encoding = 17
)

// Codec reads and writes sorted sets.
var Codec = rdb.Codec{
	Forms: []rdb.Form{
		{Encoding: encText, Skip: skipCounted},
		{Encoding: encBinary, Skip: skipCounted},
		{Encoding: encZiplist, Skip: (*rdb.Value).SkipText},
		{Encoding: encListpack, Skip: (*rdb.Value).SkipText},
	},
	Append: func(dst []byte, cell *value.Cell) ([]byte, rdb.Encoding) {
		s := Of(cell)
		dst = rdb.AppendLength(dst, s.Len())
		s.Skim(Span{To: s.Len()}, false, func(member []byte, score float64) bool {
			dst = appendScored(dst, member, score)
			return true
		})
		return dst, encBinary
	},
	Freeze: func(cell *value.Cell, out *[]byte) (value.Frozen, rdb.Encoding) {
		*out = rdb.AppendLength(*out, Of(cell).Len())
		return Freeze(cell, func(member []byte, score float64) { *out = appendScored(*out, member, score) }), encBinary
	},
	Load: loadRDB,
}

func appendScored(dst, member []byte, score float64) []byte {
	return rdb.AppendFloat64(rdb.AppendString(dst, member), score)
}

func skipCounted(v *rdb.Value) {
	for n := v.Count(); n > 0 && v.More(); n-- {
		v.SkipText()
		readRDBScore(v)
	}
}

func readRDBScore(v *rdb.Value) float64 {
	switch v.Encoding {
	case encBinary:
		return v.Float64()
	case encText:
		return readTextScore(v)
	}
	return v.Pack().Float()
}

func readTextScore(v *rdb.Value) float64 {
	switch n := v.Byte(); n {
	case 253:
		return math.NaN()
	case 254:
		return math.Inf(1)
	case 255:
		return math.Inf(-1)
	default:
		return rdb.ParseFloat(v.Bytes(int(n)))
	}
}

func loadRDB(cell *value.Cell, v *rdb.Value, _, _ int64) {
	switch v.Encoding {
	case encText, encBinary:
		v.BeginCounted()
	case encZiplist:
		v.BeginPacked(rdb.Ziplist, 2)
	case encListpack:
		v.BeginPacked(rdb.Listpack, 2)
	}
	b := NewBuilder()
	defer b.Release()
	b.Expect(v.Left())
	for v.Next() {
		member, score := v.Item(), readRDBScore(v)
		if math.IsNaN(score) {
			v.Corrupt("score is not a number")
			return
		}
		b.Append(member, score)
	}
	if !b.Distinct() {
		v.Repeated()
	}
	if v.OK() {
		b.Store(cell)
	}
}
