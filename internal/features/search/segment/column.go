package segment

import (
	"math"
	"math/bits"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
)

// A Column has codes for each document, in 4 to 64 bits as the largest needs. Zero means none.
// A document's first code is found by its number. Any further ones are in a list on the side.
type Column struct {
	// MaxCode is zero if no document has a value. The column then takes no memory.
	MaxCode uint64
	// Count is how many codes there are.
	Count int
	// RestDocs has, in ascending order, the document of each further code.
	RestDocs    []uint16
	first, rest roaring.Packed
}

// cells are a Column in the making.
type cells struct {
	first    []uint64
	restDocs []uint16
	rest     []uint64
}

func (c *cells) reset() { c.first, c.restDocs, c.rest = c.first[:0], c.restDocs[:0], c.rest[:0] }

// add gives a code to a document, which is not before any that has one.
func (c *cells) add(doc int, code uint64) {
	if doc < len(c.first) {
		c.restDocs, c.rest = append(c.restDocs, uint16(doc)), append(c.rest, code)
		return
	}
	for len(c.first) < doc {
		c.first = append(c.first, 0)
	}
	c.first = append(c.first, code)
}

func (c *cells) both() [2][]uint64 { return [2][]uint64{c.first, c.rest} }

// fill gives each code at least the bits that leastMax needs.
func (c *Column) fill(s *Segment, from *cells, maxCode, leastMax uint64) {
	if c.MaxCode = maxCode; maxCode == 0 {
		return
	}
	c.Count = len(from.rest)
	for _, code := range from.first {
		c.Count += int(min(code, 1))
	}
	logBits := uint8(bits.Len(uint(bits.Len64(maxCode|leastMax) - 1)))
	c.first = pack(s, from.first, (s.Docs+63)&^63, logBits)
	c.rest, c.RestDocs = pack(s, from.rest, len(from.rest), logBits), keep(s, from.restDocs)
}

func pack(s *Segment, codes []uint64, room int, logBits uint8) roaring.Packed {
	if room == 0 {
		return roaring.Packed{}
	}
	p := roaring.Packed{Words: allocate[uint64](s, (room<<logBits+63)/64), LogBits: logBits}
	clear(p.Words[len(codes)<<logBits/64:])
	switch logBits {
	case 2:
		clear(p.Words)
		for i, code := range codes {
			p.Words[i/16] |= code << (i % 16 * 4)
		}
	case 3:
		narrow(lanes[uint8](&p), codes)
	case 4:
		narrow(lanes[uint16](&p), codes)
	case 5:
		narrow(lanes[uint32](&p), codes)
	default:
		copy(p.Words, codes)
	}
	return p
}

type unsigned interface {
	uint8 | uint16 | uint32 | uint64
}

func lanes[T unsigned](p *roaring.Packed) []T {
	return mem.Slice[T](mem.RefOf(mem.BytesOf(&p.Words[0])), 8*len(p.Words)/mem.SizeOf[T]())
}

func narrow[T unsigned](dst []T, codes []uint64) {
	for i, code := range codes {
		dst[i] = T(code)
	}
}

// First returns the first code of a document.
func (c *Column) First(doc uint16) uint64 {
	if c.MaxCode == 0 {
		return 0
	}
	return c.first.At(doc)
}

// Rest returns the code that goes with RestDocs[i].
func (c *Column) Rest(i int) uint64 {
	at := uint(i) << c.rest.LogBits
	return c.rest.Words[at/64] >> (at % 64) & (math.MaxUint64 >> (64 - 1<<c.rest.LogBits))
}

// RestOf returns where in RestDocs a document is.
func (c *Column) RestOf(doc uint16) (from, to int) {
	from, _ = slices.BinarySearch(c.RestDocs, doc)
	for to = from; to < len(c.RestDocs) && c.RestDocs[to] == doc; {
		to++
	}
	return from, to
}

// Gather returns the first codes of some documents, in the memory of dst if that has room.
func Gather[T uint32 | uint64 | float64](dst []T, c *Column, docs []uint16) []T {
	dst = slices.Grow(dst[:0], len(docs))[:len(docs)]
	switch c.first.LogBits {
	case 0:
		clear(dst)
	case 2:
		pairs := lanes[uint8](&c.first)
		for i, doc := range docs {
			dst[i] = T(nibble(pairs, doc))
		}
	case 3:
		gather(dst, lanes[uint8](&c.first), docs)
	case 4:
		gather(dst, lanes[uint16](&c.first), docs)
	case 5:
		gather(dst, lanes[uint32](&c.first), docs)
	default:
		gather(dst, c.first.Words, docs)
	}
	return dst
}

func nibble(pairs []uint8, doc uint16) uint8 { return pairs[doc/2] >> (doc % 2 * 4) & 15 }

func gather[T uint32 | uint64 | float64, C unsigned](dst []T, codes []C, docs []uint16) {
	for i, doc := range docs {
		dst[i] = T(codes[doc])
	}
}

// Tally adds one to counts[code] for the first code of each document. The codes must be below 65,536.
func (c *Column) Tally(counts []uint32, docs []uint16) {
	switch c.first.LogBits {
	case 2:
		pairs := lanes[uint8](&c.first)
		for _, doc := range docs {
			counts[nibble(pairs, doc)]++
		}
	case 3:
		tally(counts, lanes[uint8](&c.first), docs)
	case 4:
		tally(counts, lanes[uint16](&c.first), docs)
	}
}

func tally[C unsigned](counts []uint32, codes []C, docs []uint16) {
	for _, doc := range docs {
		counts[codes[doc]]++
	}
}

// Between returns those of some documents whose first code is from least to most.
func (c *Column) Between(s *roaring.Sieve, docs roaring.View, least, most uint64) roaring.View {
	switch most = min(most, c.MaxCode); {
	case least > most || docs.Len == 0:
		return roaring.View{}
	case c.MaxCode == 0:
		return docs
	}
	return s.Between(docs, &c.first, least, most)
}

// copyTo appends the codes of the documents that a merge takes.
func (c *Column) copyTo(to *cells, in *input) (added [2][]uint64) {
	start, restStart := len(to.first), len(to.rest)
	to.first = slices.Grow(to.first, len(in.Docs))[:start+len(in.Docs)]
	Gather(to.first[start:], c, in.Docs)
	for i, doc := range c.RestDocs {
		if fresh := in.renumbered[doc]; fresh != dropped {
			to.restDocs, to.rest = append(to.restDocs, fresh), append(to.rest, c.Rest(i))
		}
	}
	return [2][]uint64{to.first[start:], to.rest[restStart:]}
}
