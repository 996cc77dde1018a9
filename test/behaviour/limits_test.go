package behaviour

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/redstarttest"
)

// each runs a command n times, with # replaced by its number, and returns the replies.
func (s *scene) each(n int, template string) (replies []string) {
	var commands []string
	for i := range n {
		commands = append(commands, strings.ReplaceAll(template, "#", strconv.Itoa(i)))
	}
	s.send("loader", strings.Join(commands, ";"))
	for range n {
		replies = append(replies, s.receive("loader"))
	}
	return replies
}

func (s *scene) existing(n int, template string) int {
	return strings.Count(strings.Join(s.each(n, "EXISTS "+template), ""), "1")
}

func (s *scene) info(field string) (n int) {
	_, rest, _ := strings.Cut(s.do("observer", "INFO"), `\n`+field+":")
	if _, err := fmt.Sscan(rest, &n); err != nil {
		s.t.Fatalf("INFO %s: %v", field, err)
	}
	return n
}

func TestKeysExpireWithoutBeingAskedFor(t *testing.T) {
	server := redstarttest.Run(t)
	s := newScene(t, server.Addr())
	s.each(50_000, "SET kept:# v")
	s.each(20_000, "SET soon:# v EX 10")
	s.each(3, "SET late:# v EX 100")
	server.Advance(11 * time.Second)
	s.await("DBSIZE", "50003")
	server.Advance(90 * time.Second)
	s.await("DBSIZE", "50000")
}

func TestEvictionPolicies(t *testing.T) {
	const keys = 4000
	value := strings.Repeat("v", 200)
	for _, policy := range []string{"allkeys-lru", "allkeys-lfu", "allkeys-lrm", "allkeys-random",
		"volatile-lru", "volatile-lfu", "volatile-lrm", "volatile-ttl", "volatile-random"} {
		t.Run(policy, func(t *testing.T) {
			server := redstarttest.Run(t, "--maxmemory-policy", policy, "--value-compression", "no")
			s := newScene(t, server.Addr())
			s.each(keys, "SET lasting:# "+value)
			s.each(keys, "SET cold:# "+value+" EX 1000")
			server.Advance(10 * time.Second)
			for range 3 {
				s.each(keys, "SET hot:# "+value+" EX 5000")
			}
			limit := s.info("used_memory")
			s.do("observer", "CONFIG SET maxmemory "+strconv.Itoa(limit))
			if replies := strings.Join(s.each(keys/2, "SET new:# "+value+" EX 5000"), ""); strings.Contains(replies, "OOM") {
				t.Fatal("a write was refused")
			}
			if used := s.info("used_memory"); used > limit+limit/100 || s.info("evicted_keys") < keys/3 {
				t.Errorf("%d bytes are used of %d, after %d evictions", used, limit, s.info("evicted_keys"))
			}
			if hot := s.existing(keys, "hot:#"); hot < keys*95/100 && !strings.HasSuffix(policy, "random") {
				t.Errorf("only %d of %d hot keys are left", hot, keys)
			}
			if lasting := s.existing(keys, "lasting:#"); (lasting == keys) != strings.HasPrefix(policy, "volatile") {
				t.Errorf("%d of %d keys without expiry are left", lasting, keys)
			}
		})
	}
}

func TestWritesAreRefusedWhenNothingCanBeEvicted(t *testing.T) {
	newScene(t, redstarttest.Run(t, "--maxmemory-policy", "volatile-lru").Addr()).play(`
a> SET k v; CONFIG SET maxmemory 1; SET k w; GET k; DEL k
a< OK
a< OK
a< OOM command not allowed when used memory > 'maxmemory'.
a< v
a< 1`)
}

// exchange writes everything before it reads anything, then closes its side.
func exchange(t *testing.T, addr, requests string) string {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if _, err := io.WriteString(conn, requests); err != nil {
		t.Fatal(err)
	}
	_ = conn.(*net.TCPConn).CloseWrite()
	replies, err := io.ReadAll(conn)
	if err != nil {
		t.Fatal(err)
	}
	return string(replies)
}

func TestAHugePipelineDoesNotDeadlock(t *testing.T) {
	const n = 200_000
	reply := "$100\r\n" + strings.Repeat("x", 100) + "\r\n"
	if got := exchange(t, redstarttest.Run(t).Addr(), strings.Repeat("*2\r\n$4\r\nECHO\r\n"+reply, n)); got != strings.Repeat(reply, n) {
		t.Errorf("got %d bytes, want %d", len(got), n*len(reply))
	}
}

func TestAMalformedRequestEndsOnlyItsConnection(t *testing.T) {
	s := newScene(t, redstarttest.Run(t).Addr())
	s.client("bystander")
	got := exchange(t, s.addr, "SET k v\r\n*1\r\n$536870913\r\n")
	if want := "+OK\r\n-ERR Protocol error: invalid bulk length\r\n"; got != want || s.do("bystander", "GET k") != "v" {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABlockedClientThatLeavesTakesNothing(t *testing.T) {
	s := newScene(t, redstarttest.Run(t).Addr())
	s.play("a> BLPOP q 0\nblocked 1")
	_ = s.client("a").Close()
	s.play("blocked 0\nw> RPUSH q 1; LLEN q\nw< 1\nw< 1")
}

func TestKilledClientRunsNothingMore(t *testing.T) {
	s := newScene(t, redstarttest.Run(t).Addr())
	for range 20 {
		s.client("a")
		s.send("a", strings.Repeat("INCR n;", 3000)+"PING")
		s.receive("a")
		s.send("b", "CLIENT KILL ID $a; GET n")
		s.receive("b")
		if atKill, later := s.receive("b"), s.do("b", "GET n"); atKill != later {
			t.Fatalf("n went from %s to %s", atKill, later)
		}
		delete(s.clients, "a")
	}
}
