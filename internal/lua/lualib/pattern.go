package lualib

import (
	"strings"

	"github.com/redstartdb/redstart/internal/lua/vm"
)

const (
	maxCaptures = 32
	// maxChoices bounds the captures and repetitions that one match can go back on, and so the Go stack.
	maxChoices = 5000
	noMatch    = -1
)

// The end of a capture that has none.
const (
	unfinished   = -1
	positionOnly = -2
)

// A matcher finds a Lua pattern in a string, by backtracking. Like
// Lua's, it notices a mistake in the pattern only on getting there.
type matcher struct {
	L                *vm.State
	subject, pattern string
	anchored         bool
	start, end       int // of the last match
	count            int
	captures         [maxCaptures]struct{ start, end int32 }
}

func (m *matcher) cutAnchor() { m.pattern, m.anchored = strings.CutPrefix(m.pattern, "^") }

// search finds the first match that starts at or after an offset.
func (m *matcher) search(from int) bool {
	first := ""
	if !m.anchored && from <= len(m.subject) {
		first = m.firstClass()
	}
	for m.start = from; m.start <= len(m.subject); m.start++ {
		if first != "" {
			m.start = m.skip(m.start, first, false)
		}
		m.count = 0
		if m.end = m.match(m.start, m.pattern, 0); m.end != noMatch || m.anchored {
			return m.end != noMatch
		}
	}
	return false
}

// firstClass returns the class that a match must start with, if that is plain to see.
func (m *matcher) firstClass() string {
	rest := strings.TrimPrefix(m.pattern, "(")
	if rest == "" || rest[0] == '(' || rest[0] == ')' || rest[0] == '$' ||
		rest[0] == '%' && len(rest) > 1 && (rest[1] == 'b' || rest[1] == 'f' || isDigit(rest[1])) {
		return ""
	}
	class, rest := m.cutClass(rest)
	if rest != "" && isQuantifier(rest[0]) && rest[0] != '+' {
		return ""
	}
	return class
}

func isQuantifier(c byte) bool { return c == '+' || c == '*' || c == '-' || c == '?' }

// skip passes the characters that are in a class, or those that are not.
func (m *matcher) skip(at int, class string, in bool) int {
	subject := m.subject
	if members := classes[class[len(class)-1]]; class[0] == '%' && members != nil {
		for at < len(subject) && members[subject[at]] == in {
			at++
		}
		return at
	}
	switch {
	case class[0] == '.' && in:
		return len(subject)
	case len(class) == 4 && class[1] == '^' && class[2] != '%' && in, len(class) == 1 && class[0] != '.' && !in:
		stop := class[len(class)/2]
		for at < len(subject) && subject[at] != stop {
			at++
		}
		return at
	}
	for at < len(subject) && m.has(at, class) == in {
		at++
	}
	return at
}

// capture returns a capture of the last match; in a pattern without any, the whole match stands for the first.
func (m *matcher) capture(i int) vm.Value {
	if i >= max(m.count, 1) {
		m.L.Errorf("invalid capture index")
	}
	c := m.captures[i]
	switch {
	case m.count == 0:
		c.start, c.end = int32(m.start), int32(m.end)
	case c.end == unfinished:
		m.L.Errorf("unfinished capture")
	case c.end == positionOnly:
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

// match returns where the rest of the pattern ends if it starts at an offset.
func (m *matcher) match(at int, rest string, choices int) int {
	m.L.Poll()
	if choices > maxChoices {
		m.L.Errorf("pattern too complex")
	}
	for rest != "" && at != noMatch {
		switch {
		case rest[0] == '(':
			return m.openCapture(at, rest[1:], choices+1)
		case rest[0] == ')':
			return m.closeCapture(at, rest[1:], choices+1)
		case rest == "$":
			at, rest = onlyIf(at == len(m.subject), at), ""
		case strings.HasPrefix(rest, "%b"):
			at, rest = m.balanced(at, rest[2:])
		case strings.HasPrefix(rest, "%f"):
			at, rest = m.frontier(at, rest[2:])
		case len(rest) > 1 && rest[0] == '%' && isDigit(rest[1]):
			at, rest = m.backReference(at, int(rest[1])-'1'), rest[2:]
		default:
			var class string
			class, rest = m.cutClass(rest)
			if rest != "" && isQuantifier(rest[0]) {
				return m.repetition(at, class, rest[0], rest[1:], choices+1)
			}
			at = onlyIf(m.has(at, class), at+1)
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

func (m *matcher) repetition(at int, class string, kind byte, rest string, choices int) int {
	if kind == '-' {
		for ; ; at++ {
			if end := m.match(at, rest, choices); end != noMatch || !m.has(at, class) {
				return end
			}
		}
	}
	longest := at
	if kind != '?' {
		longest = m.skip(at, class, true)
	} else if m.has(at, class) {
		longest++
	}
	if kind == '+' {
		at++
	}
	if rest == "" {
		return onlyIf(longest >= at, longest)
	}
	for ; longest >= at; longest-- {
		if end := m.match(longest, rest, choices); end != noMatch {
			return end
		}
	}
	return noMatch
}

func (m *matcher) openCapture(at int, rest string, choices int) int {
	if m.count == maxCaptures {
		m.L.Errorf("too many captures")
	}
	c := &m.captures[m.count]
	c.start, c.end = int32(at), unfinished
	if strings.HasPrefix(rest, ")") {
		c.end, rest = positionOnly, rest[1:]
	}
	m.count++
	end := m.match(at, rest, choices)
	if end == noMatch {
		m.count--
	}
	return end
}

func (m *matcher) closeCapture(at int, rest string, choices int) int {
	for i := m.count - 1; i >= 0; i-- {
		if c := &m.captures[i]; c.end == unfinished {
			c.end = int32(at)
			end := m.match(at, rest, choices)
			if end == noMatch {
				c.end = unfinished
			}
			return end
		}
	}
	m.L.Errorf("invalid pattern capture")
	return noMatch
}

func (m *matcher) backReference(at, i int) int {
	if i < 0 || i >= m.count || m.captures[i].end == unfinished {
		m.L.Errorf("invalid capture index")
	}
	c := m.captures[i]
	return onlyIf(c.end != positionOnly && strings.HasPrefix(m.subject[at:], m.subject[c.start:c.end]), at+int(c.end-c.start))
}

func (m *matcher) balanced(at int, rest string) (int, string) {
	if len(rest) < 2 {
		m.L.Errorf("unbalanced pattern")
	}
	if !strings.HasPrefix(m.subject[at:], rest[:1]) {
		return noMatch, ""
	}
	for i, open := at+1, 1; i < len(m.subject); i++ {
		switch m.subject[i] {
		case rest[1]:
			if open--; open == 0 {
				return i + 1, rest[2:]
			}
		case rest[0]:
			open++
		}
	}
	return noMatch, ""
}

func (m *matcher) frontier(at int, rest string) (int, string) {
	if !strings.HasPrefix(rest, "[") {
		m.L.Errorf("missing '[' after '%%f' in pattern")
	}
	set, rest := m.cutClass(rest)
	var before, after byte
	if at > 0 {
		before = m.subject[at-1]
	}
	if at < len(m.subject) {
		after = m.subject[at]
	}
	return onlyIf(!inSet(before, set) && inSet(after, set), at), rest
}

// cutClass splits off the item that stands for one character.
func (m *matcher) cutClass(pattern string) (class, rest string) {
	end := 1
	switch pattern[0] {
	case '%':
		if end = 2; len(pattern) < end {
			m.L.Errorf("malformed pattern (ends with '%%')")
		}
	case '[':
		if strings.HasPrefix(pattern, "[^") {
			end++
		}
		for first := end; end < len(pattern) && (end == first || pattern[end] != ']'); end++ {
			if pattern[end] == '%' {
				end++
			}
		}
		if end++; end > len(pattern) {
			m.L.Errorf("malformed pattern (missing ']')")
		}
	}
	return pattern[:end], pattern[end:]
}

// has reports whether the subject has a character of a class at an offset.
func (m *matcher) has(at int, class string) bool {
	if at >= len(m.subject) {
		return false
	}
	switch c := m.subject[at]; class[0] {
	case '.':
		return true
	case '%':
		return inClass(c, class[1])
	case '[':
		return inSet(c, class)
	default:
		return c == class[0]
	}
}

func inSet(c byte, set string) bool {
	members, negated := strings.CutPrefix(set[1:len(set)-1], "^")
	for members != "" {
		found, size := c == members[0], 1
		if members[0] == '%' && len(members) > 1 {
			found, size = inClass(c, members[1]), 2
		} else if len(members) > 2 && members[1] == '-' {
			found, size = members[0] <= c && c <= members[2], 3
		}
		if found {
			return !negated
		}
		members = members[size:]
	}
	return negated
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

// classes has the members of %a, %D and the like, by that letter.
var classes = func() (all [256]*[256]bool) {
	for _, name := range []byte("acdlpsuwxz") {
		members, others := new([256]bool), new([256]bool)
		for c := range members {
			members[c] = belongs(byte(c), name)
			others[c] = !members[c]
		}
		all[name], all[name&^0x20] = members, others
	}
	return all
}()

// inClass reports whether c matches %name.
func inClass(c, name byte) bool {
	if members := classes[name]; members != nil {
		return members[c]
	}
	return c == name
}

func belongs(c, name byte) (found bool) {
	switch name {
	case 'a':
		found = isLetter(c)
	case 'c':
		found = c < ' ' || c == 0x7f
	case 'd':
		found = isDigit(c)
	case 'l':
		found = c-'a' < 26
	case 'p':
		found = ' ' < c && c < 0x7f && !isLetter(c) && !isDigit(c)
	case 's':
		found = c == ' ' || '\t' <= c && c <= '\r'
	case 'u':
		found = c-'A' < 26
	case 'w':
		found = isLetter(c) || isDigit(c)
	case 'x':
		found = isDigit(c) || c|0x20-'a' < 6
	case 'z':
		found = c == 0
	}
	return found
}
