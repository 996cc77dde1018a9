package mem

import (
	"fmt"
	"math"
	"sync"
)

const (
	commitStepBytes = commitStepPages * PageBytes
	minArenaBytes   = 2 * commitStepBytes
	// goStepBytes is how much address space Go's runtime takes at a time.
	goStepBytes = 64 << 20
	unlimited   = math.MaxInt64 / 4
)

// spareAddressBytes is set with the arena.
var spareAddressBytes int64 = unlimited

// openArena reserves the arena. Under ulimit -v or -d it takes two thirds of
// what is left, as neither it nor Go's runtime ever gives addresses back.
var openArena = sync.OnceValue(func() (err error) {
	size := int64(maxArenaBytes)
	if left := addressBytesLeft(); left < unlimited && !checked {
		size = min(size, (left-goStepBytes)/3*2)
		if size < minArenaBytes {
			const neededBytes = goStepBytes + minArenaBytes/2*3
			return fmt.Errorf("the limit on the address space (ulimit -v or -d) is too low: raise it by at least %d MB", (neededBytes-left)>>20+1)
		}
		const bookkeepingShare = 100 // one part in this many
		spareAddressBytes = left - goStepBytes - size - size/bookkeepingShare
	}
	for ; size >= minArenaBytes; size /= 2 {
		if err = arena.reserve(int(size/commitStepBytes) * commitStepPages); err == nil {
			return nil
		}
	}
	return fmt.Errorf("reserving address space: %w", err)
})

// The functions below need a Pool to have been made.

// Capacity is the size of the arena.
func Capacity() int64 { return int64(len(arena.regions[0])) }

// SpareAddressBytes is the address space that the arena leaves for Go's heap. It is vast unless the process is limited.
func SpareAddressBytes() int64 { return spareAddressBytes }

// BytesOnGoHeap is how much of Go's heap is the arena: none, unless the build is Checked.
func BytesOnGoHeap() (bytes int64) {
	if checked {
		for _, region := range arena.regions {
			bytes += int64(len(region))
		}
	}
	return bytes
}

// Occupancy returns the memory that the arena takes if all that is allocated has been written, the part
// of that which is free and not yet given back, and the size of an allocation that it surely has a place for.
func Occupancy() (occupied, free, largest int64) {
	a := &arena
	a.mu.Lock()
	defer a.mu.Unlock()
	pages := uint32(len(a.classOfPage)) - a.frontier - 1
	for _, bins := range a.free {
		for _, bin := range bins {
			if bin.head != 0 {
				pages = max(pages, bin.head.get().pages)
			}
		}
	}
	bookkeeping := int64(a.frontier)*int64(SizeOf[spanID]()+1) + int64(a.spanCount)*int64(SizeOf[span]())
	return int64(a.frontier-a.freePages[cleanRun])<<pageShift + bookkeeping, int64(a.freePages[dirtyRun]) << pageShift, int64(pages) << pageShift
}
