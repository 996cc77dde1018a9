package regex

import (
	"bytes"
	"regexp/syntax"
)

const caseBit = 'a' - 'A'

type byteSet [256]bool

func (s *byteSet) add(low, high byte) {
	for c := int(low); c <= int(high); c++ {
		s[c] = true
	}
}

// setOf takes the two ends of each range.
func setOf(ranges string) *byteSet {
	var s byteSet
	for ; ranges != ""; ranges = ranges[2:] {
		s.add(ranges[0], ranges[1])
	}
	return &s
}

var wordBytes = setOf("09AZ__az")

var namedClasses = map[string]*byteSet{
	"alnum": setOf("09AZaz"), "alpha": setOf("AZaz"), "ascii": setOf("\x00\x7F"), "blank": setOf("\t\t  "),
	"cntrl": setOf("\x00\x1F\x7F\x7F"), "digit": setOf("09"), "graph": setOf("!~"), "lower": setOf("az"), "print": setOf(" ~"),
	"punct": setOf("!/:@[`{~"), "space": setOf("\t\r  "), "upper": setOf("AZ"), "xdigit": setOf("09AFaf"),
}

func (p *parser) literal(c byte) *syntax.Regexp {
	if p.anyCase && namedClasses["alpha"][c] {
		var s byteSet
		s[c] = true
		return p.class(&s, false)
	}
	p.edges[c], p.edges[c+1] = true, true
	re := &syntax.Regexp{Op: syntax.OpLiteral}
	re.Rune = append(re.Rune0[:0], rune(c))
	return re
}

// class matches one byte that is in a set, or if negated, one that is not.
func (p *parser) class(members *byteSet, negated bool) *syntax.Regexp {
	s := *members
	for c := 'A'; c <= 'Z' && p.anyCase; c++ {
		either := s[c] || s[c|caseBit]
		s[c], s[c|caseBit] = either, either
	}
	p.noteEdges(&s)
	re := &syntax.Regexp{Op: syntax.OpCharClass}
	for c := range rune(len(s)) {
		switch last := len(re.Rune) - 1; {
		case s[c] == negated:
		case last > 0 && re.Rune[last] == c-1:
			re.Rune[last] = c
		default:
			re.Rune = append(re.Rune, c, c)
		}
	}
	return re
}

func (p *parser) noteEdges(s *byteSet) {
	for c := 1; c < len(s); c++ {
		if s[c] != s[c-1] {
			p.edges[c] = true
		}
	}
}

// bracket reads what follows an opening bracket, in which a backslash is an ordinary byte.
func (p *parser) bracket() *syntax.Regexp {
	var s byteSet
	negated := p.skip("^")
	for first := true; len(p.rest) > 0 && (first || !p.at("]")); first = false {
		p.bracketItem(&s, first)
	}
	if !p.at("]") {
		p.fail(errBracket)
	}
	p.skip("]")
	return p.class(&s, negated)
}

func (p *parser) bracketItem(s *byteSet, first bool) {
	switch rest := p.rest; {
	case len(rest) > 2 && rest[1] == '-' && rest[2] != ']':
		s.add(rest[0], rest[2])
		p.rest = rest[3:]
		if rest[0] > rest[2] {
			p.fail(errRange)
		}
	case bytes.HasPrefix(rest, []byte("[.")) || bytes.HasPrefix(rest, []byte("[=")):
		p.fail(errCollation)
	case bytes.HasPrefix(rest, []byte("[:")):
		p.namedClass(s)
	case rest[0] == '-' && !first && len(rest) > 1 && rest[1] != ']':
		p.fail(errRange)
	default:
		s[p.take()] = true
	}
}

func (p *parser) namedClass(s *byteSet) {
	name, rest, closed := bytes.Cut(p.rest[len("[:"):], []byte(":]"))
	named := namedClasses[string(name)]
	if !closed || named == nil {
		p.fail(errClassName)
		return
	}
	for c, member := range named {
		s[c] = s[c] || member
	}
	p.rest = rest
}
