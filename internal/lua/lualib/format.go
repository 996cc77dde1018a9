package lualib

import (
	"math"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/lua/vm"
)

// maxNumberField is room for any number, with a precision of 99.
const maxNumberField = 420

// A directive is one % item of a format, which means what it does to C's printf.
type directive struct {
	flags     string
	width     int
	precision int // -1 if there is none
	verb      byte
}

func format(L *vm.State) int {
	rest, buffer := L.StringArg(1), L.Buffer()
	for arg := 2; ; {
		plain, after, found := cutPercent(rest)
		buffer = append(L.Reserve(buffer, len(plain)+maxNumberField), plain...)
		if !found {
			return L.Return(L.Finish(buffer))
		}
		if rest, found = strings.CutPrefix(after, "%"); found {
			buffer = append(buffer, '%')
			continue
		}
		if arg > L.Top() {
			L.ArgError(arg, "no value")
		}
		d := directive{precision: -1}
		if rest != "" && isLetter(rest[0]) {
			d.verb, rest = rest[0], rest[1:]
		} else {
			d, rest = cutDirective(L, rest)
		}
		buffer = d.appendArg(buffer, L, arg)
		arg++
	}
}

// cutPercent is strings.Cut for the short texts between directives.
func cutPercent(s string) (before, after string, found bool) {
	for i := range len(s) {
		if s[i] == '%' {
			return s[:i], s[i+1:], true
		}
	}
	return s, "", false
}

func cutDirective(L *vm.State, format string) (d directive, rest string) {
	rest = strings.TrimLeft(format, "-+ #0")
	if d.flags = format[:len(format)-len(rest)]; len(d.flags) > 5 {
		L.Errorf("invalid format (repeated flags)")
	}
	digits := func() (n int) {
		for count := 0; rest != "" && isDigit(rest[0]); count++ {
			if count == 2 {
				L.Errorf("invalid format (width or precision too long)")
			}
			n, rest = n*10+int(rest[0]-'0'), rest[1:]
		}
		return n
	}
	d.width, d.precision = digits(), -1
	if strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		d.precision = digits()
	}
	if rest == "" {
		L.Errorf("invalid option '%%' to 'format'")
	}
	d.verb = rest[0]
	return d, rest[1:]
}

func (d directive) has(flag byte) bool { return d.flags != "" && strings.IndexByte(d.flags, flag) >= 0 }

func (d directive) appendArg(dst []byte, L *vm.State, arg int) []byte {
	switch d.verb {
	case 'd', 'i':
		n := vm.Truncate(L.NumberArg(arg))
		if d.flags == "" && d.width == 0 && d.precision < 0 {
			return number.AppendInt(dst, n)
		}
		magnitude := uint64(n)
		if n < 0 {
			magnitude = -magnitude
		}
		return d.appendInteger(dst, d.sign(n < 0), magnitude)
	case 'u', 'o', 'x', 'X':
		return d.appendInteger(dst, "", unsigned(L.NumberArg(arg)))
	case 'e', 'E', 'f', 'g', 'G':
		return d.appendFloat(dst, L.NumberArg(arg))
	case 'c':
		padded := d.appendPadded(nil, "", string([]byte{byte(L.IntArg(arg))}), false)
		return append(dst, vm.BeforeNUL(string(padded))...)
	case 'q':
		return appendEscaped(dst, L, L.StringArg(arg), &luaEscapes)
	case 's':
		s := L.StringArg(arg)
		if d.precision >= 0 {
			s = vm.BeforeNUL(s[:min(len(s), d.precision)])
		} else if len(s) < 100 { // Lua copies longer strings itself, whole.
			s = vm.BeforeNUL(s)
		}
		return d.appendPadded(L.Reserve(dst, len(s)+d.width), "", s, false)
	}
	L.Errorf("invalid option '%%%s' to 'format'", []byte{d.verb})
	return nil
}

var luaEscapes = [256]string{'"': `\"`, '\\': `\\`, '\n': "\\\n", '\r': `\r`, 0: `\000`}

// appendEscaped appends s in double quotes, with the bytes that have an escape replaced by it.
func appendEscaped(dst []byte, L *vm.State, s string, escapes *[256]string) []byte {
	dst = append(L.Reserve(dst, len(s)+2), '"')
	for i := 0; i < len(s); i++ {
		if escape := escapes[s[i]]; escape != "" {
			dst = append(append(L.Reserve(dst, len(s)+len(escape)), s[:i]...), escape...)
			s, i = s[i+1:], -1
		}
	}
	return append(append(dst, s...), '"')
}

// unsigned converts n to 64 bits as C does on x86-64.
func unsigned(n float64) uint64 {
	if n >= 1<<63 {
		return uint64(vm.Truncate(n-1<<63)) ^ 1<<63
	}
	return uint64(vm.Truncate(n))
}

func (d directive) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.has('+'):
		return "+"
	case d.has(' '):
		return " "
	}
	return ""
}

func (d directive) appendInteger(dst []byte, prefix string, n uint64) []byte {
	base := 10
	switch d.verb {
	case 'o':
		base = 8
	case 'x', 'X':
		if base = 16; d.has('#') && n != 0 {
			prefix = "0" + string(d.verb)
		}
	}
	var room [24]byte
	digits := mem.String(strconv.AppendUint(room[:0], n, base))
	if n == 0 && d.precision == 0 {
		digits = ""
	}
	if d.precision > len(digits) {
		digits = strings.Repeat("0", d.precision-len(digits)) + digits
	}
	if base == 8 && d.has('#') && !strings.HasPrefix(digits, "0") {
		digits = "0" + digits
	}
	return d.appendPadded(dst, prefix, d.inCase(digits), d.precision < 0)
}

func (d directive) appendFloat(dst []byte, x float64) []byte {
	sign, x := d.sign(math.Signbit(x)), math.Abs(x)
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return d.appendPadded(dst, sign, d.inCase(string(vm.AppendNumber(nil, x, 1))), false)
	}
	style, precision := d.verb|0x20, d.precision
	if precision < 0 {
		precision = 6
	}
	if style == 'g' {
		precision = max(precision, 1)
	}
	var room [48]byte
	digits := mem.String(strconv.AppendFloat(room[:0], x, style, precision, 64))
	if d.has('#') {
		digits = keepPoint(digits, style == 'g', precision)
	}
	return d.appendPadded(dst, sign, d.inCase(digits), true)
}

// keepPoint gives a number a decimal point, and for %#g its trailing zeros.
func keepPoint(text string, general bool, precision int) string {
	end := strings.IndexByte(text+"e", 'e')
	mantissa, exponent := text[:end], text[end:]
	if !strings.Contains(mantissa, ".") {
		mantissa += "."
	}
	if general {
		significant := strings.TrimLeft(strings.Replace(mantissa, ".", "", 1), "0")
		mantissa += strings.Repeat("0", precision-max(len(significant), 1))
	}
	return mantissa + exponent
}

func (d directive) inCase(digits string) string {
	if d.verb < 'a' {
		return strings.ToUpper(digits)
	}
	return digits
}

func (d directive) appendPadded(dst []byte, prefix, body string, zerosAllowed bool) []byte {
	room := max(d.width-len(prefix)-len(body), 0)
	switch {
	case room == 0:
		return append(append(dst, prefix...), body...)
	case d.has('-'):
		return appendRepeated(append(append(dst, prefix...), body...), ' ', room)
	case d.has('0') && zerosAllowed:
		return append(appendRepeated(append(dst, prefix...), '0', room), body...)
	}
	return append(append(appendRepeated(dst, ' ', room), prefix...), body...)
}

func appendRepeated(dst []byte, c byte, count int) []byte {
	for range count {
		dst = append(dst, c)
	}
	return dst
}
