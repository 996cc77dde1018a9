package outbox

import (
	"bytes"
	"errors"
	"math"
	"net"
	"testing"

	"pgregory.net/rapid"
)

// A socket takes as many bytes as it has room for.
type socket struct {
	got            []byte
	room           int
	limit          int64
	wakes, aborted int
	woken          chan struct{}
}

func (s *socket) TryWrite(p []byte) (int, error) {
	n := min(len(p), s.room)
	s.got, s.room = append(s.got, p[:n]...), s.room-n
	return n, nil
}

func (s *socket) WriteAll(net.Buffers) error  { return nil }
func (s *socket) MayAllocate(int) bool        { return true }
func (s *socket) MayHold(total, _ int64) bool { return s.limit == 0 || total <= s.limit }
func (s *socket) Abort()                      { s.aborted++ }

func (s *socket) Wake() {
	s.wakes++
	if s.woken != nil {
		s.woken <- struct{}{}
	}
}

func turn(o *Outbox, replies []byte) error {
	replies, _ = o.TakePushes(replies)
	return o.Send(replies)
}

func TestEverythingArrivesOnceAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := new(socket)
		o := New(s)
		var want, pushed []byte
		var mark byte
		message := func() []byte {
			mark++
			return bytes.Repeat([]byte{mark}, rapid.SampledFrom([]int{1, 40, chunkBytes - 1, chunkBytes, 5 * chunkBytes}).Draw(t, "size"))
		}
		send := func(replies []byte) {
			want, pushed = append(append(want, replies...), pushed...), nil
			if err := turn(o, replies); err != nil {
				t.Fatal(err)
			}
			if o.Stuck() != (len(s.got) < len(want)) || o.Stuck() && s.room > 0 {
				t.Fatalf("stuck is %v with %d of %d bytes sent and room for %d", o.Stuck(), len(s.got), len(want), s.room)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"reply": func(*rapid.T) { send(message()) },
			"turn":  func(*rapid.T) { send(nil) },
			"read":  func(t *rapid.T) { s.room += rapid.IntRange(0, 6*chunkBytes).Draw(t, "room") },
			"push": func(t *rapid.T) {
				wakes, first, m := s.wakes, pushed == nil, message()
				o.Push(m, 0)
				pushed = append(pushed, m...)
				if first != (s.wakes > wakes) {
					t.Fatal("only the first push since a turn must wake the owner")
				}
			},
			"": func(t *rapid.T) {
				if queued := len(want) + len(pushed) - len(s.got); o.Queued() != int64(queued) {
					t.Fatalf("%d bytes count as queued, not %d", o.Queued(), queued)
				}
			},
		})
		s.room = math.MaxInt
		send(nil)
		if !bytes.Equal(s.got, want) {
			t.Fatal("the bytes differ")
		}
	})
}

func TestHoldKeepsLaterPushesBehindAReply(t *testing.T) {
	s := &socket{room: math.MaxInt}
	o := New(s)
	o.Push([]byte("before "), 3)
	o.Hold()
	o.Push([]byte(" after"), 5)
	if err := errors.Join(turn(o, nil), turn(o, nil), o.Send([]byte("reply"))); err != nil {
		t.Fatal(err)
	}
	o.Release()
	replies, position := o.TakePushes(nil)
	if got := string(s.got) + string(replies); got != "before reply after" || position != 5 {
		t.Errorf("got %q at position %d", got, position)
	}
}

func TestNothingIsSentOverTheLimit(t *testing.T) {
	s := &socket{limit: 10}
	o := New(s)
	if err := o.Send([]byte("12345678")); err != nil {
		t.Fatal(err)
	}
	o.Push([]byte("abc"), 0)
	s.room = math.MaxInt
	if err := turn(o, []byte("more")); !errors.Is(err, net.ErrClosed) || s.aborted != 1 || len(s.got) > 0 {
		t.Errorf("error %v, %d aborts, sent %q", err, s.aborted, s.got)
	}
}

func TestHandoverWaitsForTheReplies(t *testing.T) {
	for name, end := range map[string]func(*Outbox, *socket){
		"sent":    func(o *Outbox, s *socket) { s.room = math.MaxInt; _ = o.Send(nil) },
		"aborted": func(o *Outbox, _ *socket) { o.Abort() },
	} {
		t.Run(name, func(t *testing.T) {
			s := &socket{woken: make(chan struct{})}
			o, handed := New(s), make(chan Socket)
			go func() { handed <- o.Handover() }()
			<-s.woken
			if err := o.Send([]byte("reply")); err != nil || o.handover.Load() == nil {
				t.Fatal("it did not wait", err)
			}
			end(o, s)
			<-handed
		})
	}
}

func TestAReplyAfterAHandoverEndsTheConnection(t *testing.T) {
	s := &socket{room: math.MaxInt, woken: make(chan struct{})}
	o, handed := New(s), make(chan Socket)
	go func() { handed <- o.Handover() }()
	<-s.woken
	if err := errors.Join(o.Send([]byte("before")), o.Send(nil)); err != nil {
		t.Fatal(err)
	}
	<-handed
	if err := o.Send([]byte("after")); !errors.Is(err, net.ErrClosed) || s.aborted != 1 || string(s.got) != "before" {
		t.Errorf("error %v, %d aborts, sent %q", err, s.aborted, s.got)
	}
}
