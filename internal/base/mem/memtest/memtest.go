// Package memtest gives tests a heap that reports leaks.
package memtest

import "github.com/redstartdb/redstart/internal/base/mem"

// T is the part of testing.TB, and of rapid's T, that this package needs.
type T interface {
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatal(args ...any)
	Failed() bool
}

// New returns a pool and a heap of it. The test fails if it ends with memory still allocated.
func New(t T) (*mem.Pool, *mem.Heap) {
	pool, err := mem.NewPool()
	if err != nil {
		t.Fatal(err)
	}
	heap := pool.NewHeap()
	t.Cleanup(func() {
		heap.Flush()
		if !t.Failed() && (pool.Used() != 0 || pool.Held() != 0) {
			t.Errorf("leak: %d bytes in use, on pages of %d bytes", pool.Used(), pool.Held())
		}
		pool.Close()
	})
	return pool, heap
}
