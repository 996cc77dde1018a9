package operation

import (
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/replication/group/link"
	"github.com/redstartdb/redstart/internal/testpeer"
)

// TestConnectionsLeaveFilesForTheJournal fills every port with idle connections, and then makes the server open new files.
func TestConnectionsLeaveFilesForTheJournal(t *testing.T) {
	const limit = 200
	program := underUlimit(t, testpeer.BuildRedstart(t), "-n "+strconv.Itoa(limit))
	loopback := func(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
	port := testpeer.FreePort(t)
	for port+link.PortOffset > 65535 {
		port = testpeer.FreePort(t)
	}
	for _, inGroup := range []bool{false, true} {
		web := loopback(testpeer.FreePort(t))
		flags, addresses := []string{"--http-addr", web}, []string{web, loopback(port)}
		if inGroup {
			members := testpeer.FreePort(t)
			flags = append(flags, "--group", loopback(port), "--group-listen-port", strconv.Itoa(members))
			addresses = append(addresses, loopback(members))
		}
		server := testpeer.StartProgramAt(t, program, port, flags...)
		conn := dial(t, server)
		for giveUp := time.Now().Add(time.Minute); time.Now().Before(giveUp); {
			if _, err := conn.Do("SET", "k", "v"); err == nil {
				break
			}
			time.Sleep(10 * time.Millisecond) // The member has yet to elect itself.
		}
		var idle []net.Conn
		for _, address := range addresses {
			for range limit {
				socket, err := net.Dial("tcp", address)
				check(t, err)
				idle = append(idle, socket)
			}
		}
		for range 70 { // More than a file of the journal holds.
			do(t, conn, "SET", "k", strings.Repeat("v", 1<<20))
		}
		do(t, conn, "SAVE")
		probe, err := http.Get("http://" + web + "/healthz")
		check(t, err)
		check(t, probe.Body.Close())
		for _, socket := range idle {
			check(t, socket.Close())
		}
		if log := server.Output(); strings.Contains(log, "too many open files") {
			t.Error(log)
		}
	}
}
