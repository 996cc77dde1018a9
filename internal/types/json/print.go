package json

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/base/sysmem"
)

// A Layout is the white space in JSON text. The zero Layout has none.
type Layout struct {
	Indent  []byte // once for each level, after Newline
	Newline []byte // before each item, and the end of a container that has any
	Space   []byte // after each name's colon
}

// A Printer appends JSON text to Buf.
type Printer struct {
	Buf []byte
	// Allowance is asked before Buf grows large. Once it has refused, the text is cut short.
	Allowance *sysmem.Allowance
	// Layout may be nil.
	Layout *Layout

	depth int
}

// AppendJSON appends the value as JSON text, with no white space.
func (v Value) AppendJSON(dst []byte) []byte {
	p := Printer{Buf: dst}
	p.Value(v)
	return p.Buf
}

func (v Value) String() string { return string(v.AppendJSON(nil)) }

// room is asked before each piece that can be long. Short texts just grow by appending.
func (p *Printer) room(n int) bool {
	const shortBytes = 64 << 10
	return len(p.Buf)+n < shortBytes || sysmem.Grow(p.Allowance, &p.Buf, n+shortBytes)
}

// Open starts a container with its bracket.
func (p *Printer) Open(bracket byte) {
	p.Buf = append(p.Buf, bracket)
	p.depth++
}

// Item comes before each item of a container.
func (p *Printer) Item(first bool) {
	if !first {
		p.Buf = append(p.Buf, ',')
	}
	if p.Layout != nil {
		p.newLine()
	}
}

// Name prints what a member has before its value.
func (p *Printer) Name(name []byte) {
	p.text(name, false)
	p.colon()
}

func (p *Printer) colon() {
	if p.Buf = append(p.Buf, ':'); p.Layout != nil && p.room(len(p.Layout.Space)) {
		p.Buf = append(p.Buf, p.Layout.Space...)
	}
}

// Close ends a container with its bracket.
func (p *Printer) Close(bracket byte, empty bool) {
	if p.depth--; p.Layout != nil && !empty {
		p.newLine()
	}
	p.Buf = append(p.Buf, bracket)
}

func (p *Printer) newLine() {
	if l := p.Layout; p.room(len(l.Newline) + p.depth*len(l.Indent)) {
		p.Buf = append(p.Buf, l.Newline...)
		for range p.depth {
			p.Buf = append(p.Buf, l.Indent...)
		}
	}
}

// List prints values as an array.
func (p *Printer) List(values []Value) {
	p.Open('[')
	for i, v := range values {
		if !p.room(0) {
			break
		}
		p.Item(i == 0)
		p.Value(v)
	}
	p.Close(']', len(values) == 0)
}

// Value prints a value.
func (p *Printer) Value(v Value) {
	switch v.Kind() {
	case String:
		p.text(v.Text(), v.tag >= tagPlain && v.tag.family() != tagEscaped)
	case Integer:
		p.Buf = number.AppendInt(p.Buf, v.Int())
	case Float:
		p.Buf = appendFloatValue(p.Buf, v)
	case Array:
		p.container(v, '[', ']')
	case Object:
		p.container(v, '{', '}')
	case Bool:
		p.Buf = strconv.AppendBool(p.Buf, v.Bool())
	default:
		p.Buf = append(p.Buf, "null"...)
	}
}

func (p *Printer) container(v Value, opener, closer byte) {
	p.Open(opener)
	if v.tag.isNode() {
		first := true
		for l := range v.node().leaves {
			p.run(l.run(), first)
			first = false
		}
	} else {
		p.run(v, true)
	}
	p.Close(closer, len(v.b) == 1)
}

func (p *Printer) run(run Value, first bool) {
	if !p.room(0) {
		return
	}
	if run.isUniform() {
		for it := run.Items(0); it.Next(); first = false {
			if p.Item(first); it.Value.tag.isNarrow() {
				p.Buf = appendNarrow(p.Buf, it.Value)
			} else {
				p.Value(it.Value)
			}
		}
		return
	}
	for b, at, named := run.b, 1, run.isNamed(); at < len(b); first = false {
		if p.Item(first); named {
			name, end := nameAt(b, at)
			p.text(name, b[at] != longName)
			p.colon()
			at = end
		}
		var v Value
		v, at = valueAt(b, at)
		p.Value(v)
	}
}

// text prints a string, of which plain says that it is known to have nothing to escape.
func (p *Printer) text(text []byte, plain bool) {
	const short = 16
	if start, n := len(p.Buf), len(text); plain && n <= short && cap(text) >= short && cap(p.Buf)-start >= short+2 {
		out := (*[short + 2]byte)(p.Buf[start : start+short+2])
		*(*[short]byte)(out[1:]) = [short]byte(text[:short])
		out[0], out[1+n] = '"', '"'
		p.Buf = p.Buf[:start+n+2]
		return
	}
	p.Buf = append(p.Buf, '"')
	for p.room(len(text)) {
		n := len(text)
		if !plain {
			n = plainPrefix(text, 0)
		}
		if p.Buf = append(p.Buf, text[:n]...); n == len(text) {
			break
		}
		const hex = "0123456789abcdef"
		if i := strings.IndexByte(escapedBytes, text[n]); i >= 0 {
			p.Buf = append(p.Buf, '\\', escapeLetters[i])
		} else {
			p.Buf = append(p.Buf, '\\', 'u', '0', '0', hex[text[n]>>4], hex[text[n]&15])
		}
		text = text[n+1:]
	}
	p.Buf = append(p.Buf, '"')
}

func appendFloatValue(dst []byte, v Value) []byte {
	if n, ok := v.Unsigned(); ok {
		return number.AppendUint(dst, n)
	}
	if !v.isDecimal() {
		return appendShortest(dst, v.Float(), 64)
	}
	digits, places := v.decimal()
	if digits < 0 {
		dst, digits = append(dst, '-'), -digits
	}
	scale := powersOfTen[places]
	dst = number.AppendInt(dst, digits/scale)
	// The fraction follows a one, which keeps its zeros and then becomes the point.
	point := len(dst)
	dst = number.AppendInt(dst, digits%scale+scale)
	dst[point] = '.'
	return dst
}

// appendShortest prints the fewest digits that tell a float of that many bits from all others, and never as an integer.
func appendShortest(dst []byte, f float64, bits int) []byte {
	size, start, least, limit := math.Abs(f), len(dst), minPlainFloat, maxPlainFloat
	if bits == 32 {
		least, limit = float64(float32(1e-6)), float64(float32(1e13))
	}
	if f == 0 || size >= least && size < limit {
		if dst = strconv.AppendFloat(dst, f, 'f', -1, bits); bytes.IndexByte(dst[start:], '.') < 0 {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, bits)
	sign := bytes.LastIndexByte(dst, 'e') + 1
	exponent := bytes.TrimLeft(dst[sign+1:], "0")
	if dst[sign] == '-' {
		sign++
	}
	return append(dst[:sign], exponent...)
}

// appendNarrow prints a rounded element of an array with no more digits than its Precision has.
func appendNarrow(dst []byte, v Value) []byte {
	f := v.Float()
	if v.tag == tagSingle {
		return appendShortest(dst, f, 32)
	}
	const maxHalfDigits = 5
	for digits := 1; digits <= maxHalfDigits && f != math.Trunc(f); digits++ {
		scale := math.Pow10(digits - 1 - int(math.Floor(math.Log10(math.Abs(f)))))
		short := math.Round(f*scale) / scale
		if rounded, _ := v.Precision().Round(short); rounded == f {
			return appendShortest(dst, short, 64)
		}
	}
	return appendShortest(dst, f, 64)
}
