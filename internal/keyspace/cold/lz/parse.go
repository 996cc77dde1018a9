package lz

import (
	"encoding/binary"
	"math/bits"
)

// A sequence is a number of literals, and then a match.
type sequence struct {
	literals, length uint16
	source           int32
}

func (s sequence) lengthsItem() item { return lengthsItem(int(s.literals), int(s.length)) }
func (s sequence) sourceItem() item  { return sourceItem(int(s.source)) }

// parsed is a text as the literals of all its sequences, and those.
type parsed struct {
	literals  []byte
	sequences []sequence
}

const (
	wordBytes = 8
	// A window has the text from its start, and the content from here.
	contentStart = MaxBytes + 1
	// An index of a long text has so many bits of hash. That of a short one has fewer, and is quicker to clear.
	maxHashBits = 14
)

type window [2*contentStart + wordBytes]byte

func (w *window) word(at int) uint64 { return binary.LittleEndian.Uint64(w[at&(2*contentStart-1):]) }

// alike is how many bytes at a place are those of a word.
func (w *window) alike(at int, word uint64) int { return bits.TrailingZeros64(w.word(at)^word) / 8 }

// An index has, by their hash, the last place of each word and of its first five bytes. What it gives may be wrong.
type index struct {
	long, short [1 << maxHashBits]uint16
}

func hashes(word uint64) (long, short uint64) {
	const oddMultiplier = 0x9E3779B97F4A7C15
	return word * oddMultiplier >> (64 - maxHashBits), word << 24 * oddMultiplier >> (64 - maxHashBits)
}

// A parser chooses the sequences of texts.
type parser struct {
	model        *Model
	window       window
	content, own index
	// earlier has, for a place in the content, the one before whose word has the same hash.
	earlier [contentStart]uint16
	// Of the text at hand:
	end  int
	mask uint64 // of its hashes
	parsed
}

func (p *parser) init(m *Model) {
	p.model = m
	for at := range copy(p.window[contentStart:], m.content) {
		long, short := hashes(p.window.word(contentStart + at))
		p.earlier[at], p.content.long[long], p.content.short[short] = p.content.long[long], uint16(at), uint16(at)
	}
}

// note indexes some places of the text.
func (p *parser) note(from, to int) {
	for at := from; at < to; at++ {
		long, short := hashes(p.window.word(at))
		p.own.long[long&p.mask], p.own.short[short&p.mask] = uint16(at), uint16(at)
	}
}

// A match comes from a place in the window. Its gain is what it saves over literals, in parts of a bit.
type match struct{ from, length, gain int }

const (
	// sequenceCost is about what a sequence's lengths take, and a few bits for the time that it takes to decode.
	sequenceCost = 10 * costPerBit
	// A search looks at so many places of the content that have the same word.
	contentDepth = 4
	// From this length on, a match is taken without looking whether a better one starts at the next byte.
	goodLength = 16
	// Within a match, so many places at its start are indexed, and so many at its end.
	indexedHead, indexedTail = 16, 2
	// After each so many literals, the search takes longer steps.
	patience = 32
)

func (p *parser) parse(text []byte) {
	w := &p.window
	p.end = copy(w[:], text)
	p.mask = 1<<min(bits.Len(uint(len(text))), maxHashBits) - 1
	clear(p.own.long[:p.mask+1])
	clear(p.own.short[:p.mask+1])
	p.literals, p.sequences = p.literals[:0], p.sequences[:0]
	done, distance := 0, -contentStart // Until there is a match, goOn lines the text up with the content.
	for at := 0; at+minMatch <= p.end; {
		m := p.search(at, distance)
		if m.length == 0 {
			at += 1 + (at-done)/patience
			continue
		}
		for m.length < goodLength && at+1+minMatch <= p.end {
			later := p.search(at+1, distance)
			if later.gain <= m.gain+costPerBit {
				break
			}
			m, at = later, at+1
		}
		searched := at
		for at > done && m.from%contentStart > 0 && w[m.from-1] == w[at-1] {
			at, m.from, m.length = at-1, m.from-1, m.length+1
		}
		p.literals = append(p.literals, w[done:at]...)
		p.sequences = append(p.sequences, sequence{uint16(at - done), uint16(m.length), int32(p.sourceOf(at, m.from, distance))})
		done, distance = at+m.length, at-m.from
		p.note(searched+1, min(searched+indexedHead, done-indexedTail))
		p.note(done-indexedTail, done)
		at = done
	}
	p.literals = append(p.literals, w[done:p.end]...)
}

// sourceOf names a match, given how far back in the window the last one came from.
func (p *parser) sourceOf(at, from, distance int) int {
	switch {
	case at-from == distance:
		return goOn
	case from >= contentStart:
		return from - contentStart
	}
	return from - at
}

// search returns the best match at a place, which has no length if none is worth it.
// It loads all candidates before it looks at any, so that their cache misses overlap.
func (p *parser) search(at, distance int) (best match) {
	w := &p.window
	word := w.word(at)
	long, short := hashes(word)
	contentLong, contentShort := contentStart+int(p.content.long[long]), contentStart+int(p.content.short[short])
	ownLong, ownShort := int(p.own.long[long&p.mask]), int(p.own.short[short&p.mask])
	p.own.long[long&p.mask], p.own.short[short&p.mask] = uint16(at), uint16(at)
	linedUp, inContent, inText := w.alike(at-distance, word), w.alike(contentShort, word), w.alike(ownShort, word)
	wholeInContent, wholeInText := w.word(contentLong) == word, w.word(ownLong) == word
	if linedUp >= minMatch {
		p.consider(&best, at, at-distance, distance)
	}
	if wholeInText {
		p.consider(&best, at, ownLong, distance)
	}
	if wholeInContent {
		for range contentDepth {
			p.consider(&best, at, contentLong, distance)
			if contentLong = contentStart + int(p.earlier[uint16(contentLong)]); w.word(contentLong) != word {
				break
			}
		}
	}
	if max(inContent, inText) > max(best.length, minMatch) {
		if inContent > inText {
			ownShort = contentShort
		}
		p.consider(&best, at, ownShort, distance)
	}
	return best
}

// consider takes the match from a place if there is one, and it is better than the best.
func (p *parser) consider(best *match, at, from, distance int) {
	most := p.end - at
	if from >= contentStart {
		most = min(most, contentStart+len(p.model.content)-from)
	} else if from >= at {
		return
	}
	length := 0
	for alike := wordBytes; alike == wordBytes && length < most; length += alike {
		alike = p.window.alike(from+length, p.window.word(at+length))
	}
	length = min(length, most)
	gain := length*p.model.literalCost - sequenceCost
	if gain <= best.gain || length < minMatch {
		return
	}
	if gain -= costPerBit * p.model.sources.width(sourceItem(p.sourceOf(at, from, distance))); gain > best.gain {
		*best = match{from, length, gain}
	}
}
