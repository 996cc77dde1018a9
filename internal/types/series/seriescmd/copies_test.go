package seriescmd_test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client/clienttest"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/redstarttest"
)

var aggregators = strings.Fields("min max sum avg count first last range std.p std.s var.p var.s twa countnan countall")

// createRules gives each of some sources a rule for every aggregator.
func createRules(c conn, sources int) {
	for s := range sources {
		c.do(fmt.Sprint("TS.CREATE s", s, " DUPLICATE_POLICY LAST ENCODING ", []string{"COMPRESSED", "UNCOMPRESSED"}[s%2], " LABELS all yes"))
		for _, a := range aggregators {
			c.expect(fmt.Sprintf("TS.CREATE s%d:%s LABELS all yes; TS.CREATERULE s%[1]d s%[1]d:%[2]s AGGREGATION %[2]s 70 3", s, a), "OK OK")
		}
	}
}

// feed adds samples in order, from one step to before another.
func feed(c conn, sources, from, to int) {
	var script []string
	for i := from; i < to; i++ {
		r := rand.New(rand.NewPCG(1, uint64(i)))
		for s := range sources {
			script = append(script, fmt.Sprint("TS.ADD s", s, " ", 10*i+r.IntN(9), " ", float64(r.IntN(9000))/70))
		}
	}
	c.do(strings.Join(script, ";"))
}

const everything = "TS.MRANGE - + LATEST WITHLABELS FILTER all=yes"

func expectSame(t *testing.T, a, b conn) {
	t.Helper()
	const between = "]]] ["
	x, y := strings.Split(a.do(everything), between), strings.Split(b.do(everything), between)
	if len(x) != len(y) || len(x) < len(aggregators) {
		t.Fatalf("the servers have %d and %d series", len(x), len(y))
	}
	for i := range x {
		if x[i] != y[i] && !strings.Contains(x[i], ":countnan") { // Redis counts every sample when it aggregates a bucket again.
			t.Errorf("the servers differ:\n%.300s\n%.300s", x[i], y[i])
		}
	}
}

func follow(replica conn, master string) {
	host, port, _ := net.SplitHostPort(master)
	replica.expect("REPLICAOF "+host+" "+port, "OK")
	replica.await("INFO replication", "master_link_status:up")
}

// testCopy has a snapshot cut open buckets, which the stream then closes.
func testCopy(t *testing.T, masterAddr, replicaAddr string) {
	master, replica := dial(t, masterAddr), dial(t, replicaAddr)
	createRules(master, 2)
	feed(master, 2, 0, 1203)
	follow(replica, masterAddr)
	feed(master, 2, 1203, 1500)
	master.do("RENAME s0:avg renamed; TS.ADD s0 5 1.5; TS.DEL s1 100 900; TS.INCRBY n 2 TIMESTAMP 5 LABELS all yes; TS.ADD now * 1 LABELS all yes; TS.MADD now 1 1 gone 1 1")
	feed(master, 2, 1500, 1520)
	master.do("SET done yes")
	replica.await("GET done", "yes")
	expectSame(t, master, replica)
}

func TestRulesReachAReplica(t *testing.T) {
	differently := []string{"--ts-retention-policy", "1", "--ts-compaction-policy", "sum:1s:0"}
	testCopy(t, redstarttest.Run(t).Addr(), redstarttest.Run(t, differently...).Addr())
}

func TestRulesComeFromRedis(t *testing.T) {
	testCopy(t, testpeer.StartModules(t, "--repl-diskless-sync-delay", "0").Addr, redstarttest.Run(t).Addr())
}

func TestRulesGoToRedis(t *testing.T) {
	testCopy(t, redstarttest.Run(t).Addr(), testpeer.StartModules(t).Addr)
}

// The journal is long enough for a replay on several cores, and both of its halves have rules.
func TestRulesUnderConcurrentWritesAndAfterARestart(t *testing.T) {
	const sources, steps = 4, 1500
	flags := []string{"--dir", t.TempDir(), "--appendonly", "yes", "--save", ""}
	var want string
	t.Run("before", func(t *testing.T) {
		addr := redstarttest.Run(t, flags...).Addr()
		c := dial(t, addr)
		createRules(c, sources)
		var clients sync.WaitGroup
		for n, form := range []string{
			"TS.ADD s%[1]d %[2]d 1.5", "MULTI; TS.MADD s%[1]d %[2]d 2 s0 %[2]d 3; EXEC", "EVAL return(redis.call('TS.ADD',KEYS[1],%[2]d,4)) 1 s%[1]d",
			"RENAME s%[1]d:sum away; TS.ADD away %[2]d 9 ON_DUPLICATE MAX; RENAME away s%[1]d:sum", "TS.GET s%[1]d:max LATEST; TS.RANGE s0:sum %[2]d + LATEST; TS.MGET LATEST FILTER all=yes",
		} {
			own := dial(t, addr)
			clients.Go(func() {
				for i := range steps {
					if got := own.do(fmt.Sprintf(form, i%sources, 10*i+n)); n < 3 && strings.Contains(got, "ERR") {
						t.Error(got)
					}
				}
			})
		}
		clients.Wait()
		c.expect("TS.RANGE s1:max - + LATEST", c.do("TS.RANGE s1 - + ALIGN 3 AGGREGATION max 70"))
		want = c.do(everything)
	})
	if got := start(t, flags...).do(everything); got != want {
		t.Fatalf("the replay gave other samples:\n%.600s\n%.600s", got, want)
	}
}

func TestASurveySeesOneMoment(t *testing.T) {
	addr := redstarttest.Run(t).Addr()
	c, writer := dial(t, addr), dial(t, addr)
	c.do("TS.ADD a 0 0 LABELS l v; TS.ADD b 0 0 LABELS l v; TS.ADD x0 0 0 LABELS l v")
	var writing sync.WaitGroup
	defer writing.Wait()
	writing.Go(func() {
		for i := 1; i < 2000; i++ {
			writer.do(fmt.Sprintf("TS.MADD a %d 1 b %[1]d 1; RENAME x%d x%[1]d", i, i-1))
		}
	})
	for range 2000 {
		if v, err := c.Do("TS.MGET", "FILTER", "l=v"); err != nil || len(v.Elems) != 3 || clienttest.Show(v.At(0).At(2)) != clienttest.Show(v.At(1).At(2)) {
			t.Fatal(clienttest.Show(v), err)
		}
	}
}

func TestALongSurveyLetsGo(t *testing.T) {
	const keys = 9000
	c := start(t)
	script := make([]string, keys)
	for i := range script {
		script[i] = fmt.Sprint("TS.ADD k", i, " 1 1 LABELS l v")
	}
	c.do(strings.Join(script, ";"))
	c.do("TS.CREATE z LABELS l v; TS.CREATERULE k0 z AGGREGATION sum 10; TS.ADD k0 2 7")
	c.expect("TS.MRANGE - + LATEST FILTER l=v GROUPBY l REDUCE sum", fmt.Sprintf("[[l=v [] [[0 7] [1 %d] [2 7]]]]", keys))
}
