// Package analysis turns text into the terms of an index, as Redis does.
//
// A word is indexed in lower case. At the same position go its stem if that differs, its sound in PHONETIC fields,
// and its groups of synonyms. Those terms begin with a mark, so they share one dictionary with the words.
package analysis

import "bytes"

// The first bytes of terms that are not words.
const (
	StemMark    = '+'
	SoundMark   = '<'
	SynonymMark = '~'
)

// The classes of bytes. A word with none but plain ones is its own term.
const (
	plain     = 0
	separator = 1 << iota
	upper
	unusual // a backslash, a control character or a part of a longer one
)

var classes = func() (classes [256]uint8) {
	for c := range classes {
		switch {
		case bytes.IndexByte([]byte(" \t,./(){}[]:;~!@#$%^&*-=+|'`\"<>?"), byte(c)) >= 0:
			classes[c] = separator
		case 'A' <= c && c <= 'Z':
			classes[c] = upper
		case c < ' ' || c == '\\' || c >= 0x7f:
			classes[c] = unusual
		}
	}
	return classes
}()

// IsSeparator reports whether a byte ends a word, unless a backslash is before it.
func IsSeparator(c byte) bool { return classes[c] == separator }

// A Tokenizer goes through the words of a text, without allocating. The zero value is ready for Reset.
//
// A line break does not end a word, but is dropped from it like any control character. A zero byte ends the text.
type Tokenizer struct {
	// Term is the word without escapes and in lower case. It is valid until the next call, and must not be changed.
	Term []byte
	// Start and End are where the word lies in the text.
	Start, End int

	text              []byte
	stop              *StopWords
	unescaped, folded []byte
}

// Reset starts on a text. Stop words, of which nil has none, are skipped and take no position.
// An empty text has no words: a field with INDEXEMPTY indexes it as the empty term.
func (t *Tokenizer) Reset(text []byte, stop *StopWords) {
	if end := bytes.IndexByte(text, 0); end >= 0 {
		text = text[:end]
	}
	t.text, t.stop, t.End = text, stop, 0
}

// Next moves to the next word, and reports whether there is one.
func (t *Tokenizer) Next() bool {
	text, at := t.text, t.End
	for at < len(text) {
		if classes[text[at]] == separator {
			at++
			continue
		}
		start, seen := at, uint8(plain)
		for ; at < len(text); at++ {
			class := classes[text[at]]
			if class == separator {
				break
			}
			seen |= class
		}
		term := text[start:at]
		switch seen {
		case plain:
		case upper:
			t.folded = appendLowerASCII(t.folded[:0], term)
			term = t.folded
		default:
			at = t.unescape(start)
			t.folded = AppendFolded(t.folded[:0], t.unescaped)
			term = t.folded
		}
		if len(term) > 0 && !t.stop.Has(term) {
			t.Term, t.Start, t.End = term, start, at
			return true
		}
	}
	t.End = at
	return false
}

// unescape copies the word that begins at a place, and returns its end.
func (t *Tokenizer) unescape(at int) int {
	t.unescaped = t.unescaped[:0]
	for escaped := false; at < len(t.text) && (escaped || !IsSeparator(t.text[at])); at++ {
		c := t.text[at]
		if escaped = c == '\\' && !escaped; !escaped && c >= ' ' && c != 0x7f {
			t.unescaped = append(t.unescaped, c)
		}
	}
	return at
}
