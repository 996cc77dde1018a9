package replication

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/redstartdb/redstart/internal/protocol/client/clienttest"
	"github.com/redstartdb/redstart/internal/testpeer"
)

func pair(t *testing.T, program string, flags ...string) (master, replica *server) {
	master, replica = start(t, program, flags...), start(t, program, flags...)
	replica.follow(master.Port)
	master.await("INFO replication", "state=online")
	return master, replica
}

func TestRepliesAreThoseOfRedis(t *testing.T) {
	t.Parallel()
	const onMaster = `FAILOVER ABORT; FAILOVER TIMEOUT 0; FAILOVER TIMEOUT x; FAILOVER what; FAILOVER FORCE; FAILOVER TO 127.0.0.1 1; FAILOVER TO a b;
		REPLCONF; REPLCONF a; REPLCONF a b; REPLCONF listening-port x; REPLCONF rdb-only 2; REPLCONF capa what;
		PSYNC a b; PSYNC a 1 FAILOVER; REPLCONF rdb-filter-only what; REPLICAOF a b; REPLICAOF 127.0.0.1 70000; REPLICAOF NO ONE; MULTI; SYNC; EXEC;
		SET k v; WAIT 1 0; WAIT 2 10; WAIT -1 0; WAIT x 0; WAIT 1 -1; WAITAOF 0 1 10; MULTI; WAIT 2 0; EXEC; PFADD h a;
		CONFIG SET min-replicas-to-write 2; SET k w; GET k; EVAL return(redis.call('set','k','w')) 0; MULTI; SET k w; EXEC;
		CONFIG SET min-replicas-to-write 1; SET k v; WAIT 1 0`
	const onReplica = `GET k; SET k w; WAIT 0 0; WAITAOF 0 0 0; FAILOVER; PSYNC a 1 FAILOVER; PFCOUNT h; PUBLISH c m; FLUSHALL; BLPOP l 0;
		EVAL return(redis.call('set','k','w')) 0; EVAL return(redis.call('get','k')) 0; MULTI; DEL k; EXEC;
		CONFIG SET replica-read-only no; SET own 1; CONFIG SET replica-read-only yes replica-serve-stale-data no; GET own;
		REPLICAOF 127.0.0.1 unused; REPLICAOF 127.0.0.1 unused; GET k; PING; PSYNC ? -1; EVAL return(redis.call('get','k')) 0;
		MULTI; REPLICAOF NO ONE; EXEC; GET k; FAILOVER; CONFIG GET replicaof`
	unused := strconv.Itoa(testpeer.FreePort(t))
	ourMaster, ourReplica := pair(t, redstart, inMemory...)
	theirMaster, theirReplica := pair(t, testpeer.Redis.Program(t, "server"), inMemory...)
	compare := func(ours, theirs *server, transcript string) {
		for step := range strings.SplitSeq(strings.ReplaceAll(transcript, "unused", unused), ";") {
			if got, want := ours.do(step), theirs.do(step); got != want {
				t.Errorf("%s: got %q, want %q", step, got, want)
			}
		}
	}
	compare(ourMaster, theirMaster, onMaster)
	compare(ourReplica, theirReplica, onReplica)
}

func TestReplicaChangesNothingOnItsOwn(t *testing.T) {
	t.Parallel()
	master, replica := pair(t, redstart)
	replica.expect("CONFIG SET maxmemory 1 maxmemory-policy allkeys-lru", "OK")
	master.expect("DEBUG SET-ACTIVE-EXPIRE 0", "OK", "SET brief v PX 20", "OK", "HSETEX h PX 20 FIELDS 1 f v", "1", "PFADD hll a", "1", "WAIT 1 0", "1")
	replica.await("EXISTS brief", "0")
	replica.await("HEXISTS h f", "0")
	replica.expect("PFCOUNT hll", "1", "DBSIZE", "3")
	if got, want := replica.do("GET hll"), master.do("GET hll"); got != want {
		t.Errorf("PFCOUNT changed the value to %q from %q", got, want)
	}
	master.expect("DEBUG SET-ACTIVE-EXPIRE 1", "OK")
	replica.await("DBSIZE", "1")
}

func TestReplicaShowsWholeTransactions(t *testing.T) {
	t.Parallel()
	master := start(t, redstart, inMemory...)
	w := newWire(t, master)
	replica := start(t, redstart, append(w.replicaOf(), inMemory...)...)
	master.expect("MSET a 0 b 0", "OK")
	replica.expectCopyOf(master)
	for i := range 30 {
		w.budget.Store(int64(3 * i)) // The cut moves through the script's effects.
		master.expect("EVAL redis.call('incr','a')redis.call('incr','b') 0", "nil")
		eventually(t, func() string {
			got := replica.do("MGET a b")
			if got != fmt.Sprintf("[%d %[1]d]", i) && got != fmt.Sprintf("[%d %[1]d]", i+1) {
				t.Fatalf("after %d scripts the replica shows %s", i+1, got)
			}
			return strings.TrimPrefix(got, fmt.Sprintf("[%d %[1]d]", i+1))
		})
		if i%6 == 5 {
			replica.expect("REPLICAOF 127.0.0.1 "+strconv.Itoa(newWire(t, master).port), "OK", "REPLICAOF 127.0.0.1 "+strconv.Itoa(w.port), "OK")
		}
	}
	if full := master.info("sync_full"); full != "1" {
		t.Errorf("%s full syncs", full)
	}
}

func TestMessagesAndIndexesReachReplicas(t *testing.T) {
	t.Parallel()
	master, replica := pair(t, redstart)
	onRedis := start(t, testpeer.Redis.Program(t, "server"), "--propagation-error-behavior", "panic")
	master.expect("CONFIG SET search-export-definitions no", "OK", "FT.CREATE early SCHEMA colour TAG", "OK")
	onRedis.follow(master.Port)
	for _, s := range []*server{replica, onRedis} {
		listener := s.dial()
		_, err := listener.Do("SUBSCRIBE", "news")
		must(t, err)
		master.expect("PUBLISH news hello", "0")
		if message, err := listener.Receive(); err != nil || clienttest.Show(message) != "[message news hello]" {
			t.Fatal(message, err)
		}
	}
	master.expect("FT.CREATE late SCHEMA colour TAG", "OK", "HSET doc colour red", "1", "WAIT 2 0", "2")
	onRedis.expectCopyOf(master)
	newcomer := start(t, redstart)
	newcomer.follow(replica.Port)
	for _, s := range []*server{replica, newcomer} {
		s.await("FT.SEARCH late @colour:{red} NOCONTENT", "[1 doc]")
	}
}

func TestFailover(t *testing.T) {
	t.Parallel()
	master := start(t, redstart)
	w := newWire(t, master)
	replica := start(t, redstart, w.replicaOf()...)
	master.await("INFO replication", "state=online")
	master.expect("INCR n", "1", "WAIT 1 0", "1")
	blocked, writer := master.dial(), master.dial()
	blocked.Send("BLPOP", "nothing", "0")
	must(t, blocked.Flush())
	master.await("INFO clients", "blocked_clients:1")

	w.flow.Lock()
	master.expect("INCR n", "2", "FAILOVER TIMEOUT 20", "OK", "INCR n", "3", "FAILOVER", "OK", "FAILOVER", "ERR FAILOVER already", "FAILOVER ABORT", "OK")
	master.expect("FAILOVER TO 127.0.0.1 "+strconv.Itoa(replica.Port), "OK", "GET n", "3")
	writer.Send("INCR", "n")
	must(t, writer.Flush())
	w.flow.Unlock()
	if reply, err := writer.Receive(); err != nil || !strings.HasPrefix(reply.Text, "READONLY") {
		t.Fatal(reply, err)
	}
	if reply, err := blocked.Receive(); err != nil || !strings.HasPrefix(reply.Text, "UNBLOCKED") {
		t.Fatal(reply, err)
	}
	replica.expect("INCR n", "4", "WAIT 1 0", "1")
	replica.expectSyncs(0, 1)
	master.expect("ROLE", "[slave", "GET n", "4")
}

func TestFailoverToAndFromPeers(t *testing.T) {
	t.Parallel()
	t.Run("Redis", func(t *testing.T) { failOverAndBack(t, testpeer.Redis.Program(t, "server")) })
	t.Run("Valkey", func(t *testing.T) { failOverAndBack(t, testpeer.Valkey.Program(t, "server")) })
}

func failOverAndBack(t *testing.T, peer string) {
	from, to := start(t, peer), start(t, redstart)
	to.follow(from.Port)
	for i := range 2 {
		from.expect("INCR n", strconv.Itoa(i+1), "WAIT 1 0", "1", "FAILOVER", "OK")
		from.awaitLink("up")
		from, to = to, from
	}
	to.expectCopyOf(from)
	from.expectSyncs(1, 1)
	to.expectSyncs(0, 1)
}

func TestSentinelFailsOver(t *testing.T) {
	t.Parallel()
	master, replica := pair(t, redstart)
	other := start(t, redstart, "--replica-priority", "0")
	other.follow(master.Port)

	file := filepath.Join(t.TempDir(), "sentinel.conf")
	must(t, os.WriteFile(file, fmt.Appendf(nil, "sentinel monitor main 127.0.0.1 %d 1\nsentinel down-after-milliseconds main 1500\n", master.Port), 0o600))
	sentinel := &server{t: t, Process: testpeer.StartProgram(t, testpeer.Redis.Program(t, "server"), file, "--sentinel")}
	sentinel.conn = sentinel.dial()
	sentinel.expect("SENTINEL DEBUG INFO-PERIOD 200 ASK-PERIOD 100 PING-PERIOD 200", "OK")
	sentinel.await("SENTINEL MASTER main", "num-slaves 2")
	eventually(t, func() string {
		if state := sentinel.do("SENTINEL REPLICAS main"); strings.Count(state, "master-link-status ok") < 2 {
			return state
		}
		return ""
	})

	ctx := context.Background()
	app := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "main", SentinelAddrs: []string{sentinel.Addr}})
	defer func() { _ = app.Close() }()
	must(t, app.Set(ctx, "before", 1, 0).Err())
	replica.awaitCopyOf(master)
	other.awaitCopyOf(master)
	replica.redial, other.redial = true, true // Sentinel disconnects the clients of a server that it reconfigures.
	master.Terminate()
	eventually(t, func() string {
		if err := app.Set(ctx, "after", 1, 0).Err(); err != nil {
			return err.Error()
		}
		return ""
	})
	other.await("ROLE", fmt.Sprint(replica.Port, " connected"))
	replica.expect("ROLE", "[master", "MGET before after", "[1 1]")
	other.expectCopyOf(replica)
	replica.expectSyncs(0, 1)
}

func TestWritableReplicaExpiresItsOwnKeys(t *testing.T) {
	t.Parallel()
	master, replica := pair(t, redstart, "--replica-read-only", "no")
	replica.expect("SET shared own PX 300", "OK")
	master.expect("DEBUG SET-ACTIVE-EXPIRE 0", "OK", "SET shared v PX 1", "OK", "SET theirs v PX 1", "OK", "WAIT 1 0", "1")
	replica.expect("SET lasting v PX 60000", "OK", "SET brief v PX 400", "OK", "CONFIG SET replica-read-only yes", "OK")
	replica.await("EXISTS brief", "0")
	replica.await("DBSIZE", "3")
}
