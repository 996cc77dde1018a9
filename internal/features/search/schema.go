package search

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/query"
)

// DB is the only database that has indexes, as on Redis.
const DB = 0

// A Definition says what an index holds. It does not change.
type Definition struct {
	Name     string
	Prefixes []string // at least one, which may be empty
	Fields   []Field
	// Source is the arguments of the FT.CREATE that made it.
	Source []string
}

// A Field is a field of hashes that is indexed.
type Field struct {
	Identifier string // its name in hashes
	Name       string // its name in queries
	Numeric    bool
	// Sortable is only reported, as every field is.
	Sortable bool

	Separator     byte
	CaseSensitive bool
}

// FieldNamed returns the number of a field, or -1.
func (d *Definition) FieldNamed(name string) int {
	return slices.IndexFunc(d.Fields, func(f Field) bool { return f.Name == name })
}

// Schema is the query.Schema of the index.
func (d *Definition) Schema(name string) (field int, takes query.Op) {
	if field = d.FieldNamed(name); field >= 0 && d.Fields[field].Numeric {
		return field, query.Range
	}
	return field, query.Tags
}

func (d *Definition) covers(key []byte) bool {
	for _, prefix := range d.Prefixes {
		if strings.HasPrefix(mem.String(key), prefix) {
			return true
		}
	}
	return false
}

// fold returns a tag as it is indexed. Of bytes that are not UTF-8, only ASCII letters have a case.
func (f *Field) fold(tag string) string {
	switch {
	case f.CaseSensitive:
		return tag
	case utf8.ValidString(tag):
		return strings.ToLower(tag)
	}
	folded := []byte(tag)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return string(folded)
}

// split returns the distinct tags in a field's text.
func (f *Field) split(text string) (tags []string) {
	for tag := range strings.SplitSeq(text, string([]byte{f.Separator})) {
		if tag = strings.Trim(tag, " \t\r\n\v\f"); tag != "" {
			tags = append(tags, f.fold(tag))
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}
