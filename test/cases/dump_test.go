package cases

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/redstartdb/redstart"
	"github.com/redstartdb/redstart/internal/testpeer"
)

// Redis and its modules wrote the dump, which has every type and three indexes, and answered the reads.
func TestDumpOfEveryType(t *testing.T) {
	reads := recordedCase{Steps: decode[[]step](t, readFile(t, "testdata/all-types/reads.json"))}
	dump := readFile(t, "testdata/all-types/dump.rdb")
	inDir := func(t *testing.T) string {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, "dump.rdb"), dump, 0o600))
		return dir
	}
	serve := func(t *testing.T, dir string) {
		server, err := redstart.Start(redstart.Options{Dir: dir})
		check(t, err)
		defer func() { check(t, server.Close()) }()
		replayAt(t, server.Addr(), reads, func() {})
		replayAt(t, server.Addr(), recordedCase{Steps: decode[[]step](t, []byte(`[[["SAVE"], "+OK\r\n"]]`))}, func() {})
	}
	dir := inDir(t)
	t.Run("as Redis wrote it", func(t *testing.T) { serve(t, dir) })
	dump = readFile(t, filepath.Join(dir, "dump.rdb"))
	t.Run("after a restart", func(t *testing.T) { serve(t, dir) })
	t.Run("as we saved it", func(t *testing.T) { serve(t, inDir(t)) })
	t.Run("back on Redis", func(t *testing.T) {
		replayAt(t, testpeer.StartModules(t, "--dir", inDir(t)).Addr, reads, func() {})
	})
}
