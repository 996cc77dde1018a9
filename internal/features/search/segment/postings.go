package segment

import (
	"encoding/binary"
	"math/bits"

	"github.com/redstartdb/redstart/internal/features/search/analysis"
)

// The payload of a word is one list for each Place that has it:
//
//	list    2*place + is last | documents | bytes of the rest, unless it is last | skips | blocks
//	skip    last document:2 | end of the block:4       for each block, if there are several
//	block   three widths:2 | gaps | counts | positions
//
// A block has up to 128 documents. Its three parts are packed in as many bits an item as the largest
// needs, so a query decodes only the parts that it uses, and only the positions that it wants.

// BlockLen is the most documents in a Block.
const BlockLen = 128

const (
	skipBytes  = 6
	widthBits  = 5
	loadedBits = 57
	// MaxPosition is the last position that a word can have.
	MaxPosition = 1<<(1<<widthBits-1) - 1
)

// A Place is a TEXT field of documents in one language.
type Place uint16

// PlaceOf returns the Place of a field, by its number among the TEXT fields.
func PlaceOf(field int, language analysis.Language) Place { return Place(language)<<7 | Place(field) }

// Field is the number of the Place's field among the TEXT fields.
func (p Place) Field() int { return int(p & 127) }

// Language is that of the Place's documents.
func (p Place) Language() analysis.Language { return analysis.Language(p >> 7) }

// A List is the documents that have a word in a Place.
type List struct {
	Place Place
	Len   int
	data  []byte // goes on past its end
}

// NextList returns the first list in a word's payload, and the rest of that.
func NextList(payload []byte) (l List, rest []byte) {
	head, at := uvarint(payload, 0)
	l.Place = Place(head >> 1)
	l.Len, at = uvarint(payload, at)
	if head&1 == 0 {
		var size int
		size, at = uvarint(payload, at)
		rest = payload[at+size:]
	}
	l.data = payload[at:cap(payload)]
	return l, rest
}

// Blocks is how many blocks the list has.
func (l *List) Blocks() int { return (l.Len + BlockLen - 1) / BlockLen }

// Last returns the last document of a block that is not the only one.
func (l *List) Last(block int) uint16 { return binary.LittleEndian.Uint16(l.data[block*skipBytes:]) }

// A Block is a part of a List, decoded.
type Block struct {
	Docs []uint16

	data                      []byte
	countsAt, positionsAt     uint
	countWidth, positionWidth uint
	docs                      [BlockLen]uint16
	counts                    [BlockLen]uint32
}

// Read decodes the documents of a block.
func (b *Block) Read(l *List, block int) {
	data, doc := l.data, ^uint16(0)
	if l.Len > BlockLen {
		data = data[l.Blocks()*skipBytes:]
	}
	if block > 0 {
		data, doc = data[binary.LittleEndian.Uint32(l.data[block*skipBytes-4:]):], l.Last(block-1)
	}
	n, widths := min(l.Len-block*BlockLen, BlockLen), uint(binary.LittleEndian.Uint16(data))
	gapWidth := widths % (1 << widthBits)
	b.Docs, b.data, b.countWidth, b.positionWidth = b.docs[:n], data[2:], widths>>widthBits%(1<<widthBits), widths>>(2*widthBits)
	b.countsAt = uint(n) * gapWidth
	b.positionsAt = b.countsAt + uint(n)*b.countWidth

	// Three gaps fit in what one load gives, and a fourth unless they are very wide.
	mask, at, i := uint16(uint32(1)<<gapWidth-1), uint(0), 0
	for ; i+4 <= n && gapWidth <= 14; i, at = i+4, at+4*gapWidth {
		word, four := bitsAt(b.data, at), b.docs[i:i+4:i+4]
		four[0] = doc + uint16(word)&mask + 1
		four[1] = four[0] + uint16(word>>(gapWidth&63))&mask + 1
		four[2] = four[1] + uint16(word>>(2*gapWidth&63))&mask + 1
		doc = four[2] + uint16(word>>(3*gapWidth&63))&mask + 1
		four[3] = doc
	}
	for ; i < n; i, at = i+1, at+gapWidth {
		doc += uint16(bitsAt(b.data, at))&mask + 1
		b.docs[i] = doc
	}
}

// bitsAt returns at least loadedBits.
func bitsAt(data []byte, at uint) uint64 { return binary.LittleEndian.Uint64(data[at/8:]) >> (at % 8) }

// Counts returns how often each document has the word.
func (b *Block) Counts() []uint32 {
	counts, width := b.counts[:len(b.Docs)], b.countWidth&31
	var word uint64
	mask, at, left := uint32(1)<<width-1, b.countsAt, uint(0)
	for i := range counts {
		if left < width {
			word, left = bitsAt(b.data, at), loadedBits
		}
		counts[i] = uint32(word)&mask + 1
		word, left, at = word>>width, left-width, at+width
	}
	return counts
}

// Count returns one of the Counts.
func (b *Block) Count(i int) uint32 {
	return uint32(bitsAt(b.data, b.countsAt+uint(i)*b.countWidth))&(1<<(b.countWidth&31)-1) + 1
}

// CountBetween returns the sum of Counts()[from:to]. It adds a word of them at a time, by the population of each place value.
func (b *Block) CountBetween(from, to int) uint32 {
	width := b.countWidth & 31
	sum, packing := to-from, &packings[width]
	for at, end := b.countsAt+uint(from)*width, b.countsAt+uint(to)*width; at < end; at += packing.bits {
		word := bitsAt(b.data, at) & (1<<(min(end-at, packing.bits)&63) - 1)
		for place := range width {
			sum += bits.OnesCount64(word>>place&packing.lowest) << place
		}
	}
	return uint32(sum)
}

// packings has, for each width, the bits of the whole items that bitsAt gives, and a mask of each item's lowest.
var packings = func() (all [1 << widthBits]struct {
	bits   uint
	lowest uint64
}) {
	for width := uint(1); width < uint(len(all)); width++ {
		for p := &all[width]; p.bits+width <= loadedBits; p.bits += width {
			p.lowest |= 1 << p.bits
		}
	}
	return all
}()

// Position returns one of the positions of all the block's documents, which follow each other.
func (b *Block) Position(i uint32) uint32 {
	return uint32(bitsAt(b.data, b.positionsAt+uint(i)*b.positionWidth)) & (1<<(b.positionWidth&31) - 1)
}

// postings are a List in the making.
type postings struct {
	place     Place
	docs      []uint16
	counts    []uint32
	positions []uint32
}

// A wordWriter collects the postings of one word at a time.
type wordWriter struct {
	lists []postings // in the order of their places
	data  []byte
}

func (w *wordWriter) listOf(place Place) *postings {
	i := 0
	for ; i < len(w.lists) && w.lists[i].place <= place; i++ {
		if w.lists[i].place == place {
			return &w.lists[i]
		}
	}
	var spare postings
	if n := len(w.lists); n < cap(w.lists) {
		spare = w.lists[:n+1][n]
	}
	w.lists = append(w.lists, spare)
	copy(w.lists[i+1:], w.lists[i:])
	w.lists[i] = postings{place, spare.docs[:0], spare.counts[:0], spare.positions[:0]}
	return &w.lists[i]
}

// flush appends the word's payload.
func (w *wordWriter) flush(dst []byte, s *Segment) []byte {
	for i := range w.lists {
		p := &w.lists[i]
		s.Postings, s.Positions = s.Postings+len(p.docs), s.Positions+len(p.positions)
		if i == len(w.lists)-1 {
			dst = p.appendTo(binary.AppendUvarint(binary.AppendUvarint(dst, 2*uint64(p.place)+1), uint64(len(p.docs))))
			break
		}
		w.data = p.appendTo(w.data[:0])
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, 2*uint64(p.place)), uint64(len(p.docs)))
		dst = append(binary.AppendUvarint(dst, uint64(len(w.data))), w.data...)
	}
	w.lists = w.lists[:0]
	return dst
}

// appendTo overwrites the counts.
func (p *postings) appendTo(dst []byte) []byte {
	skips := len(dst)
	if len(p.docs) > BlockLen {
		dst = append(dst, make([]byte, (len(p.docs)+BlockLen-1)/BlockLen*skipBytes)...)
	}
	var room [BlockLen]uint32
	start, last, positions := len(dst), ^uint16(0), p.positions
	for from := 0; from < len(p.docs); from += BlockLen {
		to := min(from+BlockLen, len(p.docs))
		gaps, counts, total := room[:to-from], p.counts[from:to], 0
		for i, doc := range p.docs[from:to] {
			gaps[i], last = uint32(doc-last-1), doc
			total += int(counts[i])
			counts[i]--
		}
		dst, positions = appendBlock(dst, [...][]uint32{gaps, counts, positions[:total]}), positions[total:]
		if len(p.docs) > BlockLen {
			binary.LittleEndian.PutUint16(dst[skips:], last)
			binary.LittleEndian.PutUint32(dst[skips+2:], uint32(len(dst)-start))
			skips += skipBytes
		}
	}
	return dst
}

func appendBlock(dst []byte, parts [3][]uint32) []byte {
	var widths [3]uint
	size := 2 * 4 // for the widths, and the word that ends it
	for i, items := range parts {
		var all uint32
		for _, item := range items {
			all |= item
		}
		widths[i] = uint(bits.Len32(all))
		size += len(items) * int(widths[i]) / 8
	}
	dst = withRoom(dst, size)
	word, used := uint64(widths[0]|widths[1]<<widthBits|widths[2]<<(2*widthBits)), uint(16)
	for i, items := range parts {
		for j := 0; j < len(items) && widths[i] > 0; j++ {
			word |= uint64(items[j]) << (used & 63)
			if used += widths[i]; used >= 32 {
				dst = binary.LittleEndian.AppendUint32(dst, uint32(word))
				word, used = word>>32, used-32
			}
		}
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(word))[:len(dst)+int(used+7)/8]
}
