package str

import (
	"encoding/binary"

	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// Text that is too short for compression can still do without the top bits of ASCII, at the cost of a few
// shifts in place of a copy. Its first two words take seven bytes each, and the rest follows as it is.
// It is spelled out where a number would be, which bounds its length.
const (
	asciiHeadBytes  = 16
	asciiSavedBytes = 2
	maxASCIIBytes   = len(value.Digits{})
)

func isShortASCII(text []byte) bool {
	const topBits = 0x8080_8080_8080_8080
	return len(text) >= asciiHeadBytes && len(text) <= maxASCIIBytes &&
		(binary.LittleEndian.Uint64(text)|binary.LittleEndian.Uint64(text[8:]))&topBits == 0
}

// packASCII fills dst, which is asciiSavedBytes shorter than text.
func packASCII(dst, text []byte) {
	low, high := squeeze(binary.LittleEndian.Uint64(text)), squeeze(binary.LittleEndian.Uint64(text[8:]))
	binary.LittleEndian.PutUint64(dst, low)
	binary.LittleEndian.PutUint64(dst[6:], high<<8|low>>48)
	for i := asciiHeadBytes; i < len(text); i++ {
		dst[i-asciiSavedBytes] = text[i]
	}
}

func unpackASCII(dst *value.Digits, packed []byte) []byte {
	binary.LittleEndian.PutUint64(dst[:], spread(binary.LittleEndian.Uint64(packed)))
	binary.LittleEndian.PutUint64(dst[8:], spread(binary.LittleEndian.Uint64(packed[6:])>>8))
	text := dst[:len(packed)+asciiSavedBytes]
	for i := asciiHeadBytes; i < len(text); i++ {
		text[i] = packed[i-asciiSavedBytes]
	}
	return text
}

// squeeze closes up the low seven bits of each byte: in pairs, then fours, then all.
func squeeze(w uint64) uint64 {
	w = w&0x007F_007F_007F_007F | w>>1&0x3F80_3F80_3F80_3F80
	w = w&0x0000_3FFF_0000_3FFF | w>>2&0x0FFF_C000_0FFF_C000
	return w&0x0FFF_FFFF | w>>4&0x00FF_FFFF_F000_0000
}

// spread undoes squeeze. It ignores the top byte.
func spread(w uint64) uint64 {
	w = w&0x0FFF_FFFF | w&0x00FF_FFFF_F000_0000<<4
	w = w&0x0000_3FFF_0000_3FFF | w&0x0FFF_C000_0FFF_C000<<2
	return w&0x007F_007F_007F_007F | w&0x3F80_3F80_3F80_3F80<<1
}
