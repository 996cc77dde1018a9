package lualib

import (
	"math/bits"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/lua/vm"
)

const maxCaptures = 32

// A pattern is a Lua pattern, compiled. Lua notices a mistake in one only on getting there, so that becomes its last element.
type pattern struct {
	text       string
	mayAnchor  bool
	anchored   bool
	elements   []element
	mistake    string
	captures   int
	unfinished uint32   // a bit for each capture that is never closed
	first      *byteSet // that a match must start with, if that is plain to see
}

type elementKind uint8

const (
	one        elementKind = iota // a byte of the set
	optional                      // ?
	greedy                        // *
	atLeastOne                    // +
	lazy                          // -
	opening
	closing
	position
	atEnd
	balanced
	frontier
	backReference
	mistaken
)

type element struct {
	set         byteSet
	next        *byteSet // that the rest of the pattern must start with, if that is plain to see
	kind        elementKind
	capture     uint8
	left, right byte // of %b
}

type byteSet [4]uint64

func (s *byteSet) has(c byte) bool { return s[c>>6]>>(c&63)&1 != 0 }
func (s *byteSet) add(c byte)      { s[c>>6] |= 1 << (c & 63) }

func (s *byteSet) addRange(first, last byte) {
	for c := int(first); c <= int(last); c++ {
		s.add(byte(c))
	}
}

// addClass adds what %name stands for.
func (s *byteSet) addClass(name byte) {
	class := classes[name]
	if class == nil {
		s.add(name)
		return
	}
	for i := range s {
		s[i] |= class[i]
	}
}

func (s *byteSet) invert() {
	for i := range s {
		s[i] = ^s[i]
	}
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

// classes has the members of %a, %D and the like, by that letter.
var classes = func() (all [256]*byteSet) {
	for name, ranges := range map[byte]string{
		'a': "AZaz", 'c': "\x00\x1f\x7f\x7f", 'd': "09", 'l': "az", 'p': "!/:@[`{~",
		's': "\t\r  ", 'u': "AZ", 'w': "09AZaz", 'x': "09AFaf", 'z': "\x00\x00",
	} {
		var members byteSet
		for i := 0; i < len(ranges); i += 2 {
			members.addRange(ranges[i], ranges[i+1])
		}
		others := members
		others.invert()
		all[name], all[name&^0x20] = &members, &others
	}
	return all
}()

// A patternCache holds a State's recent patterns, each in one of two neighbouring places.
type patternCache [64]*pattern

const maxCachedPattern = 200

// patternOf compiles a string. A leading ^ is an ordinary character unless mayAnchor is set.
func patternOf(L *vm.State, source vm.Value, mayAnchor bool) *pattern {
	text := source.Text()
	if len(text) > maxCachedPattern {
		return compilePattern(L, text, mayAnchor)
	}
	cache := &localOf(L).patterns
	places := cache[source.Hash()%uint32(len(cache))&^1:][:2]
	for _, p := range places {
		if p != nil && p.mayAnchor == mayAnchor && p.text == text {
			return p
		}
	}
	places[0], places[1] = compilePattern(L, strings.Clone(text), mayAnchor), places[0]
	return places[0]
}

func compilePattern(L *vm.State, text string, mayAnchor bool) *pattern {
	rest := vm.BeforeNUL(text)
	L.Charge(len(rest) * mem.SizeOf[element]())
	p := &pattern{text: text, mayAnchor: mayAnchor, elements: make([]element, 0, len(rest))}
	if mayAnchor {
		rest, p.anchored = strings.CutPrefix(rest, "^")
	}
	for rest != "" && p.mistake == "" {
		var e element
		rest = p.cutElement(rest, &e)
		if p.mistake != "" {
			e.kind = mistaken
		}
		p.elements = append(p.elements, e)
	}
	for i := len(p.elements) - 1; i >= 0; i-- {
		e := &p.elements[i]
		e.next = p.first
		switch e.kind {
		case one, atLeastOne:
			p.first = &e.set
		case opening, closing, position:
		default:
			p.first = nil
		}
	}
	return p
}

var repetitions = [256]elementKind{'?': optional, '*': greedy, '+': atLeastOne, '-': lazy}

func (p *pattern) cutElement(text string, e *element) (rest string) {
	switch {
	case text[0] == '(':
		return p.openCapture(text[1:], e)
	case text[0] == ')':
		p.closeCapture(e)
		return text[1:]
	case text == "$":
		e.kind = atEnd
		return ""
	case strings.HasPrefix(text, "%b"):
		if len(text) < 4 {
			return p.fail("unbalanced pattern")
		}
		e.kind, e.left, e.right = balanced, text[2], text[3]
		return text[4:]
	case strings.HasPrefix(text, "%f"):
		if !strings.HasPrefix(text, "%f[") {
			return p.fail("missing '[' after '%f' in pattern")
		}
		e.kind = frontier
		return p.cutClass(text[2:], &e.set)
	case len(text) > 1 && text[0] == '%' && isDigit(text[1]):
		e.kind, e.capture = backReference, text[1]-'1'
		if int(e.capture) >= p.captures || p.unfinished>>e.capture&1 != 0 {
			return p.fail("invalid capture index")
		}
		return text[2:]
	}
	rest = p.cutClass(text, &e.set)
	if rest != "" && repetitions[rest[0]] != one {
		e.kind, rest = repetitions[rest[0]], rest[1:]
	}
	return rest
}

func (p *pattern) fail(mistake string) (rest string) {
	p.mistake = mistake
	return ""
}

func (p *pattern) openCapture(text string, e *element) (rest string) {
	if p.captures == maxCaptures {
		return p.fail("too many captures")
	}
	e.kind, e.capture = position, uint8(p.captures)
	p.captures++
	rest, isPosition := strings.CutPrefix(text, ")")
	if !isPosition {
		e.kind = opening
		p.unfinished |= 1 << e.capture
	}
	return rest
}

func (p *pattern) closeCapture(e *element) {
	if p.unfinished == 0 {
		p.fail("invalid pattern capture")
		return
	}
	e.kind, e.capture = closing, uint8(bits.Len32(p.unfinished)-1)
	p.unfinished &^= 1 << e.capture
}

// cutClass reads the item that stands for one character.
func (p *pattern) cutClass(text string, set *byteSet) (rest string) {
	switch text[0] {
	case '.':
		set.invert()
	case '%':
		if len(text) == 1 {
			return p.fail("malformed pattern (ends with '%')")
		}
		set.addClass(text[1])
		return text[2:]
	case '[':
		return p.cutSet(text[1:], set)
	default:
		set.add(text[0])
	}
	return text[1:]
}

func (p *pattern) cutSet(text string, set *byteSet) (rest string) {
	text, negated := strings.CutPrefix(text, "^")
	end := 0
	for ; end < len(text) && (end == 0 || text[end] != ']'); end++ {
		if text[end] == '%' {
			end++
		}
	}
	if end >= len(text) {
		return p.fail("malformed pattern (missing ']')")
	}
	for i := 0; i < end; i++ {
		switch {
		case text[i] == '%':
			i++
			set.addClass(text[i])
		case i+2 < end && text[i+1] == '-':
			set.addRange(text[i], text[i+2])
			i += 2
		default:
			set.add(text[i])
		}
	}
	if negated {
		set.invert()
	}
	return text[end+1:]
}
