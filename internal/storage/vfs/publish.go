package vfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
)

// DraftSuffix ends the name of a file that Publish has not finished.
const DraftSuffix = ".draft"

// Publish replaces the file at name with what fill writes, atomically and durably.
func Publish(fsys FS, name string, fill func(io.Writer) error) error {
	return PublishAfter(fsys, name, fill, func(string) error { return nil })
}

// PublishAfter is Publish with a step between the finished draft and the replacement.
func PublishAfter(fsys FS, name string, fill func(io.Writer) error, prepare func(draft string) error) error {
	draft := name + DraftSuffix
	if err := fsys.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f, err := fsys.Create(draft)
	if err != nil {
		return err
	}
	if err = fill(&draftWriter{File: f}); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = prepare(draft)
	}
	if err == nil {
		err = fsys.Rename(draft, name)
	}
	if err != nil {
		_ = fsys.Remove(draft) // The next attempt removes it otherwise.
		return err
	}
	return fsys.SyncDir(filepath.Dir(name))
}

// A draftWriter has the disk keep pace. One sync of a whole large file would hold up every other, such as the journal's.
type draftWriter struct {
	File
	written, started int64
}

func (w *draftWriter) Write(p []byte) (int, error) {
	const stepBytes = 4 << 20
	n, err := w.WriteAt(p, w.written)
	if w.written += int64(n); w.written-w.started >= stepBytes {
		w.StartSync(w.started, w.written-w.started)
		w.started = w.written
	}
	return n, err
}

// Copy publishes the contents of from as to.
func Copy(fsys FS, from, to string) error {
	f, err := fsys.Open(from)
	if err != nil {
		return err
	}
	err = Publish(fsys, to, func(w io.Writer) error {
		_, err := io.Copy(w, NewReader(f))
		return err
	})
	return errors.Join(err, f.Close())
}

// EnsureDir makes dir, durably, unless it exists.
func EnsureDir(fsys FS, dir string) error {
	if err := fsys.Mkdir(dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return fsys.SyncDir(filepath.Dir(dir))
}

// UnusedName returns base, with a number added if it is taken.
func UnusedName(fsys FS, base string) (string, error) {
	for name, n := base, 2; ; name, n = fmt.Sprintf("%s-%d", base, n), n+1 {
		if exists, err := Exists(fsys, name); err != nil || !exists {
			return name, err
		}
	}
}
