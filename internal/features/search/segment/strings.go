package segment

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/roaring"
)

// Strings is a Column whose codes are one more than ordinals in a Dictionary. That has texts in the form in which
// they are searched and sorted. The payload is the text as it was written, or empty if that is the same.
type Strings struct {
	Column
	Dictionary Dictionary
	// Spellings is the most entries that have one key.
	Spellings int
	Bytes     int

	// The documents of entry i are lows[starts[i]:starts[i+1]]. If that is empty they are many, and have bits instead.
	starts  []uint32
	lows    []uint16
	dense   []denseEntry
	bitmaps []roaring.Words
}

type denseEntry struct{ ordinal, docs uint32 }

// A StringsFormat says how a column of Strings is kept.
type StringsFormat struct {
	// AppendKey appends the form in which a text is searched and sorted. That of the empty text is empty.
	AppendKey func(dst, text []byte) []byte
	// Searchable columns know the documents of each entry.
	Searchable bool
}

// Verbatim reports whether every text is its own key.
func (c *Strings) Verbatim() bool { return len(c.Dictionary.payloads) == 0 }

// Written returns the text at a Cursor in the Dictionary of Strings, as it was written.
func (c *Cursor) Written() []byte {
	if len(c.Payload) == 0 {
		return c.Key
	}
	return c.Payload
}

// DocsOf returns the documents that have an entry of a Searchable column.
func (c *Strings) DocsOf(ordinal int) roaring.View {
	if lows := c.lows[c.starts[ordinal]:c.starts[ordinal+1]]; len(lows) > 0 {
		return roaring.View{Len: len(lows), Lows: lows}
	}
	i, _ := slices.BinarySearchFunc(c.dense, ordinal, func(e denseEntry, ordinal int) int { return int(e.ordinal) - ordinal })
	return roaring.View{Len: int(c.dense[i].docs), Bits: &c.bitmaps[i]}
}

// fillStrings takes the Builder's dictionary, of which the cells use every entry.
func (b *Builder) fillStrings(s *Segment, column int, from *cells) {
	c, before := &s.Strings[column], s.Bytes
	c.Dictionary, c.Spellings = b.dictionary.finish(s), b.dictionary.mostRepeats+1
	c.fill(s, from, uint64(c.Dictionary.Len), 1<<4-1)
	if b.format.Strings[column].Searchable && c.MaxCode > 0 {
		b.invert(s, c, from)
	}
	c.Bytes = s.Bytes - before
}

// invert is a counting sort of the documents by their codes.
func (b *Builder) invert(s *Segment, c *Strings, from *cells) {
	b.counts = zeroed(b.counts, c.Dictionary.Len+1)
	counts := b.counts
	b.eachPair(from, len(counts), func(_ uint16, code uint64) { counts[code]++ })

	// From here on a count is where the code's next document goes: a place in the lows, or else a bitmap.
	const isDense = 1 << 31
	var dense []denseEntry
	var lows uint32
	c.starts = allocate[uint32](s, len(counts))
	c.starts[0] = 0
	for code := 1; code < len(counts); code++ {
		if n := counts[code]; n > roaring.MaxArrayLen {
			counts[code], dense = isDense+uint32(len(dense)), append(dense, denseEntry{uint32(code - 1), n})
		} else {
			counts[code], lows = lows, lows+n
		}
		c.starts[code] = lows
	}
	c.lows, c.dense, c.bitmaps = allocate[uint16](s, int(lows)), keep(s, dense), allocate[roaring.Words](s, len(dense))
	clear(c.bitmaps)
	b.eachPair(from, len(counts), func(doc uint16, code uint64) {
		if at := counts[code]; at >= isDense {
			c.bitmaps[at-isDense][doc/64] |= 1 << (doc % 64)
		} else {
			c.lows[at] = doc
			counts[code]++
		}
	})
}

// eachPair visits the different codes of each document in turn.
func (b *Builder) eachPair(from *cells, codes int, visit func(doc uint16, code uint64)) {
	if len(from.rest) > 0 {
		b.lastDocs = zeroed(b.lastDocs, codes)
	}
	rest := 0
	for i, first := range from.first {
		doc := uint16(i)
		if first != 0 {
			visit(doc, first)
		}
		for ; rest < len(from.rest) && from.restDocs[rest] == doc; rest++ {
			if code := from.rest[rest]; code != first && b.lastDocs[code] != doc+1 {
				b.lastDocs[code] = doc + 1
				visit(doc, code)
			}
		}
	}
}
