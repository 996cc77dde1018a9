package lualib

import (
	"math"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/interp"
)

// A directive is one % item of a format, which means what it does to C's printf.
type directive struct {
	flags     string
	width     int
	precision int // -1 if there is none
	verb      byte
}

func (lib *library) format(L *lua.LState) int {
	rest, buffer := interp.StringArg(L, 1), lib.vm.Scratch()
	for arg := 2; ; {
		plain, after, found := strings.Cut(rest, "%")
		buffer = append(buffer, plain...)
		if !found {
			return lib.vm.PushBytes(L, buffer)
		}
		if rest, found = strings.CutPrefix(after, "%"); found {
			buffer = append(buffer, '%')
			continue
		}
		if arg > L.GetTop() {
			interp.ArgError(L, arg, "no value")
		}
		var d directive
		d, rest = cutDirective(L, rest)
		buffer = d.appendArg(buffer, L, arg)
		interp.CheckSize(L, len(buffer))
		arg++
	}
}

func cutDirective(L *lua.LState, format string) (d directive, rest string) {
	rest = strings.TrimLeft(format, "-+ #0")
	if d.flags = format[:len(format)-len(rest)]; len(d.flags) > 5 {
		interp.Errorf(L, "invalid format (repeated flags)")
	}
	number := func() (n int) {
		for digits := 0; rest != "" && isDigit(rest[0]); digits++ {
			if digits == 2 {
				interp.Errorf(L, "invalid format (width or precision too long)")
			}
			n, rest = n*10+int(rest[0]-'0'), rest[1:]
		}
		return n
	}
	d.width, d.precision = number(), -1
	if strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		d.precision = number()
	}
	if rest == "" {
		interp.Errorf(L, "invalid option '%%' to 'format'")
	}
	d.verb = rest[0]
	return d, rest[1:]
}

func (d directive) has(flag byte) bool { return strings.IndexByte(d.flags, flag) >= 0 }

func (d directive) appendArg(dst []byte, L *lua.LState, arg int) []byte {
	switch d.verb {
	case 'd', 'i':
		n := interp.Truncate(interp.NumberArg(L, arg))
		magnitude := uint64(n)
		if n < 0 {
			magnitude = -magnitude
		}
		return d.appendInteger(dst, d.sign(n < 0), magnitude)
	case 'u', 'o', 'x', 'X':
		return d.appendInteger(dst, "", unsigned(interp.NumberArg(L, arg)))
	case 'e', 'E', 'f', 'g', 'G':
		return d.appendFloat(dst, interp.NumberArg(L, arg))
	case 'c':
		padded := d.appendPadded(nil, "", string([]byte{byte(interp.IntArg(L, arg))}), false)
		return append(dst, interp.BeforeNUL(string(padded))...)
	case 'q':
		return append(append(append(dst, '"'), quoter.Replace(interp.StringArg(L, arg))...), '"')
	case 's':
		s := interp.StringArg(L, arg)
		if d.precision >= 0 {
			s = interp.BeforeNUL(s[:min(len(s), d.precision)])
		} else if len(s) < 100 { // Lua copies longer strings itself, whole.
			s = interp.BeforeNUL(s)
		}
		return d.appendPadded(dst, "", s, false)
	}
	interp.Errorf(L, "invalid option '%%%s' to 'format'", []byte{d.verb})
	return nil
}

var quoter = strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", "\\\n", "\r", `\r`, "\x00", `\000`)

// unsigned converts n to 64 bits as C does on x86-64.
func unsigned(n float64) uint64 {
	if n >= 1<<63 {
		return uint64(interp.Truncate(n-1<<63)) ^ 1<<63
	}
	return uint64(interp.Truncate(n))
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
	digits := strconv.FormatUint(n, base)
	if n == 0 && d.precision == 0 {
		digits = ""
	}
	digits = strings.Repeat("0", max(d.precision-len(digits), 0)) + digits
	if base == 8 && d.has('#') && !strings.HasPrefix(digits, "0") {
		digits = "0" + digits
	}
	return d.appendPadded(dst, prefix, d.inCase(digits), d.precision < 0)
}

func (d directive) appendFloat(dst []byte, x float64) []byte {
	sign, x := d.sign(math.Signbit(x)), math.Abs(x)
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return d.appendPadded(dst, sign, d.inCase(string(interp.AppendNumber(nil, x, 1))), false)
	}
	style, precision := d.verb|0x20, d.precision
	if precision < 0 {
		precision = 6
	}
	if style == 'g' {
		precision = max(precision, 1)
	}
	digits := strconv.FormatFloat(x, style, precision, 64)
	if d.has('#') {
		digits = keepPoint(digits, style == 'g', precision)
	}
	return d.appendPadded(dst, sign, d.inCase(digits), true)
}

// keepPoint gives a number a decimal point, and for %#g its trailing zeros.
func keepPoint(number string, general bool, precision int) string {
	end := strings.IndexByte(number+"e", 'e')
	mantissa, exponent := number[:end], number[end:]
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
	var before, zeros, after string
	switch {
	case d.has('-'):
		after = strings.Repeat(" ", room)
	case d.has('0') && zerosAllowed:
		zeros = strings.Repeat("0", room)
	default:
		before = strings.Repeat(" ", room)
	}
	for _, part := range [...]string{before, prefix, zeros, body, after} {
		dst = append(dst, part...)
	}
	return dst
}
