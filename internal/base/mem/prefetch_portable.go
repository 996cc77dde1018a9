//go:build !(amd64 || arm64) || purego

package mem

// Prefetching is only a hint, so doing nothing is a faithful twin.

func prefetch(uintptr)                   {}
func prefetchForWrite(uintptr)           {}
func prefetchRange(_, _ uintptr)         {}
func prefetchEach(_, _ uintptr, _ []Ref) {}
