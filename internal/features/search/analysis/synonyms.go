package analysis

import (
	"maps"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// Synonyms put words into named groups. They never change, and nil has none.
//
// An update is a layer over the older ones, with the whole lists that it changed. A layer that has grown to
// half of the one below is merged into a copy of that, so a thesaurus loads in O(N log N), one group at a time.
type Synonyms struct {
	groups, members map[string][]string
	words           int // in all layers
	older           *Synonyms
}

// Of returns the terms that stand for the groups of a word in lower case: SynonymMark and the group's name.
func (s *Synonyms) Of(word []byte) []string {
	for ; s != nil; s = s.older {
		if terms := s.groups[string(word)]; terms != nil {
			return terms
		}
	}
	return nil
}

// Members returns the words of a group, by the term that stands for it.
func (s *Synonyms) Members(term string) []string {
	for ; s != nil; s = s.older {
		if words := s.members[term]; words != nil {
			return words
		}
	}
	return nil
}

// Len returns the number of words.
func (s *Synonyms) Len() int {
	if s == nil {
		return 0
	}
	return s.words
}

// Words returns, in order, the words that are in any group.
func (s *Synonyms) Words() []string {
	words := make([]string, 0, s.Len())
	for ; s != nil; s = s.older {
		words = slices.AppendSeq(words, maps.Keys(s.groups))
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// A Membership puts a word into a group.
type Membership struct{ Word, Group string }

// With returns Synonyms with more words in groups, which are s if it has them all.
func (s *Synonyms) With(more []Membership) *Synonyms {
	top := &Synonyms{make(map[string][]string, len(more)), map[string][]string{}, s.Len(), s}
	term := string(SynonymMark)
	for _, m := range more {
		if term[1:] != m.Group {
			term = string(SynonymMark) + m.Group
		}
		word := Fold(m.Word)
		terms, members := top.Of(mem.StringBytes(word)), top.members[term]
		if slices.Contains(terms, term) {
			continue
		}
		if terms == nil {
			top.words++
		}
		if members == nil {
			members = slices.Clip(s.Members(term))
		}
		top.groups[word], top.members[term] = append(slices.Clip(terms), term), append(members, word)
	}
	if len(top.groups) == 0 {
		return s
	}
	layers, words := []*Synonyms{top}, len(top.groups)
	for below := s; below != nil && 2*words >= len(below.groups); below = below.older {
		layers, words = append(layers, below), min(words+len(below.groups), top.words)
	}
	if len(layers) == 1 {
		return top
	}
	merged := &Synonyms{make(map[string][]string, words), map[string][]string{}, top.words, layers[len(layers)-1].older}
	for _, layer := range slices.Backward(layers) {
		maps.Copy(merged.groups, layer.groups)
		maps.Copy(merged.members, layer.members)
	}
	return merged
}
