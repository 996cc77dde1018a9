package index

import (
	"bytes"
	"slices"
	"sort"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/segment"
)

// A Facet asks how many matches have each value of a TAG or NUMERIC field.
type Facet struct {
	Field int
	// Edges, if there are any, rise and divide numbers into buckets. Each has those from its edge up to the next.
	Edges []float64
	// AsWritten gives each tag its commonest spelling, in place of its indexed form.
	AsWritten bool
}

// A Count is how many matches have a value. That of a bucket is its first edge.
type Count struct {
	Value Value
	Docs  int
}

// A tally counts for one Facet.
type tally struct {
	Facet
	view  *View
	field *field

	// byCode counts for a run of parts whose codes mean what they do in the coder, as is usual for a field with few values.
	byCode []uint32
	coder  *part

	buckets []int
	numbers map[float64]int

	tags  []tagCount
	texts []byte // has those of the latest tags
	// next is where the tag after the last is likely to be, as each part has its tags in order.
	next int
	// places has those of the tags. It is nil for as long as they have come in order.
	places map[string]int
}

type tagCount struct {
	tag       string
	docs      int
	spellings map[string]int
}

// Facets returns the counts for each Facet. Buckets are all there and in order, and other counts in none.
func (m *Matcher) Facets(facets []Facet) (counts [][]Count, total int) {
	v, tallies := m.view, make([]tally, len(facets))
	for i, facet := range facets {
		tallies[i] = tally{
			Facet: facet, view: v, field: &v.fields[facet.Field],
			buckets: make([]int, len(facet.Edges)+1), numbers: map[float64]int{},
		}
	}
	m.each(func(part int, set roaring.View, room *level) bool {
		p, docs := v.parts[part], []uint16(nil)
		other := v.push()
		defer v.pop()
		for i := 0; i < len(tallies) && v.Check(); i++ {
			t := &tallies[i]
			switch unexpired := v.unexpired(p, t.field, set, other); {
			case t.addWhole(p, unexpired):
			case unexpired.Len < set.Len:
				t.add(p, other.list(unexpired))
			default:
				if docs == nil {
					docs = room.list(set)
				}
				t.add(p, docs)
			}
		}
		total += set.Len
		return true
	})
	for i := range tallies {
		tallies[i].settle()
		counts = append(counts, tallies[i].counts())
	}
	return counts, total
}

// addWhole takes the counts from the postings, if every document of the part matches.
func (t *tally) addWhole(p *part, docs roaring.View) bool {
	if docs.Len < p.Docs || t.field.Type != schema.Tag || t.field.NoIndex || p.Strings[t.field.strings].Spellings > 1 {
		return false
	}
	column := &p.Strings[t.field.strings]
	if len(t.tags) == 0 && t.view.Reserve(column.Dictionary.Len*mem.SizeOf[tagCount]()) {
		t.tags = make([]tagCount, 0, column.Dictionary.Len)
	}
	for ordinal := range column.Dictionary.Len {
		t.count(p, uint64(ordinal+1), column.DocsOf(ordinal).Len)
	}
	return true
}

func (t *tally) add(p *part, docs []uint16) {
	column := p.columnOf(t.field)
	if column.MaxCode > uint64(min(16*len(docs)+256, segment.MaxDocs)) {
		t.eachCode(p, docs, func(code uint64) { t.count(p, code, 1) })
		return
	}
	if t.coder == nil || !t.sameCodes(t.coder, p) {
		t.settle()
		t.view.Reserve(4 * max(int(column.MaxCode)-cap(t.byCode), 0))
		t.coder, t.byCode = p, zeroed(t.byCode, int(column.MaxCode)+1)
	}
	if len(column.RestDocs) == 0 {
		column.Tally(t.byCode, docs)
	} else {
		t.eachCode(p, docs, func(code uint64) { t.byCode[code]++ })
	}
}

func (t *tally) sameCodes(a, b *part) bool {
	if t.field.Type == schema.Numeric {
		return a.Numbers[t.field.numbers].SameCodes(&b.Numbers[t.field.numbers])
	}
	return a.Strings[t.field.strings].Dictionary.Equal(&b.Strings[t.field.strings].Dictionary)
}

// settle turns counts by code into counts by value.
func (t *tally) settle() {
	for code := 1; code < len(t.byCode); code++ {
		if n := t.byCode[code]; n > 0 {
			t.count(t.coder, uint64(code), int(n))
		}
	}
}

// eachCode visits the codes of some documents. Of those in a document that count as the same, it visits one.
func (t *tally) eachCode(p *part, docs []uint16, visit func(code uint64)) {
	var own []uint64
	column, rest := p.columnOf(t.field), 0
	for _, low := range docs {
		own = append(own[:0], column.First(low))
		for ; rest < len(column.RestDocs) && column.RestDocs[rest] <= low; rest++ {
			if column.RestDocs[rest] == low {
				own = append(own, column.Rest(rest))
			}
		}
		slices.Sort(own)
		for i, code := range own {
			if code != 0 && (i == 0 || !t.same(p, own[i-1], code)) {
				visit(code)
			}
		}
	}
}

func (t *tally) same(p *part, a, b uint64) bool {
	switch v := t.view; {
	case a == b:
		return true
	case t.field.Type == schema.Numeric:
		return len(t.Edges) > 0 && t.bucketOf(p, a) == t.bucketOf(p, b)
	case b-a >= uint64(p.Strings[t.field.strings].Spellings):
		return false
	default:
		v.origins.MoveTo(&p.Strings[t.field.strings].Dictionary, int(a-1))
		v.cursor.MoveTo(&p.Strings[t.field.strings].Dictionary, int(b-1))
		return bytes.Equal(v.origins.Key, v.cursor.Key)
	}
}

// bucketOf returns how many edges a number has reached.
func (t *tally) bucketOf(p *part, code uint64) int {
	f := p.Numbers[t.field.numbers].Decode(code)
	return sort.Search(len(t.Edges), func(i int) bool { return t.Edges[i] > f })
}

func (t *tally) count(p *part, code uint64, docs int) {
	const entryBytes = 64 + 40 // in the map, and as a Count
	v := t.view
	switch {
	case len(t.Edges) > 0:
		t.buckets[t.bucketOf(p, code)] += docs
	case t.field.Type == schema.Numeric:
		before := len(t.numbers)
		if v.err == nil {
			t.numbers[p.Numbers[t.field.numbers].Decode(code)] += docs
		}
		v.Reserve(entryBytes * (len(t.numbers) - before))
	default:
		written := v.written(p, t.field, code)
		c := t.findTag(mem.String(v.cursor.Key))
		if c == nil {
			if len(v.cursor.Key) == 0 && !t.field.IndexEmpty || !v.Reserve(2*(entryBytes+len(written))) {
				return
			}
			c = t.addTag(v.cursor.Key)
		}
		if c.docs += docs; t.AsWritten {
			c.spell(v, t.field.trim(written), docs)
		}
	}
}

func (t *tally) findTag(tag string) *tagCount {
	i := t.next
	switch last := len(t.tags) - 1; {
	case i <= last && t.tags[i].tag == tag:
	case t.places == nil && (last < 0 || t.tags[last].tag < tag):
		return nil
	default:
		if t.places == nil {
			t.places = make(map[string]int, len(t.tags))
			for i := range t.tags {
				t.places[t.tags[i].tag] = i
			}
		}
		var found bool
		if i, found = t.places[tag]; !found {
			return nil
		}
	}
	t.next = i + 1
	return &t.tags[i]
}

func (t *tally) addTag(text []byte) *tagCount {
	const maxTextsBytes = 4 << 10
	if len(text) > cap(t.texts)-len(t.texts) {
		t.texts = make([]byte, 0, max(len(text), min(2*cap(t.texts)+64, maxTextsBytes)))
	}
	t.texts = append(t.texts, text...)
	tag := mem.String(t.texts[len(t.texts)-len(text):])
	if t.places != nil {
		t.places[tag] = len(t.tags)
	}
	t.tags = append(t.tags, tagCount{tag: tag})
	return &t.tags[len(t.tags)-1]
}

func (c *tagCount) spell(v *View, spelling []byte, docs int) {
	const mapBytes = 256
	if _, known := c.spellings[mem.String(spelling)]; !known && !v.Reserve(mapBytes+len(spelling)) {
		return
	}
	if c.spellings == nil {
		c.spellings = map[string]int{}
	}
	c.spellings[string(spelling)] += docs
}

func (t *tally) counts() []Count {
	counts := make([]Count, 0, len(t.Edges)+len(t.numbers)+len(t.tags))
	for i := 1; i < len(t.Edges); i++ {
		counts = append(counts, Count{Value{Kind: Number, Number: t.Edges[i-1]}, t.buckets[i]})
	}
	for f, docs := range t.numbers {
		counts = append(counts, Count{Value{Kind: Number, Number: f}, docs})
	}
	for i := range t.tags {
		c := &t.tags[i]
		if t.AsWritten {
			c.tag = c.commonestSpelling()
		}
		counts = append(counts, Count{Value{Kind: Text, Text: c.tag}, c.docs})
	}
	return counts
}

func (c *tagCount) commonestSpelling() string {
	tag, most := c.tag, 0
	for spelling, docs := range c.spellings {
		if docs > most || docs == most && spelling < tag {
			tag, most = spelling, docs
		}
	}
	return tag
}
