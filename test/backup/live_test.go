package backup

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

func replicaOf(addr string) string { return "REPLICAOF " + strings.Replace(addr, ":", " ", 1) }

func testReplicasOfGroup(r rig) {
	g := r.group(3, "--repl-ping-replica-period", "1")
	first := g.Leader()
	replicas := []string{testpeer.Redis.Start(r.T).Addr, r.start().Addr}
	r.try(first.Addr, sample(100)...)
	step := 0
	inStep := func() {
		r.Helper()
		step++
		leader := g.Leader().Addr
		r.try(leader, []string{"SELECT", "2"}, []string{"INCR", "count"}, []string{"APPEND", "large", strings.Repeat("x", 1<<20)})
		r.do(leader, fmt.Sprint("MULTI; RPUSH list a; SET step ", step, "; EXEC"))
		for _, addr := range replicas {
			r.await(addr, "GET step", strconv.Itoa(step))
			r.same(r.contents(3, leader).AllowForPeerMaster(), r.contents(3, addr).AllowForPeerMaster())
		}
	}
	for _, addr := range replicas {
		r.do(addr, replicaOf(first.Addr))
	}
	inStep()
	r.do(first.Addr, "GROUP HANDOVER")
	// The group's own state changes, which replicas must not see.
	r.do(g.Leader().Addr, replicaOf(fmt.Sprint("127.0.0.1:", testpeer.FreePort(r.T))))
	r.do(g.Leader().Addr, "REPLICAOF NO ONE")
	inStep()
	idle := first.Info("group_stream_offset")
	grouptest.Eventually(r.T, "a ping through the log", func() bool { return first.Info("group_stream_offset") != idle })
	first.Kill()
	other := g.Others(first)[0]
	g.Leader()
	for _, addr := range replicas {
		r.do(addr, replicaOf(other.Addr))
	}
	inStep()
	if full, resumed := other.Info("sync_full"), other.Info("sync_partial_ok"); full != "0" || resumed != "2" {
		r.Fatalf("%s full syncs and %s resumed", full, resumed)
	}
	if refused := r.do(replicas[0], "INFO errorstats").Text; strings.Contains(refused, "errorstat_ERR") {
		r.Fatalf("Redis refused a part of the stream: %s", refused)
	}
}

// keepWriting counts on some servers until each stops answering, and returns a function that says how far that was acknowledged.
func (r rig) keepWriting(keys []string, masters ...string) (acknowledged func() map[string]string) {
	ctx, stop := context.WithCancel(r.Context())
	var writers sync.WaitGroup
	var mu sync.Mutex
	counts := map[string]string{}
	for _, addr := range masters {
		conn, err := client.Dial(ctx, "tcp", addr, nil)
		r.check(err)
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		writers.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				if reply, err := conn.Do("INCR", keys[i%len(keys)]); err == nil {
					mu.Lock()
					counts[keys[i%len(keys)]] = reply.Text
					mu.Unlock()
					time.Sleep(time.Millisecond) // It leaves the cores to the other tests.
				}
			}
		})
	}
	return func() map[string]string {
		stop()
		writers.Wait()
		return counts
	}
}

func testGroupFollows(r rig) {
	old, g := testpeer.Redis.Start(r.T, "--repl-diskless-sync-delay", "0"), r.group(3)
	r.try(old.Addr, append(split("SELECT 5"), sample(500)...)...)
	r.try(old.Addr, []string{"FUNCTION", "LOAD", library})
	r.do(old.Addr, "ACL SETUSER mover on >pw ~* &* +@all")
	source, member := "redis://mover:pw@"+old.Addr, g.Others(g.Leader())[0].Addr
	r.do(g.Leader().Addr, "SET mine 1")
	r.refused("--replace", member, "move-in", source)
	acknowledged := r.keepWriting([]string{"count"}, old.Addr)
	r.run(member, "move-in", source, "--replace")
	r.expect(g.Leader().Addr, "SET mine 2", "READONLY You can't write against a read only replica.")
	r.expect(g.Leader().Addr, "EXISTS mine", "0")

	r.do(old.Addr, "CLIENT KILL TYPE replica; SELECT 5; MULTI; DEL s0; SET resumed yes; EXEC")
	r.await(g.Leader().Addr, "SELECT 5; GET resumed", "yes")

	// A key that the master has kept alive must not expire on a group that hears of that late.
	r.do(old.Addr, "SET session open PX 6000")
	r.await(g.Leader().Addr, "GET session", "open")
	lagging := g.Leader()
	r.do(lagging.Addr, "CONFIG SET masterauth wrong")
	r.do(old.Addr, "CLIENT KILL TYPE replica; PERSIST session")
	r.await(lagging.Addr, "EXISTS session", "0")
	r.do(lagging.Addr, "CONFIG SET masterauth pw")
	r.await(lagging.Addr, "GET session", "open")
	r.await(old.Addr, "INFO stats", "sync_full:1\r")

	r.do(g.Leader().Addr, "GROUP HANDOVER")
	r.run(member, "move-in", source, "--take-over")
	leader := g.Leader().Addr
	r.expect(leader, "GET count", acknowledged()["count"])
	r.same(r.contents(16, old.Addr).AllowForPeerMaster(), r.contents(16, leader).AllowForPeerMaster())
	r.expect(leader, "FCALL seven 0", "7")

	// The way back.
	r.do(leader, "SET mine 3")
	r.do(old.Addr, replicaOf(member)+"; CLIENT UNPAUSE")
	r.await(old.Addr, "GET mine", "3")
}

func testClusterMovesIn(r rig) {
	var old []string
	for _, slots := range []string{"0 4999", "5000 11999", "12000 16383"} {
		bus := strconv.Itoa(testpeer.FreePort(r.T))
		p := testpeer.Redis.Start(r.T, "--cluster-enabled", "yes", "--cluster-port", bus, "--repl-diskless-sync-delay", "0")
		r.do(p.Addr, "CLUSTER ADDSLOTSRANGE "+slots)
		for _, other := range old {
			r.do(other, fmt.Sprint("CLUSTER MEET 127.0.0.1 ", p.Port, " ", bus))
		}
		old = append(old, p.Addr)
	}
	for _, addr := range old {
		r.await(addr, "CLUSTER INFO", "cluster_state:ok")
	}
	to := r.cluster(1, 3)
	r.scatter(append(sample(1000), []string{"FUNCTION", "LOAD", library}), old...)
	keys := strings.Fields("a b c d e f g h")
	acknowledged := r.keepWriting(keys, old...)
	r.run(to[0].Members[0].Addr, "move-in", old[1])
	r.scatter(split("MULTI; SET {b}1 x; RENAME {b}1 {b}2; EXEC; MSET {a}1 x {a}2 y; DEL s0"), old...)
	director := to[0].Members[0]
	r.do(director.Addr, "CLUSTER MOVESLOTS 0 0 "+to[1].Members[0].Addr)
	grouptest.Eventually(r.T, "the slot to be kept", func() bool {
		return strings.Contains(director.Try("CLUSTER STATUS").Get("problem").Text, "follows masters")
	})
	r.do(director.Addr, "CLUSTER MOVESLOTS 0 0 "+director.Addr)
	r.run(director.Addr, "move-in", old[1], "--take-over")
	counts := acknowledged()
	want := r.contents(1, old...).AllowForPeerMaster()
	r.same(want, r.contents(1, leaders(to)...).AllowForPeerMaster())
	for _, key := range keys {
		owner := leaders(to)[slotOf(key)/8192]
		r.expect(owner, "DECRBY "+key+" "+counts[key], "0")
		r.expect(owner, "FCALL seven 0", "7")
	}

	single, dir := r.start(), r.TempDir()
	r.run(old[0], "backup", dir)
	r.run(single.Addr, "restore", dir)
	r.same(want, r.contents(1, single.Addr).AllowForPeerMaster())

	back := r.TempDir()
	r.scatter(split("CLIENT UNPAUSE; FLUSHALL"), old...)
	r.run(director.Addr, "backup", back)
	r.run(old[0], "restore", back, "--replace")
	r.same(r.contents(1, leaders(to)...).AllowForPeerMaster(), r.contents(1, old...).AllowForPeerMaster())
}

func testPrecheck(r rig) {
	old := testpeer.Redis.Start(r.T)
	r.try(old.Addr, sample(50)...)
	if output := r.run(old.Addr, "precheck"); !strings.Contains(output, "Checked 50 keys") || !strings.Contains(output, "Nothing was found") {
		r.Fatal(output)
	}
	r.do(old.Addr, "SELECT 9; PFADD h a; PFDEBUG ENCODING h; CONFIG SET tls-auth-clients-user CN")
	for _, finding := range []string{"Missing command: PFDEBUG", "Refused setting: tls-auth-clients-user"} {
		r.refused(finding, old.Addr, "precheck")
	}
}
