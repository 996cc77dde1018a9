// Package vm is a register machine for Lua 5.1, with a heap and a collector of its own.
//
// A Value is one word and holds no Go pointer, so the machine pays for no write barrier and Go's
// collector never scans a script's data. Objects are cut from blocks that a State reuses, and
// Reset frees them all at once. Compiled code and frozen objects never change, so any number of
// States may share them. A State runs on one goroutine at a time.
//
// Garbage is collected only between instructions. A native function may therefore hold Values,
// and the Go strings that view them, until it calls back into Lua; whatever it needs after
// that must be on the stack. Text that is to outlive a run must be copied.
package vm

import (
	"hash/maphash"
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Value is a float64, or a NaN whose top 16 bits are a tag and whose others are an address.
// Arithmetic on anything but numbers thus gives NaN, and one test of the result checks both operands.
type Value uint64

const (
	tagString = 0xfff9 + iota
	tagTable
	tagClosure
	tagNative
	tagThread
	tagHidden // boxes and handles, which scripts never see
	tagSimple

	tagShift    = 48
	addressMask = 1<<tagShift - 1
)

// The values that have no address.
const (
	Nil Value = math.MaxUint64 - iota
	False
	True
	// Null is the only userdata, cjson.null.
	Null
	deadKey     // replaces the key of a removed entry, once that has been collected
	pairsMarker // replaces the iterator of a loop that the machine runs by itself
	ipairsMarker
)

// A Type is what Lua's type function tells apart.
type Type uint8

// The types.
const (
	TypeNil Type = iota
	TypeBoolean
	TypeNumber
	TypeString
	TypeTable
	TypeFunction
	TypeThread
	TypeUserdata
)

var typeNames = [...]string{"nil", "boolean", "number", "string", "table", "function", "thread", "userdata"}

func (t Type) String() string { return typeNames[t] }

// Type returns the type of v.
func (v Value) Type() Type {
	switch {
	case v.IsNumber():
		return TypeNumber
	case v < tagHidden<<tagShift:
		return [8]Type{1: TypeString, TypeTable, TypeFunction, TypeFunction, TypeThread}[v>>tagShift&7]
	case v == Nil:
		return TypeNil
	case v >= True:
		return TypeBoolean
	}
	return TypeUserdata
}

// Number makes a Value of f. A NaN keeps only its sign, as its other bits could pass for an address.
func Number(f float64) Value {
	if f != f {
		return number(f)&(1<<63) | 0x7ff8<<tagShift
	}
	return number(f)
}

// number is Number for what is known not to be NaN.
func number(f float64) Value { return Value(math.Float64bits(f)) }

// Int makes a Value of n.
func Int(n int) Value { return number(float64(n)) }

// Bool makes a Value of b.
func Bool(b bool) Value {
	if b {
		return True
	}
	return False
}

// IsNumber reports whether v is a number.
func (v Value) IsNumber() bool { return v < tagString<<tagShift }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v>>tagShift == tagString }

// IsTable reports whether v is a table.
func (v Value) IsTable() bool { return v>>tagShift == tagTable }

// IsClosure reports whether v is a function written in Lua.
func (v Value) IsClosure() bool { return v>>tagShift == tagClosure }

// IsNative reports whether v is a function written in Go.
func (v Value) IsNative() bool { return v>>tagShift == tagNative }

// IsFunction reports whether v is a function of either kind.
func (v Value) IsFunction() bool { return v>>tagShift-tagClosure < 2 }

// IsText reports whether v is a string or a number, which Lua turns into a string where it needs one.
func (v Value) IsText() bool { return v < tagTable<<tagShift }

// Truthy reports whether v is neither nil nor false.
func (v Value) Truthy() bool { return v < False }

func (v Value) isObject() bool { return v>>tagShift-tagString < tagSimple-tagString }

// Float returns the number in v, or NaN if it is none.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v)) }

// Table returns the table in v, or nil if it is none.
func (v Value) Table() *Table {
	if v.IsTable() {
		return v.table()
	}
	return nil
}

// Identity tells objects apart for tostring, without giving their addresses away.
func (v Value) Identity() uint64 { return maphash.Comparable(hashSeed, v) & addressMask }

// These require the matching tag.
func (v Value) header() *header     { return mem.Ptr[header](v & addressMask).Get() }
func (v Value) str() *str           { return mem.Ptr[str](v & addressMask).Get() }
func (v Value) table() *Table       { return mem.Ptr[Table](v & addressMask).Get() }
func (v Value) function() *function { return mem.Ptr[function](v & addressMask).Get() }
func (v Value) box() *box           { return mem.Ptr[box](v & addressMask).Get() }
func (v Value) handle() *handle     { return mem.Ptr[handle](v & addressMask).Get() }

func tagged(tag Value, address uintptr) Value { return tag<<tagShift | Value(address) }

// RawEqual compares without metamethods.
func RawEqual(a, b Value) bool {
	switch {
	case a.IsNumber():
		return a.Float() == b.Float()
	case a == b:
		return true
	}
	return a.IsString() && b.IsString() && a.text() == b.text()
}
