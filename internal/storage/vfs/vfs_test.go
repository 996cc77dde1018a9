package vfs

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t *testing.T, fsys FS, name string) []byte {
	t.Helper()
	f, err := fsys.Open(name)
	must(t, err)
	data, err := io.ReadAll(NewReader(f))
	must(t, errors.Join(err, f.Close()))
	return data
}

func publish(fsys FS, name string, data []byte) error {
	return Publish(fsys, name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func TestBothFileSystemsAgree(t *testing.T) {
	for root, fsys := range map[string]FS{t.TempDir(): OS, "/": NewSim()} {
		dir := filepath.Join(root, "d")
		a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
		must(t, EnsureDir(fsys, dir))
		must(t, EnsureDir(fsys, dir))
		f, err := fsys.Create(a)
		must(t, err)
		_, err = f.WriteAt([]byte("hello"), 1)
		must(t, errors.Join(err, f.Allocate(0, 100), f.Truncate(8), f.Sync(), f.Close()))
		if _, err := fsys.Create(a); !errors.Is(err, fs.ErrExist) {
			t.Errorf("second Create: %v", err)
		}
		must(t, Copy(fsys, a, b))
		must(t, fsys.Remove(a))
		if got := contents(t, fsys, b); string(got) != "\x00hello\x00\x00" {
			t.Errorf("read %q", got)
		}
		if names, _ := fsys.List(dir); !slices.Equal(names, []string{"b"}) {
			t.Errorf("listed %q", names)
		}
		lock, err := fsys.Lock(dir)
		must(t, err)
		if _, err := fsys.Lock(dir); !errors.Is(err, ErrLocked) {
			t.Errorf("second Lock: %v", err)
		}
		must(t, lock.Close())
		lock, err = fsys.Lock(dir)
		must(t, err)
		must(t, lock.Close())
	}
}

func TestNamesAreLockedOneByOne(t *testing.T) {
	for dir, fsys := range map[string]FS{t.TempDir(): OS, "/": NewSim()} {
		whole, err := fsys.Lock(dir)
		must(t, err)
		a, err := fsys.LockName(filepath.Join(dir, "a"))
		must(t, err)
		b, err := fsys.LockName(filepath.Join(dir, "b"))
		must(t, errors.Join(err, fsys.SyncDir(dir)))
		if _, err := fsys.LockName(filepath.Join(dir, "a")); !errors.Is(err, ErrLocked) {
			t.Errorf("second LockName: %v", err)
		}
		must(t, a.Close())
		a, err = fsys.LockName(filepath.Join(dir, "a"))
		must(t, err)
		must(t, errors.Join(a.Close(), b.Close(), whole.Close()))
	}
}

func TestDirectoryThatCannotBeSynced(t *testing.T) {
	if runtime.GOOS == "linux" {
		must(t, OS.SyncDir("/proc")) // Its file system has no fsync.
	}
	parent := t.TempDir()
	must(t, os.Chmod(parent, 0o300))
	err := EnsureDir(OS, filepath.Join(parent, "data"))
	must(t, errors.Join(err, os.Chmod(parent, 0o700)))
}

func TestFilesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "d")
	must(t, EnsureDir(OS, dir))
	must(t, publish(OS, filepath.Join(dir, "f"), nil))
	for _, name := range []string{dir, filepath.Join(dir, "f")} {
		info, err := os.Stat(name)
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

func TestPowerCutTearsOnlyWhatIsNotSynced(t *testing.T) {
	sim := NewSim()
	synced := bytes.Repeat([]byte("s"), 700)
	must(t, publish(sim, "/f", synced))
	f, err := sim.Edit("/f")
	must(t, err)
	_, err = f.WriteAt(bytes.Repeat([]byte("u"), 3000), 700)
	must(t, err)
	var lost, holed, whole bool
	for seed := range uint64(100) {
		rest, ok := bytes.CutPrefix(contents(t, sim.AfterKill().AfterPowerCut(seed), "/f"), synced)
		if !ok {
			t.Fatalf("seed %d lost synced data", seed)
		}
		lost = lost || len(rest) == 0
		holed = holed || bytes.Contains(rest, []byte("\x00u"))
		whole = whole || bytes.Count(rest, []byte("u")) == 3000
	}
	if !lost || !holed || !whole {
		t.Errorf("outcomes seen: lost %v, holed %v, whole %v", lost, holed, whole)
	}
}

func TestPublishIsAtomic(t *testing.T) {
	sim := NewSim()
	before, after := bytes.Repeat([]byte("a"), 2000), bytes.Repeat([]byte("b"), 3000)
	must(t, publish(sim, "/f", before))
	sim.SetFault(func(op, _ string) error {
		for seed := range uint64(20) {
			if got := contents(t, sim.AfterPowerCut(seed), "/f"); !bytes.Equal(got, before) && !bytes.Equal(got, after) {
				t.Errorf("a power cut before %s leaves a mixture", op)
			}
		}
		return nil
	})
	must(t, publish(sim, "/f", after))
	sim.SetFault(nil)
	sim.SetCapacity(4000)
	if err := publish(sim, "/f", before); !errors.Is(err, syscall.ENOSPC) || sim.Used() != 3000 {
		t.Errorf("on a full disk: %v, with %d bytes used", err, sim.Used())
	}
}
