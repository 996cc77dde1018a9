package lualib

import (
	"fmt"
	"math"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/interp"
)

// maxJSONDepth holds whatever depth a script allows.
const maxJSONDepth = 4000

// arrayMark in a table's metatable makes it a JSON array even when it is empty.
const arrayMark = "__is_cjson_array"

// null is cjson.null.
type null struct{}

func (null) String() string       { return "userdata: (nil)" }
func (null) Type() lua.LValueType { return lua.LTUserData }

// A cjson is one instance of the library, with settings that outlive a script.
type cjson struct {
	vm        *interp.VM
	arrayMeta *lua.LTable

	encodeDepth, decodeDepth, precision int
	sparseRatio, sparseSafe             int
	// Switches hold an index into their choices.
	sparseToObject, encodeInvalid, decodeInvalid, markArrays, keepBuffer int
}

const (
	off = iota
	on
	asNull
)

var switchChoices = []string{off: "off", on: "on", asNull: "null"}

func newJSON(vm *interp.VM) *lua.LTable {
	mark := interp.NewTable(0, 1)
	mark.RawSetString(arrayMark, lua.LTrue)
	j := &cjson{
		vm: vm, arrayMeta: interp.ReadOnly(mark),
		encodeDepth: 1000, decodeDepth: 1000, precision: interp.Digits, sparseRatio: 2, sparseSafe: 10,
		decodeInvalid: on, keepBuffer: on,
	}
	t := interp.Functions{
		"encode": j.encode, "decode": j.decode,
		"new": func(L *lua.LState) int { return interp.Return(L, newJSON(vm)) },
		"encode_sparse_array": configure(switchSetting(&j.sparseToObject, on),
			numberSetting(&j.sparseRatio, 0, math.MaxInt32), numberSetting(&j.sparseSafe, 0, math.MaxInt32)),
		"encode_max_depth":           configure(numberSetting(&j.encodeDepth, 1, math.MaxInt32)),
		"decode_max_depth":           configure(numberSetting(&j.decodeDepth, 1, math.MaxInt32)),
		"encode_number_precision":    configure(numberSetting(&j.precision, 1, interp.Digits)),
		"encode_keep_buffer":         configure(switchSetting(&j.keepBuffer, on)),
		"encode_invalid_numbers":     configure(switchSetting(&j.encodeInvalid, asNull)),
		"decode_invalid_numbers":     configure(switchSetting(&j.decodeInvalid, on)),
		"decode_array_with_array_mt": configure(switchSetting(&j.markArrays, on)),
	}.Table()
	t.RawSetString("null", null{})
	t.RawSetString("_NAME", lua.LString("cjson"))
	t.RawSetString("_VERSION", lua.LString("2.1.0"))
	return t
}

// A setting takes its new value from an argument, unless that is nil, and returns its value.
type setting func(L *lua.LState, arg int) lua.LValue

func configure(settings ...setting) lua.LGFunction {
	return func(L *lua.LState) int {
		if L.GetTop() > len(settings) {
			interp.ArgError(L, len(settings)+1, "found too many arguments")
		}
		L.SetTop(len(settings))
		for i, apply := range settings {
			L.Push(apply(L, i+1))
		}
		return len(settings)
	}
}

func numberSetting(value *int, lowest, highest int) setting {
	return func(L *lua.LState, arg int) lua.LValue {
		n := cInt(L, arg, *value)
		if n < lowest || n > highest {
			interp.ArgError(L, 1, fmt.Sprintf("expected integer between %d and %d", lowest, highest))
		}
		*value = n
		return lua.LNumber(n)
	}
}

func switchSetting(value *int, lastChoice int) setting {
	return func(L *lua.LState, arg int) lua.LValue {
		switch v := L.Get(arg); v {
		case lua.LNil:
		case lua.LFalse:
			*value = off
		case lua.LTrue:
			*value = on
		default:
			name := interp.StringArg(L, arg)
			choice := slices.Index(switchChoices[:lastChoice+1], name)
			if choice < 0 {
				interp.ArgError(L, arg, "invalid option '"+name+"'")
			}
			*value = choice
		}
		if *value == asNull {
			return lua.LString(switchChoices[asNull])
		}
		return lua.LBool(*value == on)
	}
}

func checkOneArg(L *lua.LState) {
	if L.GetTop() != 1 {
		interp.ArgError(L, 1, "expected 1 argument")
	}
}

func (j *cjson) encode(L *lua.LState) int {
	checkOneArg(L)
	return j.vm.PushBytes(L, j.appendValue(j.vm.Scratch(), L, L.Get(1), 0))
}

func cannotEncode(L *lua.LState, v lua.LValue, why string) {
	interp.Errorf(L, "Cannot serialise %s: %s", v.Type(), why)
}

func (j *cjson) appendValue(dst []byte, L *lua.LState, v lua.LValue, depth int) []byte {
	interp.CheckSize(L, len(dst))
	switch v := v.(type) {
	case *lua.LNilType, null:
		return append(dst, "null"...)
	case lua.LBool:
		return append(dst, v.String()...)
	case lua.LNumber:
		return j.appendNumber(dst, L, v)
	case lua.LString:
		return appendJSONString(dst, string(v))
	case *lua.LTable:
		j.vm.Poll(L)
		if depth++; depth > min(j.encodeDepth, maxJSONDepth) {
			interp.Errorf(L, "Cannot serialise, excessive nesting (%d)", depth)
		}
		if length, ok := j.arrayLength(L, v); ok {
			return j.appendArray(dst, L, v, length, depth)
		}
		return j.appendObject(dst, L, v, depth)
	}
	cannotEncode(L, v, "type not supported")
	return nil
}

func (j *cjson) appendNumber(dst []byte, L *lua.LState, v lua.LNumber) []byte {
	n := float64(v)
	if math.IsNaN(n) || math.IsInf(n, 0) {
		switch {
		case j.encodeInvalid == off:
			cannotEncode(L, v, "must not be NaN or Inf")
		case j.encodeInvalid == asNull:
			return append(dst, "null"...)
		case math.IsNaN(n):
			return append(dst, "nan"...)
		}
	}
	return interp.AppendNumber(dst, n, j.precision)
}

func appendJSONString(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	copied := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' && c != '/' && c != 0x7f {
			continue
		}
		dst, copied = append(dst, s[copied:i]...), i+1
		if k := strings.IndexByte(jsonEscaped, c); k >= 0 {
			dst = append(dst, '\\', jsonEscapes[k])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(dst, s[copied:]...), '"')
}

// The characters that have a short escape, and the letters for them.
const (
	jsonEscaped = "\"\\/\b\f\n\r\t"
	jsonEscapes = `"\/bfnrt`
)

func (j *cjson) arrayLength(L *lua.LState, t *lua.LTable) (length int, isArray bool) {
	if lua.LVAsBool(interp.Metamethod(t, arrayMark)) {
		return t.Len(), true
	}
	count, highest := measure(t)
	if j.sparseRatio > 0 && highest > count*j.sparseRatio && highest > j.sparseSafe {
		if j.sparseToObject == off {
			cannotEncode(L, t, "excessively sparse array")
		}
		return 0, false
	}
	return highest, highest > 0
}

func (j *cjson) appendArray(dst []byte, L *lua.LState, t *lua.LTable, length, depth int) []byte {
	dst = append(dst, '[')
	for i := range length {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = j.appendValue(dst, L, interp.GetInt(t, i+1), depth)
	}
	return append(dst, ']')
}

func (j *cjson) appendObject(dst []byte, L *lua.LState, t *lua.LTable, depth int) []byte {
	dst = append(dst, '{')
	empty := len(dst)
	for key, value := range interp.Entries(t) {
		if len(dst) > empty {
			dst = append(dst, ',')
		}
		switch key := key.(type) {
		case lua.LString:
			dst = appendJSONString(dst, string(key))
		case lua.LNumber:
			dst = append(j.appendNumber(append(dst, '"'), L, key), '"')
		default:
			cannotEncode(L, key, "table key must be a number or string")
		}
		dst = j.appendValue(append(dst, ':'), L, value, depth)
	}
	return append(dst, '}')
}
