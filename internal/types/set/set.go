// Package set is the set type.
//
// A small set is packed: as sorted integers, or as strings in the order they came.
// A large one is an object of two parts: a Roaring bitmap for integers that lie
// close together, and a table for everything else.
package set

import (
	"math/rand/v2"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// A Set is the set under a key, which must hold one or be missing. Members that
// it returns are valid until it changes, and may be passed to Remove but not to Add.
type Set struct{ cell *value.Cell }

// Of returns the set under a key.
func Of(cell *value.Cell) Set { return Set{cell} }

func (s Set) object() *object {
	o, _ := s.cell.Object().(*object)
	return o
}

func (s Set) ints() packedInts   { return s.cell.Packed() }
func (s Set) texts() packedTexts { return s.cell.Packed() }

// Len is the number of members.
func (s Set) Len() int {
	switch s.cell.Form() {
	case intsForm:
		return s.ints().len()
	case textsForm:
		return s.texts().len()
	}
	return s.object().Len()
}

// Encoding is the nearest name that Redis's OBJECT ENCODING has.
func (s Set) Encoding() string {
	switch s.cell.Form() {
	case intsForm:
		return "intset"
	case textsForm:
		return "listpack"
	}
	return s.object().Encoding()
}

// Has reports whether member is in the set.
func (s Set) Has(member []byte) bool {
	switch s.cell.Form() {
	case intsForm:
		n, found := number.ParseInt(member)
		if found {
			_, found = s.ints().search(n)
		}
		return found
	case textsForm:
		return s.texts().find(member) != 0
	}
	return s.object().has(member)
}

// Add adds a member and reports whether it is new.
func (s Set) Add(member []byte) bool {
	if o := s.object(); o != nil {
		return o.add(s.cell.Heap(), member)
	}
	if s.cell.Form() == intsForm || s.Len() == 0 {
		if n, ok := number.ParseInt(member); ok {
			return s.addInt(n)
		}
	}
	if s.Has(member) {
		return false
	}
	if s.Len() < maxPackedTexts && len(member) <= maxPackedTextBytes {
		s.appendText(member)
	} else {
		s.unpack().add(s.cell.Heap(), member)
	}
	return true
}

// unpack turns a packed set into an object.
func (s Set) unpack() *object {
	o := newObject(s.cell.Heap())
	for member := range s.All {
		o.addElement(s.cell.Heap(), member)
	}
	s.cell.PutObject(value.Set, o)
	return o
}

// Remove removes a member and reports whether it was there.
func (s Set) Remove(member []byte) bool {
	switch s.cell.Form() {
	case intsForm:
		n, ok := number.ParseInt(member)
		return ok && s.removeInt(n)
	case textsForm:
		return s.removeText(member)
	}
	return s.object().remove(s.cell.Heap(), member)
}

// Clear removes every member.
func (s Set) Clear() { s.cell.Put(value.Set, intsForm, 0) }

// All yields every member. The set must not change meanwhile.
func (s Set) All(yield func(value.Element) bool) { s.all(false, yield) }

// Skim is a quicker All, whose members are valid only until the next.
func (s Set) Skim(yield func(value.Element) bool) { s.all(true, yield) }

func (s Set) all(brief bool, yield func(value.Element) bool) {
	switch s.cell.Form() {
	case intsForm:
		s.ints().all(yield)
	case textsForm:
		s.texts().all(yield)
	default:
		s.object().all(brief, yield)
	}
}

// Scan visits about count members from cursor on, or all of a packed set. It
// returns the next cursor, which is zero at the end. A whole scan visits each
// member that was there throughout. A member is valid only during its visit.
func (s Set) Scan(cursor uint64, count int, visit func(value.Element)) (next uint64) {
	if o := s.object(); o != nil {
		return o.scan(cursor, count, visit)
	}
	for member := range s.All {
		visit(member)
	}
	return 0
}

// Random returns a member of a set that is not empty.
func (s Set) Random() value.Element {
	switch s.cell.Form() {
	case intsForm:
		return value.IntElement(s.ints().at(rand.IntN(s.Len())))
	case textsForm:
		return value.Element{Text: s.texts().at(rand.IntN(s.Len()))}
	}
	return s.object().random()
}

// TypicalBytes is no less than the average length of the members of a set that is not empty.
func (s Set) TypicalBytes() int {
	bytes := s.cell.ExpandedSize() / s.Len()
	return max(bytes+min(bytes*2/3, dict.MaxSavedBytes), number.MaxIntLen)
}

// drawCost is that of a random member, in steps of a walk.
const drawCost = 8

// SampleBytes is about the memory that Sample takes.
func (s Set) SampleBytes(n int) int {
	const entryBytes = 48
	if n*drawCost >= s.Len() {
		return 0
	}
	return n * (entryBytes + s.TypicalBytes())
}

// Sample visits n distinct members, chosen at random. n is at most Len.
func (s Set) Sample(n int, visit func(value.Element)) {
	if left := s.Len(); n*drawCost >= left {
		for member := range s.All {
			if n == left || rand.IntN(left) < n {
				visit(member)
				n--
			}
			left--
		}
		return
	}
	seen := make(map[string]struct{}, n)
	var digits value.Digits
	for len(seen) < n {
		member, before := s.Random(), len(seen)
		if seen[string(member.Bytes(&digits))] = struct{}{}; len(seen) > before {
			visit(member)
		}
	}
}

// Prefetch starts the lookups of members in a large set.
func (s Set) Prefetch(hint *value.Hint, members [][]byte) {
	if o := s.object(); o != nil {
		o.prefetch(hint, members)
	}
}
