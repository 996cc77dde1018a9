package schema

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// Module is the name under which Redis's dumps hold definitions. What the indexes contain is not in dumps.
const Module = "ft_index0"

// The versions of the layout, by what they added. Redis 8.0 writes indexAllVersion.
const (
	oldestVersion = 17 + iota
	pathVersion
	vectorVersion
	blobSizeVersion
	multiVersion
	tieredVersion
	shapeVersion
	indexAllVersion
	vamanaVersion
	newestVersion
)

// The flags of an index.
const (
	hasOffsets      = 0x1
	hasFields       = 0x2
	hasStopWords    = 0x8
	hasFreqs        = 0x10
	hasByteOffsets  = 0x40
	isWide          = 0x80
	hasSynonyms     = 0x100
	isTemporary     = 0x200
	hasPhonetic     = 0x400
	skipsScan       = 0x1000
	hasFieldAlias   = 0x4000
	hasVector       = 0x8000
	hasSuffixTrie   = 0x10000
	hasUnordered    = 0x20000
	hasShape        = 0x40000
	hasNonEmptyText = 0x80000
)

// The flags of a TAG field.
const (
	tagCaseSensitive = 0x1
	tagDefaults      = 0x6
)

// options returns the switches of a field in the order of their bits. One is for fields of several types, which no command makes.
func (f *Field) options() [10]*bool {
	return [...]*bool{
		&f.Sortable, &f.NoStem, &f.NoIndex, &f.Phonetic, new(bool), &f.Unnormalized, &f.SuffixTrie, &f.Unordered, &f.IndexEmpty, &f.IndexMissing,
	}
}

func bitIf(set bool, bit uint64) uint64 {
	if set {
		return bit
	}
	return 0
}

// An encoder writes operands. Most texts end in a zero byte.
type encoder struct {
	rdb.ModuleWriter
	version int
}

func (e *encoder) numbers(numbers ...int) {
	for _, n := range numbers {
		e.ModuleWriter = e.Unsigned(uint64(n))
	}
}

func (e *encoder) flag(set bool)     { e.ModuleWriter = e.Unsigned(bitIf(set, 1)) }
func (e *encoder) float(f float64)   { e.ModuleWriter = e.Double(f) }
func (e *encoder) bytes(text string) { e.ModuleWriter = e.Text([]byte(text)) }
func (e *encoder) text(text string)  { e.bytes(text + "\x00") }

func (e *encoder) list(texts []string, write func(string)) {
	e.numbers(len(texts))
	for _, text := range texts {
		write(text)
	}
}

// Encode returns definitions for rdb.AppendModuleAux, in the oldest version since Redis 8.0 that can hold them.
func Encode(definitions []*Definition) []byte {
	version := indexAllVersion
	for _, d := range definitions {
		if slices.ContainsFunc(d.Fields, func(f Field) bool { return f.Vector.Algorithm == Vamana || f.Vector.Epsilon != 0 }) {
			version = vamanaVersion
		}
	}
	e := encoder{rdb.BeginModuleAux(Module, version, rdb.BeforeKeys), version}
	e.numbers(len(definitions))
	for _, d := range definitions {
		e.definition(d)
	}
	return e.End()
}

func (d *Definition) flags() uint64 {
	flags := bitIf(!d.NoOffsets, hasOffsets) | bitIf(!d.NoFields, hasFields) | bitIf(!d.NoFreqs, hasFreqs) | bitIf(!d.NoHighlights, hasByteOffsets) |
		bitIf(d.StopWords != analysis.DefaultStopWords, hasStopWords) | bitIf(d.Synonyms != nil, hasSynonyms) |
		bitIf(d.ManyTextFields, isWide) | bitIf(d.Temporary, isTemporary) | bitIf(d.SkipInitialScan, skipsScan)
	for i := range d.Fields {
		f := &d.Fields[i]
		flags |= bitIf(f.Phonetic, hasPhonetic) | bitIf(f.Name != f.Identifier, hasFieldAlias) | bitIf(f.Unordered, hasUnordered) |
			bitIf(f.Type == Vector, hasVector) | bitIf(f.Type == GeoShape, hasShape) | bitIf(f.Type == Text && f.SuffixTrie, hasSuffixTrie) |
			bitIf((f.Type == Text || f.Type == Tag) && !f.IndexEmpty, hasNonEmptyText)
	}
	return flags
}

func (e *encoder) definition(d *Definition) {
	e.text(d.Name)
	e.numbers(int(d.flags()), len(d.Fields))
	sortable := 0
	for i := range d.Fields {
		if f := &d.Fields[i]; f.Sortable {
			e.field(f, sortable)
			sortable++
		} else {
			e.field(f, -1)
		}
	}
	e.text(d.KeyType())
	e.list(d.Prefixes, e.text)
	for _, optional := range []string{d.Filter, d.LanguageField, d.ScoreField, d.PayloadField} {
		if e.flag(optional != ""); optional != "" {
			e.text(optional)
		}
	}
	e.float(d.Score)
	e.numbers(int(d.Language))
	e.flag(d.IndexAll)
	if d.StopWords != analysis.DefaultStopWords {
		e.list(d.StopWords.Words(), e.bytes)
	}
	if d.Synonyms != nil {
		e.list(d.Synonyms.Words(), func(word string) {
			e.text(word)
			e.list(d.Synonyms.Of([]byte(word)), func(term string) { e.text(term[1:]) })
		})
	}
	if d.Temporary {
		e.numbers(d.IdleSeconds * 1000)
	} else {
		e.numbers(-1000)
	}
	e.list(d.Aliases, e.text)
}

func (e *encoder) field(f *Field, sortIndex int) {
	e.text(f.Name)
	if e.flag(f.Identifier != f.Name); f.Identifier != f.Name {
		e.text(f.Identifier)
	}
	options := 0
	for bit, option := range f.options() {
		options |= int(bitIf(*option, 1<<bit))
	}
	e.numbers(1<<f.Type, options, sortIndex)
	switch f.Type {
	case Text:
		e.numbers(int(uint16(f.TextID)))
		e.float(f.Weight)
	case Tag:
		e.numbers(tagDefaults | int(bitIf(f.CaseSensitive, tagCaseSensitive)))
		e.bytes(string([]byte{f.Separator}))
	case Vector:
		e.vector(&f.Vector)
	case GeoShape:
		e.flag(!f.Flat)
	}
}

// A decoder reads operands. After an error it reads zeros.
type decoder struct {
	rdb.ModuleReader
	*rdb.Value
}

func (r decoder) number() int   { return int(r.Unsigned()) }
func (r decoder) flag() bool    { return r.Unsigned() != 0 }
func (r decoder) bytes() []byte { return r.ModuleReader.Text() }
func (r decoder) text() string  { return string(bytes.TrimSuffix(r.bytes(), []byte{0})) }

func (r decoder) require(ok bool, what string) {
	if !ok {
		r.Corrupt("a search index with " + what)
	}
}

// repeat reads a count, and calls read that often.
func (r decoder) repeat(read func()) {
	for n := r.Unsigned(); n > 0 && r.OK(); n-- {
		read()
	}
}

// Decode reads what Encode or Redis wrote.
func Decode(data []byte) (definitions []*Definition, err error) {
	v := rdb.OpenModuleAux(data)
	if v.ModuleVersion < oldestVersion || v.ModuleVersion > newestVersion {
		v.Unsupported("search indexes of an unknown version")
	}
	r := decoder{v.Module(), v}
	r.repeat(func() { definitions = append(definitions, r.definition()) })
	r.End()
	return definitions, v.Err()
}

func (r decoder) definition() *Definition {
	d := &Definition{Name: r.text(), StopWords: analysis.DefaultStopWords}
	flags := r.Unsigned()
	has := func(flag uint64) bool { return flags&flag != 0 }
	d.NoOffsets, d.NoFields, d.NoFreqs, d.NoHighlights = !has(hasOffsets), !has(hasFields), !has(hasFreqs), !has(hasByteOffsets) || !has(hasOffsets)
	d.ManyTextFields, d.Temporary, d.SkipInitialScan = has(isWide) && !d.NoFields, has(isTemporary), has(skipsScan)
	r.repeat(func() {
		f := r.field()
		r.require(d.FieldNamed(f.Name) < 0, "two fields of one name")
		r.require(d.add(f) == nil, "too many fields")
	})
	r.require(len(d.Fields) > 0, "no field")
	d.JSON = r.text() == "JSON"
	r.repeat(func() { d.Prefixes = append(d.Prefixes, r.text()) })
	r.require(len(d.Prefixes) > 0, "no prefix")
	for _, optional := range []*string{&d.Filter, &d.LanguageField, &d.ScoreField, &d.PayloadField} {
		if r.flag() {
			*optional = r.text()
		}
	}
	d.Score = r.Double()
	language := r.Unsigned()
	d.Language = analysis.Language(min(language, 255))
	r.require(d.Language.Valid() && d.Score >= 0 && d.Score <= 1, "an invalid language or score")
	d.IndexAll = r.ModuleVersion >= indexAllVersion && r.flag()
	if has(hasStopWords) {
		var words []string
		r.repeat(func() { words = append(words, string(r.bytes())) })
		d.StopWords = analysis.NewStopWords(words)
	}
	if has(hasSynonyms) {
		var all []analysis.Membership
		r.repeat(func() {
			word := r.text()
			r.repeat(func() { all = append(all, analysis.Membership{Word: word, Group: r.text()}) })
		})
		d.Synonyms = d.Synonyms.With(all)
	}
	if millis := r.number(); d.Temporary {
		d.IdleSeconds = min(max(millis/1000, 0), maxIdleSeconds)
	}
	r.repeat(func() { d.Aliases = append(d.Aliases, r.text()) })
	return d
}

func (r decoder) field() Field {
	f := Field{Name: r.text(), Weight: 1}
	if f.Identifier = f.Name; r.ModuleVersion >= pathVersion && r.flag() {
		f.Identifier = r.text()
	}
	types, options, _ := r.Unsigned(), r.Unsigned(), r.Unsigned()
	f.Type = Type(bits.TrailingZeros64(types))
	r.require(bits.OnesCount64(types) == 1 && f.Type <= GeoShape, "a field of an unknown type")
	for bit, option := range f.options() {
		*option = options>>bit&1 != 0
	}
	switch f.Type {
	case Text:
		_, f.Weight = r.Unsigned(), r.Double()
	case Tag:
		f.CaseSensitive = r.Unsigned()&tagCaseSensitive != 0
		if separator := r.bytes(); len(separator) > 0 {
			f.Separator = separator[0]
		}
	case Vector:
		f.Vector = r.vector()
	case GeoShape:
		f.Flat = r.ModuleVersion < shapeVersion || !r.flag()
	}
	return f
}
