package glob

import "math/bits"

// Shorten returns a pattern that Match treats alike and that is no longer, with no run of stars and no huge
// class. Matching it takes a time that the text bounds, which matters to whoever matches many texts.
func Shorten(pattern []byte) []byte {
	const longestClass = len("[]") + 256*len(`\x`)
	if len(pattern) <= longestClass {
		return pattern
	}
	short := make([]byte, 0, len(pattern))
	for len(pattern) > 0 {
		width, _ := matchByte(pattern, 0, false)
		switch {
		case pattern[0] == '*':
			short, width = append(short, '*'), skipStars(pattern, 0)
		case width > longestClass:
			short = append(short, '[')
			members := classSet(pattern, false)
			for c := range members.all {
				short = append(short, '\\', c)
			}
			short = append(short, ']')
		default:
			short = append(short, pattern[:width]...)
		}
		pattern = pattern[width:]
	}
	return short
}

// A byteSet has a bit for each byte.
type byteSet [4]uint64

func (s *byteSet) add(c byte) { s[c/64] |= 1 << (c % 64) }

func (s *byteSet) has(c byte) bool { return s[c/64]>>(c%64)&1 != 0 }

func (s *byteSet) all(yield func(byte) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(byte(i*64 + bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}

// byteSetOf returns the length of a pattern's first element, and the bytes that match it.
func byteSetOf(pattern []byte, fold bool) (width int, s byteSet) {
	const every = ^uint64(0)
	switch width, _ = matchByte(pattern, 0, fold); pattern[0] {
	case '?':
		return width, byteSet{every, every, every, every}
	case '[':
		s = classSet(pattern, fold)
	default:
		c := lower(pattern[width-1], fold)
		if s.add(c); fold && 'a' <= c && c <= 'z' {
			s.add(c - ('a' - 'A'))
		}
	}
	return width, s
}

// classSet returns the bytes that match the class at the start of a pattern.
func classSet(pattern []byte, fold bool) (s byteSet) {
	var seen [256]byteSet // ranges, by their ends
	p, negated := classStart(pattern)
	for p < len(pattern) && pattern[p] != ']' {
		item := pattern[p:][:itemWidth(pattern[p:])]
		p += len(item)
		from, to := item[0], item[len(item)-1]
		switch {
		case len(item) == 2, len(item) == 1 && !fold:
			s.add(to)
		case !seen[from].has(to):
			seen[from].add(to)
			for c := range 256 {
				if inRange(from, to, byte(c), fold) {
					s.add(byte(c))
				}
			}
		}
	}
	if negated {
		return byteSet{^s[0], ^s[1], ^s[2], ^s[3]}
	}
	return s
}
