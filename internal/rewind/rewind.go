package rewind

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/redstartdb/redstart"
	"github.com/redstartdb/redstart/internal/storage/history"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

const dumpName = "dump.rdb"

var errFound = errors.New("the position has been reached")

// Rewind writes a dump file into a new directory, with the data as it was just before a command, or before its transaction
// or script. The data is rebuilt by a server in this process, which gets the settings. It returns the file's path.
func Rewind(dir string, before Position, newDir string, settings []string) (path string, err error) {
	all, err := spans(dir)
	if err != nil {
		return "", err
	}
	all = slices.DeleteFunc(all, func(s history.Span) bool { return s.Log != before.Log || s.After.Offset > before.Offset })
	if len(all) == 0 {
		return "", fmt.Errorf("%s does not have the position %v, or no longer: journal-retention says how long old log is kept", dir, before)
	}
	if names, err := vfs.OS.List(newDir); len(names) > 0 {
		return "", fmt.Errorf("%s is not empty", newDir)
	} else if errors.Is(err, fs.ErrNotExist) {
		defer func() { _ = os.Remove(newDir) }() // It stays once it has the file.
	}
	work := filepath.Join(newDir, "unfinished")
	if err := os.MkdirAll(work, 0o700); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(work)) }()
	if err := rebuild(work, all[len(all)-1], before, settings); err != nil {
		return "", err
	}
	path = filepath.Join(newDir, dumpName)
	if err := os.Rename(filepath.Join(work, dumpName), path); err != nil {
		return "", err
	}
	return path, vfs.OS.SyncDir(newDir)
}

// rebuild has a server import the past as an append-only file, and save it.
func rebuild(work string, s history.Span, before Position, settings []string) error {
	const pastName = "past.aof"
	if err := vfs.Publish(vfs.OS, filepath.Join(work, pastName), func(w io.Writer) error { return writePast(w, s, before) }); err != nil {
		return err
	}
	work, err := filepath.Abs(work)
	if err != nil {
		return err
	}
	// The settings may be all of the real server's. These keep this one away from its files, sockets and peers.
	own := []string{"--dir", work, "--appendonly", "no", "--save", "86400 1", "--appendfilename", pastName, "--dbfilename", dumpName,
		"--requirepass", rand.Text(), "--replicaof", "no one", "--group", "", "--cluster-enabled", "no", "--sentinel-port", "0",
		"--unixsocket", "", "--tls-port", "0", "--http-addr", ""}
	server, err := redstart.Start(redstart.Options{Logger: slog.New(slog.DiscardHandler), Args: slices.Concat(settings, own), Dir: work})
	if err != nil {
		return err
	}
	return server.Close()
}

func writePast(w io.Writer, s history.Span, before Position) error {
	snapshot, err := os.Open(s.Snapshot)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, snapshot)
	if err = errors.Join(err, snapshot.Close()); err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 1<<20)
	// A transaction that the position cuts short has no EXEC, so the import drops it.
	err = walk(s, func(c *command) (err error) {
		switch {
		case c.Offset == before.Offset:
			return errFound
		case c.Offset > before.Offset:
			return io.EOF
		case c.isData():
			_, err = out.Write(c.raw)
		}
		return err
	})
	switch err {
	case errFound:
		return out.Flush()
	case nil, io.EOF:
		return fmt.Errorf("no command that is kept has the position %v", before)
	}
	return err
}
