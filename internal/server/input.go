package server

import (
	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/mem"
)

const (
	minBufferBytes = 2 << 10
	minReadBytes   = 1 << 10
	// pipelineBytes is as much as is read before running it. Only a longer request makes a buffer grow beyond.
	pipelineBytes = 64 << 10
)

// An input holds what has been read and not yet run, in a borrowed buffer. It grows only as bytes arrive.
type input struct {
	buf   []byte
	start int
	usual usualSize
}

// A usualSize is about the most that a connection has lately needed of a buffer. Starting with that much spares large values a copy.
type usualSize int

func (u *usualSize) note(bytes int) {
	*u = min(max(usualSize(bytes), *u-*u/16), mem.MaxReusedBufferBytes)
}

// borrow returns a buffer of the usual size, unless that would have to be allocated and is large.
func (u usualSize) borrow() []byte {
	size := max(int(u), minBufferBytes)
	if size > pipelineBytes {
		if buf := mem.BorrowSpare(size); buf != nil {
			return buf
		}
	}
	return mem.Borrow(min(size, pipelineBytes))
}

func (in *input) bytes() []byte { return in.buf[in.start:] }

// space returns room to read into, or nil if that takes a new buffer that mayAllocate refuses.
func (in *input) space(mayAllocate func(bytes int) bool) []byte {
	switch waiting := in.bytes(); {
	case in.buf == nil:
		in.buf = in.usual.borrow()
	case cap(in.buf)-len(in.buf) >= minReadBytes:
	case len(waiting) < cap(in.buf)/2:
		in.buf, in.start = append(in.buf[:0], waiting...), 0
	default:
		grown := mem.BorrowSpare(2 * cap(in.buf))
		if grown == nil && !mayAllocate(2*cap(in.buf)) {
			return nil
		} else if grown == nil {
			grown = mem.Borrow(2 * cap(in.buf))
		}
		in.moveTo(grown)
	}
	return in.buf[len(in.buf):cap(in.buf)]
}

func (in *input) moveTo(buf []byte) {
	buf = bulk.Append(buf, in.bytes())
	mem.Return(in.buf)
	in.buf, in.start = buf, 0
}

func (in *input) filled(n int) { in.buf = in.buf[:len(in.buf)+n] }

// advance drops n bytes that have been run.
func (in *input) advance(n int) {
	in.start += n
	if in.start == len(in.buf) {
		in.drop()
	}
}

// shrink moves what waits to a buffer that it fills better, if the present one is large.
func (in *input) shrink() {
	if size := max(2*len(in.bytes()), minBufferBytes); cap(in.buf) > 2*size {
		in.moveTo(mem.Borrow(size))
	}
}

func (in *input) drop() {
	if len(in.buf) > 0 {
		in.usual.note(len(in.buf))
	}
	mem.Return(in.buf)
	in.buf, in.start = nil, 0
}
