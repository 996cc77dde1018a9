package murmur

import (
	"encoding/binary"
	"testing"
)

// verification is SMHasher's check of an implementation: the hash of the hashes of every prefix of 0, 1, 2 ... 255.
func verification(appendSum func(dst, key []byte, seed int) []byte) uint32 {
	var key, sums []byte
	for i := range 256 {
		sums = appendSum(sums, key, 256-i)
		key = append(key, byte(i))
	}
	return binary.LittleEndian.Uint32(appendSum(nil, sums, 0))
}

func TestPublishedVerificationValues(t *testing.T) {
	got := verification(func(dst, key []byte, seed int) []byte {
		return binary.LittleEndian.AppendUint64(dst, Sum64(key, uint64(seed)))
	})
	if got != 0x1f0d3804 {
		t.Errorf("Sum64 gives %#x", got)
	}
	for lane := range 4 {
		got := verification(func(dst, key []byte, seed int) []byte {
			return binary.LittleEndian.AppendUint32(dst, Sum32x4(key, uint32(seed-lane))[lane])
		})
		if got != 0x27864c1e {
			t.Errorf("lane %d of Sum32x4 gives %#x", lane, got)
		}
	}
}
