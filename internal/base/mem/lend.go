package mem

import "os"

// The kernel can send pages without copying them, but does not say when it has done with them.
// So an allocation that has been lent to it stays pinned for good, and its pages are replaced when it is freed.

const (
	// LendableBytes is the size from which on lending a text costs less than copying it.
	LendableBytes = 16 << 10

	// Replacing the pages costs about as much as this many copies.
	readsBeforeLending = 4
	// maxLentBytes are replaced in about a millisecond.
	maxLentBytes = 16 << 20
)

var canLend = !checked && os.Getpagesize() == PageBytes

// Lend reports whether the kernel may keep referring to a text, which is either pinned or not in the arena.
// It agrees for those that are read much more often than written.
func Lend(text []byte) bool {
	if len(text) < LendableBytes || !canLend || !inArena(text) {
		return false
	}
	s := signpost(RefOf(text)).span().get()
	if s.pins.Load()&lent != 0 {
		return true
	}
	if s.reads.Load() < readsBeforeLending || s.bytes() > maxLentBytes {
		return false
	}
	s.pins.Or(lent)
	return true
}

// takeBack leaves the kernel any pages that it was lent. If that fails, the span can never be used again.
func (s *span) takeBack() bool {
	return s.pins.Load()&lent == 0 || discard(s.start().Bytes(s.bytes())) == nil
}
