package interp

import (
	"hash/maphash"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const (
	maxShortString = 64
	// shortBlockBytes is the size of the blocks that short strings share. One string keeps its block alive.
	shortBlockBytes = 512
	maxIdleScratch  = 1 << 16
)

var shortSeed = maphash.MakeSeed()

// shortStrings spares most of the two allocations that a string value takes. It
// remembers recent values, as scripts meet the same keys and field names again and again.
type shortStrings struct {
	block  strings.Builder
	recent [512]struct {
		hash  uint64
		value lua.LValue
	}
}

// String makes a Lua value of a copy of text.
func (vm *VM) String(text []byte) lua.LValue {
	if len(text) > maxShortString {
		return lua.LString(text)
	}
	s, hash := &vm.short, maphash.Bytes(shortSeed, text)
	slot := &s.recent[hash%uint64(len(s.recent))]
	if known, ok := slot.value.(lua.LString); slot.hash == hash && ok && string(known) == string(text) {
		return slot.value
	}
	if s.block.Cap()-s.block.Len() < len(text) {
		s.block.Reset()
		s.block.Grow(shortBlockBytes)
	}
	start := s.block.Len()
	s.block.Write(text)
	slot.hash, slot.value = hash, lua.LString(s.block.String()[start:])
	return slot.value
}

// Substring makes a Lua value of a part of another, which it shares unless the part is short.
func (vm *VM) Substring(text string) lua.LValue {
	if len(text) > maxShortString {
		return lua.LString(text)
	}
	return vm.String([]byte(text))
}

// Scratch lends an empty buffer, to be returned through PushBytes.
func (vm *VM) Scratch() []byte {
	buffer := vm.scratch[:0]
	vm.scratch = nil
	return buffer
}

// PushBytes pushes a buffer's contents as a string, keeps the buffer for Scratch, and returns 1.
func (vm *VM) PushBytes(L *lua.LState, buffer []byte) int {
	L.Push(vm.takeString(buffer))
	return 1
}

func (vm *VM) takeString(buffer []byte) lua.LValue {
	if cap(buffer) <= maxIdleScratch {
		vm.scratch = buffer
	}
	return vm.String(buffer)
}

// CheckSize raises an error if a string of that length would be too long.
func CheckSize(L *lua.LState, length int) {
	const large = 1 << 20
	if length > large && (length > MaxString || !vmOf(L).fits(length)) {
		Failf(L, "not enough memory")
	}
}

func (vm *VM) fits(bytes int) bool { return vm.Fits == nil || vm.Fits(bytes) }
