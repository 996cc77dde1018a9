package conformance

import (
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
	"github.com/redstartdb/redstart/test/workload"
)

// buildAll returns the commands that put each sample in a key of its name.
func (s subject) buildAll(prefix string) (commands []workload.Command) {
	for _, sample := range s.Samples {
		commands = append(commands, sample.Build(prefix+sample.Name)...)
	}
	return commands
}

func (s subject) changeAll(prefix string, seed uint64, n int) (commands []workload.Command) {
	for _, sample := range s.Samples {
		commands = append(commands, s.Changes(prefix+sample.Name, seed, n)...)
	}
	return commands
}

func TestJournalReplay(t *testing.T) {
	eachType(t, func(t *testing.T, s subject) {
		dir := t.TempDir()
		n := start(t, dir, "--appendonly", "yes")
		restart := func(when string) {
			want := n.readAll()
			check(t, n.server.Close())
			n = start(t, dir, "--appendonly", "yes")
			expectSame(t, when, want, n.readAll())
		}
		n.mustRun(s.buildAll("sample:"))
		n.run(s.changeAll("sample:", 1, 100))
		n.run(s.episodes(t, 10))
		restart("after a replay")
		n.do("BGREWRITEAOF")
		grouptest.Eventually(t, "the compaction", func() bool {
			info := n.do("INFO", "persistence").Text
			return strings.Contains(info, "aof_rewrite_in_progress:0") && strings.Contains(info, "aof_rewrite_scheduled:0")
		})
		n.run(s.changeAll("sample:", 2, 100))
		restart("after a replay on top of a snapshot")
	})
}

// Recorded writes are replayed in RESP2, whatever their client spoke.
func TestAWriteThatNeedsRESP3IsReplayed(t *testing.T) {
	dir := t.TempDir()
	n := start(t, dir, "--appendonly", "yes")
	n.do("HELLO", "3")
	n.do("JSON.SET", "k", "$", "[1,2]")
	n.do("JSON.ARRPOP", "k", "FORMAT", "EXPAND1", "$")
	check(t, n.server.Close())
	if got := start(t, dir, "--appendonly", "yes").do("JSON.GET", "k").Text; got != "[1]" {
		t.Errorf("after a replay the document is %s", got)
	}
}

func TestReplication(t *testing.T) {
	eachType(t, func(t *testing.T, s subject) {
		master, replica := start(t, t.TempDir(), "--repl-diskless-sync-delay", "0"), start(t, t.TempDir())
		master.mustRun(s.buildAll("sample:"))
		host, port, _ := net.SplitHostPort(master.addr)
		replica.do("REPLICAOF", host, port)
		compare := func(when string) {
			master.do("SET", "mark", when)
			grouptest.Eventually(t, "the replica to catch up", func() bool { return replica.try("GET", "mark").Text == when })
			expectSame(t, when, master.readAll(), replica.readAll())
		}
		compare("after a full sync")
		master.run(s.changeAll("sample:", 1, 100))
		master.run(s.episodes(t, 10))
		compare("after a stream of writes")
	})
}

// Each type moves a slot of its own, while its values change. A lone server gets the same commands.
func TestSlotMove(t *testing.T) {
	testpeer.SkipUnlessThorough(t)
	program := testpeer.BuildRedstart(t)
	var addrs []string
	for range 2 {
		addrs = append(addrs, grouptest.Start(t, program, 1, "--cluster-enabled", "yes").Leader().Addr)
	}
	dial(t, addrs[0]).do("CLUSTER", "CREATE", addrs[1])
	for _, addr := range addrs {
		c := dial(t, addr)
		grouptest.Eventually(t, "the cluster to form", func() bool { return strings.Contains(c.try("CLUSTER", "INFO").Text, "cluster_state:ok") })
	}
	for _, s := range subjects(t) {
		t.Run(s.Name, func(t *testing.T) {
			prefix, lone := "{"+s.Name+"}", start(t, t.TempDir())
			director, source, target := dial(t, addrs[0]), dial(t, addrs[0]), dial(t, addrs[1])
			if source.try("EXISTS", prefix).IsError() {
				source, target = target, source
			}
			source.mustRun(s.buildAll(prefix))
			lone.mustRun(s.buildAll(prefix))
			moving := strconv.Itoa(slot.Of([]byte(prefix)))
			grouptest.Eventually(t, "the move to be taken on", func() bool {
				return !director.try("CLUSTER", "MOVESLOTS", moving, moving, target.addr).IsError()
			})
			seed := uint64(0)
			grouptest.Eventually(t, "the slot to arrive", func() bool {
				seed++
				changes := s.changeAll(prefix, seed, 20)
				for i, reply := range source.run(changes) {
					if !strings.HasPrefix(reply.Text, "MOVED ") && !strings.HasPrefix(reply.Text, "TRYAGAIN ") {
						lone.run(changes[i : i+1])
					}
				}
				return !target.try("EXISTS", prefix).IsError()
			})
			got, err := workload.ReadDatabases(target.addr, 1)
			check(t, err)
			want := lone.readAll()
			for _, sample := range s.Samples {
				expectSame(t, sample.Name, want.Of(0, prefix+sample.Name), got.Of(0, prefix+sample.Name))
			}
		})
	}
}
