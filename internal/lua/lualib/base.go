package lualib

import (
	"runtime/metrics"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/interp"
	"github.com/redstartdb/redstart/internal/lua/syntax"
)

func (lib *library) baseFunctions() interp.Functions {
	return interp.Functions{
		"assert": assert, "error": raise, "pcall": lib.pcall, "xpcall": lib.xpcall,
		"type": typeName, "tostring": lib.tostring, "tonumber": tonumber,
		"next": next, "pairs": iterator(next, lua.LNil), "ipairs": iterator(nextItem, lua.LNumber(0)),
		"select": selectArgs, "unpack": unpack,
		"rawget": rawget, "rawset": rawset, "rawequal": rawequal,
		"getmetatable": lib.getmetatable, "setmetatable": setmetatable,
		"loadstring": lib.loadstring, "load": lib.load,
		"collectgarbage": collectgarbage,
		"gcinfo":         func(L *lua.LState) int { return interp.PushNumber(L, heapKB()) },
	}
}

func assert(L *lua.LState) int {
	if lua.LVIsFalse(interp.AnyArg(L, 1)) {
		interp.Errorf(L, "%s", interp.OptionalString(L, 2, "assertion failed!"))
	}
	return L.GetTop()
}

func raise(L *lua.LState) int {
	throwAt(L, interp.OptionalInt(L, 2, 1), L.Get(1))
	return 0
}

// throwAt raises a value, and if that is text, puts the position of a level of the stack before it.
func throwAt(L *lua.LState, level int, value lua.LValue) {
	if text, ok := interp.ToString(value); ok && level > 0 {
		value = lua.LString(interp.Where(L, level) + text)
	}
	interp.Throw(L, value)
}

// pcall gives the text of a command's error in place of its table, as it did before Redis 7.
func (lib *library) pcall(L *lua.LState) int {
	interp.AnyArg(L, 1)
	L.Insert(lua.LTrue, 1)
	err := lib.vm.Protect(L, L.GetTop()-2)
	if err == nil {
		return L.GetTop()
	}
	if t, ok := err.Value.(*lua.LTable); ok {
		if text := interp.Field(t, "err"); lua.LVCanConvToString(text) {
			return interp.Return(L, lua.LFalse, text)
		}
	}
	return interp.Return(L, lua.LFalse, err.Value)
}

func (lib *library) xpcall(L *lua.LState) int {
	handler := interp.AnyArg(L, 2)
	L.SetTop(1)
	L.Insert(lua.LTrue, 1)
	err := lib.vm.Protect(L, 0)
	if err == nil {
		return L.GetTop()
	}
	L.Replace(1, lua.LFalse)
	interp.Return(L, handler, err.Value)
	if lib.vm.Protect(L, 1) != nil {
		pushString(L, "error in error handling")
	}
	L.SetTop(2)
	return 2
}

var typeNames = func() (names [lua.LTChannel]lua.LValue) {
	for i := range names {
		names[i] = lua.LString(lua.LValueType(i).String())
	}
	return names
}()

func typeName(L *lua.LState) int { return interp.Return(L, typeNames[interp.AnyArg(L, 1).Type()]) }

func (lib *library) tostring(L *lua.LState) int {
	v := interp.AnyArg(L, 1)
	if handler := interp.Metamethod(v, "__tostring"); handler != lua.LNil {
		return interp.Return(L, lib.vm.Call(L, handler, v))
	}
	if v.Type() == lua.LTString {
		return interp.Return(L, v)
	}
	if text, ok := interp.ToString(v); ok {
		return pushString(L, text)
	}
	return pushString(L, v.String())
}

func tonumber(L *lua.LState) int {
	base := interp.OptionalInt(L, 2, 10)
	var n float64
	var ok bool
	if base == 10 {
		n, ok = interp.ToNumber(interp.AnyArg(L, 1))
	} else if text := interp.StringArg(L, 1); base < 2 || base > 36 {
		interp.ArgError(L, 2, "base out of range")
	} else {
		n, ok = parseUnsigned(text, base)
	}
	if !ok {
		return interp.Return(L, lua.LNil)
	}
	return interp.PushNumber(L, n)
}

// parseUnsigned follows C's strtoul: a minus sign wraps around, and too many digits give the largest value.
func parseUnsigned(text string, base int) (float64, bool) {
	digits, negative := strings.CutPrefix(strings.Trim(text, syntax.Spaces), "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	if base == 16 {
		digits = strings.TrimPrefix(strings.ToLower(digits), "0x")
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if negative && err == nil {
		n = -n
	}
	return float64(n), err == nil || n != 0
}

func next(L *lua.LState) int {
	key, value := interp.Next(interp.TableArg(L, 1), L.Get(2))
	if key == lua.LNil {
		return interp.Return(L, key)
	}
	return interp.Return(L, key, value)
}

func nextItem(L *lua.LState) int {
	i := interp.IntArg(L, 2) + 1
	value := interp.GetInt(interp.TableArg(L, 1), i)
	if value == lua.LNil {
		return 0
	}
	return interp.Return(L, interp.Number(float64(i)), value)
}

func iterator(step lua.LGFunction, start lua.LValue) lua.LGFunction {
	fn := interp.Func(step)
	return func(L *lua.LState) int { return interp.Return(L, fn, interp.TableArg(L, 1), start) }
}

func selectArgs(L *lua.LState) int {
	count := L.GetTop() - 1
	if s, ok := L.Get(1).(lua.LString); ok && strings.HasPrefix(string(s), "#") {
		return interp.PushNumber(L, count)
	}
	i := interp.IntArg(L, 1)
	if i < 0 {
		i += count + 1
	}
	if i < 1 {
		interp.ArgError(L, 1, "index out of range")
	}
	return max(count-i+1, 0)
}

// cInt reads an optional argument that C keeps in 32 bits.
func cInt(L *lua.LState, n, fallback int) int { return int(int32(interp.OptionalInt(L, n, fallback))) }

func unpack(L *lua.LState) int {
	t := interp.TableArg(L, 1)
	first, last := cInt(L, 2, 1), cInt(L, 3, t.Len())
	count := max(last-first+1, 0)
	if count > 0 && count > interp.MaxValues-L.GetTop() {
		interp.Errorf(L, "too many results to unpack")
	}
	for i := first; i <= last; i++ {
		L.Push(interp.GetInt(t, i))
	}
	return count
}

func rawget(L *lua.LState) int {
	return interp.Return(L, interp.Get(interp.TableArg(L, 1), interp.AnyArg(L, 2)))
}

func rawset(L *lua.LState) int {
	t, key, value := interp.TableArg(L, 1), interp.AnyArg(L, 2), interp.AnyArg(L, 3)
	interp.CheckWritable(L, t)
	interp.CheckKey(L, key)
	interp.Set(t, key, value)
	return interp.Return(L, t)
}

func rawequal(L *lua.LState) int {
	return interp.Return(L, lua.LBool(interp.AnyArg(L, 1) == interp.AnyArg(L, 2)))
}

func (lib *library) getmetatable(L *lua.LState) int {
	v := interp.AnyArg(L, 1)
	if mask := interp.Metamethod(v, "__metatable"); mask != lua.LNil {
		return interp.Return(L, mask)
	}
	return interp.Return(L, lib.vm.Metatable(v))
}

func setmetatable(L *lua.LState) int {
	t, meta := interp.TableArg(L, 1), L.Get(2)
	if L.GetTop() < 2 || meta != lua.LNil && meta.Type() != lua.LTTable {
		interp.ArgError(L, 2, "nil or table expected")
	}
	if interp.Metamethod(t, "__metatable") != lua.LNil {
		interp.Errorf(L, "cannot change a protected metatable")
	}
	interp.CheckWritable(L, t)
	interp.SetMetatable(t, meta)
	return interp.Return(L, t)
}

func (lib *library) loadstring(L *lua.LState) int {
	source := interp.StringArg(L, 1)
	return lib.compile(L, source, interp.OptionalString(L, 2, source))
}

func (lib *library) load(L *lua.LState) int {
	name, reader := interp.OptionalString(L, 2, "=(load)"), interp.FunctionArg(L, 1)
	var source []byte
	for {
		lib.vm.Poll(L)
		L.SetTop(0)
		L.Push(reader)
		if err := lib.vm.Protect(L, 0); err != nil {
			return interp.Return(L, lua.LNil, err.Value)
		}
		piece, ok := interp.ToString(L.Get(1))
		if !ok && L.Get(1) != lua.LNil {
			return interp.Return(L, lua.LNil, lua.LString(interp.Where(L, 1)+"reader function must return a string"))
		}
		if piece == "" {
			return lib.compile(L, string(source), name)
		}
		interp.CheckSize(L, len(source)+len(piece))
		source = append(source, piece...)
	}
}

func (lib *library) compile(L *lua.LState, source, name string) int {
	fn, err := lib.vm.Compile(source, chunkName(name), lib.globals, true)
	if err != nil {
		return interp.Return(L, lua.LNil, lua.LString(err.Error()))
	}
	return interp.Return(L, fn)
}

// chunkName shortens what a script calls a chunk to what messages show.
func chunkName(name string) string {
	if strings.HasPrefix(name, "=") || strings.HasPrefix(name, "@") {
		return name[1:]
	}
	const longest = 43
	end := min(strings.IndexAny(name+"\n", "\r\n"), longest)
	if end < len(name) {
		name = name[:end] + "..."
	}
	return `[string "` + name + `"]`
}

// collectgarbage leaves collecting to Go, whose collector serves the whole process.
func collectgarbage(L *lua.LState) int {
	switch option := interp.OptionalString(L, 1, "collect"); option {
	case "count":
		return interp.PushNumber(L, heapKB())
	case "step":
		return interp.Return(L, lua.LTrue)
	case "setpause", "setstepmul":
		return interp.PushNumber(L, 200) // Lua's default for both.
	case "collect", "stop", "restart":
	default:
		interp.ArgError(L, 1, "invalid option '"+option+"'")
	}
	return interp.PushNumber(L, 0)
}

func heapKB() int {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64() >> 10)
}
