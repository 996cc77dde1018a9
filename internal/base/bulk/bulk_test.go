package bulk

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestAppendAgreesWithTheBuiltIn(t *testing.T) {
	src := make([]byte, 5*stepBytes+3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(src)
	var got, want []byte
	for _, n := range []int{0, 1, stepBytes - 1, 1, stepBytes, 7, stepBytes + 1, len(src), 0, 2*stepBytes + 1} {
		got, want = Append(got, src[len(src)-n:]), append(want, src[len(src)-n:]...)
		if !bytes.Equal(got, want) {
			t.Fatalf("they differ after %d more bytes", n)
		}
	}
}
