package persist

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

func TestBacklogKeepsItsBytesInOrder(t *testing.T) {
	sizes := rapid.SampledFrom([]int{0, 1, pieceBytes, writeBytes - 1, writeBytes, 2*writeBytes + 1})
	rapid.Check(t, func(t *rapid.T) {
		var b backlog
		var waiting []byte
		add := func(fill int) {
			piece := bytes.Repeat([]byte{byte(fill)}, sizes.Draw(t, "size"))
			b.add(piece)
			waiting = append(waiting, piece...)
		}
		for i := range 8 {
			if add(2 * i); len(waiting) > 0 && rapid.Bool().Draw(t, "write") {
				b.writeOldest(func(block []byte) {
					want := min(len(waiting), writeBytes)
					if add(2*i + 1); !bytes.Equal(block, waiting[:want]) {
						t.Fatalf("a block of %d bytes is not the oldest %d", len(block), want)
					}
					waiting = waiting[want:]
				})
			}
			if b.bytes.Load() != int64(len(waiting)) {
				t.Fatalf("%d bytes are counted, and %d are waiting", b.bytes.Load(), len(waiting))
			}
		}
	})
}

func TestBacklogFailsRatherThanOutgrowMemory(t *testing.T) {
	b := backlog{admit: func(int64) bool { return false }}
	b.add(make([]byte, maxUnaskedBytes))
	if b.err() != nil {
		t.Fatal("a backlog that postponed writes can make is refused")
	}
	b.add([]byte{1})
	if b.err() == nil || b.bytes.Load() != maxUnaskedBytes {
		t.Errorf("it has %d bytes, and the error %v", b.bytes.Load(), b.err())
	}
}
