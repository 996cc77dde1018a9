package jsonpath

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/redstartdb/redstart/internal/types/json"
)

const (
	// MaxPathBytes is the longest path.
	MaxPathBytes = 1 << 20
	// MaxNesting is the most brackets and operators that an expression may lie in.
	MaxNesting = 128
)

// A SyntaxError says where a path stops making sense, in Redis's words.
type SyntaxError struct {
	Position int
	Problem  string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("Error occurred at position %d, Error at position %[1]d: %s", e.Position, e.Problem)
}

// What can come at a place.
const (
	wantsName       = "<string>, '*'"
	wantsSelector   = "'<string>[,<string>,...]', '<number>', ['start:end:steps'], '*'"
	wantsNumber     = "'<number>'"
	wantsTerm       = "single_filter"
	wantsOperator   = "and, or"
	wantsStep       = "EOI, '..'"
	wantsEndOfQuote = "string_escape"
)

// A compiler's first error sticks, and it then sees the end of the text.
type compiler struct {
	text  string
	at    int
	depth int
	err   *SyntaxError

	stepsLeft int // for regular expressions
}

// Compile reads a JSONPath, or else a legacy path.
func Compile(text string) (*Path, error) {
	p := new(Path)
	if err := p.Recompile(text); err != nil {
		return nil, err
	}
	return p, nil
}

// Recompile is Compile into the memory of a Path that nobody uses any more. After an error it is good for nothing else.
func (p *Path) Recompile(text string) error {
	if len(text) > MaxPathBytes {
		return &SyntaxError{MaxPathBytes, "the path is too long"}
	}
	if !utf8.ValidString(text) {
		return json.ErrNotUTF8
	}
	*p = Path{text: text, steps: p.steps[:0]}
	steps := freeSteps + len(text)
	c := compiler{text: text, stepsLeft: steps}
	switch {
	case !IsLegacy(text):
	case text == ".":
		c.text = "$"
	case strings.HasPrefix(text, "."):
		c.text = "$" + text
	default:
		c.text = "$." + text
	}
	if c.eat("$") {
		p.steps = c.steps(p.steps)
	}
	if c.err == nil && (c.at == 0 || !c.atEnd()) {
		c.at, c.stepsLeft, p.steps = 0, steps, nil
		if p.projection = c.sum(); !c.atEnd() {
			c.expected(wantsStep)
		}
		if p.projection.op == opRoot {
			p.steps, p.projection = p.projection.steps, nil
		}
	}
	if c.err != nil {
		return c.err
	}
	p.patternSteps = steps - c.stepsLeft
	p.definite = p.projection == nil && isDefinite(p.steps)
	descents := 0
	for i := range p.steps {
		s := &p.steps[i]
		if s.kind == stepDescend {
			descents++
		}
		p.mayRepeat = p.mayRepeat || s.kind == stepUnion || descents > 1
	}
	p.mayOverlap = p.mayRepeat || descents > 0
	return nil
}

func isDefinite(steps []step) bool {
	for i := range steps {
		if steps[i].kind > stepIndex {
			return false
		}
	}
	return true
}

// IsLegacy reports whether a path is in the syntax that came before JSONPath, whose
// commands reply with one match. There, "$a" and "-a" are names.
func IsLegacy(text string) bool {
	c := compiler{text: text}
	switch first := c.byteAt(0); {
	case isLetter(first):
		return !c.isCall()
	case first == '-' || first == '+':
		c.at++
		c.peek()
	}
	next := c.byteAt(c.at + 1)
	return c.byteAt(c.at) != '(' && (c.byteAt(c.at) != '$' || c.at+1 < len(text) && next != '.' && next != '[' && next != '~')
}

func (c *compiler) fail(problem string) {
	if c.err == nil {
		c.err = &SyntaxError{c.at, problem}
	}
	c.text, c.at = "", 0
}

func (c *compiler) expected(what string) { c.fail("expected one of the following: " + what) }

// peek skips spaces, and returns the next byte or zero.
func (c *compiler) peek() byte {
	for c.byteAt(c.at) == ' ' {
		c.at++
	}
	return c.byteAt(c.at)
}

func (c *compiler) byteAt(i int) byte {
	if i < len(c.text) {
		return c.text[i]
	}
	return 0
}

func (c *compiler) atEnd() bool { return c.peek() == 0 && c.at == len(c.text) }

// eat takes a token if it comes next. A word must not be the start of a longer one.
func (c *compiler) eat(token string) bool { return c.peek() == token[0] && c.eatRest(token) }

func (c *compiler) eatRest(token string) bool {
	if len(token) > 1 && !strings.HasPrefix(c.text[c.at:], token) || isLetter(token[0]) && isWordByte(c.byteAt(c.at+len(token))) {
		return false
	}
	c.at += len(token)
	return true
}

func (c *compiler) need(token, otherwise string) {
	if !c.eat(token) {
		c.expected(otherwise)
	}
}

func isLetter(b byte) bool   { return (b|0x20)-'a' < 26 }
func isDigit(b byte) bool    { return b-'0' < 10 }
func isWordByte(b byte) bool { return isLetter(b) || isDigit(b) || b == '_' }
func isNameByte(b byte) bool { return nameBytes[b] }

var nameBytes = func() (is [256]bool) {
	for b := range is {
		is[b] = isWordByte(byte(b)) || strings.IndexByte("-`+#%$^/:", byte(b)) >= 0
	}
	return is
}()

// span takes the bytes that come next and pass a test.
func (c *compiler) span(test func(byte) bool) string {
	start := c.at
	for test(c.byteAt(c.at)) {
		c.at++
	}
	return c.text[start:c.at]
}

// isCall reports whether the name of a function comes next.
func (c *compiler) isCall() bool {
	ahead := *c
	if !isLetter(ahead.peek()) {
		return false
	}
	for isWordByte(ahead.byteAt(ahead.at)) {
		ahead.at++
	}
	return ahead.peek() == '('
}

// steps appends what follows "$" or "@".
func (c *compiler) steps(steps []step) []step {
	if b := c.byteAt(c.at); isNameByte(b) || b == '*' {
		steps = append(steps, c.bareStep())
	}
	for {
		switch before := c.at; {
		case c.peek() == '[':
		case c.eat(".."):
			steps = append(steps, step{kind: stepDescend})
		case !c.eat(".") || c.isCall():
			c.at = min(before, len(c.text))
			return steps
		}
		if c.eat("[") {
			steps = append(steps, c.selector())
			c.need("]", "']'")
		} else {
			steps = append(steps, c.bareStep())
		}
	}
}

// bareStep reads a name without quotes, or a star.
func (c *compiler) bareStep() step {
	if c.eat("*") {
		return step{kind: stepAll}
	}
	start := c.at
	// A tilde at the end of a name is an operator.
	for c.span(isNameByte); c.byteAt(c.at) == '~' && isNameByte(c.byteAt(c.at+1)); c.span(isNameByte) {
		c.at++
	}
	if c.at == start {
		c.expected(wantsName)
		return step{}
	}
	return step{kind: stepName, name: c.text[start:c.at]}
}

func (c *compiler) selector() step {
	switch b := c.peek(); {
	case c.eat("*"):
		return step{kind: stepAll}
	case c.eat("?"):
		return step{kind: stepFilter, filter: c.or()}
	case b == '"' || b == '\'':
		return c.union(step{kind: stepName, name: c.quoted()})
	case b == ':':
		return c.slice(0)
	case b != '-' && !isDigit(b):
		c.expected(wantsSelector)
	}
	index := c.integer()
	if c.peek() == ':' {
		return c.slice(index)
	}
	return c.union(step{kind: stepIndex, index: index})
}

// union reads any further names or indexes, of the kind of the first.
func (c *compiler) union(first step) step {
	if c.peek() != ',' {
		return first
	}
	s := step{kind: stepUnion, union: []step{first}}
	for c.eat(",") {
		if first.kind == stepName {
			s.union = append(s.union, step{kind: stepName, name: c.quoted()})
		} else {
			s.union = append(s.union, step{kind: stepIndex, index: c.integer()})
		}
	}
	return s
}

func (c *compiler) slice(start int) step {
	s := step{kind: stepSlice, index: start, end: math.MaxInt, skip: 1}
	c.eat(":")
	if b := c.peek(); b == '-' || isDigit(b) {
		s.end = c.integer()
	}
	if c.eat(":") && c.peek() != ']' {
		if !isDigit(c.peek()) || c.peek() == '0' {
			c.expected("pos_number")
		}
		s.skip = c.integer()
	}
	return s
}

// whole reads the text of an integer.
func (c *compiler) whole() string {
	c.peek()
	start := c.at
	if c.byteAt(c.at) == '-' {
		c.at++
	}
	if c.byteAt(c.at) == '0' {
		c.at++
	} else if c.span(isDigit) == "" {
		c.at = start
		c.expected(wantsNumber)
		return "0"
	}
	return c.text[start:c.at]
}

func (c *compiler) integer() int {
	n, _ := strconv.Atoi(c.whole()) // One out of range becomes the nearest.
	return n
}

// quoted reads a string, in which only its own quote and the backslash are escaped.
func (c *compiler) quoted() string {
	quote := c.peek()
	if quote != '"' && quote != '\'' {
		c.expected("string_value")
		return ""
	}
	var unescaped []byte
	for c.at++; c.at < len(c.text); {
		start := c.at
		for c.at < len(c.text) && c.text[c.at] != quote && c.text[c.at] != '\\' {
			c.at++
		}
		piece := c.text[start:c.at]
		if c.byteAt(c.at) == quote {
			if c.at++; unescaped == nil {
				return piece
			}
			return string(unescaped) + piece
		}
		escaped := c.byteAt(c.at + 1)
		if escaped != quote && escaped != '\\' {
			break
		}
		unescaped = append(append(unescaped, piece...), escaped)
		c.at += 2
	}
	c.expected(wantsEndOfQuote)
	return ""
}
