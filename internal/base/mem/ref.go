// Package mem holds user data outside the Go heap, where the collector neither
// scans it nor needs headroom for it. It is the only package that uses unsafe.
//
// There are three layers:
//
//	arena  one per process: a reserved address range, handed out in runs of pages
//	Pool   one per server: slabs of equal objects, a lock per size class
//	Heap   one per shard: a few cached objects per class, no lock
//
// Memory allocated by one Heap may be freed by any Heap of the same Pool.
//
// Under the build tags race or memcheck the arena lives on the Go heap and freed
// memory is poisoned, so that the race detector and tests see misuse.
package mem

import (
	"encoding/binary"
	"unsafe"
)

// A Ref is the address of allocated memory, as an offset into the arena. Adding
// to it gives an address inside the allocation. Zero refers to nothing.
type Ref uint64

const (
	// RefBytes is the size of a stored Ref, which limits a process to 1 TB of data.
	RefBytes = 5
	// RefMask keeps the bits that a Ref can use.
	RefMask = 1<<(8*RefBytes) - 1
	// LineBytes is the size of a cache line. Allocations of a multiple of it are aligned to it.
	LineBytes = 64
)

// Checked reports whether this is a build in which misuse of memory shows.
const Checked = checked

// base is the start of the arena. It is set before the first Pool exists and never changes.
var base unsafe.Pointer

// Bytes returns the n bytes at r. They are valid until the allocation is freed.
func (r Ref) Bytes(n int) []byte {
	return (*[RefMask]byte)(unsafe.Add(base, r))[:n:n]
}

// As views the memory at r as a T, which must hold no Go pointers. An
// allocation is aligned to 8 bytes if its size is a multiple of 8.
func As[T any](r Ref) *T { return (*T)(unsafe.Add(base, r)) }

// Slice views the memory at r as n values of T, on the terms of As.
func Slice[T any](r Ref, n int) []T { return unsafe.Slice(As[T](r), n) }

// SizeOf is the size of a T in bytes.
func SizeOf[T any]() int {
	var value *T
	return int(unsafe.Sizeof(*value))
}

// Cast views b as values of T, on the terms of As.
func Cast[T any](b []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/SizeOf[T]())
}

// String views b as a string, which must not be kept once b changes.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// StringBytes views s as bytes, which must not be changed.
func StringBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// BytesOf views a T, which must hold no Go pointers, as bytes.
func BytesOf[T any](p *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(p)), SizeOf[T]()) }

// Address returns where b starts, for a raw system call. b must be on the Go heap and kept alive meanwhile.
func Address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// RefOf returns where b starts, for bytes that lie in the arena.
func RefOf(b []byte) Ref { return Ref(Address(b) - uintptr(base)) }

// A PackedRef is a Ref as it is stored.
type PackedRef [RefBytes]byte

// Get returns the stored Ref.
func (p *PackedRef) Get() Ref { return Ref(binary.LittleEndian.Uint32(p[:])) | Ref(p[4])<<32 }

// Set stores r.
func (p *PackedRef) Set(r Ref) {
	binary.LittleEndian.PutUint32(p[:], uint32(r))
	p[4] = byte(r >> 32)
}

// Peekable reports whether the line at r can be read without holding its
// owner's lock. The arena is never unmapped, so such a read cannot fault, but
// it may see anything: use what it finds only to choose what to prefetch.
func (r Ref) Peekable() bool { return !checked && uint64(r) < arena.readableBytes.Load() }

// PeekableBytes is the start of the arena, as far as it is Peekable.
func PeekableBytes() []byte {
	if checked {
		return nil
	}
	return Ref(0).Bytes(int(arena.readableBytes.Load()))
}

// Prefetch asks the processor to load the line at r. Any r is harmless.
func (r Ref) Prefetch() { prefetch(uintptr(base) + uintptr(r)) }

// PrefetchRange prefetches the lines that hold the n bytes at r.
func (r Ref) PrefetchRange(n int) { prefetchRange(uintptr(base)+uintptr(r), uintptr(n)) }

// PrefetchEach prefetches the first n bytes, at most a line's worth, at each Ref.
// Unlike PrefetchRange, it has no branch that depends on where they lie.
// Bits above those of a Ref are ignored.
func PrefetchEach[T ~uint64](refs []T, n int) {
	prefetchEach(uintptr(base), uintptr(base)+uintptr(n-1), unsafe.Slice((*Ref)(unsafe.Pointer(unsafe.SliceData(refs))), len(refs)))
}

// PrefetchBytes prefetches the lines that hold b.
func PrefetchBytes(b []byte) {
	prefetchRange(Address(b), uintptr(len(b)))
}

// PrefetchPointer prefetches the line that p points to.
func PrefetchPointer[T any](p *T) { prefetch(uintptr(unsafe.Pointer(p))) }

// PrefetchForWrite prefetches the line that p points to and takes it from other cores.
func PrefetchForWrite[T any](p *T) { prefetchForWrite(uintptr(unsafe.Pointer(p))) }
