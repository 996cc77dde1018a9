package expression

import (
	"encoding/binary"
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// An encoded value is its kind, and then 8 bytes for a number, or a length and a text, or a count and the items of a list.
// One that is shown as something else has shownFlag in its kind, and that follows.
const shownFlag = 0x80

// AppendEncoded appends v in the form that Decode reads.
func (v *Value) AppendEncoded(dst []byte) []byte {
	kind := len(dst)
	dst = append(dst, byte(v.Kind))
	switch v.Kind {
	case Number:
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Number))
	case Text:
		dst = append(binary.AppendUvarint(dst, uint64(len(v.Text))), v.Text...)
	case List:
		dst = binary.AppendUvarint(dst, uint64(len(*v.more)))
	}
	if v.more != nil {
		if v.Kind != List {
			dst[kind] |= shownFlag
		}
		for i := range *v.more {
			dst = (*v.more)[i].AppendEncoded(dst)
		}
	}
	return dst
}

// Decode reads a value, which borrows the bytes, and returns those that follow it.
func Decode(b []byte) (v Value, rest []byte, ok bool) { return decode(b, MaxDepth) }

func decode(b []byte, depth int) (v Value, rest []byte, ok bool) {
	if len(b) == 0 || depth == 0 {
		return v, nil, false
	}
	v.Kind, rest = Kind(b[0]&^shownFlag), b[1:]
	items := uint64(b[0] / shownFlag)
	switch {
	case v.Kind == Number && len(rest) >= 8:
		v.Number, rest = math.Float64frombits(binary.LittleEndian.Uint64(rest)), rest[8:]
	case v.Kind == Text || v.Kind == List:
		length, size := binary.Uvarint(rest)
		if size <= 0 || length > uint64(len(rest)-size) {
			return Value{}, nil, false
		}
		if rest = rest[size:]; v.Kind == Text {
			v.Text, rest = mem.String(rest[:length]), rest[length:]
		} else {
			items = length
		}
	case v.Kind > Null:
		return Value{}, nil, false
	}
	if items > 0 || v.Kind == List {
		v.more = new([]Value)
	}
	for ; items > 0; items-- {
		var item Value
		if item, rest, ok = decode(rest, depth-1); !ok {
			return Value{}, nil, false
		}
		*v.more = append(*v.more, item)
	}
	return v, rest, true
}
