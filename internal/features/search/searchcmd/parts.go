package searchcmd

import (
	"cmp"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/pipeline"
	"github.com/redstartdb/redstart/internal/features/search/tree"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A row of FT.SEARCH's part has these values.
const (
	// hitRank is the sort key, or else the score.
	hitRank = iota
	// hitDistance is that of KNN.
	hitDistance
	hitReply
	hitValues
)

// searchPart has every result that could be on the page. With KNN that is all, as others may be nearer.
func searchPart(r *request) (part pipeline.Part, err error) {
	s := searching{request: r}
	if err = s.prepare(); err != nil {
		return part, err
	}
	nearest := r.root.Op == tree.Nearest
	if s.skip, s.count = 0, s.skip+s.count; nearest && s.count > 0 {
		s.count = r.root.Vector.K
	}
	err = r.run(s.count > 0, func(v *index.View, m *index.Matcher) error {
		hits, total := s.page(v, m, true)
		w, out := r.call.Reply, s.newResults(v, m)
		defer out.release()
		for _, hit := range hits {
			row := [hitValues]expression.Value{hitRank: expression.NumberValue(hit.Score)}
			if s.sorted {
				row[hitRank] = s.sortKey(v, hit.Doc).Clone()
			}
			if nearest {
				row[hitDistance] = r.metric(r.root.Vector.DistanceName).of(hit.Doc)
			}
			if w.Reset(); out.write(w, hit) {
				row[hitReply] = expression.TextValue(mem.String(w.Buf))
				r.Refuse(part.Rows.Append(row[:], r.call.Reserve))
			}
			if w.Overflowed {
				return engine.ErrOutOfMemory
			}
		}
		part.Total = total
		return r.Err
	})
	return part, err
}

func searchMerger(r *request) (merger, error) {
	s := searching{request: r}
	if err := s.prepare(); err != nil {
		return nil, err
	}
	type hit = [hitValues]expression.Value
	skip, count, descending, nearest := s.skip, s.count, s.descending || !s.sorted, -1
	if r.root.Op == tree.Nearest {
		nearest = r.root.Vector.K
	}
	r.scored = count > 0 && (!s.sorted || s.withScores)
	f := frame{places: s.places(), expand: r.expand}
	return func(m *merging, w *resp.Writer) error {
		var hits []*hit
		for _, part := range m.parts {
			if err := m.Reserve(2 * part.Rows.Count * mem.SizeOf[hit]()); err != nil {
				return err
			}
			f.total += part.Total
			for h := new(hit); part.Rows.Take(h[:]); h = new(hit) {
				hits = append(hits, h)
			}
		}
		if nearest >= 0 {
			slices.SortStableFunc(hits, func(a, b *hit) int { return pipeline.CompareKeys(&a[hitDistance], &b[hitDistance], false) })
			hits, f.total = hits[:min(nearest, len(hits))], min(nearest, f.total)
		}
		slices.SortStableFunc(hits, func(a, b *hit) int { return pipeline.CompareKeys(&a[hitRank], &b[hitRank], descending) })
		start := w.Mark()
		for _, h := range hits[min(skip, len(hits)):min(skip+count, len(hits))] {
			writeRaw(w, mem.StringBytes(h[hitReply].Text))
			f.results++
		}
		f.warnings = m.warnings
		f.enclose(w, start)
		return nil
	}, nil
}

// facetsPart has a row for each count: the number of its facet, its value, and its documents.
func facetsPart(r *request) (part pipeline.Part, err error) {
	var counts [][]index.Count
	counts, part.Total, err = r.facetOptions().count(r)
	for facet := range counts {
		for _, count := range counts[facet] {
			v := expression.TextValue(count.Value.Text)
			if count.Value.Kind == index.Number {
				v = expression.NumberValue(count.Value.Number)
			}
			err = cmp.Or(err, part.Rows.Append([]expression.Value{intValue(facet), v, intValue(count.Docs)}, r.call.Reserve))
		}
	}
	return part, err
}

// facetsMerger spells a tag as the group does that has the most of it.
func facetsMerger(r *request) (merger, error) {
	type key struct {
		facet int
		value index.Value
	}
	type sum struct{ place, greatestPart int }
	f := r.facetOptions()
	return func(m *merging, w *resp.Writer) error {
		total, counts, sums, row := 0, make([][]index.Count, len(f.facets)), map[key]sum{}, make([]expression.Value, 3)
		for _, part := range m.parts {
			if err := m.Reserve(3 * part.Rows.Count * (mem.SizeOf[key]() + mem.SizeOf[index.Count]())); err != nil {
				return err
			}
			for total += part.Total; part.Rows.Take(row) && uint(row[0].Number) < uint(len(counts)); {
				facet, docs, v := int(row[0].Number), int(row[2].Number), index.Value{Kind: index.Text, Text: row[1].Text}
				k := key{facet, index.Value{Number: row[1].Number, Text: f.definition.Fields[f.facets[facet].Field].Fold(v.Text)}}
				if row[1].Kind == expression.Number {
					v = index.Value{Kind: index.Number, Number: row[1].Number}
				}
				s, known := sums[k]
				if !known {
					s.place, counts[facet] = len(counts[facet]), append(counts[facet], index.Count{Value: v})
				}
				count := &counts[facet][s.place]
				if count.Docs += docs; docs > s.greatestPart {
					count.Value, s.greatestPart = v, docs
				}
				sums[k] = s
			}
		}
		f.reply(w, counts, total)
		return nil
	}, r.Err
}
