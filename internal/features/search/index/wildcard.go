package index

import (
	"bytes"
	"unicode/utf8"
)

// A wildcard matches keys in one pass, by following every way at once. It has a bit for each
// number of its characters, stars aside, that may have been matched so far.
type wildcard struct {
	// prefix is the plain text that it starts with.
	prefix []byte
	length int
	parts  []wildcardPart
}

// A wildcardPart is 64 of those bits.
type wildcardPart struct {
	ascii   [utf8.RuneSelf]uint64 // the bits that a character leads to
	others  map[rune]uint64
	any     uint64 // those that every character leads to
	starred uint64 // those that stay set
	reached uint64
}

// nextCharacter tells bytes apart that are not UTF-8.
func nextCharacter(text []byte) (c rune, rest []byte) {
	c, size := utf8.DecodeRune(text)
	if c == utf8.RuneError && size == 1 {
		c = -rune(text[0])
	}
	return c, text[size:]
}

func newWildcard(text []byte) *wildcard {
	w := &wildcard{prefix: text, parts: make([]wildcardPart, 1)}
	if end := bytes.IndexAny(text, `*?\`); end >= 0 {
		w.prefix = text[:end]
	}
	for c := rune(0); len(text) > 0; {
		if c, text = nextCharacter(text); c == '*' {
			w.parts[w.length/64].starred |= 1 << (w.length % 64)
			continue
		}
		if w.length++; w.length%64 == 0 {
			w.parts = append(w.parts, wildcardPart{})
		}
		part, bit := &w.parts[w.length/64], uint64(1)<<(w.length%64)
		if c == '?' {
			part.any |= bit
			continue
		}
		if c == '\\' && len(text) > 0 {
			c, text = nextCharacter(text)
		}
		switch {
		case uint32(c) < utf8.RuneSelf:
			part.ascii[c] |= bit
		case part.others == nil:
			part.others = map[rune]uint64{c: bit}
		default:
			part.others[c] |= bit
		}
	}
	return w
}

// test is that of a pattern.
func (w *wildcard) test(key []byte) (matches bool, hopeless int) {
	for i := range w.parts {
		w.parts[i].reached = 0
	}
	w.parts[0].reached = 1
	for rest := key; len(rest) > 0; {
		c := rune(rest[0])
		if c < utf8.RuneSelf {
			rest = rest[1:]
		} else {
			c, rest = nextCharacter(rest)
		}
		var carry, alive uint64
		for i := range w.parts {
			p := &w.parts[i]
			accepted := p.any
			if uint32(c) < utf8.RuneSelf {
				accepted |= p.ascii[c]
			} else {
				accepted |= p.others[c]
			}
			p.reached, carry = (p.reached<<1|carry)&accepted|p.reached&p.starred, p.reached>>63
			alive |= p.reached
		}
		if alive == 0 {
			return false, 0
		}
	}
	return w.parts[w.length/64].reached>>(w.length%64)&1 != 0, 0
}
