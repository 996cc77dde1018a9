package server

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/redstartdb/redstart/internal/config/tlsconf/tlstest"
)

func noise(seed byte, n int) string {
	text := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(text) // It never fails.
	return string(text)
}

func (v visitor) expectText(want string) {
	v.t.Helper()
	if got := v.receive().Text; got != want {
		v.t.Fatalf("%d bytes differ from the %d that were stored", len(got), len(want))
	}
}

func TestASlowReaderGetsTheValueThatItAskedFor(t *testing.T) {
	id := tlstest.New(t)
	s, connect := startTLS(t, id)
	writer, text := visit(t, s), noise(1, 12<<20)
	changes := [][]string{
		{"SET", "k", noise(2, len(text))}, {"SETRANGE", "k", "12000000", "changed"}, {"DEL", "k"}, {"FLUSHALL"},
	}
	for _, reader := range []visitor{visit(t, s), connect(id.Client)} {
		for _, change := range changes {
			writer.do("SET", "k", text)
			reader.askWithoutReading(1, "GET", "k")
			_, err := reader.Reader.Peek(1)
			check(t, err)
			writer.do(change...)
			writer.do("SET", "other", noise(3, len(text))) // It would take pages that had been freed.
			reader.expectText(text)
		}
	}
}

func TestManyLargeValuesInOneReply(t *testing.T) {
	v := visit(t, start(t))
	texts := []string{noise(1, 1<<16), noise(2, 10), noise(3, 512<<10), noise(4, 512<<10-30)}
	keys := []string{"a", "b", "c", "d"}
	for i, key := range keys {
		v.do("SET", key, texts[i])
	}
	reply := v.do(append([]string{"MGET"}, slices.Repeat(keys, 10)...)...)
	for i := range 10 * len(keys) {
		if reply.At(i).Text != texts[i%len(texts)] {
			t.Fatalf("value %d differs", i)
		}
	}
}

func TestClientsThatLeaveHoldNoPages(t *testing.T) {
	s := start(t)
	writer, reader := visit(t, s), visit(t, s)
	const size = 16 << 20
	writer.do("SET", "k", noise(1, size))
	reader.askWithoutReading(3, "GET", "k")
	_, err := reader.Reader.Peek(1)
	check(t, err)
	writer.do("DEL", "k")
	check(t, reader.socket.Close())
	eventually(t, "the pages to be freed", func() bool { return s.Engine.Keyspace.Pool.Held() < size/2 })
}
