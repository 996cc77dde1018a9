package engine

import (
	"bytes"

	"github.com/redstartdb/redstart/internal/engine/arguments"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// An Error is an error reply. Its text starts with a code, such as ERR.
type Error = resp.Error

// Errorf is resp.Errorf.
func Errorf(format string, args ...any) error { return resp.Errorf(format, args...) }

// A CountedError is the error of a script's command, passed on by the script. It is in the statistics already.
type CountedError string

func (e CountedError) Error() string { return string(e) }

// The errors that many commands share.
const (
	ErrSyntax      Error = arguments.ErrSyntax
	ErrWrongType   Error = "WRONGTYPE Operation against a key holding the wrong kind of value"
	ErrNotInteger  Error = arguments.ErrNotInteger
	ErrNotFloat    Error = arguments.ErrNotFloat
	ErrNotPositive Error = arguments.ErrNotPositive
	ErrOutOfRange  Error = "ERR value is out of range"
	ErrOverflow    Error = "ERR increment or decrement would overflow"
	ErrNoSuchKey   Error = "ERR no such key"
	ErrDBIndex     Error = "ERR DB index is out of range"
	// ErrReplyTooLarge refuses a request whose reply could never be buffered.
	ErrReplyTooLarge Error = "ERR value is out of range: the reply would be too large"
)

const maxQuotedBytes = 128

// Quotable returns as much of an argument as Redis quotes in an error: up to 128 bytes or a NUL.
func Quotable(arg []byte) string {
	arg, _, _ = bytes.Cut(arg[:min(len(arg), maxQuotedBytes)], []byte{0})
	return string(arg)
}
