package upgrade

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/test/grouptest"
)

var release = flag.String("release", "", "a released server whose directories TestRecord adds to testdata")

// recorders each fill a directory, and leave no server running in it.
var recorders = map[string]func(t *testing.T, dir string){
	"stopped": func(t *testing.T, dir string) { fill(start(t, *release, dir), false).Terminate() },
	"killed":  func(t *testing.T, dir string) { fill(start(t, *release, dir), false).Kill() },
	"appendonly-no": func(t *testing.T, dir string) {
		s := start(t, *release, dir, "--appendonly", "no")
		s.send(inSnapshot+inLog, false)
		s.Terminate()
	},
	"flushed": func(t *testing.T, dir string) {
		s := start(t, *release, dir)
		for _, line := range []string{"FT.CREATE i PREFIX 1 a SCORE 9 PREFIX 1 b SCHEMA t TAG", "HSET a0 t x", "FLUSHALL", "HSET a t x", "HSET b t x"} {
			s.do(line)
		}
		s.Kill()
	},
	"replica": func(t *testing.T, dir string) {
		master := start(t, *release, t.TempDir())
		master.send(inSnapshot, false)
		replica := start(t, *release, dir, "--replicaof", "127.0.0.1", strconv.Itoa(master.Port))
		replica.await("master_link_status:up")
		master.send(inLog, false)
		master.do("WAIT 1 0")
		replica.Kill()
	},
	"group": func(t *testing.T, dir string) {
		members := startGroup(t, *release, dir, []int{0, 1, 2})
		fill(members[0], false).do("WAIT 2 0")
		members[1].Terminate()
		members[0].Kill()
		members[2].Kill()
	},
	"cluster": func(t *testing.T, dir string) {
		groups := startCluster(t, *release, dir)
		groups[0].do("CLUSTER CREATE " + groups[0].Addr)
		fill(groups[0], true)
		groups[0].do("CLUSTER ADDGROUP " + groups[1].Addr)
		groups[0].do("CLUSTER MOVESLOTS 8192 9215 " + groups[1].Addr)
		groups[0].do("CLUSTER MOVESLOTS 9216 16383 " + groups[1].Addr)
		grouptest.Eventually(t, "the moves", func() bool {
			slots := groups[0].do("CLUSTER SLOTS")
			return len(slots.Elems) == 2 && slots.At(1).At(0).Int == 8192 &&
				groups[0].do("DBSIZE").Int == int64(len(groups[0].do("KEYS *").Elems))
		})
		groups[0].Terminate()
		groups[1].Kill()
	},
}

// fill leaves a dump file and a snapshot, and a log that is ahead of both.
func fill(s *server, forCluster bool) *server {
	s.send(inSnapshot, forCluster)
	s.do("SAVE")
	s.do("BGREWRITEAOF")
	dir := s.do("CONFIG GET dir").At(1).Text
	grouptest.Eventually(s.t, "a snapshot", func() bool {
		paths, _ := filepath.Glob(filepath.Join(dir, "*", "snapshot*.rdb"))
		info, err := os.Stat(strings.Join(paths, ""))
		return err == nil && info.Size() > int64(len(macros["HUGE"]))
	})
	s.send(inLog, forCluster)
	return s
}

func TestRecord(t *testing.T) {
	if *release == "" {
		t.Skip("it needs -release")
	}
	banner, err := exec.Command(*release, "--version").Output()
	must(t, err)
	folder := filepath.Join("testdata", string(regexp.MustCompile(`v=(\S+)`).FindSubmatch(banner)[1]))
	must(t, os.MkdirAll(folder, 0o755))
	holdMemberPorts(t)
	for name, record := range recorders {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			record(t, dir)
			file, err := os.OpenFile(filepath.Join(folder, name+".tar.gz"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			must(t, err)
			compressed := gzip.NewWriter(file)
			archive := tar.NewWriter(compressed)
			must(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), compressed.Close(), file.Close()))
		})
	}
}
