//go:build (amd64 || arm64) && !purego

package mem

func prefetch(address uintptr)
func prefetchForWrite(address uintptr)
func prefetchRange(address, bytes uintptr)

//go:noescape
func prefetchEach(first, last uintptr, offsets []Ref)
