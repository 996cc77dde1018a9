package lualib

import (
	"strings"

	"github.com/redstartdb/redstart/internal/lua/vm"
)

const (
	// maxChoices bounds the repetitions that one match can go back on, and so the Go stack.
	maxChoices = 5000
	noMatch    = -1
	// positionOnly is the end of a capture that has none.
	positionOnly = -1
)

// A matcher finds a pattern in a string, by backtracking.
type matcher struct {
	L          *vm.State
	pattern    *pattern
	subject    string
	start, end int // of the last match
	captures   [maxCaptures]struct{ start, end int32 }
}

// search finds the first match that starts at or after an offset.
func (m *matcher) search(from int) bool {
	p, subject := m.pattern, m.subject
	for at := from; at <= len(subject); at++ {
		if first := p.first; first != nil && !p.anchored {
			for at < len(subject) && !first.has(subject[at]) {
				at++
			}
		}
		m.start, m.end = at, m.match(at, p.elements, 0)
		if m.end != noMatch || p.anchored {
			return m.end != noMatch
		}
	}
	return false
}

// capture returns a capture of the last match; in a pattern without any, the whole match stands for the first.
func (m *matcher) capture(i int) vm.Value {
	switch {
	case i == 0 && m.pattern.captures == 0:
		return m.L.String(m.subject[m.start:m.end])
	case i >= m.pattern.captures:
		m.L.Errorf("invalid capture index")
	case m.pattern.unfinished>>i&1 != 0:
		m.L.Errorf("unfinished capture")
	}
	c := m.captures[i]
	if c.end == positionOnly {
		return vm.Int(int(c.start) + 1)
	}
	return m.L.String(m.subject[c.start:c.end])
}

func (m *matcher) pushCaptures(n int) int {
	for i := range n {
		m.L.Push(m.capture(i))
	}
	return n
}

// has reports whether the subject has a member of a set at an offset.
func (m *matcher) has(at int, set *byteSet) bool {
	return uint(at) < uint(len(m.subject)) && set.has(m.subject[at])
}

// match returns where the elements end if they start at an offset.
func (m *matcher) match(at int, elements []element, choices int) int {
	m.L.Poll()
	if choices > maxChoices {
		m.L.Errorf("pattern too complex")
	}
	for i := 0; i < len(elements) && at != noMatch; i++ {
		switch e := &elements[i]; e.kind {
		case one:
			at = onlyIf(m.has(at, &e.set), at+1)
		case optional, greedy, atLeastOne:
			shortest, longest := m.extent(at, e)
			if longest < shortest {
				return noMatch
			}
			// The last choice needs no call, nor does any that the next character rules out.
			for at = longest; at > shortest && i+1 < len(elements); at-- {
				if e.next == nil || m.has(at, e.next) {
					if end := m.match(at, elements[i+1:], choices+1); end != noMatch {
						return end
					}
				}
			}
		case lazy:
			for ; m.has(at, &e.set); at++ {
				if e.next == nil || m.has(at, e.next) {
					if end := m.match(at, elements[i+1:], choices+1); end != noMatch {
						return end
					}
				}
			}
		case opening:
			m.captures[e.capture].start = int32(at)
		case closing:
			m.captures[e.capture].end = int32(at)
		case position:
			m.captures[e.capture].start, m.captures[e.capture].end = int32(at), positionOnly
		case atEnd:
			at = onlyIf(at == len(m.subject), at)
		case balanced:
			at = m.balanced(at, e.left, e.right)
		case frontier:
			at = onlyIf(!e.set.has(m.byteAt(at-1)) && e.set.has(m.byteAt(at)), at)
		case backReference:
			c := m.captures[e.capture]
			at = onlyIf(c.end != positionOnly && strings.HasPrefix(m.subject[at:], m.subject[c.start:c.end]), at+int(c.end-c.start))
		case mistaken:
			m.L.Errorf("%s", m.pattern.mistake)
		}
	}
	return at
}

func onlyIf(condition bool, at int) int {
	if condition {
		return at
	}
	return noMatch
}

// extent returns the offsets at which a repetition may end.
func (m *matcher) extent(at int, e *element) (shortest, longest int) {
	subject := m.subject
	if e.kind == optional {
		subject = subject[:min(at+1, len(subject))]
	}
	for longest = at; uint(longest) < uint(len(subject)) && e.set.has(subject[longest]); {
		longest++
	}
	if e.kind == atLeastOne {
		at++
	}
	return at, longest
}

// byteAt is zero outside the subject.
func (m *matcher) byteAt(at int) byte {
	if uint(at) < uint(len(m.subject)) {
		return m.subject[at]
	}
	return 0
}

func (m *matcher) balanced(at int, left, right byte) int {
	if at == len(m.subject) || m.subject[at] != left {
		return noMatch
	}
	for i, open := at+1, 1; i < len(m.subject); i++ {
		switch m.subject[i] {
		case right:
			open--
			if open == 0 {
				return i + 1
			}
		case left:
			open++
		}
	}
	return noMatch
}
