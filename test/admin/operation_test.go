package admin

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/redstarttest"
)

func (c conn) expectNext(want ...string) {
	c.t.Helper()
	for _, suffix := range want {
		if got := c.next(); !strings.HasSuffix(got, suffix) {
			c.t.Errorf("got %q, want it to end in %q", got, suffix)
		}
	}
}

func TestInfo(t *testing.T) {
	s := redstarttest.Run(t)
	c := dial(t, s.Addr())
	c.do("CONFIG RESETSTAT; SET a 1; SET b x PX 5; SET c x EX 100; GET a; GET none; INCR c; GET; WATCH a")
	s.Advance(25 * time.Second)
	c.expect("EXISTS b; INFO all", "redis_version:8.8.0\r\n", "uptime_in_seconds:25\r\n", "connected_clients:1\r\n", "watching_clients:1\r\n",
		"total_commands_processed:9\r\n", "keyspace_hits:1\r\n", "keyspace_misses:2\r\n", "expired_keys:1\r\n", "errorstat_ERR:count=2\r\n",
		"cmdstat_get:calls=2,", "rejected_calls=1,failed_calls=0", "latency_percentiles_usec_set:p50=", "db0:keys=2,expires=1,avg_ttl=7",
		"loading:0\r\n", "role:master\r\n", "maxmemory_policy:noeviction\r\n")

	c.expect("SET big "+strings.Repeat("x", 3<<20)+"; INFO memory", "used_memory_human:3.")
	c.expect("MEMORY USAGE big", ":31")
	c.expect("MEMORY STATS", "$keys.count :3")

	seen := map[string]bool{}
	for _, name := range regexp.MustCompile(`(?m)^[^:#\r]+:`).FindAllString(c.do("INFO everything"), -1) {
		if seen[name] && name != "module:" {
			t.Errorf("%s comes twice", name)
		}
		seen[name] = true
	}
}

func TestMonitor(t *testing.T) {
	addr := redstarttest.Run(t).Addr()
	c, monitor := dial(t, addr), dial(t, addr)
	monitor.do("MONITOR")
	c.do(`SELECT 2; CONFIG GET port; MULTI; SET k "a\r\n\xff"; EXEC; EVAL "redis.call('ping')" 0`)
	monitor.expectNext(`"SELECT" "2"`, `"MULTI"`, "[2 "+c.LocalAddr().String()+`] "SET" "k" "a\r\n\xff"`, `"EXEC"`, `"0"`, `[2 lua] "ping"`)
	monitor.expect("RESET", "+RESET")
	c.do("PING")
	monitor.expect("ECHO quiet", "$quiet")
}

func TestSlowCommands(t *testing.T) {
	c := dial(t, redstarttest.Run(t, "--enable-debug-command", "yes", "--latency-monitor-threshold", "1", "--slowlog-log-slower-than", "1000").Addr())
	c.expect("CLIENT SETNAME me; DEBUG SLEEP 0.002; SLOWLOG GET", "*[$DEBUG $SLEEP $0.002] $"+c.LocalAddr().String()+" $me]")
	c.expect("LATENCY LATEST", "$command")
	c.expect("LATENCY GRAPH command", "command - high", "#")
	c.expect("LATENCY HISTOGRAM debug", "$debug *[$calls :1 $histogram_usec *[:")
}

func TestPause(t *testing.T) {
	addr := redstarttest.Run(t).Addr()
	admin, writer := dial(t, addr), dial(t, addr)
	admin.do("CLIENT PAUSE 1000000 WRITE; CLIENT PAUSE 0 WRITE")
	writer.send("SET k v; GET k")
	admin.await("INFO clients", "blocked_clients:1")
	admin.expect("EXISTS k", ":0")
	admin.do("CLIENT UNPAUSE")
	writer.expectNext("+OK", "$v")
	admin.expect("CLIENT PAUSE 5; PING", "PONG")
}

func TestEndingOthersWaits(t *testing.T) {
	addr := redstarttest.Run(t).Addr()
	admin, c := dial(t, addr), dial(t, addr)
	id := c.do("CLIENT ID")[1:]
	block := func(command string) {
		c.send(command)
		admin.await("CLIENT LIST ID "+id, "flags=b")
	}
	block("BLPOP q 0")
	admin.expect("CLIENT UNBLOCK "+id, ":1")
	c.expectNext("_")
	block("WAIT 1 0")
	admin.expect("CLIENT UNBLOCK "+id+" ERROR", ":1")
	c.expectNext("via CLIENT UNBLOCK")
	block("BLPOP q 0")
	admin.expect("CLIENT KILL ID "+id+"; RPUSH q item; LLEN q", ":1")
	c.expectNext("closed")
}

func TestRepliesCanBeSkipped(t *testing.T) {
	c := dial(t, redstarttest.Run(t).Addr())
	c.send("CLIENT REPLY SKIP; ECHO a; ECHO b; CLIENT REPLY OFF; ECHO c; CLIENT REPLY ON; CLIENT REPLY OFF; RESET; ECHO d")
	c.expectNext("$b", "+OK", "+RESET", "$d")
}

func TestChangingThePort(t *testing.T) {
	old := redstarttest.Run(t).Addr()
	c := dial(t, old)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { _ = taken.Close() }()
	c.expect(fmt.Sprint("CONFIG SET port ", taken.Addr().(*net.TCPAddr).Port), "Unable to listen")
	dial(t, old).expect("PING", "PONG")
	port := testpeer.FreePort(t)
	c.expect(fmt.Sprint("CONFIG SET port ", port), "+OK")
	dial(t, fmt.Sprint("127.0.0.1:", port)).expect("INFO server", fmt.Sprint("tcp_port:", port))
}
