package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/redstartdb/redstart/internal/storage/vfs"
	"github.com/redstartdb/redstart/internal/transfer"
)

// fetchSnapshot asks for a snapshot as a replica would, and saves it for --rdb or --functions-rdb.
func (s *session) fetchSnapshot(context.Context) error {
	// An old server that refuses these two sends a snapshot all the same.
	_, err := s.conn.Pipeline([]string{"REPLCONF", "capa", "eof"}, []string{"REPLCONF", "rdb-only", "1"})
	if err == nil && s.opts.onlyFunctions {
		_, err = s.do("REPLCONF", "rdb-filter-only", "functions")
	}
	if err != nil {
		return err
	}
	err = writeWhole(s.opts.snapshotPath, func(w io.Writer) error { return transfer.ReceiveSnapshot(s.conn, w, func(int64) {}) })
	if err == nil {
		warn("Transfer finished with success.")
	}
	return err
}

// writeWhole replaces a file only once write has succeeded, so that a broken transfer spoils no earlier backup.
// A dash stands for standard output.
func writeWhole(path string, write func(io.Writer) error) error {
	if path == "-" {
		if isTerminal(os.Stdout) {
			return errors.New("a snapshot is not written to a terminal")
		}
		return write(os.Stdout)
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() { // A link, a pipe or a device must stay what it is.
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		return errors.Join(write(f), f.Close())
	}
	return vfs.Publish(vfs.OS, path, write)
}
