package cluster

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/client/clienttest"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

const commandsOfOneShard = `MSET {a}1 x {a}2 y
MGET {a}1 {a}2
MGET a b
RENAME a b
CLUSTER KEYSLOT {a}1
CLUSTER COUNTKEYSINSLOT 15495
CLUSTER COUNTKEYSINSLOT 1
CLUSTER COUNTKEYSINSLOT 16384
CLUSTER COUNTKEYSINSLOT x
DEL {a}2
CLUSTER GETKEYSINSLOT 15495 10
CLUSTER GETKEYSINSLOT 15495 0
CLUSTER GETKEYSINSLOT 1 -1
CLUSTER GETKEYSINSLOT 16384 1
CLUSTER REPLICAS x
SELECT 0
SELECT 1
SELECT 99
SELECT x
MOVE a 0
SWAPDB 0 0
COPY {a}1 {a}2 DB 1
COPY {a}1 {a}2 DB 0
RPUSH a 1 2
SORT a BY x*
SORT a BY nosort
SORT a BY {a}* ALPHA
SORT a BY {b}*
SORT a GET x*
SORT a GET # GET {a}*
SORT a STORE b
MULTI
GET a
GET b
EXEC
MULTI
MGET a b
EXEC
WATCH a b
SSUBSCRIBE a b
SPUBLISH a hello
PUBLISH a hello
XREAD STREAMS a b 0 0
EVAL "return 1" 2 a b
EVAL "return redis.call('get','b')" 1 a
EVAL "return redis.call('mget','a','b')" 0
EVAL "#!lua\nreturn redis.call('get','b')" 1 a
EVAL "#!lua\nredis.call('llen','a') return redis.call('get','b')" 0
EVAL "#!lua flags=allow-cross-slot-keys\nreturn redis.call('get','b')" 1 a
EVAL "#!lua flags=no-cluster\nreturn 1" 0
EVAL "return redis.call('select',1)" 0
FUNCTION LOAD "#!lua name=l\nredis.register_function{function_name='f', callback=function() return 1 end, flags={'no-cluster'}}"
FCALL f 0
ASKING
READONLY
READWRITE
INFO cluster
FLUSHALL`

func testRepliesOfRedis(t *testing.T, p programs) {
	peer := testpeer.Redis.Start(t, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(testpeer.FreePort(t)))
	redis, err := client.Dial(t.Context(), "tcp", peer.Addr, nil)
	check(t, err)
	defer func() { _ = redis.Close() }()
	g := p.startGroup(t, 1)
	ours := g.Leader().Dial()
	compare := func(lines string) {
		for line := range strings.Lines(lines) {
			words, _ := resp.SplitArgs([]byte(line))
			var args []string
			for _, word := range words {
				args = append(args, string(word))
			}
			if got, want := clienttest.Show(do(t, ours, args...)), clienttest.Show(do(t, redis, args...)); got != want {
				t.Errorf("%s got %s\nwant %s", line, got, want)
			}
		}
	}
	compare("GET a\nCLUSTER SLOTS\nDBSIZE")
	expect(t, do(t, ours, "CLUSTER", "CREATE"), "OK")
	expect(t, do(t, redis, "CLUSTER", "ADDSLOTSRANGE", "0", "16383"), "OK")
	grouptest.Eventually(t, "Redis", func() bool { return strings.Contains(do(t, redis, "CLUSTER", "INFO").Text, "cluster_state:ok") })
	compare(commandsOfOneShard)
	expect(t, do(t, ours, "HELLO").Get("mode"), "cluster")
	expectText(t, do(t, ours, "FT.SEARCH", "index", "*").Text, "Index not found")
	expectText(t, do(t, ours, "CLUSTER", "MEET", "127.0.0.1", "1").Text, "is not supported")
}

func testRouting(t *testing.T, p programs) {
	c := p.start(t, 3, 1)
	first, second := c.groups[0].Leader(), c.groups[1].Leader()
	follower := c.groups[0].Others(first)[0]
	expect(t, first.Try("SET b 1"), "OK")
	expect(t, first.Try("SET a 1"), movedTo("a", second))
	expect(t, first.Try("MULTI; GET a; EXEC"), "EXECABORT Transaction discarded because of previous errors.")
	expectText(t, first.Try("EVAL return(redis.call('get','a')) 1 b").Text, "ERR Script attempted to access a non local key in a cluster node")
	expect(t, follower.Try("INCR b; DECR b; GET b"), "1")
	expect(t, follower.Try("GET a"), movedTo("a", second))
	expect(t, follower.Try("SET b 1; GET a"), movedTo("a", second))
	expect(t, follower.Try("READONLY; SET b 2"), movedTo("b", first))
	awaitText(t, follower, "READONLY; GET b", "1")

	id := second.Try("CLUSTER MYID").Text
	if strings.HasPrefix(id, "00000000") || len(id) != 40 {
		t.Errorf("a node's id is %s", id)
	}
	expect(t, follower.Try("CLUSTER SLOTS").At(1), fmt.Sprintf("[8192 16383 [127.0.0.1 %s %s []]]", portOf(second), id))
	expect(t, follower.Try("CLUSTER SHARDS").At(1).Get("slots"), "[8192 16383]")
	expectText(t, second.Try("CLUSTER NODES").Text, id+" "+second.Addr+"@")
	expectText(t, second.Try("CLUSTER NODES").Text, "myself,master - 0 0 1 connected 8192-16383\n")
	expectText(t, second.Try("CLUSTER INFO").Text, "cluster_known_nodes:4\r\ncluster_size:2\r\n")

	c.checkMessages([]string{"SUBSCRIBE", "PUBLISH", "message"}, c.members())
	c.checkMessages([]string{"SSUBSCRIBE", "SPUBLISH", "smessage"}, c.groups[0].Members)
	expect(t, second.Try("SPUBLISH b x"), movedTo("b", first))

	first.Kill()
	awaitText(t, second, "GET b", movedTo("b", c.groups[0].Leader()))
}

// checkMessages demands that each member's messages reach each member, once and in order.
func (c *cluster) checkMessages(words []string, members []*grouptest.Member) {
	t, subscribe, publish, kind := c.t, words[0], words[1], words[2]
	var listeners []*client.Conn
	for i, m := range members {
		listeners = append(listeners, m.Dial())
		check(t, do(t, listeners[i], subscribe, "b").Err())
	}
	for _, m := range members {
		check(t, m.Try(publish+" b "+m.Addr+"; "+publish+" b again").Err())
		for _, conn := range listeners {
			expect(t, receive(t, conn), "["+kind+" b "+m.Addr+"]")
			expect(t, receive(t, conn), "["+kind+" b again]")
		}
	}
}

func testSlotLeaves(t *testing.T, p programs) {
	c := p.start(t, 1, 1)
	from, to := c.groups[0].Leader(), c.groups[1].Leader()
	expect(t, from.Try("SET {b}lasting 1 EX 5000; SET c stays"), "OK")
	blocked, staying, listener, queued, watching := from.Dial(), from.Dial(), from.Dial(), from.Dial(), from.Dial()
	blocked.Send("BLPOP", "{b}list", "0")
	staying.Send("BLPOP", "{c}list", "0")
	check(t, errors.Join(blocked.Flush(), staying.Flush()))
	awaitText(t, from, "INFO clients", "blocked_clients:2")
	do(t, listener, "SSUBSCRIBE", "{b}news")
	do(t, listener, "SSUBSCRIBE", "{c}news")
	do(t, queued, "MULTI")
	expect(t, do(t, queued, "INCR", "b"), "QUEUED")
	expect(t, do(t, watching, "WATCH", "{b}missing"), "OK")

	c.move("b", c.groups[1])
	expect(t, receive(t, blocked), movedTo("b", to))
	expect(t, receive(t, listener), "[sunsubscribe {b}news 1]")
	expect(t, do(t, queued, "EXEC"), movedTo("b", to))
	expect(t, do(t, queued, "PING"), "PONG")
	do(t, watching, "MULTI")
	expect(t, do(t, watching, "EXEC"), "nil")
	expect(t, from.Try("RPUSH {c}list x; KEYS *"), "[c]")
	expect(t, receive(t, staying), "[{c}list x]")
	if ttl := to.Try("TTL {b}lasting").Int; ttl < 4000 || ttl > 5000 {
		t.Errorf("the TTL is %d", ttl)
	}
	awaitText(t, from, "DBSIZE", "1")

	// A key that is deleted while its slot is away must not come back with it.
	expect(t, to.Try("DEL {b}lasting"), "1")
	c.move("b", c.groups[0])
	expect(t, from.Try("EXISTS {b}lasting"), "0")
}

func testHealthAndNames(t *testing.T, p programs) {
	c := p.start(t, 3, 1)
	first, second := c.groups[0].Leader(), c.groups[1].Leader()
	survivor, victim := c.groups[0].Others(first)[0], c.groups[0].Others(first)[1]
	expect(t, second.Try("CONFIG SET cluster-announce-ip 192.0.2.1 cluster-announce-port 7 cluster-announce-hostname second.example"), "OK")
	awaitText(t, survivor, "GET a", "MOVED 15495 192.0.2.1:7")
	expectText(t, survivor.Try("CLUSTER NODES").Text, ",second.example master")
	expect(t, survivor.Try("CONFIG SET cluster-preferred-endpoint-type hostname; GET a"), "MOVED 15495 second.example:7")

	id := victim.Try("CLUSTER MYID").Text
	victim.Kill()
	awaitText(t, second, "CLUSTER NODES", "slave,fail")
	if slots := second.Try("CLUSTER SLOTS").At(0); len(slots.Elems) != 4 || slots.At(3).At(2).Text == id {
		t.Errorf("with a dead follower, its slots are %v", slots)
	}
	victim.Start()
	grouptest.Eventually(t, "the follower to be back", func() bool { return len(second.Try("CLUSTER SLOTS").At(0).Elems) == 5 })
	second.Kill()
	awaitText(t, survivor, "CLUSTER NODES", "master,fail")
	expect(t, survivor.Try("CLUSTER SHARDS").At(1).Get("nodes").At(0).Get("health"), "fail")
}
