package lualib

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/lua/codegen"
	"github.com/redstartdb/redstart/internal/lua/syntax"
	"github.com/redstartdb/redstart/internal/lua/vm"
)

var (
	nameErr       = vm.Name("err")
	nameToString  = vm.Name("__tostring")
	nameMetatable = vm.Name("__metatable")
)

func (lib *library) baseFunctions(env vm.Environment) vm.Functions {
	return vm.Functions{
		"assert": assert, "error": raise, "pcall": pcall, "xpcall": xpcall,
		"type": typeName, "tostring": tostring, "tonumber": tonumber,
		"pairs": iterator(env.Next, vm.Nil), "ipairs": iterator(env.NextItem, vm.Int(0)),
		"select": selectArgs, "unpack": unpack,
		"rawget": rawget, "rawset": rawset, "rawequal": rawequal,
		"getmetatable": getmetatable, "setmetatable": setmetatable,
		"loadstring": lib.loadstring, "load": lib.load,
		"collectgarbage": collectgarbage,
		"gcinfo":         func(L *vm.State) int { return returnNumber(L, L.HeapBytes()>>10) },
	}
}

func assert(L *vm.State) int {
	if !L.AnyArg(1).Truthy() {
		return raiseAt(L, 1, L.String(vm.BeforeNUL(L.OptionalString(2, "assertion failed!"))))
	}
	return L.Top()
}

func raise(L *vm.State) int { return raiseAt(L, cInt(L, 2, 1), L.Arg(1)) }

// raiseAt raises a value, and if that is text, puts the position of a level of the stack before it.
func raiseAt(L *vm.State, level int, value vm.Value) int {
	if value.IsText() && level > 0 {
		value = L.Finish(L.AppendText(L.AppendWhere(L.Buffer(), level), value))
	}
	return L.Raise(value)
}

// pcall gives the text of a command's error in place of its table, as it did before Redis 7.
func pcall(L *vm.State) int {
	L.AnyArg(1)
	L.Push(vm.Nil)
	values := L.Values(1)
	copy(values[1:], values)
	ok := L.Try(len(values) - 2)
	values = L.Values(1)
	values[0] = vm.Bool(ok)
	if !ok && values[1].IsTable() {
		if text := L.Index(values[1], nameErr); text.IsText() {
			L.Values(2)[0] = text
		}
	}
	return L.Top()
}

// maxHandlerErrors is how often xpcall's handler is given its own error.
const maxHandlerErrors = 200

func xpcall(L *vm.State) int {
	body, handler := L.Arg(1), L.AnyArg(2)
	L.SetTop(0)
	pushAll(L, handler, body)
	if ok := L.Try(0); ok {
		L.Values(1)[0] = vm.True
		return L.Top()
	}
	for tries := 0; tries < maxHandlerErrors && handler.IsFunction(); tries++ {
		problem := L.Arg(2)
		L.SetTop(1)
		pushAll(L, handler, problem)
		if handled := L.Try(1); handled {
			return pushAll(L, vm.False, L.Arg(2))
		}
	}
	return pushAll(L, vm.False, L.String("error in error handling"))
}

var typeNames = func() (names [vm.TypeUserdata + 1]vm.Value) {
	for t := range names {
		names[t] = vm.Name(vm.Type(t).String())
	}
	return names
}()

func typeName(L *vm.State) int { return L.Return(typeNames[L.AnyArg(1).Type()]) }

func tostring(L *vm.State) int {
	v := L.AnyArg(1)
	if v.IsText() {
		return L.Return(L.ToString(v))
	}
	if handler := L.Metamethod(v, nameToString); handler != vm.Nil {
		pushAll(L, handler, v)
		return L.Return(L.Call(1))
	}
	return returnString(L, Describe(v))
}

// Describe is tostring without metamethods. The result is a copy.
func Describe(v vm.Value) string {
	switch {
	case v.IsString():
		return strings.Clone(v.Text())
	case v.IsNumber():
		return string(vm.AppendNumber(nil, v.Float(), vm.Digits))
	case v == vm.Nil:
		return "nil"
	case v == vm.True, v == vm.False:
		return strconv.FormatBool(v == vm.True)
	case v == vm.Null:
		return "userdata: (nil)"
	}
	return fmt.Sprintf("%s: %#x", v.Type(), v.Identity())
}

func tonumber(L *vm.State) int {
	base := cInt(L, 2, 10)
	var n float64
	var ok bool
	if base == 10 {
		n, ok = vm.ToNumber(L.AnyArg(1))
	} else if text := L.StringArg(1); base < 2 || base > 36 {
		L.ArgError(2, "base out of range")
	} else {
		n, ok = parseUnsigned(vm.BeforeNUL(text), base)
	}
	if !ok {
		return L.Return(vm.Nil)
	}
	return returnNumber(L, n)
}

// parseUnsigned follows C's strtoul: a minus sign wraps around, and too many digits give the largest value.
func parseUnsigned(text string, base int) (float64, bool) {
	digits, negative := strings.CutPrefix(strings.Trim(text, syntax.Spaces), "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	if base == 16 && len(digits) > 2 && strings.EqualFold(digits[:2], "0x") {
		digits = digits[2:]
	}
	var n uint64
	overflowed := false
	for i := range len(digits) {
		digit := base
		if c := digits[i]; isDigit(c) {
			digit = int(c - '0')
		} else if isLetter(c) {
			digit = int(c|0x20-'a') + 10
		}
		if digit >= base {
			return 0, false
		}
		overflowed = overflowed || n > (math.MaxUint64-uint64(digit))/uint64(base)
		n = n*uint64(base) + uint64(digit)
	}
	switch {
	case overflowed:
		n = math.MaxUint64
	case negative:
		n = -n
	}
	return float64(n), digits != ""
}

func next(L *vm.State) int {
	t := L.TableArg(1)
	at, ok := t.After(L.Arg(2))
	if !ok {
		L.Failf("invalid key to 'next'")
	}
	key, value, _ := t.Next(at)
	if key == vm.Nil {
		return L.Return(key)
	}
	return pushAll(L, key, value)
}

func nextItem(L *vm.State) int {
	i := int(int32(L.IntArg(2) + 1))
	value := L.TableArg(1).At(i)
	if value == vm.Nil {
		return 0
	}
	return pushAll(L, vm.Int(i), value)
}

func iterator(step, start vm.Value) vm.Native {
	return func(L *vm.State) int { return pushAll(L, step, L.TableArg(1).Value(), start) }
}

func selectArgs(L *vm.State) int {
	count := L.Top() - 1
	if strings.HasPrefix(L.Arg(1).Text(), "#") {
		return returnNumber(L, count)
	}
	i := int(int32(L.IntArg(1)))
	if i < 0 {
		i += count + 1
	}
	if i < 1 {
		L.ArgError(1, "index out of range")
	}
	return max(count-i+1, 0)
}

func unpack(L *vm.State) int {
	t := L.TableArg(1)
	first, last := cInt(L, 2, 1), cInt(L, 3, t.Len())
	count := max(last-first+1, 0)
	if count > 0 && count > vm.MaxValues-L.Top() {
		L.Errorf("too many results to unpack")
	}
	for i := first; i <= last; i++ {
		L.Push(t.At(i))
	}
	return count
}

func rawget(L *vm.State) int { return L.Return(L.TableArg(1).Get(L.AnyArg(2))) }

func rawset(L *vm.State) int {
	t := L.TableArg(1)
	L.Set(t, L.AnyArg(2), L.AnyArg(3))
	return L.Return(t.Value())
}

func rawequal(L *vm.State) int { return L.Return(vm.Bool(vm.RawEqual(L.AnyArg(1), L.AnyArg(2)))) }

func getmetatable(L *vm.State) int {
	meta := L.Metatable(L.AnyArg(1))
	if meta == nil {
		return L.Return(vm.Nil)
	}
	if mask := meta.Field(nameMetatable); mask != vm.Nil {
		return L.Return(mask)
	}
	return L.Return(meta.Value())
}

func setmetatable(L *vm.State) int {
	t, meta := L.TableArg(1), L.Arg(2)
	if L.Top() < 2 || meta != vm.Nil && !meta.IsTable() {
		L.ArgError(2, "nil or table expected")
	}
	if L.Metamethod(t.Value(), nameMetatable) != vm.Nil {
		L.Errorf("cannot change a protected metatable")
	}
	L.CheckWritable(t)
	t.SetMetatable(meta.Table())
	return L.Return(t.Value())
}

func (lib *library) loadstring(L *vm.State) int {
	source := L.StringArg(1)
	return lib.compile(L, source, L.OptionalString(2, source))
}

func (lib *library) load(L *vm.State) int {
	name, reader := L.OptionalString(2, "=(load)"), L.FunctionArg(1)
	source := L.Buffer()
	for {
		L.SetTop(2)
		L.Push(reader)
		ok := L.Try(0)
		switch piece := L.Arg(3); {
		case !ok:
			return pushAll(L, vm.Nil, piece)
		case piece == vm.Nil || piece.IsString() && piece.Text() == "":
			return lib.compile(L, L.Finish(source).Text(), name)
		case !piece.IsText():
			return pushAll(L, vm.Nil, L.Finish(L.Append(L.AppendWhere(source[:0], 1), "reader function must return a string")))
		default:
			source = L.AppendText(source, piece)
		}
	}
}

// compile copies the source and the name, as the chunk keeps parts of them.
func (lib *library) compile(L *vm.State, source, name string) int {
	L.Charge(len(source) + len(name))
	chunk, err := codegen.Compile(strings.Clone(source), codegen.Options{
		Name: strings.Clone(name), Owner: L, Globals: L.Globals(), Fixed: lib.fixed,
		Admit: func(bytes int) bool {
			L.Poll()
			return L.Admit(bytes)
		},
	})
	if errors.Is(err, syntax.ErrMemory) {
		L.Stop(vm.ErrMemory)
	}
	if err != nil {
		return pushAll(L, vm.Nil, L.String(err.Error()))
	}
	chunk.Bytes += len(source) + len(name)
	return L.Return(L.Load(chunk))
}

// collectgarbage accepts the options that tune Lua's collector, which mean nothing to this one.
func collectgarbage(L *vm.State) int {
	switch option := L.OptionalString(1, "collect"); option {
	case "count":
		return returnNumber(L, float64(L.HeapBytes())/1024)
	case "collect":
		L.Collect()
	case "step":
		return L.Return(vm.Bool(L.CollectSoon()))
	case "setpause", "setstepmul":
		return returnNumber(L, 200) // Lua's default for both.
	case "stop", "restart":
	default:
		L.OptionError(1, option)
	}
	return returnNumber(L, 0)
}
