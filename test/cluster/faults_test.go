package cluster

import (
	"flag"
	"math/rand/v2"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client/clienttest"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

var (
	rounds = flag.Int("rounds", testpeer.Effort(1, 6), "rounds of faults")
	seed   = flag.Uint64("seed", 1, "the seed of the clients' choices and of the faults' timing")
)

// faultTime outlasts an election.
const faultTime = 1200 * time.Millisecond

// Each fault strikes a group and its leader, and returns once it is over or needs only a restart.
var faults = []struct {
	name   string
	inject func(c *cluster, g *grouptest.Group, leader *grouptest.Member)
}{
	{"kill the leader", func(_ *cluster, g *grouptest.Group, leader *grouptest.Member) {
		leader.Kill()
		g.Leader()
	}},
	{"pause the leader", func(_ *cluster, _ *grouptest.Group, leader *grouptest.Member) {
		leader.Signal(syscall.SIGSTOP)
		time.Sleep(faultTime)
		leader.Signal(syscall.SIGCONT)
	}},
	{"cut the leader off from its group only", func(_ *cluster, g *grouptest.Group, leader *grouptest.Member) {
		g.Isolate(leader)
		time.Sleep(faultTime)
		g.Heal()
	}},
	{"kill the whole group", func(_ *cluster, g *grouptest.Group, _ *grouptest.Member) {
		for _, m := range g.Members {
			m.Kill()
		}
	}},
	{"cut the groups apart", func(c *cluster, _ *grouptest.Group, _ *grouptest.Member) {
		for _, a := range c.groups[0].Members {
			for _, b := range c.groups[1].Members {
				c.groups[0].Cut(a, b)
				c.groups[1].Cut(a, b)
			}
		}
		time.Sleep(faultTime)
		c.groups[0].Heal()
		c.groups[1].Heal()
	}},
}

// testFaults keeps the users' slots moving between two groups, so that each is in turn source and target, and one is director too.
func testFaults(t *testing.T, p programs) {
	const fillers = 2000
	c, random := p.start(t, 3, 3), rand.New(rand.NewPCG(*seed, 0))
	fill(t, c.groups[0].Leader(), "{b}filler", fillers)
	for _, m := range c.members() { // Frequent snapshots make members that were away catch up by one.
		check(t, m.Try("CONFIG SET auto-aof-rewrite-min-size 1mb auto-aof-rewrite-percentage 10").Err())
	}
	users, trips := grouptest.NewUsers(t, c.addrs(), *seed), 0
	// On a busy machine the slots need more rounds for their trips.
	for round := 0; (round < *rounds || trips < *rounds && round < 5**rounds) && !t.Failed(); round++ {
		fault, g, tag := faults[round%len(faults)], c.groups[round%2], grouptest.Tags[round%len(grouptest.Tags)]
		operations := users.Check(func() {
			stop := c.shuttle(slotOf(tag), slotOf(tag), 0, c.groups...)
			time.Sleep(faultTime/4 + time.Duration(random.Int64N(int64(faultTime/4))))
			fault.inject(c, g, g.Leader())
			g.StartAll()
			time.Sleep(faultTime / 2)
			trips += stop()
		})
		t.Logf("round %d, %s: %d operations, %d trips so far", round+1, fault.name, operations, trips)
	}
	interrupted := 0
	for _, m := range c.members() {
		interrupted += strings.Count(m.Log(), "a move of slots failed")
	}
	if t.Logf("%d moves were interrupted", interrupted); trips < *rounds {
		t.Errorf("the slots made only %d trips", trips)
	}
	for _, tag := range grouptest.Tags {
		c.move(tag, c.groups[0])
	}
	expect(t, do(t, c.groups[0].Leader().Dial(), "EVAL", "return #redis.call('KEYS', '{b}filler*')", "0"), strconv.Itoa(fillers))
	grouptest.Eventually(t, "the other group to be empty", func() bool { return clienttest.Show(c.groups[1].Leader().Try("DBSIZE")) == "0" })
}
