package server

import (
	"sync"

	"github.com/redstartdb/redstart/internal/base/bulk"
)

// Buffers are borrowed only while they hold something, so an idle connection has
// none, and each core keeps reusing ones that are in its cache.

const (
	inputBytes          = 64 << 10
	minReadBytes        = 4 << 10
	maxPooledReplyBytes = 4 << 20
)

var (
	inputBuffers = sync.Pool{New: func() any { return new([inputBytes]byte) }}
	replyBuffers = sync.Pool{New: func() any { return new([]byte) }}
)

// An input holds what has been read and not yet run. It grows only as bytes arrive.
type input struct {
	buf   []byte
	start int
}

func (in *input) bytes() []byte { return in.buf[in.start:] }

// space returns room to read into.
func (in *input) space() []byte {
	switch waiting := in.bytes(); {
	case in.buf == nil:
		in.buf = inputBuffers.Get().(*[inputBytes]byte)[:0]
	case in.mustGrow():
		grown := bulk.Clone(waiting, 2*cap(in.buf))
		in.drop()
		in.buf = grown
	case cap(in.buf)-len(in.buf) < minReadBytes:
		in.buf, in.start = append(in.buf[:0], waiting...), 0
	}
	return in.buf[len(in.buf):cap(in.buf)]
}

// mustGrow reports whether space would make a larger buffer.
func (in *input) mustGrow() bool {
	return cap(in.buf)-len(in.buf) < minReadBytes && len(in.bytes()) > cap(in.buf)/2
}

func (in *input) filled(n int) { in.buf = in.buf[:len(in.buf)+n] }

// advance drops n bytes that have been run.
func (in *input) advance(n int) {
	if in.start += n; in.start == len(in.buf) {
		in.drop()
	}
}

func (in *input) drop() {
	if cap(in.buf) == inputBytes {
		inputBuffers.Put((*[inputBytes]byte)(in.buf[:inputBytes]))
	}
	*in = input{}
}
