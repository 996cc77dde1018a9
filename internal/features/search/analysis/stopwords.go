package analysis

import (
	"maps"
	"slices"
	"strings"
)

// StopWords are words that are neither indexed nor searched for. A nil list has none.
type StopWords struct {
	words map[string]struct{}
	// lengths has, for each first and last byte in part, a bit for each length that such a word has. It spares most words the map.
	lengths [1024]uint16
}

// DefaultStopWords serve an index that names none of its own.
var DefaultStopWords = NewStopWords(strings.Fields(
	"a an and are as at be but by for if in into is it no not of on or such that the their then there these they this to was will with"))

// NewStopWords makes a list of words in any letter case.
func NewStopWords(words []string) *StopWords {
	s := &StopWords{words: make(map[string]struct{}, len(words))}
	for _, word := range words {
		word = Fold(word)
		s.words[word] = struct{}{}
		if word != "" {
			slot, bit := signature([]byte(word))
			s.lengths[slot] |= bit
		}
	}
	return s
}

func signature(word []byte) (slot int, bit uint16) {
	return int(word[0]&31)<<5 | int(word[len(word)-1]&31), 1 << min(len(word), 15)
}

// Has reports whether a word in lower case is in the list.
func (s *StopWords) Has(word []byte) bool {
	if s == nil || len(word) == 0 {
		return false
	}
	if slot, bit := signature(word); s.lengths[slot]&bit == 0 {
		return false
	}
	_, found := s.words[string(word)]
	return found
}

// Words returns the list in order.
func (s *StopWords) Words() []string { return slices.Sorted(maps.Keys(s.words)) }
