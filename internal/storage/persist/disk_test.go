package persist_test

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/server"
	"github.com/redstartdb/redstart/internal/storage/vfs"
	"github.com/redstartdb/redstart/test/grouptest"
)

// A served is a whole server on a simulated disk.
type served struct {
	*server.Server
	t    *testing.T
	disk *vfs.Sim
	conn *client.Conn
}

func serveOnDisk(t *testing.T, flags ...string) *served {
	disk := vfs.NewSim()
	conn, started := serve(t, disk, append([]string{"--save", ""}, flags...)...)
	must(t, conn.SetDeadline(time.Now().Add(grouptest.Patience)))
	return &served{started(), t, disk, conn}
}

func (s *served) dial() *client.Conn {
	conn, err := client.Dial(s.t.Context(), "tcp", s.conn.RemoteAddr().String(), nil)
	must(s.t, err)
	must(s.t, conn.SetDeadline(time.Now().Add(grouptest.Patience)))
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (s *served) do(args ...string) client.Value {
	s.t.Helper()
	reply, err := s.conn.Do(args...)
	must(s.t, err)
	return reply
}

func (s *served) await(line string) {
	s.t.Helper()
	grouptest.Eventually(s.t, line, func() bool { return strings.Contains(s.do("INFO").Text, "\n"+line) })
}

// expectReads reads every shard, which would hang if one had a write that cannot be stored.
func (s *served) expectReads() {
	s.t.Helper()
	s.do("DBSIZE")
	if got := s.do("GET", "kept").Text; got != "here" {
		s.t.Errorf("GET gave %q", got)
	}
	keys := []string{"EXISTS"}
	for i := range 4000 {
		keys = append(keys, strconv.Itoa(i))
	}
	s.do(keys...)
}

// longKeys is a loop in Lua whose keys take more of the journal to delete than it has in reserve.
const longKeys = "for i = 1, 4000 do local k = i .. string.rep('k', 1000) "

func TestFullDiskStopsEveryWriterAndNoReader(t *testing.T) {
	refused := func(s *served, args ...string) {
		if _, err := s.conn.Do(args...); err == nil || !strings.Contains(err.Error(), "MISCONF") {
			s.t.Errorf("%s gave %v", args[0], err)
		}
	}
	for name, c := range map[string]struct {
		prepare string // a script
		write   func(*served)
	}{
		"active expiry": {longKeys + "redis.call('SET', k, 1, 'PX', 1) end", func(s *served) {
			s.Engine.SetActiveExpiry(true)
			s.await("disk_status:full")
		}},
		"field expiry": {longKeys + "redis.call('HSETEX', i, 'PX', 1, 'FIELDS', 1, k, 1) end", func(s *served) {
			s.Engine.SetActiveExpiry(true)
			s.await("disk_status:full")
		}},
		"lazy expiry": {longKeys + "redis.call('SET', k, 1, 'PX', 1) end", func(s *served) {
			time.Sleep(2 * time.Millisecond)
			keys := []string{"EXISTS"}
			for i := range 4000 {
				keys = append(keys, strconv.Itoa(i+1)+strings.Repeat("k", 1000))
			}
			if found := s.do(keys...).Int; found != 0 {
				s.t.Errorf("%d expired keys exist", found)
			}
		}},
		"eviction": {longKeys + "redis.call('SET', k, 1, 'EX', 1000) end", func(s *served) {
			s.do("CONFIG", "SET", "maxmemory-policy", "volatile-random", "maxmemory", "1")
			s.await("disk_status:full")
			// The log may find a little room after its first refusal. Eviction then resumes, and lets writes pass while it works.
			grouptest.Eventually(s.t, "a refusal", func() bool {
				_, err := s.conn.Do("SET", "k", "v")
				return err != nil && strings.HasPrefix(err.Error(), "MISCONF")
			})
			s.do("CONFIG", "SET", "maxmemory", "0")
		}},
		"a script": {"return", func(s *served) { refused(s, "EVAL", longKeys+"redis.call('SET', i, k) end", "0") }},
		"a transaction": {"return", func(s *served) {
			s.do("MULTI")
			for i := range 200 {
				s.do("SET", strconv.Itoa(i), strings.Repeat("v", 20_000))
			}
			refused(s, "EXEC")
		}},
		"large effects": {longKeys + "redis.call('SADD', '1', k) end", func(s *served) { refused(s, "SPOP", "1", "3999") }},
		"many clients": {"return", func(s *served) {
			var clients sync.WaitGroup
			for i := range 80 {
				conn := s.dial()
				clients.Go(func() {
					if _, err := conn.Do("SET", strconv.Itoa(i), strings.Repeat("v", 50_000)); err != nil && !strings.HasPrefix(err.Error(), "MISCONF") {
						s.t.Error(err)
					}
				})
			}
			clients.Wait()
		}},
		"a replica's stream": {"return", func(s *served) {
			master := serveOnDisk(s.t, "--appendonly", "no", "--repl-diskless-sync-delay", "0")
			master.do("SET", "kept", "here")
			host, port, _ := net.SplitHostPort(master.conn.RemoteAddr().String())
			s.disk.SetCapacity(0)
			s.do("REPLICAOF", host, port)
			s.await("master_link_status:up")
			s.disk.SetCapacity(s.disk.Used())
			for i := range 200 {
				master.do("SET", strconv.Itoa(i), strings.Repeat("v", 20_000))
			}
			s.await("disk_status:full")
			s.expectReads()
			s.disk.SetCapacity(0)
			s.await("db0:keys=201")
			s.do("REPLICAOF", "NO", "ONE")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serveOnDisk(t)
			s.Engine.SetActiveExpiry(false)
			s.do("SET", "kept", "here")
			s.do("EVAL", c.prepare, "0")
			must(t, s.Persistence.Compact(t.Context())) // It leaves the least reserve.
			s.disk.SetCapacity(s.disk.Used())
			c.write(s)
			s.expectReads()
			s.disk.SetCapacity(0)
			s.await("disk_status:ok")
			s.do("SET", "k", "v")
		})
	}
}

func TestLaggingSyncDelaysWritersAndNoReader(t *testing.T) {
	t.Parallel()
	s := serveOnDisk(t)
	s.do("SET", "kept", "here")
	stuck := make(chan struct{})
	free := sync.OnceFunc(func() { close(stuck) })
	defer free()
	s.disk.SetFault(func(op, _ string) error {
		if op == "sync" {
			<-stuck
		}
		return nil
	})
	var acknowledged atomic.Int64
	writer, done := s.dial(), make(chan error)
	go func() {
		for n := int64(1); ; n++ {
			_, err := writer.Do("SET", "n", fmt.Sprint(n))
			acknowledged.Store(n)
			select {
			case <-stuck:
				done <- err
				return
			case <-time.After(time.Millisecond):
			}
		}
	}()
	s.await("disk_status:slow")
	s.await("aof_delayed_fsync:1")
	s.await("aof_pending_bio_fsync:1")
	before := acknowledged.Load()
	for range 20 {
		s.expectReads()
	}
	if after := acknowledged.Load(); after > before+1 {
		t.Errorf("%d more writes were acknowledged", after-before)
	}
	free()
	must(t, <-done)
	s.await("disk_status:ok")
}

func TestFlushAllDoesNotWaitForACompaction(t *testing.T) {
	for _, appendOnly := range []string{"yes", "no"} {
		s := serveOnDisk(t, "--appendonly", appendOnly, "--save", "3600 1", "--rdb-key-save-delay", "1000000000")
		s.do("SET", "k", "v")
		s.do("BGREWRITEAOF")
		s.await("current_save_keys_total:1")
		s.do("FLUSHALL")
		start(t, s.disk.AfterKill(), "--appendonly", appendOnly).expect(t, "DBSIZE", ":0")
	}
}

func TestFlushAllCancelsABackgroundSave(t *testing.T) {
	for _, appendOnly := range []string{"yes", "no"} {
		s := serveOnDisk(t, "--appendonly", appendOnly, "--save", "3600 1", "--rdb-key-save-delay", "1000000000")
		s.do("SET", "k", "v")
		s.do("BGSAVE")
		s.do("FLUSHALL")
		s.await("rdb_bgsave_in_progress:0")
		s.await("rdb_last_bgsave_status:ok")
		start(t, s.disk.AfterKill(), "--appendonly", appendOnly).expect(t, "DBSIZE", ":0")
	}
}
