package persist_test

import (
	"bytes"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/datadir"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

func put(t *testing.T, fsys vfs.FS, path string, data []byte) {
	t.Helper()
	must(t, vfs.Publish(fsys, path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}))
}

func get(t *testing.T, fsys vfs.FS, path string) (data []byte) {
	t.Helper()
	must(t, datadir.Read(fsys, path, func(f vfs.File, _ int64) (err error) {
		data, err = io.ReadAll(vfs.NewReader(f))
		return err
	}))
	return data
}

// foreignDump returns an RDB file that has no label, and in which k has a value.
func foreignDump(t *testing.T, value string) []byte {
	n := start(t, vfs.NewSim(), cache...)
	n.do(t, "SET k %s", value)
	return n.dump()
}

func expectRefusal(t *testing.T, sim *vfs.Sim, words string, flags ...string) {
	t.Helper()
	sim = sim.AfterKill()
	sim.SetFault(func(op, name string) error {
		if !strings.Contains("open readat size close list lock modified", op) {
			t.Errorf("a start that fails does %s %s", op, name)
		}
		return nil
	})
	n, err := open(t, sim, flags...)
	if n.close(); err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want a refusal with %q", err, words)
	}
}

func TestPureCacheWritesAndLocksNothing(t *testing.T) {
	sim := vfs.NewSim()
	start(t, sim, cache...)
	n := start(t, sim, cache...)
	n.do(t, "SET k v")
	must(t, n.PrepareToStop(t.Context(), config.ShutdownFlags{}))
	if names, _ := sim.List("/"); len(names) > 0 {
		t.Errorf("it wrote %q", names)
	}
}

func TestTwoServersCannotShareADirectory(t *testing.T) {
	sim := vfs.NewSim()
	early, first := start(t, sim, cache...), start(t, sim)
	second, err := open(t, sim)
	if second.close(); !errors.Is(err, vfs.ErrLocked) || !errors.Is(early.Save(t.Context()), vfs.ErrLocked) {
		t.Errorf("the second server got %v", err)
	}
	first.do(t, "SET k v")
	first.close()
	must(t, early.engine.Config.Set("appendonly", "yes"))
	if early.Switch(t.Context()) == nil {
		t.Error("a cache replaced another server's journal")
	}
	start(t, sim.AfterKill()).expect(t, "GET k", "$1 v")
}

func TestSwitchingAcrossRestartsKeepsTheNewest(t *testing.T) {
	sim := vfs.NewSim()
	put(t, sim, "/appendonly.aof", resp.AppendCommand(nil, "SET", "n", "0"))
	for i, setting := range []string{"yes", "no", "yes", "yes", "no", "no", "yes"} {
		n := start(t, sim, "--appendonly", setting)
		n.expect(t, "INCR n", ":"+string(rune('1'+i)))
		if setting == "no" || i == 2 {
			must(t, n.PrepareToStop(t.Context(), config.ShutdownFlags{}))
		}
		sim = sim.AfterKill()
	}
}

func TestRivalSourcesNeedADecision(t *testing.T) {
	sim := vfs.NewSim()
	put(t, sim, "/dump.rdb", foreignDump(t, "dump"))
	put(t, sim, "/appendonly.aof", resp.AppendCommand(nil, "SET", "k", "aof"))
	expectRefusal(t, sim, "--appendonly yes to load /appendonly.aof")
	start(t, sim.AfterKill(), "--appendonly", "no").expect(t, "GET k", "$4 dump")
	start(t, sim, "--appendonly", "yes").expect(t, "GET k;SET k journal", "$3 aof +OK")

	start(t, sim.AfterKill()).expect(t, "GET k", "$7 journal")
	put(t, sim, "/dump.rdb", foreignDump(t, "restored"))
	expectRefusal(t, sim, "To load /dump.rdb, start once with --appendonly no")
	start(t, sim.AfterKill(), "--appendonly", "no").expect(t, "GET k", "$8 restored")
}

func TestUnreadableDataStopsTheStart(t *testing.T) {
	good := foreignDump(t, "value")
	for words, file := range map[string]struct {
		name string
		data []byte
	}{
		"wrong checksum":  {"/dump.rdb", bytes.Replace(good, []byte("value"), []byte("Value"), 1)},
		"unexpected EOF":  {"/dump.rdb", good[:len(good)-3]},
		"not an RDB file": {"/dump.rdb", []byte("something else")},
		"unknown command": {"/appendonly.aof", resp.AppendCommand(nil, "GRAPH.QUERY", "k", "CREATE ()")},
	} {
		sim := vfs.NewSim()
		put(t, sim, file.name, file.data)
		expectRefusal(t, sim, words)
		expectRefusal(t, sim, file.name, "--appendonly", "no")
	}
	sim := vfs.NewSim()
	start(t, sim).do(t, "SET k v")
	must(t, sim.Remove("/journal/snapshot.rdb"))
	expectRefusal(t, sim, "snapshot.rdb is missing")
}

func TestDamageIsReportedAndRepaired(t *testing.T) {
	const segment = "/journal/log-1/00000000000000000001.log"
	sim := vfs.NewSim()
	n := start(t, sim)
	for _, value := range []string{"first", "second", "third"} {
		n.do(t, "SET k %s", value)
	}
	n.close()
	damaged := bytes.Replace(get(t, sim, segment), []byte("second"), []byte("sec0nd"), 1)
	put(t, sim, segment, damaged)
	expectRefusal(t, sim, segment+" is damaged at offset")
	expectRefusal(t, sim, "redstart check --repair /")
	check := func(repair bool) error { return datadir.New(sim, "/").Check(n.engine.Config.Load(), repair, t.Logf) }
	if err := check(false); !errors.Is(err, datadir.ErrUnsound) {
		t.Fatalf("check: %v", err)
	}
	must(t, errors.Join(check(true), check(false)))
	n = start(t, sim)
	n.expect(t, "GET k", "$5 first")
	if must(t, n.Compact(t.Context())); !bytes.Equal(get(t, sim, segment+".damaged"), damaged) {
		t.Error("the original is not kept")
	}
}

func TestFailingCommandInTheJournalCanBeSkipped(t *testing.T) {
	const segment = "/log-1/00000000000000000001.log"
	sim := vfs.NewSim()
	n := start(t, sim)
	n.do(t, "SET k text")
	var bad []byte
	for _, command := range []string{"MULTI", "INCR k", "SET beside 1", "EXEC"} {
		bad = resp.AppendCommand(bad, strings.Fields(command)...)
	}
	n.Journal().Append(0, journal.Everything, 0, 0, bad)
	n.do(t, "SET after 2")
	n.close()
	original := get(t, sim, "/journal"+segment)
	failed, err := open(t, sim)
	if failed.close(); err == nil || !strings.Contains(err.Error(), `"INCR"`) || !strings.Contains(err.Error(), "--replay-errors skip") {
		t.Fatalf("got %v", err)
	}
	start(t, sim, "--replay-errors", "skip").expect(t, "MGET k beside after;SET more 3", "*3 $4 text $1 1 $1 2 +OK")
	start(t, sim.AfterKill()).expect(t, "MGET after more", "*2 $1 2 $1 3")
	if get(t, sim, "/journal.damaged/snapshot.rdb"); !bytes.HasPrefix(get(t, sim, "/journal.damaged"+segment), original) {
		t.Error("the original is not kept")
	}
}

func TestFailuresInAnAppendOnlyFile(t *testing.T) {
	holding := func(commands ...string) *vfs.Sim {
		sim, file := vfs.NewSim(), []byte(nil)
		for _, command := range commands {
			file = resp.AppendCommand(file, strings.Fields(command)...)
		}
		put(t, sim, "/appendonly.aof", file)
		return sim
	}
	start(t, holding("SET k text", "EVAL redis.pcall('INCR','k')redis.call('INCR','n')redis.call('INCR','k') 0", "INCR n")).expect(t, "GET n", "$1 2")
	sim := holding("SET k text", "INCR k", "JSON.SET j $ 1", "INCR n")
	expectRefusal(t, sim, "--replay-errors skip")
	start(t, sim, "--replay-errors", "skip").expect(t, "GET n", "$1 1")
	expectRefusal(t, holding("SELECT 16", "SET k v"), "setting databases", "--replay-errors", "skip")
}

func TestReplayDoesNotExpire(t *testing.T) {
	sim := vfs.NewSim()
	n := start(t, sim)
	n.now.Add(-10_000)
	n.do(t, "SET kept 1 PX 5000;SET gone 1 PX 5000")
	must(t, n.Compact(t.Context()))
	n.do(t, "INCR kept;PERSIST kept;INCR gone")
	start(t, sim.AfterKill()).expect(t, "MGET kept gone", "*2 $1 2 $-1")
}

func TestFullDiskRefusesWritesAndServesReads(t *testing.T) {
	sim := vfs.NewSim()
	n := start(t, sim)
	sim.SetCapacity(sim.Used() + 10_000)
	last := ""
	for reply := ""; !strings.HasPrefix(reply, "-MISCONF"); reply = n.do(t, "INCR n") {
		last = strings.TrimPrefix(reply, ":")
	}
	n.expect(t, "SET k v", "-MISCONF Errors writing to the AOF file: No space left on device")
	if !strings.HasSuffix(n.do(t, "GET n"), " "+last) {
		t.Errorf("n is not %s", last)
	}
	sim.SetCapacity(0)
	must(t, n.Journal().Tick())
	n.expect(t, "SET k v", "+OK")
	expectSame(t, n.dump(), start(t, sim.AfterKill()).dump())
}

func TestFailedSaveStopsWritesAndShutdown(t *testing.T) {
	sim := vfs.NewSim()
	n := start(t, sim, "--appendonly", "no")
	sim.SetCapacity(1)
	if n.PrepareToStop(t.Context(), config.ShutdownFlags{}) == nil || !strings.HasPrefix(n.do(t, "SET k v"), "-MISCONF") {
		t.Fatal("the failure went unnoticed")
	}
	sim.SetCapacity(0)
	must(t, n.Save(t.Context()))
	n.expect(t, "SET k v", "+OK")
}

func TestCompactionBoundsTheDirectory(t *testing.T) {
	sim := vfs.NewSim()
	n := start(t, sim)
	empty := sim.Used()
	for range 500 {
		n.do(t, "INCR n")
	}
	if must(t, n.Compact(t.Context())); sim.Used() > empty+200 {
		t.Errorf("%d bytes, and %d when empty", sim.Used(), empty)
	}
}

func TestFailedReplaceGoesBackToTheOldData(t *testing.T) {
	sim := vfs.NewSim()
	n, file := start(t, sim), foreignDump(t, "new")
	n.do(t, "SET k old;SET other x")
	if n.Replace(t.Context(), bytes.NewReader(file[:len(file)-1])) == nil {
		t.Fatal("half a file was accepted")
	}
	n.expect(t, "GET k;DBSIZE", "$3 old :2")
	must(t, n.Replace(t.Context(), bytes.NewReader(file)))
	start(t, sim.AfterPowerCut(0)).expect(t, "GET k;DBSIZE", "$3 new :1")
}

var makeVersion1 = flag.Bool("make-version-1", false, "write testdata/version1, which must not exist")

// TestVersion1Directory opens files that the first release wrote. They must never be regenerated.
func TestVersion1Directory(t *testing.T) {
	const checkedIn = "testdata/version1"
	if *makeVersion1 {
		must(t, os.MkdirAll(checkedIn, 0o755))
		n := start(t, vfs.OS, "--dir", checkedIn)
		n.do(t, "SET s snapshot PXAT 4102444800000;RPUSH l a 1;SADD t m;ZADD z 1.5 m;HSET h f v;XADD x 1-1 f v;XGROUP CREATE x g 0")
		must(t, errors.Join(n.Save(t.Context()), n.Compact(t.Context())))
		n.do(t, "MULTI;APPEND s +log;SELECT 3;SET other db;EXEC")
		n.do(t, "INCR n")
		n.close()
	}
	dir := filepath.Join(t.TempDir(), "data")
	must(t, os.CopyFS(dir, os.DirFS(checkedIn)))
	start(t, vfs.OS, "--dir", dir).expect(t,
		"GET s;PEXPIRETIME s;LRANGE l 0 -1;SMEMBERS t;ZSCORE z m;HGET h f;XREADGROUP GROUP g c STREAMS x >;SELECT 3;MGET other n",
		"$12 snapshot+log :4102444800000 *2 $1 a $1 1 *1 $1 m $3 1.5 $1 v *1 *2 $1 x *1 *2 $3 1-1 *2 $1 f $1 v +OK *2 $2 db $1 1")
}

func FuzzLoad(f *testing.F) {
	n := start(f, vfs.NewSim(), cache...)
	n.do(f, "SET s 1 EX 100;RPUSH l a 1;SADD t m 2;ZADD z 1.5 m;HSET h f v g w;HEXPIRE h 9 FIELDS 1 f;"+
		"XADD x 1-1 f v;XGROUP CREATE x g 0;XREADGROUP GROUP g c STREAMS x >")
	file := n.dump()
	f.Add(file[:len(file)-8])
	f.Fuzz(func(t *testing.T, file []byte) {
		const noChecksum = "\x00\x00\x00\x00\x00\x00\x00\x00"
		if n.Replace(t.Context(), io.MultiReader(bytes.NewReader(file), strings.NewReader(noChecksum))) == nil {
			contents(t, n.dump())
		}
	})
}
