package lualib

import (
	"math"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/interp"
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

func (lib *library) msgpackTable() *lua.LTable {
	t := interp.Functions{
		"pack":       lib.pack,
		"unpack":     func(L *lua.LState) int { return lib.unpackValues(L, 0, 0) },
		"unpack_one": func(L *lua.LState) int { return lib.unpackValues(L, 1, cInt(L, 2, 0)) },
		"unpack_limit": func(L *lua.LState) int {
			return lib.unpackValues(L, int(int32(interp.IntArg(L, 2))), cInt(L, 3, 0))
		},
	}.Table()
	t.RawSetString("_NAME", lua.LString("cmsgpack"))
	t.RawSetString("_VERSION", lua.LString("lua-cmsgpack 0.4.0"))
	return t
}

func (lib *library) pack(L *lua.LState) int {
	if L.GetTop() == 0 {
		interp.ArgError(L, 0, "MessagePack pack needs input.")
	}
	buffer := lib.vm.Scratch()
	for i := 1; i <= L.GetTop(); i++ {
		buffer = lib.appendPacked(buffer, L, L.Get(i), 0)
	}
	return lib.vm.PushBytes(L, buffer)
}

func (lib *library) appendPacked(dst []byte, L *lua.LState, v lua.LValue, depth int) []byte {
	interp.CheckSize(L, len(dst))
	switch v := v.(type) {
	case lua.LBool:
		if v {
			return append(dst, mpTrue)
		}
		return append(dst, mpFalse)
	case lua.LNumber:
		return appendPackedNumber(dst, float64(v))
	case lua.LString:
		if len(v) < 32 {
			return append(append(dst, mpFixStr|byte(len(v))), v...)
		}
		return append(appendSized(dst, mpStr8, 1, uint64(len(v)), uint64(len(v))), v...)
	case *lua.LTable:
		if depth < maxPackDepth {
			return lib.appendPackedTable(dst, L, v, depth+1)
		}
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
	i := interp.Truncate(n)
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

func (lib *library) appendPackedTable(dst []byte, L *lua.LState, t *lua.LTable, depth int) []byte {
	lib.vm.Poll(L)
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
	for key, value := range interp.Entries(t) {
		if highest != count {
			dst = lib.appendPacked(dst, L, key, depth)
		}
		dst = lib.appendPacked(dst, L, value, depth)
	}
	return dst
}

// measure returns how many entries a table has and its highest key, or -1 unless all keys are whole and positive.
func measure(t *lua.LTable) (count, highest int) {
	for key := range interp.Entries(t) {
		count++
		if n, ok := key.(lua.LNumber); !ok || n < 1 || n > math.MaxInt32 || n != lua.LNumber(int(n)) {
			highest = -1
		} else if highest >= 0 {
			highest = max(highest, int(n))
		}
	}
	return count, highest
}

// unpackValues pushes up to limit values from an offset, after the offset of
// what is left. With neither limit nor offset, it pushes just all the values.
func (lib *library) unpackValues(L *lua.LState, limit, offset int) int {
	data := interp.StringArg(L, 1)
	if offset < 0 || limit < 0 {
		interp.Errorf(L, "Invalid request to unpack with offset of %d and limit of %d.", offset, len(data))
	}
	if offset > len(data) {
		interp.Errorf(L, "Start offset %d greater than input length %d.", offset, len(data))
	}
	everything := limit == 0 && offset == 0
	u := unpacker{L, lib.vm, data[offset:]}
	L.SetTop(1)
	for u.rest != "" && (everything || L.GetTop() <= limit) {
		checkRoom(L, 1, "too many return values at once; use unpack_one or unpack_limit instead.")
		L.Push(u.value(0))
	}
	if everything {
		return L.GetTop() - 1
	}
	if offset = len(data) - len(u.rest); u.rest == "" {
		offset = -1
	}
	L.Replace(1, lua.LNumber(offset))
	return L.GetTop()
}

type unpacker struct {
	L    *lua.LState
	vm   *interp.VM
	rest string
}

func (u *unpacker) take(n uint64) (taken string) {
	if n > uint64(len(u.rest)) {
		interp.Errorf(u.L, "Missing bytes in input.")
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

func (u *unpacker) value(depth int) lua.LValue {
	switch m := u.word(1); {
	case m < mpFixMap || m >= mpNegative:
		return interp.Number(float64(int8(m)))
	case m < mpFixArray:
		return u.mapping(m-mpFixMap, depth+1)
	case m < mpFixStr:
		return u.array(m-mpFixArray, depth+1)
	case m < mpNil:
		return u.vm.Substring(u.take(m - mpFixStr))
	case m == mpNil:
		return lua.LNil
	case m == mpFalse, m == mpTrue:
		return lua.LBool(m == mpTrue)
	case m == mpFloat32:
		return lua.LNumber(math.Float32frombits(uint32(u.word(4))))
	case m == mpFloat64:
		return lua.LNumber(math.Float64frombits(u.word(8)))
	case m-mpUint8 < 4:
		return interp.Number(float64(u.word(1 << (m - mpUint8))))
	case m-mpInt8 < 4:
		size := uint64(1) << (m - mpInt8)
		return lua.LNumber(int64(u.word(size)) << (64 - 8*size) >> (64 - 8*size))
	case m-mpStr8 < 3:
		return u.vm.Substring(u.take(u.word(1 << (m - mpStr8))))
	case m-mpArray16 < 2:
		return u.array(u.word(2<<(m-mpArray16)), depth+1)
	case m-mpMap16 < 2:
		return u.mapping(u.word(2<<(m-mpMap16)), depth+1)
	}
	interp.Errorf(u.L, "Bad data format in input.")
	return nil
}

func (u *unpacker) checkDepth(depth int) {
	if depth > maxUnpackDepth {
		interp.Errorf(u.L, "stack overflow (in function mp_decode_to_lua_array)")
	}
}

// array keeps the places of nils, as a constructor would.
func (u *unpacker) array(length uint64, depth int) lua.LValue {
	u.checkDepth(depth)
	t := u.vm.TakeList(int(min(length, 16))) // The length is only declared.
	for i := range int(length) {
		t.RawSetInt(i+1, u.value(depth))
	}
	return t
}

func (u *unpacker) mapping(length uint64, depth int) lua.LValue {
	u.checkDepth(depth)
	t := u.vm.TakeRecord(int(length))
	for range length {
		key, value := u.value(depth), u.value(depth)
		interp.CheckKey(u.L, key)
		interp.Set(t, key, value)
	}
	return t
}
