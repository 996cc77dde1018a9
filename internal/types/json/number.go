package json

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/number"
)

const (
	// A float64 tells apart all decimals of this many digits, so those are their own shortest text.
	maxDecimalDigits = 15
	maxPlaces        = 16
	placesBits       = 4

	// Floats from minPlainFloat up to maxPlainFloat are printed without an exponent.
	minPlainPlaces = 5
	minPlainFloat  = 1e-5
	maxPlainFloat  = 1e16
)

// MaxNumberBytes is the most that a number takes in a document.
const MaxNumberBytes = 9

var powersOfTen = [maxPlaces + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16}

// signed reads a payload of up to 8 bytes.
func (v Value) signed() int64 {
	var word uint64
	if cap(v.b) >= 8 {
		word = binary.LittleEndian.Uint64(v.b[:8])
	} else {
		for i, b := range v.b {
			word |= uint64(b) << (8 * i)
		}
	}
	spare := uint(64-8*len(v.b)) & 63
	return int64(word<<spare) >> spare
}

// Int returns an Integer.
func (v Value) Int() int64 {
	if v.tag >= tagSmall {
		return int64(v.tag - tagSmall)
	}
	return v.signed()
}

// Unsigned returns a Float that is really an integer above the largest int64.
func (v Value) Unsigned() (n uint64, ok bool) {
	if v.tag != tagUint {
		return 0, false
	}
	return uint64(v.signed()), true
}

func (v Value) isDecimal() bool { return v.tag&^7 == tagDecimal }

func (v Value) decimal() (digits int64, places int) {
	n := v.signed()
	return n >> placesBits, int(n&(maxPlaces-1)) + 1
}

// Float returns an Integer or a Float.
func (v Value) Float() float64 {
	if v.Kind() == Integer {
		return float64(v.Int())
	}
	if v.isDecimal() {
		digits, places := v.decimal()
		return float64(digits) / float64(powersOfTen[places])
	}
	return floatOf(v.tag, uint64(v.signed()))
}

func floatOf(t tag, payload uint64) float64 {
	switch t {
	case tagUint:
		return float64(payload)
	case tagFloat64:
		return math.Float64frombits(payload)
	case tagHalf:
		return number.FromHalf(uint16(payload))
	case tagBrain:
		return number.FromBFloat(uint16(payload))
	}
	return float64(math.Float32frombits(uint32(payload)))
}

// payloadOf returns the payload of the nearest float that a tag can hold, which may be infinite.
func payloadOf(t tag, f float64) uint64 {
	switch t {
	case tagFloat64:
		return math.Float64bits(f)
	case tagHalf:
		h, _ := number.ToHalf(float64(float32(f))) // Redis rounds twice.
		return uint64(h)
	case tagBrain:
		return uint64(number.ToBFloat(float32(f)))
	}
	return uint64(math.Float32bits(float32(f)))
}

// A Precision is a float type to which the numbers of arrays are rounded. The zero Precision leaves them alone.
type Precision tag

// The precisions.
const (
	FP16 = Precision(tagHalf)
	BF16 = Precision(tagBrain)
	FP32 = Precision(tagSingle)
	FP64 = Precision(tagFloat64)
)

// Round returns the nearest number of the Precision, and reports whether that is finite.
func (p Precision) Round(f float64) (rounded float64, ok bool) {
	rounded = floatOf(tag(p), payloadOf(tag(p), f))
	return rounded, !math.IsInf(rounded, 0)
}

// Precision is that of the array that a number is an element of.
func (v Value) Precision() Precision {
	if v.tag.isNarrow() {
		return Precision(v.tag)
	}
	return FP64
}

// widthOf is the fewest bytes that hold n.
func widthOf(n int64) int { return bits.Len64(uint64(n^n>>63))/8 + 1 }

// appendPayload may overwrite the capacity after it.
func appendPayload(dst []byte, payload uint64, width int) []byte {
	return binary.LittleEndian.AppendUint64(dst, payload)[:len(dst)+width]
}

func appendSigned(dst []byte, first tag, n int64) []byte {
	width := widthOf(n)
	return appendPayload(append(dst, byte(first)+byte(width-1)), uint64(n), width)
}

func appendInt(dst []byte, n int64) []byte {
	if uint64(n) < 128 {
		return append(dst, byte(tagSmall)+byte(n))
	}
	return appendSigned(dst, tagInt, n)
}

func appendUint(dst []byte, n uint64) []byte {
	if n <= math.MaxInt64 {
		return appendInt(dst, int64(n))
	}
	return appendPayload(append(dst, byte(tagUint)), n, 8)
}

// decimalPayload takes at most maxDecimalDigits, of a number that is printed without an exponent.
func decimalPayload(digits int64, places int) int64 {
	for places > 4 && digits%1e4 == 0 {
		digits, places = digits/1e4, places-4
	}
	for places > 1 && digits%10 == 0 {
		digits, places = digits/10, places-1
	}
	return digits<<placesBits | int64(places-1)
}

// asDecimal returns the payload of a float that a short decimal spells.
func asDecimal(f float64) (payload int64, ok bool) {
	size := math.Abs(f)
	if size < minPlainFloat || size >= float64(powersOfTen[maxDecimalDigits-1]) {
		return 0, math.Float64bits(f) == 0
	}
	places := maxDecimalDigits
	for size >= float64(powersOfTen[maxDecimalDigits-places]) {
		places--
	}
	scale := float64(powersOfTen[places])
	digits := math.Round(f * scale)
	if digits/scale != f {
		return 0, false
	}
	return decimalPayload(int64(digits), places), true
}

// appendFloat appends a finite number.
func appendFloat(dst []byte, f float64) []byte {
	t := tagFloat64
	if float64(float32(f)) == f {
		t = tagFloat32
	}
	if payload, ok := asDecimal(f); ok && widthOf(payload) <= t.width() {
		return appendSigned(dst, tagDecimal, payload)
	}
	return appendPayload(append(dst, byte(t)), payloadOf(t, f), t.width())
}

// Numbers is room for the numbers that a command computes. They last until it is cut short.
type Numbers []byte

func (n *Numbers) add(grown []byte) Value {
	v, _ := valueAt(grown, len(*n))
	*n = grown
	return v
}

// Int returns an Integer.
func (n *Numbers) Int(i int64) Value { return n.add(appendInt(*n, i)) }

// Float returns a Float, which must be finite.
func (n *Numbers) Float(f float64) Value { return n.add(appendFloat(*n, f)) }

// AddInts returns a sum, and whether it fits.
func AddInts(a, b int64) (sum int64, fits bool) { return a + b, (a+b > a) == (b > 0) }

// MultiplyInts returns a product, and whether it fits.
func MultiplyInts(a, b int64) (product int64, fits bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return int64(low), int64(high)-a>>63&b-b>>63&a == int64(low)>>63
}

// payloadAs returns the payload of v in a uniform array with a tag, if it reads the same there.
func (v Value) payloadAs(t tag) (payload uint64, ok bool) {
	switch {
	case v.Kind() != kinds[t] || v.tag == tagUint:
		return 0, false
	case v.Kind() == Integer:
		n := v.Int()
		return uint64(n), widthOf(n) <= t.width()
	case t >= tagDecimal && v.isDecimal():
		n := v.signed()
		return uint64(n), widthOf(n) <= t.width()
	case t >= tagDecimal:
		n, ok := asDecimal(v.Float())
		return uint64(n), ok && widthOf(n) <= t.width()
	}
	f := v.Float()
	payload = payloadOf(t, f)
	return payload, floatOf(t, payload) == f
}

// uniformTag returns the tag with which an array is best made uniform, or tagNone if it is better as it is.
func uniformTag(array Value, count int) tag {
	const minElements = 4
	if count < minElements {
		return tagNone
	}
	first, _ := valueAt(array.b, 1)
	kind, width, decimals, singles := first.Kind(), 1, true, true
	if !first.IsNumber() {
		return tagNone
	}
	for rest := array.b[1:]; len(rest) > 0; {
		if t := tag(rest[0]); kinds[t] != kind || t == tagUint {
			return tagNone
		}
		v := numberAt(rest)
		rest, width = rest[1+len(v.b):], max(width, len(v.b))
		if kind == Float {
			decimals = decimals && v.isDecimal()
			singles = singles && float64(float32(v.Float())) == v.Float()
		}
	}
	t := tagFloat64
	switch {
	case kind == Integer:
		t = tagInt + tag(width-1)
	case decimals && (width <= tagFloat32.width() || !singles):
		t = tagDecimal + tag(width-1)
	case singles:
		t = tagFloat32
	}
	// Finding an element without a scan is worth half a byte each.
	if count*t.width() > len(array.b)+count/2 {
		return tagNone
	}
	return t
}

// numberAt is valueAt for a number, and small enough to be inlined.
func numberAt(b []byte) Value { return Value{b[1 : 1+tag(b[0]).width()], tag(b[0])} }

// appendPayloads appends the elements of an array as those of a uniform one, and reports whether they all fit.
func appendPayloads(dst []byte, array Value, t tag) (_ []byte, ok bool) {
	it, width := array.Items(0), t.width()
	// Integers and decimals that are no wider than the tag says need only be extended.
	if narrowest := t - tag(width-1); array.tag == tagArray && (narrowest == tagInt || narrowest == tagDecimal) {
		for it.at < len(array.b) && (tag(array.b[it.at])-narrowest < tag(width) || narrowest == tagInt && tag(array.b[it.at]) >= tagSmall) {
			v := numberAt(array.b[it.at:])
			dst, it.at = appendPayload(dst, uint64(v.Int()), width), it.at+1+len(v.b)
		}
	}
	for it.Next() {
		payload, ok := it.Value.payloadAs(t)
		if !ok {
			return dst, false
		}
		dst = appendPayload(dst, payload, width)
	}
	return dst, true
}

// appendElements appends those of a run of an array as values, each with its own tag.
func appendElements(dst []byte, array Value) []byte {
	if !array.isUniform() {
		return append(dst, array.b[1:]...)
	}
	for it := array.Items(0); it.Next(); {
		switch v := it.Value; {
		case v.Kind() == Integer:
			dst = appendInt(dst, v.Int())
		case v.isDecimal():
			dst = appendSigned(dst, tagDecimal, v.signed())
		default:
			dst = appendFloat(dst, v.Float())
		}
	}
	return dst
}
