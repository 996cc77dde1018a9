package json

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
)

// ErrNotUTF8 refuses text in another encoding.
var ErrNotUTF8 = errors.New("Couldn't parse as UTF-8 string") //nolint:staticcheck // Redis's text

// A SyntaxError says what is wrong with JSON text, in Redis's words, and where.
type SyntaxError struct {
	Problem      string
	Line, Column int
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("%s at line %d column %d", e.Problem, e.Line, e.Column)
}

const (
	endInValue  = "EOF while parsing a value"
	endInString = "EOF while parsing a string"
	endInArray  = "EOF while parsing a list"
	endInObject = "EOF while parsing an object"
	badNumber   = "invalid number"
	badEscape   = "invalid escape"
)

var precisionNames = map[Precision]string{FP16: "F16", BF16: "BF16", FP32: "F32", FP64: "F64"}

// A parser's methods take the offset at which to read, and return the one after what they have read, or failed.
type parser struct {
	*Builder
	text      []byte
	precision Precision
	problem   string
	problemAt int // the bytes up to and including the one at fault
}

const failed = -1

// Parse adds the value that a JSON text spells. The numbers with which an array starts are rounded to the precision.
func (b *Builder) Parse(text []byte, precision Precision) (Value, error) {
	p, start := parser{Builder: b, text: text, precision: precision}, len(b.buf)
	at := failed
	if b.room(len(text)) {
		at = p.value(p.skipSpace(0), 0)
	}
	if at != failed {
		if at = p.skipSpace(at); at < len(text) {
			at = p.fail("trailing characters", at)
		}
	}
	switch {
	case b.Allowance.Refused():
		return Value{}, ErrNoMemory
	case at != failed:
		return b.since(start), nil
	case !utf8.Valid(text):
		return Value{}, ErrNotUTF8
	}
	read := mem.String(text[:p.problemAt])
	return Value{}, &SyntaxError{p.problem, 1 + strings.Count(read, "\n"), len(read) - 1 - strings.LastIndexByte(read, '\n')}
}

func (p *parser) fail(problem string, at int) int {
	p.problem, p.problemAt = problem, min(at+1, len(p.text))
	return failed
}

// failUnlessEnd picks the problem by whether the text ends at an offset.
func (p *parser) failUnlessEnd(problem, atEnd string, at int) int {
	if at >= len(p.text) {
		problem = atEnd
	}
	return p.fail(problem, at)
}

// peek returns zero at the end.
func (p *parser) peek(at int) byte {
	if uint(at) < uint(len(p.text)) {
		return p.text[at]
	}
	return 0
}

func (p *parser) skipSpace(at int) int {
	const spaces = 1<<' ' | 1<<'\n' | 1<<'\r' | 1<<'\t'
	for uint(at) < uint(len(p.text)) && p.text[at] <= ' ' && uint64(spaces)>>p.text[at]&1 != 0 {
		at++
	}
	return at
}

func (p *parser) value(at, depth int) int {
	switch c := p.peek(at); {
	case c == '"':
		text, plain, end := p.string(at + 1)
		if end == failed || !p.Add(textValue(text, plain)) {
			return failed
		}
		return end
	case c-'0' < 10 || c == '-':
		return p.number(at)
	case (c == '{' || c == '[') && depth == MaxDepth:
		return p.fail("recursion limit exceeded", at)
	case c == '{':
		return p.object(at+1, depth+1)
	case c == '[':
		return p.array(at+1, depth+1)
	case c == 't':
		return p.word(at, "true", tagTrue)
	case c == 'f':
		return p.word(at, "false", tagFalse)
	case c == 'n':
		return p.word(at, "null", tagNull)
	}
	return p.failUnlessEnd("expected value", endInValue, at)
}

func (p *parser) word(at int, word string, t tag) int {
	for i := range len(word) {
		if p.peek(at+i) != word[i] {
			return p.failUnlessEnd("expected ident", endInValue, at+i)
		}
	}
	p.buf = append(p.buf, byte(t))
	return at + len(word)
}

// nextItem reads what follows an item that does not end its container.
func (p *parser) nextItem(at int, closer byte, atEnd string) int {
	if p.peek(at) != ',' {
		return p.failUnlessEnd("expected `,` or `"+string(closer)+"`", atEnd, at)
	}
	if at = p.skipSpace(at + 1); p.peek(at) == closer {
		return p.fail("trailing comma", at)
	}
	return at
}

func (p *parser) array(at, depth int) int {
	c, count, precision := p.Begin(Array), 0, p.precision
	for at = p.skipSpace(at); p.peek(at) != ']'; count++ {
		if count > 0 {
			at = p.nextItem(at, ']', endInArray)
		} else if at == len(p.text) {
			at = p.fail(endInArray, at)
		}
		if at == failed || !p.room(0) {
			return failed
		}
		start := len(p.buf)
		if at = p.value(at, depth); at == failed {
			return failed
		}
		if at = p.skipSpace(at); precision == 0 {
			continue
		}
		if v := p.since(start); !v.IsNumber() {
			precision = 0
		} else if f, ok := precision.Round(v.Float()); ok {
			p.buf = appendFloat(p.buf[:start], f)
		} else {
			return p.outOfRange(at)
		}
	}
	p.end(c, count, precision)
	return at + 1
}

// outOfRange fails after an element, at the place that Redis names.
func (p *parser) outOfRange(at int) int {
	if p.peek(at) == ',' {
		at = p.skipSpace(at + 1)
		if p.peek(at) != ']' {
			at--
		}
	}
	return p.fail("value out of range for "+precisionNames[p.precision], at)
}

func (p *parser) object(at, depth int) int {
	c, count, atEnd := p.Begin(Object), 0, endInObject
	for at = p.skipSpace(at); p.peek(at) != '}'; count++ {
		if count > 0 {
			if at, atEnd = p.nextItem(at, '}', endInObject), endInValue; at == failed {
				return failed
			}
		}
		if p.peek(at) != '"' {
			return p.failUnlessEnd("key must be a string", atEnd, at)
		}
		name, plain, end := p.string(at + 1)
		if end == failed || !p.name(name, plain) {
			return failed
		}
		if at = p.skipSpace(end); p.peek(at) != ':' {
			return p.failUnlessEnd("expected `:`", endInObject, at)
		}
		if at = p.value(p.skipSpace(at+1), depth); at == failed {
			return failed
		}
		at = p.skipSpace(at)
	}
	p.End(c, count)
	return at + 1
}

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

// plainPrefix is the number of bytes before the first that must be escaped, or that has one of the bits of stop.
func plainPrefix(text []byte, stop uint64) (n int) {
	for ; n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64(text[n:])
		// Only the lowest byte that is marked is sure to be right.
		marks := ((word ^ '"'*eachByte - eachByte) | (word ^ '\\'*eachByte - eachByte) | (word - ' '*eachByte)) &^ word
		if marks = marks&highBits | word&stop; marks != 0 {
			return n + bits.TrailingZeros64(marks)/8
		}
	}
	for ; n < len(text); n++ {
		if c := text[n]; c < ' ' || c == '"' || c == '\\' || c&byte(stop) != 0 {
			break
		}
	}
	return n
}

// string reads from after the opening quote. The text lasts until the next call.
func (p *parser) string(start int) (text []byte, plain bool, end int) {
	at := start + plainPrefix(p.text[start:], highBits)
	if p.peek(at) == '"' {
		return p.text[start:at], true, at + 1
	}
	p.spare = p.spare[:0]
	for {
		at += plainPrefix(p.text[at:], 0)
		c, piece := p.peek(at), p.text[start:at]
		switch {
		case c < ' ' || !utf8.Valid(piece):
			return nil, false, p.failUnlessEnd(`control character (\u0000-\u001F) found while parsing a string`, endInString, at)
		case c == '"' && len(p.spare) == 0:
			return piece, true, at + 1
		case !sysmem.Grow(p.Allowance, &p.spare, len(piece)+utf8.UTFMax):
			return nil, false, failed
		}
		if p.spare = append(p.spare, piece...); c == '"' {
			return p.spare, isPlain(p.spare), at + 1
		}
		if at = p.escape(at + 1); at == failed {
			return nil, false, failed
		}
		start = at
	}
}

// The short escapes, and what they stand for.
const (
	escapeLetters = `"\bfnrt/`
	escapedBytes  = "\"\\\b\f\n\r\t/"
)

func (p *parser) escape(at int) int {
	if i := strings.IndexByte(escapeLetters, p.peek(at)); i >= 0 {
		p.spare = append(p.spare, escapedBytes[i])
		return at + 1
	}
	if p.peek(at) != 'u' {
		return p.failUnlessEnd(badEscape, endInString, at)
	}
	const firstLowSurrogate, loneSurrogate = 0xDC00, "lone leading surrogate in hex escape"
	r, at := p.hex(at + 1)
	if at != failed && utf16.IsSurrogate(r) {
		if r >= firstLowSurrogate {
			return p.fail(loneSurrogate, at-1)
		}
		for _, want := range []byte(`\u`) {
			if p.peek(at) != want {
				return p.failUnlessEnd("unexpected end of hex escape", endInString, at)
			}
			at++
		}
		var low rune
		low, at = p.hex(at)
		if r = utf16.DecodeRune(r, low); at != failed && r == utf8.RuneError {
			return p.fail(loneSurrogate, at-1)
		}
	}
	p.spare = utf8.AppendRune(p.spare, r)
	return at
}

func (p *parser) hex(at int) (r rune, end int) {
	if end = at + 4; end > len(p.text) {
		return 0, p.fail(endInString, end)
	}
	n, err := strconv.ParseUint(mem.String(p.text[at:end]), 16, 16)
	if err != nil {
		return 0, p.fail(badEscape, end-1)
	}
	return rune(n), end
}

// digits reads at least one, and appends them to n, which may overflow.
func (p *parser) digits(start int, n uint64) (_ uint64, at int) {
	for at = start; p.peek(at)-'0' < 10; at++ {
		n = n*10 + uint64(p.text[at]-'0')
	}
	if at == start {
		return 0, p.failUnlessEnd(badNumber, endInValue, at)
	}
	return n, at
}

func (p *parser) number(start int) int {
	const safeDigits = 18
	first, sign := start, int64(1)
	if p.text[start] == '-' {
		first, sign = start+1, -1
	}
	n, at := p.digits(first, 0)
	if at == failed {
		return failed
	}
	count, places := at-first, 0
	if p.text[first] == '0' {
		if count--; count > 0 {
			return p.fail(badNumber, first+1)
		}
	}
	if point := at; p.peek(point) == '.' {
		if n, at = p.digits(point+1, n); at == failed {
			return failed
		}
		places = at - point - 1
	}
	switch {
	case p.peek(at)|0x20 == 'e':
		if at++; p.peek(at) == '+' || p.peek(at) == '-' {
			at++
		}
		if _, at = p.digits(at, 0); at == failed {
			return failed
		}
	case n == 0 && sign < 0:
	case places == 0 && count <= safeDigits:
		p.buf = appendInt(p.buf, sign*int64(n))
		return at
	case places == 0:
		if u, err := strconv.ParseUint(mem.String(p.text[first:at]), 10, 64); err == nil && sign > 0 {
			p.buf = appendUint(p.buf, u)
			return at
		} else if err == nil && u <= -math.MinInt64 {
			p.buf = appendInt(p.buf, -int64(u))
			return at
		}
	case count+places <= maxDecimalDigits && int64(n) >= powersOfTen[max(places-minPlainPlaces, 0)]:
		p.buf = appendSigned(p.buf, tagDecimal, decimalPayload(sign*int64(n), places))
		return at
	}
	f, err := strconv.ParseFloat(mem.String(p.text[start:at]), 64)
	if err != nil {
		return p.fail("number out of range", at-1)
	}
	p.buf = appendFloat(p.buf, f)
	return at
}
