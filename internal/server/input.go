package server

import (
	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

const (
	minBufferBytes = 2 << 10
	minReadBytes   = 1 << 10
	// pipelineBytes is as much as is read before running it. Only a longer request makes a buffer grow beyond.
	pipelineBytes = 64 << 10

	// From this size on, a copy of a value costs more than the extra read that finds where to put it.
	minParcelBytes = 96 << 10
	// parcelTailBytes is room for the options that follow a value.
	parcelTailBytes = 256
)

// An input holds what has been read and not yet run, in a borrowed buffer. It grows only as bytes arrive.
// A request that stores a large string is read into a parcel instead, which the string then keeps.
type input struct {
	buf   []byte
	start int
	usual usualSize

	parcel      *mem.Parcel // that buf is, if any
	usualParcel usualSize
}

// A supplier has memory for inputs.
type supplier interface {
	mayGrowInput(bytes int) bool
	newParcel(command []byte, bytes int) *mem.Parcel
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

// isLarge reports whether a move to another buffer could take milliseconds.
func (in *input) isLarge() bool { return cap(in.buf) >= 2<<20 }

// space returns room to read into, or nil if that takes a new buffer that is refused.
func (in *input) space(from supplier) []byte {
	if in.buf == nil {
		in.buf = in.usual.borrow()
	} else if cap(in.buf)-len(in.buf) < minReadBytes {
		made := in.makeRoom(from)
		if !made {
			return nil
		}
	}
	return in.buf[len(in.buf):cap(in.buf)]
}

func (in *input) makeRoom(from supplier) bool {
	waiting := in.bytes()
	if parcel := in.parcelFor(waiting, from); parcel != nil {
		in.moveTo(parcel.Bytes()[:0])
		in.parcel, in.usual = parcel, 0
		in.usualParcel.note(cap(in.buf))
		return true
	}
	if len(waiting) < cap(in.buf)/2 {
		in.buf, in.start = append(in.buf[:0], waiting...), 0
		return true
	}
	grown := mem.BorrowSpare(2 * cap(in.buf))
	if grown == nil && !from.mayGrowInput(2*cap(in.buf)) {
		return false
	} else if grown == nil {
		grown = mem.Borrow(2 * cap(in.buf))
	}
	in.moveTo(grown)
	return true
}

// parcelFor believes the length that a request claims only once a good part has arrived, or the client has sent as much before.
func (in *input) parcelFor(waiting []byte, from supplier) *mem.Parcel {
	command, size := resp.Awaited(waiting)
	if size < minParcelBytes || size > max(8*len(waiting), 2*int(in.usualParcel)) {
		return nil
	}
	return from.newParcel(command, size+parcelTailBytes+minReadBytes)
}

// missing is how much must arrive, at least, before the first request can run.
func (in *input) missing() int {
	if in.buf == nil {
		return 0
	}
	_, size := resp.Awaited(in.bytes())
	return size - len(in.bytes())
}

func (in *input) moveTo(buf []byte) {
	buf = bulk.Append(buf, in.bytes())
	in.release()
	in.buf = buf
}

func (in *input) release() {
	if in.parcel != nil {
		in.parcel.Close()
		in.parcel = nil
	} else {
		mem.Return(in.buf)
	}
	in.buf, in.start = nil, 0
}

func (in *input) filled(n int) { in.buf = in.buf[:len(in.buf)+n] }

// advance drops n bytes that have been run.
func (in *input) advance(n int) {
	in.start += n
	if in.start == len(in.buf) {
		in.drop()
	} else if in.parcel != nil && n > 0 {
		in.moveTo(mem.Borrow(minBufferBytes)) // It may have been kept.
	}
}

// shrink moves what waits to a buffer that it fills better, if the present one is large.
func (in *input) shrink() {
	if size := max(2*len(in.bytes()), minBufferBytes); cap(in.buf) > 2*size {
		in.moveTo(mem.Borrow(size))
		in.usualParcel = 0
	}
}

func (in *input) drop() {
	if len(in.buf) > 0 && in.parcel == nil {
		in.usual.note(len(in.buf))
	}
	in.release()
}
