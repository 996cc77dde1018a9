package json

import (
	"encoding/binary"
	"math"
	"slices"
)

// The major types of CBOR (RFC 8949), in the top bits of an item's first byte.
const (
	cborUnsigned = iota << 5
	cborNegative
	cborBytes
	cborText
	cborArray
	cborMap
	cborTag
	cborSimple
)

const (
	cborFalse  = cborSimple | 20
	cborTrue   = cborSimple | 21
	cborNull   = cborSimple | 22
	cborHalf   = cborSimple | 25
	cborSingle = cborSimple | 26
	cborDouble = cborSimple | 27

	// The low bits from this on say that 1, 2, 4 or 8 bytes follow.
	cborOneByte = 24
	cborLowBits = 31
)

// A typedArray is a CBOR tag for little-endian numbers in a string of bytes (RFC 8746).
type typedArray struct {
	number   uint64
	elements tag
	unsigned bool
}

var typedArrays = []typedArray{
	{84, tagHalf, false}, {85, tagSingle, false}, {0x10000, tagBrain, false}, {86, tagFloat64, false},
	{72, tagInt, false}, {77, tagInt + 1, false}, {78, tagInt + 3, false}, {79, tagInt + 7, false},
	{64, tagInt, true}, {69, tagInt + 1, true}, {70, tagInt + 3, true}, {71, tagInt + 7, true},
}

func appendHead(dst []byte, major byte, n uint64) []byte {
	switch {
	case n < cborOneByte:
		return append(dst, major|byte(n))
	case n <= math.MaxUint8:
		return append(dst, major|cborOneByte, byte(n))
	case n <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(dst, major|(cborOneByte+1)), uint16(n))
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(dst, major|(cborOneByte+2)), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(dst, major|(cborOneByte+3)), n)
}

func appendCBORText(dst, text []byte) []byte {
	return append(appendHead(dst, cborText, uint64(len(text))), text...)
}

func appendCBORScalar(dst []byte, v Value) []byte {
	switch v.Kind() {
	case String:
		return appendCBORText(dst, v.b)
	case Integer:
		n := v.Int()
		return appendHead(dst, byte(n>>63)&cborNegative, uint64(n^n>>63))
	case Null:
		return append(dst, cborNull)
	case Bool:
		return append(dst, cborFalse+byte(v.tag-tagFalse))
	}
	if n, ok := v.Unsigned(); ok {
		return appendHead(dst, cborUnsigned, n)
	}
	f := v.Float()
	if float64(float32(f)) == f {
		return binary.BigEndian.AppendUint32(append(dst, cborSingle), math.Float32bits(float32(f)))
	}
	return binary.BigEndian.AppendUint64(append(dst, cborDouble), math.Float64bits(f))
}

// A cborWriter writes a document a piece at a time. It leaves only its nodes for later, so its stack is as deep as they lie.
type cborWriter struct {
	frozen *frozen // nil if the document does not change meanwhile
	stack  []cborFrame
}

// A cborFrame is the rest of a run, or of a node after a place or, for a string, an offset.
type cborFrame struct {
	items   Items
	node    *node
	place   place
	written int
}

// value writes the start of v, and reports whether that was all.
func (w *cborWriter) value(dst []byte, v Value) (_ []byte, whole bool) {
	if !v.IsContainer() && !v.tag.isNode() {
		return appendCBORScalar(dst, v), true
	}
	first, count := v, 0
	if v.tag.isNode() {
		n := w.frozen.then(v.node())
		if w.stack, count = append(w.stack, cborFrame{node: v.node()}), n.count; v.Kind() == String {
			return appendHead(dst, cborText, uint64(count)), false
		}
		first = n.at(place{}).run()
	} else {
		count = v.Len()
	}
	switch {
	case first.isNarrow():
		for _, typed := range typedArrays {
			if typed.elements == first.elementTag() {
				dst = appendHead(appendHead(dst, cborTag, typed.number), cborBytes, uint64(count*typed.elements.width()))
			}
		}
	case v.Kind() == Array:
		dst = appendHead(dst, cborArray, uint64(count))
	default:
		dst = appendHead(dst, cborMap, uint64(count))
	}
	dst, whole = w.run(dst, first)
	return dst, whole && !v.tag.isNode()
}

// run writes items up to the first node, and reports whether there was none.
func (w *cborWriter) run(dst []byte, run Value) (_ []byte, whole bool) {
	if run.isNarrow() {
		return append(dst, run.b[1:]...), true
	}
	return w.items(dst, run.Items(0))
}

func (w *cborWriter) items(dst []byte, it Items) (_ []byte, whole bool) {
	depth := len(w.stack)
	for it.Next() {
		if it.run.isNamed() {
			dst = appendCBORText(dst, it.Name)
		}
		if dst, whole = w.value(dst, it.Value); !whole {
			w.stack = slices.Insert(w.stack, depth, cborFrame{items: it})
			return dst, false
		}
	}
	return dst, true
}

// step writes about a leaf. There is more while the stack is not empty.
func (w *cborWriter) step(dst []byte) []byte {
	last := len(w.stack) - 1
	top := &w.stack[last]
	if top.node == nil {
		w.stack = w.stack[:last]
		dst, _ = w.items(dst, top.items)
		return dst
	}
	switch n := w.frozen.then(top.node); {
	case n.text != 0 && top.written < n.count:
		piece := n.textBytes()[top.written:min(top.written+maxRunBytes, n.count)]
		dst, top.written = append(dst, piece...), top.written+len(piece)
	case n.text == 0 && n.advance(&top.place):
		dst, _ = w.run(dst, n.at(top.place).run())
	default:
		w.stack = w.stack[:last]
	}
	return dst
}

func (v Value) appendCBOR(dst []byte) []byte {
	var w cborWriter
	for dst, _ = w.value(dst, v); len(w.stack) > 0; {
		dst = w.step(dst)
	}
	return dst
}
