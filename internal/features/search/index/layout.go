package index

import (
	"bytes"
	"math"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/nearest"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/segment"
)

// The columns of numbers that concern a whole document. One in which no document has a value costs nothing.
const (
	deadlineColumn = segment.FixedColumns + iota
	mendedColumn   // when the fields expire that keep it from being indexed
	scoreColumn    // unless it is the index's
	slotColumn     // in a cluster
	serialColumn   // if there are vectors
	documentColumns
)

const noColumn = -1

// A field is where the values of a schema.Field go.
type field struct {
	*schema.Field
	// numbers is the first of four for a GEOSHAPE, which have its bounds.
	numbers, strings int
	// deadlines has when the field of a hash expires, and missing has 1 for documents that lack it.
	deadlines, missing int
	vectors            *nearest.Field
	// sortsOtherwise is set once a SORTABLE tag has been indexed whose key is not what it sorts by.
	sortsOtherwise atomic.Bool
}

// A layout maps a Definition to the columns of segments.
type layout struct {
	format     segment.Format
	fields     []field
	textFields []*field // by their TextID
	// subkeyBits has the engine.SubkeyBit of every field of a hash that matters.
	subkeyBits uint64
	hasVectors bool
}

func newLayout(d *schema.Definition, pool *mem.Pool) layout {
	l := layout{fields: make([]field, len(d.Fields))}
	l.format = segment.Format{Numbers: make([]segment.NumbersFormat, documentColumns), StopWords: d.StopWords, NoPositions: d.NoOffsets}
	for i := range d.Fields {
		f := &l.fields[i]
		*f = field{Field: &d.Fields[i], numbers: noColumn, strings: noColumn, deadlines: l.addNumbers(1), missing: noColumn}
		if f.IndexMissing {
			f.missing = l.addNumbers(1)
		}
		l.place(f, pool)
		l.watch(f.Identifier)
	}
	for _, name := range []string{d.LanguageField, d.ScoreField} {
		if name != "" {
			l.watch(name)
		}
	}
	return l
}

func (l *layout) watch(name string) { l.subkeyBits |= engine.SubkeyBit([]byte(name)) }

func (l *layout) place(f *field, pool *mem.Pool) {
	switch f.Type {
	case schema.Numeric, schema.Geo:
		f.numbers = l.addNumbers(1)
		l.format.Numbers[f.numbers].Searchable = true
	case schema.Tag:
		f.strings = l.addStrings(f.appendTag, !f.NoIndex)
	case schema.GeoShape:
		f.numbers, f.strings = l.addNumbers(4), l.addStrings(appendVerbatim, false)
	case schema.Vector:
		f.vectors, l.hasVectors = nearest.New(f.Vector, pool), true
	case schema.Text:
		if f.foldsToSort() {
			f.strings = l.addStrings(analysis.AppendSortKey, false)
		} else if f.Sortable {
			f.strings = l.addStrings(appendVerbatim, false)
		}
		if f.TextID >= 0 {
			l.addText(f)
		}
	}
}

func (l *layout) addNumbers(n int) (first int) {
	l.format.Numbers = append(l.format.Numbers, make([]segment.NumbersFormat, n)...)
	return len(l.format.Numbers) - n
}

func (l *layout) addStrings(appendKey func(dst, text []byte) []byte, searchable bool) int {
	l.format.Strings = append(l.format.Strings, segment.StringsFormat{AppendKey: appendKey, Searchable: searchable})
	return len(l.format.Strings) - 1
}

func (l *layout) addText(f *field) {
	const stemShare = 0.2
	whole := func(weight float32) uint32 { return uint32(min(max(weight, 1), math.MaxUint16)) }
	weight := float32(f.Weight)
	l.textFields = append(l.textFields, f)
	l.format.Text = append(l.format.Text, segment.TextFormat{
		Weight: whole(weight), StemWeight: whole(float32(float64(weight) * stemShare)),
		Stemmed: !f.NoStem, Phonetic: f.Phonetic, IndexEmpty: f.IndexEmpty,
	})
}

func (f *field) foldsToSort() bool { return f.Sortable && !f.Unnormalized }

func appendVerbatim(dst, text []byte) []byte { return append(dst, text...) }

// A TAG field keeps the pieces between its separators as they were written, so that its whole text can be put together again.

// trim returns the tag in a piece, in its own letter case.
func (f *field) trim(piece []byte) []byte {
	if f.Separator == 0 {
		return piece
	}
	return bytes.Trim(piece, " \t\n\v\f\r")
}

func (f *field) appendTag(dst, piece []byte) []byte {
	if f.CaseSensitive {
		return append(dst, f.trim(piece)...)
	}
	keyed := analysis.AppendFolded(dst, f.trim(piece))
	if f.foldsToSort() && !f.sortsOtherwise.Load() && !analysis.SortsAsItIs(keyed[len(dst):]) {
		f.sortsOtherwise.Store(true)
	}
	return keyed
}

// indexedBytes estimates what indexing a text of the field takes.
func (f *field) indexedBytes(text []byte) int {
	const copies, pieceBytes = 4, 160
	switch f.Type {
	case schema.Numeric, schema.Geo:
		return 0
	case schema.Vector:
		return copies * len(text)
	case schema.Tag:
		return copies*len(text) + pieceBytes*bytes.Count(text, []byte{f.Separator})
	}
	return textGrowth * len(text)
}

// textGrowth is how many times its size a text may take while it is indexed.
const textGrowth = 24
