package searchcmd

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/highlight"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/words"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// markup is what HIGHLIGHT and SUMMARIZE ask for.
type markup struct {
	wanted bool
	all    style
	// named has the fields that were listed. If it has any, all applies to no others unless they are in RETURN.
	named map[string]style
	order []string // of named
}

type style struct {
	tags    *highlight.Tags
	summary *highlight.Summary
}

// or returns a style that has of another what it lacks.
func (s style) or(other style) style {
	return style{cmp.Or(s.tags, other.tags), cmp.Or(s.summary, other.summary)}
}

// read reads what follows either keyword.
func (m *markup) read(r *words.Reader) {
	keyword, options := r.Option, *r
	var names [][]byte
	if options.Take("FIELDS") {
		names = options.List()
	}
	var s style
	if keyword == "HIGHLIGHT" {
		s.tags = &highlight.Tags{Open: "<b>", Close: "</b>"}
	} else {
		s.summary = &highlight.Summary{Passages: 3, Words: 20, Separator: "... "}
	}
	for s.readOption(&options) {
	}
	if options.Err != nil || len(names)+len(m.named) > maxNames {
		r.Fail(fault.Arguments, "Bad arguments for %s", keyword)
		return
	}
	if *r, m.wanted = options, true; len(names) == 0 {
		m.all = s.or(m.all)
	} else if m.named == nil {
		m.named = map[string]style{}
	}
	for _, name := range names {
		if _, known := m.named[string(name)]; !known {
			m.order = append(m.order, string(name))
		}
		m.named[string(name)] = s.or(m.named[string(name)])
	}
}

func (s style) readOption(r *words.Reader) (known bool) {
	switch {
	case s.tags != nil && r.Take("TAGS"):
		s.tags.Open, s.tags.Close = r.Text(), r.Text()
	case s.summary == nil:
		return false
	case r.Take("FRAGS"):
		s.summary.Passages = r.Int(0, math.MaxUint32)
	case r.Take("LEN"):
		s.summary.Words = r.Int(0, math.MaxUint32)
	case r.Take("SEPARATOR"):
		s.summary.Separator = r.Text()
	default:
		return false
	}
	return true
}

func (s *searching) checkMarkup() error {
	switch d := s.index.Definition; {
	case !s.markup.wanted:
		return nil
	case d.JSON:
		return fault.BadQuery.Errorf("HIGHLIGHT/SUMMARIZE is not supported with JSON indexes")
	case d.NoHighlights:
		return fault.BadQuery.Errorf("Cannot use HIGHLIGHT/SUMMARIZE because NOOFSETS was specified at index level")
	case s.noContent || s.count == 0:
		return nil
	}
	for _, name := range s.markup.order {
		if s.returned == nil && s.index.FieldNamed(name) < 0 {
			return fault.NoProperty.Errorf("No such property `%s`", name)
		}
	}
	if i := slices.IndexFunc(s.returned, func(c column) bool { return c.field == nil && s.styleOf(c.name) != style{} }); i >= 0 {
		return fault.BadQuery.Errorf("Property `%s` is not in schema", s.returned[i].name)
	}
	return nil
}

func (s *searching) styleOf(name string) style {
	own, isNamed := s.markup.named[name]
	if isNamed || s.markup.named == nil || s.returned != nil {
		return own.or(s.markup.all)
	}
	return style{}
}

// marking is what results needs for markup.
type marking struct {
	marker highlight.Marker
	// matched has those terms of the query that the current document has, with what each is worth to a summary.
	matched  map[string]float64
	worths   map[string]float64 // of all terms so far
	language analysis.Language
	marked   []byte
	// markingBytes have been reserved for the marker.
	markingBytes int
}

var stemmers = sync.Pool{New: func() any { return new(analysis.Stemmer) }}

func (out *results) findTerms() {
	if out.matched == nil {
		out.matched, out.worths = map[string]float64{}, map[string]float64{}
	}
	clear(out.matched)
	for _, term := range out.matcher.Matched(out.hit.Doc) {
		if _, known := out.worths[term]; !known {
			out.worths[term] = math.Logb(1 + float64(out.view.Len()+1)/float64(max(out.view.WordDocs(term), 1)))
		}
		out.matched[term] = out.worths[term]
	}
}

// find looks for the words of a field that are indexed under any matched term.
func (out *results) find(f *schema.Field, text []byte) int {
	stemmer, d := stemmers.Get().(*analysis.Stemmer), out.index.Definition
	defer stemmers.Put(stemmer)
	var sound []byte
	return out.marker.Find(text, d.StopWords, func(word []byte) (term highlight.Term, found bool) {
		try := func(candidate []byte) {
			if worth, has := out.matched[string(candidate)]; has && !found && len(candidate) > 0 {
				term, found = highlight.Term{Text: string(candidate), Worth: worth}, true
			}
		}
		try(word)
		for _, group := range d.Synonyms.Of(word) {
			try(mem.StringBytes(group))
		}
		if f.Phonetic && len(word) >= analysis.MinSoundBytes {
			sound = analysis.AppendSound(sound[:0], word)
			try(sound)
		}
		if !f.NoStem && len(word) >= analysis.MinStemBytes {
			try(stemmer.Term(out.language, word))
		}
		return term, found
	})
}

// languageOf returns that of a hash.
func (out *results) languageOf(cell *value.Cell) analysis.Language {
	if name := out.index.LanguageField; name != "" {
		if language, known := analysis.FindLanguage(out.loader.load(&source{identifier: name}, nil, cell).Text); known {
			return language
		}
	}
	return out.index.Language
}

// mark returns the text of a property as it is to be shown. That lasts until the next call.
func (out *results) mark(name string, text []byte) []byte {
	s, matches := out.styleOf(name), 0
	if s == (style{}) {
		return text
	}
	if out.Refuse(out.call.Reserve(max(highlight.BytesForEachByte*len(text)-out.markingBytes, 0))); out.Err != nil {
		return nil
	}
	out.markingBytes = max(out.markingBytes, highlight.BytesForEachByte*len(text))
	if i := out.index.FieldNamed(name); i >= 0 && out.index.Fields[i].Type == schema.Text && !out.index.Fields[i].NoIndex {
		matches = out.find(&out.index.Fields[i], text)
	}
	var tags highlight.Tags
	if s.tags != nil {
		tags = *s.tags
	}
	added := len(tags.Open) + len(tags.Close)
	if s.summary != nil {
		added += len(s.summary.Separator)
	}
	switch out.Refuse(out.call.Reserve(2 * max(added*matches-cap(out.marked), 0))); {
	case out.Err != nil, matches == 0 && s.tags != nil:
		return text
	case matches == 0:
		out.marked = highlight.AppendBeginning(out.marked[:0], text, *s.summary)
	case s.summary == nil:
		out.marked = out.marker.AppendMarked(out.marked[:0], text, tags)
	default:
		out.marked = out.marker.AppendSummary(out.marked[:0], text, *s.summary, tags)
	}
	return out.marked
}
