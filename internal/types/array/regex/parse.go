package regex

import (
	"bytes"
	"regexp/syntax"
	"strings"
)

// The errors of patterns, in Redis's words.
const (
	invalid Error = "invalid regular expression: "

	errPattern        = invalid + "Invalid regexp"
	errParenthesis    = invalid + "Missing ')'"
	errBracket        = invalid + "Missing ']'"
	errBrace          = invalid + "Missing '}'"
	errBound          = invalid + "Invalid contents of {}"
	errBoundTooHigh   = invalid + "Maximum repetition in {} larger than 255"
	errRepetition     = invalid + "Invalid use of repetition operators"
	errRange          = invalid + "Invalid character range"
	errClassName      = invalid + "Unknown character class name"
	errCollation      = invalid + "Unknown collating element"
	errBackslash      = invalid + "Trailing backslash"
	errNoSuchGroup    = invalid + "Invalid back reference"
	errTooLarge       = invalid + "Out of memory"
	errBackReferences = Error("regular expression backreferences are not supported")
)

const maxRepeats = 255

// A parser turns a pattern into a tree whose characters are bytes. Its first error ends the input.
type parser struct {
	rest []byte
	err  error

	anyCase, dotSkipsNewline bool
	quoting                  bool // between \Q and \E
	depth, groups            int
	references               []int

	// edges has the bytes that the pattern may treat otherwise than the byte before.
	edges byteSet
}

func (p *parser) parse() (*syntax.Regexp, error) {
	tree := p.alternatives()
	for _, group := range p.references {
		if group > p.groups {
			p.fail(errNoSuchGroup)
		}
	}
	if len(p.references) > 0 {
		p.fail(errBackReferences)
	}
	return tree, p.err
}

func (p *parser) fail(err Error) {
	if p.err == nil {
		p.err = err
	}
	p.rest = nil
}

// at reports whether the next byte is one of some operators.
func (p *parser) at(operators string) bool {
	return len(p.rest) > 0 && !p.quoting && strings.IndexByte(operators, p.rest[0]) >= 0
}

// skip passes over a prefix, if that comes next.
func (p *parser) skip(prefix string) (skipped bool) {
	p.rest, skipped = bytes.CutPrefix(p.rest, []byte(prefix))
	return skipped
}

func (p *parser) take() byte {
	c := p.rest[0]
	p.rest = p.rest[1:]
	return c
}

func operation(op syntax.Op, operands ...*syntax.Regexp) *syntax.Regexp {
	if len(operands) == 1 {
		return operands[0]
	}
	return &syntax.Regexp{Op: op, Sub: operands}
}

func (p *parser) alternatives() *syntax.Regexp {
	branches := []*syntax.Regexp{p.sequence()}
	for p.at("|") {
		p.take()
		branches = append(branches, p.sequence())
	}
	return operation(syntax.OpAlternate, branches...)
}

func (p *parser) atSequenceEnd() bool {
	return len(p.rest) == 0 || p.at("|") || p.depth > 0 && p.at(")")
}

func (p *parser) sequence() *syntax.Regexp {
	var pieces []*syntax.Regexp
	for !p.atSequenceEnd() {
		pieces = append(pieces, p.repetitions(p.atom()))
	}
	return operation(syntax.OpConcat, pieces...)
}

func (p *parser) repetitions(re *syntax.Regexp) *syntax.Regexp {
	for p.at("*+?{") {
		re = &syntax.Regexp{Op: syntax.OpRepeat, Sub: []*syntax.Regexp{re}, Max: -1}
		switch p.take() {
		case '+':
			re.Min = 1
		case '?':
			re.Max = 1
		case '{':
			re.Min, re.Max = p.bound()
		}
		if p.at("*+") {
			p.fail(errRepetition)
		}
		p.skip("?") // Whether a repetition is lazy makes no difference to whether there is a match.
	}
	return re
}

// number returns -1 if no digit comes next.
func (p *parser) number() int {
	n := -1
	for p.at("0123456789") {
		n = min(max(n, 0)*10+int(p.take()-'0'), 1<<30)
	}
	return n
}

// bound reads what follows a brace. A high of -1 is no limit.
func (p *parser) bound() (low, high int) {
	before := len(p.rest)
	low = p.number()
	high = low
	hasComma := p.skip(",")
	if hasComma {
		high = p.number()
	}
	switch {
	case high >= 0 && low > high:
		p.fail(errBound)
	case max(low, high) > maxRepeats:
		p.fail(errBoundTooHigh)
	}
	// TRE's limits for approximate matching may follow. Redis accepts them, and matches exactly.
	approximate := p.at("+-#~")
	for p.at("+-#~") || p.at(", ") && len(p.rest) < before {
		p.take()
		p.number()
	}
	switch {
	case len(p.rest) == 0 && !approximate:
		p.fail(errBrace)
	case len(p.rest) == before || !p.at("}"):
		p.fail(errBound)
	}
	p.skip("}")
	if low < 0 && !hasComma {
		return 1, 1
	}
	return max(low, 0), high
}

func (p *parser) atom() *syntax.Regexp {
	if p.quoting {
		return p.quoted()
	}
	if p.atSequenceEnd() || p.at("*+?{") {
		return operation(syntax.OpEmptyMatch)
	}
	switch c := p.take(); c {
	case '(':
		return p.group()
	case '[':
		return p.bracket()
	case '\\':
		return p.escape()
	case '^':
		return p.assertion(syntax.OpBeginText)
	case '$':
		return p.assertion(syntax.OpEndText)
	case '.':
		return p.class(&byteSet{'\n': p.dotSkipsNewline}, true)
	default:
		return p.literal(c)
	}
}

func (p *parser) quoted() *syntax.Regexp {
	closed := p.skip(`\E`)
	if closed || len(p.rest) == 0 {
		p.quoting = false
		return p.atom()
	}
	return p.literal(p.take())
}

func (p *parser) group() *syntax.Regexp {
	hasOptions := p.skip("?")
	if !hasOptions {
		p.groups++
		return p.enclosed()
	}
	defer func(anyCase, dotSkipsNewline bool) { p.anyCase, p.dotSkipsNewline = anyCase, dotSkipsNewline }(p.anyCase, p.dotSkipsNewline)
	for on := true; p.at("inrU-:#)"); {
		switch p.take() {
		case 'i':
			p.anyCase = on
		case 'n':
			p.dotSkipsNewline = on
		case '-':
			on = false
		case ':':
			return p.enclosed()
		case '#':
			var closed bool
			if _, p.rest, closed = bytes.Cut(p.rest, []byte(")")); !closed {
				p.fail(errPattern)
			}
			return p.alternatives()
		case ')':
			return p.alternatives() // The options hold for the rest of the group around them.
		}
	}
	p.fail(errPattern)
	return operation(syntax.OpNoMatch)
}

func (p *parser) enclosed() *syntax.Regexp {
	p.depth++
	re := p.alternatives()
	p.depth--
	if !p.at(")") {
		p.fail(errParenthesis)
	}
	p.skip(")")
	return re
}

var (
	controlEscapes   = map[byte]byte{'a': '\a', 'e': 0x1B, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}
	classEscapes     = map[byte]*byteSet{'d': namedClasses["digit"], 's': namedClasses["space"], 'w': wordBytes}
	assertionEscapes = map[byte]syntax.Op{'b': syntax.OpWordBoundary, 'B': syntax.OpNoWordBoundary, '<': opWordStart, '>': opWordEnd}
)

func (p *parser) escape() *syntax.Regexp {
	if len(p.rest) == 0 {
		p.fail(errBackslash)
		return operation(syntax.OpNoMatch)
	}
	switch c := p.take(); {
	case controlEscapes[c] != 0:
		return p.literal(controlEscapes[c])
	case classEscapes[c|caseBit] != nil:
		return p.class(classEscapes[c|caseBit], c&caseBit == 0)
	case assertionEscapes[c] != 0:
		return p.assertion(assertionEscapes[c])
	case c == 'Q':
		p.quoting = true
		return p.quoted()
	case c == 'x':
		return p.hexadecimal()
	case c >= '0' && c <= '9':
		p.references = append(p.references, int(c-'0'))
		return operation(syntax.OpNoMatch)
	default:
		return p.literal(c)
	}
}

// hexadecimal reads up to two digits, or any number of them in braces.
func (p *parser) hexadecimal() *syntax.Regexp {
	const hexDigits = "0123456789abcdef"
	braced, code := p.skip("{"), 0
	for n := 0; (braced || n < 2) && p.at(hexDigits+"ABCDEF"); n++ {
		code = min(code*16+strings.IndexByte(hexDigits, p.take()|caseBit), 256)
	}
	if braced && !p.at("}") {
		p.fail(errBrace)
	} else if braced {
		p.take()
	}
	if code > 255 {
		return operation(syntax.OpNoMatch)
	}
	return p.literal(byte(code))
}

func (p *parser) assertion(op syntax.Op) *syntax.Regexp {
	p.noteEdges(wordBytes)
	p.edges[1] = true // after NUL
	return operation(op)
}
