package expression

import (
	"regexp"
	"strings"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenNumber
	tokenText
	tokenProperty
	tokenSymbol
	tokenOperator
)

type token struct {
	kind   tokenKind
	text   string
	offset int
	number float64
}

// A scanner cuts an expression into tokens. As in Redis, a sign belongs to the digits after it, and
// punctuation that means nothing is passed over.
type scanner struct {
	text string
	at   int
	token
	// lastWord is the latest token that is not an operator. Errors quote it.
	lastWord string
}

var (
	numberPattern   = regexp.MustCompile(`^[+-]?(?:[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)`)
	operatorPattern = regexp.MustCompile(`^(?:[=!<>]=|&&|\|\||[-+*/%^(),!<>])`)
)

func (s *scanner) advance() {
	for ; s.at < len(s.text); s.at++ {
		t, length := scanToken(s.text[s.at:])
		if length == 0 {
			continue
		}
		if t.offset = s.at; t.kind != tokenOperator {
			s.lastWord = t.text
		}
		s.token = t
		s.at += length
		return
	}
	s.token = token{offset: s.offset}
}

// scanToken returns the token that rest starts with and its length, which is 0 if there is none.
func scanToken(rest string) (token, int) {
	switch c := rest[0]; {
	case c == '@':
		length := propertyLength(rest[1:])
		if length == 0 {
			return token{}, 0
		}
		return token{kind: tokenProperty, text: rest[1 : 1+length]}, 1 + length
	case c == '"' || c == '\'':
		length := quotedLength(rest)
		return token{kind: tokenText, text: rest[:length]}, length
	case isLetter(c):
		length := 1
		for length < len(rest) && (isLetter(rest[length]) || isDigit(rest[length]) || rest[length] == '_') {
			length++
		}
		return token{kind: tokenSymbol, text: rest[:length]}, length
	case c >= 0x80:
		return token{kind: tokenOperator, text: rest[:1]}, 1
	case c <= ' ':
		return token{}, 0
	}
	digits := numberPattern.FindString(rest[:min(len(rest), maxNumberLength)])
	if strings.HasPrefix(rest, "-inf") || strings.HasPrefix(rest, "+inf") {
		digits = rest[:len("+inf")]
	}
	if digits != "" {
		f, _ := parseNumber(digits)
		return token{kind: tokenNumber, text: digits, number: f}, len(digits)
	}
	operator := operatorPattern.FindString(rest[:min(len(rest), 2)])
	return token{kind: tokenOperator, text: operator}, len(operator)
}

const maxNumberLength = 400

func propertyLength(text string) int {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && isEscapable(text[i+1]):
			i++
		case !isLetter(c) && !isDigit(c) && c != '_' && c < 0x80:
			return i
		}
	}
	return len(text)
}

// quotedLength measures a quoted text. A quote after a backslash ends it only if no later one does.
func quotedLength(text string) (length int) {
	for i := 1; i < len(text); i++ {
		escaped := text[i-1] == '\\'
		if text[i] == text[0] {
			length = i + 1
		}
		if !escaped && (text[i] == text[0] || text[i] == '\n') {
			break
		}
	}
	return length
}

// unquote drops the quotes, and each backslash that comes before punctuation or a space.
func unquote(quoted string) string {
	inner := quoted[1 : len(quoted)-1]
	text := make([]byte, 0, len(inner))
	for i := range len(inner) {
		if inner[i] != '\\' || i+1 == len(inner) || !isEscapable(inner[i+1]) {
			text = append(text, inner[i])
		}
	}
	return string(text)
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isEscapable(c byte) bool {
	return c >= '\t' && c <= '\r' || c >= ' ' && c <= '~' && !isLetter(c) && !isDigit(c)
}
