package table

import (
	"encoding/binary"
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/mem"
)

const bucketSlots = 9

// A bucket is one cache line. Its records fill the slots from the start, and a
// zero tag marks an empty slot.
type bucket struct {
	tags [bucketSlots * 2]byte
	refs [bucketSlots]mem.PackedRef
	// passed has a bit for each record that found this bucket full and went on to the next, chosen by
	// the low bits of its tag. So most searches for a missing record end here all the same.
	// Bits may outlast their records, until a removal finds that none is left.
	passed uint8
}

func (b *bucket) tag(slot int) uint16 { return binary.LittleEndian.Uint16(b.tags[slot*2:]) }

func (b *bucket) set(slot int, tag uint16, r mem.Ref) {
	binary.LittleEndian.PutUint16(b.tags[slot*2:], tag)
	b.refs[slot].Set(r)
}

// matching returns a bit for each slot that holds the tag.
func (b *bucket) matching(tag uint16) uint32 {
	const (
		ones   = 0x0001_0001_0001_0001
		low    = 0x7fff * ones
		gather = 1<<45 | 1<<30 | 1<<15 | 1 // moves the bits at 0, 16, 32 and 48 next to each other
	)
	x := binary.LittleEndian.Uint64(b.tags[0:]) ^ uint64(tag)*ones
	y := binary.LittleEndian.Uint64(b.tags[8:]) ^ uint64(tag)*ones
	equal := ^(x&low+low|x|low)>>15 | ^(y&low+low|y|low)>>11
	last := (uint32(binary.LittleEndian.Uint16(b.tags[16:])^tag) - 1) >> 31
	return uint32(equal*gather>>45)&0xff | last<<8
}

func (b *bucket) len() int { return bits.TrailingZeros32(b.matching(0) | 1<<bucketSlots) }

func (b *bucket) pass(tag uint16) { b.passed |= 1 << (tag % 8) }

// passedBy is 1 if a record with the tag may lie beyond the bucket, and else 0.
func (b *bucket) passedBy(tag uint16) uint8 { return b.passed >> (tag % 8) & 1 }

func (b *bucket) prefetchRecords(recordBytes int) {
	var refs [bucketSlots]mem.Ref
	for slot := range refs {
		refs[slot] = b.refs[slot].Get()
	}
	mem.PrefetchEach(refs[:b.len()], recordBytes)
}

// first returns the first record that has the tag, or zero. It has no branch
// that depends on the bucket, so what follows need not wait for that to load.
func (b *bucket) first(tag uint16) mem.Ref {
	const ones, highs = 0x0001_0001_0001_0001, 0x8000_8000_8000_8000
	x := binary.LittleEndian.Uint64(b.tags[0:]) ^ uint64(tag)*ones
	y := binary.LittleEndian.Uint64(b.tags[8:]) ^ uint64(tag)*ones
	inX, inY := uint(bits.TrailingZeros64((x-ones)&^x&highs)), uint(bits.TrailingZeros64((y-ones)&^y&highs))
	slot := min((inX+inY&-(inX>>6))>>4, bucketSlots-1) // With no match in the first eight, the last.
	r := b.refs[slot].Get()
	if binary.LittleEndian.Uint16(b.tags[slot*2:]) != tag {
		r = 0
	}
	return r
}
