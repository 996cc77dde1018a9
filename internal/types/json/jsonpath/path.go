// Package jsonpath compiles and evaluates Redis's dialect of JSONPath, and its legacy paths.
package jsonpath

import (
	"sync"

	"github.com/redstartdb/redstart/internal/types/json"
)

// A Path is a compiled query. Using it changes nothing, so any number of goroutines may use it at once.
type Path struct {
	text       string
	steps      []step
	projection *expression // set if it computes values instead of selecting them

	definite, mayRepeat, mayOverlap bool
	patternSteps                    int
}

type stepKind uint8

const (
	stepName stepKind = iota
	stepIndex
	stepUnion
	stepSlice
	stepAll
	stepFilter
	stepDescend // to the value itself and all inside it; another step follows
)

type step struct {
	kind             stepKind
	name             string
	index, end, skip int // An index, or the start of a slice.
	union            []step
	filter           *expression
}

type operator uint8

const (
	opLiteral operator = iota
	opCurrent
	opRoot
	opCall

	opAdd
	opSubtract
	opMultiply
	opDivide
	opRemainder
	opNegate
	opPlus

	opOr
	opAnd
	opNot
	opEqual
	opNotEqual
	opLess
	opLessOrEqual
	opGreater
	opGreaterOrEqual
	opMatches
	opIn
	opNotIn
	opSubsetOf
	opAnyOf
	opNoneOf
	opSize
	opEmpty
)

type expression struct {
	op       operator
	args     []*expression
	steps    []step
	literal  []json.Value // one
	function function
	pattern  *pattern // of the second argument, if that is a literal
	// isFixed marks a call that does not depend on the item of a filter.
	isFixed bool
}

// String is the text that was compiled.
func (p *Path) String() string { return p.text }

// IsRoot reports whether the path is "$" or ".".
func (p *Path) IsRoot() bool { return len(p.steps) == 0 && p.projection == nil }

// IsDefinite reports whether the path has only single names and indexes, and so at most one match.
func (p *Path) IsDefinite() bool { return p.definite }

// IsProjection reports whether the path computes values, which then have no place in the document.
func (p *Path) IsProjection() bool { return p.projection != nil }

// MayRepeat reports whether the path can match one value more than once.
func (p *Path) MayRepeat() bool { return p.mayRepeat }

// MayOverlap reports whether a match can lie in another, or come before one that it follows in the document.
func (p *Path) MayOverlap() bool { return p.mayOverlap }

// HasLargePatterns reports whether the path takes far more memory than its length suggests.
func (p *Path) HasLargePatterns() bool { return p.patternSteps > 512+len(p.text) }

// LastName returns the name with which a definite path ends, if it does.
func (p *Path) LastName() (name string, ok bool) {
	if len(p.steps) == 0 {
		return "", false
	}
	last := &p.steps[len(p.steps)-1]
	return last.name, last.kind == stepName
}

var matchers = sync.Pool{New: func() any { return new(Matcher) }}

// Each shows visit the matches in a document, in order, until it returns false.
// A path that takes too much work has none. Computed values last only until Each returns.
func (p *Path) Each(root json.Value, visit func(json.Value) (more bool)) {
	if p.definite {
		if v, _ := follow(p.steps, root, nil); v.Kind() != json.None {
			visit(v)
		}
		return
	}
	m := matchers.Get().(*Matcher)
	matches, _ := m.Find(p, root) // There are none after an error.
	for _, v := range matches {
		if !visit(v) {
			break
		}
	}
	if m.Reset(); m.Size() <= maxPooledBytes {
		matchers.Put(m)
	}
}

const maxPooledBytes = 1 << 20

// First returns the first match of a path that is no projection. It is of kind None if there is none.
func (p *Path) First(root json.Value) (first json.Value) {
	p.Each(root, func(v json.Value) bool {
		first = v
		return false
	})
	return first
}
