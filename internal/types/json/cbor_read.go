package json

import (
	"math"
	"slices"
	"unicode/utf8"
)

// A cborReader adds the items of CBOR data to a Builder. Its methods report false if the data is unsound.
type cborReader struct {
	*Builder
	rest []byte
}

// parseCBOR takes what Redis writes: items of a stated length, with text for keys.
func (b *Builder) parseCBOR(data []byte) (v Value, ok bool) {
	r, start := cborReader{b, data}, len(b.buf)
	if !r.value(0) || len(r.rest) > 0 {
		return Value{}, false
	}
	return b.since(start), true
}

func (r *cborReader) take(n uint64) (taken []byte, ok bool) {
	if n > uint64(len(r.rest)) {
		return nil, false
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken, true
}

func (r *cborReader) head() (first byte, n uint64, ok bool) {
	if len(r.rest) == 0 {
		return 0, 0, false
	}
	first, r.rest = r.rest[0], r.rest[1:]
	low := first & cborLowBits
	if low < cborOneByte {
		return first, uint64(low), true
	}
	argument, ok := r.take(1 << (low - cborOneByte))
	for _, b := range argument {
		n = n<<8 | uint64(b)
	}
	return first, n, ok && len(argument) <= 8
}

// string reads one of a major type.
func (r *cborReader) string(major byte) (content []byte, ok bool) {
	first, n, ok := r.head()
	if !ok || first&^cborLowBits != major {
		return nil, false
	}
	return r.take(n)
}

func (r *cborReader) value(depth int) bool {
	first, n, ok := r.head()
	switch major := first &^ cborLowBits; {
	case !ok || !r.room(0):
		return false
	case major == cborUnsigned:
		r.buf = appendUint(r.buf, n)
	case major == cborNegative && n <= math.MaxInt64:
		r.buf = appendInt(r.buf, ^int64(n))
	case major == cborText:
		text, ok := r.take(n)
		return ok && utf8.Valid(text) && r.Add(TextValue(text))
	case major == cborArray && depth < MaxDepth:
		return r.container(Array, n, depth+1)
	case major == cborMap && depth < MaxDepth:
		return r.container(Object, n, depth+1)
	case major == cborTag && depth < MaxDepth:
		return r.typedArray(n)
	case first == cborNull:
		r.Add(NullValue())
	case first == cborFalse || first == cborTrue:
		r.Add(BoolValue(first == cborTrue))
	case first == cborHalf:
		return r.addFloat(floatOf(tagHalf, n))
	case first == cborSingle:
		return r.addFloat(floatOf(tagFloat32, n))
	case first == cborDouble:
		return r.addFloat(floatOf(tagFloat64, n))
	default:
		return false
	}
	return true
}

// addFloat reports false for a number that JSON cannot spell.
func (b *Builder) addFloat(f float64) bool {
	if math.IsInf(f, 0) || math.IsNaN(f) || !b.room(0) {
		return false
	}
	b.buf = appendFloat(b.buf, f)
	return true
}

func (r *cborReader) container(kind Kind, count uint64, depth int) bool {
	c := r.Begin(kind)
	for range count {
		if kind == Object {
			if name, ok := r.string(cborText); !ok || !utf8.Valid(name) || !r.Name(name) {
				return false
			}
		}
		if !r.value(depth) {
			return false
		}
	}
	r.End(c, int(count))
	return true
}

func (r *cborReader) typedArray(number uint64) bool {
	i := slices.IndexFunc(typedArrays, func(t typedArray) bool { return t.number == number })
	data, ok := r.string(cborBytes)
	if !ok || i < 0 || len(data)%typedArrays[i].elements.width() != 0 {
		return false
	}
	t, c := typedArrays[i].elements, r.Begin(Array)
	for payload := range slices.Chunk(data, t.width()) {
		switch v := (Value{payload, t}); {
		case !r.room(0):
			return false
		case typedArrays[i].unsigned:
			r.buf = appendUint(r.buf, uint64(v.Int())&(math.MaxUint64>>(64-8*t.width())))
		case v.Kind() == Integer:
			r.buf = appendInt(r.buf, v.Int())
		case !r.addFloat(v.Float()):
			return false
		}
	}
	r.end(c, len(data)/t.width(), Precision(t))
	return true
}
