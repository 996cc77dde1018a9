package vm

import (
	"math"
	"strconv"
	"strings"

	numbers "github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/lua/syntax"
)

const (
	// Digits is how many significant digits a number keeps when it becomes a string.
	Digits = 14
	// MaxNumberText is room enough for AppendNumber.
	MaxNumberText = 32
)

// ToNumber converts a number or a string that holds one.
func ToNumber(v Value) (float64, bool) {
	if v.IsString() {
		return syntax.ParseNumber(v.text())
	}
	return v.Float(), v.IsNumber()
}

// ToString turns a number into a string, and returns any other value as it is.
func (L *State) ToString(v Value) Value {
	if !v.IsNumber() {
		return v
	}
	var buffer [MaxNumberText]byte
	return L.Bytes(AppendNumber(buffer[:0], v.Float(), Digits))
}

// AppendText appends a string or a number to a buffer.
func (L *State) AppendText(buffer []byte, v Value) []byte {
	if v.IsNumber() {
		return AppendNumber(L.Reserve(buffer, MaxNumberText), v.Float(), Digits)
	}
	return L.Append(buffer, v.Text())
}

// BeforeNUL cuts a string where C would end it.
func BeforeNUL(s string) string {
	if i := strings.IndexByte(s, 0); i >= 0 {
		return s[:i]
	}
	return s
}

// AppendNumber appends n as C's %.*g does.
func AppendNumber(dst []byte, n float64, digits int) []byte {
	switch whole := int64(n); {
	case digits == Digits && math.Abs(n) < 1e14 && number(float64(whole)) == number(n):
		return numbers.AppendInt(dst, whole)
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
