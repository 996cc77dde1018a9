package str

import (
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

const encString rdb.Encoding = 0

// Codec reads and writes strings.
var Codec = rdb.Codec{
	Forms: []rdb.Form{{Encoding: encString, Skip: (*rdb.Value).SkipText}},
	Append: func(dst []byte, cell *value.Cell) ([]byte, rdb.Encoding) {
		if cell.Form() == asciiForm { // Element would allocate.
			var digits value.Digits
			return rdb.AppendString(dst, Of(cell).Bytes(&digits)), encString
		}
		return rdb.AppendElement(dst, Of(cell).Element()), encString
	},
	Freeze: func(cell *value.Cell, out *[]byte) (value.Frozen, rdb.Encoding) {
		*out = rdb.AppendLength(*out, cell.Object().Len())
		return Freeze(cell, func(block []byte) { *out = append(*out, block...) }), encString
	},
	Load: func(cell *value.Cell, v *rdb.Value, expireAt, _ int64) { Of(cell).Set(v.Text(), expireAt) },
}
