package persist_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/datadir"
	"github.com/redstartdb/redstart/internal/storage/persist"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

func (n *node) shutDown(t *testing.T) {
	t.Helper()
	must(t, n.PrepareToStop(t.Context(), config.ShutdownFlags{}))
	n.close()
}

func (n *node) setJournal(t *testing.T, setting string) {
	t.Helper()
	must(t, n.engine.Config.Set("appendonly", setting))
	must(t, n.Switch(t.Context()))
}

func expectFile(t *testing.T, sim *vfs.Sim, path string, want []byte) {
	if t.Helper(); !bytes.Equal(get(t, sim, path), want) {
		t.Errorf("%s has other contents", path)
	}
}

func TestRedisRunbookRestores(t *testing.T) {
	for _, killed := range []bool{false, true} {
		for _, flags := range [][]string{{"--appendonly", "no"}, cache} {
			sim := vfs.NewSim()
			n := start(t, sim)
			n.do(t, "SET k precious")
			must(t, n.Save(t.Context()))
			backup := get(t, sim, "/dump.rdb")
			if n.do(t, "SET k mistake"); !killed {
				n.shutDown(t)
			}
			sim = sim.AfterKill()
			put(t, sim, "/dump.rdb", backup)
			expectRefusal(t, sim, "--appendonly no")
			expectRefusal(t, sim, "--appendonly no", "--appendonly", "yes")

			n = start(t, sim, flags...)
			n.expect(t, "GET k", "$8 precious")
			get(t, sim, "/journal.kept/snapshot.rdb")
			start(t, sim.AfterPowerCut(0)).expect(t, "GET k", "$8 precious")
			n.setJournal(t, "yes")
			n.do(t, "APPEND k !")
			start(t, sim.AfterKill()).expect(t, "GET k", "$9 precious!")
		}
	}
}

func TestCopiedDirectoryStarts(t *testing.T) {
	sim := vfs.NewSim()
	n := start(t, sim)
	must(t, n.Save(t.Context()))
	n.do(t, "SET k newest")
	sim = sim.AfterKill()
	for path, data := range files(t, sim, "/") {
		put(t, sim, path, []byte(data))
	}
	start(t, sim.AfterKill(), "--appendonly", "no").expect(t, "GET k", "$6 newest")
	start(t, sim).expect(t, "GET k", "$6 newest")
	start(t, sim.AfterKill()).expect(t, "GET k", "$6 newest")
}

func TestCacheLeavesAnOldJournalAlone(t *testing.T) {
	sim := vfs.NewSim()
	start(t, sim).do(t, "SET k old")
	sim = sim.AfterKill()
	n := start(t, sim, cache...)
	n.expect(t, "GET k;SET k new", "$-1 +OK")
	start(t, sim.AfterKill()).expect(t, "GET k", "$3 old")
	n.setJournal(t, "yes")
	start(t, sim.AfterKill()).expect(t, "GET k", "$3 new")
	get(t, sim, "/journal.kept/snapshot.rdb")
}

func TestSaveKeepsAFileThatWasNotLoaded(t *testing.T) {
	stranger := foreignDump(t, "stranger")
	for name, c := range map[string]struct {
		path    string
		setting []string
	}{
		"put there meanwhile": {"/dump.rdb", []string{"dbfilename", "dump.rdb"}},
		"another dbfilename":  {"/other.rdb", []string{"dbfilename", "other.rdb"}},
		"another dir":         {"/elsewhere/dump.rdb", []string{"dir", "/elsewhere"}},
	} {
		t.Run(name, func(t *testing.T) {
			sim := vfs.NewSimWith("/elsewhere")
			n := start(t, sim, "--appendonly", "no")
			must(t, n.Save(t.Context()))
			put(t, sim, c.path, stranger)
			must(t, n.engine.Config.Set(c.setting[0], c.setting[1]))
			must(t, errors.Join(n.Save(t.Context()), n.Save(t.Context())))
			must(t, errors.Join(n.engine.Config.Set("dir", "/"), n.engine.Config.Set("dbfilename", "dump.rdb"), n.Save(t.Context())))
			expectFile(t, sim, c.path+".kept", stranger)
			for _, own := range []string{c.path + ".kept-2", "/dump.rdb.kept"} {
				if found, _ := vfs.Exists(sim, own); found && own != c.path+".kept" {
					t.Errorf("its own file was kept as %s", own)
				}
			}
		})
	}
}

func TestDumpBesideALoadedAppendOnlyFileIsKept(t *testing.T) {
	sim, backup := vfs.NewSim(), foreignDump(t, "backup")
	put(t, sim, "/dump.rdb", backup)
	put(t, sim, "/appendonly.aof", resp.AppendCommand(nil, "SET", "k", "aof"))
	start(t, sim, "--appendonly", "yes")
	sim = sim.AfterKill()
	start(t, sim).shutDown(t)
	expectFile(t, sim, "/dump.rdb.kept", backup)
}

func TestReloadedDumpIsTheServersOwn(t *testing.T) {
	sim := vfs.NewSim()
	n := start(t, sim)
	put(t, sim, "/dump.rdb", foreignDump(t, "restored"))
	must(t, n.ReloadDump(t.Context(), persist.ReloadOptions{NoSave: true}))
	start(t, sim.AfterKill()).expect(t, "GET k", "$8 restored")
}

func TestServersWithADumpFileEachShareADirectory(t *testing.T) {
	sim := vfs.NewSim()
	owners := map[string][]string{
		"journal": nil,
		"jobs":    {"--appendonly", "no", "--dbfilename", "jobs.rdb"},
		"web":     {"--appendonly", "no", "--dbfilename", "web.rdb"},
	}
	for _, owner := range []string{"jobs", "journal", "web"} {
		n := start(t, sim, owners[owner]...)
		n.expect(t, "DBSIZE;SET k "+owner, ":0 +OK")
		must(t, n.Save(t.Context()))
	}
	second, err := open(t, sim, owners["web"]...)
	if second.close(); !errors.Is(err, vfs.ErrLocked) {
		t.Errorf("a second server with the same dump file got %v", err)
	}
	sim = sim.AfterKill()
	for _, owner := range []string{"jobs", "web", "journal"} {
		start(t, sim, owners[owner]...).expect(t, "GETRANGE k 0 2", "$3 "+owner[:3])
	}
}

func TestRepairLeavesABetterDumpToTheOperator(t *testing.T) {
	sim := vfs.NewSim()
	n := start(t, sim)
	n.do(t, "SET k v")
	n.shutDown(t)
	must(t, sim.Remove("/journal/log-1/00000000000000000001.log"))
	expectRefusal(t, sim, "missing")
	must(t, datadir.New(sim, "/").Check(n.engine.Config.Load(), true, t.Logf))
	expectRefusal(t, sim, "To load /dump.rdb")
	start(t, sim, "--appendonly", "no").expect(t, "GET k", "$1 v")
}

func TestLoneFileIsChecked(t *testing.T) {
	sim, file := vfs.NewSim(), foreignDump(t, "v")
	put(t, sim, "/monday", file)
	put(t, sim, "/half", file[:len(file)/2])
	if must(t, datadir.CheckFile(sim, "/monday", t.Logf)); datadir.CheckFile(sim, "/half", t.Logf) == nil {
		t.Error("half a file passed")
	}
}
