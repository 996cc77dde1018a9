package lualib

import (
	"fmt"
	"math"

	"github.com/redstartdb/redstart/internal/lua/vm"
)

var jsonStringEscapes = func() (escapes [256]string) {
	for c := range ' ' {
		escapes[c] = fmt.Sprintf(`\u%04x`, c)
	}
	escapes[0x7f] = `\u007f`
	for i := range len(jsonEscaped) {
		escapes[jsonEscaped[i]] = `\` + jsonEscapes[i:i+1]
	}
	return escapes
}()

func (j cjson) encode(L *vm.State) int {
	checkOneArg(L)
	return L.Return(L.Finish(j.settings(L).appendValue(L.Buffer(), L, L.Arg(1), 0)))
}

func cannotEncode(L *vm.State, v vm.Value, why string) {
	L.Errorf("Cannot serialise %s: %s", v.Type(), why)
}

func appendByte(dst []byte, L *vm.State, c byte) []byte { return append(L.Reserve(dst, 1), c) }

func (s *jsonSettings) appendValue(dst []byte, L *vm.State, v vm.Value, depth int) []byte {
	switch {
	case v.IsString():
		return appendEscaped(dst, L, v.Text(), &jsonStringEscapes)
	case v.IsNumber():
		return s.appendNumber(dst, L, v)
	case v == vm.Nil, v == vm.Null:
		return L.Append(dst, "null")
	case v == vm.True:
		return L.Append(dst, "true")
	case v == vm.False:
		return L.Append(dst, "false")
	case !v.IsTable():
		cannotEncode(L, v, "type not supported")
	}
	L.Poll()
	depth++
	if depth > min(int(s[encodeDepth]), maxJSONDepth) {
		L.Errorf("Cannot serialise, excessive nesting (%d)", depth)
	}
	if length, ok := s.arrayLength(L, v.Table()); ok {
		return s.appendArray(dst, L, v.Table(), length, depth)
	}
	return s.appendObject(dst, L, v.Table(), depth)
}

func (s *jsonSettings) appendNumber(dst []byte, L *vm.State, v vm.Value) []byte {
	n := v.Float()
	dst = L.Reserve(dst, vm.MaxNumberText)
	if math.IsNaN(n) || math.IsInf(n, 0) {
		switch choice := s[encodeInvalid]; {
		case choice == off:
			cannotEncode(L, v, "must not be NaN or Inf")
		case choice == asNull:
			return append(dst, "null"...)
		case math.IsNaN(n):
			return append(dst, "nan"...)
		}
	}
	return vm.AppendNumber(dst, n, int(s[numberPrecision]))
}

func (s *jsonSettings) arrayLength(L *vm.State, t *vm.Table) (length int, isArray bool) {
	if meta := t.Metatable(); meta != nil && meta.Field(arrayMark).Truthy() {
		return t.Len(), true
	}
	count, highest := measure(t)
	if ratio := int(s[sparseRatio]); ratio > 0 && highest > count*ratio && highest > int(s[sparseSafe]) {
		if s[sparseToObject] == off {
			cannotEncode(L, t.Value(), "excessively sparse array")
		}
		return 0, false
	}
	return highest, highest > 0
}

func (s *jsonSettings) appendArray(dst []byte, L *vm.State, t *vm.Table, length, depth int) []byte {
	dst = appendByte(dst, L, '[')
	for i := range length {
		if i > 0 {
			dst = appendByte(dst, L, ',')
		}
		dst = s.appendValue(dst, L, t.At(i+1), depth)
	}
	return appendByte(dst, L, ']')
}

func (s *jsonSettings) appendObject(dst []byte, L *vm.State, t *vm.Table, depth int) []byte {
	dst = appendByte(dst, L, '{')
	empty := len(dst)
	for key, value, at := t.Next(0); key != vm.Nil; key, value, at = t.Next(at) {
		if len(dst) > empty {
			dst = appendByte(dst, L, ',')
		}
		switch {
		case key.IsString():
			dst = appendEscaped(dst, L, key.Text(), &jsonStringEscapes)
		case key.IsNumber():
			dst = appendByte(s.appendNumber(appendByte(dst, L, '"'), L, key), L, '"')
		default:
			cannotEncode(L, key, "table key must be a number or string")
		}
		dst = s.appendValue(appendByte(dst, L, ':'), L, value, depth)
	}
	return appendByte(dst, L, '}')
}
