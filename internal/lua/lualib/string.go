package lualib

import (
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/interp"
)

func (lib *library) stringFunctions() interp.Functions {
	return interp.Functions{
		"len":  func(L *lua.LState) int { return interp.PushNumber(L, len(interp.StringArg(L, 1))) },
		"sub":  substring,
		"byte": codes, "char": lib.char, "rep": repeat, "reverse": lib.reverse,
		"lower": lib.changeCase('A'), "upper": lib.changeCase('a'),
		"format": lib.format,
		"find":   lib.find, "match": lib.match, "gmatch": lib.gmatch, "gfind": lib.gmatch, "gsub": lib.gsub,
		"dump": dump,
	}
}

// dump gives only the signature that starts Lua's bytecode, which Redis refuses to load too.
func dump(L *lua.LState) int {
	if interp.FunctionArg(L, 1).IsG {
		interp.Errorf(L, "unable to dump given function")
	}
	return pushString(L, "\x1bLuaQ")
}

// fromStart turns a position that may count from the end of s into one that counts from 1.
func fromStart(s string, position int) int {
	if position < 0 {
		return max(position+len(s)+1, 0)
	}
	return position
}

// slice returns s from one position through another.
func slice(s string, first, last int) string {
	first, last = max(fromStart(s, first), 1), min(fromStart(s, last), len(s))
	if first > last {
		return ""
	}
	return s[first-1 : last]
}

func substring(L *lua.LState) int {
	return pushString(L, slice(interp.StringArg(L, 1), interp.IntArg(L, 2), interp.OptionalInt(L, 3, -1)))
}

func codes(L *lua.LState) int {
	s, first := interp.StringArg(L, 1), interp.OptionalInt(L, 2, 1)
	s = slice(s, first, interp.OptionalInt(L, 3, first))
	checkRoom(L, len(s), "string slice too long")
	for i := range len(s) {
		interp.PushNumber(L, int(s[i]))
	}
	return len(s)
}

func (lib *library) char(L *lua.LState) int {
	buffer := lib.vm.Scratch()
	for i := 1; i <= L.GetTop(); i++ {
		code := interp.IntArg(L, i)
		if code < 0 || code > 0xff {
			interp.ArgError(L, i, "invalid value")
		}
		buffer = append(buffer, byte(code))
	}
	return lib.vm.PushBytes(L, buffer)
}

func repeat(L *lua.LState) int {
	s, count := interp.StringArg(L, 1), max(int(int32(interp.IntArg(L, 2))), 0)
	interp.CheckSize(L, len(s)*count)
	return pushString(L, strings.Repeat(s, count))
}

func (lib *library) reverse(L *lua.LState) int {
	buffer := append(lib.vm.Scratch(), interp.StringArg(L, 1)...)
	slices.Reverse(buffer)
	return lib.vm.PushBytes(L, buffer)
}

// changeCase flips the case of the 26 letters that start at a.
func (lib *library) changeCase(a byte) lua.LGFunction {
	return func(L *lua.LState) int {
		buffer := append(lib.vm.Scratch(), interp.StringArg(L, 1)...)
		for i, c := range buffer {
			if c-a < 26 {
				buffer[i] ^= 0x20
			}
		}
		return lib.vm.PushBytes(L, buffer)
	}
}

func (lib *library) newMatcher(L *lua.LState) matcher {
	return matcher{L: L, vm: lib.vm, subject: interp.StringArg(L, 1), pattern: interp.BeforeNUL(interp.StringArg(L, 2))}
}

func startArg(L *lua.LState, subject string) int {
	return min(max(fromStart(subject, interp.OptionalInt(L, 3, 1))-1, 0), len(subject))
}

func (lib *library) find(L *lua.LState) int {
	m := lib.newMatcher(L)
	from := startArg(L, m.subject)
	if lua.LVAsBool(L.Get(4)) || !strings.ContainsAny(m.pattern, "^$*+?.([%-") {
		needle := interp.StringArg(L, 2)
		if i := strings.Index(m.subject[from:], needle); i >= 0 {
			return interp.PushNumber(L, from+i+1) + interp.PushNumber(L, from+i+len(needle))
		}
	} else if m.cutAnchor(); m.search(from) {
		return interp.PushNumber(L, m.start+1) + interp.PushNumber(L, m.end) + m.pushCaptures(m.count)
	}
	return interp.Return(L, lua.LNil)
}

func (lib *library) match(L *lua.LState) int {
	m := lib.newMatcher(L)
	if m.cutAnchor(); m.search(startArg(L, m.subject)) {
		return m.pushCaptures(max(m.count, 1))
	}
	return interp.Return(L, lua.LNil)
}

func (lib *library) gmatch(L *lua.LState) int {
	m, from := lib.newMatcher(L), 0
	return interp.Return(L, interp.Func(func(L *lua.LState) int {
		if m.L = L; !m.search(from) {
			return 0
		}
		from = max(m.end, m.start+1)
		return m.pushCaptures(max(m.count, 1))
	}))
}

func (lib *library) gsub(L *lua.LState) int {
	m, replacement := lib.newMatcher(L), L.Get(3)
	limit := cInt(L, 4, len(m.subject)+1)
	if kind := replacement.Type(); !lua.LVCanConvToString(replacement) && kind != lua.LTFunction && kind != lua.LTTable {
		interp.ArgError(L, 3, "string/function/table expected")
	}
	if m.cutAnchor(); m.anchored {
		limit = min(limit, 1)
	}
	buffer, copied, count := lib.vm.Scratch(), 0, 0
	for from := 0; count < limit && m.search(from); from = max(m.end, m.start+1) {
		buffer = m.appendReplacement(append(buffer, m.subject[copied:m.start]...), replacement)
		interp.CheckSize(L, len(buffer))
		copied = m.end
		count++
	}
	return lib.vm.PushBytes(L, append(buffer, m.subject[copied:]...)) + interp.PushNumber(L, count)
}

func (m *matcher) appendReplacement(dst []byte, replacement lua.LValue) []byte {
	var value lua.LValue
	switch replacement.Type() {
	case lua.LTFunction:
		args := make([]lua.LValue, max(m.count, 1))
		for i := range args {
			args[i] = m.capture(i)
		}
		value = m.vm.Call(m.L, replacement, args...)
	case lua.LTTable:
		value = m.L.GetTable(replacement, m.capture(0))
	default:
		template, _ := interp.ToString(replacement)
		return m.appendExpansion(dst, template)
	}
	if lua.LVIsFalse(value) {
		return append(dst, m.subject[m.start:m.end]...)
	}
	dst, ok := interp.AppendText(dst, value)
	if !ok {
		interp.Errorf(m.L, "invalid replacement value (a %s)", value.Type())
	}
	return dst
}

func (m *matcher) appendExpansion(dst []byte, template string) []byte {
	for {
		plain, rest, found := strings.Cut(template, "%")
		dst = append(dst, plain...)
		switch {
		case !found:
			return dst
		case rest == "":
			return append(dst, 0) // C escapes its string's terminator.
		case rest[0] == '0':
			dst = append(dst, m.subject[m.start:m.end]...)
		case isDigit(rest[0]):
			dst, _ = interp.AppendText(dst, m.capture(int(rest[0]-'1')))
		default:
			dst = append(dst, rest[0])
		}
		interp.CheckSize(m.L, len(dst))
		template = rest[1:]
	}
}
