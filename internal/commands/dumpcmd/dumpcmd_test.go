package dumpcmd_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/redstarttest"
	"github.com/redstartdb/redstart/test/workload"
)

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

type server struct {
	*client.Conn
	t    testing.TB
	addr string
}

func connect(t testing.TB, addr string) server {
	conn, err := client.Dial(t.Context(), "tcp", addr, nil)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return server{conn, t, addr}
}

func start(t testing.TB) server { return connect(t, redstarttest.Run(t).Addr()) }

func (s server) do(format string, args ...any) client.Value {
	s.t.Helper()
	reply, err := s.Do(strings.Fields(fmt.Sprintf(format, args...))...)
	must(s.t, err)
	return reply
}

// migrate returns the text of the reply, be it an error or not.
func (s server) migrate(to, options string, keys ...string) string {
	host, port, _ := net.SplitHostPort(to)
	args := append([]string{"MIGRATE", host, port, ""}, strings.Fields(options+" KEYS")...)
	reply, err := s.Do(append(args, keys...)...)
	if err != nil {
		return err.Error()
	}
	return reply.Text
}

func expect[T comparable](t testing.TB, got, want T) {
	if t.Helper(); got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func repeat(format string, n int) string {
	var words strings.Builder
	for i := range n {
		fmt.Fprintf(&words, format+" ", i+1)
	}
	return words.String()
}

// fill creates keys of every type, in the encodings for collections of n elements.
func (s server) fill(n int, fieldExpiry bool) {
	long := strings.Repeat("compressible", n)
	s.do("MSET text%d %s int%[1]d -%[1]d0000", n, long)
	s.do("PFADD hll%d %s", n, repeat("%d", n))
	s.do("RPUSH list%d %s %s", n, repeat("item%d -%[1]d", n), long)
	s.do("SADD ints%d %s", n, repeat("%d -%[1]d000000000", n))
	s.do("SADD texts%d %s", n, repeat("0%d", n))
	s.do("ZADD zset%d -inf low %s", n, repeat("%d.1 m%[1]d", n))
	s.do("HSET hash%d long %s %s", n, long, repeat("f%d %[1]d", n))
	s.do("EXPIRE hash%d 5000", n)
	if fieldExpiry {
		s.do("HSET timed%d %s", n, repeat("f%d v%[1]d", n))
		s.do("HEXPIRE timed%d 9000 FIELDS 2 f1 f3", n)
	}
	for i := range n {
		s.Send("XADD", fmt.Sprint("stream", n), fmt.Sprint(i+1), fmt.Sprint("field", i%3/2), fmt.Sprint(i))
	}
	must(s.t, s.Flush())
	for range n {
		_, err := s.Receive()
		must(s.t, err)
	}
	s.do("XGROUP CREATE stream%d busy 0", n)
	s.do("XGROUP CREATE stream%d idle $", n)
	s.do("XREADGROUP GROUP busy ann COUNT 3 STREAMS stream%d >", n)
	s.do("XDEL stream%d 2", n)
	s.do("XGROUP CREATE empty%d g 0 MKSTREAM", n)
}

func contents(t *testing.T, s server) workload.Contents {
	all, err := workload.ReadAll(s.addr)
	must(t, err)
	return all.AllowForClock()
}

func TestEveryEncodingMakesTheTrip(t *testing.T) {
	for _, kind := range []testpeer.Kind{testpeer.Redis, testpeer.Valkey} {
		t.Run(kind.String(), func(t *testing.T) {
			peer, ours := connect(t, kind.Start(t, "--save", "").Addr), start(t)
			for _, n := range []int{4, 3000} {
				peer.fill(n, kind == testpeer.Redis)
			}
			keys := peer.do("KEYS *").Strings()
			expect(t, peer.migrate(ours.addr, "0 60000", keys...), "OK")
			arrived := contents(t, ours)
			expect(t, ours.migrate(peer.addr, "0 60000", keys...), "OK")
			expect(t, ours.do("DBSIZE").Int, 0)

			// Only Redis is sure to describe the data in the same words.
			native := start(t)
			for _, n := range []int{4, 3000} {
				native.fill(n, kind == testpeer.Redis)
			}
			expect(t, contents(t, native).Diff(arrived), "")
			if kind == testpeer.Redis {
				expect(t, arrived.Diff(contents(t, peer)), "")
			}
			expect(t, peer.migrate(ours.addr, "0 60000", keys...), "OK")
			expect(t, arrived.Diff(contents(t, ours)), "")
		})
	}
}

func TestFieldExpiryArrivesFromValkey(t *testing.T) {
	peer, ours := connect(t, testpeer.Valkey.Start(t, "--save", "").Addr), start(t)
	peer.do("HSET h a 1 b 2")
	peer.do("HPEXPIREAT h 9000000000000 FIELDS 1 b")
	expect(t, peer.migrate(ours.addr, "0 60000", "h"), "OK")
	times := ours.do("HPEXPIRETIME h FIELDS 2 a b")
	expect(t, [2]int64{times.At(0).Int, times.At(1).Int}, [2]int64{-1, 9000000000000})
}

func TestMigrateDeletesOnlyWhatArrived(t *testing.T) {
	from, to := start(t), start(t)
	from.do("MSET a 1 b 2 c 3")
	to.do("SET b old")
	to.do("CONFIG SET requirepass secret")
	const refused = "ERR Target instance replied with error: "
	expect(t, from.migrate(to.addr, "0 60000 AUTH secret", "missing"), "NOKEY")
	expect(t, from.migrate(to.addr, "99 60000 AUTH secret", "a"), refused+"ERR DB index is out of range")
	expect(t, from.migrate(to.addr, "0 60000", "a"), refused+"NOAUTH Authentication required.")
	expect(t, from.migrate(to.addr, "0 60000 AUTH secret", "a", "a", "b"), refused+"BUSYKEY Target key name already exists.")
	expect(t, from.do("EXISTS a").Int, 0)

	to.do("AUTH secret")
	to.do("CLIENT KILL TYPE normal") // The cached links go stale.
	expect(t, from.migrate(to.addr, "0 60000 COPY REPLACE AUTH secret", "b", "c"), "OK")
	expect(t, from.do("EXISTS b c").Int, 2)
	expect(t, strings.Join(to.do("MGET a b c").Strings(), " "), "1 2 3")
}

func TestMigrateGivesUpOnASilentTarget(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, listener.Close()) }()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	}()
	from := start(t)
	from.do("SET a 1")
	if reply := from.migrate(listener.Addr().String(), "0 20", "a"); !strings.HasPrefix(reply, "IOERR") {
		t.Errorf("got %q", reply)
	}
	expect(t, from.do("GET a").Text, "1")
}

// FuzzRestore restores values whose footer passes. Each is refused and changes nothing, or can be used and dumped again.
func FuzzRestore(f *testing.F) {
	const footerBytes, unchecked = 10, "\x0e\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	s := start(f)
	s.fill(4, true)
	for _, key := range s.do("KEYS *").Strings() {
		payload := s.do("DUMP %s", key).Text
		f.Add(payload[:len(payload)-footerBytes])
		f.Add(payload[:len(payload)-footerBytes-1])
	}
	f.Add("\x04\x02\x01a\x01b\x01a\x01c") // a field twice
	f.Fuzz(func(t *testing.T, body string) {
		s.t = t
		s.do("SET k before")
		if _, err := s.Do("RESTORE", "k", "0", body+unchecked, "REPLACE"); err != nil {
			expect(t, err.Error(), "ERR Bad data format")
			expect(t, s.do("GET k").Text, "before")
			return
		}
		_, err := s.Do("RESTORE", "copy", "0", s.do("DUMP k").Text, "REPLACE")
		must(t, err)
		for _, use := range []string{
			"HRANDFIELD k 9", "SPOP k 2", "ZPOPMIN k", "RPOP k", "PFCOUNT k", "XINFO STREAM k FULL", "XADD k * a b",
			"XREADGROUP GROUP busy ann STREAMS k 0", "XAUTOCLAIM k busy bob 0 0", "XTRIM k MAXLEN 1",
		} {
			_, _ = s.Do(strings.Fields(use)...) // Most are for another type.
		}
		expect(t, s.do("PING").Text, "PONG")
	})
}
