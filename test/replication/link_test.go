package replication

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/config/tlsconf/tlstest"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

// withAndWithoutJournal runs a test with the flags for each.
func withAndWithoutJournal(t *testing.T, test func(t *testing.T, flags ...string)) {
	t.Parallel()
	t.Run("journal", func(t *testing.T) { test(t) })
	t.Run("dump", func(t *testing.T) { test(t, "--appendonly", "no") })
}

func TestResumesAfterCutsAndRestarts(t *testing.T) {
	withAndWithoutJournal(t, func(t *testing.T, flags ...string) {
		master := start(t, redstart, flags...)
		w := newWire(t, master)
		replica := start(t, redstart, append(w.replicaOf(), flags...)...)
		replica.awaitLink("up")
		master.expect("SELECT 5", "OK", "INCR n", "1", "WAIT 1 0", "1")

		w.leadTo(master.Addr)
		master.expect("INCR n", "2")
		replica.expectCopyOf(master)
		master.expectSyncs(1, 1)

		if len(flags) > 0 {
			replica.Terminate()
		} else {
			replica.Kill()
		}
		master.expect("INCR n", "3")
		replica.start()
		replica.expectCopyOf(master)
		master.expectSyncs(1, 2)

		master.Terminate()
		master.start()
		master.expect("INCR other", "1")
		w.leadTo(master.Addr)
		replica.expectCopyOf(master)
		master.expectSyncs(0, 1)
	})
}

func TestChainsAndPromotion(t *testing.T) {
	t.Parallel()
	first, second := start(t, redstart), start(t, redstart, inMemory...)
	third, sibling := start(t, testpeer.Redis.Program(t, "server")), start(t, redstart)
	second.follow(first.Port)
	sibling.follow(first.Port)
	first.expect("SELECT 7", "OK", "INCR n", "1", "WAIT 2 0", "2")
	third.follow(second.Port) // The stream has database 7 selected, and will not say so again.
	first.expect("INCR n", "2", "WAIT 2 0", "2")
	third.expectCopyOf(first)

	second.expect("REPLICAOF NO ONE", "OK", "INCR m", "1")
	for _, s := range []*server{first, sibling, third} {
		s.follow(second.Port)
		s.expectCopyOf(second)
	}
	second.expectSyncs(1, 3)

	// A server that has gone its own way must start afresh.
	sibling.expect("REPLICAOF NO ONE", "OK", "SET stray 1", "OK")
	sibling.follow(second.Port)
	sibling.expectCopyOf(second)
	second.expectSyncs(2, 3)
}

// flood writes about that many megabytes.
func (s *server) flood(megabytes int) {
	for i := range 4 * megabytes {
		s.send("SET", "big"+strconv.Itoa(i%8), strings.Repeat(strconv.Itoa(i%10), 256<<10))
	}
}

func TestSlowReplicaIsServedFromTheJournal(t *testing.T) {
	withAndWithoutJournal(t, func(t *testing.T, flags ...string) {
		master := start(t, redstart, append([]string{"--client-output-buffer-limit", "replica 2mb 0 0"}, flags...)...)
		w := newWire(t, master)
		replica := start(t, redstart, append(w.replicaOf(), inMemory...)...)
		master.await("WAIT 1 10", "1")
		master.expect("SET k v", "OK", "WAIT 1 0", "1")
		w.flow.Lock()
		master.flood(20)
		master.do("BGREWRITEAOF")
		master.await("INFO persistence", "aof_rewrite_in_progress:0")
		master.flood(4)
		if held, _ := strconv.Atoi(master.info("repl_backlog_histlen")); held > 3<<20 {
			t.Errorf("the backlog holds %d bytes in memory", held)
		}
		w.flow.Unlock()
		replica.expectCopyOf(master)
		if len(flags) > 0 {
			master.expectSyncs(2, 0)
			return
		}
		w.leadTo("")
		master.flood(4)
		w.leadTo(master.Addr)
		replica.expectCopyOf(master)
		master.expectSyncs(1, 1)
	})
}

func TestJournalCanBeSwitchedUnderALink(t *testing.T) {
	t.Parallel()
	master, replica := start(t, redstart, inMemory...), start(t, redstart, inMemory...)
	replica.follow(master.Port)
	for i, setting := range []string{"yes", "no", "yes"} {
		replica.expect("CONFIG SET appendonly "+setting, "OK")
		master.expect("CONFIG SET appendonly "+setting, "OK", "INCR n", strconv.Itoa(i+1), "WAIT 1 0", "1")
	}
	master.expect("INCR n", "4", "WAITAOF 1 1 0", "[1 1]", "INCR n", "5", "WAITAOF 0 2 1", "[")
	replica.expectCopyOf(master)
	master.expectSyncs(1, 0)
}

func TestBrokenSyncKeepsTheOldData(t *testing.T) {
	withAndWithoutJournal(t, func(t *testing.T, flags ...string) {
		master, replica := start(t, redstart, inMemory...), start(t, redstart, flags...)
		master.flood(2)
		replica.expect("SET old 1", "OK")
		w := newWire(t, master)
		w.budget.Store(1 << 20)
		w.flow.Lock()
		replica.expect("REPLICAOF 127.0.0.1 "+strconv.Itoa(w.port), "OK")
		master.await("CLIENT LIST", "cmd=replconf")
		w.mu.Lock()
		w.addr = "" // This attempt is the only one.
		w.mu.Unlock()
		w.flow.Unlock()
		replica.await("INFO replication", "master_link_error:")
		master.expectSyncs(1, 0)
		replica.expect("KEYS *", "[old]")
		replica.Terminate()
		replica.start()
		replica.expect("KEYS *", "[old]")
	})
}

func TestWhatCannotBeAppliedStopsTheLink(t *testing.T) {
	t.Parallel()
	master, replica := start(t, testpeer.Redis.Program(t, "server")), start(t, redstart)
	replica.follow(master.Port)
	master.expect("SET before 1", "OK", "MULTI", "OK", "SET half 1", "QUEUED", "VADD vectors VALUES 1 inf v", "QUEUED", "EXEC", "[OK 1]", "SET after 1", "OK")
	replica.await("INFO replication", `master_link_error:cannot apply the master's command "VADD"`)
	replica.expect("KEYS *", "[before]")

	again := "REPLICAOF 127.0.0.1 " + strconv.Itoa(master.Port)
	replica.expect(again, "OK")
	replica.await("INFO replication", "master_link_error:cannot load the master's data")
	replica.expect("KEYS *", "[before]")
	master.expectSyncs(2, 0)

	master.expect("DEL vectors", "1")
	replica.follow(master.Port)
	replica.expectCopyOf(master)
}

func TestPasswordsAndTLS(t *testing.T) {
	t.Parallel()
	secure, port := tlstest.New(t).Flags(), testpeer.FreePort(t)
	master := start(t, redstart, slices.Concat(secure, inMemory, []string{"--tls-port", strconv.Itoa(port)})...)
	replica := start(t, redstart, slices.Concat(secure, inMemory, []string{"--tls-replication", "yes"})...)
	master.expect("SET k v", "OK", "ACL SETUSER copier on >secret +psync +replconf", "OK", "CONFIG SET requirepass other", "OK")
	replica.expect("REPLICAOF 127.0.0.1 "+strconv.Itoa(port), "OK")
	replica.await("INFO replication", "NOAUTH")
	replica.expect("CONFIG SET masterauth secret", "OK")
	replica.await("INFO replication", "WRONGPASS")
	replica.expect("CONFIG SET masteruser copier", "OK")
	replica.awaitLink("up")
	master.expect("APPEND k w", "2", "WAIT 1 0", "1")
	replica.expect("GET k", "vw")
}

func TestBackupWithRedisCLI(t *testing.T) {
	t.Parallel()
	master := start(t, redstart, inMemory...)
	master.expect("SET k v", "OK")
	master.send("FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('f', function() return 7 end)")
	for option, keys := range map[string]string{"--rdb": "1", "--functions-rdb": "0"} {
		dir := t.TempDir()
		cli := exec.Command(testpeer.Redis.Program(t, "cli"), "-p", strconv.Itoa(master.Port), option, filepath.Join(dir, "dump.rdb"))
		if output, err := cli.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", option, err, output)
		}
		start(t, testpeer.Redis.Program(t, "server"), "--dir", dir).expect("DBSIZE", keys, "FCALL f 0", "7")
	}
}

func TestSilentMasterIsGivenUp(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = listener.Close() }()
	replica := start(t, redstart, append([]string{"--repl-timeout", "1"}, inMemory...)...)
	replica.expect(fmt.Sprint("REPLICAOF 127.0.0.1 ", listener.Addr().(*net.TCPAddr).Port), "OK")
	conn, err := listener.Accept()
	must(t, err)
	defer func() { _ = conn.Close() }()
	if request, err := client.New(conn).Receive(); err != nil || request.At(0).Text != "REPLCONF" {
		t.Fatal(request, err)
	}
	replica.await("INFO replication", "i/o timeout")
}
