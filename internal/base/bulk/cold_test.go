package bulk

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestStoreCopiesExactlyItsBytes(t *testing.T) {
	src := make([]byte, 3*stepBytes)
	random := rand.NewChaCha8([32]byte{})
	_, _ = random.Read(src)
	for _, size := range []int{0, 1, ColdBytes - 1, ColdBytes, ColdBytes + 1, ColdBytes + 63, stepBytes + 1, 2*stepBytes + 77} {
		for _, at := range []int{0, 1, 31, 63, 64} {
			got, want := make([]byte, size+128), make([]byte, size+128)
			Store(got[at:], src[7:][:size])
			copy(want[at:], src[7:][:size])
			if !bytes.Equal(got, want) {
				t.Fatalf("%d bytes at %d differ from a copy", size, at)
			}
		}
	}
}

func BenchmarkIntoColdMemory(b *testing.B) {
	memory := bytes.Repeat([]byte{1}, 256<<20)
	for _, size := range []int{ColdBytes, 64 << 10, 1 << 20} {
		for name, store := range map[string]func(dst, src []byte){"Copy": Copy[[]byte], "Store": Store} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				src := bytes.Repeat([]byte{2}, size+37)[37:]
				b.SetBytes(int64(size))
				for b.Loop() {
					store(memory[rand.IntN(len(memory)/size)*size:], src)
				}
			})
		}
	}
}
