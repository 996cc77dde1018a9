package server

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/config/tlsconf/tlstest"
	"github.com/redstartdb/redstart/internal/protocol/resp"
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
	request := resp.AppendCommand(nil, "SET", "k", noise(2, size))
	_, err = writer.socket.Write(request[:size-1])
	check(t, errors.Join(err, writer.socket.Close()))
	eventually(t, "the pages to be freed", func() bool { return s.Engine.Keyspace.Pool.Held() < size/2 })
}

// The commands behind a large SET arrive with it, and change the string that was kept from their buffer.
func TestPipelinesOfLargeWrites(t *testing.T) {
	dir := t.TempDir()
	s := start(t, "--appendonly", "yes", "--dir", dir)
	v, random, want := visit(t, s), rand.New(rand.NewPCG(1, 2)), map[string]string{}
	var replies []string
	expect := func(reply string, args ...string) {
		v.Send(args...)
		replies = append(replies, reply)
	}
	for i := range 150 {
		key, text := noise(byte(i%7), 1+i%7*200), noise(byte(i), minParcelBytes-100+random.IntN(1<<(8+i%14)))
		switch i % 5 {
		case 0:
			expect("OK", "SET", key, text, "EX", "1000")
		case 1:
			expect("OK", "SETEX", key, "1000", text)
		case 2:
			expect("OK", "MSET", key, text, "second", text)
			want["second"] = text
		default:
			expect("OK", "SET", key, text)
		}
		switch random.IntN(4) {
		case 0:
			text += "more"
			expect(strconv.Itoa(len(text)), "APPEND", key, "more")
		case 1:
			text = text[:len(text)-1] + "!"
			expect(strconv.Itoa(len(text)), "SETRANGE", key, strconv.Itoa(len(text)-1), "!")
		case 2:
			expect(text, "GETDEL", key)
			text = ""
		}
		expect(text, "GET", key)
		want[key] = text
	}
	check(t, v.Flush())
	for _, reply := range replies {
		v.expectText(reply)
	}
	check(t, s.Close())
	v = visit(t, start(t, "--appendonly", "yes", "--dir", dir))
	for key, text := range want {
		if v.do("GET", key).Text != text {
			t.Fatal("the journal gave another value")
		}
	}
}

func TestAClaimedLengthTakesNoMemory(t *testing.T) {
	s := start(t)
	v := visit(t, s)
	request := "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$500000000\r\n" + noise(1, 200_000)
	_, err := v.socket.Write([]byte(request))
	check(t, err)
	other := visit(t, s)
	eventually(t, "the request to be read", func() bool {
		return strings.Contains(other.do("CLIENT", "LIST").Text, " qbuf="+strconv.Itoa(len(request)))
	})
	if held := s.Engine.Keyspace.Pool.Held(); held > 2<<20 {
		t.Fatalf("%d bytes are held", held)
	}
}

// A text that is read often is lent to the kernel, and then stays in a socket as references to its pages.
func TestRepliesInTheSocketOutliveTheirValue(t *testing.T) {
	s := start(t)
	writer := visit(t, s)
	for _, size := range []int{mem.LendableBytes, 70 << 10, 3 << 20} {
		old, fresh := strings.Repeat("o", size), strings.Repeat("f", size)
		for _, c := range []struct{ fill, read, change []string }{
			{[]string{"SET", "k", old}, []string{"GET", "k"}, []string{"SET", "k", fresh}},
			{[]string{"SET", "k", old}, []string{"GET", "k"}, []string{"SETRANGE", "k", "9", "f"}},
			{[]string{"SET", "k", old}, []string{"GET", "k"}, []string{"FLUSHALL"}},
			{[]string{"HSET", "k", "f", old}, []string{"HGET", "k", "f"}, []string{"HSET", "k", "f", fresh}},
			{[]string{"RPUSH", "k", old}, []string{"LINDEX", "k", "0"}, []string{"LSET", "k", "0", fresh}},
		} {
			writer.do("FLUSHALL")
			writer.do(c.fill...)
			slow := visit(t, s)
			for range 6 {
				slow.do(c.read...)
			}
			const unread = 3
			slow.askWithoutReading(unread, c.read...)
			_, err := slow.Reader.Peek(1)
			check(t, err)
			writer.do(c.change...)
			writer.do("SET", "other", fresh)
			reply, err := slow.Receive()
			check(t, err)
			if reply.Text != old {
				t.Fatalf("after %s, %s of %d bytes gave %d of them", c.change[0], c.read[0], size, strings.Count(reply.Text, "o"))
			}
			for range unread - 1 {
				_, err := slow.Receive()
				check(t, err)
			}
		}
	}
}

// Lent texts, copied ones and short replies share system calls, and sockets fill in the middle of any.
func TestLentTextsKeepTheirPlaceAmongOtherReplies(t *testing.T) {
	s := start(t)
	client, random := visit(t, s), rand.New(rand.NewPCG(1, 2))
	sizes := []int{1, 500, 600, 9000, mem.LendableBytes, mem.LendableBytes + 1, 40_000, 300_000}
	texts := make([]string, len(sizes))
	for round := range 40 {
		for i, size := range sizes {
			if round == 0 || random.IntN(8) == 0 {
				texts[i] = noise(byte(round), size)
				client.do("SET", strconv.Itoa(i), texts[i])
			}
		}
		asked := make([]int, 1+random.IntN(150))
		for i := range asked {
			asked[i] = random.IntN(len(sizes))
			client.Send("GET", strconv.Itoa(asked[i]))
		}
		check(t, client.Flush())
		for _, i := range asked {
			reply, err := client.Receive()
			check(t, err)
			if reply.Text != texts[i] {
				t.Fatalf("in round %d, the value of %d bytes came back changed", round, sizes[i])
			}
		}
	}
}
