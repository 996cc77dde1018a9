package rdb

import (
	"encoding/binary"
	"strings"
)

// EncModule is the encoding of every type that a module adds to Redis. Its value opens with a 64-bit length: a name of
// nine 6-bit letters, then a 10-bit version. Tagged operands follow, so that it can be passed over without the module.
const EncModule Encoding = 7

// encModuleOld has no tags, and was written only by release candidates of Redis 4.
const encModuleOld Encoding = 6

// The tags of operands.
const (
	moduleEnd = iota
	moduleSigned
	moduleUnsigned
	moduleFloat
	moduleDouble
	moduleString
)

const (
	moduleLetters     = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	moduleNameLen     = 9
	moduleVersionBits = 10
)

func moduleName(id uint64) (name [moduleNameLen]byte) {
	for i := range name {
		name[i] = moduleLetters[id>>(58-6*i)&63]
	}
	return name
}

// MayHaveLinks tells from the first bytes of a DUMP payload whether its type is value.Linked.
func MayHaveLinks(payload []byte) bool {
	const idAt = 2 // after the encoding, and the mark of a long length
	if len(payload) < idAt+8 || Encoding(payload[0]) != EncModule {
		return false
	}
	name := moduleName(binary.BigEndian.Uint64(payload[idAt:]))
	form := moduleForms[string(name[:])]
	return form != nil && codecs[form.typ].AppendUnlinked != nil
}

// moduleForm looks for the form of a value whose encoding alone does not tell its type. If there is none, it ends reading.
func (v *Value) moduleForm() *knownForm {
	if v.Encoding != EncModule && v.Encoding != encModuleOld {
		v.Unsupported(describeUnknown(v.Encoding, v.Version))
		return new(knownForm)
	}
	id := v.Length()
	name := moduleName(id)
	form := moduleForms[string(name[:])]
	if form == nil || v.Encoding == encModuleOld {
		v.Unsupported("module type " + string(name[:]))
		return new(knownForm)
	}
	v.ModuleVersion = int(id % (1 << moduleVersionBits))
	return form
}

func skipModuleValue(v *Value) {
	var passed [64]uint64
	for v.More() {
		if v.src.smallOperands(passed[:]) == len(passed) {
			continue
		}
		switch v.Length() {
		case moduleEnd:
			return
		case moduleSigned, moduleUnsigned:
			v.Length()
		case moduleFloat:
			v.Bytes(4)
		case moduleDouble:
			v.Bytes(8)
		case moduleString:
			v.SkipText()
		default:
			v.Corrupt("unknown operand in module data")
		}
	}
}

// smallOperands reads on into dst while the window holds unsigned operands of up to 32 bits, and counts those.
func (s *source) smallOperands(dst []uint64) (n int) {
	const longest = 2 + 4
	buf, pos := s.buf, s.pos
	for ; n < len(dst) && pos+longest <= len(buf); n++ {
		b := buf[pos : pos+longest]
		if b[0] != moduleUnsigned || b[1] > len32 {
			break
		}
		switch {
		case b[1] < len14:
			dst[n], pos = uint64(b[1]), pos+2
		case b[1] < len32:
			dst[n], pos = uint64(b[1]-len14)<<8|uint64(b[2]), pos+3
		default:
			dst[n], pos = uint64(binary.BigEndian.Uint32(b[2:])), pos+longest
		}
	}
	s.pos = pos
	return n
}

// A ModuleReader reads the operands of a value of EncModule, on the terms of Value. The last call must be End.
type ModuleReader struct{ v *Value }

// Module returns the reader of v's operands.
func (v *Value) Module() ModuleReader { return ModuleReader{v} }

func (r ModuleReader) after(tag uint64) *Value {
	if r.v.Length() != tag {
		r.v.Corrupt("unexpected operand in module data")
	}
	return r.v
}

// Unsigned reads an integer. Redis gives signed ones either tag, and the same bits.
func (r ModuleReader) Unsigned() uint64 {
	if n := [1]uint64{}; r.v.src.smallOperands(n[:]) == 1 {
		return n[0]
	}
	if tag := r.v.Length(); tag != moduleUnsigned && tag != moduleSigned {
		r.v.Corrupt("unexpected operand in module data")
	}
	return r.v.Length()
}

// FillUnsigned reads an integer for each element of dst.
func (r ModuleReader) FillUnsigned(dst []uint64) {
	for dst = dst[r.v.src.smallOperands(dst):]; len(dst) > 0; dst = dst[1+r.v.src.smallOperands(dst[1:]):] {
		dst[0] = r.Unsigned()
	}
}

// Double reads a number of 8 bytes.
func (r ModuleReader) Double() float64 { return r.after(moduleDouble).Float64() }

// Text reads a string.
func (r ModuleReader) Text() []byte { return r.after(moduleString).Text() }

// End reads the mark that follows the last operand.
func (r ModuleReader) End() { r.after(moduleEnd) }

// A ModuleWriter is a buffer to which the operands of a value of EncModule are appended.
type ModuleWriter []byte

// BeginModule appends the name of a module type and the version of its layout.
func BeginModule(dst []byte, name string, version int) ModuleWriter {
	id := uint64(0)
	for i := range moduleNameLen {
		id = id<<6 | uint64(strings.IndexByte(moduleLetters, name[i]))
	}
	return AppendNumber(dst, id<<moduleVersionBits|uint64(version))
}

// Unsigned appends an integer.
func (w ModuleWriter) Unsigned(n uint64) ModuleWriter {
	return AppendNumber(append(w, moduleUnsigned), n)
}

// Double appends a number of 8 bytes.
func (w ModuleWriter) Double(f float64) ModuleWriter {
	return AppendFloat64(append(w, moduleDouble), f)
}

// Text appends a string.
func (w ModuleWriter) Text(text []byte) ModuleWriter {
	return AppendString(append(w, moduleString), text)
}

// BeginText starts a string, whose n bytes the caller appends.
func (w ModuleWriter) BeginText(n int) ModuleWriter { return AppendLength(append(w, moduleString), n) }

// End closes the value.
func (w ModuleWriter) End() []byte { return append(w, moduleEnd) }

// When a module's data outside the keyspace is written.
const (
	BeforeKeys = 1
	AfterKeys  = 2
)

// hiddenModulePrefix begins the name of an auxiliary field that holds a module's data outside the keyspace.
const hiddenModulePrefix = "redstart-module:"

// BeginModuleAux is BeginModule for data outside the keyspace. Redis takes it from anywhere in a file, whatever when says.
func BeginModuleAux(name string, version, when int) ModuleWriter {
	return BeginModule(nil, name, version).Unsigned(uint64(when))
}

// AppendModuleAux appends what began with BeginModuleAux. A server without the module
// refuses the file, unless the data is hidden. Then only Redstart finds it.
func AppendModuleAux(dst []byte, name string, data []byte, hidden bool) []byte {
	if hidden {
		return AppendAux(dst, hiddenModulePrefix+name, string(data))
	}
	return append(append(dst, opModuleAux), data...)
}

// OpenModuleAux returns the operands that follow BeginModuleAux, which it borrows. Check Err after reading them.
func OpenModuleAux(data []byte) *Value {
	v := &Value{src: &source{buf: data}, Encoding: EncModule}
	v.ModuleVersion = int(v.Length() % (1 << moduleVersionBits))
	v.Module().Unsigned()
	return v
}
