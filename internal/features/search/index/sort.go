package index

import (
	"bytes"
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/base/topk"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/segment"
)

type sortable struct {
	doc   Doc
	value Value
}

// A sorter keeps the first documents in the order of a field. Among ties, those come first that it gets first.
type sorter struct {
	view       *View
	field      int
	descending bool
	top        topk.Top[sortable]
}

// Sorted is Page in the order of SortValue. As on Redis, descending turns round the order of ties too.
func (m *Matcher) Sorted(field int, descending bool, skip, count int) (hits []Hit, total int) {
	v := m.view
	if count == 0 {
		return nil, m.Count()
	}
	s := sorter{view: v, field: field, descending: descending}
	s.top.Limit = v.pageEnd(skip, count, mem.SizeOf[sortable]())
	s.top.Compare = func(a, b sortable) int { return Compare(&a.value, &b.value, descending) }
	room := v.push()
	defer v.pop()
	for i := range v.parts {
		part := s.inTurn(i, len(v.parts))
		docs := m.matchesIn(part, room)
		if total < s.top.Limit && !v.Reserve(2*min(docs.Len, s.top.Limit)*mem.SizeOf[sortable]()) {
			break
		}
		if total += docs.Len; docs.Len > 0 {
			s.add(part, docs, room)
		}
	}
	first := s.top.Result()
	first = first[min(skip, len(first)):]
	hits = make([]Hit, 0, len(first))
	for _, item := range first {
		hits = append(hits, Hit{Doc: item.doc})
	}
	return hits, total
}

func (s *sorter) inTurn(i, n int) int {
	if s.descending {
		return n - 1 - i
	}
	return i
}

func (s *sorter) add(part int, set roaring.View, room *level) {
	const refreshEvery = 16
	v, p := s.view, s.view.parts[part]
	column, least, most := s.orderedColumn(p), uint64(0), uint64(math.MaxUint64)
	if column != nil {
		least, most = s.hopefulCodes(p)
		set = s.among(p, set, least, most, room)
	}
	docs, looked := room.list(set), 0
	for i := range docs {
		low := docs[s.inTurn(i, len(docs))]
		if column != nil && (column.First(low) < least || column.First(low) > most) {
			continue
		}
		item := sortable{docOf(part, low), v.SortValue(docOf(part, low), s.field)}
		if cutoff := s.top.Cutoff(); cutoff == nil || Compare(&item.value, &cutoff.value, s.descending) < 0 {
			v.Reserve(len(item.value.Text))
			s.top.Add(item)
		}
		if looked++; looked%refreshEvery > 0 {
			continue
		} else if !v.Check() {
			return
		} else if column != nil {
			least, most = s.hopefulCodes(p)
		}
	}
}

// among leaves out documents of a set that cannot be among the first, as their codes are not in a range.
func (s *sorter) among(p *part, set roaring.View, least, most uint64, room *level) roaring.View {
	f := &s.view.fields[s.field]
	if f.Type == schema.Numeric {
		least, most = s.tighten(p, f, set, least, most)
	}
	switch {
	case least == 0:
		return set
	case f.Type == schema.Numeric:
		return room.between(&p.Numbers[f.numbers], least, most, set)
	}
	return p.columnOf(f).Between(&room.sieve, set, least, most)
}

// tighten narrows a range of codes to those of the first documents of a set, if the column's order leads to them quickly.
func (s *sorter) tighten(p *part, f *field, set roaring.View, least, most uint64) (uint64, uint64) {
	column, wanted := &p.Numbers[f.numbers], s.top.Limit
	if set.Bits == nil || p.Numbers[f.deadlines].MaxCode > 0 {
		return least, most
	}
	docs, _ := column.Listed(max(least, 1), most)
	for i := range min(len(docs), set.Len) {
		low := docs[s.inTurn(i, len(docs))]
		if !set.Has(low) {
			continue
		}
		if wanted--; wanted == 0 && s.descending {
			return column.First(low), most
		} else if wanted == 0 {
			return max(least, 1), column.First(low)
		}
	}
	return least, most
}

// orderedColumn returns the field's column if its codes are in the order of the values, and else nil.
func (s *sorter) orderedColumn(p *part) *segment.Column {
	switch f := &s.view.fields[s.field]; {
	case !s.view.Stores(s.field):
	case f.Type == schema.Numeric:
		return &p.Numbers[f.numbers].Column
	case f.Type == schema.Text:
		return &p.Strings[f.strings].Column
	case f.sortsOtherwise.Load():
	case p.Strings[f.strings].Verbatim() && len(p.Strings[f.strings].RestDocs) == 0 && (!f.CaseSensitive || !f.foldsToSort()):
		return &p.Strings[f.strings].Column
	}
	return nil
}

// hopefulCodes returns those of an ordered column that could still be among the first.
func (s *sorter) hopefulCodes(p *part) (least, most uint64) {
	f, cutoff := &s.view.fields[s.field], s.top.Cutoff()
	switch {
	case cutoff == nil:
		return 0, math.MaxUint64
	case cutoff.value.Kind == Missing:
		return 1, math.MaxUint64
	case f.Type == schema.Numeric && s.descending:
		return p.Numbers[f.numbers].Codes(math.Nextafter(cutoff.value.Number, math.Inf(1)), math.Inf(1))
	case f.Type == schema.Numeric:
		return p.Numbers[f.numbers].Codes(math.Inf(-1), math.Nextafter(cutoff.value.Number, math.Inf(-1)))
	}
	c, d, text := &s.view.cursor, &p.Strings[f.strings].Dictionary, mem.StringBytes(cutoff.value.Text)
	before := d.Len
	if c.Seek(d, text) {
		before = c.Ordinal
	}
	if !s.descending {
		return 1, uint64(before)
	} else if before < d.Len && bytes.Equal(c.Key, text) {
		before++
	}
	return uint64(before + 1), math.MaxUint64
}
