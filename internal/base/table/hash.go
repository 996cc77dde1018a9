package table

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

var (
	seed    = maphash.MakeSeed()
	secrets = [...]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}
)

// Hash hashes a key, with secrets chosen per process. Tables ignore the low 24 bits.
//
// Short keys take two rounds of folded multiplication, which costs less than the calls into maphash alone.
func Hash(key []byte) uint64 {
	var first, last uint64
	switch n := len(key); {
	case n > 16 || n < 4:
		return maphash.Bytes(seed, key)
	case n >= 8:
		first, last = binary.LittleEndian.Uint64(key), binary.LittleEndian.Uint64(key[n-8:])
	default:
		first, last = uint64(binary.LittleEndian.Uint32(key)), uint64(binary.LittleEndian.Uint32(key[n-4:]))
	}
	high, low := bits.Mul64(first^secrets[0], last^secrets[1])
	high, low = bits.Mul64(low^secrets[2]^uint64(len(key)), high^secrets[3])
	return high ^ low
}

// SameKey reports whether two keys are equal, without a call if they are short.
func SameKey(a, b []byte) bool {
	n := len(a)
	if n != len(b) || uint(n-8) > 8 {
		return string(a) == string(b)
	}
	return (binary.LittleEndian.Uint64(a)^binary.LittleEndian.Uint64(b))|(binary.LittleEndian.Uint64(a[n-8:])^binary.LittleEndian.Uint64(b[n-8:])) == 0
}
