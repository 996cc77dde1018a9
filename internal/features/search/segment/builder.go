package segment

import (
	"bytes"
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/features/search/analysis"
)

// A Format is what all segments of an index have in common.
type Format struct {
	// Numbers begins with the FixedColumns.
	Numbers []NumbersFormat
	Strings []StringsFormat
	Text    []TextFormat

	StopWords   *analysis.StopWords
	NoPositions bool
}

// A Builder makes one segment, on one goroutine. Its memory serves the next.
type Builder struct {
	format *Format
	memory *Memory
	pause  func()

	keys    []Key
	numbers []cells
	strings []stringCells
	text    textCells

	dictionary        dictionaryWriter
	word              wordWriter
	sorter            sorter
	entries, payloads texts
	counts            []uint32
	lastDocs          []uint16
}

type stringCells struct {
	cells
	written interner
}

// pauseEntries is how many entries of a dictionary are dealt with between pauses.
const pauseEntries = 64

var builders = sync.Pool{New: func() any { return new(Builder) }}

// NewBuilder returns a Builder that calls pause every few microseconds of its longer tasks. End its use with Finish or Merge.
func NewBuilder(format *Format, memory *Memory, pause func()) *Builder {
	b := builders.Get().(*Builder)
	b.format, b.memory, b.pause, b.keys = format, memory, pause, b.keys[:0]
	b.numbers = slices.Grow(b.numbers[:0], len(format.Numbers))[:len(format.Numbers)]
	b.strings = slices.Grow(b.strings[:0], len(format.Strings))[:len(format.Strings)]
	for i := range b.numbers {
		b.numbers[i].reset()
	}
	for i := range b.strings {
		b.strings[i].reset()
		b.strings[i].written.reset()
	}
	b.text.reset()
	b.sorter.pause = pause
	return b
}

func (b *Builder) release() {
	b.format, b.memory, b.pause, b.sorter.pause = nil, nil, nil, nil
	b.text.tokenizer.Reset(nil, nil)
	builders.Put(b)
}

// Begin starts the next document, of at most MaxDocs.
func (b *Builder) Begin(key Key) {
	b.keys = append(b.keys, key)
	b.text.begin()
}

// AddNumber gives the document a value that is not NaN.
func (b *Builder) AddNumber(column int, f float64) { b.numbers[column].add(len(b.keys)-1, Ordered(f)) }

// AddString gives the document a value.
func (b *Builder) AddString(column int, text []byte) {
	c := &b.strings[column]
	c.add(len(b.keys)-1, uint64(c.written.numberOf(text)+1))
}

// Finish returns the segment, which has at least one document.
func (b *Builder) Finish() *Segment {
	defer b.release()
	s := newSegment(b.memory, len(b.keys), len(b.numbers), len(b.strings))
	for doc, key := range b.keys {
		s.shards[doc], s.ids[doc] = key.Shard, key.ID
	}
	b.finishText(s)
	for i := range b.numbers {
		b.fillNumbers(s, i, &b.numbers[i])
	}
	for i := range b.strings {
		b.finishStrings(s, i)
		b.pause()
	}
	return s
}

func (b *Builder) finishStrings(s *Segment, column int) {
	c := &b.strings[column]
	b.entries.reset()
	b.payloads.reset()
	for i := range c.written.ends {
		text := c.written.at(i)
		b.entries.bytes = b.format.Strings[column].AppendKey(b.entries.bytes, text)
		b.entries.end()
		if bytes.Equal(b.entries.at(i), text) {
			text = nil
		}
		b.payloads.add(text)
		if i%pauseEntries == 0 {
			b.pause()
		}
	}
	b.dictionary.reset()
	b.counts = zeroed(b.counts, len(c.written.ends)+1)
	for i, item := range b.sorter.sort(&b.entries, &b.payloads) {
		if i%pauseEntries == 0 {
			b.pause()
		}
		b.dictionary.addWith(b.entries.at(int(item.Value)), b.payloads.at(int(item.Value)))
		b.counts[item.Value+1] = uint32(b.dictionary.Len)
	}
	translate(c.both(), b.counts)
	b.fillStrings(s, column, &c.cells)
}

func translate(lists [2][]uint64, fresh []uint32) {
	for _, codes := range lists {
		for i, code := range codes {
			codes[i] = uint64(fresh[code])
		}
	}
}
