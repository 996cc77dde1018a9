package lualib

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/lua/vm"
)

// maxJSONDepth holds whatever depth a script allows.
const maxJSONDepth = 4000

// arrayMark in a table's metatable makes it a JSON array even when it is empty.
var arrayMark = vm.Name("__is_cjson_array")

// A cjson is one instance of the library. Its settings outlive a script, and all States share them.
type cjson struct {
	arrayMeta *vm.Table

	encodeDepth, decodeDepth, precision atomic.Int32
	sparseRatio, sparseSafe             atomic.Int32
	// Switches hold an index into their choices.
	sparseToObject, encodeInvalid, decodeInvalid, markArrays, keepBuffer atomic.Int32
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

// newJSON needs an arrayMeta that is to be frozen.
func newJSON(L *vm.State, arrayMeta *vm.Table) *vm.Table {
	j := &cjson{arrayMeta: arrayMeta}
	j.encodeDepth.Store(1000)
	j.decodeDepth.Store(1000)
	j.precision.Store(vm.Digits)
	j.sparseRatio.Store(2)
	j.sparseSafe.Store(10)
	j.decodeInvalid.Store(on)
	j.keepBuffer.Store(on)
	t := L.NewLibrary(vm.Functions{
		"encode": j.encode, "decode": j.decode,
		"new": func(L *vm.State) int { return L.Return(newJSON(L, arrayMeta).Value()) },
		"encode_sparse_array": configure(switchSetting(&j.sparseToObject, on),
			numberSetting(&j.sparseRatio, 0, math.MaxInt32), numberSetting(&j.sparseSafe, 0, math.MaxInt32)),
		"encode_max_depth":           configure(numberSetting(&j.encodeDepth, 1, math.MaxInt32)),
		"decode_max_depth":           configure(numberSetting(&j.decodeDepth, 1, math.MaxInt32)),
		"encode_number_precision":    configure(numberSetting(&j.precision, 1, vm.Digits)),
		"encode_keep_buffer":         configure(switchSetting(&j.keepBuffer, on)),
		"encode_invalid_numbers":     configure(switchSetting(&j.encodeInvalid, asNull)),
		"decode_invalid_numbers":     configure(switchSetting(&j.decodeInvalid, on)),
		"decode_array_with_array_mt": configure(switchSetting(&j.markArrays, on)),
	})
	L.Set(t, vm.Name("null"), vm.Null)
	L.Set(t, vm.Name("_NAME"), vm.Name("cjson"))
	L.Set(t, vm.Name("_VERSION"), vm.Name("2.1.0"))
	return t
}

// A setting takes its new value from an argument, unless that is nil, and returns its value.
type setting func(L *vm.State, arg int) vm.Value

func configure(settings ...setting) vm.Native {
	return func(L *vm.State) int {
		if L.Top() > len(settings) {
			L.ArgError(len(settings)+1, "found too many arguments")
		}
		L.SetTop(len(settings))
		for i, apply := range settings {
			L.Push(apply(L, i+1))
		}
		return len(settings)
	}
}

func numberSetting(value *atomic.Int32, lowest, highest int) setting {
	return func(L *vm.State, arg int) vm.Value {
		n := cInt(L, arg, int(value.Load()))
		if n < lowest || n > highest {
			L.ArgError(1, fmt.Sprintf("expected integer between %d and %d", lowest, highest))
		}
		value.Store(int32(n))
		return vm.Int(n)
	}
}

func switchSetting(value *atomic.Int32, lastChoice int) setting {
	return func(L *vm.State, arg int) vm.Value {
		switch v := L.Arg(arg); v {
		case vm.Nil:
		case vm.False:
			value.Store(off)
		case vm.True:
			value.Store(on)
		default:
			name := L.StringArg(arg)
			choice := slices.Index(switchChoices[:lastChoice+1], name)
			if choice < 0 {
				L.OptionError(arg, name)
			}
			value.Store(int32(choice))
		}
		if value.Load() == asNull {
			return L.String(switchChoices[asNull])
		}
		return vm.Bool(value.Load() == on)
	}
}

func checkOneArg(L *vm.State) {
	if L.Top() != 1 {
		L.ArgError(1, "expected 1 argument")
	}
}
