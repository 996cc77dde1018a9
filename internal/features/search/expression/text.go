package expression

import (
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// Texts are bytes here, as in Redis: lengths and offsets count them, and only ASCII letters have a case.

var (
	errSubstrType    = resp.Error("SEARCH_PARSE_ARGS Invalid type for substr. Expected string")
	errFormatEnd     = resp.Error("SEARCH_PARSE_ARGS Bad format string!")
	errFormatArgs    = resp.Error("SEARCH_PARSE_ARGS Not enough arguments for format")
	errFormatUnknown = resp.Error("SEARCH_PARSE_ARGS Unknown format specifier passed")
)

// changeCase returns the function that gives the letters from first to last the other case.
func changeCase(first, last byte) *function {
	return &function{least: 1, most: 1, call: func(m *Machine, args []Value) Value {
		if args[0].Kind != Text {
			return NullValue
		}
		changed := cut(m, &m.bytes, len(args[0].Text))
		for i := range changed {
			if changed[i] = args[0].Text[i]; changed[i] >= first && changed[i] <= last {
				changed[i] ^= 'a' - 'A'
			}
		}
		return TextValue(mem.String(changed))
	}}
}

func toText(m *Machine, args []Value) Value {
	if args[0].Kind == Number {
		var digits [32]byte
		return m.text(AppendNumber(digits[:0], args[0].Number))
	}
	return TextValue(args[0].Text)
}

func substring(m *Machine, args []Value) Value {
	for i := 1; i < len(args); i++ {
		if args[i].Kind != Number {
			return m.wrongType("substr", args, i, "VALIDATE_ARG__TYPE(v, RSValueType_Number)")
		}
	}
	if args[0].Kind != Text {
		return m.fail(errSubstrType)
	}
	text := args[0].Text
	start := offsetIn(text, args[1].Number)
	if args[1].Number <= -float64(len(text)+1) {
		start = len(text) // Redis wraps around
	}
	text = text[start:]
	return TextValue(text[:offsetIn(text, args[2].Number)])
}

// offsetIn returns an offset within a text. A negative one counts from the end.
func offsetIn(text string, f float64) int {
	length := float64(len(text))
	if f != f {
		return 0
	}
	offset := int(max(-length, min(f, length)))
	if offset < 0 {
		offset += len(text)
	}
	return offset
}

func format(m *Machine, args []Value) Value {
	pattern, size := args[0].Text, 0
	args = args[1:]
	for i := range args {
		if args[i].Kind == Null {
			args[i] = TextValue("(null)")
		}
		args[i] = toText(m, args[i:])
		size += len(args[i].Text)
	}
	out := cut(m, &m.bytes, size+len(pattern))
	for out = out[:0]; m.err == nil; pattern = pattern[1:] {
		plain, rest, found := strings.Cut(pattern, "%")
		out, pattern = append(out, plain...), rest
		switch {
		case !found:
			return TextValue(mem.String(out))
		case pattern == "":
			return m.fail(errFormatEnd)
		case pattern[0] == '%':
			out = append(out, '%')
		case len(args) == 0:
			return m.fail(errFormatArgs)
		case pattern[0] != 's':
			return m.fail(errFormatUnknown)
		default:
			out, args = append(out, args[0].Text...), args[1:]
		}
	}
	return NullValue
}

const maxSplitParts = 1024

// byteSet is a set of bytes, which the strings package would read as runes.
type byteSet [4]uint64

func setOf(text string) (set byteSet) {
	for i := range len(text) {
		set[text[i]>>6] |= 1 << (text[i] & 63)
	}
	return set
}

func (s *byteSet) has(c byte) bool { return s[c>>6]>>(c&63)&1 != 0 }

func split(m *Machine, args []Value) Value {
	text, separators, padding := args[0].Text, setOf(","), setOf(" ")
	if len(args) > 1 {
		separators = setOf(args[1].Text)
	}
	if len(args) > 2 {
		padding = setOf(args[2].Text)
	}
	base := len(m.stack)
	for next := 0; next < len(text) && len(m.stack)-base < maxSplitParts; next++ {
		start := next
		for next < len(text) && !separators.has(text[next]) {
			next++
		}
		end := next
		for start < end && padding.has(text[start]) {
			start++
		}
		for start < end && padding.has(text[end-1]) {
			end--
		}
		if start < end {
			m.stack = append(m.stack, TextValue(text[start:end]))
		}
	}
	parts := cut(m, &m.items, len(m.stack)-base)
	copy(parts, m.stack[base:])
	m.stack = m.stack[:base]
	return m.list(parts)
}

func startsWith(_ *Machine, args []Value) Value {
	return truthValue(strings.HasPrefix(args[0].Text, args[1].Text))
}

// contains counts occurrences, which may overlap. After the second it knows the period of the part, and checks only
// the bytes that each further one adds, so a long part that overlaps itself is not compared again and again.
func contains(_ *Machine, args []Value) Value {
	text, part := args[0].Text, args[1].Text
	if part == "" {
		return NumberValue(float64(len(text) + 1))
	}
	count := 0
	for at := strings.Index(text, part); at >= 0; {
		count++
		text = text[at+1:]
		if at = strings.Index(text, part); at >= 0 && at+1 <= len(part)/2 {
			for period := at + 1; strings.HasPrefix(text[at+len(part):], part[len(part)-period:]); at += period {
				count++
			}
		}
	}
	return NumberValue(float64(count))
}

func textLength(_ *Machine, args []Value) Value { return NumberValue(float64(len(args[0].Text))) }
