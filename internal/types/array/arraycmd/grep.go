package arraycmd

import (
	"bytes"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/glob"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/array"
	"github.com/redstartdb/redstart/internal/types/array/regex"
)

const (
	maxTests      = 250
	maxRegexBytes = 2048
	// foldStep is about how much of a long element is put in lower case at a time.
	foldStep = 4 << 10
)

type testKind uint8

const (
	exactTest testKind = iota
	substringTest
	globTest
	regexTest
)

var testWords = [...]string{exactTest: "exact", substringTest: "match", globTest: "glob", regexTest: "re"}

// A test is one predicate of ARGREP.
type test struct {
	kind    testKind
	pattern []byte
	regex   *regex.Regex
}

// A search is a parsed ARGREP.
type search struct {
	tests                         []test
	limit                         int
	needsAll, withValues, anyCase bool

	budget *regex.Budget // nil without regular expressions
	folded []byte
}

func argrep(c *engine.Call) error {
	start, startErr := parseBound(c.Args[2])
	end, endErr := parseBound(c.Args[3])
	if startErr != nil || endErr != nil {
		return errIndex
	}
	s := search{limit: math.MaxInt}
	if err := s.parse(c); err != nil {
		return err
	}
	defer s.close()
	if err := s.prepare(c); err != nil {
		return err
	}
	a, err := read(c)
	if err != nil {
		return err
	}
	return s.run(c, a, array.Span{Start: resolveBound(a, start), End: resolveBound(a, end)})
}

// lastElement is the bound "+".
const lastElement = array.MaxIndex + 1

func parseBound(text []byte) (uint64, error) {
	switch string(text) {
	case "-":
		return 0, nil
	case "+":
		return lastElement, nil
	}
	return parseIndex(text)
}

func resolveBound(a array.Array, bound uint64) uint64 {
	if bound == lastElement {
		return max(a.Len(), 1) - 1
	}
	return bound
}

func (s *search) parse(c *engine.Call) (err error) {
	for i := 4; i < len(c.Args) && err == nil; i++ {
		switch {
		case c.Is(i, "and") || c.Is(i, "or"):
			s.needsAll = c.Is(i, "and")
		case c.Is(i, "withvalues"):
			s.withValues = true
		case c.Is(i, "nocase"):
			s.anyCase = true
		case i+1 == len(c.Args):
			err = engine.ErrSyntax
		case c.Is(i, "limit"):
			i++
			s.limit, err = parseLimit(c, i)
		default:
			i++
			err = s.addTest(c.Args[i-1], c.Args[i])
		}
	}
	if err == nil && len(s.tests) == 0 {
		return engine.ErrSyntax
	}
	return err
}

func (s *search) addTest(word, pattern []byte) error {
	for kind, name := range testWords {
		switch {
		case !engine.Is(word, name):
			continue
		case len(s.tests) == maxTests:
			return engine.Errorf("ERR too many predicates, maximum is %d", maxTests)
		case testKind(kind) == regexTest && len(pattern) > maxRegexBytes:
			return engine.Errorf("ERR regular expression is too long, maximum is %d bytes", maxRegexBytes)
		}
		s.tests = append(s.tests, test{kind: testKind(kind), pattern: pattern})
		return nil
	}
	return engine.ErrSyntax
}

// prepare needs the whole command to have been parsed, as NOCASE may come last.
func (s *search) prepare(c *engine.Call) (err error) {
	for i := 0; i < len(s.tests) && err == nil; i++ {
		switch t := &s.tests[i]; {
		case t.kind == regexTest:
			err = s.compile(c, t)
		case t.kind != globTest && s.anyCase:
			err = c.Reserve(4 * len(t.pattern)) // for the pattern, and a stretch of an element
			if err == nil {
				t.pattern = appendLower(make([]byte, 0, len(t.pattern)), t.pattern)
			}
		}
	}
	return err
}

func (s *search) compile(c *engine.Call, t *test) (err error) {
	if len(t.pattern) == 0 {
		return engine.Error("ERR regular expression is empty")
	}
	if s.budget == nil {
		s.budget = &regex.Budget{Reserve: c.Reserve}
	}
	t.regex, err = regex.Compile(t.pattern, s.anyCase, s.budget)
	return regexError(err)
}

func (s *search) close() {
	if s.budget != nil {
		s.budget.Close()
	}
}

func regexError(err error) error {
	if refusal, ok := err.(regex.Error); ok {
		return engine.Error("ERR " + refusal)
	}
	return err
}

func (s *search) run(c *engine.Call, a array.Array, span array.Span) (err error) {
	start, n := c.Reply.Mark(), 0
	var digits array.Digits
	a.Walk(span.Start, span.End, func(index uint64, e array.Element) bool {
		var passed bool
		passed, err = s.passes(e.Text(&digits))
		if !passed {
			return err == nil
		}
		mayGrow := writeFound(c.Reply, index, e, s.withValues)
		n++
		return mayGrow && n < s.limit
	})
	c.Reply.ArrayAt(start, n)
	return regexError(err)
}

func (s *search) passes(text []byte) (passed bool, err error) {
	for i := range s.tests {
		switch t := &s.tests[i]; {
		case t.kind == regexTest:
			passed, err = t.regex.Match(text)
		case t.kind == globTest && s.anyCase:
			passed = glob.MatchFold(t.pattern, text)
		case t.kind == globTest:
			passed = glob.Match(t.pattern, text)
		case t.kind == exactTest && len(text) != len(t.pattern):
			passed = false
		case s.anyCase:
			passed = s.containsFolded(text, t.pattern)
		default:
			passed = bytes.Contains(text, t.pattern)
		}
		if passed != s.needsAll || err != nil {
			break
		}
	}
	return passed, err
}

// containsFolded looks for a pattern in lower case, in stretches of text that overlap by its length.
func (s *search) containsFolded(text, pattern []byte) bool {
	for step := max(foldStep, len(pattern)); ; text = text[step:] {
		stretch := text[:min(len(text), step+len(pattern))]
		s.folded = appendLower(slices.Grow(s.folded[:0], len(stretch)), stretch)
		if found := bytes.Contains(s.folded, pattern); found || len(stretch) == len(text) {
			return found
		}
	}
}

// appendLower changes ASCII letters only.
func appendLower(dst, text []byte) []byte {
	for _, c := range text {
		if c-'A' <= 'Z'-'A' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}
