package aof

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

const readBytes = 64 << 10

// ReadCommands passes the commands in r to apply, many at a time, and never
// part of a transaction. It returns how many bytes at the end were left out, being
// an unfinished command or transaction. Errors give offsets that count from start.
func ReadCommands(r io.Reader, start int64, apply func(commands []byte) error) (dropped int, err error) {
	s := splitter{parser: resp.Parser{MaxBulkBytes: math.MaxInt}, offset: start, apply: apply}
	for {
		s.buf = slices.Grow(s.buf, readBytes)
		n, readErr := r.Read(s.buf[len(s.buf):cap(s.buf)])
		s.buf = s.buf[:len(s.buf)+n]
		if err := s.split(); err != nil {
			return 0, err
		}
		if readErr == io.EOF {
			return len(s.buf), nil
		}
		if readErr != nil {
			return 0, readErr
		}
	}
}

// A splitter holds the input that has not been applied.
type splitter struct {
	parser        resp.Parser
	apply         func([]byte) error
	buf           []byte
	offset        int64 // of buf in the file
	parsed        int   // bytes of buf
	inTransaction bool
	args          [][]byte
}

// split applies and drops what is complete.
func (s *splitter) split() error {
	complete, kept := 0, s.parsed // Commands move down over annotations, to end at kept.
	for s.parsed < len(s.buf) {
		size, isCommand, err := s.next(s.buf[s.parsed:])
		if err != nil {
			return fmt.Errorf("offset %d: %w", s.offset+int64(s.parsed), err)
		}
		if size == 0 {
			break
		}
		if isCommand {
			kept += copy(s.buf[kept:], s.buf[s.parsed:][:size])
		}
		if s.parsed += size; !s.inTransaction {
			complete = kept
		}
	}
	if complete > 0 {
		if err := s.apply(s.buf[:complete]); err != nil {
			return fmt.Errorf("after offset %d: %w", s.offset, err)
		}
	}
	if complete > 0 || kept < s.parsed {
		s.offset += int64(s.parsed - (kept - complete))
		s.buf = append(append(s.buf[:0], s.buf[complete:kept]...), s.buf[s.parsed:]...)
		s.parsed = kept - complete
	}
	return nil
}

// next returns the size of the command or annotation that opens in, or zero if it is incomplete.
// An unpaired MULTI or EXEC, as Redis 4 and earlier can leave, counts as an annotation.
func (s *splitter) next(in []byte) (size int, isCommand bool, err error) {
	switch in[0] {
	case '#':
		return bytes.IndexByte(in, '\n') + 1, false, nil
	case '*':
	default:
		return 0, false, errors.New("expected a command")
	}
	if s.args, size, err = s.parser.Parse(in, s.args[:0]); size == 0 {
		return 0, false, err
	}
	switch {
	case len(s.args) == 0 || !bytes.HasSuffix(in[:size], []byte("\r\n")):
		return 0, false, errors.New("malformed command")
	case bytes.EqualFold(s.args[0], []byte("multi")):
		isCommand, s.inTransaction = !s.inTransaction, true
	case bytes.EqualFold(s.args[0], []byte("exec")):
		isCommand, s.inTransaction = s.inTransaction, false
	default:
		isCommand = true
	}
	return size, isCommand, nil
}
