package openfiles

import (
	"errors"
	"net"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestShareCountsDialsUntilTheyClose(t *testing.T) {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = l.Close() })
	share := NewShare(1)
	dial := func(timeout time.Duration) (net.Conn, error) {
		return share.Dial(t.Context(), l.Addr().String(), timeout)
	}
	for range 3 {
		c := must(dial(time.Minute))
		if _, err := dial(time.Millisecond); !errors.Is(err, ErrUsedUp) {
			t.Fatalf("a dial beyond the share gave %v", err)
		}
		_, _ = c.Close(), c.Close()
	}
}

func TestRoomDisplacesTheOldestThatIsNotKept(t *testing.T) {
	room := Room{Size: 2}
	l := room.Listener(must(net.Listen("tcp", "127.0.0.1:0")))
	t.Cleanup(func() { _ = l.Close() })
	accept := func() net.Conn {
		client := must(net.Dial("tcp", l.Addr().String()))
		c := must(l.Accept())
		t.Cleanup(func() { _, _ = client.Close(), c.Close() })
		return c
	}
	expectOpen := func(name string, c net.Conn, want bool) {
		t.Helper()
		if _, err := c.Write([]byte{0}); (err == nil) != want {
			t.Errorf("writing to %s gave %v", name, err)
		}
	}
	kept, idle := accept(), accept()
	Keep(kept)
	fresh := accept()
	expectOpen("the kept one", kept, true)
	expectOpen("the idle one", idle, false)
	expectOpen("the new one", fresh, true)
	Keep(fresh)
	expectOpen("one more than are kept", accept(), false)
	_ = kept.Close()
	expectOpen("one in a freed place", accept(), true)
}
