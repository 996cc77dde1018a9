package group

import (
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/server"
	"github.com/redstartdb/redstart/internal/storage/vfs"
	"github.com/redstartdb/redstart/test/grouptest"
)

// A simulated member runs in this process, on a disk that the test can fill.
type simulated struct {
	*grouptest.Member
	disk   *vfs.Sim
	server *server.Server
}

func (m *simulated) start(t *testing.T) {
	settings, err := config.Parse(m.Command().Args[1:])
	must(t, err)
	running, err := server.Start(server.Options{Config: settings, Log: slog.New(slog.DiscardHandler), FS: m.disk})
	must(t, err)
	m.server = running
	t.Cleanup(func() { _ = running.Close() })
}

func (m *simulated) hasStopped() bool {
	select {
	case <-m.server.Done():
		return true
	default:
		return false
	}
}

func TestFullDisk(t *testing.T) {
	var members []*simulated
	for _, m := range grouptest.New(t, "redstart", 3, steady...).Members {
		members = append(members, &simulated{Member: m, disk: vfs.NewSimWith(m.Dir)})
	}
	for _, m := range members {
		m.start(t)
	}
	var leader, follower *simulated
	grouptest.Eventually(t, "a leader with two followers", func() bool {
		for i := range members {
			if leader, follower = members[i], members[(i+1)%3]; leader.Try("DBSIZE; WAIT 2 100").Text == "2" {
				return true
			}
		}
		return false
	})
	conn, element, acknowledged := leader.Dial(), strings.Repeat("x", 20_000), 0
	push := func() error {
		_, err := conn.Do("RPUSH", "list", element)
		if err == nil {
			acknowledged++
		}
		return err
	}

	// A leader refuses writes before they run, and goes on with reads.
	leader.disk.SetCapacity(leader.disk.Used())
	var refusal error
	for refusal == nil {
		refusal = push()
	}
	if !strings.HasPrefix(refusal.Error(), "MISCONF") {
		t.Fatal(refusal)
	}
	expect(t, leader.Member, "BGREWRITEAOF; LLEN list", strconv.Itoa(acknowledged))
	leader.disk.SetCapacity(0)
	grouptest.Eventually(t, "the leader to write again", func() bool { return push() == nil })

	// A follower stops and says why. The others go on, and it catches up once it has room.
	follower.disk.SetCapacity(follower.disk.Used())
	grouptest.Eventually(t, "the follower to stop", func() bool {
		for range 20 {
			must(t, push())
		}
		return follower.hasStopped()
	})
	if err := follower.server.Close(); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("the follower stopped with %v", err)
	}
	must(t, push())
	follower.disk.SetCapacity(0)
	follower.start(t)
	for _, m := range members {
		await(t, m.Member, "READONLY; LLEN list", strconv.Itoa(acknowledged))
	}
}
