package glob

import (
	"bytes"
	"slices"
)

// A run is the elements of a pattern up to its next star. Each stands for one byte.
type run struct {
	pattern  []byte
	elements int
}

// firstRun reports false as soon as the run has more than most elements.
func firstRun(pattern []byte, most int) (r run, ok bool) {
	p := 0
	for ; p < len(pattern) && pattern[p] != '*'; r.elements++ {
		if r.elements == most {
			return r, false
		}
		width, _ := matchByte(pattern[p:], 0, false)
		p += width
	}
	r.pattern = pattern[:p]
	return r, true
}

// search matches what follows a star, without ever going back in the text. A run
// takes the first place that it fits, which leaves the most for those after it.
func search(pattern, text []byte, stars int, fold bool) bool {
	for ; len(pattern) > 0; stars++ {
		r, ok := firstRun(pattern, len(text))
		if !ok || stars > maxStars {
			return false
		}
		if len(r.pattern) == len(pattern) {
			return match(pattern, text[len(text)-r.elements:], fold)
		}
		at := r.index(text, fold)
		if at < 0 {
			return false
		}
		pattern, text = pattern[skipStars(pattern, len(r.pattern)):], text[at+r.elements:]
	}
	return true
}

// index returns the first place in text where the run fits, or -1.
func (r run) index(text []byte, fold bool) int {
	if !fold && !bytes.ContainsAny(r.pattern, `?[\`) {
		return bytes.Index(text, r.pattern)
	}
	var window [1 << 14]bool
	for from, places := 0, len(text)-r.elements+1; from < places; from += len(window) {
		ruledOut := window[:min(len(window), places-from)]
		clear(ruledOut)
		first := 0
		for pattern, rest := r.pattern, text[from:]; len(pattern) > 0 && first >= 0; {
			var b block
			pattern = b.take(pattern, fold)
			b.ruleOut(ruledOut, rest)
			rest, first = rest[b.elements:], slices.Index(ruledOut, false)
		}
		if first >= 0 {
			return from + first
		}
	}
	return -1
}

// A block is up to 64 elements, which are compared at once.
type block struct {
	elements int
	accepts  [256]uint64 // for each byte, a bit for each element
}

// take fills the block from the start of a run, and returns the rest.
func (b *block) take(pattern []byte, fold bool) []byte {
	for ; len(pattern) > 0 && b.elements < 64; b.elements++ {
		width, accepted := byteSetOf(pattern, fold)
		for c := range accepted.all {
			b.accepts[c] |= 1 << b.elements
		}
		pattern = pattern[width:]
	}
	return pattern
}

// ruleOut marks the places in text where the block does not fit.
func (b *block) ruleOut(places []bool, text []byte) {
	var matched uint64 // bit i: the first i+1 elements end here
	last := b.elements - 1
	for t, c := range text[:len(places)+last] {
		if matched = (matched<<1 | 1) & b.accepts[c]; t >= last && matched>>last == 0 {
			places[t-last] = true
		}
	}
}
