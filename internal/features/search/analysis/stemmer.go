package analysis

import (
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/zeebo/xxh3"
)

// MinStemBytes is the default length from which words are stemmed.
const MinStemBytes = 4

// maxStemmedBytes keeps what is no word from the stemmers, which may take time by the square of its length.
const maxStemmedBytes = 256

// Stem returns the stem of a word in lower case, without a mark.
func (l Language) Stem(word string) string {
	if !l.HasStemmer() || len(word) > maxStemmedBytes || !utf8.ValidString(word) {
		return word
	}
	env := snowballstem.NewEnv(word)
	languages[l].stem(env)
	return env.Current()
}

type queryStem struct {
	language   Language
	word, term string
}

// queryStems are those of recent queries. A hit writes nothing, so cores share them freely.
var queryStems [1 << 12]atomic.Pointer[queryStem]

// QueryTerm returns StemMark and the stem of a word, even if that is the word. Any goroutine may call it.
func (l Language) QueryTerm(word string) string {
	slot := &queryStems[xxh3.HashString(word)%uint64(len(queryStems))]
	if known := slot.Load(); known != nil && known.language == l && known.word == word {
		return known.term
	}
	term := string(StemMark) + l.Stem(word)
	if len(word) <= maxStemmedBytes {
		slot.Store(&queryStem{l, strings.Clone(word), term})
	}
	return term
}

// A Stemmer remembers the stems of recent words, in 1 MB. The zero value is ready. It serves one goroutine at a time.
type Stemmer struct {
	recent *[1 << 14]stemmed
	term   []byte
}

// stemmed is a cache line that holds a word and then its marked stem, if that differs.
type stemmed struct {
	language             Language
	wordBytes, termBytes uint8
	text                 [61]byte
}

// Term returns StemMark and the stem of a word, or nothing if the word is its own stem. It is valid until the next call.
func (s *Stemmer) Term(l Language, word []byte) []byte {
	if s.recent == nil {
		s.recent = new([len(s.recent)]stemmed)
	}
	e := &s.recent[xxh3.Hash(word)%uint64(len(s.recent))]
	if e.language == l && string(e.text[:e.wordBytes]) == string(word) {
		return e.text[e.wordBytes:][:e.termBytes]
	}
	s.term = s.term[:0]
	if stem := l.Stem(string(word)); stem != string(word) {
		s.term = append(append(s.term, StemMark), stem...)
	}
	if len(word)+len(s.term) <= len(e.text) {
		e.language, e.wordBytes, e.termBytes = l, uint8(len(word)), uint8(len(s.term))
		copy(e.text[copy(e.text[:], word):], s.term)
	}
	return s.term
}
