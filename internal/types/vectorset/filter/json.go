package filter

import (
	"bytes"
	"errors"
	"strconv"
)

// Attributes are any bytes, and Redis reads only as far as the member that it wants, and that loosely.
// A strict parser would pass other elements, and take longer.

// A reader goes through an expression or attributes.
type reader struct {
	text []byte
	at   int
}

func (r *reader) done() bool { return r.at >= len(r.text) }

// peek returns zero past the end.
func (r *reader) peek(ahead int) byte {
	if r.at+ahead < len(r.text) {
		return r.text[r.at+ahead]
	}
	return 0
}

func (r *reader) takeWhile(wanted func(byte) bool) []byte {
	start := r.at
	for !r.done() && wanted(r.text[r.at]) {
		r.at++
	}
	return r.text[start:r.at]
}

func (r *reader) skipSpace() {
	for isSpace(r.peek(0)) {
		r.at++
	}
}

// skipTo skips space, and then b if that is next, which it reports.
func (r *reader) skipTo(b byte) bool {
	if r.skipSpace(); r.peek(0) != b {
		return false
	}
	r.at++
	return true
}

// quoted returns what is between the quote that is next and its twin.
func (r *reader) quoted() (text []byte, ok bool) {
	quote, start := r.peek(0), r.at+1
	for i := start; i < len(r.text); i++ {
		switch r.text[i] {
		case quote:
			r.at = i + 1
			return r.text[start:i], true
		case '\\':
			i++
		}
	}
	r.at = len(r.text)
	return nil, false
}

// firstMember and nextMember return the name of a member of the outermost object, and stop before its value.
func (r *reader) firstMember() (name []byte, ok bool) { return r.memberAfter('{') }

func (r *reader) nextMember() (name []byte, ok bool) {
	if !r.skipValue() {
		return nil, false
	}
	return r.memberAfter(',')
}

func (r *reader) memberAfter(mark byte) (name []byte, ok bool) {
	if !r.skipTo(mark) {
		return nil, false
	}
	if r.skipSpace(); r.peek(0) != '"' {
		return nil, false
	}
	name, ok = r.quoted()
	return name, ok && r.skipTo(':')
}

func isNumberChar(b byte) bool {
	return isDigit(b) || b == '-' || b == '+' || b == '.' || b|0x20 == 'e'
}

func (r *reader) skipValue() (ok bool) {
	r.skipSpace()
	switch first := r.peek(0); first {
	case '"':
		_, ok = r.quoted()
	case '{', '[':
		ok = r.skipBrackets(first, first+2)
	case 't', 'f', 'n':
		_, ok = r.word()
	default:
		ok = len(r.takeWhile(isNumberChar)) > 0
	}
	return ok
}

func (r *reader) skipBrackets(opening, closing byte) bool {
	for depth := 0; !r.done(); {
		switch r.peek(0) {
		case '"':
			r.quoted()
			continue
		case opening:
			depth++
		case closing:
			depth--
		}
		if r.at++; depth == 0 {
			return true
		}
	}
	return false
}

var words = [...]struct {
	text  []byte
	value value
}{{[]byte("true"), value{number: 1}}, {[]byte("false"), value{}}, {[]byte("null"), value{kind: kindNull}}}

func (r *reader) word() (value, bool) {
	for i := range words {
		if w := &words[i]; bytes.HasPrefix(r.text[r.at:], w.text) {
			r.at += len(w.text)
			return w.value, true
		}
	}
	return value{}, false
}

// value reads anything but an object, or an array that holds one.
func (r *reader) value() (v value, ok bool) {
	r.skipSpace()
	switch first := r.peek(0); {
	case first == '"':
		text, ok := r.quoted()
		return value{kind: kindText, text: unescape(text)}, ok
	case first == '[':
		start := r.at
		ok = r.checkArray()
		return value{kind: kindArray, text: r.text[start:r.at]}, ok
	case isDigit(first) || first == '-' || first == '+':
		v.number, ok = parseNumber(r.takeWhile(isNumberChar))
		return v, ok
	}
	v, ok = r.word()
	next := r.peek(0)
	return v, ok && (r.done() || isSpace(next) || next == ',' || next == ']' || next == '}')
}

// checkArray passes over an array without recursion, however deep that is.
func (r *reader) checkArray() bool {
	for depth := 0; ; {
		if r.skipTo('[') {
			if !r.skipTo(']') {
				depth++
				continue
			}
		} else if _, ok := r.value(); !ok {
			return false
		}
		for depth > 0 && r.skipTo(']') {
			depth--
		}
		if depth == 0 || !r.skipTo(',') {
			return depth == 0
		}
	}
}

// unescape knows \n, \r and \t. Any other backslash is only dropped.
func unescape(text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		b := text[i]
		if b == '\\' {
			i++
			if b = text[i]; b == 'n' || b == 'r' || b == 't' {
				b = "\n   \r \t"[b-'n']
			}
		}
		plain = append(plain, b)
	}
	return plain
}

const maxNumberLen = 255

// parseNumber is C's strtod for a whole text.
func parseNumber(text []byte) (number float64, ok bool) {
	const exactDigits = 15
	digits := 0
	for ; digits < min(len(text), exactDigits) && isDigit(text[digits]); digits++ {
		number = 10*number + float64(text[digits]-'0')
	}
	if digits == len(text) {
		return number, digits > 0
	}
	if len(text) > maxNumberLen {
		return 0, false
	}
	text = bytes.TrimLeft(text, " \t\n\v\f\r")
	if len(text) == 0 || !isNumberChar(text[0]) && text[0]|0x20 != 'i' && text[0]|0x20 != 'n' || bytes.IndexByte(text, '_') >= 0 {
		return 0, false
	}
	if bytes.ContainsAny(text, "xX") && !bytes.ContainsAny(text, "pP") {
		text = append(bytes.Clone(text), "p0"...)
	}
	number, err := strconv.ParseFloat(string(text), 64)
	return number, err == nil || errors.Is(err, strconv.ErrRange)
}
