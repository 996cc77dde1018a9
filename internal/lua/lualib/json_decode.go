package lualib

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/interp"
	"github.com/redstartdb/redstart/internal/lua/syntax"
)

// The kinds of token, as cjson's errors name them. Any other kind is the description of a mistake.
const (
	objectBegin  = "T_OBJ_BEGIN"
	objectEnd    = "T_OBJ_END"
	arrayBegin   = "T_ARR_BEGIN"
	arrayEnd     = "T_ARR_END"
	stringToken  = "T_STRING"
	numberToken  = "T_NUMBER"
	booleanToken = "T_BOOLEAN"
	nullToken    = "T_NULL"
	colon        = "T_COLON"
	comma        = "T_COMMA"
	endOfText    = "T_END"
)

var punctuation = [256]string{'{': objectBegin, '}': objectEnd, '[': arrayBegin, ']': arrayEnd, ':': colon, ',': comma}

type jsonDecoder struct {
	*cjson
	L    *lua.LState
	text string
	pos  int

	// The current token. Scalar is nil unless the token is a whole value.
	kind   string
	start  int
	scalar lua.LValue
}

func (j *cjson) decode(L *lua.LState) int {
	checkOneArg(L)
	text := interp.StringArg(L, 1)
	if len(text) >= 2 && (text[0] == 0 || text[1] == 0) {
		interp.Errorf(L, "JSON parser does not support UTF-16 or UTF-32")
	}
	d := jsonDecoder{cjson: j, L: L, text: interp.BeforeNUL(text)}
	d.scan()
	L.Push(d.value(0))
	d.scan()
	d.expect(endOfText, "the end")
	return 1
}

func (d *jsonDecoder) fail(wanted string) {
	interp.Errorf(d.L, "Expected %s but found %s at character %d", wanted, d.kind, d.start+1)
}

func (d *jsonDecoder) expect(kind, wanted string) {
	if d.kind != kind {
		d.fail(wanted)
	}
}

// value reads from the current token through the last one of the value that it starts.
func (d *jsonDecoder) value(depth int) lua.LValue {
	if d.scalar != nil {
		return d.scalar
	}
	if d.kind != objectBegin && d.kind != arrayBegin {
		d.fail("value")
	}
	if depth++; depth > min(d.decodeDepth, maxJSONDepth) {
		interp.Errorf(d.L, "Found too many nested data structures (%d) at character %d", depth, d.pos)
	}
	if d.kind == objectBegin {
		return d.object(depth)
	}
	t := d.vm.TakeList(4)
	for d.scan(); t.Len() > 0 || d.kind != arrayEnd; d.scan() {
		t.Append(d.value(depth))
		if d.scan(); d.kind == arrayEnd {
			break
		}
		d.expect(comma, "comma or array end")
	}
	if d.markArrays == on {
		t.Metatable = d.arrayMeta
	}
	return t
}

func (d *jsonDecoder) object(depth int) lua.LValue {
	t := d.vm.TakeRecord(4)
	if d.scan(); d.kind == objectEnd {
		return t
	}
	for ; ; d.scan() {
		d.expect(stringToken, "object key string")
		key := d.scalar
		d.scan()
		d.expect(colon, "colon")
		d.scan()
		interp.Set(t, key, d.value(depth))
		if d.scan(); d.kind == objectEnd {
			return t
		}
		d.expect(comma, "comma or object end")
	}
}

func (d *jsonDecoder) scan() {
	for d.pos < len(d.text) && d.text[d.pos] <= ' ' && strings.IndexByte(" \t\r\n", d.text[d.pos]) >= 0 {
		d.pos++
	}
	d.start, d.scalar = d.pos, nil
	switch rest := d.text[d.pos:]; {
	case rest == "":
		d.kind = endOfText
	case punctuation[rest[0]] != "":
		d.emit(punctuation[rest[0]], 1, nil)
	case rest[0] == '"':
		d.scanString()
	case strings.HasPrefix(rest, "true"):
		d.emit(booleanToken, 4, lua.LTrue)
	case strings.HasPrefix(rest, "false"):
		d.emit(booleanToken, 5, lua.LFalse)
	case strings.HasPrefix(rest, "null"):
		d.emit(nullToken, 4, null{})
	default:
		d.scanNumber(rest)
	}
}

func (d *jsonDecoder) emit(kind string, length int, scalar lua.LValue) {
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
	if !numeric && (d.decodeInvalid == off || !beyondJSON.MatchString(rest)) {
		d.kind = "invalid token"
		return
	}
	length := strings.IndexAny(rest, ",]} \t\r\n\v\f")
	if length < 0 {
		length = len(rest)
	}
	n, ok := syntax.ParseNumber(rest[:length])
	if !ok { // Something follows without a break; it is the next token's mistake.
		length = len(cNumber.FindString(rest))
		n, ok = syntax.ParseNumber(rest[:length])
	}
	if !ok || d.decodeInvalid == off && beyondJSON.MatchString(rest) {
		d.kind = "invalid number"
		return
	}
	d.emit(numberToken, length, interp.Number(n))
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
			d.kind, d.start = "unexpected end of string", d.pos
			return
		case rest[plain] == '"' && unescaped == nil:
			d.emit(stringToken, 1, d.vm.Substring(rest[:plain]))
			return
		case rest[plain] == '"':
			d.emit(stringToken, 1, d.vm.String(append(unescaped, rest[:plain]...)))
			return
		}
		r, length, mistake := unescape(rest[plain:])
		if mistake != "" {
			d.kind, d.start = mistake, d.pos
			return
		}
		unescaped = utf8.AppendRune(append(unescaped, rest[:plain]...), r)
		d.pos += length
	}
}

// unescape reads the escape that starts a string.
func unescape(s string) (r rune, length int, mistake string) {
	if !strings.HasPrefix(s, `\u`) {
		if len(s) > 1 && strings.IndexByte(jsonEscapes, s[1]) >= 0 {
			return rune(jsonEscaped[strings.IndexByte(jsonEscapes, s[1])]), 2, ""
		}
		return 0, 0, "invalid escape code"
	}
	r, ok := codeUnit(s)
	if ok && !utf16.IsSurrogate(r) {
		return r, 6, ""
	}
	if ok {
		low, _ := codeUnit(s[6:])
		if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
			return r, 12, ""
		}
	}
	return 0, 0, "invalid unicode escape code"
}

func codeUnit(s string) (rune, bool) {
	if len(s) < 6 || !strings.HasPrefix(s, `\u`) {
		return 0, false
	}
	unit, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(unit), err == nil
}
