package datadir

import (
	"errors"
	"io"
	"path/filepath"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// dyingAtDump stands for a process that is killed as soon as the dump file has its name.
type dyingAtDump struct{ vfs.FS }

var errKilled = errors.New("killed")

func (f dyingAtDump) Rename(from, to string) error {
	if filepath.Base(to) != "dump.rdb" {
		return f.FS.Rename(from, to)
	}
	time.Sleep(20 * time.Millisecond) // The file system's clock moves in steps.
	return errors.Join(f.FS.Rename(from, to), errKilled)
}

func TestACrashInASaveIsNoRestore(t *testing.T) {
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	fill := func(w io.Writer, label Label) error {
		_, err := w.Write(append(label.Append([]byte("REDIS0011")), "\xff\x00\x00\x00\x00\x00\x00\x00\x00"...))
		return err
	}
	d := New(dyingAtDump{vfs.OS}, t.TempDir())
	log, err := d.BeginLog("dump.rdb")
	must(err)
	must(d.PublishSnapshot(log, journal.Point{}, fill))
	if err := d.PublishDump("dump.rdb", true, unknownIndex, fill); !errors.Is(err, errKilled) {
		t.Fatal(err)
	}
	must(errors.Join(d.Close(), log.Close()))

	settings, err := config.Parse([]string{"--appendonly", "no"})
	must(err)
	d = New(vfs.OS, d.Path())
	choice, err := d.Choose(settings.Load())
	must(errors.Join(err, d.Close()))
	if choice.Kind != Journal {
		t.Errorf("it chose %s", choice)
	}
}
