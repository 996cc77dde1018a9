package group

import (
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

func awaitBlocked(t *testing.T, m *grouptest.Member, clients int) {
	t.Helper()
	grouptest.Eventually(t, "blocked clients", func() bool { return m.Info("blocked_clients") == strconv.Itoa(clients) })
}

// converse sends commands one at a time. Each is followed by how its reply starts.
func converse(t *testing.T, conn *client.Conn, dialogue ...string) {
	t.Helper()
	for i := 0; i < len(dialogue); i += 2 {
		reply, err := conn.Do(strings.Fields(dialogue[i])...)
		if got, want := show(reply), dialogue[i+1]; !strings.HasPrefix(got, want) || want == "" && got != "" || err != nil && reply.Err() == nil {
			t.Errorf("%s: got %q and %v, want %q", dialogue[i], got, err, want)
		}
	}
}

func testForwarding(t *testing.T, g *grouptest.Group) {
	leader := g.Leader()
	follower, other := g.Others(leader)[0], g.Others(leader)[1]
	conn := follower.Dial()
	converse(t, conn, "SELECT 3", "OK", "SET k three", "OK", "MULTI", "OK", "SELECT 4", "QUEUED", "SET k four", "QUEUED", "EXEC", "OK OK", "GET k", "four")
	expect(t, other, "SELECT 3; GET k", "three")
	expect(t, follower, "SET k v; WAIT 2 0", "2")
	expect(t, follower, "READONLY; SET k own; ROLE; GET k", "own")
	expect(t, follower, "MULTI; SET k v; SUBSCRIBE c; EXEC", "EXECABORT")
	expect(t, follower, "MULTI; SET k v; CLIENT SETNAME n; EXEC", "EXECABORT")
	if reply := follower.Try("HELLO 3; ZINCRBY z 1.5 m"); reply.Kind != client.Double {
		t.Errorf("a forwarded reply in RESP3 is %v", reply)
	}
	converse(t, conn, "HIMPORT PREPARE u a b", "OK", "HIMPORT SET h u 1 2", "OK", "HIMPORT PREPARE u c", "OK", "HIMPORT SET h u 3", "OK", "HGETALL h", "c 3",
		"HIMPORT DISCARD u", "1", "HIMPORT SET h u 4", "ERR no such fieldset")
	expect(t, follower, "MULTI; SET k v; HIMPORT DISCARDALL; EXEC", "EXECABORT")
	sha := follower.Try("SCRIPT LOAD return(redis.call('incr','n'))").Text
	expect(t, other, "EVALSHA "+sha+" 0", "1")

	converse(t, conn, "SELECT 0", "OK", "WATCH k", "OK", "MULTI", "OK", "SET k mine", "QUEUED", "EXEC", "OK", "WATCH k", "OK", "GET k", "mine")
	expect(t, other, "SET k theirs", "OK")
	converse(t, conn, "MULTI", "OK", "GET k", "QUEUED", "EXEC", "", "WATCH k", "OK", "UNWATCH", "OK")
	expect(t, other, "SET k again", "OK")
	converse(t, conn, "WATCH n", "OK", "MULTI", "OK", "GETSET k mine", "QUEUED", "EXEC", "again")

	listener := send(t, other.Dial(), "SUBSCRIBE news")
	expectNext(t, listener, "subscribe")
	follower.Try("PUBLISH news hello")
	expectNext(t, listener, "message news hello")

	conn.Send("INCR", "n")
	expectNext(t, send(t, conn, "BLPOP queue 0"), "2")
	awaitBlocked(t, leader, 1)
	expect(t, other, "RPUSH queue a", "1")
	expectNext(t, conn, "queue a")
	converse(t, conn, "BLPOP queue 0.01", "")
	send(t, conn, "BLPOP queue 0")
	awaitBlocked(t, leader, 1)
	must(t, conn.Close())
	awaitBlocked(t, leader, 0)

	cache := follower.Dial()
	converse(t, cache, "HELLO 3", "server", "CLIENT TRACKING ON", "OK", "GET k", "mine")
	expect(t, other, "SET k changed", "OK")
	expectNext(t, cache, "invalidate k")
	converse(t, cache, "SET n 1", "OK", "EVAL return(redis.call('get','k')) 0", "changed")
	expectNext(t, cache, "invalidate") // The follower cannot know what the script has read.

	large := strings.Repeat("x", 5<<20)
	if reply, err := follower.Dial().Pipeline([]string{"SET", "large", large}, []string{"GETDEL", "large"}); err != nil || reply[1].Text != large {
		t.Errorf("a large value did not come back: %v", err)
	}
}

// replyBytes sends text in pieces of random sizes, ends its input, and returns all that comes back.
func replyBytes(t *testing.T, addr, text string, random *rand.Rand) string {
	socket, err := net.Dial("tcp", addr)
	must(t, err)
	defer func() { _ = socket.Close() }()
	must(t, socket.SetDeadline(time.Now().Add(grouptest.Patience)))
	for len(text) > 0 {
		n := min(len(text), 1+random.IntN(400))
		_, err := io.WriteString(socket, text[:n])
		must(t, err)
		text = text[n:]
		if random.IntN(4) == 0 {
			time.Sleep(time.Millisecond)
		}
	}
	must(t, socket.(*net.TCPConn).CloseWrite())
	replies, err := io.ReadAll(socket)
	must(t, err)
	return string(replies)
}

// testPipelines demands of a follower the very bytes that a single server answers with.
func testPipelines(t *testing.T, g *grouptest.Group) {
	testpeer.SkipUnlessThorough(t)
	commands := strings.Split("INCR a;INCR b;GET a;MGET a b;RPUSH l x;BLPOP full 0;LLEN l;HINCRBYFLOAT h f 1.5;HGETALL h;LPUSH a x;PING;ECHO e;NOSUCH;GET;"+
		"MULTI;MULTI;EXEC;EXEC;EXEC;DISCARD;WATCH a;WATCH l;UNWATCH;SELECT 0;SELECT 1;PUBSUB NUMPAT;ACL WHOAMI;"+
		"EVAL return(redis.call([[incr]],[[b]])) 0;DBSIZE", ";")
	single, follower := testpeer.StartProgram(t, g.Program()), g.Others(g.Leader())[0]
	for round := range uint64(20) {
		random := rand.New(rand.NewPCG(*seed, round))
		fill := "RPUSH full" + strings.Repeat(" x", 50)
		lines := []string{"FLUSHALL", "SELECT 1", fill, "SELECT 0", fill}
		for range 150 {
			lines = append(lines, commands[random.IntN(len(commands))])
			if random.IntN(50) == 0 {
				lines = append(lines, "DISCARD", []string{"CLIENT REPLY SKIP", "CLIENT REPLY OFF", "CLIENT REPLY ON", "RESET", "CLIENT SETNAME n"}[random.IntN(5)])
			}
		}
		text := strings.Join(append(lines, "RESET", "MGET a b", ""), "\r\n")
		if got, want := replyBytes(t, follower.Addr, text, random), replyBytes(t, single.Addr, text, random); got != want {
			t.Fatalf("in round %d, %q\ngot  %q\nwant %q", round, text, got, want)
		}
	}
}

func testWaitingThroughFailover(t *testing.T, g *grouptest.Group) {
	testpeer.SkipUnlessThorough(t)
	old := g.Leader()
	next, follower := g.Others(old)[0], g.Others(old)[1]
	watchers := []*client.Conn{old.Dial(), next.Dial(), follower.Dial()}
	for _, watcher := range watchers {
		converse(t, watcher, "WATCH k", "OK")
	}
	blocked := send(t, follower.Dial(), "BLPOP queue 0")
	awaitBlocked(t, old, 1)

	counter, counted := follower.Dial(), 0
	count := func() {
		t.Helper()
		counted++
		converse(t, counter, "INCR n", strconv.Itoa(counted), "GET n", strconv.Itoa(counted))
	}
	handover := send(t, follower.Dial(), "GROUP HANDOVER "+next.Addr)
	for range 100 {
		count()
	}
	expectNext(t, handover, "OK")
	expect(t, old, "SET k changed; RPUSH queue a", "1")
	expectNext(t, blocked, "queue a")
	for _, watcher := range watchers {
		converse(t, watcher, "MULTI", "OK", "SET k lost", "QUEUED", "EXEC", "", "MULTI", "OK", "GET k", "QUEUED", "EXEC", "changed")
	}

	send(t, blocked, "BLPOP queue 0")
	awaitBlocked(t, next, 1)
	next.Kill()
	if reply, err := blocked.Receive(); err == nil {
		t.Errorf("a command whose outcome is unknown got %q", show(reply))
	}
	count()
}

func testUsers(t *testing.T, g *grouptest.Group) {
	leader := g.Leader()
	follower, away := g.Others(leader)[0], g.Others(leader)[1]
	away.Kill()
	expect(t, follower, "ACL SETUSER shop on >pebble ~shop:* +@all (~log:* +get); ACL SETUSER temp on nopass +@all", "OK")
	temp := follower.Dial()
	converse(t, temp, "AUTH temp any", "OK")
	expect(t, leader, "ACL DELUSER temp; BGREWRITEAOF", "Background")
	grouptest.Eventually(t, "a deleted user's connection to close", func() bool {
		_, err := temp.Do("PING")
		return err != nil
	})
	away.Start()
	leader.Kill()
	g.StartAll()
	rules := show(g.Leader().Try("ACL LIST"))
	for _, m := range g.Members {
		await(t, m, "ACL LIST", rules)
		expect(t, m, "AUTH shop pebble; SET shop:1 v; SET other v", "NOPERM")
		expect(t, m, "AUTH shop pebble; GET shop:1", "v")
		expect(t, m, "AUTH temp any", "WRONGPASS")
	}

	leader = g.Leader()
	g.Isolate(leader)
	expect(t, leader, "ACL SETUSER doomed on nopass", "CONNECTION")
	expect(t, g.Leader(), "SET other v", "OK") // Or the old leader could return, and commit it.
	g.Heal()
	await(t, leader, "ACL LIST", rules)
	await(t, leader, "AUTH doomed any", "WRONGPASS")
	expect(t, leader, "AUTH shop pebble", "OK")
}

// testSearchOnFollower demands that the leader, which drops an idle index with its documents, sees every use of it.
func testSearchOnFollower(t *testing.T, g *grouptest.Group) {
	leader := g.Leader()
	follower := g.Others(leader)[0]
	conn := follower.Dial()
	converse(t, conn, "FT.CREATE brief TEMPORARY 1000 SCHEMA t TEXT", "OK", "FT.ALIASADD short brief", "OK", "HSET a t x", "1", "HSET b t x", "1")
	uses := func() int64 { return leader.Try("FT.INFO brief").Get("number_of_uses").Int }
	expect(t, follower, "EXISTS b", "1")
	for _, query := range []string{"FT.SEARCH brief x", "FT.AGGREGATE short *", "READONLY; FT.SEARCH short x"} {
		before := uses()
		if reply := follower.Try(query); reply.Err() != nil || uses() != before+2 { // Asking is a use too.
			t.Errorf("the leader has not seen %s, which gave %s", query, show(reply))
		}
	}
	converse(t, conn, "FT.CREATE lasting SCHEMA t TEXT", "OK")
	id := follower.Try("FT.AGGREGATE lasting * LOAD 1 t WITHCURSOR COUNT 1").At(1).Text
	if reply := g.Others(leader)[1].Try("FT.CURSOR READ lasting " + id); reply.Err() != nil {
		t.Errorf("another member cannot read the cursor: %v", reply.Err())
	}
}
