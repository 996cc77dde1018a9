package hll

import (
	"encoding/binary"
	"slices"
)

// The dense encoding packs six bits a register, least significant first, so that six
// bytes hold eight registers. Registers are reached through words that end with them,
// and may start in the header, so that no word runs past the sketch.

const rankMask = 1<<6 - 1

func raiseDense(sketch []byte, index int, rank uint8) bool {
	window, shift := sketch[HeaderBytes+index/4*3-1:], 8+index%4*6
	word := binary.LittleEndian.Uint32(window)
	if uint8(word>>shift&rankMask) >= rank {
		return false
	}
	binary.LittleEndian.PutUint32(window, word&^(rankMask<<shift)|uint32(rank)<<shift)
	return true
}

// ranks holds the registers, a byte each.
type ranks [registerCount]uint8

func (u *Union) addDense(sketch []byte) {
	u.dense = true
	mergeRegisters(&u.ranks, (*[denseBytes]byte)(sketch))
}

// mergePortable takes the maxima of eight registers at a time, a byte each in one word.
func mergePortable(r *ranks, sketch *[denseBytes]byte) {
	const tops = 0x8080808080808080
	for i := range registerCount / 8 {
		w := binary.LittleEndian.Uint64(sketch[HeaderBytes+6*i-2:]) >> 16
		w = w&0x0000000000ffffff | w<<8&0x00ffffff00000000
		w = w&0x00000fff00000fff | w<<4&0x0fff00000fff0000
		w = w&0x003f003f003f003f | w<<2&0x3f003f003f003f00
		old := binary.LittleEndian.Uint64(r[8*i:])
		keepOld := ((old | tops - w) & tops >> 7) * 0xff
		binary.LittleEndian.PutUint64(r[8*i:], old&keepOld|w&^keepOld)
	}
}

// packDense replaces the registers of a sketch of either encoding.
func (u *Union) packDense(sketch []byte) []byte {
	sketch = slices.Grow(sketch[:HeaderBytes], denseBytes-HeaderBytes)[:denseBytes]
	sketch[encodingAt] = 0
	packRegisters(&u.ranks, (*[denseBytes]byte)(sketch))
	return sketch
}

func packPortable(r *ranks, sketch *[denseBytes]byte) {
	for i := range registerCount / 8 {
		w := binary.LittleEndian.Uint64(r[8*i:])
		w = w&0x003f003f003f003f | w&0x3f003f003f003f00>>2
		w = w&0x00000fff00000fff | w&0x0fff00000fff0000>>4
		w = w&0x0000000000ffffff | w&0x00ffffff00000000>>8
		six := sketch[HeaderBytes+6*i:][:6]
		binary.LittleEndian.PutUint32(six, uint32(w))
		binary.LittleEndian.PutUint16(six[4:], uint16(w>>32))
	}
}
