package pattern

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync/atomic"
)

// A Table numbers the Patterns that it has learned, and its codes start with that number:
//
//	0-239     the number
//	240-255   its high bits; a byte with the low ones follows
//
// It only grows, up to a fixed size, so a code needs neither lock nor reference count. A name
// that fits no Pattern has no code. It is safe for concurrent use, and the zero value is empty.
type Table struct {
	// Fund, if it is set before the first use, pays for what the Table learns.
	Fund *Fund

	// A place in these is set before any code has its number.
	short [shortNumbers]*Pattern
	long  [256 - shortNumbers]*[256]*Pattern

	// offered has, by length, the Patterns that new names are tried on, with the shortest codes first.
	offered [MaxBytes + 1]atomic.Pointer[[]*Pattern]
	learner learner
}

const (
	// MaxCodeBytes bounds the codes of a Table.
	MaxCodeBytes = 128
	// SpareBytes is what Spell may overwrite after a name.
	SpareBytes = wordBytes

	shortNumbers = 240
	maxPatterns  = shortNumbers + (256-shortNumbers)*256

	// A name is tried on at most maxOffered Patterns. The most general few are never displaced by others.
	maxOffered, keptOffered = 16, 4
)

// A Room takes any code of a Table.
type Room [MaxCodeBytes + laneCount]byte

// Code returns the code of a name, in room, or nil if it has none.
func (t *Table) Code(room *Room, name []byte) []byte {
	code, _ := t.code(room, name)
	return code
}

func (t *Table) code(room *Room, name []byte) ([]byte, *Pattern) {
	if len(name) > MaxBytes {
		return nil, nil
	}
	offered := t.offered[len(name)].Load()
	if offered == nil {
		return nil, nil
	}
	first, last := ends(name)
	for _, p := range *offered {
		if !p.mayFit(first, last) {
			continue
		}
		if number := appendNumber(room[:0], int(p.number)); p.encode(room[len(number):], name) {
			return room[:len(number)+int(p.codeBytes)], p
		}
	}
	return nil, nil
}

func appendNumber(dst []byte, number int) []byte {
	if number < shortNumbers {
		return append(dst, byte(number))
	}
	number -= shortNumbers
	return append(dst, byte(shortNumbers+number>>8), byte(number))
}

// split returns the Pattern of one of the Table's codes, and what follows its number.
func (t *Table) split(code []byte) (*Pattern, []byte) {
	if code[0] < shortNumbers {
		return t.short[code[0]], code[1:]
	}
	return t.long[code[0]-shortNumbers][code[1]], code[2:]
}

// Equal reports whether a code stands for a name. Like Spell it may load, and ignores, up to 16 bytes
// after the code. A Room has those, and so has any allocation of package mem.
func (t *Table) Equal(code, name []byte) bool { return equal(t, code, name) }

func equalByWords(t *Table, code, name []byte) bool {
	p, code := t.split(code)
	switch {
	case len(name) != int(p.textBytes):
		return false
	case !p.brief:
		return p.equalInPieces(code, name)
	}
	first, last := ends(name)
	return first&p.firstMask^p.first|(last^p.spellBrief(code)) == 0
}

// Spell returns the length of the name that a code stands for, and writes that to text if it has SpareBytes more.
func (t *Table) Spell(text, code []byte) int { return spell(t, text, code) }

func spellByWords(t *Table, text, code []byte) int {
	p, code := t.split(code)
	if int(p.textBytes)+SpareBytes <= len(text) {
		p.spellInto(text, code)
	}
	return int(p.textBytes)
}

// A Start is the first word of some names. The zero Start is that of all.
type Start struct{ word, mask uint64 }

// StartOf returns that of the names with a prefix.
func StartOf(prefix []byte) (s Start) {
	for i, c := range prefix[:min(len(prefix), wordBytes)] {
		s.word, s.mask = s.word|uint64(c)<<(8*i), s.mask|0xFF<<(8*i)
	}
	return s
}

// MayHave is false if a code's Pattern alone shows that its name has another Start.
func (t *Table) MayHave(code []byte, s Start) bool {
	p, _ := t.split(code)
	return (p.first^s.word)&p.firstMask&s.mask == 0
}

// enroll gives a new Pattern the next number. It needs the learner's lock.
func (t *Table) enroll(p *Pattern, number int) {
	if p.number = uint16(number); number < shortNumbers {
		t.short[number] = p
		return
	}
	page := &t.long[(number-shortNumbers)>>8]
	if *page == nil {
		*page = new([256]*Pattern)
	}
	(*page)[uint8(number-shortNumbers)] = p
}

// offer has new names tried on a Pattern. It needs the learner's lock.
func (t *Table) offer(p *Pattern) {
	var offered []*Pattern
	if old := t.offered[p.textBytes].Load(); old != nil {
		offered = slices.Clone(*old)
	}
	if slices.Contains(offered, p) {
		return
	}
	if len(offered) == maxOffered {
		i := rand.IntN(maxOffered - keptOffered) // If that one is still in use, it will be offered again.
		offered = slices.Delete(offered, i, i+1)
	}
	offered = append(offered, p)
	slices.SortStableFunc(offered, func(a, b *Pattern) int { return cmp.Compare(a.codeBytes, b.codeBytes) })
	t.offered[p.textBytes].Store(&offered)
}
