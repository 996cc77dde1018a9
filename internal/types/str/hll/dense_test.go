package hll

import (
	"math/rand/v2"
	"testing"
)

func TestVectorCodeMatchesPortable(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	var got, want ranks
	var sketch [denseBytes]byte
	for range 3 {
		_, _ = random.Read(sketch[:]) // It never fails.
		mergeRegisters(&got, &sketch)
		if mergePortable(&want, &sketch); got != want {
			t.Fatal("the merged registers differ")
		}
		packed := sketch
		packRegisters(&got, &packed)
		if packPortable(&want, &sketch); packed != sketch {
			t.Fatal("the packed registers differ")
		}
	}
}
