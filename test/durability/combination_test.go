package durability

import (
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/test/workload"
)

func TestSaveOutlastsTheEndOfInput(t *testing.T) {
	dir := t.TempDir()
	conn, err := net.Dial("tcp", start(t, redstart, dir, "--appendonly", "no", "--save", "").Addr)
	must(t, err)
	defer func() { _ = conn.Close() }()
	_, err = io.WriteString(conn, "FLUSHALL\r\nINCR n\r\nSAVE\r\nINCR n\r\n")
	must(t, err)
	must(t, conn.(*net.TCPConn).CloseWrite())
	replies, err := io.ReadAll(conn)
	if string(replies) != "+OK\r\n:1\r\n+OK\r\n:2\r\n" {
		t.Errorf("got %q, %v", replies, err)
	}
	_, err = os.Stat(filepath.Join(dir, "dump.rdb"))
	must(t, err)
}

// TestRestartAfterExpiryAndEviction has keys and fields vanish in the midst of random commands, and restarts with other limits.
func TestRestartAfterExpiryAndEviction(t *testing.T) {
	generator, err := workload.New(8)
	must(t, err)
	for n := range *episodes / 2 {
		dir, random := t.TempDir(), rand.New(rand.NewPCG(8, uint64(n)))
		s := start(t, redstart, dir, "--stream-node-max-entries", "3", "--maxmemory-policy", "allkeys-random")
		s.do("DEBUG SET-ACTIVE-EXPIRE " + strconv.Itoa(n%2))
		for i := range 4 {
			conn, err := workload.Dial(s.Addr)
			must(t, err)
			for _, step := range generator.Episode(4*n + i) {
				if _, err = conn.Do(step...); err == nil && len(step[0].Args) > 2 && random.IntN(8) == 0 {
					_, err = conn.Do(disturbance(random, step[0].Args[1], step[0].Args[2])...)
				}
				must(t, err)
			}
			conn.Close()
		}
		time.Sleep(5 * time.Millisecond)
		s.loadLibrary()
		s.contents() // Reading expires what is due.
		want := s.contents()
		s.Kill()
		s = start(t, redstart, dir, "--proto-max-bulk-len", "1mb", "--stream-node-max-bytes", "50", "--maxmemory-policy", "volatile-lfu")
		s.expect(want)
		s.Kill()
	}
}

func disturbance(random *rand.Rand, key, field string) []workload.Command {
	switch cmd := workload.Cmd; random.IntN(20) {
	case 0:
		return []workload.Command{cmd("CONFIG", "SET", "maxmemory", "1"), cmd("CONFIG", "SET", "maxmemory", "0")}
	case 1, 2, 3, 4, 5, 6, 7, 8:
		return []workload.Command{cmd("PEXPIRE", key, "2")}
	default:
		return []workload.Command{cmd("HPEXPIRE", key, "1", "FIELDS", "1", field)}
	}
}

func TestAwkwardWritesAreReplayed(t *testing.T) {
	for name, c := range map[string]struct{ setUp, write, check, want string }{
		"sort by an expired field": {
			"RPUSH l 1; SET d x; HSET h1 f text g text; HPEXPIRE h1 1 FIELDS 1 f",
			"SORT l BY h*->f LIMIT 5 1 STORE d", "TYPE d", "none"},
		"source that expired during a pause": {
			"SET old x PX 1; SADD s a",
			"MULTI; CLIENT PAUSE 1 WRITE; SUNIONSTORE d s old; EXEC", "TYPE d", "set"},
		"overflow of a group's count": {
			"XADD x 1 a b; XSETID x 1 ENTRIESADDED 9223372036854775807; XADD x 2 a b; XGROUP CREATE x g 0",
			"XREADGROUP GROUP g c STREAMS x >", "TYPE x", "stream"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			s := start(t, redstart, dir)
			for _, commands := range []string{"DEBUG SET-ACTIVE-EXPIRE 0;" + c.setUp, c.write} {
				for command := range strings.SplitSeq(commands, ";") {
					s.do(command)
				}
				time.Sleep(5 * time.Millisecond)
			}
			s.Kill()
			if got := start(t, redstart, dir).do(c.check).Text; got != c.want {
				t.Errorf("%s: got %q, want %q", c.check, got, c.want)
			}
		})
	}
}

func TestBlockedClientGetsNothingThatHasExpired(t *testing.T) {
	s := start(t, redstart, t.TempDir())
	waiter := s.dial()
	waiter.Send("BLPOP", "q", "0")
	must(t, waiter.Flush())
	s.await("blocked_clients:1")
	for command := range strings.SplitSeq("MULTI; RPUSH q old; PEXPIRE q 1; DEBUG SLEEP 0.01; EXEC; RPUSH q new", ";") {
		s.do(command)
	}
	if reply, err := waiter.Receive(); err != nil || reply.Elems[1].Text != "new" {
		t.Errorf("got %v, %v", reply, err)
	}
}
