package slot

import (
	"strconv"
	"strings"
)

// A Set is any number of slots. The zero Set is empty.
type Set [Count / 64]uint64

// All returns the Set of every slot.
func All() Set { return SetOf(Range{0, Count - 1}) }

// SetOf returns the slots of some ranges. It passes over one that is not Valid.
func SetOf(ranges ...Range) (s Set) {
	for _, r := range ranges {
		for i := r.First; r.Valid() && i <= r.Last; i++ {
			s[i/64] |= 1 << (i % 64)
		}
	}
	return s
}

// ParseSet reads what String writes, such as 0-99,200.
func ParseSet(text string) (s Set, ok bool) {
	total := 0
	for part := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ',' }) {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		r := Range{first, last}
		if total += r.Len(); firstErr != nil || lastErr != nil || !r.Valid() || total > Count {
			return Set{}, false
		}
		s = s.Or(SetOf(r))
	}
	return s, true
}

// Has reports whether a slot is in the set.
func (s *Set) Has(slot int) bool { return s[slot/64]&(1<<(slot%64)) != 0 }

// IsEmpty reports whether the set has no slot.
func (s Set) IsEmpty() bool { return s == Set{} }

// Or returns the slots that are in either set.
func (s Set) Or(other Set) Set {
	for i := range s {
		s[i] |= other[i]
	}
	return s
}

// Without returns the slots that the other set lacks.
func (s Set) Without(other Set) Set {
	for i := range s {
		s[i] &^= other[i]
	}
	return s
}

// And returns the slots that are in both sets.
func (s Set) And(other Set) Set { return s.Without(s.Without(other)) }

// Ranges lists the slots in order, in as few ranges as can be.
func (s Set) Ranges() (ranges []Range) {
	for i := range Count {
		switch last := len(ranges) - 1; {
		case !s.Has(i):
		case last >= 0 && ranges[last].Last == i-1:
			ranges[last].Last = i
		default:
			ranges = append(ranges, Range{i, i})
		}
	}
	return ranges
}

func (s Set) String() string {
	var parts []string
	for _, r := range s.Ranges() {
		parts = append(parts, r.String())
	}
	return strings.Join(parts, ",")
}
