// Package schema says what an index holds: its definition, the arguments of FT.CREATE that spell it, and its form in Redis's dumps.
package schema

import (
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/analysis"
)

// The limits of a definition.
const (
	MaxFields     = 1024
	MaxTextFields = 128
	MaxPrefixes   = 1_000_000
)

// A Definition says what an index holds. It never changes: FT.ALTER and the like make another.
type Definition struct {
	Name    string
	Aliases []string
	JSON    bool // or else hashes
	// Prefixes has at least one, which may be empty.
	Prefixes []string
	// Filter is an expression that a document must pass, or empty.
	Filter string
	// Fields keep their numbers when more are added.
	Fields []Field

	Language analysis.Language
	Score    float64
	// These name a field of the hash, or a path, with the document's own language, score and payload. They may be empty.
	LanguageField, ScoreField, PayloadField string

	StopWords *analysis.StopWords
	Synonyms  *analysis.Synonyms // nil for none

	// NoOffsets implies NoHighlights.
	NoOffsets, NoHighlights, NoFields, NoFreqs bool
	SkipInitialScan                            bool
	// These two are only reported.
	ManyTextFields, IndexAll bool
	// A Temporary index is dropped with its documents after IdleSeconds without use.
	Temporary   bool
	IdleSeconds int
}

// A Type is the kind of a Field.
type Type uint8

// The types.
const (
	Text Type = iota
	Numeric
	Geo
	Tag
	Vector
	GeoShape
)

var typeNames = [...]string{"TEXT", "NUMERIC", "GEO", "TAG", "VECTOR", "GEOSHAPE"}

func (t Type) String() string { return typeNames[t] }

// A Field is a part of documents that is indexed.
type Field struct {
	Identifier string // its name in hashes, or its path in JSON
	Name       string // its name in queries
	Type       Type

	Sortable bool
	// Unnormalized is UNF, given or implied: a Sortable field sorts by its own text, rather than in lower case.
	Unnormalized                      bool
	NoIndex, IndexEmpty, IndexMissing bool
	SuffixTrie                        bool

	// TextID numbers the TEXT fields that are indexed, for a TextMask. It is -1 for all others.
	TextID           int
	Weight           float64
	NoStem, Phonetic bool
	// Unordered says that a path yields its texts in no set order, so that positions mean nothing.
	Unordered bool

	// Separator splits a TAG field. It is 0 for none, which is the default for JSON.
	Separator     byte
	CaseSensitive bool

	// Flat says that a GEOSHAPE lies in a plane, and not on the globe.
	Flat bool

	Vector VectorOptions
}

// A TextMask is a set of TEXT fields, by their TextID.
type TextMask [2]uint64

// AllText has every field that an index could have.
var AllText = TextMask{^uint64(0), ^uint64(0)}

// Has reports whether a field is in the set.
func (m TextMask) Has(textID int) bool { return textID >= 0 && m[textID>>6]>>(textID&63)&1 != 0 }

// With returns the set with one more field. It ignores -1.
func (m TextMask) With(textID int) TextMask {
	if textID >= 0 {
		m[textID>>6] |= 1 << (textID & 63)
	}
	return m
}

// And returns the fields that are in both sets.
func (m TextMask) And(other TextMask) TextMask { return TextMask{m[0] & other[0], m[1] & other[1]} }

// FieldNamed returns the number of a field, or -1.
func (d *Definition) FieldNamed(name string) int {
	for i := range d.Fields {
		if d.Fields[i].Name == name {
			return i
		}
	}
	return -1
}

// Covers reports whether a key has one of the prefixes.
func (d *Definition) Covers(key []byte) bool {
	return slices.ContainsFunc(d.Prefixes, func(prefix string) bool { return strings.HasPrefix(mem.String(key), prefix) })
}

// Fold returns a tag as it is indexed. It allocates only if that differs.
func (f *Field) Fold(tag string) string {
	if f.CaseSensitive {
		return tag
	}
	return analysis.Fold(tag)
}
