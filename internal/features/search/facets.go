package search

import (
	"slices"

	"github.com/redstartdb/redstart/internal/features/search/aggregate"
)

// A Count is how many matching documents have a value.
type Count struct {
	Value aggregate.Value
	Docs  int
}

// ByValue orders counts by their values.
func ByValue(a, b Count) int { return aggregate.Compare(&a.Value, &b.Value, false) }

// A tally counts documents by the value of a field.
type tally struct {
	field    int
	reserved int // values that there is memory for
	// byCode is for codes that mean the same in every block: those of a dictionary, or of small whole numbers.
	byCode   []uint32
	byNumber map[float64]int
	// byTag is for blocks that match whole, whose postings have the counts already.
	byTag map[*tag]int
}

func (m *Matcher) tally(fields []int, wantTags bool) (tallies []tally, total int) {
	for _, field := range fields {
		tallies = append(tallies, tally{field: field, byCode: []uint32{0}, byNumber: map[float64]int{}, byTag: map[*tag]int{}})
	}
	for b, v := range m.matches {
		total += v.Len
		var lows []uint16
		for i := range tallies {
			t := &tallies[i]
			d := m.index.dictionaries[t.field]
			if !m.fitsTally(t, d, v.Len) {
				return nil, 0
			}
			if wantTags && d != nil && v.Len == b.live.Len() {
				for tag, docs := range m.index.postingsOf(b, t.field) {
					t.byTag[tag] += docs.Len()
				}
				continue
			}
			if lows == nil {
				lows = v.LowsIn(m.lows[:])
			}
			t.add(&b.fields[t.field], d, lows)
		}
	}
	return tallies, total
}

// fitsTally reserves for what a tally may hold with that many more documents, and for the Counts that it becomes.
func (m *Matcher) fitsTally(t *tally, d *dictionary, docs int) bool {
	const valueBytes = 48
	values := len(t.byNumber) + docs
	if d != nil {
		values = max(len(d.tags), len(d.byCode))
	}
	more := max(values-t.reserved, 0)
	t.reserved += more
	return m.fits(more, valueBytes)
}

func (t *tally) add(c *fieldColumn, d *dictionary, lows []uint16) {
	switch {
	case d != nil:
		t.addCodes(c, len(d.byCode), lows)
	case c.notation == wholeNumbers && c.ceiling < blockDocs:
		t.addCodes(c, int(c.ceiling)+1, lows)
	default:
		for _, low := range lows {
			if code := c.At(low); code == 0 {
				t.byCode[0]++
			} else {
				t.byNumber[c.notation.decode(code)]++
			}
		}
	}
}

func (t *tally) addCodes(c *fieldColumn, codes int, lows []uint16) {
	t.byCode = append(t.byCode, make([]uint32, max(codes-len(t.byCode), 0))...)
	c.tally(t.byCode, lows)
}

// numbers returns the counts of a NUMERIC field.
func (t *tally) numbers() (counts []Count) {
	for code, docs := range t.byCode {
		if code > 0 && docs > 0 {
			t.byNumber[wholeNumbers.decode(uint64(code))] += int(docs)
		}
	}
	for f, docs := range t.byNumber {
		counts = append(counts, Count{aggregate.NumberValue(f), docs})
	}
	return counts
}

// tags returns the counts of each tag.
func (t *tally) tags(d *dictionary) (counts []Count) {
	for code, docs := range t.byCode {
		if docs > 0 {
			for _, tag := range d.byCode[code].tags {
				t.byTag[tag] += int(docs)
			}
		}
	}
	for tag, docs := range t.byTag {
		counts = append(counts, Count{aggregate.TextValue(tag.name), docs})
	}
	return counts
}

// texts returns the counts of each whole text.
func (t *tally) texts(d *dictionary) (counts []Count) {
	for code, docs := range t.byCode {
		if code > 0 && docs > 0 {
			counts = append(counts, Count{aggregate.TextValue(d.byCode[code].text), int(docs)})
		}
	}
	return counts
}

// Facets returns, for each field, how many documents have each tag or number, in no order.
func (m *Matcher) Facets(fields []int) (facets [][]Count, total int) {
	tallies, total := m.tally(fields, true)
	for _, t := range tallies {
		if d := m.index.dictionaries[t.field]; d != nil {
			facets = append(facets, t.tags(d))
		} else {
			facets = append(facets, t.numbers())
		}
	}
	return facets, total
}

// Values returns how many documents have each Index.Value of a field, or none.
// Their order stays the same while no key changes, so that pages of them fit together.
func (m *Matcher) Values(field int) (counts []Count) {
	tallies, _ := m.tally([]int{field}, false)
	if m.refused {
		return nil
	}
	t := &tallies[0]
	if d := m.index.dictionaries[field]; d != nil {
		counts = t.texts(d)
	} else {
		counts = t.numbers()
		slices.SortFunc(counts, ByValue)
	}
	if missing := t.byCode[0]; missing > 0 {
		counts = append(counts, Count{Docs: int(missing)})
	}
	return counts
}
