// Package pattern stores short texts without what they have in common.
//
// Names come in few shapes, such as "app:session:<uuid>" or "user:<7 digits>:cart". A Pattern is one
// shape of one length. It holds the fixed characters, and a text's code has only what varies:
//
//	the digits, decimal or hexadecimal, in four bits each | the rest of the text, as it is
//
// A text is compared with a code 16 bytes at a time (lanes.go), or where there is no kernel for that, a word at a time. A Table learns the
// Patterns of a database's keys. Members of collections have a simpler code, for long ids alone (id.go).
// Codes never leave the process.
package pattern

import (
	"encoding/binary"

	"github.com/redstartdb/redstart/internal/base/mem"
)

const (
	// MinBytes and MaxBytes bound the length of a text that has a Pattern.
	MinBytes = wordBytes
	MaxBytes = 255

	wordBytes = 8
	// A word of digits takes codeWordBytes. No code is shorter, so that one can always be loaded.
	codeWordBytes = 4

	eachByte = 0x0101_0101_0101_0101
)

// A template is the start of a text, with one of these bytes in place of all its digits. The rest of the text may be anything.
const (
	decimal = iota
	lowerHex
	upperHex
	firstFixed // the lowest byte that stands for itself
)

// letterGap is what a digit from ten on adds to '0' beyond its value. Having none, decimal digits include the six characters after '9'.
var letterGap = [firstFixed]uint8{lowerHex: 'a' - '0' - 10, upperHex: 'A' - '0' - 10}

// A Pattern never changes.
type Pattern struct {
	// What the first and last words of a text must have, which rules most other texts out.
	first, firstMask, last, lastMask uint64
	// A brief Pattern is all in those two words, with one run of decimal digits that starts at this bit of the last.
	brief      bool
	briefShift uint8

	textBytes, codeBytes uint8
	restBytes            uint8
	number               uint16 // in its Table
	letterGap            uint8
	pieces               []piece

	// The same again, for vector instructions.
	characters   [laneCount]byte // of each digit's value
	secondHalfAt int
	firstLanes   lanes
	laterLanes   []lanes
}

// A piece is up to a word of a text: digits, and then fixed characters. Words are loaded from where they fit, and shifted.
type piece struct {
	fixed, mask       uint64 // with '0' for each digit
	digitMask         uint64
	textAt, textShift uint8
	codeAt, codeShift uint8
}

// compile returns the Pattern of texts of n bytes that start as a template says.
func compile(template []byte, n int) *Pattern {
	p := &Pattern{textBytes: uint8(n), codeBytes: uint8(codeBytes(template, n)), restBytes: uint8(n - len(template))}
	codeAt, runs := 0, 0
	for at := 0; at < len(template); {
		digits, end := pieceAt(template, at)
		var pc piece
		pc.textAt, pc.textShift = wordFor(at, n, wordBytes)
		pc.fixed, pc.mask = wordOf(template[at:end], 0xFF)
		if digits > 0 {
			pc.codeAt, pc.codeShift = wordFor(codeAt, int(p.codeBytes), codeWordBytes)
			pc.digitMask, p.letterGap = 1<<(8*digits)-1, letterGap[template[at]]
			p.brief, p.briefShift = template[at] == decimal && at >= n-wordBytes, pc.textShift
			codeAt, runs = codeAt+(digits+1)/2, runs+1
		}
		p.pieces, at = append(p.pieces, pc), end
	}
	p.brief = p.brief && runs == 1 && n <= 2*wordBytes && p.restBytes == 0
	var digitBits uint8
	if p.brief {
		digitBits = 0xF0
	}
	p.first, p.firstMask = wordOf(template[:min(wordBytes, len(template))], digitBits)
	p.last, p.lastMask = wordOf(template[min(n-wordBytes, len(template)):], digitBits)
	p.layLanes()
	return p
}

// size is the bytes that the Pattern takes.
func (p *Pattern) size() int {
	return mem.SizeOf[Pattern]() + cap(p.pieces)*mem.SizeOf[piece]() + cap(p.laterLanes)*mem.SizeOf[lanes]()
}

// pieceAt returns how many digits the piece at an offset has, and where it ends.
func pieceAt(template []byte, at int) (digits, end int) {
	limit := min(at+wordBytes, len(template))
	for end = at; end < limit && template[end] < firstFixed; end++ {
		digits++
	}
	for end < limit && template[end] >= firstFixed {
		end++
	}
	return digits, end
}

// codeBytes is the size of the codes of a template, for texts of n bytes.
func codeBytes(template []byte, n int) (bytes int) {
	for at, digits := 0, 0; at < len(template); bytes += (digits + 1) / 2 {
		digits, at = pieceAt(template, at)
	}
	return max(bytes+n-len(template), codeWordBytes)
}

// wordFor returns where to load a word of a size from, within n bytes, and how far to shift it so that it starts at an offset.
func wordFor(at, n, size int) (from, shift uint8) {
	return uint8(min(at, n-size)), uint8(8 * max(at-(n-size), 0))
}

// wordOf returns up to a word of a template, with '0' for each digit, and the bits that it fixes: digitBits of each digit.
func wordOf(part []byte, digitBits uint8) (word, mask uint64) {
	for i, c := range part {
		bits := uint8(0xFF)
		if c < firstFixed {
			c, bits = '0', digitBits
		}
		word, mask = word|uint64(c&bits)<<(8*i), mask|uint64(bits)<<(8*i)
	}
	return word, mask
}

// spread gives each four bits a byte.
func spread(code uint32) uint64 {
	w := uint64(code)
	w = (w | w<<16) & 0x0000_FFFF_0000_FFFF
	w = (w | w<<8) & 0x00FF_00FF_00FF_00FF
	return (w | w<<4) & (0x0F * eachByte)
}

// squeeze undoes spread.
func squeeze(w uint64) uint32 {
	w = (w | w>>4) & 0x00FF_00FF_00FF_00FF
	w = (w | w>>8) & 0x0000_FFFF_0000_FFFF
	return uint32(w | w>>16)
}

// valuesOf returns the value of each character of a word that is a digit. Spelling those out shows which were not.
func valuesOf(word uint64) uint64 {
	return (word&(0x0F*eachByte) + word>>6&eachByte*9) & (0x0F * eachByte)
}

// raised returns how far the character of each digit lies beyond '0'.
func raised(values uint64, gap uint8) uint64 {
	return values + (values+6*eachByte)>>4&eachByte*uint64(gap)
}

func (pc *piece) textIn(text []byte) uint64 {
	return binary.LittleEndian.Uint64(text[pc.textAt:]) >> (pc.textShift & 63) & pc.mask
}

func (pc *piece) digitsIn(code []byte) uint64 {
	return spread(binary.LittleEndian.Uint32(code[pc.codeAt:])>>(pc.codeShift&31)) & pc.digitMask
}

// spell returns the piece's characters, given the values of its digits.
func (pc *piece) spell(digits uint64, gap uint8) uint64 { return pc.fixed + raised(digits, gap) }

// spellBrief returns the last word of a brief Pattern's text.
func (p *Pattern) spellBrief(code []byte) uint64 {
	return p.last | spread(binary.LittleEndian.Uint32(code))<<(p.briefShift&63)
}

// mayFit reports whether the ends of a text of the Pattern's length are right. For a brief one that is all.
func (p *Pattern) mayFit(first, last uint64) bool {
	return first&p.firstMask^p.first|(last&p.lastMask^p.last) == 0
}

func ends(text []byte) (first, last uint64) {
	return binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[len(text)-wordBytes:])
}

// encode fills in the code of a text that mayFit, and reports whether it does fit. It may write codeWordBytes further.
func (p *Pattern) encode(code, text []byte) bool {
	if p.brief {
		_, last := ends(text)
		binary.LittleEndian.PutUint32(code, squeeze(last&^p.lastMask>>(p.briefShift&63)))
		return true
	}
	for i := range p.pieces {
		pc := &p.pieces[i]
		word := pc.textIn(text)
		if pc.digitMask == 0 {
			if word != pc.fixed {
				return false
			}
			continue
		}
		digits := valuesOf(word) & pc.digitMask
		if pc.spell(digits, p.letterGap) != word {
			return false
		}
		binary.LittleEndian.PutUint32(code[pc.codeAt+pc.codeShift/8:], squeeze(digits))
	}
	if p.restBytes > 0 {
		copy(code[p.codeBytes-p.restBytes:], text[p.textBytes-p.restBytes:])
	}
	return true
}

// equalInPieces reports whether a code is that of a text of the Pattern's length.
func (p *Pattern) equalInPieces(code, text []byte) bool {
	var difference uint64
	for i := range p.pieces {
		pc := &p.pieces[i]
		word := pc.fixed
		if pc.digitMask != 0 {
			word = pc.spell(pc.digitsIn(code), p.letterGap)
		}
		difference |= word ^ pc.textIn(text)
	}
	return difference == 0 && (p.restBytes == 0 || string(code[p.codeBytes-p.restBytes:]) == string(text[p.textBytes-p.restBytes:]))
}

// spellInto writes the text of a code, and perhaps a word further.
func (p *Pattern) spellInto(text, code []byte) {
	if p.brief {
		binary.LittleEndian.PutUint64(text, p.first)
		binary.LittleEndian.PutUint64(text[p.textBytes-wordBytes:], p.spellBrief(code))
		return
	}
	for i := range p.pieces {
		pc := &p.pieces[i]
		word := pc.fixed
		if pc.digitMask != 0 {
			word = pc.spell(pc.digitsIn(code), p.letterGap)
		}
		binary.LittleEndian.PutUint64(text[pc.textAt+pc.textShift/8:], word)
	}
	if p.restBytes > 0 {
		copy(text[p.textBytes-p.restBytes:], code[p.codeBytes-p.restBytes:])
	}
}
