package replication

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/replication/replica"
	"github.com/redstartdb/redstart/internal/testpeer"
)

const limitMB = 100

var limited = []string{"--max-resident-memory", fmt.Sprint(limitMB, "mb")}

func (s *server) proc(name string) string {
	if _, err := os.Stat("/proc/self/status"); err != nil {
		s.t.Skip("it needs /proc")
	}
	return "/proc/" + s.info("process_id") + "/" + name
}

func (s *server) expectWithinLimit() {
	s.t.Helper()
	status, err := os.ReadFile(s.proc("status"))
	must(s.t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	if kb, err := strconv.Atoi(strings.Fields(peak)[0]); err != nil || kb > limitMB<<10 {
		s.t.Errorf("resident memory reached %d KB (%v)", kb, err)
	}
}

// noise returns bytes that do not compress.
func noise(seed, size int) string {
	text := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(text) // It cannot fail.
	return string(text)
}

// fill writes about 150 MB, each # being a number below count and each @ a value.
func (s *server) fill(count int, command string) {
	for i := range count {
		args := strings.Fields(strings.ReplaceAll(command, "#", strconv.Itoa(i)))
		if at := slices.Index(args, "@"); at >= 0 {
			args[at] = noise(i, 150<<20/count)
		}
		s.send(args...)
	}
}

func TestReplicaStaysWithinItsMemory(t *testing.T) {
	testpeer.SkipUnlessThorough(t)
	for name, grow := range map[string]func(*server){
		"values":       func(s *server) { s.fill(1500, "SET k# @") },
		"large values": func(s *server) { s.fill(3, "SET k# @") },
		"copies":       func(s *server) { s.send("SET", "big", noise(0, 20_000_000)); s.fill(8, "COPY big k#") },
		"transaction":  func(s *server) { s.do("MULTI"); s.fill(1500, "SET k# @"); s.do("EXEC") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			master := start(t, redstart, "--appendfsync", "no", "--auto-aof-rewrite-percentage", "0")
			replica := start(t, redstart, slices.Concat(limited, []string{"--repl-backlog-size", "1gb", "--appendfsync", "no"})...)
			master.expect("SET early v", "OK")
			replica.follow(master.Port)
			grow(master)
			replica.await("INFO replication", "master_link_error:there is no memory")
			replica.expect("GET early", "v")
			replica.expectWithinLimit()
			replica.expect("CONFIG SET max-resident-memory 0", "OK")
			replica.awaitCopyOf(master)
			replica.expect("DBSIZE", master.do("DBSIZE"))
			if full := master.info("sync_full"); full != "1" {
				t.Errorf("%s full syncs", full)
			}
		})
	}
}

func TestFullSyncThatDoesNotFitStopsTheLink(t *testing.T) {
	testpeer.SkipUnlessThorough(t)
	for _, keys := range []int{15_000, 750} { // Larger values make for more bytes on their way to the load's workers.
		t.Run(strconv.Itoa(keys), func(t *testing.T) {
			t.Parallel()
			master, replica := start(t, redstart, inMemory...), start(t, redstart, limited...)
			master.fill(keys, "SET k# @")
			replica.expect("SET early v", "OK", "REPLICAOF 127.0.0.1 "+strconv.Itoa(master.Port), "OK")
			replica.await("INFO replication", "master_link_stopped:1")
			replica.await("INFO replication", "memory")
			replica.expect("GET early", "v")
			replica.expectWithinLimit()
		})
	}
}

func TestMasterFeedsReplicasWithoutADirectory(t *testing.T) {
	t.Parallel()
	dirs := []string{t.TempDir(), t.TempDir()}
	master := start(t, redstart, append([]string{"--dir", dirs[0]}, inMemory...)...)
	ours := start(t, redstart, append([]string{"--dir", dirs[1]}, inMemory...)...)
	for _, dir := range dirs {
		must(t, os.RemoveAll(dir)) // Permissions would not stop root.
	}
	master.expect("DEBUG POPULATE 30000", "OK")
	ours.expect("SET old v", "OK")
	for _, s := range []*server{ours, start(t, testpeer.Valkey.Program(t, "server"))} {
		s.follow(master.Port)
		s.expect("DBSIZE", "30000")
	}
}

func TestReplicasCannotUseUpOpenFiles(t *testing.T) {
	t.Parallel()
	const deaf = 30
	master := start(t, redstart, "--appendfsync", "no", "--auto-aof-rewrite-percentage", "0")
	openFiles := func() int {
		files, err := os.ReadDir(master.proc("fd"))
		must(t, err)
		return len(files)
	}
	connect := func(request string) {
		conn, err := net.Dial("tcp", master.Addr)
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = fmt.Fprint(conn, request, "\r\n")
		must(t, err)
	}
	connect("PSYNC ? -1")
	master.await("INFO replication", "state=online")
	resume := fmt.Sprint("PSYNC ", master.info("master_replid"), " 1")
	value := strings.Repeat("x", 1<<20)
	for i := range 24 {
		master.send("SET", strconv.Itoa(i), value)
	}
	before := openFiles()
	for range deaf {
		connect(resume)
		connect("PSYNC ? -1")
	}
	master.await("INFO replication", fmt.Sprint("connected_slaves:", 2*deaf+1))
	eventually(t, func() string {
		if n := strings.Count(master.do("INFO replication"), "send_bulk"); n < 4 {
			return fmt.Sprint(n, " snapshots are being sent")
		}
		return ""
	})
	if more := openFiles() - before - 2*deaf; more > replica.MaxOpenFiles {
		t.Errorf("replicas hold %d files beside their connections", more)
	}
}
