package vm

import (
	"hash/maphash"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// MaxString is the length of the longest string that a script can build.
const MaxString = 1 << 30

// A str is followed by its bytes. Strings are not interned: most only pass
// through a script, so they are hashed only if they come to be a table's key.
type str struct {
	header
	length uint32
	hash   uint32 // zero until needed; shared strings have it from the start
}

const strBytes = 16

var hashSeed = maphash.MakeSeed()

func (v Value) text() string {
	return mem.StringAt(mem.Ptr[byte](v&addressMask+strBytes), v.str().length)
}

// Text views the bytes of a string. It is empty for other values.
func (v Value) Text() string {
	if v.IsString() {
		return v.text()
	}
	return ""
}

// Hash requires a string. It is worked out only once.
func (v Value) Hash() uint32 {
	if hash := v.str().hash; hash != 0 {
		return hash
	}
	return v.computeHash()
}

func (v Value) computeHash() uint32 {
	hash := uint32(maphash.String(hashSeed, v.text())) | 1<<31
	v.str().hash = hash
	return hash
}

// MakeString returns a new string and its bytes, which the caller must fill.
func (L *State) MakeString(length int) (Value, []byte) {
	if uint(length) > MaxString {
		L.Failf("not enough memory")
	}
	p := L.allocate(kindString, uintptr(strBytes+length+7)&^7)
	s := mem.Ptr[str](p).Get()
	s.length, s.hash = uint32(length), 0
	return tagged(tagString, p), mem.Ptr[byte](p + strBytes).Slice(length)
}

// String makes a Value of a copy of text.
func (L *State) String(text string) Value {
	if len(text) == 1 {
		return letters[text[0]]
	}
	v, room := L.MakeString(len(text))
	copy(room, text)
	return v
}

// Bytes is String for bytes.
func (L *State) Bytes(text []byte) Value { return L.String(mem.String(text)) }

// sharedString makes a string outside any heap, which lasts as long as the returned memory.
func sharedString(text string) (Value, []uint64) {
	memory := make([]uint64, (strBytes+len(text))/8+1)
	p := uintptr(mem.PtrTo(&memory[0]))
	*mem.Ptr[str](p).Get() = str{header: header{kind: kindString, mark: frozen}, length: uint32(len(text))}
	copy(mem.Ptr[byte](p+strBytes).Slice(len(text)), text)
	v := tagged(tagString, p)
	v.computeHash()
	return v, memory
}

var names struct {
	sync.Mutex
	values map[string]Value
	memory [][]uint64
}

// Name returns a string that lasts for ever, for the fixed words of libraries. Compiled
// code uses the same Value for the same text, so that it finds such keys by their address.
func Name(text string) Value {
	names.Lock()
	defer names.Unlock()
	v, known := names.values[text]
	if !known {
		if names.values == nil {
			names.values = map[string]Value{}
		}
		var memory []uint64
		v, memory = sharedString(text)
		names.values[text], names.memory = v, append(names.memory, memory)
	}
	return v
}

func knownName(text string) (Value, bool) {
	names.Lock()
	defer names.Unlock()
	v, known := names.values[text]
	return v, known
}

var letters = func() (all [256]Value) {
	for c := range all {
		all[c] = Name(string([]byte{byte(c)}))
	}
	return all
}()

const (
	minBuffer     = 512
	maxIdleBuffer = 64 << 10
)

// Buffer lends an empty buffer, to be grown by Reserve or Append and returned through Finish.
func (L *State) Buffer() []byte {
	buffer := L.buffer
	if buffer == nil {
		return make([]byte, 0, minBuffer)
	}
	L.buffer = nil
	return buffer
}

// Reserve makes room for n more bytes in a buffer, and counts the memory.
func (L *State) Reserve(buffer []byte, n int) []byte {
	if n > cap(buffer)-len(buffer) {
		return L.growBuffer(buffer, n)
	}
	return buffer
}

func (L *State) growBuffer(buffer []byte, n int) []byte {
	if n > MaxString-len(buffer) {
		L.Failf("not enough memory")
	}
	size := max(len(buffer)+n, 2*cap(buffer))
	L.Charge(size)
	return append(make([]byte, 0, size), buffer...)
}

// Append adds text to a buffer.
func (L *State) Append(buffer []byte, text string) []byte {
	return append(L.Reserve(buffer, len(text)), text...)
}

// Finish makes a string of a buffer's contents, and takes the buffer back.
func (L *State) Finish(buffer []byte) Value {
	if cap(buffer) <= maxIdleBuffer {
		L.buffer = buffer[:0]
	}
	return L.Bytes(buffer)
}
