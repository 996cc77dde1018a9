// Package resp reads requests and writes replies in Redis's protocol, versions 2 and 3.
package resp

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/number"
)

const (
	maxLineBytes = 64 << 10 // of an inline request or a length line

	manyArgs = 4096

	maxArgsBeforeAuth      = 10
	maxBulkBytesBeforeAuth = 16 << 10
)

// A ProtocolError is a request that cannot be read. The stream cannot go on after it.
type ProtocolError string

func (e ProtocolError) Error() string { return "ERR Protocol error: " + string(e) }

// A Parser splits a stream into requests. It allocates only for arguments that have arrived.
type Parser struct {
	MaxBulkBytes    int
	Unauthenticated bool // apply the small limits

	// MayList, if set, is asked before the arguments of a whole request with very many are listed.
	// If it says no, the request has just one argument, which is nil.
	MayList func(args int) bool

	// Strict says whether the last request was exactly what AppendCommand makes of its
	// arguments. Like Redis, the Parser does not insist on what stands in place of a line break.
	Strict bool

	// How far an incomplete request has been checked, so that one arriving in many reads costs linear time.
	checkedBytes, missingArgs int
	// After Drop, bytesToDrop come before the missing arguments.
	dropping    bool
	bytesToDrop int
}

// Reset forgets an incomplete request, for a caller that goes back to an earlier one.
func (p *Parser) Reset() { p.checkedBytes = 0 }

// Parse appends the arguments of the request at the start of in to args, and
// returns how many bytes it took. An empty request appends nothing. Arguments
// point into in. If size is zero the request is incomplete, and the next call
// must start at the same request.
func (p *Parser) Parse(in []byte, args [][]byte) (_ [][]byte, size int, err error) {
	if len(in) == 0 {
		return args, 0, nil
	}
	if p.dropping {
		return p.parseDropped(in, args)
	}
	if in[0] != '*' {
		p.Strict = false
		return parseInline(in, args)
	}
	if p.checkedBytes > 0 {
		if _, size, err = p.bulks(in, p.checkedBytes, p.missingArgs, args, false); size == 0 {
			return args, 0, err
		}
		p.checkedBytes = 0
	}
	count, at := lengthLine(in, 0)
	switch {
	case at == 0 && len(in) > maxLineBytes:
		return args, 0, ProtocolError("too big mbulk count string")
	case at == 0:
		return args, 0, nil
	case count > math.MaxInt32:
		return args, 0, ProtocolError("invalid multibulk length")
	case count > maxArgsBeforeAuth && p.Unauthenticated:
		return args, 0, ProtocolError("unauthenticated multibulk length")
	}
	p.Strict = in[at-1] == '\n'
	if count > manyArgs {
		if size == 0 {
			_, size, err = p.bulks(in, at, int(count), nil, false)
		}
		switch {
		case size == 0:
			return args, 0, err
		case p.MayList != nil && !p.MayList(int(count)):
			return append(args, nil), size, nil
		}
		args = slices.Grow(args, int(count))
	}
	all, size, err := p.bulks(in, at, int(count), args, true)
	if size == 0 {
		return args, 0, err
	}
	return all, size, nil
}

// bulks reads count bulk strings from offset at, and returns the offset after them or zero.
func (p *Parser) bulks(in []byte, at, count int, args [][]byte, keep bool) ([][]byte, int, error) {
	for ; count > 0; count-- {
		start, length, err := p.bulkHeader(in, at)
		if err != nil {
			return args, 0, err
		}
		if start == 0 || length > len(in)-start-2 {
			break
		}
		end := start + length
		if binary.LittleEndian.Uint16(in[end:]) != crlf {
			p.Strict = false
		}
		if keep {
			args = append(args, in[start:end:end])
		}
		at = end + 2
	}
	if count > 0 {
		p.checkedBytes, p.missingArgs = at, count
		return args, 0, nil
	}
	return args, at, nil
}

const crlf = '\r' | '\n'<<8

// bulkHeader reads the length at offset at, and returns where the string starts, or zero if the line is incomplete.
func (p *Parser) bulkHeader(in []byte, at int) (start, length int, err error) {
	n, start := lengthLine(in, at)
	switch {
	case start == 0 && len(in)-at > maxLineBytes:
		err = ProtocolError("too big bulk count string")
	case start == 0:
	case in[at] != '$':
		err = ProtocolError("expected '$', got '" + string(in[at:at+1]) + "'")
	case n < 0 || n == notANumber || n > int64(p.MaxBulkBytes):
		err = ProtocolError("invalid bulk length")
	case n > maxBulkBytesBeforeAuth && p.Unauthenticated:
		err = ProtocolError("unauthenticated bulk length")
	case in[start-1] != '\n':
		p.Strict = false
	}
	return start, int(n), err
}

// notANumber is over every limit.
const notANumber = math.MaxInt64

// lengthLine reads the number after the marker at offset at, and returns the
// offset of the next line, or zero if this one is incomplete.
func lengthLine(in []byte, at int) (n int64, next int) {
	line := in[at:]
	if len(line) >= 4 && line[2] == '\r' && line[1]-'0' <= 9 {
		return int64(line[1] - '0'), at + 4
	}
	if len(line) >= 5 && line[3] == '\r' && line[1]-'1' <= 8 && line[2]-'0' <= 9 {
		return int64(line[1]-'0')*10 + int64(line[2]-'0'), at + 5
	}
	end := bytes.IndexByte(line, '\r')
	if end < 0 || end+2 > len(line) {
		return 0, 0
	}
	n, ok := number.ParseInt(line[min(1, end):end])
	if !ok {
		n = notANumber
	}
	return n, at + end + 2
}

func parseInline(in []byte, args [][]byte) ([][]byte, int, error) {
	line, _, found := bytes.Cut(in, []byte("\n"))
	if !found {
		if len(in) > maxLineBytes {
			return args, 0, ProtocolError("too big inline request")
		}
		return args, 0, nil
	}
	words, ok := SplitArgs(bytes.TrimSuffix(line, []byte("\r")))
	if !ok {
		return args, 0, ProtocolError("unbalanced quotes in request")
	}
	return append(args, words...), len(line) + 1, nil
}

// AppendCommand appends a request.
func AppendCommand[T string | []byte](dst []byte, args ...T) []byte {
	dst = AppendHeader(dst, '*', len(args))
	for _, arg := range args {
		dst = AppendBulk(dst, arg)
	}
	return dst
}
