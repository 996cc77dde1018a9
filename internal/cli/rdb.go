package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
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
	s.conn.Send("SYNC")
	err = s.conn.Flush()
	if err == nil {
		err = writeWhole(s.opts.snapshotPath, s.receiveSnapshot)
	}
	if err == nil {
		warn("Transfer finished with success.")
	}
	return err
}

func (s *session) receiveSnapshot(w io.Writer) error {
	header := ""
	for header == "" { // The server sends empty lines while it prepares.
		line, err := s.conn.Reader.ReadSlice('\n')
		if err != nil {
			return fmt.Errorf("waiting for the snapshot: %w", err)
		}
		header = strings.TrimSpace(string(line))
	}
	if mark, ok := strings.CutPrefix(header, "$EOF:"); ok && mark != "" {
		return copyUntil(w, s.conn, []byte(mark))
	}
	size, err := strconv.ParseUint(header[1:], 10, 63)
	if header[0] != '$' || err != nil {
		return errors.New("SYNC failed: " + strings.TrimPrefix(header, "-"))
	}
	_, err = io.CopyN(w, s.conn, int64(size))
	if err == io.EOF {
		return errClosed
	}
	return err
}

// copyUntil copies all that comes before the mark.
func copyUntil(w io.Writer, r io.Reader, mark []byte) error {
	buffer, held := make([]byte, 64<<10+len(mark)), 0
	for {
		n, readErr := r.Read(buffer[held:])
		data, _, done := bytes.Cut(buffer[:held+n], mark)
		sure := len(data)
		if !done {
			sure = max(sure-len(mark), 0) // The mark may have begun.
		}
		if _, err := w.Write(data[:sure]); err != nil || done {
			return err
		}
		if readErr == io.EOF {
			return errClosed
		}
		if readErr != nil {
			return readErr
		}
		held = copy(buffer, data[sure:])
	}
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
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	err = errors.Join(write(f), f.Sync(), f.Close())
	if err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}
