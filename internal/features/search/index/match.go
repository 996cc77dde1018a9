package index

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/features/search/segment"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

// matchesIn returns the documents of a part that match.
func (m *Matcher) matchesIn(part int, room *level) roaring.View {
	return m.view.narrow(m.root, part, m.view.visible(part), room)
}

// each visits the parts that have matches. Those lie in the level's sieve, if anywhere in it.
func (m *Matcher) each(visit func(part int, docs roaring.View, room *level) bool) {
	room := m.view.push()
	defer m.view.pop()
	for part := range m.view.parts {
		if docs := m.matchesIn(part, room); m.view.err != nil || docs.Len > 0 && !visit(part, docs, room) {
			return
		}
	}
}

// narrow returns the candidates that meet a condition. The result lies in the level's sieve
// or in memory that does not change, or is the candidates. Those may lie in the sieve too.
func (v *View) narrow(c *condition, part int, candidates roaring.View, room *level) roaring.View {
	if candidates.Len == 0 || c.op == tree.Nothing || !v.Check() {
		return roaring.View{}
	}
	p := v.parts[part]
	switch c.op {
	case tree.Term, tree.Or, tree.Keys:
		if stored, ok := v.storedSet(c, part); ok && candidates.Len == p.Docs {
			return stored
		} else if ok {
			return room.among(p, candidates, stored)
		}
		room.collector.reset()
		v.gather(c, part, candidates, v.wanted(candidates, room), &room.collector)
		return room.among(p, candidates, room.collector.result())
	case tree.And:
		for _, child := range c.byCost {
			candidates = v.narrow(child, part, candidates, room)
		}
		if c.isNear() && candidates.Len > 0 && !v.format.NoPositions {
			return v.near(c, part, candidates, room)
		}
	case tree.Not:
		defer v.pop()
		excluded := v.narrow(c.children[0], part, candidates, v.push())
		if excluded.Len == candidates.Len {
			return roaring.View{}
		}
		return room.without(candidates, excluded)
	case tree.Missing:
		return v.lacking(p, &v.fields[c.node.Field], candidates, room)
	case tree.Range, tree.Geo, tree.Shape:
		return v.narrowByValue(c, p, candidates, room)
	}
	return candidates
}

// storedSet returns the documents of a tag, if the part has them ready.
func (v *View) storedSet(c *condition, part int) (roaring.View, bool) {
	t, p := c.term, v.parts[part]
	if t == nil || t.tag == nil || t.spans[part].to-t.spans[part].from != 1 || p.Numbers[t.tag.deadlines].MaxCode > 0 {
		return roaring.View{}, false
	}
	return p.Strings[t.column].DocsOf(int(t.spans[part].from)), true
}

// wanted lists the candidates if they are so few that blocks of postings can be skipped.
func (v *View) wanted(candidates roaring.View, room *level) []uint16 {
	const few = 1024
	if candidates.Len > few {
		return nil
	}
	return room.list(candidates)
}

// gather adds the candidates that meet a condition, and perhaps other documents that do.
func (v *View) gather(c *condition, part int, candidates roaring.View, wanted []uint16, into *collector) {
	switch c.op {
	case tree.Term:
		v.collect(c.term, part, wanted, into)
	case tree.Or:
		for i := 0; i < len(c.children) && (i%8 < 7 || v.Check()); i++ {
			v.gather(c.children[i], part, candidates, wanted, into)
		}
	case tree.Keys:
		from, _ := slices.BinarySearch(c.docs, docOf(part, 0))
		for i := from; i < len(c.docs) && c.docs[i].part() == part; i++ {
			into.add([]uint16{c.docs[i].low()})
		}
	default:
		into.addSet(v.narrow(c, part, candidates, v.push()))
		v.pop()
	}
}

func (v *View) lacking(p *part, f *field, candidates roaring.View, room *level) roaring.View {
	other := v.push()
	defer v.pop()
	room.collector.reset()
	room.collector.addSet(p.Numbers[f.missing].Between(&other.sieve, candidates, 1, 1))
	room.collector.addSet(p.expired(f.deadlines, v.now))
	return room.among(p, candidates, room.collector.result())
}

func (v *View) narrowByValue(c *condition, p *part, candidates roaring.View, room *level) roaring.View {
	f := &v.fields[c.node.Field]
	switch candidates = v.unexpired(p, f, candidates, room); c.op {
	case tree.Geo:
		return v.inCircle(c.node.Circle, &p.Numbers[f.numbers], candidates, room)
	case tree.Shape:
		return v.related(c, p, f, candidates, room)
	}
	least, most := c.node.Bounds()
	return v.inRange(&p.Numbers[f.numbers], least, most, candidates, room)
}

// inRange returns the candidates that have any number from least to most.
func (v *View) inRange(column *segment.Numbers, least, most float64, candidates roaring.View, room *level) roaring.View {
	first, last := column.Codes(least, most)
	if first > last || len(column.RestDocs) == 0 {
		return room.between(column, first, last, candidates)
	}
	other := v.push()
	defer v.pop()
	room.collector.reset()
	room.collector.spill()
	room.collector.addSet(other.between(column, first, last, candidates))
	for i := range column.RestDocs {
		if column.Rest(i)-first <= last-first {
			room.collector.mark(column.RestDocs[i : i+1])
		}
	}
	return room.sieve.Sift(candidates, room.collector.result(), true)
}

// between returns the candidates whose first code is from first to last. It goes through whichever are fewer.
func (l *level) between(column *segment.Numbers, first, last uint64, candidates roaring.View) roaring.View {
	const searchCost = 256 // in candidates
	if candidates.Len > searchCost {
		if docs, ok := column.Listed(first, last); ok && len(docs) < 2*candidates.Len {
			l.collector.reset()
			if first == last { // Those of one code are in order.
				l.collector.add(docs)
			} else {
				l.collector.addUnordered(docs)
			}
			return l.sieve.Sift(candidates, l.collector.result(), true)
		}
	}
	return column.Between(&l.sieve, candidates, first, last)
}
