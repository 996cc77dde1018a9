package jsonpath

import (
	"errors"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/types/json"
)

// A few unions or descents in a row make work that grows exponentially. So a path may visit
// only freeWork values, and workPerByte more for each byte that the document takes.
const (
	freeWork    = 50_000_000
	workPerByte = 32
)

// ErrTooMuchWork ends a search that passes the limit.
var ErrTooMuchWork = errors.New("the path visits too many values")

// A Matcher evaluates paths, and reuses its memory. What it returns lasts until its next search. The zero Matcher is ready.
type Matcher struct {
	// Allowance is asked before the Matcher grows large. A search that it refuses fails with json.ErrNoMemory.
	Allowance *sysmem.Allowance
	// Unlimited lifts the limit on work, for a path that has passed it before.
	Unlimited bool

	root   json.Value
	values []json.Value // the matches so far, and above them the operands of filters
	limit  int          // of values, at which a walk stops
	work   int          // that is left
	graced bool         // The document's share has been added.
	err    error

	tracks  bool
	trail   json.Trail
	trails  []int32 // of all matches, end to end
	ends    []int
	numbers json.Numbers
	// fixed has the numbers that calls have given which are the same for every item, such as an average.
	fixed map[*expression]json.Value

	lastPattern     *pattern
	lastPatternText string
	lastIsWhole     bool
}

// Size is the memory that the Matcher holds.
func (m *Matcher) Size() int {
	return cap(m.values)*mem.SizeOf[json.Value]() + 4*cap(m.trails) + 8*cap(m.ends) + cap(m.numbers)
}

// Reset lets go of the last document.
func (m *Matcher) Reset() { m.root, m.Allowance = json.Value{}, nil }

const noLimit = int(^uint(0) >> 1)

// Find returns the matches of a path, or the values that a projection computes.
func (m *Matcher) Find(p *Path, root json.Value) ([]json.Value, error) {
	m.start(root, noLimit, false)
	if p.projection != nil {
		return m.finish(m.project(p.projection))
	}
	m.walk(p.steps, root)
	return m.finish(m.values)
}

// First is Find, but stops at the first match of a path that is no projection.
func (m *Matcher) First(p *Path, root json.Value) ([]json.Value, error) {
	m.start(root, 1, false)
	m.walk(p.steps, root)
	return m.finish(m.values)
}

// Locate is Find for a path that is no projection, and keeps the Trail of each match.
func (m *Matcher) Locate(p *Path, root json.Value) ([]json.Value, error) {
	m.start(root, noLimit, true)
	m.walk(p.steps, root)
	return m.finish(m.values)
}

// LocateParent is Locate for a definite path without its last step.
func (m *Matcher) LocateParent(p *Path, root json.Value) ([]json.Value, error) {
	return m.Locate(&Path{steps: p.steps[:len(p.steps)-1]}, root)
}

// Weigh is for a caller that will go through all that the matches hold. A path may match one large value over
// and over, so that counts as its work too.
func (m *Matcher) Weigh(p *Path, matches []json.Value) error {
	const bytesPerWork = 2
	if len(matches) > workPerByte && (p.mayRepeat || p.projection != nil) {
		for i := 0; i < len(matches) && m.err == nil; i++ {
			m.spend(matches[i].Size() / bytesPerWork)
		}
	}
	return m.err
}

// Trail leads to the i-th match that was located.
func (m *Matcher) Trail(i int) json.Trail { return m.trails[m.ends[i]:m.ends[i+1]:m.ends[i+1]] }

func (m *Matcher) start(root json.Value, limit int, tracks bool) {
	m.root, m.limit, m.tracks, m.work, m.graced, m.err = root, limit, tracks, freeWork, false, nil
	if m.values, m.fixed = m.values[:0], nil; tracks {
		m.trail, m.trails, m.ends = m.trail[:0], m.trails[:0], append(m.ends[:0], 0)
	}
}

func (m *Matcher) finish(values []json.Value) ([]json.Value, error) {
	if m.Allowance.Refused() {
		m.err = json.ErrNoMemory
	}
	if m.err != nil {
		return nil, m.err
	}
	return values, nil
}

// spend counts work, and reports whether to go on.
func (m *Matcher) spend(work int) bool {
	m.work -= work
	return m.work >= 0 || m.extend()
}

func (m *Matcher) extend() bool {
	switch {
	case m.err != nil:
	case m.Unlimited:
		m.work = freeWork
	case !m.graced:
		m.work, m.graced = m.work+workPerByte*m.root.Size(), true
		return m.spend(0)
	default:
		m.err = ErrTooMuchWork
	}
	return m.err == nil
}

func (m *Matcher) refuse() { m.err, m.work = json.ErrNoMemory, -1 }

func (m *Matcher) push(v json.Value) {
	if !sysmem.Grow(m.Allowance, &m.values, 1) {
		m.refuse()
		return
	}
	m.values = append(m.values, v)
}

func (m *Matcher) found(v json.Value) {
	if m.push(v); !m.tracks {
		return
	}
	if !sysmem.Grow(m.Allowance, &m.trails, len(m.trail)) || !sysmem.Grow(m.Allowance, &m.ends, 1) {
		m.refuse()
		return
	}
	m.trails = append(m.trails, m.trail...)
	m.ends = append(m.ends, len(m.trails))
}

// clamp turns an index that may count from the end into a position from 0 to length.
func clamp(index, length int) int {
	if index < 0 {
		return max(index+length, 0)
	}
	return min(index, length)
}

// child takes a step to a name or an index. The position is negative if there is no such item.
func (s *step) child(v json.Value) (_ json.Value, position int) {
	if s.kind == stepName {
		return v.Member(s.name)
	}
	if v.Kind() == json.Array {
		if length := v.Len(); clamp(s.index, length) < length {
			position = clamp(s.index, length)
			return v.At(position), position
		}
	}
	return json.Value{}, -1
}

// scanWork is what a step to a position, or to none, costs beyond the visit. Up to so many items are searched one by one.
func scanWork(v json.Value, position int) int {
	const mostItems, itemsPerWork = 128, 8
	if position < 0 && v.Kind() == json.Object {
		position = v.Len()
	}
	return min(position, mostItems) / itemsPerWork
}

// follow takes definite steps, and adds them to a trail if it is given one.
func follow(steps []step, v json.Value, trail *json.Trail) (_ json.Value, work int) {
	for i := 0; i < len(steps) && v.Kind() != json.None; i++ {
		item, position := steps[i].child(v)
		if v, work = item, work+scanWork(v, position); trail != nil {
			*trail = append(*trail, int32(position))
		}
	}
	return v, work
}

// walk finds the matches of steps in v, and reports whether more are wanted.
func (m *Matcher) walk(steps []step, v json.Value) (more bool) {
	definite := 0
	for definite < len(steps) && steps[definite].kind <= stepIndex {
		definite++
	}
	var trail *json.Trail
	if m.tracks {
		trail = &m.trail
	}
	depth := len(m.trail)
	v, work := follow(steps[:definite], v, trail)
	switch steps = steps[definite:]; {
	case !m.spend(1 + definite + work):
	case len(steps) == 0 && v.Kind() != json.None:
		m.found(v)
		more = len(m.values) < m.limit
	case v.IsContainer():
		more = m.branch(steps, v)
	default:
		more = true
	}
	m.trail = m.trail[:depth]
	return more
}

// enter is walk for an item of the container that the trail has come to.
func (m *Matcher) enter(steps []step, item json.Value, position int) (more bool) {
	m.trail = append(m.trail, int32(position))
	more = m.walk(steps, item)
	m.trail = m.trail[:len(m.trail)-1]
	return more
}

// branch is walk for a container, and a first step that can lead to several items.
func (m *Matcher) branch(steps []step, v json.Value) (more bool) {
	s, rest := &steps[0], steps[1:]
	from, to := 0, v.Len()
	switch s.kind {
	case stepUnion:
		for i := range s.union {
			item, position := s.union[i].child(v)
			if !m.spend(scanWork(v, position)) || !m.enter(rest, item, position) {
				return false
			}
		}
		return true
	case stepDescend:
		if !m.walk(rest, v) {
			return false
		}
		rest = steps
	case stepSlice:
		if v.Kind() != json.Array {
			return true
		}
		from, to = clamp(s.index, to), clamp(s.end, to)
		for ; s.skip > 1 && from < to; from += min(s.skip, to) {
			if !m.enter(rest, v.At(from), from) {
				return false
			}
		}
	}
	if from >= to {
		return true
	}
	for it, position := v.Items(from), from; position < to && it.Next(); position++ {
		if s.kind == stepFilter && !m.passes(s.filter, it.Value) {
			if !m.spend(1) {
				return false
			}
		} else if !m.enter(rest, it.Value, position) {
			return false
		}
	}
	return true
}

// passes is test, and leaves no operands behind.
func (m *Matcher) passes(filter *expression, current json.Value) bool {
	values, numbers, limit, tracks := len(m.values), len(m.numbers), m.limit, m.tracks
	m.limit, m.tracks = noLimit, false
	passed := m.test(filter, current)
	m.values, m.numbers, m.limit, m.tracks = m.values[:values], m.numbers[:numbers], limit, tracks
	return passed
}
