package lualib

import (
	"fmt"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/lua/vm"
)

// maxJSONDepth holds whatever depth a script allows.
const maxJSONDepth = 4000

// arrayMark in a table's metatable makes it a JSON array even when it is empty.
var arrayMark = vm.Name("__is_cjson_array")

// jsonSettings are indexed by the following. A switch holds an index into switchChoices.
type jsonSettings [jsonSettingCount]int32

const (
	encodeDepth = iota
	decodeDepth
	numberPrecision
	sparseRatio
	sparseSafe
	sparseToObject
	encodeInvalid
	decodeInvalid
	markArrays
	keepBuffer
	jsonSettingCount
)

var defaultJSON = jsonSettings{
	encodeDepth: 1000, decodeDepth: 1000, numberPrecision: vm.Digits, sparseRatio: 2, sparseSafe: 10, decodeInvalid: on, keepBuffer: on,
}

// A cjson is one instance of the library: the global one, or one from cjson.new.
type cjson struct {
	arrayMeta *vm.Table // frozen
	settings  func(L *vm.State) *jsonSettings
}

const (
	off = iota
	on
	asNull
)

var switchChoices = []string{off: "off", on: "on", asNull: "null"}

func newArrayMeta(L *vm.State) *vm.Table {
	meta := L.NewTable(0, 1)
	L.Set(meta, arrayMark, vm.True)
	return meta
}

func newJSON(L *vm.State, j cjson) *vm.Table {
	t := L.NewLibrary(vm.Functions{
		"encode": j.encode, "decode": j.decode, "new": j.newInstance,
		"encode_sparse_array": j.configure(switchSetting(sparseToObject, on),
			numberSetting(sparseRatio, 0, math.MaxInt32), numberSetting(sparseSafe, 0, math.MaxInt32)),
		"encode_max_depth":           j.configure(numberSetting(encodeDepth, 1, math.MaxInt32)),
		"decode_max_depth":           j.configure(numberSetting(decodeDepth, 1, math.MaxInt32)),
		"encode_number_precision":    j.configure(numberSetting(numberPrecision, 1, vm.Digits)),
		"encode_keep_buffer":         j.configure(switchSetting(keepBuffer, on)),
		"encode_invalid_numbers":     j.configure(switchSetting(encodeInvalid, asNull)),
		"decode_invalid_numbers":     j.configure(switchSetting(decodeInvalid, on)),
		"decode_array_with_array_mt": j.configure(switchSetting(markArrays, on)),
	})
	L.Set(t, vm.Name("null"), vm.Null)
	L.Set(t, vm.Name("_NAME"), vm.Name("cjson"))
	L.Set(t, vm.Name("_VERSION"), vm.Name("2.1.0"))
	return t
}

func (j cjson) newInstance(L *vm.State) int {
	own := defaultJSON
	j.settings = func(*vm.State) *jsonSettings { return &own }
	return L.Return(newJSON(L, j).Value())
}

// A setting takes its new value from an argument, unless that is nil, and returns its value.
type setting func(L *vm.State, arg int, values *jsonSettings) vm.Value

func (j cjson) configure(settings ...setting) vm.Native {
	return func(L *vm.State) int {
		if L.Top() > len(settings) {
			L.ArgError(len(settings)+1, "found too many arguments")
		}
		L.SetTop(len(settings))
		for i, apply := range settings {
			L.Push(apply(L, i+1, j.settings(L)))
		}
		return len(settings)
	}
}

func numberSetting(name, lowest, highest int) setting {
	return func(L *vm.State, arg int, values *jsonSettings) vm.Value {
		n := cInt(L, arg, int(values[name]))
		if n < lowest || n > highest {
			L.ArgError(1, fmt.Sprintf("expected integer between %d and %d", lowest, highest))
		}
		values[name] = int32(n)
		return vm.Int(n)
	}
}

func switchSetting(name, lastChoice int) setting {
	return func(L *vm.State, arg int, values *jsonSettings) vm.Value {
		switch v := L.Arg(arg); v {
		case vm.Nil:
		case vm.False:
			values[name] = off
		case vm.True:
			values[name] = on
		default:
			word := L.StringArg(arg)
			choice := slices.Index(switchChoices[:lastChoice+1], word)
			if choice < 0 {
				L.OptionError(arg, word)
			}
			values[name] = int32(choice)
		}
		if values[name] == asNull {
			return L.String(switchChoices[asNull])
		}
		return vm.Bool(values[name] == on)
	}
}

func checkOneArg(L *vm.State) {
	if L.Top() != 1 {
		L.ArgError(1, "expected 1 argument")
	}
}
