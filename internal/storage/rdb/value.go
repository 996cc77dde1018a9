package rdb

import (
	"fmt"
	"math"

	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A Value is the encoded value of one key, which the Codec of its type reads in order:
//
//	for n := v.Count(); n > 0 && v.More(); n-- {
//		use(v.Text())
//	}
//
// The first error sticks, and reads then return zeros. A count is the input's claim: fit for choosing
// a representation, not for allocating. Slices are borrowed, and valid until the next More or Next.
type Value struct {
	Type     value.Type
	Encoding Encoding
	Version  Version // of the file or payload
	// ModuleVersion is the version that a module type gives its own layout.
	ModuleVersion int
	// Direct means that its form is of that Dialect.
	Direct bool

	src    *source
	key    []byte // for error messages
	skip   func(*Value)
	unread bool

	// The state of a run of elements: see run.go.
	left   int
	inPack bool
	pack   Pack
	member Member
}

// reset points v at a value that starts at the source's position.
func (v *Value) reset(src *source, key []byte, enc Encoding, version Version) {
	v.src, v.key, v.Encoding, v.Version, v.ModuleVersion = src, key, enc, version, 0
	form := formOf(enc, version)
	if form.typ == value.None {
		form = v.moduleForm()
	}
	if form.Direct && !src.takesDirect {
		v.Unsupported("module type " + form.Module)
	}
	v.Type, v.Direct, v.skip, v.unread = form.typ, form.Direct, form.Skip, src.err == nil
}

// Load gives a missing key the value, and an expiry that is zero for none. It leaves out fields
// that expired before now. The key stays missing after an error, or if a collection is empty.
func (v *Value) Load(cell *value.Cell, expireAt, now int64) error {
	if v.src.err == nil {
		v.unread = false
		codecs[v.Type].Load(cell, v, expireAt, now)
	}
	if v.src.err != nil || cell.IsEmptyCollection() {
		cell.Delete()
	} else if cell.Exists() {
		cell.SetExpireAt(expireAt)
	}
	return v.Err()
}

// Err returns the error that ended reading, if any. It names the key and the offset.
func (v *Value) Err() error {
	if v.src.err == nil || v.key == nil {
		return v.src.err
	}
	return keyError{fmt.Errorf("key %.200q: %w", v.key, v.src.err), v.src.err}
}

type keyError struct{ named, cause error }

func (e keyError) Error() string { return e.named.Error() }
func (e keyError) Unwrap() error { return e.cause }

// WithoutKey returns an error of a Reader or a Value in a form that names no key.
func WithoutKey(err error) error {
	if e, ok := err.(keyError); ok {
		return e.cause
	}
	return err
}

// Corrupt ends reading with ErrCorrupt, unless there has been an error already.
func (v *Value) Corrupt(what string) { v.src.corrupt(what) }

// Unsupported is Corrupt for sound data that cannot be loaded.
func (v *Value) Unsupported(what string) { v.src.fail(fmt.Errorf("%w: %s", ErrUnsupported, what)) }

// OK reports whether there has been no error.
func (v *Value) OK() bool { return v.src.err == nil }

// More ends the life of the slices returned so far, and reports whether to read on.
// Calling it for each element keeps the memory for reading constant.
func (v *Value) More() bool {
	s := v.src
	if s.pos < s.pauseAt {
		return true
	}
	return s.moveOn()
}

// Length reads what AppendNumber wrote.
func (v *Value) Length() uint64 { return v.src.length() }

// Count reads a length that counts bytes or elements. It is safe to add to and multiply by a size.
func (v *Value) Count() int { return v.src.count() }

// Text reads what AppendString or AppendInt wrote.
func (v *Value) Text() []byte { return v.src.string() }

// SkipText passes over a string, without expanding it.
func (v *Value) SkipText() { v.src.skipString() }

// Bytes reads n plain bytes. It returns nil after an error.
func (v *Value) Bytes(n int) []byte { return v.src.bytes(n) }

// Byte reads one plain byte.
func (v *Value) Byte() byte { return v.src.byte() }

// Int64 reads what AppendInt64 wrote.
func (v *Value) Int64() int64 { return v.src.int64() }

// Float64 reads what AppendFloat64 wrote.
func (v *Value) Float64() float64 { return math.Float64frombits(uint64(v.src.int64())) }
