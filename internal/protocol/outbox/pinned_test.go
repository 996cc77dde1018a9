package outbox

import (
	"bytes"
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/base/mem/memtest"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

func (s *socket) TryWriteParts(parts [][]byte) (int, error) {
	return s.TryWrite(bytes.Join(parts, nil))
}

// The same replies are built with pins and with copies. The heap reports any pin that is not released.
func TestPinnedTextsArriveLikeCopies(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		_, heap := memtest.New(t)
		s := new(socket)
		o := New(s)
		pinning, copying := &resp.Writer{MayPin: func(int) bool { return true }}, new(resp.Writer)
		for round := range rapid.IntRange(1, 6).Draw(t, "rounds") {
			const size = 70_000
			ref := heap.Alloc(size)
			copy(ref.Bytes(size), bytes.Repeat([]byte{byte(round), 1, 2}, size))
			texts, ending := rapid.IntRange(0, 11).Draw(t, "texts"), rapid.IntRange(0, 3).Draw(t, "ending")
			for _, w := range []*resp.Writer{pinning, copying} {
				w.PinnedBulk(heap.Pin(ref, ref.Bytes(size)))
				start := w.Mark()
				if ending == 0 {
					w.Array(5)
				}
				for i := range texts {
					w.PinnedBulk(heap.Pin(ref, ref.Bytes(size-i)))
				}
				switch ending {
				case 0:
					w.Recount(start, 5, texts)
				case 1:
					w.ArrayAt(start, texts)
				case 2:
					w.Truncate(start)
				}
			}
			heap.Free(ref)
			s.room += rapid.SampledFrom([]int{0, 3, 8, size, size + 8, size + 9, 3 * size, 20 * size}).Draw(t, "room")
			if err := o.SendPinned(s, pinning.Buf, pinning.TakePinned()); err != nil {
				t.Fatal(err)
			}
			pinning.Buf = nil
			if want := len(copying.Buf) - len(s.got); o.Queued() != int64(want) {
				t.Fatalf("%d bytes are queued, want %d", o.Queued(), want)
			}
		}
		aborted := rapid.Bool().Draw(t, "aborted")
		if aborted {
			o.Abort()
		}
		s.room = math.MaxInt
		if err := o.Send(nil); (err != nil) != aborted {
			t.Fatal(err)
		}
		if !bytes.HasPrefix(copying.Buf, s.got) || !aborted && len(s.got) != len(copying.Buf) {
			t.Fatal("the socket got other bytes")
		}
	})
}

func TestAFastReaderIsSentToInTurns(t *testing.T) {
	const size = 3*turnBytes + 5
	for _, mayPin := range []func(int) bool{nil, func(int) bool { return true }} {
		_, heap := memtest.New(t)
		ref := heap.Alloc(size)
		copy(ref.Bytes(size), bytes.Repeat([]byte{1, 2, 3, 4, 5}, size/5+1))
		want := resp.AppendBulk(nil, ref.Bytes(size))
		w := &resp.Writer{MayPin: mayPin}
		w.PinnedBulk(heap.Pin(ref, ref.Bytes(size)))
		heap.Free(ref)

		s := &socket{room: math.MaxInt}
		o := New(s)
		var err error
		if mayPin == nil {
			err = o.Send(w.Buf)
		} else {
			err = o.SendPinned(s, w.Buf, w.TakePinned())
		}
		for turns := 1; err == nil && turns <= 3; turns++ {
			if len(s.got) != turns*turnBytes || s.wakes != turns {
				t.Fatalf("%d bytes and %d wakes after %d turns", len(s.got), s.wakes, turns)
			}
			err = o.Send(nil)
		}
		if err != nil || o.Stuck() || s.wakes != 3 || !bytes.Equal(s.got, want) {
			t.Errorf("error %v, %d wakes, %d of %d bytes", err, s.wakes, len(s.got), len(want))
		}
	}
}
