package rdb

import (
	"encoding/binary"
	"hash/crc64"
)

// The checksum is the reflected CRC-64 with Jones's polynomial, starting from 0 and not inverted.
const jones = 0x95ac9329ac4bc9b5

// crcTables[k][b] is the checksum of byte b followed by k zeros. For a polynomial of the
// caller's own, hash/crc64 would allocate and fill such tables anew on every call.
var crcTables = func() (t [16][256]uint64) {
	t[0] = *crc64.MakeTable(jones)
	for k := 1; k < len(t); k++ {
		for b, sum := range t[k-1] {
			t[k][b] = t[0][byte(sum)] ^ sum>>8
		}
	}
	return t
}()

func updateCRC(sum uint64, p []byte) uint64 {
	sum, done := foldCRC(sum, p)
	return updateCRCPortable(sum, p[done:])
}

func updateCRCPortable(sum uint64, p []byte) uint64 {
	t := &crcTables
	for ; len(p) >= 16; p = p[16:] {
		// The second half does not depend on sum, so it overlaps with the previous round.
		rest := t[7][p[8]] ^ t[6][p[9]] ^ t[5][p[10]] ^ t[4][p[11]] ^
			t[3][p[12]] ^ t[2][p[13]] ^ t[1][p[14]] ^ t[0][p[15]]
		a := sum ^ binary.LittleEndian.Uint64(p)
		sum = (rest ^ t[15][byte(a)] ^ t[14][byte(a>>8)] ^ t[13][byte(a>>16)] ^ t[12][byte(a>>24)]) ^
			(t[11][byte(a>>32)] ^ t[10][byte(a>>40)] ^ t[9][byte(a>>48)] ^ t[8][a>>56])
	}
	for _, b := range p {
		sum = t[0][byte(sum)^b] ^ sum>>8
	}
	return sum
}

// extendCRC returns what sum becomes after n zero bytes: sum times x^(8n).
func extendCRC(sum, n uint64) uint64 {
	for power := uint64(1) << (63 - 8); n > 0; n >>= 1 {
		if n&1 != 0 {
			sum = multiplyCRC(sum, power)
		}
		power = multiplyCRC(power, power)
	}
	return sum
}

// multiplyCRC multiplies modulo the polynomial. The top bit is the constant term.
func multiplyCRC(a, b uint64) (product uint64) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 63)
		b = b>>1 ^ jones*(b&1)
	}
	return product
}

// A Digest sums the body of a file: everything between header and trailer.
// The header is left out so that the version can be settled last.
type Digest struct{ sum, size uint64 }

// Add takes in the next bytes of the body.
func (d *Digest) Add(p []byte) {
	d.sum = updateCRC(d.sum, p)
	d.size += uint64(len(p))
}
