package client

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// Limits on a reply. Strings and aggregates have none: they grow as their bytes arrive.
const (
	MaxDepth     = 1024     // aggregates inside one another
	MaxLineBytes = 16 << 20 // a status, an error, a number or a header
)

// Types that exist on the wire but not in a Value.
const (
	blobError Kind = '!'
	attribute Kind = '|'
)

// ErrProtocol is wrapped by errors that mean the peer did not send RESP, or passed a limit.
var ErrProtocol = errors.New("protocol error")

// ReadValue reads one RESP2 or RESP3 reply, dropping its attributes. An error reply is
// a Value, not an error. It returns io.EOF only if the input ends between replies.
func ReadValue(r *bufio.Reader) (Value, error) {
	if _, err := r.Peek(1); err != nil {
		return Value{}, err
	}
	v, err := readValue(r, 0)
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return v, err
}

func readValue(r *bufio.Reader, depth int) (Value, error) {
	marker, err := r.ReadByte()
	if err != nil {
		return Value{}, err
	}
	switch kind := Kind(marker); kind {
	case Status, Error, Integer, Null, Bool, Double, BigNumber:
		return readScalar(r, kind)
	case Bulk, Verbatim, blobError:
		return readString(r, kind)
	case Array, Map, Set, Push:
		return readAggregate(r, kind, depth)
	case attribute:
		if _, err := readAggregate(r, Map, depth); err != nil {
			return Value{}, err
		}
		return readValue(r, depth+1)
	}
	return Value{}, fmt.Errorf("%w: a reply starts with %q", ErrProtocol, marker)
}

func readScalar(r *bufio.Reader, kind Kind) (Value, error) {
	line, err := readLine(r)
	if err != nil {
		return Value{}, err
	}
	v := Value{Kind: kind, Text: string(line)}
	valid := true
	switch kind {
	case Integer:
		v.Int, err = strconv.ParseInt(v.Text, 10, 64)
	case Double:
		_, err = strconv.ParseFloat(v.Text, 64)
	case BigNumber:
		digits := strings.TrimPrefix(v.Text, "-")
		valid = digits != "" && strings.Trim(digits, "0123456789") == ""
	case Null:
		valid = v.Text == ""
	case Bool:
		if valid = v.Text == "f"; v.Text == "t" {
			v.Int, valid = 1, true
		}
	}
	if err != nil || !valid {
		return Value{}, fmt.Errorf("%w: a malformed line after %q", ErrProtocol, byte(kind)) // It may be a stored value.
	}
	return v, nil
}

func readString(r *bufio.Reader, kind Kind) (Value, error) {
	size, err := readLength(r)
	if err != nil || size < 0 {
		return Value{Kind: Null}, err
	}
	var text strings.Builder
	for text.Len() < size {
		chunk, err := r.Peek(min(size-text.Len(), r.Size()))
		if err != nil {
			return Value{}, err
		}
		text.Grow(len(chunk)) // Doubles, where a bare Write would grow by quarters.
		text.Write(chunk)
		_, _ = r.Discard(len(chunk)) // Peeked bytes are there.
	}
	if rest, err := readLine(r); err != nil {
		return Value{}, err
	} else if len(rest) > 0 {
		return Value{}, fmt.Errorf("%w: a string is longer than declared", ErrProtocol)
	}
	v := Value{Kind: kind, Text: text.String()}
	switch kind {
	case blobError:
		v.Kind = Error
	case Verbatim:
		if size < 4 || v.Text[3] != ':' {
			return Value{}, fmt.Errorf("%w: a verbatim string lacks its format", ErrProtocol)
		}
		v.Text = v.Text[4:]
	}
	return v, nil
}

func readAggregate(r *bufio.Reader, kind Kind, depth int) (Value, error) {
	if depth >= MaxDepth {
		return Value{}, fmt.Errorf("%w: a reply is nested more than %d deep", ErrProtocol, MaxDepth)
	}
	count, err := readLength(r)
	if err != nil || count < 0 {
		return Value{Kind: Null}, err
	}
	if kind == Map {
		count *= 2
	}
	v := Value{Kind: kind}
	for range count {
		elem, err := readValue(r, depth+1)
		if err != nil {
			return Value{}, err
		}
		v.Elems = append(v.Elems, elem)
	}
	return v, nil
}

// readLength reads the rest of a header. A length of -1 stands for null.
func readLength(r *bufio.Reader) (int, error) {
	line, err := readLine(r)
	if err != nil {
		return 0, err
	}
	n, err := strconv.Atoi(string(line))
	if err != nil || n < -1 || n > math.MaxInt/2 {
		return 0, fmt.Errorf("%w: %.40q is not a length", ErrProtocol, line)
	}
	return n, nil
}

// readLine returns a line without its CRLF, valid until the next read.
func readLine(r *bufio.Reader) ([]byte, error) {
	var long []byte
	line, err := r.ReadSlice('\n')
	for err == bufio.ErrBufferFull && len(long) <= MaxLineBytes {
		long = append(long, line...)
		line, err = r.ReadSlice('\n')
	}
	if long != nil {
		line = append(long, line...)
	}
	switch {
	case len(line) > MaxLineBytes:
		return nil, fmt.Errorf("%w: a line is longer than %d bytes", ErrProtocol, MaxLineBytes)
	case err != nil:
		return nil, err
	case len(line) < 2 || line[len(line)-2] != '\r':
		return nil, fmt.Errorf("%w: a line does not end in CRLF", ErrProtocol)
	}
	return line[:len(line)-2], nil
}
