package lualib

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/lua/vm"
)

const maxIntegerBytes = 32

func structFunctions() vm.Functions {
	return vm.Functions{"pack": structPack, "unpack": structUnpack, "size": structSize}
}

// A layout reads a struct format, one field at a time. Sizes and defaults are those of x86-64.
type layout struct {
	L         *vm.State
	rest      string
	bigEndian bool
	alignment int

	// The current field. Size is zero for s, and for c0, whose size is found elsewhere.
	code byte
	size int
}

func (l *layout) start(L *vm.State) {
	l.L, l.rest, l.alignment = L, L.StringArg(1), 1
}

func (l *layout) next() bool {
	for l.rest != "" {
		l.code, l.rest = l.rest[0], l.rest[1:]
		switch l.code {
		case ' ':
		case 0:
			return false
		case '<', '>':
			l.bigEndian = l.code == '>'
		case '!':
			if l.alignment = l.count(8); bits.OnesCount(uint(l.alignment)) != 1 {
				l.L.Errorf("alignment %d is not a power of 2", l.alignment)
			}
		default:
			l.size = l.fieldSize()
			return true
		}
	}
	return false
}

func (l *layout) fieldSize() int {
	switch l.code {
	case 's':
		return 0
	case 'b', 'B', 'x':
		return 1
	case 'h', 'H':
		return 2
	case 'f':
		return 4
	case 'l', 'L', 'T', 'd':
		return 8
	case 'c':
		return l.count(1)
	case 'i', 'I':
		size := l.count(4)
		if size > maxIntegerBytes {
			l.L.Errorf("integral size %d is larger than limit of %d", size, maxIntegerBytes)
		}
		return size
	}
	l.L.ArgError(1, "invalid format option '"+string([]byte{l.code})+"'")
	return 0
}

func (l *layout) count(fallback int) int {
	if l.rest == "" || !isDigit(l.rest[0]) {
		return fallback
	}
	n := 0
	for ; l.rest != "" && isDigit(l.rest[0]); l.rest = l.rest[1:] {
		if n = n*10 + int(l.rest[0]-'0'); n > math.MaxInt32 {
			l.L.Errorf("integral size overflow")
		}
	}
	return n
}

// padding returns how many bytes go before the current field, if it would otherwise start at an offset.
func (l *layout) padding(offset int) int {
	if l.size == 0 || l.code == 'c' {
		return 0
	}
	unit := min(l.size, l.alignment)
	return (unit - offset&(unit-1)) & (unit - 1)
}

func structPack(L *vm.State) int {
	buffer, arg := L.Buffer(), 2
	var l layout
	l.start(L)
	L.Push(vm.Nil) // Redis reports a missing argument as nil.
	for l.next() {
		buffer = appendRepeated(L.Reserve(buffer, 2*maxIntegerBytes), 0, l.padding(len(buffer)))
		switch l.code {
		case 'x':
			buffer = append(buffer, 0)
			continue
		case 's':
			buffer = L.Append(L.Append(buffer, L.StringArg(arg)), "\x00")
		case 'c':
			s := L.StringArg(arg)
			if len(s) < l.size {
				L.ArgError(arg+1, "string too short") // Redis's count is one too high here.
			} else if l.size > 0 {
				s = s[:l.size]
			}
			buffer = L.Append(buffer, s)
		default:
			buffer = l.appendNumber(buffer, L.NumberArg(arg))
		}
		arg++
	}
	return L.Return(L.Finish(buffer))
}

func (l *layout) appendNumber(dst []byte, n float64) []byte {
	word := unsigned(n)
	switch l.code {
	case 'f':
		word = uint64(math.Float32bits(float32(n)))
	case 'd':
		word = math.Float64bits(n)
	}
	dst = binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+min(l.size, 8)]
	dst = appendRepeated(dst, 0, l.size-8)
	if l.bigEndian {
		slices.Reverse(dst[len(dst)-l.size:])
	}
	return dst
}

func (l *layout) number(field string) float64 {
	var word uint64
	switch {
	case l.bigEndian:
		for i := range len(field) {
			word = word<<8 | uint64(field[i])
		}
	case len(field) >= 8:
		word = binary.LittleEndian.Uint64(mem.StringBytes(field))
	default:
		for i := range len(field) {
			word |= uint64(field[i]) << (8 * i & 63)
		}
	}
	switch l.code {
	case 'f':
		return float64(math.Float32frombits(uint32(word)))
	case 'd':
		return math.Float64frombits(word)
	case 'b', 'h', 'l', 'i':
		unused := max(64-8*len(field), 0)
		return float64(int64(word) << unused >> unused)
	}
	return float64(word)
}

func structUnpack(L *vm.State) int {
	var l layout
	l.start(L)
	data, offset := L.StringArg(2), L.OptionalInt(3, 1)-1
	if offset == -1 {
		L.ArgError(3, "offset must be 1 or greater")
	}
	take := func(size int) string {
		if size < 0 || offset < 0 || size > len(data) || offset > len(data)-size {
			L.ArgError(2, "data string too short")
		}
		offset += size
		return data[offset-size : offset]
	}
	args := L.Top()
	for l.next() {
		checkRoom(L, 2, "too many results")
		take(l.padding(offset))
		switch field := take(l.size); {
		case l.code == 'x':
		case l.code == 's':
			length := strings.IndexByte(data[offset:], 0)
			if length < 0 {
				L.Errorf("unfinished string in data")
			}
			L.Push(L.String(take(length + 1)[:length]))
		case l.code != 'c':
			L.Push(vm.Number(l.number(field)))
		case l.size > 0:
			L.Push(L.String(field))
		default:
			length, ok := vm.ToNumber(L.Arg(L.Top()))
			if !ok || L.Top() == args {
				L.Errorf("format 'c0' needs a previous size")
			}
			L.Values(L.Top())[0] = L.String(take(int(vm.Truncate(length))))
		}
	}
	L.Push(vm.Int(offset + 1))
	return L.Top() - args
}

func structSize(L *vm.State) int {
	var l layout
	l.start(L)
	total := 0
	for ; l.next(); total += l.padding(total) + l.size {
		if l.code == 's' {
			L.ArgError(1, "option 's' has no fixed size")
		} else if l.code == 'c' && l.size == 0 {
			L.ArgError(1, "option 'c0' has no fixed size")
		}
	}
	return returnNumber(L, total)
}
