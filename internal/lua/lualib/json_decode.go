package lualib

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/redstartdb/redstart/internal/lua/syntax"
	"github.com/redstartdb/redstart/internal/lua/vm"
)

// A token is the kind of a token, or a mistake in one.
type token uint8

const (
	noToken token = iota
	objectBegin
	objectEnd
	arrayBegin
	arrayEnd
	stringToken
	numberToken
	booleanToken
	nullToken
	colon
	comma
	endOfText
	invalidToken
	invalidNumber
	invalidEscape
	invalidUnicode
	unfinishedString
)

// tokenNames are what cjson's errors say.
var tokenNames = [...]string{
	"", "T_OBJ_BEGIN", "T_OBJ_END", "T_ARR_BEGIN", "T_ARR_END", "T_STRING", "T_NUMBER", "T_BOOLEAN", "T_NULL", "T_COLON", "T_COMMA", "T_END",
	"invalid token", "invalid number", "invalid escape code", "invalid unicode escape code", "unexpected end of string",
}

var punctuation = [256]token{'{': objectBegin, '}': objectEnd, '[': arrayBegin, ']': arrayEnd, ':': colon, ',': comma}

// The characters that have a short escape, and the letters for them.
const (
	jsonEscaped = "\"\\/\b\f\n\r\t"
	jsonEscapes = `"\/bfnrt`
)

type jsonDecoder struct {
	settings  *jsonSettings
	arrayMeta *vm.Table
	L         *vm.State
	text      string
	pos       int

	// The current token. Scalar is nil unless the token is a whole value.
	kind   token
	start  int
	scalar vm.Value
}

func (j cjson) decode(L *vm.State) int {
	checkOneArg(L)
	text := L.StringArg(1)
	if len(text) >= 2 && (text[0] == 0 || text[1] == 0) {
		L.Errorf("JSON parser does not support UTF-16 or UTF-32")
	}
	d := jsonDecoder{settings: j.settings(L), arrayMeta: j.arrayMeta, L: L, text: vm.BeforeNUL(text)}
	d.scan()
	L.Push(d.value(0))
	d.scan()
	d.expect(endOfText, "the end")
	return 1
}

func (d *jsonDecoder) fail(wanted string) {
	d.L.Errorf("Expected %s but found %s at character %d", wanted, tokenNames[d.kind], d.start+1)
}

func (d *jsonDecoder) expect(kind token, wanted string) {
	if d.kind != kind {
		d.fail(wanted)
	}
}

// value reads from the current token through the last one of the value that it starts.
func (d *jsonDecoder) value(depth int) vm.Value {
	if d.scalar != vm.Nil {
		return d.scalar
	}
	if d.kind != objectBegin && d.kind != arrayBegin {
		d.fail("value")
	}
	depth++
	if depth > min(int(d.settings[decodeDepth]), maxJSONDepth) {
		d.L.Errorf("Found too many nested data structures (%d) at character %d", depth, d.pos)
	}
	d.L.Poll()
	if d.kind == objectBegin {
		return d.object(depth).Value()
	}
	return d.array(depth).Value()
}

func (d *jsonDecoder) array(depth int) *vm.Table {
	t := d.L.NewTable(0, 0)
	if d.settings[markArrays] == on {
		t.SetMetatable(d.arrayMeta)
	}
	d.scan()
	if d.kind == arrayEnd {
		return t
	}
	for n := 1; ; n++ {
		d.L.SetAt(t, n, d.value(depth))
		d.scan()
		if d.kind == arrayEnd {
			return t
		}
		d.expect(comma, "comma or array end")
		d.scan()
	}
}

func (d *jsonDecoder) object(depth int) *vm.Table {
	d.scan()
	if d.kind == objectEnd {
		return d.L.NewTable(0, 0)
	}
	room := 4
	if depth == 1 { // The outermost object is often a record of several fields.
		room = 8
	}
	t := d.L.NewTable(0, room)
	for {
		d.expect(stringToken, "object key string")
		key := d.scalar
		d.scan()
		d.expect(colon, "colon")
		d.scan()
		d.L.SetField(t, key, d.value(depth))
		d.scan()
		if d.kind == objectEnd {
			return t
		}
		d.expect(comma, "comma or object end")
		d.scan()
	}
}

func (d *jsonDecoder) scan() {
	text, pos := d.text, d.pos
	for pos < len(text) && text[pos] <= ' ' && (text[pos] == ' ' || text[pos] == '\n' || text[pos] == '\t' || text[pos] == '\r') {
		pos++
	}
	d.pos, d.start, d.scalar = pos, pos, vm.Nil
	switch rest := text[pos:]; {
	case rest == "":
		d.kind = endOfText
	case punctuation[rest[0]] != noToken:
		d.emit(punctuation[rest[0]], 1, vm.Nil)
	case rest[0] == '"':
		d.scanString()
	case strings.HasPrefix(rest, "true"):
		d.emit(booleanToken, 4, vm.True)
	case strings.HasPrefix(rest, "false"):
		d.emit(booleanToken, 5, vm.False)
	case strings.HasPrefix(rest, "null"):
		d.emit(nullToken, 4, vm.Null)
	default:
		d.scanNumber(rest)
	}
}

func (d *jsonDecoder) emit(kind token, length int, scalar vm.Value) {
	d.kind, d.scalar = kind, scalar
	d.pos += length
}

var (
	// cNumber is what strtod reads, and beyondJSON the starts of those numbers that JSON forbids.
	cNumber = regexp.MustCompile(`^(?i)[-+]?(0x([\da-f]+\.?[\da-f]*|\.[\da-f]+)(p[-+]?\d+)?|` +
		`(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?|nan)`)
	beyondJSON = regexp.MustCompile(`^(?i)(\+|-?(0[x\d]|inf|nan))`)
)

func (d *jsonDecoder) scanNumber(rest string) {
	numeric := rest[0] == '-' || isDigit(rest[0])
	if !numeric && (d.settings[decodeInvalid] == off || !beyondJSON.MatchString(rest)) {
		d.kind = invalidToken
		return
	}
	length := 0
	for length < len(rest) && rest[length] > ' ' && punctuation[rest[length]] == noToken {
		length++
	}
	n, ok := syntax.ParseNumber(rest[:length])
	if !ok { // Something follows without a break; it is the next token's mistake.
		length = len(cNumber.FindString(rest))
		n, ok = syntax.ParseNumber(rest[:length])
	}
	if !ok || d.settings[decodeInvalid] == off && beyondJSON.MatchString(rest) {
		d.kind = invalidNumber
		return
	}
	d.emit(numberToken, length, vm.Number(n))
}

func (d *jsonDecoder) scanString() {
	var unescaped []byte
	for d.pos++; ; {
		rest := d.text[d.pos:]
		plain := 0
		for plain < len(rest) && rest[plain] != '"' && rest[plain] != '\\' {
			plain++
		}
		d.pos += plain
		switch {
		case plain == len(rest):
			d.kind, d.start = unfinishedString, d.pos
			return
		case rest[plain] == '"' && unescaped == nil:
			d.emit(stringToken, 1, d.L.String(rest[:plain]))
			return
		case rest[plain] == '"':
			d.emit(stringToken, 1, d.L.Finish(d.L.Append(unescaped, rest[:plain])))
			return
		}
		r, length, mistake := unescape(rest[plain:])
		if mistake != noToken {
			d.kind, d.start = mistake, d.pos
			return
		}
		if unescaped == nil {
			unescaped = d.L.Buffer()
		}
		unescaped = utf8.AppendRune(append(d.L.Reserve(unescaped, plain+utf8.UTFMax), rest[:plain]...), r)
		d.pos += length
	}
}

// unescape reads the escape that starts a string.
func unescape(s string) (r rune, length int, mistake token) {
	if !strings.HasPrefix(s, `\u`) {
		if len(s) > 1 && strings.IndexByte(jsonEscapes, s[1]) >= 0 {
			return rune(jsonEscaped[strings.IndexByte(jsonEscapes, s[1])]), 2, noToken
		}
		return 0, 0, invalidEscape
	}
	r, ok := codeUnit(s)
	if ok && !utf16.IsSurrogate(r) {
		return r, 6, noToken
	}
	if ok {
		low, _ := codeUnit(s[6:])
		if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
			return r, 12, noToken
		}
	}
	return 0, 0, invalidUnicode
}

func codeUnit(s string) (rune, bool) {
	if len(s) < 6 || !strings.HasPrefix(s, `\u`) {
		return 0, false
	}
	unit, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(unit), err == nil
}
