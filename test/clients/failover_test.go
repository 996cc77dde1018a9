package clients

import (
	"bufio"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

// resumeLimit is how soon after a failover begins every client must be served again.
const resumeLimit = 3 * time.Second

var modes = []string{"plain", "plain-read", "sentinel", "sentinel-replica", "cluster", "cluster-replica"}

// progress holds, for each mode of a client, when the latest operation that succeeded was started.
type progress struct{ sync.Map }

// await returns how long it takes from now until every mode has been served.
func (p *progress) await(t *testing.T) time.Duration {
	t.Helper()
	since := time.Now()
	for _, mode := range modes {
		grouptest.Eventually(t, "a "+mode+" client to be served", func() bool {
			start, found := p.Load(mode)
			return found && start.(time.Time).After(since)
		})
	}
	return time.Since(since)
}

// A starter starts a client in all modes. The plain ones know only the first address of the group.
type starter func(t *testing.T, p *progress, group, cluster []string)

func TestFailover(t *testing.T) {
	testpeer.SkipUnlessThorough(t)
	if *onRedis {
		t.Skip("Redis has no groups")
	}
	program := testpeer.BuildRedstart(t)
	for name, start := range map[string]starter{
		"go-redis":   startGoRedis,
		"ioredis":    script("bullmq", []string{"node", "--eval", "require.resolve('ioredis')"}, "failover.js"),
		"node-redis": script("node-redis", []string{"node", "--eval", "require.resolve('redis')"}, "failover.js"),
		"redis-py":   script("celery", []string{"/usr/bin/python3", "-c", "import redis"}, "failover.py"),
	} {
		t.Run(name, func(t *testing.T) { testFailover(t, program, start) })
	}
}

func testFailover(t *testing.T, program string, start starter) {
	group, cluster := grouptest.Start(t, program, 3), grouptest.Start(t, program, 3, "--cluster-enabled", "yes")
	check(t, cluster.Leader().Try("CLUSTER CREATE "+cluster.Leader().Addr).Err())
	both, addrs := []*grouptest.Group{group, cluster}, [2][]string{}
	for i, g := range both {
		leader := g.Leader()
		check(t, leader.Try("SET greeting hello; WAIT 2 0").Err())
		for _, m := range append([]*grouptest.Member{leader}, g.Others(leader)...) {
			addrs[i] = append(addrs[i], m.Addr)
			grouptest.Eventually(t, "all members to be known", func() bool { return !strings.Contains(m.Try("CLUSTER NODES").Text, "fail") })
		}
	}
	p := new(progress)
	start(t, p, addrs[0], addrs[1])
	p.await(t)

	handOver := func(g *grouptest.Group) {
		grouptest.Eventually(t, "a handover", func() bool { return g.Leader().Try("GROUP HANDOVER").Err() == nil })
	}
	grouptest.Within(t, resumeLimit, "a planned failover", func() time.Duration {
		handOver(group)
		handOver(cluster)
		return p.await(t)
	})
	grouptest.Within(t, resumeLimit, "the failover after a crash", func() time.Duration {
		group.StartAll()
		cluster.StartAll()
		leaders := []*grouptest.Member{group.Leader(), cluster.Leader()}
		for ; leaders[0].Addr == addrs[0][0]; leaders[0] = group.Leader() { // The plain clients have no other.
			handOver(group)
		}
		for _, leader := range leaders {
			leader.Kill()
		}
		return p.await(t)
	})
}

// script runs a program of testdata with the probe's interpreter.
func script(dir string, probe []string, file string) starter {
	return func(t *testing.T, p *progress, group, cluster []string) {
		require(t, dir, probe[0], probe[1:]...)
		cmd := exec.CommandContext(t.Context(), probe[0], file, strings.Join(group, ","), strings.Join(cluster, ","))
		var complaints strings.Builder
		cmd.Dir, cmd.Stderr = "testdata/"+dir, &complaints
		output, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		t.Cleanup(func() {
			_ = cmd.Wait() // It runs until it is killed.
			if text := complaints.String(); t.Failed() {
				t.Log(text[max(0, len(text)-2000):])
			}
		})
		go func() {
			for lines := bufio.NewScanner(output); lines.Scan(); {
				var mode string
				var millis int64
				if _, err := fmt.Sscan(lines.Text(), &mode, &millis); err == nil {
					p.Store(mode, time.UnixMilli(millis))
				}
			}
		}()
	}
}

func startGoRedis(t *testing.T, p *progress, group, cluster []string) {
	// The cluster client does not look for a new leader when a connection fails, only at this interval.
	const reload = 500 * time.Millisecond
	for mode, client := range map[string]redis.UniversalClient{
		"plain":            redis.NewClient(&redis.Options{Addr: group[0]}),
		"plain-read":       redis.NewClient(&redis.Options{Addr: group[0]}),
		"sentinel":         redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "redstart", SentinelAddrs: slices.Clone(group)}),
		"sentinel-replica": redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "redstart", SentinelAddrs: slices.Clone(group), ReplicaOnly: true}),
		"cluster":          redis.NewClusterClient(&redis.ClusterOptions{Addrs: slices.Clone(cluster), ClusterStateReloadInterval: reload}),
		"cluster-replica":  redis.NewClusterClient(&redis.ClusterOptions{Addrs: slices.Clone(cluster), ClusterStateReloadInterval: reload, ReadOnly: true}),
	} {
		go func() {
			defer func() { _ = client.Close() }()
			for ; t.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
				ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
				start := time.Now()
				var err error
				if strings.Contains(mode, "-") {
					err = client.Get(ctx, "greeting").Err()
				} else {
					err = client.Incr(ctx, "go-redis").Err()
				}
				cancel()
				if err == nil {
					p.Store(mode, start)
				}
			}
		}()
	}
}
