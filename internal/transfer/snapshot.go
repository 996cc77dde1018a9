package transfer

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

var errCutShort = fmt.Errorf("the server closed the connection: %w", io.ErrUnexpectedEOF)

// ReceiveSnapshot sends SYNC, and copies the file that it brings. If the server gives its size, expect is told.
func ReceiveSnapshot(c *client.Conn, w io.Writer, expect func(bytes int64)) error {
	c.Send("SYNC")
	if err := c.Flush(); err != nil {
		return err
	}
	header := ""
	for header == "" { // The server sends empty lines while it prepares.
		line, err := c.Reader.ReadSlice('\n')
		if err != nil {
			return fmt.Errorf("waiting for the snapshot: %w", err)
		}
		header = strings.TrimSpace(string(line))
	}
	if mark, ok := strings.CutPrefix(header, "$EOF:"); ok && mark != "" {
		return copyUntil(w, c, []byte(mark))
	}
	size, err := strconv.ParseUint(header[1:], 10, 63)
	if header[0] != '$' || err != nil {
		return fmt.Errorf("SYNC failed: %w", client.ReplyError(strings.TrimPrefix(header, "-")))
	}
	expect(int64(size))
	_, err = io.CopyN(w, c, int64(size))
	if err == io.EOF {
		return errCutShort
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
			return errCutShort
		}
		if readErr != nil {
			return readErr
		}
		held = copy(buffer, data[sure:])
	}
}
