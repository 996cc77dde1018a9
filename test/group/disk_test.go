package group

import (
	"log/slog"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/server"
	"github.com/redstartdb/redstart/internal/storage/vfs"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

// A simulated member runs in this process, on a disk that the test can fill.
type simulated struct {
	*grouptest.Member
	disk   *vfs.Sim
	server *server.Server
}

func (m *simulated) open(t *testing.T) (*server.Server, error) {
	settings, err := config.Parse(m.Command().Args[1:])
	must(t, err)
	return server.Start(server.Options{Config: settings, Log: slog.New(slog.DiscardHandler), FS: m.disk})
}

func (m *simulated) start(t *testing.T) {
	running, err := m.open(t)
	must(t, err)
	m.server = running
	t.Cleanup(func() { _ = running.Close() })
}

// startSimulated returns a group's leader, and its followers.
func startSimulated(t *testing.T) (leader *simulated, followers []*simulated) {
	var members []*simulated
	for _, m := range grouptest.New(t, "redstart", 3, steady...).Members {
		members = append(members, &simulated{Member: m, disk: vfs.NewSimWith(m.Dir)})
	}
	for _, m := range members {
		m.start(t)
	}
	grouptest.Eventually(t, "a leader with two followers", func() bool {
		members = append(members[1:], members[0])
		return members[0].Try("ROLE").At(0).Text == "master" && members[0].Try("DBSIZE; WAIT 2 100").Text == "2"
	})
	return members[0], members[1:]
}

func (m *simulated) awaitDisk(t *testing.T, status string) {
	t.Helper()
	grouptest.Eventually(t, "a disk that is "+status, func() bool { return m.Info("disk_status") == status })
}

func TestFullDisk(t *testing.T) {
	testpeer.SkipUnlessThorough(t)
	leader, followers := startSimulated(t)
	members := append([]*simulated{leader}, followers...)
	conn, element, acknowledged := leader.Dial(), strings.Repeat("x", 50_000), 0
	push := func() error {
		_, err := conn.Do("RPUSH", "list", element)
		if err == nil {
			acknowledged++
		}
		return err
	}
	// fill checks that writes are refused before they run, and that reads go on.
	fill := func(full ...*simulated) {
		t.Helper()
		for _, m := range full {
			m.disk.SetCapacity(m.disk.Used())
		}
		grouptest.Eventually(t, "a disk that stays full", func() bool { // A compaction may make room once more.
			var refusal error
			for refusal == nil {
				refusal = push()
			}
			if !strings.HasPrefix(refusal.Error(), "MISCONF") {
				t.Fatal(refusal)
			}
			return leader.Info("disk_status") == "full"
		})
		expect(t, leader.Member, "BGREWRITEAOF; LLEN list", strconv.Itoa(acknowledged))
	}
	makeRoom := func() {
		t.Helper()
		for _, m := range members {
			m.disk.SetCapacity(0)
		}
		grouptest.Eventually(t, "the leader to write again", func() bool { return push() == nil })
		for _, m := range members {
			await(t, m.Member, "READONLY; LLEN list", strconv.Itoa(acknowledged))
			m.awaitDisk(t, "ok")
		}
	}
	fill(leader)
	makeRoom()
	fill(followers...)
	makeRoom()

	// A write that the leader has room for, and that would not fit on a majority.
	for _, m := range followers {
		m.disk.SetCapacity(m.disk.Used())
	}
	grouptest.Eventually(t, "the leader to know", func() bool {
		_, err := leader.server.Group.Admit(40<<20, 0)
		return err != nil
	})
	if _, err := conn.Do("SET", "large", strings.Repeat("x", 40<<20)); err == nil || !strings.HasPrefix(err.Error(), "MISCONF") {
		t.Errorf("SET gave %v", err)
	}
	makeRoom()

	// One follower falls behind and says why. The others go on, and it catches up once it has room.
	followers[0].disk.SetCapacity(followers[0].disk.Used())
	grouptest.Eventually(t, "the follower to fall behind", func() bool {
		for range 20 {
			must(t, push())
		}
		return followers[0].Info("disk_status") == "full"
	})
	for range 2 * (4 << 20) / len(element) { // It goes beyond its reserve.
		must(t, push())
	}
	if behind := followers[0].Try("READONLY; LLEN list"); behind.Err() != nil || behind.Int >= int64(acknowledged) {
		t.Errorf("the follower has %v of %d elements", behind, acknowledged)
	}
	makeRoom()

	// Even with every disk full, a new leader is elected and serves reads.
	// That takes a majority with the whole log, and the others may have gone on without the first to be full.
	fill(members...)
	if leader.Try("DBSIZE; WAIT 2 1000").Text != "2" {
		for _, m := range followers {
			m.disk.SetCapacity(0)
			await(t, m.Member, "READONLY; LLEN list", strconv.Itoa(acknowledged))
			m.disk.SetCapacity(m.disk.Used())
		}
	}
	must(t, leader.server.Close())
	grouptest.Eventually(t, "a new leader", func() bool {
		return slices.ContainsFunc(followers, func(m *simulated) bool { return m.Try("LLEN list").Int == int64(acknowledged) })
	})
}

func TestFollowerThatHasUsedUpItsReserveStillVotes(t *testing.T) {
	testpeer.SkipUnlessThorough(t)
	leader, followers := startSimulated(t)
	full, other := followers[0], followers[1]
	full.disk.SetCapacity(full.disk.Used())
	conn, element, acknowledged := leader.Dial(), strings.Repeat("x", 50_000), 0
	push := func() {
		_, err := conn.Do("RPUSH", "list", element)
		must(t, err)
		acknowledged++
	}
	grouptest.Eventually(t, "a full disk", func() bool {
		for range 20 {
			push()
		}
		return full.Info("disk_status") == "full"
	})
	for range 2 * (4 << 20) / len(element) {
		push()
	}
	must(t, leader.server.Close())
	grouptest.Eventually(t, "an election", func() bool {
		status := other.server.Group.Status()
		return status.Leader == status.ID
	})
	full.disk.SetCapacity(0)
	for _, m := range followers {
		await(t, m.Member, "READONLY; LLEN list", strconv.Itoa(acknowledged))
	}
}

func TestSlowDiskOfTheLeaderDelaysWriters(t *testing.T) {
	leader, _ := startSimulated(t)
	stuck := make(chan struct{})
	free := sync.OnceFunc(func() { close(stuck) })
	defer free()
	leader.disk.SetFault(func(op, _ string) error {
		if op == "sync" {
			<-stuck
		}
		return nil
	})
	const writes = 40 // of a megabyte: more than may wait for the disk
	conn, done := leader.Dial(), make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < writes && err == nil; i++ {
			_, err = conn.Do("SET", strconv.Itoa(i), strings.Repeat("x", 1<<20))
		}
		done <- err
	}()
	leader.awaitDisk(t, "slow")
	if reply := leader.Try("DBSIZE"); reply.Err() != nil || reply.Int >= writes {
		t.Errorf("DBSIZE gave %v", reply)
	}
	free()
	must(t, <-done)
}

func TestMemberDoesNotIgnoreABackup(t *testing.T) {
	leader, _ := startSimulated(t)
	dump := filepath.Join(leader.Dir, "dump.rdb")
	expect(t, leader.Member, "SAVE", "OK")
	must(t, vfs.Copy(leader.disk, dump, dump+".backup"))
	expect(t, leader.Member, "SET k v; SAVE", "OK")
	must(t, leader.server.Close())
	leader.start(t)
	must(t, leader.server.Close())
	must(t, leader.disk.Rename(dump+".backup", dump))
	if _, err := leader.open(t); err == nil || !strings.Contains(err.Error(), "start a new group") {
		t.Errorf("the start gave %v", err)
	}
}
