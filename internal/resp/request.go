// Package resp reads requests and writes replies in Redis's protocol, versions 2 and 3.
package resp

import (
	"bytes"
	"math"

	"github.com/redstartdb/redstart/internal/number"
)

const (
	maxLineBytes = 64 << 10 // of an inline request or a length line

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

	// How far an incomplete request has been checked, so that one arriving in many reads costs linear time.
	checkedBytes, missingArgs int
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
	if in[0] != '*' {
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
	all, size, err := p.bulks(in, at, int(count), args, true)
	if size == 0 {
		return args, 0, err
	}
	return all, size, nil
}

// bulks reads count bulk strings from offset at, and returns the offset after them or zero.
func (p *Parser) bulks(in []byte, at, count int, args [][]byte, keep bool) ([][]byte, int, error) {
	limit := uint64(p.MaxBulkBytes)
	if p.Unauthenticated {
		limit = maxBulkBytesBeforeAuth
	}
	for ; count > 0; count-- {
		var length int64
		var start int
		// Most lengths have one or two digits.
		if h := in[at:]; len(h) >= 5 && h[2] == '\r' && h[1]-'0' <= 9 {
			length, start = int64(h[1]-'0'), at+4
		} else if len(h) >= 5 && h[3] == '\r' && h[1]-'1' <= 8 && h[2]-'0' <= 9 {
			length, start = int64(h[1]-'0')*10+int64(h[2]-'0'), at+5
		} else if length, start = lengthLine(in, at); start == 0 {
			if len(h) > maxLineBytes {
				return args, 0, ProtocolError("too big bulk count string")
			}
			break
		}
		if in[at] != '$' || uint64(length) > limit {
			return args, 0, p.badBulk(in[at], length)
		}
		if int(length) > len(in)-start-2 {
			break
		}
		end := start + int(length)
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

func (p *Parser) badBulk(marker byte, length int64) error {
	switch {
	case marker != '$':
		return ProtocolError("expected '$', got '" + string([]byte{marker}) + "'")
	case length < 0 || length == notANumber || length > int64(p.MaxBulkBytes):
		return ProtocolError("invalid bulk length")
	}
	return ProtocolError("unauthenticated bulk length")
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
