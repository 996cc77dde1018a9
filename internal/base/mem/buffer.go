package mem

import (
	"math/bits"
	"sync"
	"unsafe"
)

// Buffers for input and output are on Go's heap, and are borrowed only while they hold
// something. So an idle connection has none, and each core keeps reusing ones that are in its cache.

const (
	minBufferBits = 9
	maxBufferBits = 24
	// MaxReusedBufferBytes is the size of the largest buffers that are reused.
	MaxReusedBufferBytes = 1 << maxBufferBits
)

// spareBuffers[i] holds the first bytes of buffers of at least 1<<i bytes.
var spareBuffers [maxBufferBits + 1]sync.Pool

func bufferBits(bytes int) int { return bits.Len(uint(max(bytes, 1<<minBufferBits) - 1)) }

// BufferSize is the capacity of the buffer that Borrow returns.
func BufferSize(bytes int) int {
	if bytes > MaxReusedBufferBytes {
		return bytes
	}
	return 1 << bufferBits(bytes)
}

// Borrow returns an empty buffer with room for that many bytes. Beyond its length it holds old data.
func Borrow(bytes int) []byte {
	if buf := BorrowSpare(bytes); buf != nil {
		return buf
	}
	return make([]byte, 0, BufferSize(bytes))
}

// BorrowSpare is Borrow, but returns nil rather than allocate.
func BorrowSpare(bytes int) []byte {
	if size := bufferBits(bytes); size <= maxBufferBits {
		if first, ok := spareBuffers[size].Get().(*byte); ok {
			return unsafe.Slice(first, 1<<size)[:0]
		}
	}
	return nil
}

// Return lets a buffer be reused. It may be any slice of Go's heap that nothing else refers to, or nil.
func Return(buf []byte) {
	if size := bits.Len(uint(cap(buf))) - 1; size >= minBufferBits && size <= maxBufferBits {
		spareBuffers[size].Put(unsafe.SliceData(buf))
	}
}
