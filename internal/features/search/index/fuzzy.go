package index

import "unicode/utf8"

// A speller finds the keys within a Levenshtein distance of a word. Keys that come in order share the work on what they begin with.
type speller struct {
	word     []rune
	distance int
	// The first bytes of the last key have been worked out, with a character ending at each of the ends.
	last []byte
	ends []int
	// rows has a band of the table of distances for each of those characters, after one for none.
	// Cell k of row j is the distance between j characters of the key and j-distance+k of the word.
	rows []uint8
}

func newSpeller(word string, distance int) *speller {
	s := &speller{word: []rune(word), distance: distance}
	for i := -distance; i <= distance; i++ {
		if i < 0 || i > len(s.word) {
			s.rows = append(s.rows, s.tooFar())
		} else {
			s.rows = append(s.rows, uint8(i))
		}
	}
	return s
}

func (s *speller) tooFar() uint8 { return uint8(s.distance + 1) }

func (s *speller) test(key []byte) (matches bool, hopeless int) {
	shared := 0
	for shared < min(len(key), len(s.last)) && key[shared] == s.last[shared] {
		shared++
	}
	if !utf8.Valid(s.last) { // Where its characters end may depend on what follows.
		shared = 0
	}
	for len(s.ends) > 0 && s.ends[len(s.ends)-1] > shared {
		s.ends = s.ends[:len(s.ends)-1]
	}
	width, at := 2*s.distance+1, 0
	if len(s.ends) > 0 {
		at = s.ends[len(s.ends)-1]
	}
	s.rows, s.last = s.rows[:width*(len(s.ends)+1)], s.last[:at]
	for at < len(key) {
		c, size := utf8.DecodeRune(key[at:])
		if !s.addRow(c) {
			if c == utf8.RuneError { // Other bytes after these could make a character.
				return false, 0
			}
			return false, at + size
		}
		s.last, at = append(s.last, key[at:at+size]...), at+size
		s.ends = append(s.ends, at)
	}
	k := len(s.word) - len(s.ends) + s.distance
	return 0 <= k && k < width && s.rows[len(s.rows)-width+k] < s.tooFar(), 0
}

// addRow reports whether any cell of the new row is near enough.
func (s *speller) addRow(c rune) bool {
	width := 2*s.distance + 1
	above, left, least := len(s.rows)-width, s.tooFar(), s.tooFar()
	for k := range width {
		cell := s.tooFar()
		if i := len(s.ends) + 1 - s.distance + k; 0 <= i && i <= len(s.word) {
			replaced := s.rows[above+k]
			if i == 0 || s.word[i-1] != c {
				replaced++
			}
			if cell = min(cell, replaced, left+1); k+1 < width {
				cell = min(cell, s.rows[above+k+1]+1)
			}
		}
		s.rows, left, least = append(s.rows, cell), cell, min(least, cell)
	}
	return least < s.tooFar()
}
