// Package zset is the sorted set: distinct members, ordered by score and then by their bytes.
//
// A small set is packed in its key's entry. A large one is a hash table and a
// B+ tree with subtree counts over the same records. Every kind of range is first
// turned into a Span of ranks, so reading and removing are each written once.
//
// Scores are never NaN. Members that the package yields are valid until the set changes.
package zset

import (
	"bytes"
	"math"
	"math/rand/v2"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// A Set is a handle on a key that holds a sorted set or is missing.
type Set struct{ cell *value.Cell }

// Of returns the sorted set in a cell.
func Of(cell *value.Cell) Set { return Set{cell} }

// A Span is the ranks from From up to, but not including, To. Ranks count from the lowest element.
type Span struct{ From, To int }

// Len is the number of ranks, which is zero if the ends are crossed.
func (s Span) Len() int { return max(s.To-s.From, 0) }

// A Visitor is given elements until it returns false.
type Visitor func(member []byte, score float64) bool

func (s Set) large() *large {
	l, _ := s.cell.Object().(*large)
	return l
}

func (s Set) packed() packed { return s.cell.Packed() }

// Len is the number of members.
func (s Set) Len() int {
	if l := s.large(); l != nil {
		return l.Len()
	}
	return len(s.packed().sizes())
}

// Score returns a member's score.
func (s Set) Score(member []byte) (score float64, ok bool) {
	l := s.large()
	if l == nil {
		rank, score := s.packed().find(member)
		return score, rank >= 0
	}
	if r := l.find(dict.Hash(member), member); r != 0 {
		return scoreOf(r), true
	}
	return 0, false
}

// Rank returns a member's rank and score. The rank of a missing member is -1.
func (s Set) Rank(member []byte) (rank int, score float64) {
	l := s.large()
	if l == nil {
		return s.packed().find(member)
	}
	r := l.find(dict.Hash(member), member)
	if r == 0 {
		return -1, 0
	}
	var p path
	score = scoreOf(r)
	l.tree.seekRecord(&p, keyOf(score), member, r)
	return l.tree.rankOf(&p), score
}

// CountBelowScore counts the elements with a lower score, and with orEqual also those with this one.
func (s Set) CountBelowScore(score float64, orEqual bool) int {
	if orEqual && math.IsInf(score, 1) {
		return s.Len()
	}
	key := keyOf(score)
	if orEqual {
		key++
	}
	l := s.large()
	if l == nil {
		return s.packed().countWhile(func(element []byte) bool { return keyOf(readScore(element)) < key })
	}
	var p path
	l.tree.seekKey(&p, key)
	return l.tree.rankOf(&p)
}

// CountBelowMember is CountBelowScore by members. Unless all scores are equal, it returns an unspecified rank.
func (s Set) CountBelowMember(member []byte, orEqual bool) int {
	l := s.large()
	if l == nil {
		return s.packed().countWhile(func(element []byte) bool {
			order := bytes.Compare(packedMember(element), member)
			return order < 0 || order == 0 && orEqual
		})
	}
	var p path
	l.tree.seekMember(&p, member, orEqual)
	return l.tree.rankOf(&p)
}

// Walk visits the elements of a span that lies within the set, from its lowest or in reverse from its highest.
func (s Set) Walk(span Span, reverse bool, visit Visitor) { s.walk(span, reverse, false, visit) }

// Skim is a quicker Walk, whose members are valid only during their visits.
func (s Set) Skim(span Span, reverse bool, visit Visitor) { s.walk(span, reverse, true, visit) }

func (s Set) walk(span Span, reverse, brief bool, visit Visitor) {
	if span.Len() == 0 {
		return
	}
	if l := s.large(); l != nil {
		l.walk(span, reverse, brief, visit)
	} else {
		s.packed().walk(span, reverse, visit)
	}
}

// All yields every element, from the lowest.
func (s Set) All(yield func(member []byte, score float64) bool) {
	s.Walk(Span{0, s.Len()}, false, yield)
}

// At returns the element of a rank that the set has.
func (s Set) At(rank int) (member []byte, score float64) {
	s.Walk(Span{rank, rank + 1}, false, func(m []byte, f float64) bool {
		member, score = m, f
		return false
	})
	return member, score
}

// Random returns an element of a set that is not empty.
func (s Set) Random() (member []byte, score float64) {
	if l := s.large(); l != nil {
		return elementOf(nil, l.index.Random())
	}
	return s.At(rand.IntN(s.Len()))
}

// Scan visits a few elements from a cursor on, and returns the next cursor, which
// is zero at the end. A packed set is visited whole. A member is valid only during its visit.
func (s Set) Scan(cursor uint64, visit func(member []byte, score float64)) (next uint64) {
	l := s.large()
	if l == nil {
		for member, score := range s.All {
			visit(member, score)
		}
		return 0
	}
	var buf [32]dict.Record
	members := dict.Speller{Brief: true}
	records, next := l.index.Scan(cursor, buf[:0])
	for _, r := range records {
		visit(elementOf(&members, r))
	}
	return next
}

// A Mode holds the conditions of an Update.
type Mode uint8

// OnlyGreater and OnlyLess restrict changes, not additions.
const (
	OnlyNew Mode = 1 << iota
	OnlyExisting
	OnlyGreater
	OnlyLess
	Increment // the score is added to that of an existing member
)

// An Outcome is what an Update did.
type Outcome uint8

// The outcomes. Only Added and Changed alter the set.
const (
	Skipped    Outcome = iota // a condition did not hold
	NotANumber                // the increment would add opposite infinities
	Unchanged
	Changed
	Added
)

// decide returns what becomes of an existing member.
func (m Mode) decide(old, score float64) (float64, Outcome) {
	if m&Increment != 0 {
		score += old
	}
	switch {
	case m&OnlyNew != 0:
		return old, Skipped
	case math.IsNaN(score):
		return old, NotANumber
	case m&OnlyGreater != 0 && score <= old, m&OnlyLess != 0 && score >= old:
		return old, Skipped
	case score == old:
		return score, Unchanged
	}
	return score, Changed
}

// Update adds a member or changes its score, and returns the score that it then has.
func (s Set) Update(member []byte, score float64, mode Mode) (float64, Outcome) {
	if l := s.large(); l != nil {
		return l.update(s.cell.Heap(), member, score, mode)
	}
	rank, old := s.packed().find(member)
	switch {
	case rank >= 0:
		score, outcome := mode.decide(old, score)
		if outcome == Changed {
			rescorePacked(s.cell, rank, member, score)
		}
		return score, outcome
	case mode&OnlyExisting != 0:
		return 0, Skipped
	case s.Len() < maxPackedLen && len(member) <= maxPackedMemberBytes:
		insertPacked(s.cell, member, score)
		return score, Added
	}
	return s.unpack().update(s.cell.Heap(), member, score, mode)
}

// Expect readies the set for n members at once, by leaving the packed form if they cannot fit it.
func (s Set) Expect(n int) {
	if n > maxPackedLen && s.large() == nil {
		s.unpack()
	}
}

func (s Set) unpack() *large {
	b := NewBuilder()
	defer b.Release()
	s.All(b.appendAll)
	l := b.buildLarge(s.cell.Heap())
	s.cell.PutObject(value.ZSet, l)
	return l
}

// Remove removes a member and reports whether it was there.
func (s Set) Remove(member []byte) bool {
	if l := s.large(); l != nil {
		return l.remove(s.cell.Heap(), member)
	}
	rank, _ := s.packed().find(member)
	if rank >= 0 {
		removePacked(s.cell, Span{rank, rank + 1})
	}
	return rank >= 0
}

// RemoveSpan removes the elements of a span that lies within the set.
func (s Set) RemoveSpan(span Span) {
	if span.Len() == 0 {
		return
	}
	if l := s.large(); l != nil {
		l.removeSpan(s.cell.Heap(), span)
	} else {
		removePacked(s.cell, span)
	}
}
