package lz

import (
	"encoding/binary"
	"slices"
)

// An Encoder makes the payloads of one Model, one at a time. It takes about half a megabyte.
type Encoder struct {
	parser
	numbers     []uint16
	front, back stream
}

// NewEncoder indexes the Model's content, which takes about as long as encoding 16 KB.
func NewEncoder(m *Model) *Encoder {
	e := new(Encoder)
	e.init(m)
	return e
}

// Encode appends the payload for a text of up to MaxBytes. That may be longer than the text.
func (e *Encoder) Encode(dst, text []byte) []byte {
	m := e.model
	e.parse(text)
	e.numbers = m.literals.spell(e.numbers[:0], e.literals)
	front, back := &e.front, &e.back
	front.reset()
	back.reset()
	for i := 0; i < len(e.numbers); i += 2 {
		front.write(m.literals.symbols[e.numbers[i]], 0)
		back.write(m.literals.symbols[e.numbers[i+1]], 0)
	}
	for _, s := range e.sequences {
		front.writeItem(&m.lengths, s.lengthsItem())
		back.writeItem(&m.sources, s.sourceItem())
	}
	backwards := back.finish()
	slices.Reverse(backwards)
	dst = binary.AppendUvarint(dst, uint64(len(e.numbers)/2))
	return append(append(dst, front.finish()...), backwards...)
}

// spell appends the numbers of the symbols for some literals, in whole rounds.
func (c *code) spell(numbers []uint16, literals []byte) []uint16 {
	for i := 0; i < len(literals); i++ {
		number := int(literals[i])
		if i+1 < len(literals) {
			if pair := c.trained(pairOf(literals[i], literals[i+1])); pair != 0 {
				number = pair
				i++
			}
		}
		numbers = append(numbers, uint16(number))
	}
	if len(numbers)%2 != 0 {
		numbers = append(numbers, noLiteral)
	}
	return numbers
}

// A stream takes bits, the highest of each byte first.
type stream struct {
	bytes []byte
	bits  uint64 // of which the lowest count are not among the bytes yet
	count uint8
}

func (s *stream) reset() { s.bytes, s.count = s.bytes[:0], 0 }

func (s *stream) writeItem(c *code, it item) {
	number, extra := c.find(it)
	s.write(c.symbols[number], extra)
}

func (s *stream) write(sym symbol, extra uint32) {
	s.bits = (s.bits<<(sym.codeBits&63)|uint64(sym.code))<<(sym.extraBits&63) | uint64(extra)
	s.count += sym.codeBits + sym.extraBits
	whole := len(s.bytes) + int(s.count/8)
	s.bytes = binary.BigEndian.AppendUint64(s.bytes, s.bits<<(-s.count&63))[:whole]
	s.count %= 8
}

func (s *stream) finish() []byte {
	if s.count > 0 {
		return append(s.bytes, byte(s.bits<<(8-s.count)))
	}
	return s.bytes
}
