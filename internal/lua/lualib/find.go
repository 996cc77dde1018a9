package lualib

import (
	"strings"

	"github.com/redstartdb/redstart/internal/lua/vm"
)

// prepare takes the subject and the pattern from the arguments.
func (m *matcher) prepare(L *vm.State) {
	m.L, m.subject = L, L.StringArg(1)
	L.StringArg(2)
	m.pattern = patternOf(L, L.Arg(2), true)
}

func startArg(L *vm.State, subject string) int {
	return min(max(fromStart(subject, L.OptionalInt(3, 1))-1, 0), len(subject))
}

func isPlain(pattern string) bool {
	for i := range len(pattern) {
		switch pattern[i] {
		case 0: // C stops looking here.
			return true
		case '^', '$', '*', '+', '?', '.', '(', '[', '%', '-':
			return false
		}
	}
	return true
}

func find(L *vm.State) int {
	subject, needle := L.StringArg(1), L.StringArg(2)
	from := startArg(L, subject)
	if L.Arg(4).Truthy() || isPlain(needle) {
		if i := strings.Index(subject[from:], needle); i >= 0 {
			return pushAll(L, vm.Int(from+i+1), vm.Int(from+i+len(needle)))
		}
		return L.Return(vm.Nil)
	}
	var m matcher
	m.prepare(L)
	if found := m.search(from); !found {
		return L.Return(vm.Nil)
	}
	return pushAll(L, vm.Int(m.start+1), vm.Int(m.end)) + m.pushCaptures(m.pattern.captures)
}

func match(L *vm.State) int {
	var m matcher
	m.prepare(L)
	if found := m.search(startArg(L, m.subject)); !found {
		return L.Return(vm.Nil)
	}
	return m.pushCaptures(max(m.pattern.captures, 1))
}

// gmatcher returns string.gmatch, given nextMatch as a Lua value.
func gmatcher(step vm.Value) vm.Native {
	return func(L *vm.State) int {
		L.StringArg(1)
		L.StringArg(2)
		return L.Return(L.Bind(step, L.Arg(1), L.Arg(2), vm.Int(0)))
	}
}

// nextMatch is bound to a subject, a pattern and an offset.
func nextMatch(L *vm.State) int {
	bound := L.Bound()
	var m matcher
	m.L, m.subject, m.pattern = L, bound[0].Text(), patternOf(L, bound[1], false)
	if found := m.search(int(bound[2].Float())); !found {
		return 0
	}
	bound[2] = vm.Int(max(m.end, m.start+1))
	return m.pushCaptures(max(m.pattern.captures, 1))
}

func gsub(L *vm.State) int {
	var m matcher
	m.prepare(L)
	limit := cInt(L, 4, len(m.subject)+1)
	if v := L.Arg(3); v.IsText() {
		L.StringArg(3)
	} else if !v.IsFunction() && !v.IsTable() {
		L.ArgError(3, "string/function/table expected")
	}
	if m.pattern.anchored {
		limit = min(limit, 1)
	}
	buffer, copied, count := L.Buffer(), 0, 0
	for from := 0; count < limit && m.search(from); from = max(m.end, m.start+1) {
		buffer = m.appendReplacement(L.Append(buffer, m.subject[copied:m.start]), L.Arg(3))
		copied = m.end
		count++
	}
	return pushAll(L, L.Finish(L.Append(buffer, m.subject[copied:])), vm.Int(count))
}

func (m *matcher) appendReplacement(dst []byte, replacement vm.Value) []byte {
	var value vm.Value
	switch {
	case replacement.IsString():
		return m.appendExpansion(dst, replacement.Text())
	case replacement.IsTable():
		value = m.L.Index(replacement, m.capture(0))
	default:
		m.L.Push(replacement)
		value = m.L.Call(m.pushCaptures(max(m.pattern.captures, 1)))
	}
	if !value.Truthy() {
		return m.L.Append(dst, m.subject[m.start:m.end])
	}
	if !value.IsText() {
		m.L.Errorf("invalid replacement value (a %s)", value.Type())
	}
	return m.L.AppendText(dst, value)
}

func (m *matcher) appendExpansion(dst []byte, template string) []byte {
	for {
		plain, rest, found := cutPercent(template)
		dst = append(m.L.Reserve(dst, len(plain)+1), plain...)
		switch {
		case !found:
			return dst
		case rest == "":
			return append(dst, 0) // C escapes its string's terminator.
		case rest[0] == '0':
			dst = m.L.Append(dst, m.subject[m.start:m.end])
		case isDigit(rest[0]):
			dst = m.L.AppendText(dst, m.capture(int(rest[0]-'1')))
		default:
			dst = append(dst, rest[0])
		}
		template = rest[1:]
	}
}
