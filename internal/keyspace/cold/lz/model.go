package lz

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
)

const (
	// MaxBytes is the length of the longest text, and of the longest content.
	MaxBytes = math.MaxUint16
	// stride is how much is copied at once. Buffers are that much longer than what they hold.
	stride = 32
)

// A Model is what encoder and decoder know of texts beforehand. It never changes, and is safe for concurrent use.
type Model struct {
	literalTable, lengthTable, sourceTable table
	content                                []byte

	literals, lengths, sources code
	// literalCost is what a literal byte takes on average, in parts of a bit.
	literalCost int
}

const costPerBit = 8

// Size is the memory that the Model takes.
func (m *Model) Size() int {
	symbols := cap(m.literals.symbols) + cap(m.lengths.symbols) + cap(m.sources.symbols)
	return mem.SizeOf[Model]() + cap(m.content) + symbols*mem.SizeOf[symbol]()
}

func newModel(content []byte) *Model {
	m := &Model{content: append(make([]byte, 0, len(content)+stride), content...)}
	m.literals.symbols, m.lengths.symbols, m.sources.symbols = literalSymbols(), lengthSymbols(), sourceSymbols(len(content))
	return m
}

// Untrained returns a Model that only expects text to be likelier than other bytes, and short lengths than long ones.
func Untrained(content []byte) *Model {
	m := newModel(content)
	guess := func(c *code, t *table, count func(number int, s symbol) int) {
		counts := make([]int, len(c.symbols))
		for i, s := range c.symbols {
			counts[i] = count(i, s)
		}
		c.assign(counts, t)
	}
	guess(&m.literals, &m.literalTable, func(b int, _ symbol) int {
		switch {
		case b == 0 || b == ' ' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z':
			return 8
		case ' ' < b && b <= '~':
			return 2
		}
		return 1
	})
	guess(&m.lengths, &m.lengthTable, func(_ int, s symbol) int { return 1 << 10 >> (s.extraBits / 2) })
	guess(&m.sources, &m.sourceTable, func(number int, s symbol) int {
		if number >= distanceRanges {
			return 4
		}
		return 8 + 2*int(s.extraBits)
	})
	m.literalCost = 6 * costPerBit
	return m
}
