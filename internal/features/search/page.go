package search

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/base/topk"
	"github.com/redstartdb/redstart/internal/features/search/aggregate"
)

// Docs yields the matching documents, in an order that stays the same while no key changes.
func (m *Matcher) Docs(yield func(Doc) bool) {
	for b, v := range m.matches {
		for _, low := range v.LowsIn(m.lows[:]) {
			if !yield(b.first + Doc(low)) {
				return
			}
		}
	}
}

// Page returns at most count of the Docs after skipping some, and how many there are in all.
func (m *Matcher) Page(skip, count int) (page []Doc, total int) {
	for b, v := range m.matches {
		if before := skip - total; len(page) < count && before < v.Len && m.fits(min(count-len(page), v.Len), mem.SizeOf[Doc]()) {
			v.Each(uint16(v.At(max(before, 0))), func(low int64) bool {
				page = append(page, b.first+Doc(low))
				return len(page) < count
			})
		}
		total += v.Len
	}
	return page, total
}

type ranked struct {
	doc   Doc
	value aggregate.Value
}

// SortedPage is Page in the order of a field. The sum of skip and count must not overflow.
func (m *Matcher) SortedPage(skip, count, field int, descending bool) (page []Doc, total int) {
	top := topk.Top[ranked]{Limit: skip + count, Compare: func(a, b ranked) int { return aggregate.Compare(&a.value, &b.value, descending) }}
	for b, v := range m.matches {
		c := &b.fields[field]
		if kept := min(v.Len, top.Limit-total/2); kept > 0 && !m.fits(min(v.Len, 2*kept), mem.SizeOf[ranked]()) {
			break
		}
		total += v.Len
		if cutoff := top.Cutoff(); cutoff != nil && cutoff.value.Kind == aggregate.Number {
			v = c.before(m.sieve(0), v, cutoff.value.Number, descending)
		}
		for _, low := range v.LowsIn(m.lows[:]) {
			r := ranked{b.first + Doc(low), m.index.valueOf(field, c, c.At(low))}
			if cutoff := top.Cutoff(); cutoff == nil || aggregate.Compare(&r.value, &cutoff.value, descending) < 0 {
				top.Add(r)
			}
		}
	}
	first := top.Result()
	for _, r := range first[min(skip, len(first)):] {
		page = append(page, r.doc)
	}
	return page, total
}

// before returns those of some documents whose number sorts before another.
func (c *fieldColumn) before(s *roaring.Sieve, v roaring.View, f float64, descending bool) roaring.View {
	if descending {
		return c.inRange(s, v, math.Nextafter(f, math.Inf(+1)), math.Inf(+1))
	}
	return c.inRange(s, v, math.Inf(-1), math.Nextafter(f, math.Inf(-1)))
}

// Value returns a field of a document: its number, or its whole text.
func (x *Index) Value(doc Doc, field int) aggregate.Value {
	c := &x.partitions[doc.partition()].blockOf(doc.id()).fields[field]
	return x.valueOf(field, c, c.At(doc.id().low()))
}

func (x *Index) valueOf(field int, c *fieldColumn, code uint64) aggregate.Value {
	switch d := x.dictionaries[field]; {
	case code == 0:
		return aggregate.Value{}
	case d != nil:
		return aggregate.TextValue(d.byCode[code].text)
	}
	return aggregate.NumberValue(c.notation.decode(code))
}
