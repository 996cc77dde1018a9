package tracking_test

import (
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/redstarttest"
)

// A cacher is a client that notes its invalidations.
type cacher struct {
	*client.Conn
	t       *testing.T
	dropped []string // "*" stands for all keys
}

func connect(t *testing.T, s *redstarttest.Server, commands ...string) *cacher {
	socket, err := net.Dial("tcp", s.Addr())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	c := &cacher{Conn: client.New(socket), t: t}
	c.do("HELLO 3")
	c.do(commands...)
	return c
}

// do returns the reply to the last command.
func (c *cacher) do(commands ...string) (reply client.Value) {
	c.t.Helper()
	for _, command := range commands {
		c.Send(strings.Fields(command)...)
		err := c.Flush()
		for err == nil {
			reply, err = c.Receive()
			if reply.At(0).Text != "invalidate" {
				break
			}
			if keys := reply.At(1); keys.IsAggregate() {
				c.dropped = append(c.dropped, keys.Strings()...)
			} else {
				c.dropped = append(c.dropped, "*")
			}
		}
		if err != nil || reply.Err() != nil {
			c.t.Fatalf("%.40s: %v %v", command, err, reply.Err())
		}
	}
	return reply
}

func (c *cacher) expect(keys string) {
	c.t.Helper()
	c.do("PING")
	if got := strings.Join(c.dropped, " "); got != keys {
		c.t.Errorf("invalidated %q, want %q", got, keys)
	}
	c.dropped = nil
}

func (c *cacher) trackedKeys() int {
	_, rest, _ := strings.Cut(c.do("INFO stats").Text, "tracking_total_keys:")
	n, _ := strconv.Atoi(strings.Fields(rest)[0])
	return n
}

func TestEachReaderIsToldOnce(t *testing.T) {
	s := redstarttest.Run(t)
	writer, first, second := connect(t, s), connect(t, s, "CLIENT TRACKING ON"), connect(t, s, "CLIENT TRACKING ON")
	second.do("GET a")
	first.do("MGET a b a")
	writer.do("SET a 1", "SET a 2", "SET c 1")
	first.expect("a")
	second.expect("a")
	if n := writer.trackedKeys(); n != 1 {
		t.Errorf("%d keys are tracked", n)
	}
	writer.do("FLUSHALL", "SET b 1")
	first.expect("*")
}

func TestOptions(t *testing.T) {
	s := redstarttest.Run(t)
	writer := connect(t, s)
	optIn := connect(t, s, "CLIENT TRACKING ON OPTIN", "GET a", "CLIENT CACHING YES", "GET b", "GET c")
	optOut := connect(t, s, "CLIENT TRACKING ON OPTOUT", "GET a", "CLIENT CACHING NO", "GET b", "GET c")
	broadcast := connect(t, s, "CLIENT TRACKING ON BCAST PREFIX a PREFIX c")
	off := connect(t, s, "CLIENT TRACKING ON", "GET a", "CLIENT TRACKING OFF")
	noLoop := connect(t, s, "CLIENT TRACKING ON NOLOOP", "MGET a own", "SET own 1")
	listener := connect(t, s)
	connect(t, s, "CLIENT TRACKING ON REDIRECT "+strconv.FormatInt(listener.do("CLIENT ID").Int, 10), "GET b")
	writer.do("MSET a 1 b 1 c 1 a 2")
	optIn.expect("b")
	optOut.expect("a c")
	broadcast.expect("a c")
	off.expect("")
	noLoop.expect("a")
	listener.expect("b")
}

func TestPrefixesOfSeveralLengths(t *testing.T) {
	s := redstarttest.Run(t)
	leaver := connect(t, s, "CLIENT TRACKING ON BCAST PREFIX ab PREFIX x")
	c := connect(t, s, "CLIENT TRACKING ON BCAST PREFIX ab PREFIX cde", "CLIENT TRACKING ON BCAST PREFIX f")
	leaver.do("CLIENT TRACKING OFF")
	c.do("MSET a 1 abc 1 cd 1 cde 1 fg 1 x 1")
	c.expect("abc cde fg")
	for prefixes, want := range map[string]string{
		"g PREFIX c":                     "'c' overlaps with an existing prefix 'cde'",
		"g PREFIX hj PREFIX hi PREFIX h": "'hj' overlaps with another provided prefix 'h'",
	} {
		if reply, _ := c.Do(strings.Fields("CLIENT TRACKING ON BCAST PREFIX " + prefixes)...); !strings.Contains(reply.Text, want) {
			t.Errorf("%s: got %q", prefixes, reply.Text)
		}
	}
}

func TestTheTableIsTrimmedToItsSetting(t *testing.T) {
	c := connect(t, redstarttest.Run(t, "--tracking-table-max-keys", "2"), "CLIENT TRACKING ON", "MGET a b c d e")
	for giveUp := time.Now().Add(time.Minute); len(c.dropped) < 3 && time.Now().Before(giveUp); time.Sleep(time.Millisecond) {
		c.do("PING")
	}
	if len(c.dropped) != 3 || c.trackedKeys() != 2 {
		t.Errorf("invalidated %v", c.dropped)
	}
}

// What is forgotten for want of memory has been invalidated, even for a client that does not want to hear of its own writes.
func TestTheTableTakesOnlyItsShareOfMemory(t *testing.T) {
	sysmem.Collect()
	const keyBytes = 10_000
	limit := int(2*sysmem.Resident()) + 100<<20
	c := connect(t, redstarttest.Run(t, "--max-resident-memory", strconv.Itoa(limit)), "CLIENT TRACKING ON NOLOOP")
	limit = min(limit, 1<<31) // as in a build for the race detector
	reads := limit / 6 / keyBytes
	for i := range reads {
		c.do("GET " + strconv.Itoa(i) + strings.Repeat("x", keyBytes))
	}
	tracked := c.trackedKeys()
	if tracked*keyBytes > limit/8 || tracked < reads/2 || tracked+len(c.dropped) != reads {
		t.Errorf("of %d keys, %d are tracked and %d were invalidated", reads, tracked, len(c.dropped))
	}
}
