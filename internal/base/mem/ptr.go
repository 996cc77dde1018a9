package mem

import "unsafe"

// A Ptr is the address of a T on the Go heap, hidden from the collector: storing one needs no
// write barrier, and it may lie in memory that is never scanned. Something else must keep the T alive.
type Ptr[T any] uintptr

// PtrTo returns the address of a T, which must not be on a goroutine's stack.
func PtrTo[T any](p *T) Ptr[T] { return Ptr[T](unsafe.Pointer(p)) }

// Get returns the T at p.
//
//go:nocheckptr
func (p Ptr[T]) Get() *T { return (*T)(unsafe.Add(nil, p)) }

// Slice returns the n values that start at p.
//
//go:nocheckptr
func (p Ptr[T]) Slice(n int) []T { return unsafe.Slice((*T)(unsafe.Add(nil, p)), n) }

// Step returns the element n places after p, which must be in the same array.
func Step[T any](p *T, n int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(p), n*int(unsafe.Sizeof(*p))))
}

// FloatAt reads a word as a float64. Unlike math.Float64frombits, it loads it straight into a floating-point register.
func FloatAt(p *uint64) float64 { return *(*float64)(unsafe.Pointer(p)) }

// StringAt views the n bytes at p as a string, which must not be kept once they change.
//
//go:nocheckptr
func StringAt(p Ptr[byte], n uint32) string { return unsafe.String((*byte)(unsafe.Add(nil, p)), n) }
