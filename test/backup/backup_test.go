package backup

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

// testClusterUnderLoad backs up three groups while clients write and slots move, and restores them into two.
func testClusterUnderLoad(r rig) {
	testpeer.SkipUnlessThorough(r)
	const stillKeys, counters, rounds = 3000, 64, 3
	from, to := r.cluster(3, 1, 1), r.cluster(1, 3)
	seed, target := from[0].Members[1].Addr, to[1].Members[2].Addr
	r.scatter(sample(stillKeys), leaders(from)...)
	r.scatter([][]string{{"FUNCTION", "LOAD", library}}, leaders(from)...)
	still := r.contents(1, leaders(from)...)

	// Each transaction raises two counters of one slot.
	db := redis.NewClusterClient(&redis.ClusterOptions{Addrs: leaders(from), MaxRedirects: 20})
	defer func() { r.check(db.Close()) }()
	var acknowledged [counters]atomic.Int64
	pair := func(i int) []string { return []string{fmt.Sprintf("{%d}a", i), fmt.Sprintf("{%d}b", i)} }
	raise := func(i int) {
		n, err := db.Eval(context.Background(), "redis.call('INCR', KEYS[1]) return redis.call('INCR', KEYS[2])", pair(i)).Int64()
		if err == nil {
			acknowledged[i].Store(n)
		}
	}
	ctx, stop := context.WithCancel(r.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	load.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			raise(i % counters)
		}
	})
	load.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			director, first := from[0].Members[0], i*5000%14000
			director.Try(fmt.Sprint("CLUSTER MOVESLOTS ", first, " ", first+2000, " ", from[i%3].Members[0].Addr))
			for ctx.Err() == nil && director.Try("CLUSTER STATUS").Get("slots-to-move").Int > 0 {
				time.Sleep(2 * time.Millisecond) // It leaves the cores to the servers.
			}
		}
	})
	grouptest.Eventually(r.T, "the load", func() bool { return acknowledged[counters-1].Load() > 0 })
	var dirs [rounds]string
	var least [rounds][counters]int64
	for round := range rounds {
		for i := range counters {
			least[round][i] = acknowledged[i].Load()
		}
		dirs[round] = filepath.Join(r.TempDir(), "backup")
		if output, want := r.run(seed, "backup", dirs[round]), fmt.Sprint(stillKeys+2*counters, " keys"); !strings.Contains(output, want) {
			r.Fatalf("want %s: %s", want, output)
		}
	}
	stop()
	load.Wait()

	restored := redis.NewClusterClient(&redis.ClusterOptions{Addrs: leaders(to)})
	defer func() { r.check(restored.Close()) }()
	for round, dir := range dirs {
		r.run(target, "restore", dir, "--replace")
		for i := range counters {
			got, err := restored.MGet(r.Context(), pair(i)...).Result()
			r.check(err)
			if n, _ := strconv.ParseInt(fmt.Sprint(got[0]), 10, 64); got[0] != got[1] || n < least[round][i] {
				r.Fatalf("the counters of slot %d are %v, after %d was acknowledged", slotOf(pair(i)[0]), got, least[round][i])
			}
			r.check(restored.Del(r.Context(), pair(i)...).Err())
		}
		r.same(still, r.contents(1, leaders(to)...))
	}
	for _, addr := range leaders(to) {
		r.expect(addr, "FCALL seven 0", "7")
	}
}

func testEverythingIsKept(r rig) {
	limits := []string{"--databases", "100", "--proto-max-bulk-len", "1mb", "--client-query-buffer-limit", "2mb"}
	from, to, dir := r.start(limits...), r.group(3, limits...), r.TempDir()
	for _, db := range []string{"0", "7", "99"} {
		r.try(from.Addr, append(split("SELECT "+db), sample(100)...)...)
	}
	for i := range 6 {
		r.try(from.Addr, []string{"RPUSH", "huge", strings.Repeat(strconv.Itoa(i), 900<<10)})
	}
	r.try(from.Addr, []string{"FUNCTION", "LOAD", library}, []string{"SET", "", "\x00\r\n"})
	r.do(from.Addr, "XGROUP CREATE x6 readers 0; XREADGROUP GROUP readers ann STREAMS x6 >; ARSET array 1000 v; HSET user:1 age 30")
	r.do(from.Addr, "FT.CREATE users PREFIX 1 user: SCHEMA age NUMERIC; FT.DICTADD brands valkey redstart; FT.DICTADD towns Oslo")
	r.do(from.Addr, "ACL SETUSER saver on >pw +info +replconf +sync +group|members +cluster|nodes")
	r.run(from.Addr, "--user", "saver", "--pass", "pw", "backup", dir)

	leader := to.Leader().Addr
	r.do(leader, "SET old 1; FT.CREATE stale SCHEMA a TAG; FT.DICTADD brands stale")
	r.run(to.Others(to.Leader())[0].Addr, "restore", "--replace", dir)
	r.do(leader, "GROUP HANDOVER")
	heir := to.Leader().Addr
	r.same(r.contents(100, from.Addr), r.contents(100, heir))
	r.expect(heir, "FCALL seven 0", "7")
	for name, want := range map[string]string{"brands": "redstart valkey", "towns": "Oslo"} {
		if got := strings.Join(r.do(heir, "FT.DICTDUMP "+name).Strings(), " "); got != want {
			r.Fatalf("the dictionary %s has %q, not %q", name, got, want)
		}
	}
	if indexes, limit := r.do(heir, "FT._LIST").Strings(), r.do(leader, "CONFIG GET proto-max-bulk-len").At(1).Text; len(indexes) != 1 || indexes[0] != "users" || limit != "1048576" {
		r.Fatalf("the indexes are %v, and the limit is %s", indexes, limit)
	}
	r.refused("uses database 99", r.start().Addr, "restore", dir)
	r.refused("a cluster has only database 0", r.cluster(1)[0].Members[0].Addr, "restore", dir)
	r.run(from.Addr, "--quoted-input", "restore", "copy", "0", `"\x00\x01v\x0b\x00\x00\x00\x00\x00\x00\x00\x00\x00"`)
	r.expect(from.Addr, "GET copy", "v")
}

func testRefusals(r rig) {
	from, to, good, other := r.cluster(1, 1), r.start(), r.TempDir(), r.TempDir()
	seed := from[0].Members[0].Addr
	r.scatter(sample(200), leaders(from)...)
	r.run(seed, "backup", good)
	r.scatter(split("SET s0 v1; SET s7 v8; SET s14 v15; SET s21 v22"), leaders(from)...)
	r.run(seed, "backup", other)
	r.refused("is not empty", seed, "backup", good)
	r.do(to.Addr, "SET mine 1")
	r.refused("--replace", to.Addr, "restore", good)

	edit := func(name string, change func([]byte) []byte) func(string) {
		return func(dir string) {
			data, err := os.ReadFile(filepath.Join(dir, name))
			r.check(err)
			r.check(os.WriteFile(filepath.Join(dir, name), change(data), 0o600))
		}
	}
	remove := func(name string) func(string) {
		return func(dir string) { r.check(os.Remove(filepath.Join(dir, name))) }
	}
	for _, harm := range []func(dir string){
		remove("manifest.json"),
		remove("part-2.rdb"),
		edit("part-2.rdb", func(b []byte) []byte { return b[:len(b)-1] }),
		edit("part-2.rdb", func(b []byte) []byte { b[len(b)/2] ^= 1; return b }),
		edit("part-2.rdb", func([]byte) []byte { b, _ := os.ReadFile(filepath.Join(other, "part-2.rdb")); return b }),
		edit("manifest.json", func(b []byte) []byte { return b[:len(b)/2] }),
		edit("manifest.json", func(b []byte) []byte { return regexp.MustCompile(`(?s),\s*\{.*?\}`).ReplaceAll(b, nil) }),
	} {
		dir := filepath.Join(r.TempDir(), "copy")
		r.check(os.CopyFS(dir, os.DirFS(good)))
		harm(dir)
		r.refused("Nothing has changed", to.Addr, "restore", dir, "--replace")
		r.expect(to.Addr, "DBSIZE", "1")
	}
	edit("manifest.json", func(b []byte) []byte { return []byte("\ufeff" + strings.ReplaceAll(string(b), "\n", "\r\n")) })(good)
	r.run(to.Addr, "restore", good, "--replace")
	r.expect(to.Addr, "DBSIZE", "200")
}

// testOnlyCommitted has a leader run a write that no follower gets.
func testOnlyCommitted(r rig) {
	g, replica, dir := r.group(3), r.start(), r.TempDir()
	leader := g.Leader()
	r.do(leader.Addr, "SET key committed")
	host, port, _ := net.SplitHostPort(leader.Addr)
	r.do(replica.Addr, "REPLICAOF "+host+" "+port)
	r.await(replica.Addr, "GET key", "committed")
	g.Isolate(leader) // A signal takes a moment to stop every thread.
	for _, m := range g.Others(leader) {
		m.Signal(syscall.SIGSTOP)
	}
	writer := leader.Dial()
	writer.Send("SET", "key", "doubtful")
	r.check(writer.Flush())
	file := filepath.Join(dir, "dump.rdb")
	grouptest.Eventually(r.T, "a snapshot without a leader", func() bool { return exec.Command(r.cli, "-p", port, "--rdb", file).Run() == nil })
	r.expect(replica.Addr, "GET key", "committed")
	r.expect(testpeer.Redis.Start(r.T, "--dir", dir).Addr, "GET key", "committed")
}

// testFailovers kills a leader as a backup begins, and another in the middle of a restore.
func testFailovers(r rig) {
	testpeer.SkipUnlessThorough(r)
	const keys = 60000
	groups, dir := r.cluster(1, 3), r.TempDir()
	seed, g := groups[0].Members[0].Addr, groups[1]
	var commands [][]string
	for i := range keys {
		commands = append(commands, []string{"SET", strconv.Itoa(i), "v"})
	}
	for part := range slices.Chunk(commands, 5000) {
		r.scatter(part, leaders(groups)...)
	}
	g.Leader().Kill()
	r.run(seed, "backup", dir)
	g.StartAll()
	victim := g.Leader()
	r.scatter(split("FLUSHALL"), leaders(groups)...)

	var output strings.Builder
	restore := exec.CommandContext(r.Context(), r.cli, "-p", portOf(seed), "restore", dir)
	restore.Stdout, restore.Stderr = &output, &output
	r.check(restore.Start())
	for conn, deadline := victim.Dial(), time.Now().Add(grouptest.Patience); time.Now().Before(deadline); {
		if size, _ := conn.Do("DBSIZE"); size.Int > 0 {
			break
		}
	}
	victim.Kill()
	if err := restore.Wait(); err != nil {
		r.Fatalf("%v: %s", err, &output)
	}
	if got := r.do(seed, "DBSIZE").Int + r.do(g.Leader().Addr, "DBSIZE").Int; got != keys {
		r.Fatalf("%d keys were restored", got)
	}
}

func testValkey(r rig) {
	old, g, dir := testpeer.Valkey.Start(r.T, "--repl-diskless-sync-delay", "0"), r.group(1), r.TempDir()
	member := g.Leader().Addr
	r.try(old.Addr, sample(50)...)
	r.run(old.Addr, "backup", dir)
	r.run(member, "restore", dir)
	r.expect(member, "DBSIZE", "50")
	if at := r.do(member, "HPEXPIRETIME h5 FIELDS 1 f").At(0).Int; at != 9999999999999 {
		r.Fatalf("the field expires at %d", at)
	}
	r.do(member, "FLUSHALL; SET before 1")
	r.do(old.Addr, replicaOf(member))
	r.await(old.Addr, "GET before", "1")
	r.do(member, "SET after 2")
	r.await(old.Addr, "GET after", "2")
}
