// Package regex matches ARGREP's regular expressions: POSIX's extended ones over bytes, in the dialect of TRE.
//
// Go's regexp will not do, as it reads text as UTF-8 and cannot tell the start of a word from its end.
// So a pattern is parsed here, compiled by regexp/syntax, and run as an automaton whose states are
// built as the text needs them. A byte then costs one lookup, and nothing backtracks.
package regex

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
)

// An Error says why a pattern is refused.
type Error string

func (e Error) Error() string { return string(e) }

// ErrTooCostly ends a search that has built far more states than its text is long.
const ErrTooCostly Error = "regular expression is too costly for this text"

// A Budget bounds the expressions of one command together.
type Budget struct {
	// Reserve is asked before memory is allocated. Its error is passed on.
	Reserve func(bytes int) error

	instructions int
	debt         int // steps taken to build states, less those that the text has paid for
	regexes      []*Regex
	stateBytes   int
	reserved     int // for states
	cache        *cache
}

const (
	maxInstructions     = 1 << 17
	bytesPerInstruction = 256 // while it is compiled
	maxDebt             = 1 << 25
	stepsPerByte        = 32
	maxStateBytes       = 4 << 20
	stateOverheadBytes  = 96
)

// A Regex is a compiled pattern. It is not safe for concurrent use.
type Regex struct {
	pattern string
	anyCase bool
	program *syntax.Prog
	budget  *Budget

	// Bytes that the pattern treats alike are one class. The end of the text is a class of its own, after those.
	classOf [256]uint8
	samples []byte // a byte of each class

	// A state is what came before, in one byte, and the instructions that wait for the next byte. It is
	// known by where its row starts in the table, which has the next state for each class.
	states []string
	rows   map[string]int32
	table  []int32

	seen           []int // for each instruction, the last visit that reached it
	visit          int
	stack, waiting []uint32
	name           []byte
}

// The first state is at row zero, and no byte leads back to it. So zero is free to mean that a step has not been built.
const (
	notBuilt = 0
	matched  = -1
	failed   = -2
)

// What came before.
const (
	atStart = iota
	afterWord
	afterOther
)

// Compile parses a pattern. The Regex is valid until the Budget is closed.
func Compile(pattern []byte, anyCase bool, budget *Budget) (*Regex, error) {
	r := budget.recall(pattern, anyCase)
	if r == nil {
		var err error
		if r, err = compile(pattern, anyCase, budget); err != nil {
			return nil, err
		}
	}
	r.budget, budget.regexes = budget, append(budget.regexes, r)
	return r, nil
}

func compile(pattern []byte, anyCase bool, budget *Budget) (*Regex, error) {
	p := parser{rest: pattern, anyCase: anyCase}
	tree, err := p.parse()
	if err != nil {
		return nil, err
	}
	size := instructions(tree)
	budget.instructions += size
	if budget.instructions > maxInstructions {
		return nil, errTooLarge
	}
	if err := budget.Reserve(size * bytesPerInstruction); err != nil {
		return nil, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	r := &Regex{pattern: string(pattern), anyCase: anyCase, program: program, seen: make([]int, len(program.Inst))}
	r.classify(&p.edges)
	r.forgetStates()
	return r, nil
}

// instructions estimates the size of a program from above, but stops counting past the limit.
func instructions(re *syntax.Regexp) int {
	n := 1
	for _, sub := range re.Sub {
		n += instructions(sub)
	}
	if re.Op == syntax.OpRepeat {
		n *= max(re.Min, re.Max, 1)
	}
	return min(n, maxInstructions+1)
}

// classify starts a class at each byte that is an edge.
func (r *Regex) classify(edges *byteSet) {
	for c := range 256 {
		if c == 0 || edges[c] {
			r.samples = append(r.samples, byte(c))
		}
		r.classOf[c] = uint8(len(r.samples) - 1)
	}
}

func (r *Regex) rowLen() int { return len(r.samples) + 1 }

func (r *Regex) forgetStates() {
	r.states, r.rows, r.table = []string{string(rune(atStart))}, map[string]int32{}, make([]int32, r.rowLen())
}

// Match reports whether the pattern matches anywhere in text.
func (r *Regex) Match(text []byte) (_ bool, err error) {
	r.budget.debt -= stepsPerByte * len(text)
	row := int32(0)
	for _, c := range text {
		next := r.table[row+int32(r.classOf[c])]
		if next == notBuilt {
			next, err = r.build(row, int(r.classOf[c]))
		}
		if row = next; row < 0 {
			return row == matched, err
		}
	}
	last := r.table[int(row)+len(r.samples)]
	if last == notBuilt {
		last, err = r.build(row, len(r.samples))
	}
	return last == matched, err
}

// build finds the step from a state by a class. It may renumber the states.
func (r *Regex) build(row int32, class int) (next int32, err error) {
	b, state := r.budget, r.states[int(row)/r.rowLen()]
	isEnd, c := class == len(r.samples), byte(0)
	if !isEnd {
		c = r.samples[class]
	}
	isMatch := r.advance(state, c)
	if b.debt > maxDebt {
		return failed, ErrTooCostly
	}
	switch {
	case isMatch:
		next = matched
	case isEnd:
		next = failed
	case b.stateBytes > maxStateBytes:
		for _, other := range b.regexes {
			other.forgetStates()
		}
		b.stateBytes = 0
		return r.rowOf(c)
	default:
		if next, err = r.rowOf(c); err != nil {
			return next, err
		}
	}
	r.table[int(row)+class] = next
	return next, nil
}

// advance leaves in waiting the instructions that follow a state by a byte, unless the pattern matches before that byte.
func (r *Regex) advance(state string, c byte) (isMatch bool) {
	r.visit++
	r.waiting, r.stack = r.waiting[:0], append(r.stack[:0], uint32(r.program.Start))
	for rest := state[1:]; rest != ""; rest = rest[4:] {
		r.stack = append(r.stack, binary.LittleEndian.Uint32([]byte(rest[:4])))
	}
	holding := assertionsBetween(state[0], c)
	for len(r.stack) > 0 {
		pc := r.stack[len(r.stack)-1]
		r.stack = r.stack[:len(r.stack)-1]
		r.budget.debt++
		if r.seen[pc] == r.visit {
			continue
		}
		r.seen[pc] = r.visit
		switch inst := &r.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return true
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			r.stack = append(r.stack, inst.Out, inst.Arg)
		case syntax.InstNop, syntax.InstCapture:
			r.stack = append(r.stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holding == 0 {
				r.stack = append(r.stack, inst.Out)
			}
		default:
			if inst.MatchRune(rune(c)) {
				r.waiting = append(r.waiting, inst.Out)
			}
		}
	}
	return false
}

// The dialect has no anchors for lines, so theirs stand for the two ends of a word.
const (
	opWordStart, atWordStart = syntax.OpBeginLine, syntax.EmptyBeginLine
	opWordEnd, atWordEnd     = syntax.OpEndLine, syntax.EmptyEndLine
)

// assertionsBetween follows TRE, which takes a NUL for the end, and each end of the text for the boundary of a word.
func assertionsBetween(before, next byte) (holding syntax.EmptyOp) {
	if before == atStart {
		holding |= syntax.EmptyBeginText
	}
	if next == 0 {
		holding |= syntax.EmptyEndText
	}
	if wasWord, isWord := before == afterWord, wordBytes[next]; isWord && !wasWord {
		holding |= atWordStart
	} else if wasWord && !isWord {
		holding |= atWordEnd
	}
	if holding == 0 {
		return syntax.EmptyNoWordBoundary
	}
	return holding | syntax.EmptyWordBoundary
}

// rowOf returns the state in which the waiting instructions follow a byte.
func (r *Regex) rowOf(c byte) (row int32, err error) {
	r.name = append(r.name[:0], afterOther)
	if wordBytes[c] {
		r.name[0] = afterWord
	}
	slices.Sort(r.waiting)
	for _, pc := range slices.Compact(r.waiting) {
		r.name = binary.LittleEndian.AppendUint32(r.name, pc)
	}
	if row, known := r.rows[string(r.name)]; known {
		return row, nil
	}
	b, bytes := r.budget, len(r.name)+4*r.rowLen()+stateOverheadBytes
	b.stateBytes += bytes
	b.debt += bytes / 4
	if b.stateBytes > b.reserved {
		if err := b.Reserve(2 * bytes); err != nil { // Slices grow by doubling.
			return failed, err
		}
		b.reserved += bytes
	}
	row, state := int32(len(r.table)), string(r.name)
	r.states, r.rows[state] = append(r.states, state), row
	r.table = append(r.table, make([]int32, r.rowLen())...)
	return row, nil
}
