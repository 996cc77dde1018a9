package rdb

import (
	"hash/crc64"
	"testing"

	"pgregory.net/rapid"
)

func TestChecksum(t *testing.T) {
	if sum := updateCRC(0, []byte("123456789")); sum != 0xe9c6d914c4b8d9ca {
		t.Errorf("check value is %x", sum)
	}
	table := crc64.MakeTable(jones)
	rapid.Check(t, func(t *rapid.T) {
		b, seed := rapid.SliceOfN(rapid.Byte(), 10, 200).Draw(t, "b"), rapid.Uint64().Draw(t, "seed")
		want := ^crc64.Update(^seed, table, b)
		if updateCRC(seed, b) != want || extendCRC(seed, uint64(len(b)))^updateCRC(0, b) != want {
			t.Fatal("sums differ")
		}
	})
}

func BenchmarkChecksum(b *testing.B) {
	data := make([]byte, 64<<10)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		updateCRC(0, data)
	}
}
