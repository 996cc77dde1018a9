package group

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

func testOldCopy(t *testing.T, g *grouptest.Group) {
	leader := g.Leader()
	member, copied := g.Others(leader)[0], t.TempDir()
	expect(t, leader, "SET k old; WAIT 2 0", "2")
	id := member.Try("SENTINEL MYID").Text
	member.Kill()
	must(t, os.CopyFS(copied, os.DirFS(member.Dir)))
	member.Start()
	expect(t, leader, "SET k new; WAIT 2 0", "2")
	expect(t, member, "SENTINEL MYID", id)

	member.Kill()
	member.Dir = copied
	member.Start()
	if member.Try("SENTINEL MYID").Text == id {
		t.Error("a member on an old copy has kept its id")
	}
	await(t, member, "READONLY; GET k", "new")
	awaitVoters(t, g, 3)
	if kept, _ := filepath.Glob(filepath.Join(copied, "group.old-*", "state.json")); len(kept) != 1 {
		t.Error("the old copy was not kept")
	}
	checkSameData(t, g)
}

func awaitEvent(t *testing.T, listener *client.Conn, want string) {
	t.Helper()
	for {
		reply, err := listener.Receive()
		if err != nil {
			t.Fatalf("waiting for %q: %v", want, err)
		}
		if strings.HasPrefix(show(reply), "pmessage * "+want) {
			return
		}
	}
}

func TestStanding(t *testing.T) {
	testpeer.SkipUnlessThorough(t)
	t.Parallel()
	g := grouptest.New(t, testpeer.BuildRedstart(t), 3, steady...)
	sentinelPorts, probes := map[*grouptest.Member]string{}, map[*grouptest.Member]string{}
	for _, m := range g.Members {
		sentinelPorts[m], probes[m] = g.SparePort(), "127.0.0.1:"+g.SparePort()
		m.Start("--sentinel-port", sentinelPorts[m], "--http-addr", probes[m])
	}
	leader := g.Leader()
	asked, other := g.Others(leader)[0], g.Others(leader)[1]
	for m, address := range probes {
		response, err := http.Get("http://" + address + "/leaderz")
		must(t, err)
		must(t, response.Body.Close())
		if (response.StatusCode == http.StatusOK) != (m == leader) {
			t.Errorf("/leaderz on %s gave %s", m.Addr, response.Status)
		}
	}

	sentinel, err := client.Dial(t.Context(), "tcp", "127.0.0.1:"+sentinelPorts[asked], nil)
	must(t, err)
	defer func() { _ = sentinel.Close() }()
	says := func(command, want string) {
		t.Helper()
		grouptest.Eventually(t, want, func() bool {
			reply, _ := sentinel.Do(strings.Fields(command)...) // An error does not have the text.
			return strings.Contains(show(reply), want)
		})
	}
	says("INFO server", "redis_mode:sentinel")
	says("ROLE", "sentinel redstart")
	says("SENTINEL SENTINELS redstart", "port "+sentinelPorts[other])

	expect(t, other, "CONFIG SET cluster-announce-ip a,b", "ERR")
	expect(t, other, "CONFIG SET maxmemory 1gb cluster-announce-ip 192.0.2.1 cluster-announce-port 7", "OK")
	says("SENTINEL REPLICAS redstart", "ip 192.0.2.1 port 7")
	says("INFO replication", "group_differing_settings:maxmemory\r\n")
	awaitLog(t, leader, "settings differ")

	listener := send(t, asked.Dial(), "PSUBSCRIBE *")
	expectNext(t, listener, "psubscribe")
	leader.Kill()
	awaitEvent(t, listener, "+sdown master redstart "+hostAndPort(leader))
	awaitEvent(t, listener, "+switch-master redstart "+hostAndPort(leader))
	says("SENTINEL REPLICAS redstart", "flags s_down,slave,disconnected")
	leader.Start()
	awaitEvent(t, listener, "-sdown slave "+leader.Addr)
}

func TestSaveHoldsOnlyCommittedWrites(t *testing.T) {
	testpeer.SkipUnlessThorough(t)
	t.Parallel()
	g := grouptest.Start(t, testpeer.BuildRedstart(t), 3, steady...)
	leader := g.Leader()
	expect(t, leader, "SET k committed; SAVE", "OK")
	listener := send(t, leader.Dial(), "SUBSCRIBE news")
	expectNext(t, listener, "subscribe")
	g.Isolate(leader)
	send(t, leader.Dial(), "EVAL redis.call('set','k','doomed')redis.call('publish','news','doomed') 0")
	grouptest.Eventually(t, "the write to run", func() bool { return leader.Info("rdb_changes_since_last_save") != "0" })
	send(t, listener, "QUIT")
	leader.Try("SAVE")
	if reply, err := listener.Receive(); err == nil && strings.Contains(show(reply), "doomed") {
		t.Error("a subscriber has heard of an uncommitted write")
	}
	dump, err := os.ReadFile(filepath.Join(leader.Dir, "dump.rdb"))
	must(t, err)
	if !strings.Contains(string(dump), "committed") {
		t.Error("the dump file holds an uncommitted write")
	}

	g.Heal()
	leader = g.Leader()
	g.Isolate(leader)
	send(t, leader.Dial(), "SET k doomed")
	leader.Terminate() // It has nothing that it may save, which must not keep it up.
}
