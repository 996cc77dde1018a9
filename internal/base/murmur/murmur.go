// Package murmur has two variants of Austin Appleby's MurmurHash2, which Redis's stored formats prescribe.
package murmur

import "encoding/binary"

// Sum64 is MurmurHash64A.
func Sum64(b []byte, seed uint64) uint64 {
	const multiplier, shift = 0xc6a4a7935bd1e995, 47
	h := seed ^ uint64(len(b))*multiplier
	for ; len(b) >= 8; b = b[8:] {
		k := binary.LittleEndian.Uint64(b) * multiplier
		h = (h ^ (k^k>>shift)*multiplier) * multiplier
	}
	if len(b) > 0 {
		h = (h ^ short(b)) * multiplier
	}
	h = (h ^ h>>shift) * multiplier
	return h ^ h>>shift
}

// short reads one to seven bytes as a little-endian number, with loads that overlap instead of a loop.
func short(b []byte) uint64 {
	n := len(b)
	if n >= 4 {
		return uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<(8*(n-4)&63)
	}
	return uint64(b[0]) | uint64(b[n/2])<<(8*(n/2)&63) | uint64(b[n-1])<<(8*(n-1)&63)
}

const multiplier32 = 0x5bd1e995

func mix32(k uint32) uint32 {
	k *= multiplier32
	return (k ^ k>>24) * multiplier32
}

// Sum32 is MurmurHash2.
func Sum32(b []byte, seed uint32) uint32 { return Sum32x4(b, seed)[0] }

// Sum32x4 is Sum32 for four seeds in a row. It takes little longer than one, as half of the work is shared and the rest overlaps.
func Sum32x4(b []byte, seed uint32) [4]uint32 {
	n := uint32(len(b))
	h0, h1, h2, h3 := seed^n, (seed+1)^n, (seed+2)^n, (seed+3)^n
	for ; len(b) >= 4; b = b[4:] {
		k := mix32(binary.LittleEndian.Uint32(b))
		h0, h1, h2, h3 = h0*multiplier32^k, h1*multiplier32^k, h2*multiplier32^k, h3*multiplier32^k
	}
	if len(b) > 0 {
		k := uint32(short(b))
		h0, h1, h2, h3 = (h0^k)*multiplier32, (h1^k)*multiplier32, (h2^k)*multiplier32, (h3^k)*multiplier32
	}
	return [4]uint32{finish32(h0), finish32(h1), finish32(h2), finish32(h3)}
}

func finish32(h uint32) uint32 {
	h = (h ^ h>>13) * multiplier32
	return h ^ h>>15
}
