package vectorset

import (
	"math/bits"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/vector"
	"github.com/redstartdb/redstart/internal/base/vector/kernel"
	"github.com/redstartdb/redstart/internal/types/vectorset/filter"
)

// memberColumns hold a filter.Key for each element and each of the first few names that attributes have had.
// They tell the few elements that may pass a narrow filter, without a look at anyone's JSON.
type memberColumns struct {
	columns []memberColumn
	count   int // of elements
}

type memberColumn struct {
	name string
	vector.Column
}

const (
	maxColumns    = 12
	maxColumnName = 64
)

func (c *memberColumn) key(id vector.ID) *filter.Key { return mem.As[filter.Key](c.At(id)) }

func (m *memberColumns) find(name []byte) int {
	for i := range m.columns {
		if m.columns[i].name == string(name) {
			return i
		}
	}
	return -1
}

// wouldAdd reports whether a name would get a column. If it has none, no element has such a member.
func (m *memberColumns) wouldAdd(name []byte) bool {
	return len(m.columns) < maxColumns && len(name) <= maxColumnName
}

func (m *memberColumns) add(heap *mem.Heap, name []byte) {
	c := memberColumn{name: string(name)}
	c.Init(mem.SizeOf[filter.Key]())
	c.Resize(heap, m.count)
	for first := 0; first < m.count; first += c.ChunkLen() {
		clear(mem.Slice[filter.Key](c.At(vector.ID(first)), min(c.ChunkLen(), m.count-first)))
	}
	m.columns = append(m.columns, c)
}

func (m *memberColumns) set(heap *mem.Heap, id vector.ID, attributes []byte) {
	var keys [maxColumns]filter.Key
	var seen [maxColumns]bool
	filter.Keys(attributes, func(name []byte, key filter.Key) {
		i := m.find(name)
		if i < 0 && m.wouldAdd(name) {
			i = len(m.columns)
			m.add(heap, name)
		}
		if i >= 0 && !seen[i] {
			keys[i], seen[i] = key, true
		}
	})
	for i := range m.columns {
		*m.columns[i].key(id) = keys[i]
	}
}

func (m *memberColumns) move(from, to vector.ID) {
	for i := range m.columns {
		*m.columns[i].key(to) = *m.columns[i].key(from)
	}
}

func (m *memberColumns) resize(heap *mem.Heap, count int) {
	m.count = count
	for i := range m.columns {
		m.columns[i].Resize(heap, count)
	}
}

func (m *memberColumns) size() (bytes int) {
	for i := range m.columns {
		bytes += m.columns[i].Size()
	}
	return bytes
}

func (m *memberColumns) clone(heap *mem.Heap) memberColumns {
	clone := memberColumns{slices.Clone(m.columns), m.count}
	for i := range m.columns {
		clone.columns[i].Column = m.columns[i].Clone(heap)
	}
	return clone
}

func (m *memberColumns) compact(heap *mem.Heap, first, end vector.ID) {
	for i := range m.columns {
		m.columns[i].Compact(heap, first, end)
	}
}

// A block has a bit for each of as many elements as are adjacent in a column.
type block [blockLen / 64]uint64

const blockLen = vector.MaxChunkLen

// sift tests the n elements from first on. The bits beyond them mean nothing.
func (m *memberColumns) sift(s *filter.Sieve, first vector.ID, n int, scratch *block) (passed block) {
	if s.Left != nil {
		left, right := m.sift(s.Left, first, n, scratch), m.sift(s.Right, first, n, scratch)
		for i := range passed {
			if passed[i] = left[i] & right[i]; s.Either {
				passed[i] = left[i] | right[i]
			}
		}
		return passed
	}
	if i := m.find(s.Name); i >= 0 {
		kernel.Between(mem.Slice[filter.Key](m.columns[i].At(first), n), s.Low, s.Span, scratch[:])
		return *scratch
	}
	if !m.wouldAdd(s.Name) {
		for i := range passed {
			passed[i] = ^uint64(0)
		}
	}
	return passed
}

// passing yields the elements that pass a sieve, which must not be nil.
func (m *memberColumns) passing(s *filter.Sieve, yield func(vector.ID) bool) {
	scratch := new(block)
	for first := 0; first < m.count; first += blockLen {
		for i, word := range m.sift(s, vector.ID(first), min(blockLen, m.count-first), scratch) {
			for ; word != 0; word &= word - 1 {
				if id := first + 64*i + bits.TrailingZeros64(word); id >= m.count || !yield(vector.ID(id)) {
					return
				}
			}
		}
	}
}

// Restrict makes a query find only elements whose attributes match.
func (s *Set) Restrict(q *vector.Query, f *filter.Filter) {
	q.Accept = func(id vector.ID) bool {
		attributes := s.At(id).Attributes()
		return attributes != nil && f.Match(attributes)
	}
	if sieve := f.Sieve(); sieve != nil {
		q.Candidates = func(yield func(vector.ID) bool) { s.members.passing(sieve, yield) }
	}
}

// GrowthBytes is about the most that giving an element attributes adds to the columns.
func (s *Set) GrowthBytes(attributes []byte) (bytes int) {
	room := maxColumns - len(s.members.columns)
	filter.Keys(attributes, func(name []byte, _ filter.Key) {
		if room > 0 && s.members.find(name) < 0 && s.members.wouldAdd(name) {
			room, bytes = room-1, bytes+s.Len()*mem.SizeOf[filter.Key]()
		}
	})
	return bytes
}
