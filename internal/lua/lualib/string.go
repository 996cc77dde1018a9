package lualib

import (
	"github.com/redstartdb/redstart/internal/lua/vm"
)

func stringFunctions(L *vm.State) vm.Functions {
	gmatch := gmatcher(L.NewNative(nextMatch))
	return vm.Functions{
		"len":  func(L *vm.State) int { return returnNumber(L, len(L.StringArg(1))) },
		"sub":  substring,
		"byte": codes, "char": char, "rep": repeat, "reverse": reverse,
		"lower": changeCase('A'), "upper": changeCase('a'),
		"format": format,
		"find":   find, "match": match, "gmatch": gmatch, "gfind": gmatch, "gsub": gsub,
		"dump": dump,
	}
}

// dump gives only the signature that starts Lua's bytecode, which Redis refuses to load too.
func dump(L *vm.State) int {
	if L.FunctionArg(1).IsNative() {
		L.Errorf("unable to dump given function")
	}
	return returnString(L, "\x1bLuaQ")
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

func substring(L *vm.State) int {
	return returnString(L, slice(L.StringArg(1), L.IntArg(2), L.OptionalInt(3, -1)))
}

func codes(L *vm.State) int {
	s, first := L.StringArg(1), L.OptionalInt(2, 1)
	s = slice(s, first, L.OptionalInt(3, first))
	checkRoom(L, len(s), "string slice too long")
	for i := range len(s) {
		L.Push(vm.Int(int(s[i])))
	}
	return len(s)
}

func char(L *vm.State) int {
	buffer := L.Reserve(L.Buffer(), L.Top())
	for i := 1; i <= L.Top(); i++ {
		code := int32(L.IntArg(i))
		if code < 0 || code > 0xff {
			L.ArgError(i, "invalid value")
		}
		buffer = append(buffer, byte(code))
	}
	return L.Return(L.Finish(buffer))
}

func repeat(L *vm.State) int {
	s, count := L.StringArg(1), max(int(int32(L.IntArg(2))), 0)
	v, text := L.MakeString(len(s) * count)
	for done := copy(text, s); done < len(text); {
		done += copy(text[done:], text[:done])
	}
	return L.Return(v)
}

func reverse(L *vm.State) int {
	s := L.StringArg(1)
	v, text := L.MakeString(len(s))
	for i := range text {
		text[i] = s[len(s)-1-i]
	}
	return L.Return(v)
}

// changeCase flips the case of the 26 letters that start at a.
func changeCase(a byte) vm.Native {
	return func(L *vm.State) int {
		s := L.StringArg(1)
		v, text := L.MakeString(len(s))
		for i, c := range []byte(s) {
			if c-a < 26 {
				c ^= 0x20
			}
			text[i] = c
		}
		return L.Return(v)
	}
}
