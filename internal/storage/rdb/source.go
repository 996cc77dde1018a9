package rdb

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
)

const (
	fillBytes    = 32 << 10  // most that is copied ahead of need
	releaseBytes = 256 << 10 // consumed bytes that make compacting the window worthwhile
	maxLZFRatio  = 88        // three bytes stand for at most 264
	pauseBytes   = 1 << 10   // consumed bytes after which More releases what it may
	maxCount     = 1 << 40   // far above any real size or count, and safe to add and multiply
)

// A source decodes the format's primitives from a window on the input.
//
// Slices that it returns stay valid until release: in between, the window only grows.
// It copies from the bufio.Reader by peeking, and discards there only bytes known to be
// part of the RDB, so whatever follows is left for the next user.
//
// The first error sticks, and reads then return zeros. Loops over a declared count must check err.
type source struct {
	buf     []byte
	pos     int
	scratch []byte // expanded and formatted strings
	err     error
	// pauseAt is the position from which More has to look up: see moveOn.
	pauseAt     int
	held        bool // the window must not move on
	takesDirect bool
	skipped     Extent // its Bytes count only what compression saves

	in     *bufio.Reader // nil when buf is the whole input
	admit  func(bytes int) error
	peeked int    // bytes at the end of buf that in still holds
	base   int64  // offset of buf[0] in the input
	size   int64  // length of the input, or 0 if unknown
	sum    uint64 // checksum of the input before buf[0]
}

func (s *source) offset() int64 { return s.base + int64(s.pos) }

func (s *source) fail(err error) {
	if s.err == nil {
		s.err = fmt.Errorf("at offset %d: %w", s.offset(), err)
		s.buf, s.pauseAt = s.buf[:s.pos], 0
	}
}

func (s *source) corrupt(what string) {
	if s.err == nil {
		s.fail(fmt.Errorf("%w: %s", ErrCorrupt, what))
	}
}

// fill extends the window to n unread bytes. It grows only as they arrive.
func (s *source) fill(n int) bool {
	if s.in == nil || s.size > 0 && int64(n) > s.size-s.offset() {
		s.fail(io.ErrUnexpectedEOF)
	}
	for s.err == nil && len(s.buf)-s.pos < n {
		s.discard(s.peeked)
		if _, err := s.in.Peek(1); errors.Is(err, io.EOF) {
			s.fail(io.ErrUnexpectedEOF)
		} else if err != nil {
			s.fail(err)
		} else {
			next, _ := s.in.Peek(min(s.in.Buffered(), fillBytes)) // Buffered bytes cannot fail.
			s.take(next)
		}
	}
	return s.err == nil
}

// take adds peeked bytes to the window.
func (s *source) take(next []byte) {
	growth := 0
	if len(next) > cap(s.buf)-len(s.buf) {
		growth = max(len(next), len(s.buf))
	}
	if s.admit != nil {
		if err := s.admit(len(next) + growth); err != nil {
			s.fail(err)
			return
		}
	}
	s.buf, s.peeked = append(slices.Grow(s.buf, growth), next...), len(next)
}

func (s *source) discard(n int) {
	_, _ = s.in.Discard(n) // They were peeked, so they are there.
	s.peeked -= n
}

// release ends the life of every slice returned so far.
func (s *source) release() {
	s.scratch = s.scratch[:0]
	if s.pos >= releaseBytes && s.in != nil {
		s.compact()
	}
}

// moveOn is Value.More from pauseAt on: after an error, at the end of a hold, or every pauseBytes.
func (s *source) moveOn() bool {
	if s.held || s.err != nil {
		return false
	}
	s.release()
	s.pauseAt = s.pos + pauseBytes
	return true
}

// compact drops the consumed part of the window, adding it to the checksum.
func (s *source) compact() {
	s.sum = updateCRC(s.sum, s.buf[:s.pos])
	s.buf = s.buf[:copy(s.buf, s.buf[s.pos:])]
	s.base, s.pos = s.offset(), 0
}

// finish leaves the bufio.Reader just past the last byte read.
func (s *source) finish() { s.discard(s.peeked - (len(s.buf) - s.pos)) }

// bytes returns the next n bytes, or nil after an error.
func (s *source) bytes(n int) []byte {
	if n > len(s.buf)-s.pos && !s.fill(n) {
		return nil
	}
	s.pos += n
	return s.buf[s.pos-n : s.pos : s.pos]
}

var zeros [16]byte

// fixed returns the next n bytes, at most 16, or as many zeros after an error.
func (s *source) fixed(n int) []byte {
	if b := s.bytes(n); b != nil {
		return b
	}
	return zeros[:n]
}

func (s *source) byte() byte {
	if s.pos == len(s.buf) && !s.fill(1) {
		return 0
	}
	s.pos++
	return s.buf[s.pos-1]
}

func (s *source) int64() int64 { return int64(binary.LittleEndian.Uint64(s.fixed(8))) }

func (s *source) length() uint64 { return s.lengthFrom(s.byte()) }

func (s *source) lengthFrom(first byte) uint64 {
	switch {
	case first < len14:
		return uint64(first)
	case first < len32:
		return uint64(first-len14)<<8 | uint64(s.byte())
	case first == len32:
		return uint64(binary.BigEndian.Uint32(s.fixed(4)))
	case first == len64:
		return binary.BigEndian.Uint64(s.fixed(8))
	}
	s.corrupt("unknown length encoding")
	return 0
}

// count reads a length that counts bytes or elements.
func (s *source) count() int { return s.bounded(s.length()) }

func (s *source) bounded(n uint64) int {
	if n > maxCount {
		s.corrupt("length out of range")
		return 0
	}
	return int(n)
}

// stored reads a string as it is stored, and returns its first byte and payload.
// size is the expanded size of an LZF payload.
func (s *source) stored() (first byte, payload []byte, size int) {
	switch first = s.byte(); first {
	case strInt8, strInt16, strInt32:
		return first, s.fixed(1 << (first - strInt8)), 0
	case strLZF:
		n, size := s.count(), s.count()
		return first, s.bytes(n), size
	}
	return first, s.bytes(s.bounded(s.lengthFrom(first))), 0
}

// short reads a plain string of under 64 bytes, if that is what the window holds next.
func (s *source) short() ([]byte, bool) {
	if b := s.buf[s.pos:]; len(b) > len14 && b[0] < len14 {
		end := 1 + int(b[0])
		s.pos += end
		return b[1:end:end], true
	}
	return nil, false
}

func (s *source) skipString() {
	if _, ok := s.short(); ok {
		s.skipped.Texts++
		return
	}
	switch first, payload, size := s.stored(); first {
	case strInt8, strInt16, strInt32:
		s.skipped.Numbers++
	case strLZF:
		size = min(size, len(payload)*maxLZFRatio)
		s.skipped.Texts++
		s.skipped.Bytes += size - len(payload)
		s.skipped.Compressed = max(s.skipped.Compressed, size)
	default:
		s.skipped.Texts++
	}
}

func (s *source) string() []byte {
	if b, ok := s.short(); ok {
		return b
	}
	first, payload, size := s.stored()
	switch first {
	case strInt8, strInt16, strInt32:
		return decimal(&s.scratch, signed(payload))
	case strLZF:
		start, ok := len(s.scratch), false
		if s.scratch, ok = appendLZF(s.scratch, payload, size); !ok {
			s.corrupt("bad LZF data")
		}
		return slices.Clip(s.scratch[start:])
	}
	return payload
}

// ParseFloat returns NaN for text that is not a number.
func ParseFloat(text []byte) float64 {
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return math.NaN()
	}
	return f
}

// decimal formats n at the end of arena and returns the text.
func decimal(arena *[]byte, n int64) []byte {
	start := len(*arena)
	*arena = strconv.AppendInt(*arena, n, 10)
	return slices.Clip((*arena)[start:])
}

// signed decodes a little-endian two's-complement number of 1 to 8 bytes.
func signed(b []byte) int64 {
	n := int64(int8(b[len(b)-1]))
	for i := len(b) - 2; i >= 0; i-- {
		n = n<<8 | int64(b[i])
	}
	return n
}
