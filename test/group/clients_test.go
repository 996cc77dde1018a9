package group

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
	"github.com/redstartdb/redstart/test/workload"
)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// show gives a reply as words.
func show(v client.Value) string {
	if !v.IsAggregate() {
		return v.Text
	}
	var words []string
	for _, element := range v.Elems {
		words = append(words, show(element))
	}
	return strings.Join(words, " ")
}

// expect runs commands, and checks how the last reply starts.
func expect(t *testing.T, m *grouptest.Member, script, want string) {
	if got := show(m.Try(script)); !strings.HasPrefix(got, want) {
		t.Helper()
		t.Errorf("%s on %s: got %q, want %q", script, m.Addr, got, want)
	}
}

func await(t *testing.T, m *grouptest.Member, script, want string) {
	t.Helper()
	grouptest.Eventually(t, fmt.Sprintf("%q from %s on %s", want, script, m.Addr), func() bool { return strings.HasPrefix(show(m.Try(script)), want) })
}

func expectNext(t *testing.T, conn *client.Conn, want string) {
	t.Helper()
	if reply, err := conn.Receive(); err != nil || !strings.HasPrefix(show(reply), want) {
		t.Errorf("got %q and %v, want %q", show(reply), err, want)
	}
}

func send(t *testing.T, conn *client.Conn, command string) *client.Conn {
	conn.Send(strings.Fields(command)...)
	must(t, conn.Flush())
	return conn
}

func hostAndPort(m *grouptest.Member) string { return strings.Replace(m.Addr, ":", " ", 1) }

func handOver(t *testing.T, g *grouptest.Group, to *grouptest.Member) {
	t.Helper()
	grouptest.Eventually(t, to.Addr+" to lead", func() bool {
		return g.Leader().Try("GROUP HANDOVER "+to.Addr).Err() == nil && g.Leader() == to
	})
}

// checkSameData makes each member the leader in turn, and compares all that it holds.
func checkSameData(t *testing.T, g *grouptest.Group) {
	t.Helper()
	want, err := workload.ReadAll(g.Leader().Addr)
	must(t, err)
	for _, m := range g.Members {
		handOver(t, g, m)
		got, err := workload.ReadAll(m.Addr)
		if must(t, err); want.Diff(got) != "" {
			t.Errorf("%s: %s", m.Addr, want.Diff(got))
		}
	}
}

// steady keeps a busy machine from causing elections that a test does not expect.
var steady = []string{"--group-election-timeout", "1000"}

func TestClients(t *testing.T) {
	program := testpeer.BuildRedstart(t)
	for name, test := range map[string]func(*testing.T, *grouptest.Group){
		"roles": testRoles, "handover": testHandover, "no majority": testNoMajority, "failover client": testFailoverClient, "every command": testEveryCommand,
		"forwarding": testForwarding, "pipelines": testPipelines, "waiting": testWaitingThroughFailover, "users": testUsers, "old copy": testOldCopy,
		"search": testSearchOnFollower,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, grouptest.Start(t, program, 3, append(steady, "--enable-debug-command", "yes")...))
		})
	}
}

func testRoles(t *testing.T, g *grouptest.Group) {
	leader := g.Leader()
	follower := g.Others(leader)[0]
	expect(t, leader, "SET k v; WAIT 2 0", "2")
	expect(t, leader, "SET k v; WAITAOF 1 2 0", "1 2")
	expect(t, leader, "WAIT 3 10", "2")
	await(t, follower, "READONLY; GET k", "v")
	for script, want := range map[string]string{
		"ROLE":                         "slave " + hostAndPort(leader) + " connected",
		"PING":                         "PONG",
		"SET k v":                      "OK",
		"GET k":                        "v",
		"READONLY; MULTI; GET k; EXEC": "v",
		"READONLY; EVAL_RO return(redis.call('get','k')) 0": "v",
		"READONLY; EVAL_RO return(redis.call('del','k')) 0": "ERR Write commands are not allowed",
		"GROUP REMOVE " + leader.Addr:                       "ERR it is the leader",
		"GROUP SETSTATE a b":                                "ERR",
		"DEBUG POPULATE 1":                                  "READONLY",
		"FAILOVER":                                          "ERR",
		"SENTINEL GET-MASTER-ADDR-BY-NAME redstart":         hostAndPort(leader),
		"SENTINEL MASTERS":                                  "name redstart ip 127.0.0.1",
		"SENTINEL REPLICAS redstart":                        "name " + min(follower.Addr, g.Others(leader)[1].Addr),
		"SENTINEL MASTER other":                             "ERR No such master",
	} {
		expect(t, follower, script, want)
	}
	if role := follower.Try("HELLO 3").Get("role").Text; role != "replica" {
		t.Errorf("HELLO on a follower says %q", role)
	}
	listener := send(t, follower.Dial(), "SUBSCRIBE news")
	expectNext(t, listener, "subscribe")
	leader.Try("PUBLISH news hello")
	expectNext(t, listener, "message news hello")

	blocked := send(t, leader.Dial(), "BLPOP queue 0")
	grouptest.Eventually(t, "a blocked client", func() bool { return leader.Info("blocked_clients") == "1" })
	expect(t, leader, "RPUSH queue a b; SET brief v PX 50", "OK")
	expectNext(t, blocked, "queue a")
	await(t, follower, "READONLY; LRANGE queue 0 -1", "b")
	await(t, follower, "READONLY; DBSIZE", "2")
}

func testHandover(t *testing.T, g *grouptest.Group) {
	old := g.Leader()
	next := g.Others(old)[1]
	await(t, next, "READONLY; DBSIZE", "0")
	listener, idle, blocked := send(t, old.Dial(), "SUBSCRIBE +switch-master"), send(t, old.Dial(), "SET k v"), send(t, old.Dial(), "BLPOP queue 0")
	expectNext(t, listener, "subscribe")
	expectNext(t, idle, "OK")
	grouptest.Eventually(t, "a blocked client", func() bool { return old.Info("blocked_clients") == "1" })
	expect(t, old, "GROUP HANDOVER "+next.Addr, "OK")
	expectNext(t, listener, "message +switch-master redstart "+hostAndPort(old)+" "+hostAndPort(next))
	expectNext(t, blocked, "UNBLOCKED")
	expectNext(t, send(t, idle, "GETSET k w"), "v")
	expect(t, next, "GET k", "w")

	next.Terminate()
	if log := next.Log() + old.Log(); strings.Contains(log, "cannot hand over") || strings.Contains(log, "reloading") {
		t.Error("a handover was not clean")
	}
}

func testNoMajority(t *testing.T, g *grouptest.Group) {
	testpeer.SkipUnlessThorough(t)
	leader := g.Leader()
	expect(t, leader, "SET k old", "OK")
	g.Isolate(leader)
	expect(t, leader, "SET k doomed", "CONNECTION")
	await(t, leader, "GET k", "CLUSTERDOWN")
	expect(t, leader, "SET k refused", "CLUSTERDOWN")
	expect(t, leader, "GET k", "CLUSTERDOWN")
	expect(t, leader, "READONLY; GET k", "CLUSTERDOWN")
	expect(t, leader, "ROLE", "slave")
	expect(t, leader, "SENTINEL CKQUORUM redstart", "NOQUORUM")
	expect(t, leader, "SENTINEL GET-MASTER-ADDR-BY-NAME redstart", "CLUSTERDOWN")
	expect(t, g.Leader(), "SET other v", "OK")
	g.Heal()
	await(t, leader, "READONLY; MGET k other", "old v")
}

func testFailoverClient(t *testing.T, g *grouptest.Group) {
	db := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "redstart", SentinelAddrs: g.Addrs()})
	defer func() { must(t, db.Close()) }()
	must(t, db.Set(t.Context(), "k", "v", 0).Err())
	for _, fail := range []func(*grouptest.Member){(*grouptest.Member).Kill, g.Isolate, (*grouptest.Member).Terminate} {
		fail(g.Leader())
		grouptest.Eventually(t, "the client to write", func() bool { return db.Incr(t.Context(), "n").Err() == nil })
		if value, err := db.Get(t.Context(), "k").Result(); value != "v" {
			t.Errorf("got %q and %v", value, err)
		}
		g.Heal()
		g.StartAll()
	}
	sentinel := redis.NewSentinelClient(&redis.Options{Addr: g.Leader().Addr})
	defer func() { must(t, sentinel.Close()) }()
	master, err := sentinel.Master(t.Context(), "redstart").Result()
	if must(t, err); net.JoinHostPort(master["ip"], master["port"]) != g.Leader().Addr || master["flags"] != "master" {
		t.Errorf("the master is described as %v", master)
	}
}

// testEveryCommand runs every family of commands. One follower replays them, and one gets a snapshot too.
func testEveryCommand(t *testing.T, g *grouptest.Group) {
	const episodes = 60
	generator, err := workload.New(*seed)
	must(t, err)
	leader := g.Leader()
	g.Others(leader)[0].Kill()
	for n := range episodes {
		conn, err := workload.Dial([]*grouptest.Member{leader, g.Others(leader)[1]}[n%2].Addr)
		must(t, err)
		_, err = conn.Do(generator.Episode(n).Commands()...)
		conn.Close()
		if must(t, err); n%(episodes/4) == 0 {
			leader.Try("BGREWRITEAOF")
		}
	}
	large := strings.Repeat("spans entries ", 400_000)
	_, err = leader.Dial().Do("SET", "large", large)
	must(t, err)
	g.StartAll()
	checkSameData(t, g)
}
