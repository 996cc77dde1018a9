package replication

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

// repeat sends a pipeline again and again, until the connection ends.
func repeat(conn *client.Conn, pipeline ...[]string) {
	for {
		if _, err := conn.Pipeline(pipeline...); err != nil {
			return
		}
	}
}

func TestResumesAfterEveryKill(t *testing.T) {
	t.Parallel()
	t.Run("read-only", func(t *testing.T) { testKills(t, "yes") })
	t.Run("writable", func(t *testing.T) { testKills(t, "no") })
}

func testKills(t *testing.T, readOnly string) {
	kills := testpeer.Effort(3, 12)
	master := start(t, redstart)
	replica := start(t, redstart, "--replicaof", "127.0.0.1 "+strconv.Itoa(master.Port), "--replica-read-only", readOnly)
	var writes [][]string
	for i := range 10_000 {
		writes = append(writes, []string{"INCR", fmt.Sprint("n", i%50)})
	}
	for i := range kills {
		replica.awaitLink("up")
		var clients sync.WaitGroup
		writer, reader, local := master.dial(), replica.dial(), replica.dial()
		if i > 0 { // The first kill comes right after the full sync.
			clients.Go(func() { repeat(writer, writes...) })
			clients.Go(func() { repeat(reader, []string{"MGET", "n0", "n1", "n2", "n3"}) })
			if i%2 == 0 {
				clients.Go(func() { repeat(local, []string{"SET", "own", "v"}) })
			}
			time.Sleep(time.Duration(10+i) * time.Millisecond)
		}
		replica.Kill()
		must(t, writer.Close())
		clients.Wait()
		replica.start()
	}
	replica.do("DEL own")
	replica.expectCopyOf(master)
	master.expectSyncs(1, kills)
}

// A replica that is far behind applies writes out of order, which neither it nor its own replica may show.
func TestCatchingUpKeepsIndexesChainsAndTheJournalRight(t *testing.T) {
	t.Parallel()
	const documents = 5000
	master := start(t, redstart, "--repl-ping-replica-period", "3600")
	w := newWire(t, master)
	first, second := start(t, redstart, w.replicaOf()...), start(t, redstart, inMemory...)
	first.awaitLink("up")
	second.follow(first.Port)
	master.expect("FT.CREATE i SCHEMA colour TAG", "OK", "WAIT 1 0", "1")
	var writes [][]string
	for i := range 4 * documents {
		key := fmt.Sprint("doc", i%documents)
		writes = append(writes, []string{"MULTI"}, []string{"HSET", key, "colour", fmt.Sprint("c", i/documents)}, []string{"RPUSH", fmt.Sprint("log", i%7), key}, []string{"EXEC"})
		if i%100 == 0 {
			writes = append(writes, []string{"COPY", key, fmt.Sprint("copy", i%300), "REPLACE"})
		}
	}
	w.flow.Lock()
	for some := range slices.Chunk(writes, 1000) {
		_, err := master.conn.Pipeline(some...)
		must(t, err)
	}
	w.flow.Unlock()
	const search = "FT.SEARCH i @colour:{c3} LIMIT 0 0"
	for _, s := range []*server{first, second} {
		s.expectCopyOf(master)
		s.expect(search, master.do(search))
	}
	first.Kill()
	first.start()
	first.expectCopyOf(master)
	master.expectSyncs(1, 1)
}

func TestWritableReplicaFreesWhatExpiresAfterARestart(t *testing.T) {
	t.Parallel()
	for name, restart := range map[string]func(*server){
		"none": func(*server) {},
		"kill": func(s *server) { s.Kill(); s.start() },
		"snapshot": func(s *server) {
			s.expect("BGREWRITEAOF", "Background")
			s.await("INFO persistence", "aof_rewrites:1")
			s.Kill()
			s.start()
		},
		"dump": func(s *server) { s.Terminate(); s.start() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			master := start(t, redstart, inMemory...)
			flags := []string{"--replicaof", "127.0.0.1 " + strconv.Itoa(master.Port), "--replica-read-only", "no"}
			if name == "dump" {
				flags = slices.Concat(flags, []string{"--appendonly", "no"})
			}
			replica := start(t, redstart, flags...)
			replica.awaitLink("up")
			master.expect("DEBUG SET-ACTIVE-EXPIRE 0", "OK", "SET theirs v PX 1", "OK", "HSETEX shared PX 1 FIELDS 1 a 1", "1", "WAIT 1 0", "1")
			replica.expect("SET key v PX 900", "OK", "HSETEX hash PX 800 FIELDS 2 a 1 b 2", "1", "HPEXPIRE hash 1000 FIELDS 1 b", "[1]", "RENAME hash moved", "OK",
				"SET kept v PX 900", "OK", "PERSIST kept", "1", "HSET mixed a 1 b 2", "2", "HPEXPIRE mixed 900 FIELDS 1 a", "[1]", "HSET shared b 2", "1",
				"SELECT 1", "OK", "SET swapped v PX 900", "OK", "SWAPDB 1 2", "OK", "SELECT 0", "OK")
			restart(replica)
			replica.await("DBSIZE", "4")
			replica.await("HLEN mixed", "1")
			replica.expect("HLEN shared", "2", "SELECT 2", "OK")
			replica.await("DBSIZE", "0")
			if full := master.info("sync_full"); full != "1" {
				t.Errorf("%s full syncs", full)
			}
		})
	}
}

func TestTransactionThatFailsOnAReplicaLeavesNoTrace(t *testing.T) {
	t.Parallel()
	master, replica := pair(t, redstart, "--replica-read-only", "no")
	master.expect("SET a 0", "OK", "WAIT 1 0", "1")
	replica.expect("SET private-list text", "OK")
	master.expect("EVAL redis.call('incr','a')redis.call('lpush','private-list','x')redis.call('incr','b') 0", "nil")
	replica.await("INFO replication", `master_link_error:cannot apply the master's command "LPUSH": WRONGTYPE`)
	replica.expect("MGET a b", "[0 nil]")
	replica.Kill()
	replica.start()
	replica.expect("MGET a b", "[0 nil]")
}
