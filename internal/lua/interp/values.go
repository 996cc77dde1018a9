package interp

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/syntax"
)

// Digits is how many significant digits a number keeps when it becomes a string.
const Digits = 14

// smallNumbers spares the allocation that making a value of a number takes.
var smallNumbers = func() (table [1024]lua.LValue) {
	for i := range table {
		table[i] = lua.LNumber(i)
	}
	return table
}()

// Number makes a Lua value of n.
func Number(n float64) lua.LValue {
	if i := uint(n); i < uint(len(smallNumbers)) && math.Float64bits(float64(i)) == math.Float64bits(n) {
		return smallNumbers[i]
	}
	return lua.LNumber(n)
}

// PushNumber pushes n and returns 1, the number of results.
func PushNumber[N int | int32 | float64](L *lua.LState, n N) int {
	L.Push(Number(float64(n)))
	return 1
}

// Return pushes values and returns their number.
func Return(L *lua.LState, values ...lua.LValue) int {
	pushValues(L, values)
	return len(values)
}

// ToNumber converts a number or a string that holds one.
func ToNumber(v lua.LValue) (float64, bool) {
	switch v := v.(type) {
	case lua.LNumber:
		return float64(v), true
	case lua.LString:
		return syntax.ParseNumber(string(v))
	}
	return 0, false
}

// ToString converts a string or a number.
func ToString(v lua.LValue) (string, bool) {
	if s, ok := v.(lua.LString); ok {
		return string(s), true
	}
	var buffer [32]byte
	text, ok := AppendText(buffer[:0], v)
	return string(text), ok
}

// BeforeNUL cuts a string where C would end it.
func BeforeNUL(s string) string {
	s, _, _ = strings.Cut(s, "\x00")
	return s
}

// AppendText appends a string or a number.
func AppendText(dst []byte, v lua.LValue) ([]byte, bool) {
	switch v := v.(type) {
	case lua.LString:
		return append(dst, v...), true
	case lua.LNumber:
		return AppendNumber(dst, float64(v), Digits), true
	}
	return dst, false
}

// AppendNumber appends n as C's %.*g does.
func AppendNumber(dst []byte, n float64, digits int) []byte {
	switch {
	case digits == Digits && n != 0 && math.Abs(n) < 1e14 && n == math.Trunc(n):
		return strconv.AppendInt(dst, int64(n), 10)
	case !math.IsInf(n, 0) && !math.IsNaN(n):
		return strconv.AppendFloat(dst, n, 'g', digits, 64)
	case math.Signbit(n):
		dst = append(dst, '-')
	}
	if math.IsNaN(n) {
		return append(dst, "nan"...)
	}
	return append(dst, "inf"...)
}

// Truncate converts n as C does on x86-64, where whatever is out of range becomes the lowest integer.
func Truncate(n float64) int64 {
	if n >= -(1<<63) && n < 1<<63 {
		return int64(n)
	}
	return math.MinInt64
}

// ArgError raises the error for a bad argument of the running library function.
func ArgError(L *lua.LState, n int, problem string) {
	name := nearestSite(L).Operand(0)
	if name.Kind == "method" {
		if n--; n == 0 {
			Errorf(L, "calling '%s' on bad self (%s)", name.Text, problem)
		}
	}
	if name.Kind == "" {
		name.Text = "?"
	}
	Errorf(L, "bad argument #%d to '%s' (%s)", n, name.Text, problem)
}

// TypeError raises the error for an argument that is not of the wanted type.
func TypeError(L *lua.LState, n int, want string) {
	got := "no value"
	if n <= L.GetTop() {
		got = L.Get(n).Type().String()
	}
	ArgError(L, n, want+" expected, got "+got)
}

// AnyArg returns an argument that must be present.
func AnyArg(L *lua.LState, n int) lua.LValue {
	if n > L.GetTop() {
		ArgError(L, n, "value expected")
	}
	return L.Get(n)
}

// StringArg returns an argument that must be a string or a number.
func StringArg(L *lua.LState, n int) string {
	s, ok := ToString(L.Get(n))
	if !ok {
		TypeError(L, n, "string")
	}
	return s
}

// NumberArg returns an argument that must be a number, or a string that holds one.
func NumberArg(L *lua.LState, n int) float64 {
	x, ok := ToNumber(L.Get(n))
	if !ok {
		TypeError(L, n, "number")
	}
	return x
}

// IntArg is NumberArg without the fraction.
func IntArg(L *lua.LState, n int) int { return int(Truncate(NumberArg(L, n))) }

// OptionalInt is IntArg for an argument that may be absent or nil.
func OptionalInt(L *lua.LState, n, fallback int) int {
	if L.Get(n) == lua.LNil {
		return fallback
	}
	return IntArg(L, n)
}

// OptionalString is StringArg for an argument that may be absent or nil.
func OptionalString(L *lua.LState, n int, fallback string) string {
	if L.Get(n) == lua.LNil {
		return fallback
	}
	return StringArg(L, n)
}

// TableArg returns an argument that must be a table.
func TableArg(L *lua.LState, n int) *lua.LTable {
	t, ok := L.Get(n).(*lua.LTable)
	if !ok {
		TypeError(L, n, "table")
	}
	return t
}

// FunctionArg returns an argument that must be a function.
func FunctionArg(L *lua.LState, n int) *lua.LFunction {
	fn, ok := L.Get(n).(*lua.LFunction)
	if !ok {
		TypeError(L, n, "function")
	}
	return fn
}

// Functions maps names to the functions of a library.
type Functions map[string]lua.LGFunction

// AddTo stores the functions in a table, in the order of their names, and returns it.
func (f Functions) AddTo(t *lua.LTable) *lua.LTable {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		t.RawSetString(name, Func(f[name]))
	}
	return t
}

// Table returns a new table of the functions.
func (f Functions) Table() *lua.LTable { return f.AddTo(NewTable(0, len(f))) }
