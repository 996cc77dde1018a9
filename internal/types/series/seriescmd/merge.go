package seriescmd

import (
	"container/heap"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/series"
	"github.com/redstartdb/redstart/internal/types/series/labels"
)

func (s *survey) merge(parts [][]byte, w *resp.Writer) error {
	// Findings, the names of labels, and reduced rows each take up to a few times the bytes of their parts.
	workFactor, size := int64(4), int64(0)
	for _, part := range parts {
		size += int64(len(part))
	}
	if s.subject == ofRange && s.reducer == 0 {
		workFactor = 1
	}
	if size >= sysmem.SmallBytes && !s.memory.Admit(sysmem.Brief, workFactor*size) {
		return engine.ErrOutOfMemory
	}
	all := s.findings
	for _, part := range parts {
		all = appendFindings(all, part)
	}
	if len(parts) > 1 {
		slices.SortFunc(all, func(a, b finding) int { return strings.Compare(a.key, b.key) })
	}
	s.findings = all
	s.reply(s, all, w)
	return nil
}

func (s *survey) replyKeys(all []finding, w *resp.Writer) {
	w.Set(len(all))
	for _, f := range all {
		w.String(f.key)
	}
}

func (s *survey) replyNames(all []finding, w *resp.Writer) {
	replyDistinct(all, w, func(name, _ string) (string, bool) { return name, true })
}

func (s *survey) replyValues(all []finding, w *resp.Writer) {
	replyDistinct(all, w, func(name, value string) (string, bool) { return value, name == s.label })
}

func replyDistinct(all []finding, w *resp.Writer, pick func(name, value string) (text string, wanted bool)) {
	texts := map[string]struct{}{}
	for _, f := range all {
		for name, value := range f.labels.All {
			if text, wanted := pick(name, value); wanted {
				texts[text] = struct{}{}
			}
		}
	}
	w.Set(len(texts))
	for _, text := range slices.Sorted(maps.Keys(texts)) {
		w.String(text)
	}
}

// replyShown writes the labels that were asked for. A selected name matches in any letter case.
func (s *survey) replyShown(w *resp.Writer, set labels.Set) {
	if s.allLabels {
		replyLabels(w, set)
		return
	}
	beginPairs(w, len(s.selected))
selection:
	for _, wanted := range s.selected {
		beginPair(w, 2)
		for name, value := range set.All {
			if engine.Is(mem.StringBytes(name), wanted) {
				w.String(name)
				w.String(value)
				continue selection
			}
		}
		w.String(wanted)
		w.Null()
	}
}

func (s *survey) replyNewest(all []finding, w *resp.Writer) {
	beginPairs(w, len(all))
	for _, f := range all {
		beginEntry(w, f.key, 2)
		if s.replyShown(w, f.labels); len(f.rows) == 0 {
			w.Array(0)
		} else {
			replyRow(w, f.rows.time(), f.rows.value(0))
		}
	}
}

func (s *survey) replyRanges(all []finding, w *resp.Writer) {
	if s.excludeEmpty {
		all = slices.DeleteFunc(all, func(f finding) bool { return len(f.rows) == 0 })
	}
	values := make([]float64, s.Width())
	beginPairs(w, len(all))
	for _, f := range all {
		beginRange(w, f.key, 1)
		if s.replyShown(w, f.labels); w.RESP3 {
			w.Map(1)
			w.Field("aggregators").Array(len(s.Aggregators))
			for _, a := range s.Aggregators {
				w.String(a.String())
			}
		}
		w.Array(len(f.rows) / rowBytes(len(values)))
		for r := f.rows; len(r) > 0 && !w.Overflowed; r = r[rowBytes(len(values)):] {
			for i := range values {
				values[i] = r.value(i)
			}
			replyRow(w, r.time(), values...)
		}
	}
}

// beginRange starts the entry of a range: its labels, in RESP3 some maps that describe it, and its rows.
func beginRange(w *resp.Writer, key string, maps int) {
	if !w.RESP3 {
		maps = 0
	}
	beginEntry(w, key, 2+maps)
}

func (s *survey) replyGroups(all []finding, w *resp.Writer) {
	groups := map[string][]finding{}
	for _, f := range all {
		if value, found := f.labels.Get(s.label); found {
			groups[value] = append(groups[value], f)
		}
	}
	beginPairs(w, len(groups))
	var reduced []series.Sample
	for _, value := range slices.Sorted(maps.Keys(groups)) {
		s.replyGroupHead(w, value, groups[value])
		if reduced = reduce(reduced[:0], groups[value], s.reducer); s.Reverse {
			slices.Reverse(reduced)
		}
		w.Array(min(len(reduced), s.Limit))
		for _, sample := range reduced[:min(len(reduced), s.Limit)] {
			replyRow(w, sample.Time, sample.Value)
		}
	}
}

func (s *survey) replyGroupHead(w *resp.Writer, value string, members []finding) {
	keys := make([]string, len(members))
	for i, f := range members {
		keys[i] = f.key
	}
	set := labels.Set("").With(s.label, value)
	if s.selected != nil || s.allLabels && !w.RESP3 {
		set = set.With("__reducer__", s.reducer.String()).With("__source__", strings.Join(keys, ","))
	}
	beginRange(w, s.label+"="+value, 2)
	if s.replyShown(w, set); w.RESP3 {
		w.Map(1)
		w.Field("reducers").Strings(s.reducer.String())
		w.Map(1)
		w.Field("sources").Strings(keys...)
	}
}

// reduce appends one sample for each time that any of the series has. It takes their values in order of key.
func reduce(dst []series.Sample, members []finding, reducer series.Aggregator) []series.Sample {
	var next queue
	for i, f := range members {
		if len(f.rows) > 0 {
			next = append(next, cursor{f.rows.time(), i, f.rows})
		}
	}
	for heap.Init(&next); len(next) > 0; {
		var stats series.Stats
		time := next[0].time
		for len(next) > 0 && next[0].time == time {
			stats.Add(next[0].rows.value(0))
			next.advance()
		}
		value := stats.Value(reducer)
		if reducer == series.Sum && !stats.Has(reducer) {
			value = math.NaN()
		}
		dst = append(dst, series.Sample{Time: time, Value: value})
	}
	return dst
}

// A queue is a heap of the series that have rows left, the earliest first.
type queue []cursor

type cursor struct {
	time  int64
	place int
	rows  rows
}

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(c any)   { *q = append(*q, c.(cursor)) }

func (q queue) Less(i, j int) bool {
	return q[i].time < q[j].time || q[i].time == q[j].time && q[i].place < q[j].place
}

func (q *queue) Pop() any {
	*q = (*q)[:len(*q)-1]
	return nil
}

func (q *queue) advance() {
	first := &(*q)[0]
	if first.rows = first.rows[rowBytes(1):]; len(first.rows) == 0 {
		heap.Pop(q)
		return
	}
	first.time = first.rows.time()
	heap.Fix(q, 0)
}
