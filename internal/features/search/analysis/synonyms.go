package analysis

import (
	"maps"
	"slices"
)

// Synonyms put words into named groups. They never change, and nil has none.
type Synonyms struct{ groups, members map[string][]string }

// Of returns the terms that stand for the groups of a word in lower case: SynonymMark and the group's name.
func (s *Synonyms) Of(word []byte) []string {
	if s == nil {
		return nil
	}
	return s.groups[string(word)]
}

// Members returns the words of a group, by the term that stands for it.
func (s *Synonyms) Members(term string) []string {
	if s == nil {
		return nil
	}
	return s.members[term]
}

// Len returns the number of words.
func (s *Synonyms) Len() int {
	if s == nil {
		return 0
	}
	return len(s.groups)
}

// Words returns, in order, the words that are in any group.
func (s *Synonyms) Words() []string {
	if s == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.groups))
}

// A Membership puts a word into a group.
type Membership struct{ Word, Group string }

// With returns a copy with more words in groups.
func (s *Synonyms) With(more []Membership) *Synonyms {
	groups := make(map[string][]string, s.Len()+len(more))
	if s != nil {
		maps.Copy(groups, s.groups)
	}
	for _, m := range more {
		word, term := Fold(m.Word), string(SynonymMark)+m.Group
		if !slices.Contains(groups[word], term) {
			groups[word] = append(slices.Clip(groups[word]), term)
		}
	}
	members := map[string][]string{}
	for word, terms := range groups {
		for _, term := range terms {
			members[term] = append(members[term], word)
		}
	}
	return &Synonyms{groups, members}
}
