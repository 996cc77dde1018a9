package upgrade

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
	"github.com/redstartdb/redstart/test/workload"
)

func unpack(t *testing.T, path string) (dir string) {
	file, err := os.Open(path)
	must(t, err)
	defer func() { _ = file.Close() }()
	plain, err := gzip.NewReader(file)
	must(t, err)
	dir = t.TempDir()
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if err == io.EOF {
			return dir
		}
		must(t, err)
		if header.Typeflag == tar.TypeDir {
			must(t, os.Mkdir(filepath.Join(dir, header.Name), 0o700))
			continue
		}
		data, err := io.ReadAll(archive)
		must(t, errors.Join(err, os.WriteFile(filepath.Join(dir, header.Name), data, 0o600)))
	}
}

// A build is the program under test, with the data that it makes of the recorded commands.
type build struct {
	program           string
	want, wantCluster workload.Contents
}

func newBuild(t *testing.T) build {
	program := testpeer.BuildRedstart(t)
	outcome := func(forCluster bool) workload.Contents {
		s := start(t, program, t.TempDir(), "--appendonly", "no")
		defer s.Kill()
		s.send(inSnapshot+inLog, forCluster)
		contents, err := workload.ReadAll(s.Addr)
		must(t, err)
		return contents
	}
	return build{program, outcome(false), outcome(true)}
}

func expectData(t *testing.T, want, got workload.Contents, servers ...*server) {
	t.Helper()
	clockBound := []string{"pending", "seen-time", "active-time"}
	if difference := want.WithoutStreamFields(clockBound...).Diff(got.WithoutStreamFields(clockBound...)); difference != "" {
		t.Error(difference)
	}
	for _, s := range servers {
		if s.do("FCALL first 0").Int != 1 || s.do("FCALL second 0").Int != 2 {
			t.Error("a function has changed")
		}
	}
}

func (b build) expectWhole(s *server) {
	t := s.t
	t.Helper()
	got, err := workload.ReadAll(s.Addr)
	must(t, err)
	expectData(t, b.want, got, s)
	if text := s.do("GET text").Text; text != "hello+log" {
		t.Errorf("text is %q", text)
	}
	if pending := s.do("XPENDING stream readers - + 10"); len(pending.Elems) != 2 || pending.At(1).At(1).Text != "bob" {
		t.Errorf("the pending entries are %v", pending)
	}
	grouptest.Eventually(t, "the indexes", func() bool {
		return s.do("FT.SEARCH customers @city:{oslo} NOCONTENT").At(0).Int == 2 && s.do("FT.SEARCH ages * NOCONTENT").At(0).Int == 2
	})
}

// single opens a server's directory, and then again what this build has made of it.
func (b build) single(t *testing.T, dir string, flags ...string) {
	if output, err := exec.Command(b.program, "check", dir).CombinedOutput(); err != nil {
		t.Errorf("check: %v\n%s", err, output)
	}
	for _, stop := range []func(*testpeer.Process){(*testpeer.Process).Kill, (*testpeer.Process).Terminate, (*testpeer.Process).Kill} {
		s := start(t, b.program, dir, flags...)
		b.expectWhole(s)
		stop(s.Process)
	}
}

// The first release did not record which dump file it wrote last.
func (b build) keepsDump(t *testing.T, dir string) {
	backup, err := os.ReadFile(filepath.Join(dir, "dump.rdb"))
	must(t, err)
	start(t, b.program, dir).do("SAVE")
	kept, err := os.ReadFile(filepath.Join(dir, "dump.rdb.kept"))
	if must(t, err); !bytes.Equal(kept, backup) {
		t.Error("another file was kept")
	}
}

// In the first release a flush only emptied an index. Now it drops it, for good.
func (b build) flushed(t *testing.T, dir string) {
	s := start(t, b.program, dir)
	if found := s.do("FT.SEARCH i @t:{x} LIMIT 0 0").At(0).Int; found != 2 {
		t.Errorf("the index has %d documents", found)
	}
	s.do("FLUSHALL")
	s.Kill()
	s = start(t, b.program, dir)
	if indexes, keys := s.do("FT._LIST").Strings(), s.do("DBSIZE").Int; len(indexes) > 0 || keys > 0 {
		t.Errorf("%d keys and the indexes %s are left", keys, indexes)
	}
}

func (b build) group(t *testing.T, dir string) {
	members := startGroup(t, b.program, dir, []int{0, 1, 2})
	b.expectWhole(members[0])
	members[0].do("SET number -8999999999999")
	if copies := members[0].do("WAIT 2 20000").Int; copies != 2 {
		t.Errorf("%d followers take writes", copies)
	}
}

func (b build) cluster(t *testing.T, dir string) {
	groups, got := startCluster(t, b.program, dir), workload.Contents{}
	for _, s := range groups {
		part, err := workload.ReadDatabases(s.Addr, 1)
		must(t, err)
		if slots := s.do("CLUSTER SLOTS"); len(part) == 0 || len(slots.Elems) != 2 || slots.At(1).At(0).Int != 8192 {
			t.Errorf("%s has %d answers, and the slots %v", s.Addr, len(part), slots)
		}
		maps.Copy(got, part)
	}
	expectData(t, b.wantCluster, got, groups...)
}

func TestReleasedDirectoriesOpenWhole(t *testing.T) {
	b := newBuild(t)
	holdMemberPorts(t)
	releases, _ := filepath.Glob("testdata/*")
	if len(releases) == 0 {
		t.Fatal("there are no directories")
	}
	for _, folder := range releases {
		run := func(name, archive string, test func(*testing.T, string)) {
			t.Run(filepath.Base(folder)+"/"+name, func(t *testing.T) { test(t, unpack(t, filepath.Join(folder, archive+".tar.gz"))) })
		}
		for _, archive := range []string{"stopped", "killed", "appendonly-no", "replica"} {
			run(archive, archive, func(t *testing.T, dir string) { b.single(t, dir) })
			run(archive+" without the journal", archive, func(t *testing.T, dir string) { b.single(t, dir, "--appendonly", "no") })
		}
		run("keeps a dump that may be a backup", "killed", b.keepsDump)
		run("an index that was flushed", "flushed", b.flushed)
		run("group", "group", b.group)
		run("cluster", "cluster", b.cluster)
	}
}
