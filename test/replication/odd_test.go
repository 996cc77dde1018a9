package replication

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/storage/persist"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// offerSnapshot plays a master up to the start of a snapshot of that size.
func offerSnapshot(t *testing.T, replica *server, size int) net.Conn {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	replica.expect(fmt.Sprint("REPLICAOF 127.0.0.1 ", listener.Addr().(*net.TCPAddr).Port), "OK")
	conn, err := listener.Accept()
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	for requests := client.New(conn); ; {
		request, err := requests.Receive()
		must(t, err)
		if request.At(0).Text == "PSYNC" {
			_, err = fmt.Fprintf(conn, "+FULLRESYNC %s 0\r\n$%d\r\n", strings.Repeat("f", 40), size)
			must(t, err)
			return conn
		}
		_, err = fmt.Fprint(conn, "+OK\r\n")
		must(t, err)
	}
}

func TestOnlyALongLoadIsAnError(t *testing.T) {
	t.Parallel()
	replica, started := start(t, redstart, inMemory...), time.Now()
	_, err := offerSnapshot(t, replica, 1000).Write(rdb.AppendHeader(nil, rdb.BaseVersion))
	must(t, err)
	replica.await("GET k", "LOADING")
	if time.Since(started) < persist.QuietLoadTime {
		t.Error("a client was refused without a wait for the data")
	}
}

func TestSnapshotThatSelectsNoDatabaseStopsTheLink(t *testing.T) {
	t.Parallel()
	for _, db := range []string{"-1", "16"} {
		body := rdb.AppendAux(nil, "repl-stream-db", db)
		var digest rdb.Digest
		digest.Add(body)
		file := rdb.AppendTrailer(append(rdb.AppendHeader(nil, rdb.BaseVersion), body...), rdb.BaseVersion, digest)
		replica := start(t, redstart, inMemory...)
		_, err := fmt.Fprintf(offerSnapshot(t, replica, len(file)), "%sSET k v\r\n", file)
		must(t, err)
		replica.await("INFO replication", "master_link_error:the master has selected database "+db)
	}
}

func TestSnapshotThatIsOnlySentCountsForNothing(t *testing.T) {
	withAndWithoutJournal(t, func(t *testing.T, flags ...string) {
		master := start(t, redstart, flags...)
		master.expect("SET k v", "OK")
		replica := master.dial()
		replica.Send("PSYNC", "?", "-1")
		must(t, replica.Flush())
		master.await("INFO replication", "state=online,offset=0")
		master.expect("WAIT 1 10", "0")
		replica.Send("REPLCONF", "ACK", "0")
		must(t, replica.Flush())
		master.expect("WAIT 1 0", "1")
	})
}

func TestShutdownNowAddsNothingToTheStream(t *testing.T) {
	t.Parallel()
	master := start(t, redstart, "--shutdown-on-sigterm", "now", "--repl-ping-replica-period", "3600")
	w := newWire(t, master)
	start(t, redstart, append(w.replicaOf(), inMemory...)...).awaitLink("up")
	w.flow.Lock()
	defer w.flow.Unlock()
	master.expect("SET k v", "OK")
	before, _ := strconv.Atoi(master.info("master_repl_offset"))
	master.Terminate()
	master.start()
	master.await("INFO replication", fmt.Sprint("second_repl_offset:", before+1))
}
