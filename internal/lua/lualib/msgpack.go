package lualib

import (
	"math"

	"github.com/redstartdb/redstart/internal/lua/vm"
)

// MessagePack's markers. A sized one is followed by those for twice, four and eight times as many bytes.
// Redis's cmsgpack knows neither the binary nor the extension types.
const (
	mpFixMap   = 0x80
	mpFixArray = 0x90
	mpFixStr   = 0xa0
	mpNil      = 0xc0
	mpFalse    = 0xc2
	mpTrue     = 0xc3
	mpFloat32  = 0xca
	mpFloat64  = 0xcb
	mpUint8    = 0xcc
	mpInt8     = 0xd0
	mpStr8     = 0xd9
	mpArray16  = 0xdc
	mpMap16    = 0xde
	mpNegative = 0xe0
)

const (
	maxPackDepth   = 16 // Tables deeper than this are packed as nil, which also ends cycles.
	maxUnpackDepth = 4000
)

func msgpackTable(L *vm.State) *vm.Table {
	t := L.NewLibrary(vm.Functions{
		"pack":       pack,
		"unpack":     func(L *vm.State) int { return unpackValues(L, 0, 0) },
		"unpack_one": func(L *vm.State) int { return unpackValues(L, 1, cInt(L, 2, 0)) },
		"unpack_limit": func(L *vm.State) int {
			return unpackValues(L, int(int32(L.IntArg(2))), cInt(L, 3, 0))
		},
	})
	L.Set(t, vm.Name("_NAME"), vm.Name("cmsgpack"))
	L.Set(t, vm.Name("_VERSION"), vm.Name("lua-cmsgpack 0.4.0"))
	return t
}

func pack(L *vm.State) int {
	if L.Top() == 0 {
		L.ArgError(0, "MessagePack pack needs input.")
	}
	buffer := L.Buffer()
	for i := 1; i <= L.Top(); i++ {
		buffer = appendPacked(buffer, L, L.Arg(i), 0)
	}
	return L.Return(L.Finish(buffer))
}

func appendPacked(dst []byte, L *vm.State, v vm.Value, depth int) []byte {
	const longestHead = 9
	dst = L.Reserve(dst, longestHead+len(v.Text()))
	switch text := v.Text(); {
	case v.IsNumber():
		return appendPackedNumber(dst, v.Float())
	case v.IsString() && len(text) < 32:
		return append(append(dst, mpFixStr|byte(len(text))), text...)
	case v.IsString():
		return append(appendSized(dst, mpStr8, 1, uint64(len(text)), uint64(len(text))), text...)
	case v == vm.True:
		return append(dst, mpTrue)
	case v == vm.False:
		return append(dst, mpFalse)
	case v.IsTable() && depth < maxPackDepth:
		return appendPackedTable(dst, L, v.Table(), depth+1)
	}
	return append(dst, mpNil)
}

// appendSized appends word in the fewest bytes, from size upward, that can hold magnitude, after the matching marker.
func appendSized(dst []byte, marker byte, size int, magnitude, word uint64) []byte {
	for size < 8 && magnitude>>(8*size) != 0 {
		marker, size = marker+1, size*2
	}
	dst = append(dst, marker)
	for shift := 8 * (size - 1); shift >= 0; shift -= 8 {
		dst = append(dst, byte(word>>shift))
	}
	return dst
}

func appendPackedNumber(dst []byte, n float64) []byte {
	i := vm.Truncate(n)
	switch {
	case float64(i) != n && float64(float32(n)) == n:
		return appendSized(dst, mpFloat32, 4, 0, uint64(math.Float32bits(float32(n))))
	case float64(i) != n:
		return appendSized(dst, mpFloat64, 8, 0, math.Float64bits(n))
	case -32 <= i && i < 128:
		return append(dst, byte(i))
	case i < 0:
		return appendSized(dst, mpInt8, 1, uint64(^i)<<1, uint64(i))
	}
	return appendSized(dst, mpUint8, 1, uint64(i), uint64(i))
}

func appendPackedTable(dst []byte, L *vm.State, t *vm.Table, depth int) []byte {
	L.Poll()
	count, highest := measure(t)
	fixed, sized := byte(mpFixMap), byte(mpMap16)
	if highest == count {
		fixed, sized = mpFixArray, mpArray16
	}
	if count < 16 {
		dst = append(dst, fixed|byte(count))
	} else {
		dst = appendSized(dst, sized, 2, uint64(count), uint64(count))
	}
	if highest == count {
		for n := range count {
			dst = appendPacked(dst, L, t.At(n+1), depth)
		}
		return dst
	}
	for key, value, at := t.Next(0); key != vm.Nil; key, value, at = t.Next(at) {
		dst = appendPacked(appendPacked(dst, L, key, depth), L, value, depth)
	}
	return dst
}

// measure returns how many keys a table has and the highest, or -1 unless all are whole and positive.
func measure(t *vm.Table) (count, highest int) {
	count = t.Count()
	if items, ok := t.List(); ok && len(items) == count {
		return count, count
	}
	for key, _, at := t.Next(0); key != vm.Nil; key, _, at = t.Next(at) {
		n := key.Float()
		if !(n >= 1 && n <= math.MaxInt32) || n != float64(int(n)) {
			return count, -1
		}
		highest = max(highest, int(n))
	}
	return count, highest
}

// unpackValues pushes up to limit values from an offset, after the offset of
// what is left. With neither limit nor offset, it pushes just all the values.
func unpackValues(L *vm.State, limit, offset int) int {
	data := L.StringArg(1)
	if offset < 0 || limit < 0 {
		L.Errorf("Invalid request to unpack with offset of %d and limit of %d.", offset, len(data))
	}
	if offset > len(data) {
		L.Errorf("Start offset %d greater than input length %d.", offset, len(data))
	}
	everything := limit == 0 && offset == 0
	u := unpacker{L, data[offset:]}
	L.SetTop(1)
	for u.rest != "" && (everything || L.Top() <= limit) {
		checkRoom(L, 1, "too many return values at once; use unpack_one or unpack_limit instead.")
		L.Push(u.value(0))
	}
	if everything {
		return L.Top() - 1
	}
	if offset = len(data) - len(u.rest); u.rest == "" {
		offset = -1
	}
	L.Values(1)[0] = vm.Int(offset)
	return L.Top()
}

type unpacker struct {
	L    *vm.State
	rest string
}

func (u *unpacker) take(n uint64) (taken string) {
	if n > uint64(len(u.rest)) {
		u.L.Errorf("Missing bytes in input.")
	}
	taken, u.rest = u.rest[:n], u.rest[n:]
	return taken
}

func (u *unpacker) word(size uint64) (word uint64) {
	for _, b := range []byte(u.take(size)) {
		word = word<<8 | uint64(b)
	}
	return word
}

func (u *unpacker) value(depth int) vm.Value {
	switch m := u.word(1); {
	case m < mpFixMap || m >= mpNegative:
		return vm.Number(float64(int8(m)))
	case m < mpFixArray:
		return u.mapping(m-mpFixMap, depth+1)
	case m < mpFixStr:
		return u.array(m-mpFixArray, depth+1)
	case m < mpNil:
		return u.L.String(u.take(m - mpFixStr))
	case m == mpNil:
		return vm.Nil
	case m == mpFalse, m == mpTrue:
		return vm.Bool(m == mpTrue)
	case m == mpFloat32:
		return vm.Number(float64(math.Float32frombits(uint32(u.word(4)))))
	case m == mpFloat64:
		return vm.Number(math.Float64frombits(u.word(8)))
	case m-mpUint8 < 4: // From 2^63 on they come out negative, as on Redis.
		return vm.Int(int(u.word(1 << (m - mpUint8))))
	case m-mpInt8 < 4:
		size := uint64(1) << (m - mpInt8)
		return vm.Int(int(u.word(size)) << (64 - 8*size) >> (64 - 8*size))
	case m-mpStr8 < 3:
		return u.L.String(u.take(u.word(1 << (m - mpStr8))))
	case m-mpArray16 < 2:
		return u.array(u.word(2<<(m-mpArray16)), depth+1)
	case m-mpMap16 < 2:
		return u.mapping(u.word(2<<(m-mpMap16)), depth+1)
	}
	u.L.Errorf("Bad data format in input.")
	return vm.Nil
}

func (u *unpacker) checkDepth(depth int) {
	u.L.Poll()
	if depth > maxUnpackDepth {
		u.L.Errorf("stack overflow (in function mp_decode_to_lua_array)")
	}
}

// maxPresize bounds the room that is made for a length which is, so far, only declared.
const maxPresize = 32

// array keeps the places of nils, as a constructor would.
func (u *unpacker) array(length uint64, depth int) vm.Value {
	u.checkDepth(depth)
	t := u.L.NewTable(int(min(length, maxPresize)), 0)
	for i := range int(length) {
		u.L.SetAt(t, i+1, u.value(depth))
	}
	return t.Value()
}

func (u *unpacker) mapping(length uint64, depth int) vm.Value {
	u.checkDepth(depth)
	t := u.L.NewTable(0, int(min(length, maxPresize)))
	for range length {
		key, value := u.value(depth), u.value(depth)
		u.L.Set(t, key, value)
	}
	return t.Value()
}
