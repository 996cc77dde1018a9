package engine

import (
	"bytes"
	"fmt"
)

// An Error is an error reply. Its text starts with a code, such as ERR.
type Error string

func (e Error) Error() string { return string(e) }

// A CountedError is the error of a script's command, passed on by the script. It is in the statistics already.
type CountedError string

func (e CountedError) Error() string { return string(e) }

// Errorf formats an Error. It cuts off huge texts, which would be copied several times on their way to the client.
func Errorf(format string, args ...any) error {
	const maxTextBytes = 64 << 10
	for i, arg := range args {
		switch text := arg.(type) {
		case []byte:
			args[i] = text[:min(len(text), maxTextBytes)]
		case string:
			args[i] = text[:min(len(text), maxTextBytes)]
		}
	}
	return Error(fmt.Sprintf(format, args...))
}

// The errors that many commands share.
const (
	ErrSyntax      Error = "ERR syntax error"
	ErrWrongType   Error = "WRONGTYPE Operation against a key holding the wrong kind of value"
	ErrNotInteger  Error = "ERR value is not an integer or out of range"
	ErrNotFloat    Error = "ERR value is not a valid float"
	ErrNotPositive Error = "ERR value is out of range, must be positive"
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
