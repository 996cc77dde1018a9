package group

import (
	"flag"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

var (
	rounds = flag.Int("rounds", testpeer.Effort(1, 7), "rounds of faults")
	seed   = flag.Uint64("seed", 1, "the seed of the clients' choices")
)

const (
	faultTime   = 1500 * time.Millisecond
	resumeLimit = 2 * time.Second
)

// awaitWrite returns how long it takes until one of some members accepts a write.
func awaitWrite(t *testing.T, members []*grouptest.Member) time.Duration {
	start := time.Now()
	grouptest.Eventually(t, "a write", func() bool {
		return slices.ContainsFunc(members, func(m *grouptest.Member) bool { return m.Try("INCR probe").Err() == nil })
	})
	return time.Since(start)
}

// Each fault returns once it is over.
var faults = []struct {
	name   string
	inject func(t *testing.T, g *grouptest.Group, leader *grouptest.Member)
}{
	{"kill the leader", func(t *testing.T, g *grouptest.Group, _ *grouptest.Member) {
		grouptest.Within(t, resumeLimit, "resuming writes", func() time.Duration {
			g.StartAll()
			leader := g.Leader()
			leader.Kill()
			return awaitWrite(t, g.Others(leader))
		})
	}},
	{"isolate the leader", func(t *testing.T, g *grouptest.Group, leader *grouptest.Member) {
		g.Isolate(leader)
		awaitWrite(t, g.Others(leader))
		time.Sleep(faultTime / 3)
		g.Heal()
	}},
	{"pause the leader", func(t *testing.T, g *grouptest.Group, leader *grouptest.Member) {
		leader.Signal(syscall.SIGSTOP)
		g.Isolate(leader) // So that it wakes to its clients before it hears of its successor.
		awaitWrite(t, g.Others(leader))
		time.Sleep(faultTime / 3)
		leader.Signal(syscall.SIGCONT)
		time.Sleep(faultTime / 10)
		g.Heal()
	}},
	{"kill all", func(_ *testing.T, g *grouptest.Group, _ *grouptest.Member) {
		for _, m := range g.Members {
			m.Kill()
		}
	}},
	{"cut one link and kill a follower", func(_ *testing.T, g *grouptest.Group, leader *grouptest.Member) {
		followers := g.Others(leader)
		g.Cut(leader, followers[0])
		time.Sleep(faultTime / 2)
		followers[1].Kill()
		time.Sleep(faultTime)
		g.Heal()
	}},
	{"pause a follower and kill the leader", func(t *testing.T, g *grouptest.Group, leader *grouptest.Member) {
		behind := g.Others(leader)[0]
		behind.Signal(syscall.SIGSTOP)
		time.Sleep(faultTime / 2)
		leader.Kill()
		behind.Signal(syscall.SIGCONT)
		awaitWrite(t, g.Others(leader))
	}},
	{"shut the leader down", func(_ *testing.T, _ *grouptest.Group, leader *grouptest.Member) { leader.Terminate() }},
}

func TestFaults(t *testing.T) {
	// Frequent snapshots make members that were away catch up by one.
	g := grouptest.Start(t, testpeer.BuildRedstart(t), 3, "--auto-aof-rewrite-min-size", "32kb", "--auto-aof-rewrite-percentage", "10")
	users := grouptest.NewUsers(t, g.Addrs(), *seed)
	for round := 0; round < *rounds && !t.Failed(); round++ {
		fault := faults[round%len(faults)]
		operations := users.Check(func() {
			time.Sleep(faultTime / 5)
			fault.inject(t, g, g.Leader())
			g.StartAll()
			time.Sleep(faultTime / 5)
		})
		t.Logf("round %d, %s: %d operations", round+1, fault.name, operations)
	}
	checkSameData(t, g)
}
