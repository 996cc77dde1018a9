package resp

import (
	"bytes"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem/memtest"
)

func TestARefusedPinIsReleased(t *testing.T) {
	_, heap := memtest.New(t)
	const size = 100_000
	ref := heap.Alloc(size)
	defer heap.Free(ref)
	w := &Writer{MayPin: func(bytes int) bool { return bytes < 2*size }}
	w.PinnedBulk(heap.Pin(ref, ref.Bytes(size)))
	if w.Overflowed || w.Len() < size || len(w.Buf) > BulkFraming {
		t.Fatalf("a pinned text made %d bytes of reply, in a buffer of %d", w.Len(), len(w.Buf))
	}
	w.PinnedBulk(heap.Pin(ref, ref.Bytes(size)))
	if !w.Overflowed {
		t.Fatal("the limit was passed")
	}
	w.Reset()
	if ref.Pinned() || w.Len() != 0 {
		t.Fatal("a text outlived its reply")
	}
}

func TestRecountGivesTheArrayItsLength(t *testing.T) {
	lengths := []int{0, 1, 9, 10, 99, 100, 1000}
	for _, guess := range lengths {
		for _, n := range lengths {
			var got, want Writer
			got.OK()
			want.OK()
			start := got.Mark()
			got.Array(guess)
			want.Array(n)
			for i := range n {
				got.Int(i)
				want.Int(i)
			}
			got.Recount(start, guess, n)
			if !bytes.Equal(got.Buf, want.Buf) {
				t.Fatalf("%d values after a guess of %d: %.20q", n, guess, got.Buf)
			}
		}
	}
}

func TestFloatsOfAnyLength(t *testing.T) {
	var w Writer
	for _, f := range []float64{0, 1.5, 1234567.5, 12345678.5, -1.2345678901234567e-100} {
		w.Float(f)
	}
	if want := "$1\r\n0\r\n$3\r\n1.5\r\n$9\r\n1234567.5\r\n$10\r\n12345678.5\r\n$24\r\n-1.2345678901234567e-100\r\n"; string(w.Buf) != want {
		t.Fatalf("got %q", w.Buf)
	}
}
