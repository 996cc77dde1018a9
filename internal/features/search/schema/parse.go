package schema

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/words"
	"github.com/redstartdb/redstart/internal/types/json/jsonpath"
)

// narrowTextFields is how many TEXT fields Redis can add to an index that did not begin with more, or with MAXTEXTFIELDS.
const narrowTextFields = 32

const maxIdleSeconds = 100 * 365 * 24 * 3600

// Parse reads the arguments of FT.CREATE. It does not look into paths and the filter. Errors are replies.
func Parse(args [][]byte) (*Definition, error) {
	r := &words.Reader{Rest: args, Option: "FT.CREATE"}
	d := &Definition{Name: r.Text(), Score: 1, StopWords: analysis.DefaultStopWords}
	for d.parseOption(r) {
	}
	if len(d.Prefixes) == 0 {
		d.Prefixes = []string{""}
	}
	switch {
	case d.ManyTextFields && d.NoFields:
		r.Fail(fault.BadQuery, "MAXTEXTFIELDS cannot be used with NOFIELDS")
	case len(d.Prefixes) > MaxPrefixes:
		r.Fail(fault.Limit, "Number of prefixes (%d) exceeds maximum allowed (%d)", len(d.Prefixes), MaxPrefixes)
	case !r.More():
		r.Fail(fault.Arguments, "No schema found")
	case !r.Take("SCHEMA"):
		r.Fail(fault.UnknownArgument, "Unknown argument `%s`", r.Next())
	}
	d.parseFields(r)
	return d, r.Err
}

// WithFields returns a definition that also has the fields in the arguments of FT.ALTER.
func (d *Definition) WithFields(args [][]byte) (*Definition, error) {
	r, altered := &words.Reader{Rest: args}, *d
	altered.Fields = slices.Clip(d.Fields)
	altered.parseFields(r)
	return &altered, r.Err
}

func (d *Definition) parseOption(r *words.Reader) (known bool) {
	switch {
	case r.Take("ON"):
		if d.JSON = r.Take("JSON"); !d.JSON && !r.Take("HASH") {
			r.Fail(fault.Rule, "Invalid rule type: %s", r.Next())
		}
	case r.Take("PREFIX"):
		d.Prefixes = words.Strings(r.List())
	case r.Take("FILTER"):
		if d.Filter = r.Text(); d.Filter == "" {
			r.Fail(fault.Rule, "Invalid expression")
		}
	case r.Take("LANGUAGE"):
		if d.Language, known = analysis.FindLanguage(r.Text()); !known {
			r.Fail(fault.Rule, "Invalid language")
		}
	case r.Take("SCORE"):
		var err error
		if d.Score, err = strconv.ParseFloat(r.Text(), 64); err != nil || !(d.Score >= 0 && d.Score <= 1) {
			r.Fail(fault.Rule, "Invalid score")
		}
	case r.Take("LANGUAGE_FIELD"):
		d.LanguageField = r.Text()
	case r.Take("SCORE_FIELD"):
		d.ScoreField = r.Text()
	case r.Take("PAYLOAD_FIELD"):
		d.PayloadField = r.Text()
	case r.Take("INDEXALL"):
		if d.IndexAll = r.Take("ENABLE"); !d.IndexAll && !strings.EqualFold(r.Text(), "DISABLE") {
			r.Fail(fault.Rule, "Invalid argument for `INDEXALL`, use ENABLE/DISABLE")
		}
	case r.Take("TEMPORARY"):
		seconds := r.Int(math.MinInt, math.MaxInt)
		d.Temporary, d.IdleSeconds = seconds != -1, min(max(seconds, 0), maxIdleSeconds)
	case r.Take("STOPWORDS"):
		d.StopWords = analysis.NewStopWords(words.Strings(r.List()))
	case r.Take("NOOFFSETS"):
		d.NoOffsets, d.NoHighlights = true, true
	case r.Take("NOHL"):
		d.NoHighlights = true
	case r.Take("NOFIELDS"):
		d.NoFields = true
	case r.Take("NOFREQS"):
		d.NoFreqs = true
	case r.Take("MAXTEXTFIELDS"):
		d.ManyTextFields = true
	case r.Take("SKIPINITIALSCAN"):
		d.SkipInitialScan = true
	case r.Take("ASYNC"), r.Take("NOSCOREIDX"):
	default:
		return false
	}
	return true
}

func (d *Definition) parseFields(r *words.Reader) {
	if !r.More() {
		r.Fail(fault.Arguments, "Fields arguments are missing")
	}
	for r.More() {
		f := Field{Identifier: r.Text()}
		if f.Name = f.Identifier; r.Take("AS") {
			f.Name = required(r)
		}
		if d.FieldNamed(f.Name) >= 0 {
			r.Fail(fault.BadQuery, "Duplicate field in schema - %s", f.Name)
		}
		d.parseType(r, &f)
		r.Refuse(d.add(f))
	}
}

// add gives a field its TextID.
func (d *Definition) add(f Field) error {
	if len(d.Fields) == MaxFields {
		return fault.Limit.Errorf("Schema is limited to %d fields", MaxFields)
	}
	if f.TextID = -1; f.Type == Text && !f.NoIndex {
		f.TextID = 0
		for i := range d.Fields {
			f.TextID = max(f.TextID, d.Fields[i].TextID+1)
		}
		if f.TextID == MaxTextFields {
			return fault.Limit.Errorf("Schema is limited to %d TEXT fields", MaxTextFields)
		}
		d.ManyTextFields = d.ManyTextFields || f.TextID >= narrowTextFields && !d.NoFields
	}
	d.Fields = append(d.Fields, f)
	return nil
}

func required(r *words.Reader) string {
	if !r.More() {
		r.Fail(fault.Arguments, "%s requires an argument", r.Option)
	}
	return r.Text()
}

func (d *Definition) parseType(r *words.Reader, f *Field) {
	found := slices.IndexFunc(typeNames[:], r.Take)
	switch {
	case found < 0 && r.More():
		r.Fail(fault.Arguments, "Invalid field type for field `%s`", f.Name)
	case found < 0:
		r.Fail(fault.Arguments, "Field `%s` does not have a type", f.Name)
	}
	switch f.Type, f.Weight = Type(max(found, 0)), 1; f.Type {
	case Tag:
		if !d.JSON {
			f.Separator = ','
		}
	case GeoShape:
		f.Flat = !r.Take("SPHERICAL") && r.Take("FLAT")
	case Vector:
		f.Vector.parse(r)
		if path, err := jsonpath.Compile(f.Identifier); d.JSON && err == nil {
			f.Vector.Multi = !path.IsDefinite()
		}
		f.IndexMissing = r.Take("INDEXMISSING")
		return
	}
	for f.parseOption(r) {
	}
	if f.Sortable && (d.JSON || f.Type == Numeric || f.CaseSensitive) {
		f.Unnormalized = true
	}
	if f.NoIndex && f.IndexMissing {
		r.Fail(fault.Arguments, "'Field cannot be defined with both `NOINDEX` and `INDEXMISSING` `%s` '", f.Name)
	}
}

// parseOption takes options in any order, where Redis wants SORTABLE and NOINDEX last.
func (f *Field) parseOption(r *words.Reader) (known bool) {
	// After those two, a word with a type behind it is the next field on Redis, whatever it spells.
	if (f.Sortable || f.NoIndex) && len(r.Rest) > 1 && !r.Is("SORTABLE") && !r.Is("NOINDEX") {
		if after := (words.Reader{Rest: r.Rest[1:]}); after.Is("AS") || slices.ContainsFunc(typeNames[:], after.Is) {
			return false
		}
	}
	textual := f.Type == Text || f.Type == Tag
	switch {
	case r.Take("SORTABLE"):
		f.Sortable, f.Unnormalized = true, r.Take("UNF") || f.Unnormalized
	case r.Take("NOINDEX"):
		f.NoIndex = true
	case r.Take("INDEXMISSING"):
		f.IndexMissing = true
	case textual && r.Take("INDEXEMPTY"):
		f.IndexEmpty = true
	case textual && r.Take("WITHSUFFIXTRIE"):
		f.SuffixTrie = true
	case f.Type == Text && r.Take("NOSTEM"):
		f.NoStem = true
	case f.Type == Text && r.Take("WEIGHT"):
		r.Option = "weight"
		f.Weight = r.Float()
	case f.Type == Text && r.Take("PHONETIC"):
		if f.Phonetic = slices.Contains([]string{"dm:en", "dm:fr", "dm:pt", "dm:es"}, required(r)); !f.Phonetic {
			r.Fail(fault.BadQuery, "Matcher Format: <2 chars algorithm>:<2 chars language>. Support algorithms: double metaphone (dm). "+
				"Supported languages: English (en), French (fr), Portuguese (pt) and Spanish (es)")
		}
	case f.Type == Tag && r.Take("CASESENSITIVE"):
		f.CaseSensitive = true
	case f.Type == Tag && r.Take("SEPARATOR"):
		if separator := required(r); len(separator) == 1 {
			f.Separator = separator[0]
		} else {
			r.Fail(fault.Arguments, "Tag separator must be a single character. Got `%s`", separator)
		}
	default:
		return false
	}
	return true
}
