package jsonpath

import (
	"regexp"
	"regexp/syntax"

	"github.com/redstartdb/redstart/internal/types/json"
)

// A short pattern can compile to a long program, as in .{1000}, and matching may run all of that for each character.
// So patterns are measured in steps, before they are compiled.
const (
	// MaxPatternBytes is the longest regular expression. One that is longer or invalid matches nothing.
	MaxPatternBytes = 4 << 10

	// A path's patterns may have freeSteps together, and one more for each byte of the path.
	freeSteps = 16 << 10

	workPerStepCompiled = 64
	stepsPerWork        = 4 // for each byte that is matched
)

const patternsTooLarge = "the regular expressions are too large"

// A pattern that has no Regexp matches nothing.
type pattern struct {
	*regexp.Regexp
	steps int // that matching may take for each byte
	size  int // in steps, with the tables of its classes
}

// compilePattern leaves out the Regexp if its size is beyond a limit.
func compilePattern(text string, whole bool, limit int) *pattern {
	if len(text) > MaxPatternBytes {
		return &pattern{}
	}
	if whole {
		text = `^(?:` + text + `)$`
	}
	tree, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return &pattern{size: len(text)}
	}
	const runesPerStep = 64
	steps, runes := measure(tree)
	p := &pattern{steps: steps, size: steps + runes/runesPerStep}
	if p.size <= limit {
		p.Regexp, _ = regexp.Compile(text) // It has been parsed.
	}
	return p
}

// measure returns about the instructions of a program, and the runes in their tables.
func measure(tree *syntax.Regexp) (steps, runes int) {
	steps, runes = 1, len(tree.Rune)
	if tree.Op == syntax.OpLiteral {
		steps = runes
	}
	for _, inner := range tree.Sub {
		s, r := measure(inner)
		copies := max(tree.Min, tree.Max, 1)
		steps, runes = steps+s*copies, runes+r*copies
	}
	return steps, runes
}

// preparePattern compiles the second argument of an expression, if that is a literal.
func (c *compiler) preparePattern(e *expression, whole bool) {
	if arg := e.args[1]; c.err == nil && arg.op == opLiteral && arg.literal[0].Kind() == json.String {
		e.pattern = compilePattern(string(arg.literal[0].Text()), whole, c.stepsLeft)
		if c.stepsLeft -= e.pattern.size; c.stepsLeft < 0 {
			c.fail(patternsTooLarge)
		}
	}
}

// matches reports whether both are strings, and the second a pattern that matches the first.
func (m *Matcher) matches(e *expression, text, source json.Value, whole bool) bool {
	if text.Kind() != json.String || source.Kind() != json.String {
		return false
	}
	p := e.pattern
	if p == nil {
		p = m.patternOf(source.Text(), whole)
	}
	return p.Regexp != nil && m.spend(text.Len()*(1+p.steps/stepsPerWork)) && p.Match(text.Text())
}

// patternOf compiles a pattern that the document holds or the path computes, unless it was the last.
func (m *Matcher) patternOf(source []byte, whole bool) *pattern {
	if len(source) > MaxPatternBytes {
		return &pattern{}
	}
	if m.lastPattern == nil || m.lastPatternText != string(source) || m.lastIsWhole != whole {
		m.lastPatternText, m.lastIsWhole = string(source), whole
		m.lastPattern = compilePattern(m.lastPatternText, whole, freeSteps)
		m.spend(workPerStepCompiled * max(len(source), min(m.lastPattern.size, freeSteps)))
	}
	return m.lastPattern
}
