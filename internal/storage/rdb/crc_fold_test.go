package rdb

import (
	"math/rand/v2"
	"testing"
)

func TestFoldedChecksumMatchesPortable(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	p := make([]byte, 600)
	for n := range p {
		_, _ = random.Read(p) // It never fails.
		if sum := random.Uint64(); updateCRC(sum, p[:n]) != updateCRCPortable(sum, p[:n]) {
			t.Fatalf("the checksums of %d bytes differ", n)
		}
	}
}
