package syntax

import (
	"fmt"
	"strings"
)

// The kind of a keyword or operator is its own text. These are the other kinds.
const (
	kindName   = "<name>"
	kindNumber = "<number>"
	kindString = "<string>"
	kindEOF    = "<eof>"
)

var keywords = map[string]bool{
	"and": true, "break": true, "do": true, "else": true, "elseif": true, "end": true, "false": true,
	"for": true, "function": true, "if": true, "in": true, "local": true, "nil": true, "not": true, "or": true,
	"repeat": true, "return": true, "then": true, "true": true, "until": true, "while": true,
}

var longOperators = []string{"...", "..", "==", "~=", "<=", ">="}

type token struct {
	kind  string
	text  string // as error messages quote it
	value Expr   // of a number or string
}

// An Error is a mistake in a chunk's source.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%d: %s", e.Line, e.Message) }

// A scanner cuts source into tokens. It reports mistakes by panicking with an *Error.
type scanner struct {
	source string
	pos    int
	line   int
}

func (s *scanner) failNear(message, near string) {
	near, _, _ = strings.Cut(near, "\x00")
	panic(&Error{s.line, fmt.Sprintf("%s near '%s'", message, near)})
}

func (s *scanner) atEnd() bool { return s.pos >= len(s.source) }

// peek returns the byte at an offset from the position, or zero past the end.
func (s *scanner) peek(offset int) byte {
	if s.pos+offset >= len(s.source) {
		return 0
	}
	return s.source[s.pos+offset]
}

func isDigit(c byte) bool   { return '0' <= c && c <= '9' }
func isLetter(c byte) bool  { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' }
func isNewline(c byte) bool { return c == '\n' || c == '\r' }

// skipNewline passes a line end of any convention, if there is one.
func (s *scanner) skipNewline() bool {
	first := s.peek(0)
	if !isNewline(first) {
		return false
	}
	s.pos++
	if c := s.peek(0); isNewline(c) && c != first {
		s.pos++
	}
	s.line++
	return true
}

func (s *scanner) skipBlanks() {
	for !s.atEnd() {
		switch c := s.peek(0); {
		case s.skipNewline():
		case strings.IndexByte(Spaces, c) >= 0:
			s.pos++
		case c == '-' && s.peek(1) == '-':
			s.pos += 2
			s.skipComment()
		default:
			return
		}
	}
}

func (s *scanner) skipComment() {
	if level, ok := s.bracket('['); ok {
		s.longText(level, "comment")
		return
	}
	for !s.atEnd() && !isNewline(s.peek(0)) {
		s.pos++
	}
}

func (s *scanner) scan() token {
	s.skipBlanks()
	start, c := s.pos, s.peek(0)
	switch {
	case s.atEnd():
		return token{kind: kindEOF, text: kindEOF}
	case isLetter(c):
		s.skipWord()
		word := s.source[start:s.pos]
		if keywords[word] {
			return token{kind: word, text: word}
		}
		return token{kind: kindName, text: word}
	case isDigit(c) || c == '.' && isDigit(s.peek(1)):
		return s.number()
	case c == '"' || c == '\'':
		return s.quoted(c)
	case c == '[' && (s.peek(1) == '[' || s.peek(1) == '='):
		level, ok := s.bracket('[')
		if !ok {
			s.failNear("invalid long string delimiter", s.source[start:start+1+level])
		}
		value := s.longText(level, "string")
		return token{kindString, s.source[start:s.pos], String(value)}
	}
	return s.operator()
}

func (s *scanner) operator() token {
	op := s.source[s.pos : s.pos+1]
	for _, long := range longOperators {
		if strings.HasPrefix(s.source[s.pos:], long) {
			op = long
			break
		}
	}
	s.pos += len(op)
	if op[0] < ' ' || op[0] == 0x7f {
		return token{kind: op, text: fmt.Sprintf("char(%d)", op[0])}
	}
	return token{kind: op, text: op}
}

func (s *scanner) skipWord() {
	for isLetter(s.peek(0)) || isDigit(s.peek(0)) {
		s.pos++
	}
}

func (s *scanner) number() token {
	start := s.pos
	for isDigit(s.peek(0)) || s.peek(0) == '.' {
		s.pos++
	}
	if s.peek(0)|0x20 == 'e' && (s.peek(1) == '+' || s.peek(1) == '-') {
		s.pos += 2
	}
	s.skipWord()
	text := s.source[start:s.pos]
	n, ok := ParseNumber(text)
	if !ok {
		s.failNear("malformed number", text)
	}
	return token{kindNumber, text, Number(n)}
}

func (s *scanner) quoted(quote byte) token {
	text := []byte{quote}
	for s.pos++; ; {
		switch c := s.peek(0); {
		case s.atEnd():
			s.failNear("unfinished string", kindEOF)
		case isNewline(c):
			s.failNear("unfinished string", string(text))
		case c == '\\':
			s.pos++
			text = s.appendEscape(text)
		default:
			s.pos++
			text = append(text, c)
			if c == quote {
				whole := string(text)
				return token{kindString, whole, String(whole[1 : len(whole)-1])}
			}
		}
	}
}

func (s *scanner) appendEscape(text []byte) []byte {
	c := s.peek(0)
	switch {
	case s.skipNewline():
		return append(text, '\n')
	case isDigit(c):
		code := 0
		for end := s.pos + 3; s.pos < end && isDigit(s.peek(0)); s.pos++ {
			code = code*10 + int(s.peek(0)-'0')
		}
		if code > 0xff {
			s.failNear("escape sequence too large", string(text))
		}
		return append(text, byte(code))
	}
	s.pos++
	if i := strings.IndexByte("abfnrtv", c); i >= 0 {
		c = "\a\b\f\n\r\t\v"[i]
	}
	return append(text, c)
}

// bracket reports whether a long bracket such as [==[ starts here, and how many equals signs it has.
func (s *scanner) bracket(side byte) (level int, ok bool) {
	if s.peek(0) != side {
		return 0, false
	}
	for s.peek(1+level) == '=' {
		level++
	}
	return level, s.peek(1+level) == side
}

// longText reads from an opening long bracket through its closing one.
func (s *scanner) longText(level int, what string) string {
	s.pos += level + 2
	s.skipNewline()
	var text []byte
	for !s.atEnd() {
		if n, ok := s.bracket(']'); ok && n == level {
			s.pos += level + 2
			return string(text)
		}
		if level == 0 && s.peek(0) == '[' && s.peek(1) == '[' {
			s.failNear("nesting of [[...]] is deprecated", "[")
		}
		if s.skipNewline() {
			text = append(text, '\n')
		} else {
			text = append(text, s.peek(0))
			s.pos++
		}
	}
	s.failNear("unfinished long "+what, kindEOF)
	return ""
}
