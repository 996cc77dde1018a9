package array

import (
	"math"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// The RDB form, in which every number but an element is a length:
//
//	count | 0, or 1 and the index before the cursor | for each element, in any order: index | tag | element
const encArray rdb.Encoding = 28

// The tags.
const (
	tagText = iota
	tagInt
	tagDouble
	tagShortText
)

// Redis tags what fits in a word beside its own tag.
const (
	maxShortText = 7
	intLimit     = 1 << 61
)

// Codec reads and writes arrays.
var Codec = rdb.Codec{
	Forms:  []rdb.Form{{Encoding: encArray, Since: 14, Skip: skipRDB}},
	Append: appendRDB,
	Freeze: freezeRDB,
	Load:   loadRDB,
}

func appendRDB(dst []byte, cell *value.Cell) ([]byte, rdb.Encoding) {
	a := Of(cell)
	dst = appendHead(dst, a)
	a.Walk(0, MaxIndex, appendingTo(&dst))
	return dst, encArray
}

func freezeRDB(cell *value.Cell, out *[]byte) (value.Frozen, rdb.Encoding) {
	*out = appendHead(*out, Of(cell))
	return cell.Object().(*tree).freeze(appendingTo(out)), encArray
}

func appendHead(dst []byte, a Array) []byte {
	dst = rdb.AppendLength(dst, a.Count())
	if cursor := a.Cursor(); cursor > 0 {
		return rdb.AppendNumber(append(dst, 1), cursor-1)
	}
	return append(dst, 0)
}

func appendingTo(out *[]byte) Visitor {
	return func(index uint64, e Element) bool {
		*out = appendElement(rdb.AppendNumber(*out, index), e)
		return true
	}
}

func appendElement(dst []byte, e Element) []byte {
	if n, ok := e.Int(); ok && n >= -intLimit && n < intLimit {
		return rdb.AppendInt64(append(dst, tagInt), n)
	}
	if f, ok := e.double(); ok {
		return rdb.AppendFloat64(append(dst, tagDouble), f)
	}
	var digits Digits
	text := e.Text(&digits)
	if len(text) <= maxShortText {
		return rdb.AppendString(append(dst, tagShortText), text)
	}
	return rdb.AppendString(append(dst, tagText), text)
}

func readHead(v *rdb.Value) (count int, cursor uint64) {
	count = v.Count()
	switch v.Length() {
	case 0:
	case 1:
		cursor = readIndex(v) + 1
	default:
		v.Corrupt("invalid flag for an array's cursor")
	}
	return count, cursor
}

func readIndex(v *rdb.Value) uint64 {
	index := v.Length()
	if index > MaxIndex {
		v.Corrupt("invalid array index")
	}
	return index
}

func skipRDB(v *rdb.Value) {
	for n, _ := readHead(v); n > 0 && v.More(); n-- {
		v.Length()
		if tag := v.Length(); tag == tagInt || tag == tagDouble {
			v.Int64()
		} else {
			v.SkipText()
		}
	}
}

// loadRDB lets the later of two elements at one index win, as Redis does.
func loadRDB(cell *value.Cell, v *rdb.Value, _, _ int64) {
	a := Of(cell)
	count, cursor := readHead(v)
	var digits Digits
	for ; count > 0 && v.More(); count-- {
		index := readIndex(v)
		text := readElement(v, &digits)
		if v.OK() {
			a.Set(index, text)
		}
	}
	if cursor > 0 && cell.Exists() {
		a.Seek(cursor)
	}
}

func readElement(v *rdb.Value, digits *Digits) (text []byte) {
	switch tag := v.Length(); tag {
	case tagInt:
		return value.IntElement(v.Int64()).Append(digits[:0])
	case tagDouble:
		return appendDouble(digits[:0], math.Float64frombits(uint64(v.Int64())&^spareDoubleBits))
	case tagText, tagShortText:
		text = v.Text()
		if tag == tagShortText && len(text) > maxShortText {
			v.Corrupt("a short array element is too long")
		}
	default:
		v.Corrupt("unknown kind of array element")
	}
	return text
}
