package pipeline

import (
	"cmp"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/expression"
)

// An arranger passes count rows after skipping offset, in the order of its keys if it has any.
type arranger struct {
	keys          []sortKey
	offset, count int
	carried       []int // the slots that hold values
	afterFilter   bool
	cutsTotal     bool
	// drains makes it take the rows that it has no use for, so that they are counted.
	drains bool
}

func (a *arranger) title() string {
	switch {
	case len(a.keys) > 0:
		return "Sorter"
	case a.count == 0:
		return "Counter"
	}
	return "Pager/Limiter"
}

func (a *arranger) start(r *run, next stage) stage {
	if len(a.keys) == 0 {
		return &paging{arranger: a, stage: next, meter: &r.meter}
	}
	s := &sorting{arranger: a, next: next, meter: &r.meter}
	for _, key := range a.keys {
		s.places = append(s.places, slices.Index(a.carried, key.slot))
	}
	return s
}

type paging struct {
	*arranger
	stage // the next
	meter *meter
	seen  int
}

func (p *paging) push(b *batch) error {
	size, end := len(b.rows), p.offset+p.count
	b.rows = b.rows[min(size, max(0, p.offset-p.seen)):min(size, max(0, end-p.seen))]
	p.seen += size
	if err := p.meter.pass(b, p.stage); err != nil || p.seen < end || p.drains {
		return err
	}
	return errEnough
}

// total gives only the rows that were needed if it has cut a filter short, as nobody knows how many more would pass.
func (p *paging) total(before int) int {
	if p.afterFilter && !p.drains {
		before = min(p.seen, p.offset+p.count)
	}
	return p.stage.total(before)
}

// sorting holds the best rows. Once it has enough they are a heap with the worst on top, whose memory a better one takes over.
type sorting struct {
	*arranger
	next   stage
	meter  *meter
	places []int // of the keys among the carried

	held    []*heldRow
	isHeap  bool
	arrived int
}

type heldRow struct {
	values  []Value
	texts   []byte
	doc     Doc
	arrival int
}

// CompareKeys puts what is missing last, in both directions.
func CompareKeys(a, b *Value, descending bool) int {
	if a.Kind == expression.Missing || b.Kind == expression.Missing {
		return cmp.Compare(b.Kind, a.Kind)
	}
	if descending {
		a, b = b, a
	}
	order, _ := expression.Compare(a, b)
	return order
}

// laterWins says that of rows that tie the later comes first, as it does in Redis if the last key descends.
func (s *sorting) laterWins() bool { return s.keys[len(s.keys)-1].descending }

func (s *sorting) compare(a, b *heldRow) int {
	for i, place := range s.places {
		if order := CompareKeys(&a.values[place], &b.values[place], s.keys[i].descending); order != 0 {
			return order
		}
	}
	if s.laterWins() {
		return b.arrival - a.arrival
	}
	return a.arrival - b.arrival
}

func (s *sorting) beats(b *batch, row int32, other *heldRow) bool {
	for i, key := range s.keys {
		if order := CompareKeys(b.columns[key.slot].at(row), &other.values[s.places[i]], key.descending); order != 0 {
			return order < 0
		}
	}
	return s.laterWins()
}

func (s *sorting) push(b *batch) error {
	if s.offset+s.count == 0 {
		return errEnough
	}
	numbers, descending := b.columns[s.keys[0].slot].Numbers, s.keys[0].descending
	for _, row := range b.rows {
		if len(s.held) < s.offset+s.count {
			if !s.meter.reserve(growthFactor*8 + mem.SizeOf[heldRow]() + len(s.carried)*mem.SizeOf[Value]()) {
				break
			}
			held := &heldRow{values: make([]Value, len(s.carried))}
			s.held = append(s.held, held)
			s.copy(b, row, held)
			continue
		}
		if !s.isHeap {
			s.isHeap = true
			for i := len(s.held) / 2; i >= 0; i-- {
				s.sink(i)
			}
		}
		worst := s.held[0]
		if bar := &worst.values[s.places[0]]; numbers != nil && bar.Kind == expression.Number &&
			(descending && numbers[row] < bar.Number || !descending && numbers[row] > bar.Number) {
			continue
		}
		if s.beats(b, row, worst) {
			s.copy(b, row, worst)
			s.sink(0)
		}
	}
	return s.meter.err
}

func (s *sorting) copy(b *batch, row int32, to *heldRow) {
	s.arrived++
	to.doc, to.arrival = b.doc(row), s.arrived
	size := 0
	for i, slot := range s.carried {
		to.values[i] = *b.columns[slot].at(row)
		size += len(to.values[i].Text)
	}
	to.texts = sized(s.meter, to.texts, size)[:0]
	for i := range to.values {
		if v := &to.values[i]; !v.IsPlain() {
			*v = s.meter.keep(*v)
		} else if v.Text != "" {
			to.texts = append(to.texts, v.Text...)
			v.Text = mem.String(to.texts[len(to.texts)-len(v.Text):])
		}
	}
}

func (s *sorting) sink(i int) {
	for child := 2*i + 1; child < len(s.held); i, child = child, 2*child+1 {
		if child+1 < len(s.held) && s.compare(s.held[child+1], s.held[child]) > 0 {
			child++
		}
		if s.compare(s.held[child], s.held[i]) <= 0 {
			return
		}
		s.held[i], s.held[child] = s.held[child], s.held[i]
	}
}

func (s *sorting) finish() error {
	compared := 0
	slices.SortFunc(s.held, func(a, b *heldRow) int {
		if compared++; s.meter.err != nil || compared%stepsBetweenChecks == 0 && s.meter.check() != nil {
			return 0
		}
		return s.compare(a, b)
	})
	rows := s.held[min(s.offset, len(s.held)):]
	return finishAfter(s.meter.emit(len(rows), s.carried, s.next, func(i int, row []Value) Doc {
		copy(row, rows[i].values)
		return rows[i].doc
	}), s.next)
}

func (s *sorting) total(before int) int {
	if s.cutsTotal {
		before = min(before, s.count)
	}
	return s.next.total(before)
}
